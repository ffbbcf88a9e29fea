//! Removes what is no longer needed, so that the store does not grow without end.
//!
//! It sets no timer. Only calls make the store grow, so calls are when it runs.

use std::cell::Cell;
use std::rc::Rc;

use crate::context::Context;
use crate::history::History;
use crate::store::{Batch, keys, records};
use crate::wit::Address;

const SWEEP_EVERY_MS: u64 = 3_600_000;
const BINDINGS_EVERY_MS: u64 = 1_000;
/// How often an agent that is no longer registered is looked at, to learn of its end.
const LOOK_EVERY_MS: u64 = 10_000;

/// When each job last ran.
#[derive(Default)]
pub struct Housekeeping {
    messages: Cell<Option<u64>>,
    turns: Cell<Option<u64>>,
    /// For how long turns were kept at that sweep.
    transcript_ms: Cell<u64>,
    bindings: Cell<Option<u64>>,
}

pub fn run_when_due(cx: &Rc<Context>) {
    let is_due = |last: &Cell<Option<u64>>, every_ms| {
        let is_due = last.get().is_none_or(|then| cx.runtime.since(then) >= every_ms);
        is_due.then(|| last.set(Some(cx.runtime.now()))).is_some()
    };
    let retention_ms = cx.limits.get().retention_seconds * 1000;
    if is_due(&cx.housekeeping.messages, SWEEP_EVERY_MS.min(retention_ms)) {
        let sweeping = Rc::clone(cx);
        // After a failure, the next sweep starts over.
        cx.runtime.spawn(async move {
            sweeping.store.sweep(retention_ms).await.ok();
            sweeping.store.sweep_events(retention_ms).await.ok();
        });
    }
    let keep_ms = cx.limits.get().transcript_seconds * 1000;
    let has_changed = cx.housekeeping.transcript_ms.replace(keep_ms) != keep_ms;
    let every_ms = if keep_ms == 0 { u64::MAX } else { SWEEP_EVERY_MS.min(keep_ms) };
    if is_due(&cx.housekeeping.turns, every_ms) || has_changed {
        let sweeping = Rc::clone(cx);
        cx.runtime.spawn(async move { drop(sweeping.store.sweep_turns(keep_ms).await) });
    }
    if is_due(&cx.housekeeping.bindings, BINDINGS_EVERY_MS) {
        let is_registered = |agent: &Address| cx.registry.borrow().is_registered(agent);
        for session in cx.sessions.select(|session| !is_registered(session.agent())) {
            let looked_at = session.last_look().map(|look| look.asked_at);
            if session.has_ended() {
                forget_if_unregistered(cx, session.agent());
            } else if looked_at.is_none_or(|then| cx.runtime.since(then) >= LOOK_EVERY_MS) {
                cx.sessions.request_look(&session);
            }
        }
    }
}

/// Removes the binding of an agent that has ended, if it is not registered either.
pub fn forget_if_unregistered(cx: &Rc<Context>, agent: &Address) {
    if cx.registry.borrow().is_registered(agent) {
        return;
    }
    let (task_cx, agent) = (Rc::clone(cx), agent.clone());
    cx.runtime.spawn(async move {
        let (cx, lock) = (&task_cx, task_cx.store.lock().await);
        if let Some(session) = cx.sessions.latest(&agent).filter(|session| session.has_ended()) {
            let delete = |prefix| records::delete(keys::of_agent(prefix, &agent));
            let mut batch =
                Batch { others: keys::OF_SESSION.map(delete).into(), ..Batch::default() };
            History::add_news(cx, &session, &mut batch);
            if cx.commit(&lock, batch, None).await.is_ok() {
                cx.sessions.remove(&agent);
                cx.history.take(&agent);
            }
        }
    });
}
