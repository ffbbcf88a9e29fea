//! What the looks since a write say about it (S2). It proves only what nothing else explains.

use std::rc::Rc;

use super::Proof;
use super::attempt::Facts;
use crate::envelope;
use crate::presence::Look;
use crate::wit::{Liveness, Screen};

/// In a longer gap between two looks, anything may have happened.
const UNBROKEN_MS: u64 = 2_000;

#[derive(Default)]
pub struct Evidence {
    /// The looks that allowed the paste and the last Enter. A restart loses them.
    before_paste: Option<Rc<Look>>,
    before_enter: Option<Rc<Look>>,
    /// The screen as it was before the paste, or at the first look after a restart.
    first_screen: Option<Screen>,
    /// The agent has drawn since, so it is not hung.
    pub has_redrawn: bool,
    /// The input has held something since the paste.
    pub was_shown: bool,
    /// The agent was idle at the Enter, and nothing since could have begun a turn or emptied the input.
    turn_would_be_ours: bool,
    looked_at: u64,
}

fn is_idle(look: &Look) -> bool {
    look.reading().is_some_and(|reading| reading.liveness == Liveness::Idle)
}

impl Evidence {
    pub fn pasting(&mut self, look: &Rc<Look>) {
        let first_screen = look.view().map(|view| view.screen.clone());
        *self = Self { before_paste: Some(Rc::clone(look)), first_screen, ..Self::default() };
    }

    pub fn entering(&mut self, look: &Rc<Look>, liveness: Liveness) {
        // Some agents drop their working cue while the input holds text, so both looks count.
        self.turn_would_be_ours =
            liveness != Liveness::Working && self.before_paste.as_deref().is_none_or(is_idle);
        (self.before_enter, self.looked_at) = (Some(Rc::clone(look)), look.asked_at);
    }

    pub fn knows_of_enter(&self) -> bool {
        self.before_enter.is_some()
    }

    /// Whether the agent took the last Enter for a line break.
    pub fn has_broken_line(&self, look: &Look) -> bool {
        let rows = |look: &Look| look.reading().map(|reading| reading.input_rows());
        self.before_enter.as_deref().is_some_and(|before| rows(look) > rows(before))
    }

    /// Takes in a look. `is_alone` says that the input holds our text and nothing else.
    pub fn observe(&mut self, facts: &Facts, is_alone: bool) {
        let (look, now) = (facts.look, facts.conditions.now);
        let Some(view) = look.view().filter(|_| !look.is_off_screen()) else { return };
        let is_working = facts.conditions.liveness == Liveness::Working;
        self.has_redrawn |=
            *self.first_screen.get_or_insert_with(|| view.screen.clone()) != view.screen;
        self.was_shown |= look.has_draft();

        let Some(entered_at) = self.before_enter.as_ref().map(|look| look.asked_at) else { return };
        let has_other_cause = look.has_key_within(now.saturating_sub(entered_at), now)
            || facts.prompted_at.is_some_and(|at| at >= entered_at)
            || look.answered_at.saturating_sub(self.looked_at) > UNBROKEN_MS
            || (look.has_draft() && (is_working || !is_alone));
        self.turn_would_be_ours &= !has_other_cause;
        self.looked_at = look.asked_at;
    }

    /// How the last look proves that the agent took the message, if it does.
    pub fn proof(&self, facts: &Facts, is_alone: bool) -> Option<Proof> {
        let reading = facts.look.known_reading().filter(|_| !is_alone)?;
        let is_working = facts.conditions.liveness == Liveness::Working;
        if self.turn_would_be_ours && is_working && reading.input_empty() && facts.awaits_turn {
            return Some(Proof::SeenWorking);
        }
        let before = self.before_paste.as_deref().and_then(Look::reading);
        // A person, or another message, may mention an id. A person's paste has a placeholder too.
        let undisturbed = before.filter(|_| !facts.has_key_since_claim());
        let is_new = |sign: &str| {
            !before.is_some_and(|before| before.shows_sent(before, sign))
                && reading.shows_sent(undisturbed.unwrap_or(reading), sign)
        };
        let is_in_transcript = (undisturbed.is_some() && is_new(facts.message_id))
            || envelope::signatures(facts.message_id).iter().any(|sign| is_new(sign));
        is_in_transcript.then_some(Proof::InTranscript)
    }
}
