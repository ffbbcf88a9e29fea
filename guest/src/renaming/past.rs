//! Moves the events, finished messages and transcripts of a name, a page at a time.

use std::rc::Rc;

use super::Move;
use crate::context::Context;
use crate::delivery::Message;
use crate::history::Record;
use crate::store::{Batch, EVENTS_PER_READ, RECORDS_PER_READ, keys, records};
use crate::wit::{Address, Change, Entry, Problem, Range};

/// The index entries of one page. Each is a message to read and write.
const MESSAGES_PER_PAGE: u32 = 256;

/// Returns how many messages it moved, and the key at which to go on.
pub async fn move_past(
    cx: &Rc<Context>,
    moving: &Move,
    cursor: Option<String>,
) -> Result<(u64, Option<String>), Problem> {
    let address = |agent: &String| Address { goal: moving.goal.clone(), agent: agent.clone() };
    let (log, transcripts, new_transcripts) = match &moving.agent {
        Some(agent) => (
            keys::party_log(&address(agent)),
            keys::transcript(&address(agent)),
            keys::transcript(&address(&moving.to)),
        ),
        None => (
            keys::goal_log(&moving.goal),
            keys::goal_transcripts(&moving.goal),
            keys::goal_transcripts(&moving.to),
        ),
    };
    // In the order of their keys, so that one key says how far all have come.
    let ranges = [
        keys::under(keys::EVENTS, EVENTS_PER_READ),
        keys::under(&log, MESSAGES_PER_PAGE),
        keys::under(&transcripts, RECORDS_PER_READ as u32),
    ];
    let (cursor, lock) = (cursor.unwrap_or_default(), cx.store.lock().await);
    let (mut batch, mut next) = (Batch::default(), None);
    for range in ranges.into_iter().filter(|range| range.end > cursor) {
        let (start, limit) = (range.start.max(cursor.clone()), range.limit as usize);
        let entries = cx.store.scan(Range { start, ..range }).await?;
        next = entries.last().filter(|_| entries.len() == limit).map(|it| keys::after(&it.key));
        for entry in entries {
            if let Some(rest) = entry.key.strip_prefix(&transcripts) {
                let moved =
                    Change { key: [&new_transcripts, rest].concat(), value: Some(entry.value) };
                batch.others.extend([records::delete(entry.key), moved]);
            } else if entry.key.starts_with(keys::EVENTS) {
                batch.others.extend(moved_event(moving, entry));
            } else if let Some(message) = indexed(cx, &entry).await? {
                moving.add(cx, message, &mut batch).await?;
            }
        }
        if next.is_some() {
            break;
        }
    }
    let moved = batch.messages.len() as u64;
    if !batch.others.is_empty() {
        cx.commit(&lock, batch, None).await?;
    }
    Ok((moved, next))
}

fn moved_event(moving: &Move, entry: Entry) -> Option<Change> {
    let (mut record, mut has_changed): (Record, _) = (records::read(&entry).ok()?, false);
    for party in record.parties_mut() {
        if let Some(renamed) = moving.apply(party) {
            (*party, has_changed) = (renamed, true);
        }
    }
    has_changed.then(|| records::put(entry.key, &record))
}

/// A damaged message stays where it is, for a person to see. So does one that is open: it came
/// after the move began, and is a later namesake's.
async fn indexed(cx: &Context, entry: &Entry) -> Result<Option<Message>, Problem> {
    match cx.store.message(keys::number_in(entry)?).await {
        Err(problem) if problem.code == "store_damaged" => Ok(None),
        found => Ok(found?.filter(|it| !it.is_in_memory()).map(Rc::unwrap_or_clone)),
    }
}
