//! An agent's true turns, and the reports that its hooks make of them.

use peerage_guest::wit::{TurnEnd, TurnEnding, TurnEvent, TurnReport};

/// What an agent's hooks tell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hooks {
    None,
    /// The released `signal`, at a turn's start.
    Signals,
    /// Starts and ends with a turn's id. They come late, out of order, or never.
    WithIds,
    /// Starts and ends with no id. They come at once.
    InOrder,
    /// Only ends, with the turn's id and prompt.
    Ends,
}

#[derive(Clone, Debug)]
pub struct Reporter {
    pub hooks: Hooks,
    pid: u32,
    count: u32,
    /// The prompts of the turn that runs.
    prompts: Option<String>,
}

impl Reporter {
    pub fn new(pid: u32, hooks: Hooks) -> Self {
        Self { hooks, pid, count: 0, prompts: None }
    }

    /// The running turn's name, which is its final text too.
    pub fn turn(&self) -> Option<String> {
        self.prompts.as_ref().map(|_| format!("turn {} of {}", self.count, self.pid))
    }

    fn report(&self, event: TurnEvent) -> TurnReport {
        let turn_id = self.turn().filter(|_| self.hooks != Hooks::InOrder);
        TurnReport { event, conversation: Some("main".into()), turn_id }
    }

    /// A prompt begins a turn, or joins the one that runs.
    pub fn prompt(&mut self, prompt: String) -> Option<TurnReport> {
        self.count += u32::from(self.prompts.is_none());
        *self.prompts.get_or_insert_default() += &format!("{prompt}\n");
        let report = self.report(TurnEvent::TurnStarted(Some(prompt)));
        matches!(self.hooks, Hooks::WithIds | Hooks::InOrder).then_some(report)
    }

    /// Escape fires no hook, but for an agent whose reports have no id.
    pub fn end(&mut self, is_interrupted: bool) -> Option<TurnReport> {
        let ending = if is_interrupted { TurnEnding::Interrupted } else { TurnEnding::Finished };
        let prompt = self.prompts.clone().filter(|_| self.hooks == Hooks::Ends);
        let report =
            self.report(TurnEvent::TurnEnded(TurnEnd { ending, text: self.turn(), prompt }));
        self.prompts.take()?;
        match self.hooks {
            Hooks::InOrder => Some(report),
            Hooks::WithIds | Hooks::Ends => (!is_interrupted).then_some(report),
            Hooks::None | Hooks::Signals => None,
        }
    }
}
