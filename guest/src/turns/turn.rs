//! One turn, as it is stored. A field is only ever added, with a default.

use serde::{Deserialize, Serialize};

use super::{Prompt, Text};
use crate::store::Stamp;
use crate::store::records::StoredTurnEnding;
use crate::wit::TurnEnding;

/// How a turn's start is known.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    /// By `signal`, which promises nothing of its end.
    Signalled,
    /// Its prompt was offered, and no report has said that it runs.
    Offered,
    Reported,
    /// Its prompt was offered during the turn before, and is presumed to run next.
    Presumed,
    /// Only its end was reported.
    Unreported,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct End {
    #[serde(with = "StoredTurnEnding")]
    pub ending: TurnEnding,
    pub text: Option<Text>,
    pub at: Stamp,
    /// The agent said so. Otherwise it is concluded from the screen or from what came next.
    pub is_reported: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Turn {
    /// Its place among the turns of one process.
    pub number: u64,
    pub id: Option<String>,
    pub conversation: Option<String>,
    pub start: Start,
    pub started: Stamp,
    /// A prompt was reported, though its text may not be kept.
    pub has_prompt: bool,
    pub prompt: Option<Text>,
    /// The numbers of the messages whose trailers its prompts held.
    pub messages: Vec<u64>,
    /// The screen was busy for longer than a prompt takes to be declined.
    pub was_seen_running: bool,
    pub end: Option<End>,
    /// The revision of its record in which it last changed.
    #[serde(skip)]
    pub(super) changed_in: u64,
}

impl Turn {
    pub fn ending(&self) -> Option<TurnEnding> {
        self.end.as_ref().map(|end| end.ending)
    }

    /// Whether its prompt is known to have been accepted.
    pub fn has_run(&self) -> bool {
        let is_confirmed = self.start != Start::Offered || self.was_seen_running;
        is_confirmed && self.ending() != Some(TurnEnding::Declined)
    }

    pub(super) fn holds_all_of(&self, prompt: &Prompt) -> bool {
        prompt.messages.iter().all(|number| self.messages.contains(number))
    }

    /// Whether this could be its prompt, told again.
    pub(super) fn may_have_had(&self, prompt: &Prompt) -> bool {
        let is_shared = prompt.messages.iter().any(|number| self.messages.contains(number));
        !self.has_prompt || is_shared || (self.messages.is_empty() && prompt.messages.is_empty())
    }

    /// Whether this is a prompt beside its own.
    pub(super) fn is_another(&self, prompt: &Prompt) -> bool {
        let has = |new: &Text| self.prompt.as_ref().is_some_and(|own| own.text.contains(&new.text));
        let is_known = self.holds_all_of(prompt)
            && (!prompt.messages.is_empty() || prompt.text.as_ref().is_none_or(has));
        self.has_prompt && !is_known
    }

    pub(super) fn add_prompt(&mut self, prompt: Prompt) {
        let own = Prompt { text: self.prompt.take(), messages: std::mem::take(&mut self.messages) };
        let both = own.and(prompt);
        (self.has_prompt, self.prompt, self.messages) = (true, both.text, both.messages);
    }
}
