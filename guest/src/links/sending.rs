//! Makes frames when the host asks for them, so that none grows old in a queue.

use std::rc::Rc;

use super::contact::HEARTBEAT_MS;
use super::wire::{
    self, Header, Item, Label, MAX_ITEMS, PART_BYTES, Placement, VERSION, Wait, mark_of,
};
use super::{Link, Peer, offers, reports, roster};
use crate::context::Context;
use crate::store::STORE_RETRY_MS;
use crate::wit::Frame;

/// What one node is sent at a time of offers and reports. The rest is due at once.
const MAX_MESSAGES: usize = 256;
const MAX_MESSAGE_BYTES: usize = 4 << 20;
const MAX_WAITS: usize = 256;

/// What every node is told alike.
struct Standing {
    placement: Placement,
    placement_mark: u64,
    waits: Vec<Wait>,
    waits_mark: u64,
}

/// The frames that are due, for one guest or for all other nodes.
pub async fn due(cx: &Rc<Context>, link: &Link, guest: Option<&str>) -> Vec<Frame> {
    // An offer must not name an agent that its frame's roster lacks.
    if link.has_new_registry(cx) && roster::change(cx, link, |_| Ok(())).await.is_err() {
        cx.runtime.sleep(STORE_RETRY_MS).await;
        return Vec::new();
    }
    let placement = link.placement(cx);
    let waits = cx.waiters.blocking(&link.goal, cx.runtime.now()).into_iter().take(MAX_WAITS);
    let waits = waits.map(|(asker, target, number)| Wait {
        asker,
        target,
        request: cx.store.id_of_number(number),
    });
    let waits: Vec<_> = waits.collect();
    let standing = Standing {
        placement_mark: mark_of(&placement),
        placement,
        waits_mark: mark_of(&waits),
        waits,
    };
    let mut frames = Vec::new();
    for peer in served(link, guest) {
        let items = match link.deals_with(&peer) {
            true => items_for(cx, link, &peer, &standing).await,
            false => revocation(cx, link, &peer),
        };
        frames.extend(items.into_iter().flat_map(|items| pack(cx, link, &peer, &standing, items)));
        frames.extend(peer.outbox.borrow_mut().relayed.drain(..));
    }
    link.sent.notify();
    frames
}

/// Ends when more may be due. It listens from this call on.
pub fn next_due(cx: &Context, link: &Link, guest: Option<&str>) -> impl Future<Output = ()> {
    let woken = link.to_send.listen();
    async move {
        let times =
            served(link, guest).into_iter().filter(|peer| link.deals_with(peer)).map(|peer| {
                let (outbox, asked) = (peer.outbox.borrow(), peer.asked.borrow());
                let retries = outbox.messages.values().map(|(_, retry)| retry);
                let retries = retries.chain(asked.values().map(|asked| &asked.retry));
                let retries = retries.chain(
                    [&outbox.roster, &outbox.placement].into_iter().filter(|it| it.mark != 0),
                );
                retries.map(|retry| retry.due_at).fold(outbox.heartbeat_at, u64::min)
            });
        match times.min() {
            Some(at) => drop(cx.runtime.before(at, woken).await),
            None => drop(woken.await),
        }
    }
}

fn served(link: &Link, guest: Option<&str>) -> Vec<Rc<Peer>> {
    let mut peers = link.all_peers();
    peers.retain(|peer| {
        let is_guest = peer.node.borrow().via.as_ref() == Some(&link.own);
        guest.map_or(!is_guest, |id| is_guest && id == peer.id)
    });
    peers
}

/// The items for one node, and whether any is worth keeping for later.
#[derive(Default)]
struct Items {
    texts: Vec<String>,
    is_durable: bool,
}

impl Items {
    /// Returns its length.
    fn push(&mut self, item: &Item, is_durable: bool) -> usize {
        self.is_durable |= is_durable;
        self.texts.push(serde_json::to_string(item).unwrap_or_default());
        self.texts.last().map_or(0, String::len)
    }
}

/// A revoked node is told that, whenever it speaks, and nothing else.
fn revocation(cx: &Context, link: &Link, peer: &Peer) -> Option<Items> {
    let (mut items, mut outbox) = (Items::default(), peer.outbox.borrow_mut());
    if !link.is_owned() || outbox.heartbeat_at > cx.runtime.now() {
        return None;
    }
    (outbox.heartbeat_at, outbox.sent_at) = (u64::MAX, Some(cx.runtime.now()));
    items.push(&Item::Revoked, false);
    Some(items)
}

