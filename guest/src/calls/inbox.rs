//! The inbox. A message is `read` only once all of it has been handed over (S11).

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::receipts::{self, MAX_BODY_BYTES, MAX_LISTED};
use crate::admission::chain;
use crate::context::Context;
use crate::delivery::{Event, Message, Phase};
use crate::runtime::Guard;
use crate::scope::OPERATOR;
use crate::store::MESSAGES_PER_COMMIT;
use crate::wit::{Address, Caller, Detail, Identity, Problem, Process, Receipt, Receipts};

/// For how long a message that was offered is not typed.
const RESERVED_MS: u64 = 10_000;
/// Room for a receipt's members, besides its body and the names of its parties.
const RECEIPT_BYTES: usize = 512;
/// However little room there is, a part gets this much, so that reading comes to an end.
const LEAST_PART_BYTES: usize = 256;

/// The queued messages that have been offered to their readers, by number. A restart forgets them.
#[derive(Default)]
pub struct Offers(RefCell<FxHashMap<u64, Offer>>);

#[derive(Clone, Copy)]
struct Offer {
    /// Another process of the same agent has not seen the earlier parts.
    reader: Option<Process>,
    confirmed_bytes: usize,
    reserved_until: u64,
}

impl Offers {
    /// For how much longer a message must not be typed.
    pub fn reserved_ms(&self, number: u64, now: u64) -> u64 {
        self.0.borrow().get(&number).map_or(0, |offer| offer.reserved_until.saturating_sub(now))
    }

    pub fn forget_unless_queued(&self, message: &Message) {
        if message.phase() != Phase::Queued {
            self.0.borrow_mut().remove(&message.number);
        }
    }

    /// Keeps a reply or a notice from being typed while its asker is about to collect it.
    pub fn hold_back(&self, number: u64, reserved_until: u64) {
        self.0
            .borrow_mut()
            .insert(number, Offer { reader: None, confirmed_bytes: 0, reserved_until });
    }

    fn confirmed_bytes(&self, number: u64, reader: Option<Process>) -> usize {
        let offer = self.0.borrow().get(&number).copied();
        offer.filter(|offer| offer.reader == reader).map_or(0, |offer| offer.confirmed_bytes)
    }

    fn reserve(&self, number: u64, reader: Option<Process>, confirmed_bytes: usize, now: u64) {
        let reserved_until = now.saturating_add(RESERVED_MS);
        self.0.borrow_mut().insert(number, Offer { reader, confirmed_bytes, reserved_until });
    }
}

fn owner(cx: &Context, caller: &Caller, name: Option<&str>) -> Result<Address, Problem> {
    match receipts::owner(cx, caller, name)? {
        Some(owner) => Ok(owner),
        None => cx.registry.borrow().target(caller, OPERATOR),
    }
}

/// The caller's own address, and its process if it has one.
fn reader(cx: &Context, caller: &Caller) -> Result<(Address, Option<Process>), Problem> {
    let owner = owner(cx, caller, None)?;
    if caller.identity == Identity::Operator && owner.agent != OPERATOR {
        let reason = "only an agent itself can read its messages; `peerage inbox AGENT` shows them";
        return Err(Problem::new("not_recipient", reason));
    }
    let process = cx.sessions.running(&owner).map(|session| session.process());
    Ok((owner, process))
}

/// The oldest queued messages that one answer can hold whole, and whether there are more.
fn oldest(cx: &Context, owner: &Address) -> (Vec<Rc<Message>>, bool) {
    let mut bytes = 0;
    let fits = |message: &&Rc<Message>| {
        bytes += message.body_bytes();
        bytes <= MAX_BODY_BYTES
    };
    cx.store.queue(owner, |queue| {
        let in_turn = || queue.queued().filter(|message| queue.is_in_turn(message));
        let page: Vec<_> = in_turn().take(MESSAGES_PER_COMMIT).take_while(fits).cloned().collect();
        let more = in_turn().nth(page.len()).is_some();
        (page, more)
    })
}

async fn mark_read(cx: &Rc<Context>, lock: &Guard, mut read: Vec<Message>) -> Result<(), Problem> {
    for message in &mut read {
        let reader = cx.sessions.running(&message.target).map(|session| session.process());
        message
            .request
            .iter_mut()
            .for_each(|request| request.reader = reader.map(|it| (it.pid, it.started)));
    }
    let Some(deepest) = read.iter().max_by_key(|message| message.chain_depth()) else {
        return Ok(());
    };
    let chain = (deepest.target.agent != OPERATOR).then(|| chain::after(cx, deepest));
    cx.commit(lock, read.into(), chain).await
}

