//! What became of a message once some of it was written (S2). Nothing here types a body.

use std::rc::Rc;

use super::Core;
use super::courier::pace;
use super::hold::Input;
use super::ledger::STORE_RETRY_MS;
use super::records::Message;
use super::seat::{Seat, Sight};
use super::write::Attempt;
use crate::wit::{Liveness, State};

/// Enter is pressed again when the agent visibly took it as a line break, but only so often.
const MAX_ENTERS: u32 = 3;
const ENTER_AGAIN_MS: u64 = 250;
/// An agent that says that it declined the Enter gets another this often, until the window ends.
const DECLINED_MS: u64 = 1_000;
/// How long a submitted text may be in neither the input nor the transcript, while they are redrawn.
const REDRAW_MS: u64 = 1_000;

const SEEN_WORKING: (&str, &str) = ("seen_working", "the agent was seen working on it");
const IN_TRANSCRIPT: (&str, &str) = ("in_transcript", "it moved into the agent's transcript");
const BY_HOOK: (&str, &str) = ("hook", "the agent's hook reported it as a prompt");
const NO_ACTIVITY: (&str, &str) =
    ("no_activity", "it was entered, but no turn was seen to follow; look before sending it again");
const LEFT_INPUT: (&str, &str) =
    ("left_input", "its text is not in the agent's input, and was not seen to be submitted");
const PROCESS_GONE: (&str, &str) =
    ("not_running", "the process that it was written to ended before a turn was seen");

impl Core {
    fn activity_window_ms(&self) -> u64 {
        self.limits.get().activity_window_seconds * 1000
    }

    async fn conclude(
        self: &Rc<Self>,
        message: &Message,
        state: State,
        (code, text): (&str, &str),
    ) -> u64 {
        let change = |current: &Message| {
            let still_holds = state == State::Active || current.state == message.state;
            still_holds.then(|| self.moved(current, state, Some((code, text.to_owned()))))
        };
        self.record(&message.target, message.number, change).await;
        0
    }

    /// A replacement never gets the rest of a write (W1).
    pub async fn give_up_on_process(self: &Rc<Self>, message: &Message) -> u64 {
        let state = if message.state == State::Submitted { State::Stalled } else { State::InDoubt };
        self.conclude(message, state, PROCESS_GONE).await
    }

    fn is_in_transcript(&self, message: &Message, sight: &Sight, before: Option<&Sight>) -> bool {
        let is_agents = sight.seen.as_ref().is_ok_and(|seen| {
            !seen.view.obstacles.iter().any(|obstacle| obstacle == "not_foreground")
        });
        let known = sight.reading().filter(|reading| reading.liveness != Liveness::Unknown);
        known.filter(|_| is_agents).is_some_and(|reading| {
            let before = before.and_then(Sight::reading).unwrap_or(reading);
            reading.shows_sent(before, &self.id_of(message))
        })
    }

    /// Watches a `submitted` message for its turn. Returns when to come back.
    pub async fn confirm(
        self: &Rc<Self>,
        seat: &Rc<Seat>,
        message: &Message,
        attempt: &mut Attempt,
    ) -> u64 {
        let window_over = self.age_ms(message.updated) >= self.activity_window_ms();
        let sight = self.look(seat).await;
        if let (Some(sight), Some(profile)) = (sight, self.profile_of(seat)) {
            let text = self.text_of(message, &profile);
            let in_input = sight.reading().is_some_and(|reading| reading.holds_only(&text));
            if !in_input && self.judge(seat, &sight).liveness == Liveness::Working {
                return self.conclude(message, State::Active, SEEN_WORKING).await;
            }
            if !in_input && self.is_in_transcript(message, &sight, attempt.before_paste.as_deref())
            {
                self.expect_turn(seat);
                return self.conclude(message, State::Active, IN_TRANSCRIPT).await;
            }
            let rows = |sight: &Sight| sight.reading().map(|reading| reading.input_rows());
            let broke_line =
                attempt.before_enter.as_ref().is_some_and(|was| rows(&sight) > rows(was));
            let (declined, waited_ms) =
                (sight.reading().is_some_and(|it| it.declined), self.runtime.since(attempt.since));
            let is_time =
                (broke_line && attempt.enters < MAX_ENTERS && waited_ms >= ENTER_AGAIN_MS)
                    || (declined && waited_ms >= DECLINED_MS);
            let still_open = self.ledger.open_message(&message.target, message.number).is_some();
            if is_time && !window_over && still_open && self.may_retry(attempt) {
                // Whatever comes of it, the message is as submitted as it was.
                self.enter_when_settled(seat, Some(sight), message, &text, attempt).await.ok();
            }
        }
        if window_over {
            return self.conclude(message, State::Stalled, NO_ACTIVITY).await;
        }
        let age_ms = self.age_ms(message.updated);
        pace(age_ms, 10, 250).min(self.activity_window_ms().saturating_sub(age_ms))
    }

