//! The two phases of a write (S3, S8).
//!
//! A message is claimed in the store before its last look, so nothing lies between that look and
//! the write, and a crash at any point leaves it `in_doubt` instead of typed twice.

use std::rc::Rc;

use super::Core;
use super::courier::pace;
use super::hold::{Hold, Input};
use super::ledger::STORE_RETRY_MS;
use super::records::Message;
use super::seat::{Seat, Sight};
use crate::envelope::{self, Envelope};
use crate::redact;
use crate::screen::Profile;
use crate::wit::{Action, Mode, Outcome, State, WriteOrder};

/// A host must begin a write this soon, and is given up on after the second time.
const BEGIN_WITHIN_MS: u32 = 1_000;
const WRITE_PATIENCE_MS: u64 = 10_000;
/// How long a paste may take to show before the receipt says `not_submitted`.
const PASTE_SHOWS_MS: u64 = 3_000;
/// The pause after a failed write doubles from the first to the second.
const RETRY_MS: (u64, u64) = (500, 8_000);
/// A look this recent is enough to begin a claim, as the write has one of its own.
const CLAIM_REUSE_MS: u64 = 100;

/// What a courier knows of the message in hand, beyond what is stored.
pub struct Attempt {
    pub number: u64,
    /// When the message came to its present stage.
    pub since: u64,
    /// The looks that allowed the paste and the last Enter.
    pub before_paste: Option<Rc<Sight>>,
    pub before_enter: Option<Rc<Sight>>,
    /// Whether its text has been seen in the input.
    pub shown: bool,
    /// Since when the input has held only its text.
    pub alone_since: Option<u64>,
    /// Since when the input has been empty, after the paste.
    pub empty_since: Option<u64>,
    pub enters: u32,
    failures: u32,
    not_before: u64,
}

impl Attempt {
    pub fn new(core: &Core, message: &Message) -> Self {
        Self {
            number: message.number,
            since: core.runtime.now(),
            before_paste: None,
            before_enter: None,
            shown: false,
            alone_since: None,
            empty_since: None,
            enters: 0,
            failures: 0,
            not_before: 0,
        }
    }
}

/// How a write went, as far as the message is concerned.
pub enum Written {
    Yes,
    No(Hold),
    Perhaps(String),
}

impl Core {
    /// What is typed for a message.
    pub fn text_of(&self, message: &Message, profile: &Profile) -> String {
        let envelope = Envelope {
            message_id: &self.id_of(message),
            sender: &message.sender,
            target: &message.target,
            by_operator: message.by_operator,
            in_reply_to: message.in_reply_to.as_deref(),
            body: &message.body,
        };
        envelope::compose(&envelope, profile)
    }

    /// Writes a queued message if that is safe. Returns when to come back.
    pub async fn deliver(
        self: &Rc<Self>,
        seat: &Rc<Seat>,
        message: &Message,
        attempt: &mut Attempt,
    ) -> u64 {
        let held_ms = pace(self.runtime.since(attempt.since), 50, 1_000);
        if attempt.not_before > self.runtime.now() {
            return attempt.not_before - self.runtime.now();
        }
        let allows =
            |sight: &Rc<Sight>| self.may_write(seat, sight, message.mode, Input::Empty).is_ok();
        let recent = |sight: &Rc<Sight>| self.runtime.since(sight.asked_at) < CLAIM_REUSE_MS;
        if seat.last_sight().filter(recent).filter(allows).is_none()
            && self.look(seat).await.filter(allows).is_none()
        {
            return held_ms;
        }
        if !self.claim(seat, message).await {
            return STORE_RETRY_MS;
        }

        let sight = self.look(seat).await.filter(allows);
        let (Some(sight), Some(profile)) = (sight, self.profile_of(seat)) else {
            self.release(message, State::Queued, None).await;
            return held_ms;
        };
        let native =
            self.performs("submit") && sight.seen.as_ref().is_ok_and(|seen| seen.view.channel_open);
        let text = self.text_of(message, &profile);
        let action = if native { Action::Submit } else { Action::Paste };
        let written = self.write(seat, &sight, message, action, text.clone(), attempt).await;
        attempt.before_paste = Some(sight);
        match written {
            Written::No(_) => self.release(message, State::Queued, None).await,
            Written::Perhaps(cause) => self.doubt(message, &cause).await,
            Written::Yes if native => self.release(message, State::Submitted, None).await,
            Written::Yes => self.submit_paste(seat, message, &text, attempt).await,
        }
        0
    }

    /// Marks a message as being written, unless it has been read, cleared or confirmed meanwhile.
    pub async fn claim(self: &Rc<Self>, seat: &Seat, message: &Message) -> bool {
        let process = seat.binding.process;
        let written_to = Some((process.pid, process.started));
        let claim = |current: &Message| {
            let unchanged = current.state == message.state;
            unchanged.then(|| Message { writing: true, written_to, ..current.clone() })
        };
        let claimed = self.amend(&message.target, message.number, &claim).await;
        if let Err(problem) = &claimed {
            seat.write_failure.replace(Some(problem.reason.clone()));
            self.looked.ring(seat.agent());
        }
        claimed.unwrap_or(false)
    }

