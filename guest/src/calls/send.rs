//! `send`, `ask` and `reply`: gathers the facts for [`admission`], and stores what it accepts.

use std::rc::Rc;

use super::receipts;
use crate::admission::{self, Decision, Earlier, Facts, Sending, chain};
use crate::context::Context;
use crate::delivery::{Event, Message, News, Phase, Proof};
use crate::links::{routing, sightings};
use crate::requests::{BETWEEN_CALLS_MS, Ended, check_circle};
use crate::runtime::Guard;
use crate::scope::{Actor, OPERATOR};
use crate::store::{Batch, keys, records};
use crate::wit::{Address, Caller, Ending, Identity, Letter, Liveness, Mode, Problem, Receipt};

/// A target whose provider is silent for this long is not known to be at a gate, so the message waits.
const LOOK_TIMEOUT_MS: u64 = 3_000;
/// How many keys one message answers to, when its body is repeated under new ones.
const MAX_KEYS: usize = 64;

pub async fn send(
    cx: &Rc<Context>,
    caller: &Caller,
    target: &str,
    letter: Letter,
    mode: Mode,
) -> Result<Receipt, Problem> {
    admit(cx, addressed(cx, caller, target, letter, mode)?, None, false).await
}

pub async fn ask(
    cx: &Rc<Context>,
    caller: &Caller,
    (target, letter, mode): (&str, Letter, Mode),
    waits: bool,
) -> Result<Receipt, Problem> {
    let sending = Sending { is_request: true, ..addressed(cx, caller, target, letter, mode)? };
    admit(cx, sending, None, waits).await
}

fn addressed(
    cx: &Context,
    caller: &Caller,
    target: &str,
    letter: Letter,
    mode: Mode,
) -> Result<Sending, Problem> {
    let actor = cx.registry.borrow().actor(caller)?;
    let target = remote_operator(cx, caller, target)
        .map_or_else(|| cx.registry.borrow().target(caller, target), Ok)?;
    let sender = match actor {
        Actor::Agent(agent) => agent,
        Actor::Operator => Address { goal: target.goal.clone(), agent: OPERATOR.into() },
    };
    routing::check_crossing(cx, &sender, &target)?;
    let by_operator = caller.identity == Identity::Operator;
    Ok(Sending { sender, target, by_operator, mode, letter, in_reply_to: None, is_request: false })
}

/// The operator of another node of the caller's goal, if the name is one's.
fn remote_operator(cx: &Context, caller: &Caller, name: &str) -> Option<Address> {
    let agent =
        name.trim().starts_with(&routing::operator_of("")).then(|| name.trim().to_owned())?;
    let address = Address { goal: cx.registry.borrow().goal_of(caller).ok()?, agent };
    let agent = routing::operator_of(&routing::node_of_operator(cx, &address)?.name());
    Some(Address { agent, ..address })
}

/// Whoever may send a message may be answered, even from a goal that cannot name it.
pub async fn reply_to(
    cx: &Rc<Context>,
    caller: &Caller,
    message_id: &str,
    letter: Letter,
) -> Result<Receipt, Problem> {
    let actor = cx.registry.borrow().actor(caller)?;
    let original = receipts::find(cx, caller, message_id).await?;
    let (sender, target) = (original.target.clone(), original.sender.clone());
    let is_recipient = match &actor {
        Actor::Agent(agent) => *agent == sender,
        Actor::Operator => sender.agent == OPERATOR,
    };
    if !is_recipient {
        let name = &sender.agent;
        let reason =
            format!("that message went to {name}, and only {name} can answer it; use send");
        return Err(Problem::new("not_recipient", reason));
    }
    if original.away().is_some() {
        let reason = "that message went to another machine; answer it there, or use send";
        return Err(Problem::new("not_recipient", reason));
    }
    let is_operator = target.agent == OPERATOR || routing::node_of_operator(cx, &target).is_some();
    if !is_operator && !cx.registry.borrow().is_registered(&target) {
        let reason = format!("its sender {} is no longer registered", target.agent);
        return Err(Problem::new("agent_not_registered", reason));
    }
    let by_operator = caller.identity == Identity::Operator;
    let (mode, in_reply_to) = (Mode::FollowUp, Some(cx.store.id_of(&original)));
    let sending =
        Sending { sender, target, by_operator, mode, letter, in_reply_to, is_request: false };
    admit(cx, sending, Some(original.number), false).await
}

