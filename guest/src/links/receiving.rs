//! Takes in frames: checks whose they are, passes on those of guests, and hands out their items (L1, L8).

use std::rc::Rc;

use super::contact::Freshness;
use super::wire::{self, Header, Item, Label, MAX_FRAME_BYTES, Placement, VERSION};
use super::{Link, Peer, lives, offers, questions, reports, roster, serving};
use crate::context::Context;
use crate::registry::names;
use crate::store::{Batch, keys, records};
use crate::wit::{Frame, Problem};

/// The least pause between the frames that only answer a stale one.
const GREETING_PAUSE_MS: u64 = 50;

pub async fn receive(cx: &Rc<Context>, link: &Rc<Link>, sender: &str, frames: Vec<String>) {
    let _in_order = link.receiving.lock().await;
    for frame in frames {
        // What a failing store has not taken is not acknowledged, and so comes again.
        if take_frame(cx, link, sender, frame).await == Ok(false) {
            match link.peers.borrow().get(sender) {
                Some(peer) => peer.count_bad_frame(),
                None => link.stray_frames.set(link.stray_frames.get() + 1),
            }
        }
    }
    link.to_send.notify();
}

/// Says whether it made sense.
async fn take_frame(
    cx: &Rc<Context>,
    link: &Rc<Link>,
    sender: &str,
    frame: String,
) -> Result<bool, Problem> {
    link.check_current()?;
    let Some((line, text)) = frame.split_once('\n').filter(|_| frame.len() <= MAX_FRAME_BYTES)
    else {
        return Ok(false);
    };
    let Ok(label) = serde_json::from_str::<Label>(line) else { return Ok(false) };
    let peer = link.peers.borrow().get(&label.from).cloned();
    let Some(peer) = peer.filter(|_| label.goal == link.goal) else {
        // It may be of a node that the owner has yet to tell of.
        link.stray_frames.set(link.stray_frames.get() + 1);
        return Ok(true);
    };
    if link.hop_to(&peer) != sender || !peer.change_contact(|it| it.allows_frame(cx.runtime.now()))
    {
        return Ok(false);
    }
    if label.to != link.own {
        return Ok(relay(link, &peer, &label, frame.clone()));
    }
    if label.needs > VERSION {
        peer.change_contact(|contact| contact.needs = Some(label.needs));
        return Ok(true);
    }
    let Ok(header) = serde_json::from_str::<Header>(line) else { return Ok(false) };
    if !link.deals_with(&peer) {
        peer.change_contact(|contact| contact.echoes = [Some(header.sent), None]);
        peer.outbox.borrow_mut().prompt(0);
        return Ok(true);
    }
    let items = match peer.parts.borrow_mut().add(&header, text) {
        Ok(None) => return Ok(true),
        whole => whole.ok().flatten().and_then(|text| wire::decode(&text)),
    };
    let Some(items) = items else { return Ok(false) };
    let freshness = note_contact(cx, link, &peer, &header);
    // A later release may have items that this one has not.
    let mut makes_sense = label.version > VERSION || items.iter().all(Option::is_some);
    for item in items.into_iter().flatten() {
        makes_sense &= take_item(cx, (link, &peer), (&header, freshness), item).await?;
    }
    Ok(makes_sense)
}

fn relay(link: &Link, from: &Peer, label: &Label, data: String) -> bool {
    let is_guest = |peer: &Peer| peer.node.borrow().via.as_ref() == Some(&link.own);
    match link.peers.borrow().get(&label.to).filter(|to| is_guest(from) || is_guest(to)) {
        Some(to) => {
            let frame = Frame { to: link.hop_to(to), data, is_durable: label.is_durable };
            to.outbox.borrow_mut().relay(frame);
        }
        None => link.stray_frames.set(link.stray_frames.get() + 1),
    }
    true
}

fn note_contact(cx: &Context, link: &Link, peer: &Peer, header: &Header) -> Freshness {
    let freshness = peer.change_contact(|contact| contact.take(header, link.moment(cx)));
    if freshness.is_latest() {
        peer.waits.take();
    }
    match freshness {
        Freshness::Stale => peer.outbox.borrow_mut().prompt(GREETING_PAUSE_MS),
        Freshness::First => {
            peer.outbox.borrow_mut().hasten();
            peer.asked.borrow_mut().values_mut().for_each(|asked| asked.retry.hasten());
            link.touch_all(cx);
        }
        Freshness::Overtaken | Freshness::Latest => {}
    }
    freshness
}

/// What only tells of the present counts only in a fresh frame. All else can be repeated with no harm.
async fn take_item(
    cx: &Rc<Context>,
    (link, peer): (&Rc<Link>, &Rc<Peer>),
    (header, freshness): (&Header, Freshness),
    item: Item,
) -> Result<bool, Problem> {
    let (is_fresh, is_latest) = (freshness != Freshness::Stale, freshness.is_latest());
    match item {
        Item::Roster(_) | Item::Revoked if link.membership().owner != peer.id => return Ok(false),
        Item::Roster(roster) => {
            peer.outbox.borrow_mut().prompt(0);
            return roster::take(cx, link, roster, is_latest).await;
        }
        Item::Offer(offer) => return offers::take(cx, (link, peer), header, is_fresh, offer).await,
        Item::Report(report) => reports::take(cx, peer, report, is_latest).await?,
        Item::Ack(id, mark) => reports::take_ack(cx, peer, &id, mark).await?,
        // A node that is joining anew may be heard before it is admitted.
        Item::Revoked if is_latest && link.membership().roster.revision > 0 => {
            roster::take_revocation(cx, link).await?
        }
        Item::Placement(placement) if is_latest => {
            take_placement(cx, link, peer, placement, header).await?;
        }
        Item::Waits(waits) if is_latest => drop(peer.waits.replace(waits)),
        Item::Deferral(deferral) if is_latest => offers::take_deferral(cx, peer, deferral),
        Item::Question(id, question) if is_fresh => serving::begin(cx, link, peer, id, question),
        Item::Answer(id, answer) => questions::take_answer(peer, id, answer),
        _ => {}
    }
    Ok(true)
}

async fn take_placement(
    cx: &Rc<Context>,
    link: &Link,
    peer: &Peer,
    mut placement: Placement,
    header: &Header,
) -> Result<(), Problem> {
    placement.running.retain(|name, _| names::is_agent_id(name) && !names::is_reserved(name));
    placement.stopped.retain(|name| names::is_agent_id(name));
    placement.exits.retain(|name, _| placement.stopped.contains(name));
    lives::convert_times(cx, peer, &mut placement, header.wall_ms);
    let (record, lock) = ((placement, header.placement), cx.store.lock().await);
    link.check_current()?;
    if *peer.placement.borrow() != record {
        let others = vec![records::put(keys::of_node(&link.goal, &peer.id), &record)];
        let events = lives::events(cx, link, peer, &record.0);
        cx.commit(&lock, Batch { others, events, ..Batch::default() }, None).await?;
        let (before, _) = peer.placement.replace(record);
        let is_same = |name: &String| before.running.get(name).copied() == peer.process_of(name);
        peer.sightings.borrow_mut().retain(|name, _| is_same(name) && peer.has_run(name));
        link.touch_all(cx);
    }
    peer.outbox.borrow_mut().prompt(0);
    Ok(())
}
