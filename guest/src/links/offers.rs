//! A message's way to the node that runs its target, which judges it again (L2, L3, L5).

use std::rc::Rc;

use super::wire::{Deferral, Header, Item, Offer, mark_of};
use super::{Link, OFFER_LIFE_MS, Peer, routing};
use crate::admission::{self, Sending};
use crate::context::Context;
use crate::delivery::{Event, Inbound, Message, News};
use crate::registry::names;
use crate::requests::{BETWEEN_CALLS_MS, Ended};
use crate::scope::{NOT_AUTHORIZED, OPERATOR};
use crate::store::{Batch, Queue, keys, records};
use crate::wit::{Address, Ending, Letter, Problem};

/// How soon to offer a message again that found its queue full.
const FULL_RETRY_MS: u64 = 1_000;

/// The offer of a message, without its body, while one is owed.
fn owed(cx: &Context, queue: &Queue, message: &Message) -> Option<Offer> {
    let away = message.away().filter(|_| message.phase().is_pending())?;
    if away.revision > 0 && away.recall.is_none() {
        return None;
    }
    let is_earlier = |it: &&Rc<Message>| {
        it.number < message.number && it.sender == message.sender && it.inbound.is_none()
    };
    let is_out_of_order = queue.pending_here().any(|it| is_earlier(&it))
        || queue.earlier_away(message).any(|(_, it)| it.node != away.node);
    let after = queue.earlier_away(message).next_back().filter(|_| !is_out_of_order);
    let is_for_operator = routing::node_of_operator(cx, &message.target).is_some();
    Some(Offer {
        id: cx.store.id_of(message),
        attempt: away.attempt,
        after: after.map(|(earlier, away)| (cx.store.id_of(earlier), away.attempt)),
        is_out_of_order,
        recall: away.recall,
        sender: message.sender.agent.clone(),
        target: if is_for_operator { OPERATOR.into() } else { message.target.agent.clone() },
        by_operator: message.by_operator,
        mode: message.mode,
        body: String::new(),
        in_reply_to: message.in_reply_to.clone(),
        depth: message.depth,
        is_request: message.request.is_some(),
        news: message.news,
    })
}

pub fn note_owed(cx: &Context, link: &Link, target: &Address) {
    cx.store.queue(target, |queue| {
        let mut is_first_unstored = true;
        for (message, away) in queue.away().filter_map(|it| Some((it, it.away()?))) {
            let is_unstored = message.phase().is_pending() && away.revision == 0;
            let is_owed = is_unstored || (message.phase().is_pending() && away.recall.is_some());
            let Some(peer) = link.peer(&away.node).filter(|_| is_owed) else { continue };
            // One that came too early is offered again as soon as its turn has come.
            let mark = mark_of(&(away.attempt, away.recall, is_unstored && is_first_unstored));
            peer.outbox.borrow_mut().owe(message.number, target, mark);
            is_first_unstored &= !is_unstored;
        }
    });
}

/// None if this node is owed no offer of it.
pub async fn make(
    cx: &Context,
    peer: &Peer,
    target: &Address,
    number: u64,
) -> Result<Option<Item>, Problem> {
    let found = cx.store.queue(target, |queue| {
        let message =
            queue.get(number).filter(|it| it.away().is_some_and(|it| it.node == peer.id))?;
        Some((Rc::clone(message), owed(cx, queue, message)?))
    });
    let Some((message, mut offer)) = found else { return Ok(None) };
    if offer.recall.is_none() {
        offer.body = cx.store.body(&message).await?;
    }
    Ok(Some(Item::Offer(offer)))
}

enum Verdict {
    Store,
    HandBack,
    /// It is stored as ended, so that no repeat can bring it back.
    End(Event),
    /// It is not stored, and waits with its sender's node for this hold and time.
    Defer(Problem, u64),
    /// It cannot be judged until other frames have come.
    Ignore,
}