async fn admit(
    cx: &Rc<Context>,
    mut sending: Sending,
    answers: Option<u64>,
    waits: bool,
) -> Result<Receipt, Problem> {
    sending.letter.body = sending.letter.body.trim().to_owned();
    admission::check_form(&sending, &cx.limits.get())?;
    let at_gate = look_at_parties(cx, &sending).await;

    let lock = cx.store.lock().await;
    let Sending { sender, target, letter, in_reply_to, .. } = &sending;
    let key = letter.key.as_ref().map(|key| keys::of_sender_key(sender, key));
    let body_key = match sending.is_request {
        true => keys::of_request(sender, target, &letter.body),
        false => keys::of_body(sender, target, &letter.body, in_reply_to.as_deref()),
    };
    let (first, earlier) = find_earlier(cx, &sending, key.as_ref(), &body_key).await?.unzip();
    let original = match answers {
        Some(number) => cx.store.message(number).await?,
        None => None,
    };
    let limits = cx.limits.get();
    let facts = Facts {
        limits,
        paused: cx.store.is_paused(),
        earlier,
        depth: depth_of(cx, &sending, original.as_deref()),
        pending: cx.store.queue(target, |queue| queue.pending_count()),
        at_gate,
        rate_wait_ms: cx.rates.wait_ms(sender, target, cx.runtime.now(), &limits),
        ends_request: original
            .as_ref()
            .is_some_and(|it| it.is_followed() && !it.has_ended() && it.away().is_none()),
    };
    if let (Decision::Repeat, Some(first)) = (admission::decide(&sending, &facts)?, first) {
        if waits && first.is_followed() {
            check_circle(cx, sender, target)?;
            cx.waiters.announce(&first, cx.runtime.now());
        }
        return repeat(cx, &lock, &first, key, sending).await;
    }
    if waits {
        check_circle(cx, sender, target)?;
    }

    let (body, now) = (letter.body.clone(), cx.store.stamp());
    let number = cx.store.next_number(&lock);
    let mut message = Message::new(sending, number, facts.depth, Vec::from_iter(key), now);
    message.news = facts.ends_request.then_some(News::Reply);
    let message = routing::routed(cx, message);
    let mut batch = Batch::from(vec![message.clone()]);
    let repeats = message.keys.iter().cloned().chain([body_key]);
    batch.others.extend(repeats.map(|key| records::put(key, &number)));
    batch.others.extend(keys::in_logs(&message).map(records::mark));
    batch.messages.extend(original.iter().flat_map(|original| answered(cx, original, &message)));
    let is_awaited =
        original.is_some_and(|it| cx.waiters.waits_ms(&it, now.monotonic_ms) != Some(0));
    cx.commit(&lock, batch, None).await?;

    if !facts.ends_request {
        cx.rates.spend(&message.sender, &message.target, now.monotonic_ms, &limits);
    } else if is_awaited {
        cx.offers.hold_back(number, cx.runtime.after(BETWEEN_CALLS_MS));
    }
    if waits {
        cx.waiters.announce(&message, cx.runtime.now());
    }
    Ok(receipts::with_body(cx, &message, body))
}

/// The messages that a reply changes: its original, and any notice that it outdates.
fn answered(cx: &Context, original: &Message, reply: &Message) -> Vec<Message> {
    // An answer shows that the original arrived. Only a person is known to have seen a queued one.
    let proof = match original.phase() {
        Phase::Queued if reply.sender.agent == OPERATOR => Some(Event::HandedOver),
        _ => (!reply.by_operator).then_some(Event::Taken(Proof::Answered)),
    };
    let (now, ends_request) = (reply.accepted, reply.news.is_some());
    let proven = proof.and_then(|event| original.after(&event, now));
    let Some(mut request) = original.request.clone().filter(|_| ends_request) else {
        return Vec::from_iter(proven);
    };
    request
        .end(Ended { reply: Some(reply.number), ..Ended::new(Ending::Answered, "replied", now) });
    request.is_told = true;
    let notice =
        request.notice.take().and_then(|number| cx.store.open_message(&original.sender, number));
    let mut ended = proven.unwrap_or_else(|| original.clone());
    ended.request = Some(request);
    [Some(ended), notice.and_then(|notice| notice.after(&Event::Outdated, now))]
        .into_iter()
        .flatten()
        .collect()
}

