//! What one look at an agent showed.

use std::rc::Rc;

use crate::screen::{Profile, Reading};
use crate::wit::{Liveness, View};

/// Obstacles with which the screen is not the agent's to speak for.
const OFF_SCREEN: [&str; 2] = ["stopped", "not_foreground"];

/// How long an agent may pause in the middle of drawing one frame.
pub(super) const FRAME_MS: u64 = 50;

/// For how long the agent has drawn nothing, where the provider can tell.
pub fn quiet_ms(view: &View) -> Option<u64> {
    view.details.iter().find(|detail| detail.name == "last_output_ms_ago")?.value.parse().ok()
}

pub struct Look {
    /// What it shows is from some time between these two.
    pub asked_at: u64,
    pub answered_at: u64,
    /// What it showed, or why the provider could not show anything.
    pub seen: Result<Seen, String>,
}

pub struct Seen {
    pub view: View,
    /// Since when the looks have shown this same screen.
    pub still_since: u64,
    /// Absent without a profile, or for a screen past the size limit.
    pub read: Option<(Rc<Profile>, Reading)>,
}

impl Seen {
    /// It is not recognised, and may be half of a frame (P3).
    pub(super) fn may_be_torn(&self) -> bool {
        self.read.as_ref().is_some_and(|(_, reading)| reading.liveness == Liveness::Unknown)
            && quiet_ms(&self.view).is_some_and(|quiet_ms| quiet_ms < FRAME_MS)
    }
}

impl Look {
    pub fn unanswered(asked_at: u64) -> Self {
        Self { asked_at, answered_at: asked_at, seen: Err("it has not answered yet".to_owned()) }
    }

    pub fn view(&self) -> Option<&View> {
        self.seen.as_ref().ok().map(|seen| &seen.view)
    }

    pub fn profile(&self) -> Option<&Rc<Profile>> {
        self.seen.as_ref().ok()?.read.as_ref().map(|(profile, _)| profile)
    }

    pub fn reading(&self) -> Option<&Reading> {
        self.seen.as_ref().ok()?.read.as_ref().map(|(_, reading)| reading)
    }

    /// The reading, if the screen is the agent's and is recognised.
    pub fn known_reading(&self) -> Option<&Reading> {
        self.reading().filter(|it| it.liveness != Liveness::Unknown && !self.is_off_screen())
    }

    pub fn is_off_screen(&self) -> bool {
        let mut obstacles = self.view().into_iter().flat_map(|view| &view.obstacles);
        obstacles.any(|obstacle| OFF_SCREEN.contains(&obstacle.as_str()))
    }

    pub fn has_draft(&self) -> bool {
        self.reading().is_some_and(|reading| reading.draft)
    }

    /// Whether a person may have pressed a key in the `span_ms` before `now`.
    pub fn has_key_within(&self, span_ms: u64, now: u64) -> bool {
        let ago = self.view().and_then(|view| view.last_key_ms_ago);
        ago.is_some_and(|ago| ago.saturating_add(now.saturating_sub(self.answered_at)) <= span_ms)
    }
}
