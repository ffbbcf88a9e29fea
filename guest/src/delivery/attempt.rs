//! Chooses the next step in one message's delivery, from its phase and a look (S3, S8).

use std::rc::Rc;

use super::evidence::Evidence;
use super::phase::MAY_BE_IN_INPUT;
use super::{Conditions, DECLINED, Doubt, Event, Hold, Input, Message, Phase};
use crate::presence::Look;
use crate::runtime::poll_interval;
use crate::wit::{Liveness, Mode, Outcome};

/// How long a claim lasts while the screen keeps changing, or the paste does not show.
const CLAIM_MS: u64 = 3_000;
/// The pause after a failed write doubles from the first to the second.
const RETRY_MS: (u64, u64) = (500, 8_000);
/// How long a write of unknown outcome is given to show, before anything is made of the screen.
const LANDING_MS: u64 = 400;
/// Enter is pressed again when the agent visibly took it as a line break, but only so often.
const MAX_ENTERS: u32 = 3;
const ENTER_AGAIN_MS: u64 = 250;
/// An agent that says that it declined the Enter gets another this often, until the window ends.
const DECLINED_MS: u64 = 1_000;
/// How long a submitted text may be in neither the input nor the transcript, while they are redrawn.
const REDRAW_MS: u64 = 1_000;
/// For how many activity windows a still screen is taken for a hang, where no obstacle says that it is one.
const HUNG_WINDOWS: u64 = 6;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Write {
    Paste,
    Enter,
    /// Through the agent's own channel, where the screen would allow a paste too.
    Submit,
    /// Through that channel, whatever the input holds.
    HandOver,
}

pub enum Step {
    /// Look again after this long.
    Wait(u64),
    Claim,
    Write(Write),
    Record(Event),
    /// Nothing more is to be done for it, unless a later look shows something.
    Rest,
}

/// All that a step rests on, besides the message and the attempt itself.
pub struct Facts<'a> {
    pub look: &'a Rc<Look>,
    pub conditions: Conditions<'a>,
    pub message_id: &'a str,
    /// What is typed for the message. It is absent before the claim, or if it could not be read.
    pub text: Option<&'a str>,
    /// For how long the message has been in its state, and how long ago it was last claimed.
    pub age_ms: u64,
    pub claim_age_ms: u64,
    /// The message is `submitted`.
    pub awaits_turn: bool,
    /// When a hook last reported a prompt that held no message.
    pub prompted_at: Option<u64>,
    pub activity_window_ms: u64,
    pub has_channel: bool,
    /// The agent has been offered this message as a prompt, and may yet decline it.
    pub is_offered: bool,
}

impl Facts<'_> {
    pub fn has_key_since_claim(&self) -> bool {
        self.look.has_key_within(self.claim_age_ms, self.conditions.now)
    }

    fn is_unobstructed(&self) -> bool {
        self.look.view().is_some_and(|view| view.obstacles.is_empty())
    }

    /// The input is empty, and nothing waits to get into it.
    fn is_input_empty(&self) -> bool {
        self.is_unobstructed() && self.look.reading().is_some_and(|reading| reading.input_empty())
    }

    fn may_begin(&self, mode: Mode) -> Result<(), Hold> {
        self.conditions.may_write(mode, self.conditions.input_to_begin())
    }

    fn may_enter(&self, mode: Mode) -> Result<(), Hold> {
        self.conditions.may_write(mode, Input::Only(self.text.unwrap_or_default()))
    }
}

/// What is known of a delivery beyond what is stored. A restart begins it anew.
#[derive(Default)]
pub struct Attempt {
    evidence: Evidence,
    /// When the attempt began, or last wrote.
    since: u64,
    /// At the last look, the input held its text and nothing else.
    pub is_alone: bool,
    /// Since when Enter has been allowed, and since when the input has been empty.
    allowed_since: Option<u64>,
    empty_since: Option<u64>,
    has_written: bool,
    /// Since it came into doubt, the agent has worked with an empty input.
    may_have_run: bool,
    enters: u32,
    failures: u32,
    not_before: u64,
}

impl Attempt {
    pub fn new(message: &Message, now: u64) -> Self {
        let mut attempt = Self { since: now, ..Self::default() };
        attempt.evidence.was_shown = message.phase() == Phase::NotSubmitted
            && !message.has_note(&[Hold::PasteNotShown.code()]);
        attempt
    }