pub async fn inbox(
    cx: &Rc<Context>,
    caller: &Caller,
    name: Option<&str>,
    marks_own: bool,
) -> Result<Receipts, Problem> {
    let owner = owner(cx, caller, name)?;
    if caller.identity == Identity::Operator && !(marks_own && owner.agent == OPERATOR) {
        let (pending, count): (Vec<_>, _) = cx.store.queue(&owner, |queue| {
            (queue.pending().take(MAX_LISTED).cloned().collect(), queue.pending_count())
        });
        let receipts = receipts::listed(cx, &pending).await;
        return Ok(Receipts { receipts, more: count > MAX_LISTED });
    }
    let lock = cx.store.lock().await;
    let ((waiting, more), now) = (oldest(cx, &owner), cx.store.stamp());
    let read: Vec<_> = waiting.iter().filter_map(|it| it.after(&Event::HandedOver, now)).collect();
    let mut receipts = Vec::new();
    for message in &read {
        receipts.push(receipts::whole(cx, message).await?);
    }
    mark_read(cx, &lock, read).await?;
    Ok(Receipts { receipts, more })
}

/// The longest start of a text that takes no more than `room` bytes in JSON, and what it takes.
fn fitting(text: &str, room: usize) -> (&str, usize) {
    let mut bytes = 0;
    for (at, glyph) in text.char_indices() {
        let size = match glyph {
            '"' | '\\' => 2,
            // Also those that a careful writer escapes for a terminal's sake.
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => 6,
            _ if glyph.is_control() => 6,
            _ => glyph.len_utf8(),
        };
        if bytes + size > room {
            return (&text[..at], bytes);
        }
        bytes += size;
    }
    (text, bytes)
}

pub async fn offer(
    cx: &Context,
    caller: &Caller,
    max_bytes: u64,
    split: bool,
) -> Result<Receipts, Problem> {
    let (owner, process) = reader(cx, caller)?;
    // With the lock, no courier can claim what is about to be reserved.
    let _lock = cx.store.lock().await;
    let (waiting, mut more) = oldest(cx, &owner);
    let (mut receipts, mut room) = (Vec::new(), usize::try_from(max_bytes).unwrap_or(usize::MAX));
    for message in &waiting {
        let names = [&message.sender, &message.target].map(|it| it.goal.len() + it.agent.len());
        room = room.saturating_sub(RECEIPT_BYTES + names[0] + names[1]);
        let body = cx.store.body(message).await?;
        let confirmed = cx.offers.confirmed_bytes(message.number, process);
        let start = if split { body.floor_char_boundary(confirmed) } else { 0 };
        let rest = &body[start..];
        let (part, bytes) = match fitting(rest, room) {
            (part, bytes) if part.len() == rest.len() => (part, bytes),
            _ if !receipts.is_empty() => {
                more = true;
                break;
            }
            _ if split => (fitting(rest, room.max(LEAST_PART_BYTES)).0, room),
            _ => (rest, room),
        };
        room -= bytes;
        more |= part.len() < rest.len();
        cx.offers.reserve(message.number, process, confirmed, cx.runtime.now());
        receipts.push(offered(cx, message, start, part));
    }
    Ok(Receipts { receipts, more })
}

/// The receipt of a part, as it will be once the part is confirmed.
fn offered(cx: &Context, message: &Message, start: usize, part: &str) -> Receipt {
    let (end, bytes) = (start + part.len(), message.body_bytes());
    let read = message.after(&Event::HandedOver, cx.store.stamp()).filter(|_| end == bytes);
    let mut receipt = receipts::with_body(cx, read.as_ref().unwrap_or(message), part.to_owned());
    receipt.details.push(Detail::new("token", format!("{}:{start}:{end}", receipt.message_id)));
    if part.len() < bytes {
        receipt.details.extend([Detail::new("offset", start), Detail::new("body_bytes", bytes)]);
    }
    receipt
}

pub async fn confirm(cx: &Rc<Context>, caller: &Caller, tokens: &[String]) -> Result<(), Problem> {
    let (owner, process) = reader(cx, caller)?;
    if tokens.len() > MESSAGES_PER_COMMIT {
        let reason =
            format!("an offer has at most {MESSAGES_PER_COMMIT} tokens; confirm each alone");
        return Err(Problem::new("invalid_argument", reason).with("limit", MESSAGES_PER_COMMIT));
    }
    let parse = |token: &String| {
        let mut parts = token.split(':');
        let number = cx.store.number_of(parts.next()?)?;
        Some((number, parts.next()?.parse::<usize>().ok()?, parts.next()?.parse::<usize>().ok()?))
    };
    let parts = tokens.iter().map(parse).collect::<Option<Vec<_>>>().ok_or_else(|| {
        Problem::new("invalid_argument", "that is no token; pass on those of an offer as they are")
    })?;

    let lock = cx.store.lock().await;
    let mut read = Vec::new();
    for (number, start, end) in parts {
        let queued = cx.store.open_message(&owner, number).filter(|it| it.phase() == Phase::Queued);
        let confirmed = cx.offers.confirmed_bytes(number, process);
        let Some(message) = queued.filter(|_| start <= confirmed) else { continue };
        if end < message.body_bytes() {
            cx.offers.reserve(number, process, confirmed.max(end), cx.runtime.now());
        } else {
            read.extend(message.after(&Event::HandedOver, cx.store.stamp()));
        }
    }
    mark_read(cx, &lock, read).await
}
