//! Decides whether and how a request has ended (R1, R2). [`decide`] is pure.

use super::Ended;
use crate::delivery::{DECLINED, Message, Phase};
use crate::presence::STATUS_MS;
use crate::store::Stamp;
use crate::turns::{Start, Text, Turn, TurnRecord};
use crate::wit::{Ending, ExitStatus, TurnEnding};

/// How long a screen must be idle: a report may be on its way, and some screens rest between tools.
const IDLE_MS: u64 = 1_500;
/// The same for an agent that has promised a report.
const UNREPORTED_MS: u64 = 5_000;
/// How long a turn that finished with no text waits for another hook to give one.
const TEXT_MS: u64 = 1_000;

/// What is known of the process that took a request.
pub enum Taker<'a> {
    /// None has, or it was read by an agent that is not bound.
    Nobody,
    Gone {
        for_ms: u64,
        status: Option<ExitStatus>,
    },
    Running {
        turns: &'a TurnRecord,
        /// For how long it has been idle, by a look since it took the request.
        idle_ms: Option<u64>,
        /// It works, or is at a dialog.
        is_busy: bool,
    },
}

pub struct Facts<'a> {
    pub now: Stamp,
    pub taker: Taker<'a>,
    /// The turns of a process that has gone, which may have ended the request first.
    pub last_turns: Option<&'a TurnRecord>,
    /// How much longer it may stay in its state with no sign of work.
    pub left_ms: u64,
}

pub enum Decision {
    /// It is open. Unless something happens, decide again after this long.
    Open(Option<u64>),
    /// With the final text.
    Ends(Ended, Option<Text>),
}

pub fn decide(message: &Message, facts: &Facts) -> Decision {
    let ends = |ending, reason| Decision::Ends(Ended::new(ending, reason, facts.now), None);
    let phase = message.phase();
    match phase {
        Phase::Expired => return ends(Ending::Dropped, "expired"),
        Phase::Cleared => return ends(Ending::Dropped, message.cleared_as()),
        Phase::Stalled if message.has_note(&[DECLINED]) => return ends(Ending::Dropped, DECLINED),
        _ if phase.is_pending() => return Decision::Open(None),
        _ => {}
    }
    let turns = match facts.taker {
        Taker::Running { turns, .. } => Some(turns),
        _ => facts.last_turns,
    };
    let turn = turns.and_then(|turns| turn_that_took(message, turns));
    let is_gone = matches!(facts.taker, Taker::Gone { .. });
    match turn.and_then(|turn| Some((turn, turn.end.as_ref()?))) {
        Some((_, end)) if is_gone && !end.is_reported => {}
        Some((turn, end)) => {
            let waited_ms = facts.now.monotonic_ms.saturating_sub(end.at.monotonic_ms);
            let may_get_text =
                end.is_reported && end.text.is_none() && turn.start != Start::Signalled;
            if end.ending == TurnEnding::Finished && may_get_text && waited_ms < TEXT_MS {
                return Decision::Open(Some(TEXT_MS - waited_ms));
            }
            let (ending, reason) = match (end.ending, end.is_reported) {
                (TurnEnding::Finished, true) => (Ending::Finished, "turn_finished"),
                (TurnEnding::Finished, false) => (Ending::Finished, "seen_idle"),
                (TurnEnding::Interrupted, true) => (Ending::Interrupted, "turn_interrupted"),
                (TurnEnding::Interrupted, false) => (Ending::Interrupted, "no_finish_reported"),
                (TurnEnding::Failed, _) => (Ending::Interrupted, "turn_failed"),
                (TurnEnding::Declined, _) => return ends(Ending::Dropped, DECLINED),
            };
            return with_text(Ended::new(ending, reason, facts.now), end.text.clone());
        }
        None => {}
    }

    let is_taken = matches!(phase, Phase::Active | Phase::Read);
    match facts.taker {
        Taker::Gone { for_ms, status: None } if for_ms < STATUS_MS => {
            Decision::Open(Some(STATUS_MS - for_ms))
        }
        Taker::Gone { status, .. } => Decision::Ends(
            Ended { exit: status, ..Ended::new(Ending::Exited, "process_ended", facts.now) },
            None,
        ),
        _ if phase.is_unconfirmed() && !message.is_open() => {
            ends(Ending::Dropped, "never_confirmed")
        }
        _ if !is_taken => Decision::Open(None),
        Taker::Running { is_busy: true, .. } => Decision::Open(None),
        Taker::Running { turns, idle_ms: Some(idle_ms), .. } => {
            let has_ended_since = |turn: &Turn| {
                turn.end
                    .as_ref()
                    .is_some_and(|end| end.is_reported && end.at.is_after(message.taken()))
            };
            let owes_report = turns.reports_finishes() && !turns.turns().any(has_ended_since);
            let (needed_ms, ending, reason) = match owes_report {
                true => (UNREPORTED_MS, Ending::Interrupted, "no_finish_reported"),
                false => (IDLE_MS, Ending::Finished, "seen_idle"),
            };
            match needed_ms.saturating_sub(idle_ms) {
                0 => with_text(Ended::new(ending, reason, facts.now), None),
                _ => Decision::Open(None),
            }
        }
        _ if facts.left_ms == 0 => ends(Ending::Dropped, "never_seen_to_end"),
        _ => Decision::Open(Some(facts.left_ms)),
    }
}

/// Only a turn that nothing else explains counts, so that a request never gets another's text.
fn turn_that_took<'a>(message: &Message, turns: &'a TurnRecord) -> Option<&'a Turn> {
    let taken = message.taken();
    let mut since =
        turns.turns().filter(|turn| turn.end.as_ref().is_none_or(|end| end.at.is_after(taken)));
    if message.phase() == Phase::Read {
        // The agent read it with a tool, so in the turn that was running then.
        return since
            .next()
            .filter(|turn| turn.start == Start::Unreported || taken.is_after(turn.started));
    }
    let named = turns.turns().find(|turn| turn.messages.contains(&message.number));
    // An agent that names no prompt has still said when the turn after our write began.
    let is_ours = |turn: &&Turn| {
        let began_since = turn.start != Start::Unreported && turn.started.is_after(taken);
        message.phase() == Phase::Active && began_since && !turn.has_prompt
    };
    named.or_else(|| since.next().filter(is_ours))
}

fn with_text(mut ended: Ended, text: Option<Text>) -> Decision {
    ended.has_text = text.is_some();
    ended.limitations = match &text {
        Some(text) => ["final_text_is_advisory".into()]
            .into_iter()
            .chain(text.limitations("answer_cut"))
            .collect(),
        None => vec!["no_final_text".into()],
    };
    Decision::Ends(ended, text)
}