fn is_well_formed(cx: &Context, offer: &Offer) -> bool {
    let mut ids = offer.in_reply_to.iter().chain([&offer.id]);
    ids.all(|id| id.strip_prefix("msg_").is_some_and(keys::is_id))
        && [&offer.sender, &offer.target].iter().all(|name| names::is_agent_id(name))
        && !cx.store.has_given(&offer.id)
        && !(offer.is_request && offer.news.is_some())
}

/// Takes in an offer. Says whether it made sense.
pub async fn take(
    cx: &Rc<Context>,
    (link, peer): (&Link, &Peer),
    header: &Header,
    is_fresh: bool,
    mut offer: Offer,
) -> Result<bool, Problem> {
    if !is_well_formed(cx, &offer) {
        return Ok(false);
    }
    // The record that would show it to be a repeat may be gone by now.
    if !is_fresh && header.wall_ms.abs_diff(cx.runtime.wall_ms()) > OFFER_LIFE_MS {
        return Ok(true);
    }
    let (lock, now) = (cx.store.lock().await, cx.store.stamp());
    let earlier = cx.store.inbound(&offer.id).await?;
    if let Some((stored, inbound)) =
        earlier.as_ref().and_then(|it| Some((it, it.inbound.as_ref()?)))
    {
        if inbound.node != peer.id || stored.target.goal != link.goal {
            return Ok(false);
        }
        if inbound.attempt >= offer.attempt || !inbound.is_handed_back {
            let recall = offer.recall.filter(|_| inbound.attempt == offer.attempt);
            if let Some(dropped) = recall.and_then(|why| stored.after(&why.event(), now)) {
                cx.commit(&lock, vec![dropped].into(), None).await?;
            }
            return Ok(true);
        }
    }

    let sending = sending(link, peer, &mut offer);
    let request = answered_request(cx, peer, &offer, &sending).await?;
    let verdict = match place_in_order(cx, link, &offer, &sending.target).await? {
        _ if link.trouble(cx).is_some() || link.peer(&peer.id).is_none() => Verdict::Ignore,
        Verdict::Store => judge(cx, (link, peer), header, &offer, &sending, request.is_some()),
        other => other,
    };
    let number = cx.store.next_number(&lock);
    let inbound = Inbound {
        node: peer.id.clone(),
        machine: peer.name(),
        id: offer.id.clone(),
        attempt: offer.attempt,
        by_operator: offer.by_operator,
        revision: 0,
        is_handed_back: false,
        is_settled: false,
    };
    let new = |mut sending: Sending, keeps_body: bool| {
        // An agent must not find in its log what was kept from it.
        sending.letter.body.truncate(if keeps_body { usize::MAX } else { 0 });
        let mut message = Message::new(sending, number, offer.depth.max(1), Vec::new(), now);
        (message.news, message.inbound) = (offer.news, Some(inbound));
        message
    };
    let message = match verdict {
        Verdict::Store => Some(new(sending, true)),
        Verdict::HandBack => new(sending, false).handed_back(now),
        Verdict::End(event) => new(sending, false).after(&event, now),
        Verdict::Defer(Problem { code, reason, .. }, retry_ms) => {
            let deferral = Deferral { id: offer.id.clone(), hold: (code, reason), retry_ms };
            peer.outbox.borrow_mut().reply(Item::Deferral(deferral));
            None
        }
        Verdict::Ignore => None,
    };
    let Some(message) = message else { return Ok(true) };

    let mut batch = Batch::from(vec![message.clone()]);
    // Its place in the queue is that of this attempt, so the last one's record goes.
    if let Some(earlier) = &earlier {
        batch.others.extend(cx.store.removal_of(earlier).await?);
    }
    batch.others.push(records::put(keys::of_inbound(&offer.id), &number));
    let request = request.filter(|_| !message.is_turned_away());
    if !message.is_turned_away() {
        batch.others.extend(keys::in_logs(&message).map(records::mark));
    }
    let is_awaited =
        request.as_ref().is_some_and(|it| cx.waiters.waits_ms(it, now.monotonic_ms) != Some(0));
    request.inspect(|request| add_answer(cx, request, &offer.id, &mut batch));
    let is_unlimited = batch.messages.len() > 1 || message.is_turned_away();
    cx.commit(&lock, batch, None).await?;
    earlier.inspect(|earlier| cx.store.forget_inbound(&lock, earlier));
    if is_awaited {
        cx.offers.hold_back(number, cx.runtime.after(BETWEEN_CALLS_MS));
    } else if !is_unlimited {
        cx.rates.spend(&message.sender, &message.target, now.monotonic_ms, &cx.limits.get());
    }
    Ok(true)
}

