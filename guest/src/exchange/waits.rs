//! Waiting for an agent's state (W), and for a message's outcome.

use std::rc::Rc;

use futures_util::future::{Either, select};

use super::Core;
use super::courier::pace;
use super::hold::Hold;
use crate::wit::{Caller, Liveness, Problem, Settlement, State, Verdict, WaitEnd, Waited};

/// Ends early when its caller has gone.
pub type Cancelled = futures_channel::oneshot::Receiver<()>;

impl Core {
    /// The future's value, or none if the time runs out or the caller goes first.
    async fn patiently<T>(
        &self,
        timeout_ms: u64,
        gone: Cancelled,
        wait: impl Future<Output = T>,
    ) -> Option<T> {
        let wait = std::pin::pin!(wait);
        let either = select(wait, gone);
        match self.runtime.before(self.runtime.after(timeout_ms), either).await? {
            Either::Left((value, _)) => Some(value),
            Either::Right(_) => None,
        }
    }

    pub async fn wait(
        self: &Rc<Self>,
        caller: &Caller,
        name: &str,
        mut until: Vec<Liveness>,
        timeout_ms: u64,
        gone: Cancelled,
    ) -> Result<Waited, Problem> {
        let agent = self.registry.borrow().target(caller, name)?;
        if until.iter().any(|state| matches!(state, Liveness::Unknown | Liveness::Unreachable)) {
            let reason = "a wait is for working, blocked, idle or done; choose among those";
            return Err(Problem::new("invalid_argument", reason));
        }
        if until.is_empty() {
            until = vec![Liveness::Idle, Liveness::Blocked];
        }
        let mut waited = Waited {
            end: WaitEnd::NotRunning,
            work_item: self.registry.borrow().current_work(&agent),
            agent,
            presence: None,
            sequence_before: 0,
            sequence: 0,
            details: Vec::new(),
        };
        let Some(seat) = self.seats.running(&waited.agent) else { return Ok(waited) };
        let provider = &seat.binding.provider;
        let offered = self.provider(provider).is_some_and(|it| it.pinned_waits);
        if !offered || !self.can_look(&seat) {
            let reason =
                format!("the provider {provider} has no pinned waits; ask the agent to reply");
            return Err(Problem::new("wait_not_supported", reason));
        }

        let began = self.runtime.now();
        // What the first look changes may have happened long ago, so the count starts after it.
        let mut before = None;
        let watch = async {
            loop {
                let news = self.news.listen(seat.agent());
                let sight = self.look(&seat).await;
                let changes = seat.changes.get();
                if before.is_some_and(|before| {
                    until.iter().any(|state| changes.entered(*state) > before)
                }) {
                    return WaitEnd::Reached;
                }
                if seat.ended.get() {
                    return WaitEnd::NotRunning;
                }
                if sight.is_some_and(|sight| sight.seen.is_ok()) {
                    before.get_or_insert(changes.sequence);
                }
                let pause_ms = pace(self.runtime.since(began), 50, 250);
                self.runtime.before(self.runtime.after(pause_ms), news).await;
            }
        };
        waited.end = self.patiently(timeout_ms, gone, watch).await.unwrap_or(WaitEnd::TimedOut);
        waited.sequence = seat.changes.get().sequence;
        waited.sequence_before = before.unwrap_or(waited.sequence);
        waited.presence =
            (!seat.ended.get() && seat.last_sight().is_some()).then(|| self.presence_of(&seat));
        Ok(waited)
    }

    pub async fn settle(
        self: &Rc<Self>,
        caller: &Caller,
        id: &str,
        timeout_ms: u64,
        gone: Cancelled,
    ) -> Result<Settlement, Problem> {
        let found = self.find(caller, id).await?;
        let (target, number) = (&found.target, found.number);
        let provider_failed = async {
            while let Some(message) = self.ledger.open_message(target, number) {
                if message.is_unconfirmed() {
                    break;
                }
                if message.is_pending()
                    && matches!(self.hold_of(&message), Hold::WriteFailed(_) | Hold::Unreachable(_))
                {
                    return true;
                }
                select(self.news.listen(target), self.looked.listen(target)).await;
            }
            false
        };
        let provider_failed = self.patiently(timeout_ms, gone, provider_failed).await;
        let message = match self.ledger.open_message(target, number) {
            Some(open) => Rc::unwrap_or_clone(open),
            None => self.find(caller, id).await?,
        };
        let verdict = match message.state {
            State::Active | State::Read => Verdict::Arrived,
            State::Expired | State::Cleared => Verdict::Dropped,
            State::Stalled | State::InDoubt => Verdict::Unknown,
            _ if provider_failed == Some(true) => Verdict::ProviderFailed,
            _ => Verdict::TimedOut,
        };
        Ok(Settlement { verdict, receipt: self.receipt_of(&message) })
    }
}