/// None if no frame is due.
async fn items_for(cx: &Context, link: &Link, peer: &Peer, standing: &Standing) -> Option<Items> {
    let (mut items, now, contact) = (Items::default(), cx.runtime.now(), peer.contact.get());
    let (is_live, roster) = (contact.is_live(now), &link.membership().roster);
    let due: Vec<_> = {
        let mut outbox = peer.outbox.borrow_mut();
        let lacks_roster = link.is_owned() && contact.roster != roster.revision;
        outbox.roster.set(if lacks_roster { roster.revision } else { 0 });
        if lacks_roster && let Some(is_durable) = outbox.roster.take(now, is_live) {
            items.push(&Item::Roster(roster.clone()), is_durable);
        }
        let lacks_placement = is_live && contact.knows != standing.placement_mark;
        outbox.placement.set(if lacks_placement { standing.placement_mark } else { 0 });
        if lacks_placement && outbox.placement.take(now, is_live).is_some() {
            items.push(&Item::Placement(standing.placement.clone()), false);
        }
        let due = outbox.messages.iter().filter(|(_, (_, retry))| retry.due_at <= now);
        due.take(MAX_MESSAGES).map(|(number, (target, _))| (*number, target.clone())).collect()
    };
    let mut bytes = 0;
    for (number, target) in due {
        let made = match offers::make(cx, peer, &target, number).await {
            Ok(None) => reports::make(cx, peer, &target, number).await,
            offer => offer,
        };
        let mut outbox = peer.outbox.borrow_mut();
        let is_durable = outbox.messages.get_mut(&number).and_then(|(_, it)| it.take(now, is_live));
        match made {
            Ok(Some(item)) => bytes += items.push(&item, is_durable == Some(true)),
            Ok(None) => outbox.forget(number),
            // The store has failed, and the next try asks it again.
            Err(_) => {}
        }
        if bytes > MAX_MESSAGE_BYTES {
            break;
        }
    }
    for (id, asked) in peer.asked.borrow_mut().iter_mut() {
        if asked.retry.take(now, true).is_some() {
            items.push(&Item::Question(*id, asked.question.clone()), false);
        }
    }
    let mut outbox = peer.outbox.borrow_mut();
    for item in outbox.replies.drain(..) {
        items.push(&item, false);
    }
    let waits = standing.waits_mark;
    let has_news = std::mem::replace(&mut outbox.waits, waits) != waits || !items.texts.is_empty();
    if !has_news && outbox.heartbeat_at > now {
        return None;
    }
    (outbox.heartbeat_at, outbox.sent_at) = (now.saturating_add(HEARTBEAT_MS), Some(now));
    // It may have been revoked while the store was read.
    link.peer(&peer.id).map(|_| items)
}

fn pack(cx: &Context, link: &Link, peer: &Peer, standing: &Standing, items: Items) -> Vec<Frame> {
    let is_member = link.deals_with(peer);
    let mut first = Items::default();
    if is_member && !standing.waits.is_empty() {
        first.push(&Item::Waits(standing.waits.clone()), false);
    }
    let (mut lists, mut bytes) = (vec![first.texts.clone()], 0);
    for text in items.texts {
        let is_full = |list: &Vec<String>| {
            bytes > 0 && (bytes + text.len() > PART_BYTES || list.len() >= MAX_ITEMS)
        };
        if lists.last().is_some_and(is_full) {
            lists.push(first.texts.clone());
            bytes = 0;
        }
        bytes += text.len();
        lists.last_mut().into_iter().for_each(|list| list.push(text.clone()));
    }
    let told = |number: u64| if is_member { number } else { 0 };
    let header = || Header {
        label: Label {
            needs: 1,
            version: VERSION,
            goal: link.goal.clone(),
            from: link.own.clone(),
            to: peer.id.clone(),
            is_durable: items.is_durable,
        },
        sent: link.moment(cx),
        sequence: link.next_count(),
        echoes: peer.contact.get().echoes.into_iter().flatten().collect(),
        wall_ms: cx.runtime.wall_ms(),
        roster: told(link.membership().roster.revision),
        placement: told(standing.placement_mark),
        knows: peer.placement.borrow().1,
        part: None,
    };
    let frames =
        lists.iter().flat_map(|list| wire::encode(header(), &format!("[{}]", list.join(","))));
    frames.map(|data| Frame { to: link.hop_to(peer), data, is_durable: items.is_durable }).collect()
}