/// Another node's operator has no operator's rights here.
fn sending(link: &Link, peer: &Peer, offer: &mut Offer) -> Sending {
    let is_operator = offer.sender == OPERATOR;
    let sender =
        if is_operator { routing::operator_of(&peer.name()) } else { offer.sender.clone() };
    Sending {
        sender: link.address(&sender),
        target: link.address(&offer.target),
        by_operator: false,
        mode: offer.mode,
        letter: Letter { body: std::mem::take(&mut offer.body), key: None, again: true },
        in_reply_to: offer.in_reply_to.clone(),
        is_request: offer.is_request,
    }
}

/// Whether its turn has come, and this node is still the one for it.
async fn place_in_order(
    cx: &Context,
    link: &Link,
    offer: &Offer,
    target: &Address,
) -> Result<Verdict, Problem> {
    let earlier = match &offer.after {
        Some((id, _)) => cx.store.inbound(id).await?.and_then(|it| it.inbound.clone()),
        None => None,
    };
    let is_here = matches!(routing::place_of(cx, link, target), routing::Place::Here);
    Ok(match (&offer.after, earlier) {
        _ if offer.is_out_of_order || link.is_leaving.get() || !is_here => Verdict::HandBack,
        (Some((_, attempt)), Some(it)) if it.attempt >= *attempt && !it.is_handed_back => {
            Verdict::Store
        }
        // A sender that has yet to learn that the earlier one is back would send this again at once.
        (Some(_), _) => Verdict::Ignore,
        (None, _) => Verdict::Store,
    })
}

fn judge(
    cx: &Context,
    (link, peer): (&Link, &Peer),
    header: &Header,
    offer: &Offer,
    sending: &Sending,
    ends_request: bool,
) -> Verdict {
    let (Sending { sender, target, .. }, limits) = (sending, cx.limits.get());
    let here = link.name().unwrap_or_default();
    let reject = |Problem { code, reason, .. }| {
        Verdict::End(Event::Rejected(code, format!("{here} refused it: {reason}")))
    };
    if let Some(recall) = offer.recall {
        return Verdict::End(recall.event());
    }
    let is_known =
        |name: &str| name == OPERATOR || cx.registry.borrow().is_registered(&link.address(name));
    if let Some(name) = [&offer.sender, &offer.target].into_iter().find(|name| !is_known(name)) {
        return match !link.is_owned() && header.roster > link.membership().roster.revision {
            true => Verdict::Ignore,
            false => reject(Problem::new(NOT_AUTHORIZED, format!("{name} is not registered"))),
        };
    }
    // What is sent in an agent's name, or about it, says so. Its own word comes only from where it has run.
    let is_own_word = !offer.by_operator && offer.news != Some(News::Notice);
    let runs_elsewhere = || !matches!(routing::place_of(cx, link, sender), routing::Place::Nowhere);
    if is_own_word && offer.sender != OPERATOR && !peer.has_run(&offer.sender) && runs_elsewhere() {
        let reason = format!("{} does not run on {}", offer.sender, peer.name());
        return match header.placement == peer.placement.borrow().1 {
            true => reject(Problem::new(NOT_AUTHORIZED, reason)),
            false => Verdict::Ignore,
        };
    }
    let is_news = ends_request || offer.news == Some(News::Notice);
    if let Err(problem) = admission::check_form(sending, &limits)
        && !(is_news && problem.code == "message_too_long")
    {
        return reject(problem);
    }
    if ends_request {
        return Verdict::Store;
    }
    if let Err(problem) = admission::check_depth(target, offer.depth, &limits)
        && offer.news.is_none()
    {
        return reject(problem);
    }
    let (name, limit) = (&target.agent, limits.max_pending_per_target);
    if cx.store.queue(target, |queue| queue.pending_here().count()) as u64 >= limit {
        let reason = format!("{limit} messages wait for {name} on {here} already; it follows them");
        return Verdict::Defer(Problem::new("target_queue_full", reason), FULL_RETRY_MS);
    }
    match cx.rates.wait_ms(sender, target, cx.runtime.now(), &limits) {
        0 => Verdict::Store,
        wait_ms => {
            let reason = format!("{here} takes no more messages for {name} just now; it follows");
            Verdict::Defer(Problem::new("rate_limited", reason), wait_ms)
        }
    }
}

