//! Reading the history (H2), and announcing a stop (H3).

use super::audience::Audience;
use super::wait::{Cancelled, within};
use crate::context::Context;
use crate::history::Record;
use crate::scope::require_operator;
use crate::store::{EVENTS_PER_READ, keys, records};
use crate::wit::{Caller, HistoryPage, Problem, Range};

const ID_PREFIX: &str = "evt_";

fn id_of(position: u64) -> String {
    format!("{ID_PREFIX}{position:016x}")
}

fn position_in(cursor: &str) -> Result<u64, Problem> {
    let digits = cursor.strip_prefix(ID_PREFIX);
    digits.and_then(|digits| u64::from_str_radix(digits, 16).ok()).ok_or_else(|| {
        Problem::new("invalid_argument", "that is no cursor; give a page's, or an event's id")
    })
}

async fn page(
    cx: &Context,
    audience: &Audience<'_>,
    since_ms: i64,
    after: u64,
) -> Result<HistoryPage, Problem> {
    let is_seen = |record: &Record| match record.sender() {
        _ if record.at.wall_ms < since_ms => false,
        Some(sender) => audience.sees_message(sender, &record.agent),
        None => audience.follows(&record.agent),
    };
    let all = keys::under(keys::EVENTS, EVENTS_PER_READ);
    let entries =
        cx.store.scan(Range { start: keys::after(&keys::of_event(after)), ..all }).await?;
    let (mut events, mut last) = (Vec::new(), after);
    for entry in &entries {
        last = keys::number_in(entry)?;
        // One that is damaged hides no other.
        let seen = records::read(entry).ok().filter(is_seen);
        events.extend(seen.map(|record| record.into_event(id_of(last), &cx.store)));
    }
    Ok(HistoryPage { events, cursor: id_of(last), more: entries.len() == all.limit as usize })
}

pub async fn events(
    cx: &Context,
    caller: &Caller,
    (since_ms, cursor): (Option<i64>, Option<&str>),
    timeout_ms: u64,
    gone: Cancelled,
) -> Result<HistoryPage, Problem> {
    let (audience, since_ms) = (Audience::of(cx, caller)?, since_ms.unwrap_or(i64::MIN));
    let before_since = keys::position_at(since_ms).saturating_sub(1);
    let after = cursor.map_or(Ok(before_since), position_in)?;

    // An agent with no hooks is known only by looks.
    cx.sessions.refresh(&cx.sessions.select(|it| audience.follows(it.agent()))).await;
    // What they have found is being stored.
    drop(cx.store.lock().await);
    if timeout_ms > 0 && cx.store.last_event() <= after {
        within(cx, timeout_ms, gone, cx.history.appended.listen()).await;
    }
    page(cx, &audience, since_ms, after).await
}

pub fn expect_exit(cx: &Context, caller: &Caller, name: &str) -> Result<(), Problem> {
    require_operator(caller)?;
    let agent = cx.registry.borrow().target(caller, name)?;
    if let Some(session) = cx.sessions.running(&agent) {
        let mut life = cx.history.stored(&session);
        life.is_stopping = true;
        cx.history.set(&agent, life);
    }
    Ok(())
}