    /// Ends a claim. A hook may have confirmed the message meanwhile, and that stands.
    async fn release(
        self: &Rc<Self>,
        message: &Message,
        state: State,
        note: Option<(&str, String)>,
    ) {
        let change =
            |current: &Message| current.writing.then(|| self.moved(current, state, note.clone()));
        self.record(&message.target, message.number, change).await;
    }

    async fn doubt(self: &Rc<Self>, message: &Message, cause: &str) {
        let note =
            format!("the write may or may not have happened: {}", redact::plain(cause).trim());
        self.release(message, State::InDoubt, Some(("write_uncertain", note))).await;
    }

    /// The second phase: waits for a claimed message to stand alone in the input, and presses Enter.
    pub async fn submit_paste(
        self: &Rc<Self>,
        seat: &Rc<Seat>,
        message: &Message,
        text: &str,
        attempt: &mut Attempt,
    ) {
        let began = self.runtime.now();
        let hold = loop {
            let sight = self.look(seat).await;
            if self.ledger.open_message(&message.target, message.number).is_none() {
                return;
            }
            let waited_ms = self.runtime.since(began);
            let hold = match self.enter_when_settled(seat, sight, message, text, attempt).await {
                Ok(Written::Yes) => return self.release(message, State::Submitted, None).await,
                Ok(Written::Perhaps(cause)) => return self.doubt(message, &cause).await,
                Ok(Written::No(hold)) => hold,
                Err(settled_at) => {
                    self.runtime.sleep_until(settled_at).await;
                    continue;
                }
            };
            // A screen that is still being drawn can look like any of these.
            let may_pass = matches!(
                hold,
                Hold::PasteNotShown | Hold::Draft | Hold::UnknownScreen | Hold::StaleReading
            );
            if !may_pass || waited_ms >= PASTE_SHOWS_MS {
                break hold;
            }
            self.runtime.sleep(pace(waited_ms, 4, 100)).await;
        };
        self.release(message, State::NotSubmitted, Some((hold.code(), hold.explanation()))).await;
    }

    /// Presses Enter if this look allows it. An error is the time at which the paste has settled:
    /// some agents take an earlier Enter as part of it.
    pub async fn enter_when_settled(
        self: &Rc<Self>,
        seat: &Rc<Seat>,
        sight: Option<Rc<Sight>>,
        message: &Message,
        text: &str,
        attempt: &mut Attempt,
    ) -> Result<Written, u64> {
        let Some(sight) = sight else {
            let hold = if seat.ended.get() { Hold::NotRunning } else { Hold::StaleReading };
            return Ok(Written::No(hold));
        };
        attempt.shown |= sight.has_draft();
        if let Err(hold) = self.may_write(seat, &sight, message.mode, Input::Only(text)) {
            attempt.alone_since = None;
            return Ok(Written::No(hold));
        }
        let settle_ms = self.profile_of(seat).map_or(0, |profile| profile.settle_ms());
        let settled_at =
            attempt.alone_since.get_or_insert(self.runtime.now()).saturating_add(settle_ms);
        if self.runtime.now() < settled_at {
            return Err(settled_at);
        }
        let written =
            self.write(seat, &sight, message, Action::Enter, String::new(), attempt).await;
        if !matches!(written, Written::No(_)) {
            (attempt.before_enter, attempt.alone_since) = (Some(sight), None);
            attempt.enters += 1;
        }
        Ok(written)
    }

    /// Whether the pause after a failed write is over.
    pub fn may_retry(&self, attempt: &Attempt) -> bool {
        self.runtime.now() >= attempt.not_before
    }

    async fn write(
        &self,
        seat: &Seat,
        sight: &Sight,
        message: &Message,
        action: fn(WriteOrder) -> Action,
        text: String,
        attempt: &mut Attempt,
    ) -> Written {
        let order = WriteOrder {
            binding: seat.binding.clone(),
            text,
            stamp: sight.seen.as_ref().map(|seen| seen.view.stamp.clone()).unwrap_or_default(),
            steer: message.mode == Mode::Steer,
            within_ms: BEGIN_WITHIN_MS,
        };
        let outcome = self.runtime.perform_within(action(order), WRITE_PATIENCE_MS).await;
        seat.outdated.set(true);
        let written = match outcome {
            Outcome::Gone => {
                self.end(seat);
                return Written::No(Hold::NotRunning);
            }
            Outcome::Stale => {
                attempt.not_before = self.runtime.after(20);
                return Written::No(Hold::StaleReading);
            }
            Outcome::Failed(cause) => {
                let pause_ms = (RETRY_MS.0 << attempt.failures.min(8)).min(RETRY_MS.1);
                attempt.not_before = self.runtime.after(pause_ms);
                attempt.failures += 1;
                seat.write_failure.replace(Some(cause.clone()));
                return Written::No(Hold::WriteFailed(cause));
            }
            Outcome::Uncertain(cause) => Written::Perhaps(cause),
            _ => Written::Yes,
        };
        seat.write_failure.take();
        seat.last_written.set(Some(message.number));
        attempt.since = self.runtime.now();
        written
    }
}
