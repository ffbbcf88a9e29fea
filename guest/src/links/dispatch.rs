//! One task for each link. It stores which messages leave, are handed back or are given up on, and notes
//! what each node is owed.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::contact::SILENT_MS;
use super::routing::{self, Place};
use super::{Link, offers, reports};
use crate::context::Context;
use crate::delivery::{Event, Message, Outbound, Recall};
use crate::requests::Ended;
use crate::store::{MESSAGES_PER_COMMIT, Queue};
use crate::wit::{Address, Ending, Problem, State};

/// How often to go through all messages, for what only time changes.
const RECHECK_MS: u64 = 2_000;

pub(super) async fn run(cx: Rc<Context>, link: Rc<Link>) {
    // Others must not be told that an agent runs which ended while this node was down.
    for session in cx.sessions.running_in(&link.goal) {
        cx.sessions.request_look(&session);
    }
    let mut recheck_at = None;
    while link.check_current().is_ok() {
        let woken = link.to_dispatch.listen();
        let is_due = recheck_at.take_if(|at| *at <= cx.runtime.now()).is_some();
        let targets = match link.touched.replace(Some(BTreeSet::new())).filter(|_| !is_due) {
            Some(touched) => Vec::from_iter(touched),
            None => cx.store.targets(Some(&link.goal)),
        };
        for target in &targets {
            // After a failure, the next recheck tries again.
            bring_up_to_date(&cx, &link, target).await.ok();
            if !cx.store.queue(target, Queue::is_empty) {
                recheck_at.get_or_insert(cx.runtime.after(RECHECK_MS));
            }
        }
        link.to_send.notify();
        match recheck_at {
            Some(at) => drop(cx.runtime.before(at, woken).await),
            None => drop(woken.await),
        }
    }
}

pub async fn bring_up_to_date(
    cx: &Rc<Context>,
    link: &Link,
    target: &Address,
) -> Result<(), Problem> {
    let mut stored = Ok(());
    while stored.is_ok() && !changes(cx, link, target).is_empty() {
        let lock = cx.store.lock().await;
        let changes = changes(cx, link, target);
        if !changes.is_empty() {
            stored = cx.commit(&lock, changes.into(), None).await;
        }
    }
    offers::note_owed(cx, link, target);
    reports::note_owed(cx, link, target);
    stored
}

fn changes(cx: &Context, link: &Link, target: &Address) -> Vec<Message> {
    cx.store.queue(target, |queue| {
        if queue.is_empty() {
            return Vec::new();
        }
        let place = routing::place_of(cx, link, target);
        let away = queue.away().filter_map(|it| overdue(cx, link, it, it.away()?));
        let inbound = queue.unsettled().filter_map(|it| released(cx, link, it, &place));
        away.chain(inbound)
            .chain(leaving(cx, link, queue, &place))
            .take(MESSAGES_PER_COMMIT)
            .collect()
    })
}

/// The queued messages that go to another node now, with each sender's in their order.
fn leaving(cx: &Context, link: &Link, queue: &Queue, place: &Place) -> Vec<Message> {
    // A claim may yet be released, and its message would then be the first.
    let (Place::Node(peer), None) = (place, queue.under_way()) else { return Vec::new() };
    let mut first_held = BTreeMap::new();
    let elsewhere =
        |it: &&Rc<Message>| it.waits_away() && it.away().is_some_and(|it| it.node != peer.id);
    for message in queue.away().filter(elsewhere) {
        first_held.entry(&message.sender).or_insert(message.number);
    }
    let mut leaving = Vec::new();
    for message in queue.queued().filter(|message| message.inbound.is_none()) {
        if first_held.get(&message.sender).is_some_and(|first| *first < message.number) {
            continue;
        }
        match !peer.has_news(cx.runtime.now()) && routing::may_leave(cx, link, message) {
            true => leaving.push(message.sent_to(&peer.id, &peer.name())),
            false => drop(first_held.insert(&message.sender, message.number)),
        }
    }
    leaving
}

/// Another node's message, if it is no longer this one's to deliver or to report on.
fn released(cx: &Context, link: &Link, message: &Message, place: &Place) -> Option<Message> {
    let (inbound, now) = (message.inbound.as_ref()?, cx.store.stamp());
    let Some(origin) = link.peer(&inbound.node) else {
        let is_revoked =
            link.membership().roster.node(&inbound.node).is_some_and(|it| it.is_revoked);
        let why = format!("it came from {}, which has been revoked", inbound.machine);
        let cleared = message.after(&Event::Rejected("node_revoked".into(), why), now);
        // With nobody to report to, any commit settles it.
        return Some(cleared.filter(|_| is_revoked).unwrap_or_else(|| message.clone()));
    };
    let goes_back = match place {
        _ if link.is_leaving.get() => true,
        Place::Here => false,
        // While its origin is away, its agent may as well start here again.
        Place::Nowhere => origin.is_live(cx.runtime.now()),
        Place::Node(_) | Place::Several(_) => true,
    };
    let is_being_read = cx.offers.reserved_ms(message.number, cx.runtime.now()) > 0;
    (goes_back && !is_being_read).then(|| message.handed_back(now)).flatten()
}

/// A message on another node, if its time is up or that node is gone.
fn overdue(cx: &Context, link: &Link, message: &Message, away: &Outbound) -> Option<Message> {
    let (phase, machine, now) = (message.phase(), &away.machine, cx.store.stamp());
    let since = if phase.is_pending() { message.accepted } else { message.updated() };
    let is_old = cx.store.age_ms(since) >= cx.limits.get().expiry_seconds * 1000;
    let is_undecided = message.is_open() && !phase.is_unconfirmed();
    let is_awaited = message.request.is_some() && !message.has_ended();
    let has_had_time = cx.runtime.since(link.began_at) >= SILENT_MS;
    let (code, why) = match link.peer(&away.node) {
        _ if phase.is_unconfirmed() && message.is_open() && is_old => {
            return message.after(&Event::Dismissed, now);
        }
        _ if !is_undecided && !is_awaited => return None,
        None => ("node_removed", format!("{machine} has left the link")),
        Some(peer) if is_old && has_had_time && !peer.is_live(cx.runtime.now()) => {
            ("node_unreachable", format!("{machine} did not answer in time"))
        }
        Some(_) => return is_old.then(|| message.recalled(Recall::Expired)).flatten(),
    };
    let mut lost = message.recalled(Recall::Expired).unwrap_or_else(|| message.clone());
    if is_undecided {
        let note = (code.to_owned(), format!("{why}, so it may or may not have been delivered"));
        lost.mirror(State::InDoubt, Some(note), now);
    }
    if let Some(request) = &mut lost.request {
        request.end(Ended::new(Ending::Dropped, code, now));
    }
    Some(lost)
}
