//! When a screen overrules the word that a turn is running (T3).
//!
//! Some settings hide every sign of work, so an idle screen alone proves little. But a running turn
//! draws: it lapses once the screen has been both idle and still for long enough.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::{Start, Turn};
use crate::presence::quiet_ms;
use crate::wit::{Liveness, Screen, View};

/// How long a screen must be still: after a `signal`, where something explains the stop, and otherwise.
const SIGNALLED_MS: u64 = 2_000;
const EXPLAINED_MS: u64 = 3_000;
const UNEXPLAINED_MS: u64 = 15_000;
/// A screen that shows no work and never rests, as with a clock above its input, is believed after this.
const RESTLESS_MS: u64 = 600_000;
/// A key this shortly before the screen came to rest may have stopped the turn.
const KEY_MS: u64 = 2_000;
/// A screen that is busy this long after an offer shows that the prompt runs.
const ACCEPTED_MS: u64 = 1_500;
/// A user's hook may keep the screen busy for this long before it declines a prompt.
const DECLINED_WITHIN_MS: u64 = 10_000;
/// The most by which a screen and a report of the same moment are apart.
const FRESH_MS: u64 = 1_000;

/// What one look says about a turn.
pub struct ScreenSample<'a> {
    /// When the look was asked for.
    pub at: u64,
    pub view: &'a View,
    /// By the screen alone.
    pub shows: Liveness,
    pub has_draft: bool,
}

/// Why a turn is taken to be over.
#[derive(Clone, Copy, PartialEq)]
pub enum Lapse {
    /// Nothing suggests that its prompt ever ran.
    NeverRan,
    Stopped,
}

/// What the looks since a turn's start have shown.
#[derive(Default)]
pub struct Stillness {
    began_at: u64,
    /// When the agent last reported the turn, or the screen last showed it.
    confirmed_at: u64,
    /// When the screen was last known to be busy or to change.
    moved_at: u64,
    fingerprint: Option<u64>,
    has_shown_work: bool,
    is_resumed: bool,
    /// The last look showed an idle screen, and the agent has said nothing since.
    is_disputed: bool,
    /// When a look last showed an idle screen, other than one that lagged behind the start.
    idle_at: Option<u64>,
}

impl Stillness {
    pub fn new(now: u64) -> Self {
        Self { began_at: now, confirmed_at: now, moved_at: now, ..Self::default() }
    }

    /// For a turn that began before a restart. How it began is not known, so it is not taken for declined.
    pub fn resumed(now: u64) -> Self {
        Self { is_resumed: true, ..Self::new(now) }
    }

    pub fn confirm(&mut self, now: u64) {
        (self.confirmed_at, self.moved_at, self.is_disputed) = (now, now, false);
    }

    pub fn has_shown_work(&self) -> bool {
        self.has_shown_work
    }

    pub fn is_disputed(&self) -> bool {
        self.is_disputed
    }

    /// Whether the screen was idle a moment ago, so that the turn may be over.
    pub fn was_just_idle(&self, now: u64) -> bool {
        self.idle_at.is_some_and(|at| now.saturating_sub(at) <= FRESH_MS)
    }

    /// Whether neither the agent nor its screen has spoken for the turn for too long.
    pub fn is_stale(&self, now: u64) -> bool {
        now.saturating_sub(self.confirmed_at) >= RESTLESS_MS
    }

    pub fn shows_running(&self) -> bool {
        self.has_shown_work && self.confirmed_at.saturating_sub(self.began_at) >= ACCEPTED_MS
    }

    pub fn observe(
        &mut self,
        sample: &ScreenSample,
        turn: &Turn,
        reports_finishes: bool,
    ) -> Option<Lapse> {
        if sample.at < self.confirmed_at {
            return None;
        }
        if matches!(sample.shows, Liveness::Working | Liveness::Blocked) {
            self.confirm(sample.at);
            (self.has_shown_work, self.fingerprint) = (true, None);
            return None;
        }
        let fingerprint = fingerprint(&sample.view.screen);
        let before = self.fingerprint.replace(fingerprint);
        let is_trusted_no_longer = before.is_none() && turn.start == Start::Signalled;
        if before != Some(fingerprint) && !is_trusted_no_longer {
            let changed_at = sample.at.saturating_sub(quiet_ms(sample.view).unwrap_or(0));
            self.moved_at = self.moved_at.max(changed_at);
        }
        self.is_disputed = sample.shows == Liveness::Idle;
        if !self.is_disputed {
            return None;
        }
        if self.has_shown_work || sample.at.saturating_sub(self.began_at) >= FRESH_MS {
            self.idle_at = Some(sample.at);
        }

        let key_at = sample.view.last_key_ms_ago.map(|ago| sample.at.saturating_sub(ago));
        let has_key = key_at
            .is_some_and(|at| at > self.began_at && self.moved_at.saturating_sub(at) <= KEY_MS);
        let is_unconfirmed = turn.start == Start::Offered && !turn.was_seen_running;
        let needed_ms = match turn.start {
            // Some agents drop their working cue while the input holds a draft.
            Start::Signalled if self.has_shown_work && !sample.has_draft => 0,
            Start::Signalled => SIGNALLED_MS,
            Start::Presumed if !self.has_shown_work && self.busy_ms() < ACCEPTED_MS => EXPLAINED_MS,
            _ if has_key || (self.has_shown_work && !reports_finishes) => EXPLAINED_MS,
            _ if is_unconfirmed && self.busy_ms() < ACCEPTED_MS => EXPLAINED_MS,
            _ => UNEXPLAINED_MS,
        };
        if sample.at.saturating_sub(self.moved_at) < needed_ms && !self.is_stale(sample.at) {
            return None;
        }
        let is_brief = self.busy_ms() < DECLINED_WITHIN_MS;
        let never_ran = turn.start == Start::Offered && reports_finishes && !has_key && is_brief;
        Some(if never_ran { Lapse::NeverRan } else { Lapse::Stopped })
    }

    fn busy_ms(&self) -> u64 {
        if self.is_resumed { u64::MAX } else { self.moved_at.saturating_sub(self.began_at) }
    }
}

/// Of the title and the rows above the cursor. A status line below it may tick for ever.
fn fingerprint(screen: &Screen) -> u64 {
    let rows = screen.cursor.map_or(usize::MAX, |cursor| cursor.row.into());
    let above: Vec<_> = screen.ansi.split('\n').take(rows).collect();
    FxBuildHasher.hash_one((above, &screen.title))
}
