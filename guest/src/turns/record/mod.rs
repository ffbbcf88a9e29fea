//! One process's turns: the one that runs, and the last few that ended.

mod reports;

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

pub use self::reports::{Report, Said};
use super::lapse::{Lapse, Stillness};
use super::{End, Prompt, ScreenSample, Start, Text, Turn};
use crate::store::Stamp;
use crate::wit::{Liveness, TurnEnding};

/// How many ended turns stay in memory, for the requests and reports that come after them.
const RECENT_TURNS: usize = 8;
/// How long the end of a turn is believed against a screen that still shows work, as it does while
/// the agent runs its hooks. A second report of that end comes within this time too.
const ENDED_MS: u64 = 2_000;

/// What a restart needs is stored. A field is only ever added, with a default.
#[derive(Default, Serialize, Deserialize)]
pub struct TurnRecord {
    /// The main conversation.
    conversation: Option<String>,
    reports_finishes: bool,
    count: u64,
    running: Option<Turn>,
    #[serde(default)]
    last_ended_ms: Option<i64>,
    /// The conversation of the last end. Some agents name it at no other time.
    #[serde(default)]
    last_ended_in: Option<String>,
    #[serde(skip)]
    ended: VecDeque<Turn>,
    /// What was offered during the running turn. An agent takes that after a tool, or as its next turn.
    #[serde(skip)]
    offered: Option<Prompt>,
    #[serde(skip)]
    stillness: Stillness,
    #[serde(skip)]
    question: Option<Text>,
    /// Until when its word that it is idle counts.
    #[serde(skip)]
    idle_until: u64,
    #[serde(skip)]
    revision: u64,
    #[serde(skip)]
    stored_revision: u64,
}

impl TurnRecord {
    /// A turn that ran when the record was stored is believed to run still, until it lapses.
    #[must_use]
    pub fn resumed(self, now: u64) -> Self {
        Self { stillness: Stillness::resumed(now), ..self }
    }

    /// What a restart needs, with or without the running turn's prompt. None if that is nothing.
    pub fn to_store(&self, keeps_prompt: bool) -> Option<Self> {
        let running = self.running.clone().filter(|turn| turn.start != Start::Signalled);
        let running =
            running.map(|turn| Turn { prompt: turn.prompt.filter(|_| keeps_prompt), ..turn });
        let Self { reports_finishes, count, last_ended_ms, .. } = *self;
        let conversation = self.conversation.clone();
        let last_ended_in = self.last_ended_in.clone();
        (running.is_some() || reports_finishes || self.last_conversation().is_some()).then(|| {
            Self {
                conversation,
                reports_finishes,
                count,
                running,
                last_ended_ms,
                last_ended_in,
                ..Self::default()
            }
        })
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    /// The one that the agent would resume.
    pub fn last_conversation(&self) -> Option<&str> {
        self.conversation().or(self.last_ended_in.as_deref())
    }

    pub fn reports_finishes(&self) -> bool {
        self.reports_finishes
    }

    pub fn question(&self) -> Option<&Text> {
        self.question.as_ref()
    }

    pub fn last_ended_ms(&self) -> Option<i64> {
        self.last_ended_ms
    }

    pub fn running(&self) -> Option<&Turn> {
        self.running.as_ref()
    }

    /// The last few, oldest first.
    pub fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.ended.iter().chain(&self.running)
    }

    pub fn revision(&self) -> u64 {
        self.revision
    }

    pub fn is_stored(&self) -> bool {
        self.stored_revision == self.revision
    }

    /// The turns that have changed since the record was stored.
    pub fn changed(&self) -> impl Iterator<Item = &Turn> {
        self.turns().filter(|turn| turn.changed_in > self.stored_revision)
    }

    pub fn set_stored(&mut self, revision: u64) {
        self.stored_revision = revision;
    }

    /// Whether the agent says that it works, or that it is idle, as of a look asked for at `at`.
    pub fn liveness(&self, at: u64) -> Option<Liveness> {
        match &self.running {
            Some(_) => (!self.stillness.is_stale(at)).then_some(Liveness::Working),
            None => (at < self.idle_until).then_some(Liveness::Idle),
        }
    }

    /// Whether a turn runs that the screen denies. Only more looks can settle that.
    pub fn is_disputed(&self) -> bool {
        let is_reported = |turn: &Turn| turn.start != Start::Signalled;
        self.running.as_ref().is_some_and(is_reported) && self.stillness.is_disputed()
    }

    /// Something was written to the agent, so a screen that shows work may show a new turn.
    pub fn written_to(&mut self) {
        self.idle_until = 0;
    }

    /// Takes in a look.
    pub fn observe(&mut self, sample: &ScreenSample, now: Stamp) {
        if sample.shows == Liveness::Idle && sample.at.saturating_add(ENDED_MS) >= self.idle_until {
            self.idle_until = 0;
        }
        let Some(turn) = &self.running else { return };
        match self.stillness.observe(sample, turn, self.reports_finishes) {
            Some(Lapse::NeverRan) => self.close(concluded(TurnEnding::Declined, now)),
            Some(Lapse::Stopped) => self.conclude(now),
            None if !turn.has_run() && self.stillness.shows_running() => {
                self.change_running(|turn| turn.was_seen_running = true);
            }
            None => {}
        }
    }

    /// The running turn is over, and the agent has not said so.
    fn conclude(&mut self, now: Stamp) {
        let is_certain = self.running.as_ref().is_some_and(|turn| turn.start != Start::Presumed);
        let ending = if self.reports_finishes && is_certain {
            TurnEnding::Interrupted
        } else {
            TurnEnding::Finished
        };
        self.close(concluded(ending, now));
    }

    /// The process has gone.
    pub fn abort(&mut self, now: Stamp) {
        self.close(concluded(TurnEnding::Interrupted, now));
    }

    fn open(&mut self, start: Start, now: Stamp) {
        self.running = Some(self.new_turn(start, self.conversation.clone(), now));
        (self.stillness, self.idle_until) = (Stillness::new(now.monotonic_ms), 0);
    }

    fn new_turn(&mut self, start: Start, conversation: Option<String>, now: Stamp) -> Turn {
        self.count += 1;
        Turn {
            number: self.count,
            id: None,
            conversation,
            start,
            started: now,
            has_prompt: false,
            prompt: None,
            messages: Vec::new(),
            was_seen_running: false,
            end: None,
            changed_in: 0,
        }
    }

    fn change_running(&mut self, change: impl FnOnce(&mut Turn)) {
        if let Some(turn) = &mut self.running {
            change(turn);
            self.revision += 1;
            turn.changed_in = self.revision;
        }
    }

    fn change_ended(&mut self, place: usize, change: impl FnOnce(&mut Turn)) {
        if let Some(turn) = self.ended.get_mut(place) {
            change(turn);
            self.revision += 1;
            turn.changed_in = self.revision;
        }
    }

    fn close(&mut self, end: End) {
        if let Some(turn) = self.running.take() {
            (self.question, self.offered) = (None, None);
            self.keep(Turn { end: Some(end), ..turn });
        }
    }

    fn keep(&mut self, turn: Turn) {
        self.revision += 1;
        self.last_ended_ms = turn.end.as_ref().map(|end| end.at.wall_ms);
        self.ended.push_back(Turn { changed_in: self.revision, ..turn });
        if self.ended.len() > RECENT_TURNS {
            self.ended.pop_front();
        }
    }
}

fn concluded(ending: TurnEnding, at: Stamp) -> End {
    End { ending, text: None, at, is_reported: false }
}