    pub fn next(&mut self, message: &Message, facts: &Facts) -> Step {
        let phase = message.phase();
        if !matches!(phase, Phase::Queued | Phase::Pasting) {
            let shown = facts.look.reading().zip(facts.text);
            self.is_alone = shown.is_some_and(|(reading, text)| reading.holds_only(text));
            self.evidence.observe(facts, self.is_alone);
            // An agent shows a prompt that it declines, too.
            let may_be_declined = facts.is_offered || message.has_note(&[DECLINED]);
            if let Some(proof) =
                self.evidence.proof(facts, self.is_alone).filter(|_| !may_be_declined)
            {
                return Step::Record(Event::Taken(proof));
            }
        }
        match phase {
            Phase::Queued => self.claim_when_safe(message.mode, facts),
            Phase::Pasting => self.paste(message.mode, facts),
            Phase::Entering => self.enter(message.mode, facts),
            Phase::NotSubmitted => self.follow_paste(message.mode, facts),
            Phase::Submitted => self.await_turn(message.mode, facts),
            Phase::InDoubt if message.has_note(&MAY_BE_IN_INPUT) => self.recover(facts),
            _ => Step::Rest,
        }
    }

    fn waited_ms(&self, facts: &Facts) -> u64 {
        facts.conditions.now.saturating_sub(self.since)
    }

    /// What is left of the pause after a failed write.
    fn backoff_ms(&self, facts: &Facts) -> u64 {
        self.not_before.saturating_sub(facts.conditions.now)
    }

    fn claim_when_safe(&self, mode: Mode, facts: &Facts) -> Step {
        match (facts.may_begin(mode), self.backoff_ms(facts)) {
            (Ok(()), 0) => Step::Claim,
            (Ok(()), backoff_ms) => Step::Wait(backoff_ms),
            (Err(_), _) => Step::Wait(poll_interval(self.waited_ms(facts), 50, 1_000)),
        }
    }

    fn paste(&mut self, mode: Mode, facts: &Facts) -> Step {
        let is_safe = facts.text.is_some() && facts.may_begin(mode).is_ok();
        match self.backoff_ms(facts) {
            0 if is_safe && facts.conditions.can_hand_over => Step::Write(Write::HandOver),
            0 if is_safe && facts.has_channel => Step::Write(Write::Submit),
            0 if is_safe => Step::Write(Write::Paste),
            backoff_ms if is_safe && facts.claim_age_ms < CLAIM_MS => Step::Wait(backoff_ms),
            _ => {
                // A screen that flickers must not turn into a stream of commits.
                let pause_ms = poll_interval(self.waited_ms(facts), 50, 1_000);
                self.not_before = facts.conditions.now.saturating_add(pause_ms);
                Step::Record(Event::Released)
            }
        }
    }

    fn enter(&mut self, mode: Mode, facts: &Facts) -> Step {
        let has_time = facts.claim_age_ms < CLAIM_MS;
        match self.until_enter_ms(mode, facts) {
            Ok(0) => Step::Write(Write::Enter),
            Ok(_) if !has_time && self.backoff_ms(facts) > 0 => {
                Step::Record(Event::Withheld(Hold::StaleReading))
            }
            Ok(wait_ms) => Step::Wait(wait_ms),
            Err(hold) if hold.may_pass_at_once() && has_time => {
                Step::Wait(poll_interval(self.waited_ms(facts), 4, 100))
            }
            // This is stored, so that a restart knows whether to expect the text.
            Err(_) if !self.evidence.was_shown => {
                Step::Record(Event::Withheld(Hold::PasteNotShown))
            }
            Err(hold) => Step::Record(Event::Withheld(hold)),
        }
    }

    /// How long Enter must still wait: some agents take an early one as part of the paste.
    fn until_enter_ms(&mut self, mode: Mode, facts: &Facts) -> Result<u64, Hold> {
        let (now, allowed_since) = (facts.conditions.now, self.allowed_since.take());
        facts.may_enter(mode)?;
        let since = *self.allowed_since.insert(allowed_since.unwrap_or(now));
        let settle_ms = facts.look.profile().map_or(0, |profile| profile.settle_ms());
        Ok(since.saturating_add(settle_ms).saturating_sub(now).max(self.backoff_ms(facts)))
    }

