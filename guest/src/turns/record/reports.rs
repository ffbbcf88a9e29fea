//! Finds the turn that a report is about. Reports may be lost, late or repeated (T1, T4).

use super::{ENDED_MS, TurnRecord};
use crate::store::Stamp;
use crate::turns::{End, Prompt, Start, Text, Turn};
use crate::wit::TurnEnding;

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

/// What a report says of which turn it means.
struct Clues {
    id: Option<String>,
    prompt: Option<Prompt>,
}

impl Clues {
    /// Whether a turn has this id. None if either has none.
    fn names(&self, turn: &Turn) -> Option<bool> {
        turn.id.as_ref().zip(self.id.as_ref()).map(|(own, other)| own == other)
    }

    fn prompt_fits(&self, turn: &Turn) -> bool {
        self.prompt.as_ref().is_none_or(|prompt| turn.may_have_had(prompt))
    }

    fn add_to(self, turn: &mut Turn) {
        turn.id = turn.id.take().or(self.id);
        self.prompt.into_iter().for_each(|prompt| turn.add_prompt(prompt));
    }
}

impl TurnRecord {
    /// Takes in a report, and says whether it was about what the agent does now.
    pub fn report(&mut self, report: Report, now: Stamp) -> bool {
        let Report { said, conversation, turn_id: id } = report;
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
                self.confirm(now);
                self.question = question;
                true
            }
            _ if is_other && self.running.is_some() => false,
            Said::Progress => {
                self.confirm(now);
                self.question = None;
                if let Some(prompt) = self.offered.take() {
                    self.change_running(|turn| turn.add_prompt(prompt));
                }
                !is_other
            }
            Said::Began(start, prompt) => {
                self.conversation = conversation.or(self.conversation.take());
                self.begin(start, Clues { id, prompt }, now)
            }
            Said::Ended { ending, text, prompt } => {
                if conversation.is_some() && conversation != self.last_ended_in {
                    self.last_ended_in.clone_from(&conversation);
                    self.revision += 1;
                }
                let end = End { ending, text, at: now, is_reported: true };
                self.end(end, Clues { id, prompt }, conversation)
            }
        }
    }

    /// The agent has done something that only a running turn does.
    fn confirm(&mut self, now: Stamp) {
        self.stillness.confirm(now.monotonic_ms);
        if self
            .running
            .as_ref()
            .is_some_and(|turn| matches!(turn.start, Start::Offered | Start::Presumed))
        {
            self.change_running(|turn| turn.start = Start::Reported);
        }
    }

    fn begin(&mut self, start: Start, mut clues: Clues, now: Stamp) -> bool {
        if let Some(place) = self.ended_before_its_start(&clues) {
            self.change_ended(place, |turn| clues.add_to(turn));
            return false;
        }
        self.make_way_for(&clues, now);
        if self.running.is_none() {
            self.open(start, now);
        }
        let waits = |prompt: &mut Prompt| {
            start == Start::Offered
                && self.running.as_ref().is_some_and(|turn| turn.is_another(prompt))
        };
        if let Some(next) = clues.prompt.take_if(waits) {
            self.offered = Some(match self.offered.take() {
                Some(first) => first.and(next),
                None => next,
            });
        }
        self.stillness.confirm(now.monotonic_ms);
        self.change_running(|turn| {
            if start == Start::Reported || turn.start == Start::Signalled {
                turn.start = start;
            }
            clues.add_to(turn);
        });
        true
    }

    /// The ended turn whose start is reported only now. One that a hook continues keeps its id, and
    /// is told from it by another message.
    fn ended_before_its_start(&self, clues: &Clues) -> Option<usize> {
        if self.running.as_ref().and_then(|turn| clues.names(turn)) == Some(true) {
            return None;
        }
        self.ended.iter().rposition(|turn| {
            let is_known = clues.prompt.as_ref().is_none_or(|prompt| turn.holds_all_of(prompt));
            clues.names(turn) == Some(true) && (turn.start == Start::Unreported || is_known)
        })
    }

    /// Ends the running turn if a start is another's, since its own end may have been lost.
    fn make_way_for(&mut self, clues: &Clues, now: Stamp) {
        let Some(turn) = &self.running else { return };
        let new_prompt = clues.prompt.as_ref().filter(|prompt| turn.is_another(prompt));
        match (clues.names(turn), new_prompt) {
            (Some(false), _) => self.conclude(now),
            (None, Some(_))
                if turn.start == Start::Presumed && !self.stillness.has_shown_work() =>
            {
                self.conclude(now)
            }
            (None, Some(prompt)) if self.stillness.was_just_idle(now.monotonic_ms) => {
                if prompt.messages.is_empty() {
                    self.conclude(now);
                } else {
                    // A steer has joined it, or else follows it. So its end says nothing of earlier messages.
                    self.change_running(|turn| turn.messages.clear());
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, end: End, clues: Clues, conversation: Option<String>) -> bool {
        let has_ended = self.ended.iter().any(|turn| clues.names(turn) == Some(true));
        let is_meant =
            |turn: &Turn| clues.names(turn).unwrap_or(!has_ended && clues.prompt_fits(turn));
        if self.running.as_ref().is_some_and(is_meant) {
            return self.end_running(end, clues);
        }
        if let Some(place) = self.ended_already(&end, &clues) {
            self.change_ended(place, |turn| {
                clues.add_to(turn);
                turn.end = Some(match turn.end.take().filter(|first| first.is_reported) {
                    Some(first) => End { text: first.text.or(end.text), ..first },
                    None => end,
                });
                if turn.start == Start::Offered {
                    turn.start = Start::Reported;
                }
            });
            return false;
        }
        if clues.id.is_some() || clues.prompt.is_some() || end.text.is_some() {
            let mut turn = self.new_turn(Start::Unreported, conversation, end.at);
            clues.add_to(&mut turn);
            self.keep(Turn { end: Some(end), ..turn });
        }
        self.running.is_none()
    }

    /// Says whether the agent is idle by that.
    fn end_running(&mut self, end: End, clues: Clues) -> bool {
        let now = end.at;
        let is_signalled = end.text.is_none()
            && self.running.as_ref().is_some_and(|it| it.start == Start::Signalled);
        self.change_running(|turn| {
            turn.start = if is_signalled { Start::Signalled } else { Start::Reported };
            clues.add_to(turn);
        });
        self.idle_until = if is_signalled { 0 } else { now.monotonic_ms.saturating_add(ENDED_MS) };
        let next = self.offered.take().filter(|_| end.ending == TurnEnding::Finished);
        self.close(end);
        let Some(prompt) = next else { return true };
        self.open(Start::Presumed, now);
        self.change_running(|turn| turn.add_prompt(prompt));
        false
    }

    /// The turn whose end this tells again. Two hooks may tell one end, and only one of them its text.
    fn ended_already(&self, end: &End, clues: &Clues) -> Option<usize> {
        let is_alike = |first: &End| {
            first.is_reported
                && end.at.monotonic_ms.saturating_sub(first.at.monotonic_ms) <= ENDED_MS
                && (first.text.is_none() || end.text.is_none() || first.text == end.text)
        };
        let last = self.ended.back().filter(|turn| turn.end.as_ref().is_some_and(is_alike));
        let last = last.map(|turn| turn.number);
        self.ended.iter().rposition(|turn| {
            clues.names(turn).unwrap_or(Some(turn.number) == last) && clues.prompt_fits(turn)
        })
    }
}
