//! The operator's safety switches (G5 to G7).

use std::rc::Rc;

use super::Core;
use super::ledger::Batch;
use super::records::Message;
use crate::scope::require_operator;
use crate::wit::{Caller, Problem, Receipts, State, Status};

impl Core {
    pub fn status(&self, caller: &Caller) -> Result<Status, Problem> {
        require_operator(caller)?;
        let targets = self.ledger.targets(None);
        let all = |test: fn(&Message) -> bool| {
            let of = |target| self.receipts_of(&self.ledger.messages(target, test));
            targets.iter().flat_map(of).collect()
        };
        Ok(Status {
            paused: self.ledger.head.get().paused,
            limits: self.limits.get().list(),
            pending: all(Message::is_pending),
            unconfirmed: all(Message::is_unconfirmed),
            details: Vec::new(),
        })
    }

    pub async fn set_paused(
        self: &Rc<Self>,
        caller: &Caller,
        paused: bool,
    ) -> Result<Status, Problem> {
        require_operator(caller)?;
        let turn = self.ledger.turns.take().await;
        self.commit(&turn, Batch { paused: Some(paused), ..Batch::default() }).await?;
        self.news.ring_all();
        self.status(caller)
    }

    /// A message that is being written is past recall, and keeps its true state.
    pub async fn clear(self: &Rc<Self>, caller: &Caller, name: &str) -> Result<Receipts, Problem> {
        require_operator(caller)?;
        // The queue of an agent that has been unregistered can still be cleared.
        let target = self.registry.borrow().target(caller, name).or_else(|problem| {
            let goal = self.registry.borrow().goal_of(caller).ok();
            let mut queued = self.ledger.targets(None).into_iter();
            let found = queued.find(|target| match name.split_once('/') {
                Some(named) => named == (&target.goal, &target.agent),
                None => goal.as_ref() == Some(&target.goal) && name == target.agent,
            });
            found.ok_or(problem)
        })?;

        let turn = self.ledger.turns.take().await;
        let pending =
            self.ledger.messages(&target, |message| message.is_pending() && !message.writing);
        let mut changed: Vec<_> =
            pending.iter().map(|message| self.dropped(message, State::Cleared)).collect();
        let receipts = changed.iter().map(|message| self.receipt_of(message)).collect();
        let unconfirmed = self.ledger.messages(&target, Message::is_unconfirmed);
        changed.extend(
            unconfirmed.iter().map(|seen| Message { dismissed: true, ..Message::clone(seen) }),
        );
        self.commit(&turn, changed.into()).await?;
        self.buckets.borrow_mut().reset(&target);
        Ok(Receipts { receipts, more: false })
    }
}