/// Says whether a fresh look shows the target at a gate. A look at the sender may end its chain.
async fn look_at_parties(cx: &Context, sending: &Sending) -> bool {
    let deadline = cx.runtime.after(LOOK_TIMEOUT_MS);
    let look = async |agent| {
        let session = cx.sessions.running(agent)?;
        let look = cx.sessions.look_before(&session, deadline).await?;
        Some(session.judge(&look).liveness)
    };
    let at_sender = async {
        if !sending.by_operator && chain::depth(cx, &sending.sender) > 0 {
            look(&sending.sender).await;
        }
    };
    let (liveness, ()) = futures_util::future::join(look(&sending.target), at_sender).await;
    liveness == Some(Liveness::Blocked) || sightings::is_at_gate(cx, &sending.target)
}

/// The message that the key names, or else the last with this body.
async fn find_earlier(
    cx: &Context,
    sending: &Sending,
    key: Option<&String>,
    body_key: &str,
) -> Result<Option<(Rc<Message>, Earlier)>, Problem> {
    let by_body = (!sending.letter.again).then(|| body_key.to_owned());
    let found = cx.store.fetch(key.cloned().into_iter().chain(by_body).collect()).await?;
    let by_key = found.iter().find(|entry| Some(&entry.key) == key);
    let Some(entry) = by_key.or(found.first()) else { return Ok(None) };
    let Some(first) = cx.store.message(records::read(entry)?).await? else { return Ok(None) };
    let earlier = Earlier {
        id: cx.store.id_of(&first),
        has_same_key: by_key.is_some(),
        is_same: (&first.target, &first.in_reply_to) == (&sending.target, &sending.in_reply_to)
            && first.request.is_some() == sending.is_request
            && cx.store.body(&first).await? == sending.letter.body,
        has_ended: first.request.as_ref().map(|_| first.has_ended()),
        phase: first.phase(),
        age_ms: cx.store.age_ms(first.updated()),
    };
    Ok(Some((first, earlier)))
}

/// Answers a repeat with the first message, which takes on what the repeat adds (S4).
async fn repeat(
    cx: &Rc<Context>,
    lock: &Guard,
    first: &Message,
    key: Option<String>,
    sending: Sending,
) -> Result<Receipt, Problem> {
    let (mut message, mut others) = (first.clone(), Vec::new());
    let is_retry = key.as_ref().is_some_and(|key| first.keys.contains(key));
    let is_queued_here = first.phase() == Phase::Queued && first.away().is_none();
    if !is_retry && sending.mode == Mode::Steer && is_queued_here {
        message.mode = Mode::Steer;
    }
    // A retry under the new key must get this answer too, after the window as well.
    if let Some(key) = key.filter(|_| !is_retry && first.keys.len() < MAX_KEYS) {
        others.push(records::put(key.clone(), &first.number));
        message.keys.push(key);
    }
    if message.mode != first.mode || !others.is_empty() {
        cx.commit(lock, Batch { others, ..vec![message.clone()].into() }, None).await?;
    }
    Ok(Receipt { repeat: true, ..receipts::with_body(cx, &message, sending.letter.body) })
}

fn depth_of(cx: &Context, sending: &Sending, original: Option<&Message>) -> u32 {
    let cause = match original {
        _ if sending.sender.agent == OPERATOR => 0,
        Some(original) if sending.by_operator => original.depth,
        None if sending.by_operator => 0,
        // It has not been delivered, so the sender's chain does not count it yet.
        Some(original) if original.phase() == Phase::Queued => chain::after(cx, original).depth,
        _ => chain::depth(cx, &sending.sender),
    };
    cause.saturating_add(1)
}