    fn follow_paste(&mut self, mode: Mode, facts: &Facts) -> Step {
        let held = Step::Wait(poll_interval(self.waited_ms(facts), 50, 500));
        let empty_since = self.empty_since.take();
        if facts.may_enter(mode).is_ok() {
            return if self.backoff_ms(facts) == 0 { Step::Claim } else { held };
        }
        self.allowed_since = None;
        let (doubt, timeout_ms) = match &self.evidence {
            _ if !facts.is_input_empty() => return held,
            evidence if evidence.was_shown => (Doubt::LeftInput, REDRAW_MS),
            evidence if evidence.has_redrawn => (Doubt::NeverShown, facts.activity_window_ms),
            // The agent seems to hang. It will find the paste when it wakes, so no other may follow.
            _ => (Doubt::NeverShown, HUNG_WINDOWS * facts.activity_window_ms),
        };
        let since = *self.empty_since.insert(empty_since.unwrap_or(facts.look.asked_at));
        let is_due = facts.conditions.now.saturating_sub(since) >= timeout_ms;
        if is_due { Step::Record(Event::Doubted(doubt)) } else { held }
    }

    fn await_turn(&mut self, mode: Mode, facts: &Facts) -> Step {
        let left_ms = facts.activity_window_ms.saturating_sub(facts.age_ms);
        if left_ms == 0 {
            return Step::Record(Event::TimedOut { left_in_input: self.is_alone });
        }
        let waited_ms = self.waited_ms(facts);
        let broke_line = self.evidence.has_broken_line(facts.look) && self.enters < MAX_ENTERS;
        let declined = facts.look.reading().is_some_and(|reading| reading.declined);
        // After a restart, how the agent took the Enter is not known.
        let is_forgotten = !self.evidence.knows_of_enter() && !facts.has_key_since_claim();
        let needs_enter = (broke_line && waited_ms >= ENTER_AGAIN_MS)
            || ((declined || is_forgotten) && waited_ms >= DECLINED_MS);
        let pause_ms = poll_interval(facts.age_ms, 10, 250).min(left_ms);
        match needs_enter.then(|| self.until_enter_ms(mode, facts)) {
            Some(Ok(0)) => Step::Write(Write::Enter),
            Some(Ok(wait_ms)) => Step::Wait(wait_ms.min(pause_ms)),
            _ => Step::Wait(pause_ms),
        }
    }

    /// Looks for the text of a write whose outcome is not known.
    fn recover(&mut self, facts: &Facts) -> Step {
        let since_write_ms =
            if self.has_written { self.waited_ms(facts) } else { facts.claim_age_ms };
        let look_age_ms = facts.conditions.now.saturating_sub(facts.look.asked_at);
        if since_write_ms.saturating_sub(look_age_ms) < LANDING_MS {
            return Step::Wait(LANDING_MS.saturating_sub(since_write_ms).max(1));
        }
        self.may_have_run |=
            facts.is_input_empty() && facts.conditions.liveness == Liveness::Working;
        // A person can call back a prompt that has run, and it looks just the same.
        let is_untouched = !facts.has_key_since_claim() && !self.may_have_run;
        if self.is_alone && is_untouched && facts.is_unobstructed() {
            Step::Record(Event::FoundInInput)
        } else {
            Step::Rest
        }
    }

    /// Takes in the outcome of a write, and says what it means for the message.
    pub fn wrote(
        &mut self,
        write: Write,
        (look, liveness): (&Rc<Look>, Liveness),
        outcome: Outcome,
        now: u64,
    ) -> Option<Event> {
        let event = match outcome {
            Outcome::Gone => return Some(Event::ProcessEnded),
            Outcome::Stale => {
                let pause_ms = poll_interval(now.saturating_sub(self.since), 4, 100);
                self.not_before = now.saturating_add(pause_ms);
                return None;
            }
            Outcome::Failed(_) if write == Write::HandOver => return Some(Event::Released),
            Outcome::Failed(cause) => {
                self.back_off(now);
                let withheld = Event::Withheld(Hold::WriteFailed(cause));
                return Some(if write == Write::Enter { withheld } else { Event::Released });
            }
            Outcome::Uncertain(cause) => {
                self.back_off(now);
                Event::Doubted(Doubt::WriteUncertain(cause))
            }
            _ if write == Write::Paste => Event::Pasted,
            _ => Event::Entered,
        };
        if write != Write::Enter {
            self.evidence.pasting(look);
        }
        if write != Write::Paste {
            self.evidence.entering(look, liveness);
            self.enters += 1;
        }
        (self.since, self.has_written, self.allowed_since) = (now, true, None);
        Some(event)
    }

    fn back_off(&mut self, now: u64) {
        let pause_ms = (RETRY_MS.0 << self.failures.min(8)).min(RETRY_MS.1);
        self.not_before = now.saturating_add(pause_ms);
        self.failures += 1;
    }
}
