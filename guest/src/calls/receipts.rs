//! Reading the record: receipts and the log, in answers of a bounded size (G9).

use std::rc::Rc;

use crate::context::Context;
use crate::delivery::{Message, hold_of};
use crate::scope::Actor;
use crate::store::{RECORDS_PER_READ, keys};
use crate::wit::{Address, Caller, Detail, LogQuery, Problem, Range, Receipt, Receipts};

const DEFAULT_LOG_LENGTH: u32 = 50;
const MAX_LOG_LENGTH: u32 = 1_000;
/// The bytes of whole bodies in one list.
pub const MAX_BODY_BYTES: usize = 8 << 20;
/// The receipts in a list that has no pages.
pub const MAX_LISTED: usize = 10_000;

pub fn with_body(cx: &Context, message: &Message, body: String) -> Receipt {
    let (reason, explanation) = if message.phase().is_pending() {
        let hold = hold_of(cx, message);
        (Some(hold.code().to_owned()), Some(hold.explanation()))
    } else {
        message.note().cloned().unzip()
    };
    Receipt {
        message_id: cx.store.id_of(message),
        source: "agent_message".into(),
        state: message.state(),
        sender: message.sender.clone(),
        by_operator: message.by_operator,
        target: message.target.clone(),
        mode: message.mode,
        body,
        reason,
        explanation,
        in_reply_to: message.in_reply_to.clone(),
        depth: message.depth,
        accepted_at_ms: message.accepted.wall_ms,
        updated_at_ms: message.updated().wall_ms,
        repeat: false,
        details: details(cx, message),
    }
}

fn details(cx: &Context, message: &Message) -> Vec<Detail> {
    let ended = message.request.as_ref().and_then(|request| request.ended());
    let details = [
        message.request.as_ref().map(|_| Detail::new("request", true)),
        ended.map(|ended| Detail::new("ending", ended.name())),
        ended.and_then(|ended| ended.reply_id(&cx.store)).map(|id| Detail::new("reply_id", id)),
        message.is_notice().then(|| Detail::new("notice", true)),
        message.away().map(|away| Detail::new("machine", &away.machine)),
        message.inbound.as_ref().map(|inbound| Detail::new("from_machine", &inbound.machine)),
    ];
    details.into_iter().flatten().collect()
}

pub async fn whole(cx: &Context, message: &Message) -> Result<Receipt, Problem> {
    let receipt = with_body(cx, message, String::new());
    Ok(Receipt { body: cx.store.body(message).await?, ..receipt })
}

/// The receipts of these messages as they are now. A body for which there is no room, or which
/// cannot be read, is cut and says so.
pub async fn listed(cx: &Context, messages: &[Rc<Message>]) -> Vec<Receipt> {
    let preview = |message: &Rc<Message>| with_body(cx, message, message.preview().to_owned());
    let mut receipts: Vec<_> = messages.iter().map(preview).collect();
    let mut room = MAX_BODY_BYTES;
    for (message, receipt) in messages.iter().zip(&mut receipts) {
        let bytes = message.body_bytes();
        if receipt.body.len() == bytes {
            continue;
        }
        let body = if bytes <= room { cx.store.body(message).await.ok() } else { None };
        match body {
            Some(body) => (receipt.body, room) = (body, room - bytes),
            None => receipt.details.push(Detail::new("body_bytes", bytes)),
        }
    }
    receipts
}

/// Says how many messages a list has left out, if any.
pub fn omitted(name: &str, count: usize) -> Option<Detail> {
    (count > MAX_LISTED).then(|| Detail::new(name, count - MAX_LISTED))
}

/// To an agent, another's message looks exactly like one that does not exist (A1).
pub async fn find(cx: &Context, caller: &Caller, id: &str) -> Result<Rc<Message>, Problem> {
    let actor = cx.registry.borrow().actor(caller)?;
    let found = cx.store.find(id).await?;
    let visible = found.filter(|message| actor.may_see_message(&message.sender, &message.target));
    visible.ok_or_else(|| {
        let reason = "no message that you can see has this id; `peerage log` lists those kept";
        Problem::new("message_not_found", reason)
    })
}

pub async fn receipt(cx: &Context, caller: &Caller, id: &str) -> Result<Receipt, Problem> {
    let message = find(cx, caller, id).await?;
    whole(cx, &message).await
}

/// The agent whose inbox or log a caller means. An agent can mean only itself.
pub fn owner(
    cx: &Context,
    caller: &Caller,
    name: Option<&str>,
) -> Result<Option<Address>, Problem> {
    let registry = cx.registry.borrow();
    let actor = registry.actor(caller)?;
    let named = name.map(|name| registry.target(caller, name)).transpose()?;
    match actor {
        Actor::Operator => Ok(named),
        Actor::Agent(agent) if named.is_none_or(|named| named == agent) => Ok(Some(agent)),
        Actor::Agent(_) => {
            let reason = "only the operator may read another's messages; leave out the name";
            Err(Problem::new("operator_only", reason))
        }
    }
}

pub async fn log(cx: &Context, caller: &Caller, query: LogQuery) -> Result<Receipts, Problem> {
    let index = match owner(cx, caller, query.agent.as_deref())? {
        Some(party) => keys::party_log(&party),
        None => keys::goal_log(&cx.registry.borrow().goal_of(caller)?),
    };
    let limit = query.limit.unwrap_or(DEFAULT_LOG_LENGTH);
    if !(1..=MAX_LOG_LENGTH).contains(&limit) {
        let reason = format!("a log shows 1 to {MAX_LOG_LENGTH} messages at a time");
        return Err(Problem::new("invalid_argument", reason).with("limit", MAX_LOG_LENGTH));
    }
    let mut range = Range { reverse: true, ..keys::under(&index, limit + 1) };
    if let Some(id) = &query.before {
        range.end = keys::numbered(&index, find(cx, caller, id).await?.number);
    }
    let mut entries = cx.store.scan(range).await?;
    let mut more = entries.len() > limit as usize;
    entries.truncate(limit as usize);

    let (mut messages, mut bytes) = (Vec::new(), 0);
    'reading: for page in entries.chunks(RECORDS_PER_READ) {
        for stored in cx.store.indexed(page).await? {
            bytes += stored.body_bytes();
            if bytes > MAX_BODY_BYTES {
                more = true;
                break 'reading;
            }
            messages.push(cx.store.freshest(stored));
        }
    }
    messages.reverse();
    Ok(Receipts { receipts: listed(cx, &messages).await, more })
}