/// The request of this node's that an offer is the answer to, if it has no other.
async fn answered_request(
    cx: &Context,
    peer: &Peer,
    offer: &Offer,
    sending: &Sending,
) -> Result<Option<Rc<Message>>, Problem> {
    let id = offer.in_reply_to.as_ref().filter(|_| offer.news == Some(News::Reply));
    let Some(number) = id.and_then(|id| cx.store.number_of(id)) else { return Ok(None) };
    let is_it = |it: &Rc<Message>| {
        let is_unanswered = |ended: &Ended| ended.reply_id.as_ref() == Some(&offer.id);
        it.away().is_some_and(|away| away.node == peer.id)
            && (&it.sender, &it.target) == (&sending.target, &sending.sender)
            && it.request.as_ref().is_some_and(|request| request.ended().is_none_or(is_unanswered))
    };
    Ok(cx.store.message(number).await?.filter(is_it))
}

/// Ties the reply that a batch begins with to its request. The report of the ending may have come first,
/// and the asker is told only once all the same (R4).
fn add_answer(cx: &Context, original: &Message, reply_id: &str, batch: &mut Batch) {
    let (mut message, now) = (original.clone(), cx.store.stamp());
    let (Some(request), Some(reply)) = (&mut message.request, batch.messages.first_mut()) else {
        return;
    };
    let ended = Ended::new(Ending::Answered, "replied", now);
    // The reply may yet move on to another node, so the request keeps a copy.
    if request.end(Ended { reply_id: Some(reply_id.to_owned()), has_text: true, ..ended }) {
        let key = keys::numbered(keys::ANSWERS, original.number);
        batch.others.push(records::put(key, &reply.whole_body().unwrap_or_default()));
    }
    request.set_reply(reply.number);
    request.is_told = true;
    if let Some(read) = reply.after(&Event::HandedOver, now).filter(|_| request.is_collected) {
        *reply = read;
    }
    let notice = request.notice.take().and_then(|it| cx.store.open_message(&original.sender, it));
    batch.messages.extend(notice.and_then(|notice| notice.after(&Event::Outdated, now)));
    batch.messages.push(message);
}

pub fn take_deferral(cx: &Context, peer: &Peer, Deferral { id, hold, retry_ms }: Deferral) {
    let Some(number) = cx.store.number_of(&id) else { return };
    if let Some((target, retry)) = peer.outbox.borrow_mut().messages.get_mut(&number) {
        retry.due_at = cx.runtime.after(retry_ms.clamp(50, 60_000));
        peer.holds.borrow_mut().insert(number, hold);
        cx.journal.touch_agent(target);
    }
}