    /// Follows a `not_submitted` message, and presses Enter once that is safe. Returns when to come back.
    pub async fn finish_paste(
        self: &Rc<Self>,
        seat: &Rc<Seat>,
        message: &Message,
        attempt: &mut Attempt,
    ) -> u64 {
        let waited_ms = self.runtime.since(attempt.since);
        let held_ms = pace(waited_ms, 50, 500);
        let (Some(sight), Some(profile)) = (self.look(seat).await, self.profile_of(seat)) else {
            return held_ms;
        };
        let text = self.text_of(message, &profile);
        if self.may_write(seat, &sight, message.mode, Input::Only(&text)).is_ok() {
            if !self.may_retry(attempt) {
                return held_ms;
            }
            if !self.claim(seat, message).await {
                return STORE_RETRY_MS;
            }
            self.submit_paste(seat, message, &text, attempt).await;
            return 0;
        }
        attempt.alone_since = None;
        let Some(reading) = sight.reading() else { return held_ms };
        if !reading.holds_only(&text)
            && self.is_in_transcript(message, &sight, attempt.before_paste.as_deref())
        {
            return self.conclude(message, State::Active, IN_TRANSCRIPT).await;
        }
        if !reading.input_empty() {
            attempt.shown |= reading.draft;
            attempt.empty_since = None;
            return held_ms;
        }
        let patience_ms = if attempt.shown { REDRAW_MS } else { self.activity_window_ms() };
        if self.runtime.since(*attempt.empty_since.get_or_insert(sight.asked_at)) >= patience_ms {
            return self.conclude(message, State::InDoubt, LEFT_INPUT).await;
        }
        held_ms
    }

    /// Only the last message written counts here: a later one may quote an earlier one's id.
    pub fn accept_late_evidence(self: &Rc<Self>, seat: &Seat, sight: &Sight) {
        let written = |message: &Message| message.was_written_to(seat.binding.process);
        let last = self.ledger.messages(seat.agent(), |m| m.is_unconfirmed() && written(m)).pop();
        let last = last.filter(|last| seat.last_written.get().is_none_or(|n| n == last.number));
        if let Some(message) = last.filter(|last| self.is_in_transcript(last, sight, None)) {
            let core = Rc::clone(self);
            self.runtime.spawn(async move {
                core.conclude(&message, State::Active, IN_TRANSCRIPT).await;
            });
        }
    }

    /// A hook has reported a prompt. It confirms the messages whose last line it holds.
    pub fn accept_prompt(self: &Rc<Self>, seat: &Seat, prompt: &str) {
        let Some(profile) = self.profile_of(seat) else { return };
        let written = |m: &Message| !m.is_untouched() && m.was_written_to(seat.binding.process);
        for message in self.ledger.messages(seat.agent(), written) {
            let text = self.text_of(&message, &profile);
            if text.trim_end().lines().last().is_some_and(|trailer| prompt.contains(trailer)) {
                let core = Rc::clone(self);
                self.runtime.spawn(async move {
                    core.conclude(&message, State::Active, BY_HOOK).await;
                });
            }
        }
    }
}
