//! What a running agent is doing beyond its state: since when, and what its dialog asks (H4).

use crate::context::Context;
use crate::presence::Session;
use crate::registry::text::shareable;
use crate::wit::Liveness;

const QUESTION_CHARS: usize = 240;

/// By the agent's own word, or else by its screen.
pub fn question(session: &Session) -> Option<String> {
    let reported = session.turns().question().map(|question| question.text.clone());
    let shown = || Some(session.last_look()?.reading()?.question()?.to_owned());
    shareable(&reported.or_else(shown)?, QUESTION_CHARS)
}

/// When a session was first known to be in this state.
pub fn state_since(cx: &Context, session: &Session, state: Liveness) -> Option<i64> {
    let changes = session.changes();
    let state = if state == Liveness::Done { Liveness::Idle } else { state };
    changes.current.filter(|current| *current == state)?;
    let (life, turns) = (cx.history.stored(session), session.turns());
    // No change has been seen since it was bound, or since a restart. What is stored reaches further back.
    let stored = match state {
        _ if changes.sequence > 1 => None,
        Liveness::Blocked => life.blocked_ms,
        Liveness::Working => turns.running().map(|turn| turn.started.wall_ms),
        _ => turns.last_ended_ms().or(life.started_ms.filter(|_| turns.reports_finishes())),
    };
    let seen_ms = cx.runtime.wall_ms().saturating_sub_unsigned(cx.runtime.since(changes.at));
    Some(stored.map_or(seen_ms, |stored| stored.min(seen_ms)))
}
