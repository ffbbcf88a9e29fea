//! One process's turns, from reports that may be lost, late or repeated (T1, T2).

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use super::lapse::{Lapse, Stillness};
use super::{End, Prompt, Sight, Start, Text, Turn};
use crate::store::Stamp;
use crate::wit::{Liveness, TurnEnding};

/// How many ended turns stay in memory, for the requests and reports that come after them.
const RECENT_TURNS: usize = 8;
/// How long the end of a turn is believed against a screen that still shows work, as it does while
/// the agent runs its hooks. A second report of that end comes within this time too.
const ENDED_MS: u64 = 2_000;

pub enum Said {
    Opened,
    Began(Start, Option<Prompt>),
    Progress,
    Dialog(Option<Text>),
    Ended { ending: TurnEnding, text: Option<Text>, prompt: Option<Prompt> },
}

pub struct Report {
    pub said: Said,
    pub conversation: Option<String>,
    pub turn_id: Option<String>,
}

/// What a restart needs is stored. A field is only ever added, with a default.
#[derive(Default, Serialize, Deserialize)]
pub struct TurnRecord {
    /// The main conversation.
    conversation: Option<String>,
    reports_finishes: bool,
    count: u64,
    running: Option<Turn>,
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
        let Self { reports_finishes, count, .. } = *self;
        let conversation = self.conversation.clone();
        (running.is_some() || reports_finishes || conversation.is_some()).then(|| Self {
            conversation,
            reports_finishes,
            count,
            running,
            ..Self::default()
        })
    }

    pub fn conversation(&self) -> Option<&str> {
        self.conversation.as_deref()
    }

    pub fn reports_finishes(&self) -> bool {
        self.reports_finishes
    }

    pub fn question(&self) -> Option<&Text> {
        self.question.as_ref()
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

    /// Takes in a report, and says whether it was about the present.
    pub fn report(&mut self, report: Report, now: Stamp) -> bool {
        let Report { said, conversation, turn_id } = report;
        let is_other =
            self.conversation.as_ref().zip(conversation.as_ref()).is_some_and(|(a, b)| a != b);
        match said {
            Said::Opened => {
                if is_other {
                    self.conclude(now);
                }
                self.conversation = conversation.or(self.conversation.take());
                self.reports_finishes = true;
                self.revision += 1;
                false
            }
            Said::Dialog(question) => {
                self.progress(now);
                self.question = question;
                true
            }
            Said::Progress => {
                self.question = None;
                self.progress(now);
                if let Some((turn, prompt)) = self.running.as_mut().zip(self.offered.take()) {
                    turn.add_prompt(prompt);
                    self.touch_running();
                }
                !is_other
            }
            _ if is_other && self.running.is_some() => false,
            Said::Began(start, prompt) => {
                self.conversation = conversation.or(self.conversation.take());
                self.begin(start, prompt, turn_id, now)
            }
            Said::Ended { ending, text, prompt } => {
                let end = End { ending, text, at: now, is_reported: true };
                self.end(end, prompt, conversation, turn_id)
            }
        }
    }

    /// Takes in a look.
    pub fn observe(&mut self, sight: &Sight, now: Stamp) {
        if sight.shows == Liveness::Idle && sight.at + ENDED_MS >= self.idle_until {
            self.idle_until = 0;
        }
        let Some(turn) = &mut self.running else { return };
        match self.stillness.observe(sight, turn, self.reports_finishes) {
            Some(Lapse::NeverRan) => self.close(concluded(TurnEnding::Declined, now)),
            Some(Lapse::Stopped) => self.conclude(now),
            None if !turn.has_run() && self.stillness.shows_running() => {
                turn.was_seen_running = true;
                self.touch_running();
            }
            None => {}
        }
    }

    /// The running turn is over, and the agent has not said so.
    pub fn conclude(&mut self, now: Stamp) {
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

    fn progress(&mut self, now: Stamp) {
        self.stillness.confirm(now.monotonic_ms);
        if let Some(turn) = self
            .running
            .as_mut()
            .filter(|turn| matches!(turn.start, Start::Offered | Start::Presumed))
        {
            turn.start = Start::Reported;
            self.touch_running();
        }
    }

    fn begin(
        &mut self,
        start: Start,
        prompt: Option<Prompt>,
        id: Option<String>,
        now: Stamp,
    ) -> bool {
        let is_running = self.running.as_ref().and_then(|turn| turn.has_id(id.as_deref()));
        let revision = self.revision + 1;
        // A turn that a hook continues keeps its id, and has another message.
        let is_late = |turn: &&mut Turn| {
            turn.has_id(id.as_deref()) == Some(true)
                && (turn.start == Start::Unreported
                    || prompt.as_ref().is_none_or(|it| turn.holds_all_of(it)))
        };
        if is_running != Some(true)
            && let Some(turn) = self.ended.iter_mut().rev().find(is_late)
        {
            prompt.into_iter().for_each(|prompt| turn.add_prompt(prompt));
            (turn.changed_in, self.revision) = (revision, revision);
            return false;
        }
        if let Some(turn) = &mut self.running {
            let is_new = |prompt: &&Prompt| turn.is_another(prompt);
            let may_follow = is_running.is_none() && self.stillness.was_just_idle(now.monotonic_ms);
            match prompt.as_ref().filter(is_new).filter(|_| may_follow) {
                // A steer has joined it, or else follows it. Its end then says nothing of earlier messages.
                Some(prompt) if !prompt.messages.is_empty() => turn.messages.clear(),
                Some(_) => self.conclude(now),
                None if is_running == Some(false) => self.conclude(now),
                None => {}
            }
        }
        if self.running.is_none() {
            self.open(start, now);
        }
        if let Some(turn) = &mut self.running {
            let mut prompt = prompt;
            if let Some(next) = prompt.take_if(|it| start == Start::Offered && turn.is_another(it))
            {
                self.offered =
                    Some(self.offered.take().into_iter().fold(next, |next, first| first.and(next)));
            }
            turn.id = turn.id.take().or(id);
            if start == Start::Reported || turn.start == Start::Signalled {
                turn.start = start;
            }
            prompt.into_iter().for_each(|prompt| turn.add_prompt(prompt));
        }
        self.stillness.confirm(now.monotonic_ms);
        self.touch_running();
        true
    }

    fn end(
        &mut self,
        end: End,
        prompt: Option<Prompt>,
        conversation: Option<String>,
        id: Option<String>,
    ) -> bool {
        let (now, revision) = (end.at, self.revision + 1);
        let fits = |turn: &Turn| prompt.as_ref().is_none_or(|prompt| turn.may_have_had(prompt));
        let was_ended = |turn: &Turn| turn.has_id(id.as_deref()) == Some(true);
        let is_running = |turn: &&mut Turn| {
            turn.has_id(id.as_deref())
                .unwrap_or_else(|| fits(turn) && !self.ended.iter().any(was_ended))
        };
        if let Some(turn) = self.running.as_mut().filter(is_running) {
            turn.id = turn.id.take().or(id);
            prompt.into_iter().for_each(|prompt| turn.add_prompt(prompt));
            let is_signalled = turn.start == Start::Signalled && end.text.is_none();
            turn.start = if is_signalled { turn.start } else { Start::Reported };
            self.idle_until = if is_signalled { 0 } else { now.monotonic_ms + ENDED_MS };
            let offered = self.offered.take().filter(|_| end.ending == TurnEnding::Finished);
            self.close(end);
            let Some(prompt) = offered else { return true };
            self.open(Start::Presumed, now);
            self.running
                .iter_mut()
                .zip([prompt])
                .for_each(|(turn, prompt)| turn.add_prompt(prompt));
            self.touch_running();
            return false;
        }

        // Two hooks may tell one end, and only one of them its text.
        let last = self.ended.back().map(|turn| turn.number);
        let is_told_again = |turn: &&mut Turn| {
            let is_alike = |first: &End| {
                first.is_reported
                    && now.monotonic_ms.saturating_sub(first.at.monotonic_ms) <= ENDED_MS
                    && (first.text.is_none() || end.text.is_none() || first.text == end.text)
            };
            let is_same = Some(turn.number) == last && turn.end.as_ref().is_some_and(is_alike);
            turn.has_id(id.as_deref()).unwrap_or(is_same) && fits(turn)
        };
        if let Some(turn) = self.ended.iter_mut().rev().find(is_told_again) {
            prompt.into_iter().for_each(|prompt| turn.add_prompt(prompt));
            turn.end = Some(match turn.end.take().filter(|first| first.is_reported) {
                Some(first) => End { text: first.text.or(end.text), ..first },
                None => end,
            });
            turn.start = if turn.start == Start::Offered { Start::Reported } else { turn.start };
            (turn.changed_in, self.revision) = (revision, revision);
            return false;
        }

        let is_present = self.running.is_none();
        if prompt.is_some() || end.text.is_some() || id.is_some() {
            let mut turn = self.new_turn(Start::Unreported, conversation, now);
            prompt.into_iter().for_each(|prompt| turn.add_prompt(prompt));
            self.keep(Turn { id, end: Some(end), ..turn });
        }
        is_present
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

    fn touch_running(&mut self) {
        self.revision += 1;
        self.running.iter_mut().for_each(|turn| turn.changed_in = self.revision);
    }

    fn close(&mut self, end: End) {
        if let Some(turn) = self.running.take() {
            (self.question, self.offered) = (None, None);
            self.keep(Turn { end: Some(end), ..turn });
        }
    }

    fn keep(&mut self, turn: Turn) {
        self.revision += 1;
        self.ended.push_back(Turn { changed_in: self.revision, ..turn });
        if self.ended.len() > RECENT_TURNS {
            self.ended.pop_front();
        }
    }
}

fn concluded(ending: TurnEnding, at: Stamp) -> End {
    End { ending, text: None, at, is_reported: false }
}
