//! Performs effects, and reports each exactly once whatever the host does.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use super::Driver;
use crate::terminals::unsupported;
use crate::values::*;
use crate::{Error, Job, JobOrder, JobOutcome, Store, Terminals};

pub(super) const HAND_OVER: &str = "hand-over";

#[allow(clippy::large_enum_variant, reason = "it is short-lived")]
pub(super) enum Work {
    /// The store's, or one that nobody offered.
    Effect(Effect),
    Job(Job),
}

/// The effect that a job is for.
pub(super) struct Origin {
    effect: u64,
    is_handover: bool,
    ordered_at_ms: u64,
    /// Of a look, until the gateway has been asked about this agent's channel.
    looks_at: Option<Binding>,
}

/// Nothing says how far a host got before it panicked.
pub(super) fn guarded<T: From<Outcome>>(act: impl FnOnce() -> T) -> T {
    catch_unwind(AssertUnwindSafe(act))
        .unwrap_or_else(|_| Outcome::Uncertain("the host panicked".into()).into())
}

fn on_store(store: &mut impl Store, action: &Action) -> Outcome {
    let performed = match action {
        Action::Commit(changes) => store.commit(changes).map(|()| Outcome::Done),
        Action::Fetch(keys) => store.fetch(keys).map(Outcome::Entries),
        Action::Scan(range) => store.scan(range).map(Outcome::Entries),
        _ => Ok(unsupported()),
    };
    // A store can fail after its commit is durable. The component then looks for itself.
    performed.unwrap_or_else(|cause| match store.error_changed_nothing() {
        true => Outcome::Failed(cause),
        false => Outcome::Uncertain(cause),
    })
}

pub(super) fn on_terminals(
    terminals: &mut impl Terminals,
    order: &JobOrder,
    waited_ms: u64,
) -> JobOutcome {
    JobOutcome::Action(match order {
        JobOrder::Look(binding) => terminals.look(binding),
        JobOrder::Read(order) => terminals.read(order),
        JobOrder::Paste(order) | JobOrder::Enter(order) | JobOrder::Submit(order)
            if waited_ms > u64::from(order.within_ms) =>
        {
            Outcome::Stale
        }
        JobOrder::Paste(order) => terminals.paste(order),
        JobOrder::Enter(order) => terminals.enter(order),
        JobOrder::Submit(order) => terminals.submit(order),
        JobOrder::HandOver(order) => return terminals.hand_over(order).into(),
    })
}

impl<S: Store, T: Terminals> Driver<S, T> {
    /// Performs one effect that waits, or reports one job that has finished. Says whether there was one.
    pub fn perform_next(&mut self) -> Result<bool, Error> {
        match self.exchange.queue.pop_front() {
            Some(Work::Effect(Effect { id, action })) => {
                let outcome = guarded(|| on_store(&mut self.store, &action));
                self.complete(id, &outcome)?;
            }
            Some(Work::Job(Job { id, order })) => {
                let ordered_at_ms = self.exchange.jobs.get(&id).map_or(0, |it| it.ordered_at_ms);
                let waited_ms = (self.clock)().monotonic_ms - ordered_at_ms;
                let outcome = guarded(|| on_terminals(&mut self.terminals, &order, waited_ms));
                self.finish_job(id, outcome)?;
            }
            None => {
                return Ok(
                    self.take_finished_job(Duration::ZERO)? || self.take_line(Duration::ZERO)?
                );
            }
        }
        Ok(true)
    }

    /// Reports a job that was started. Only its first outcome counts.
    pub fn finish_job(&mut self, id: u64, mut outcome: JobOutcome) -> Result<(), Error> {
        if let (Some(serving), JobOutcome::Action(Outcome::Seen(view))) =
            (&mut self.serving, &outcome)
            && let Some(binding) = self.exchange.jobs.get_mut(&id).and_then(|it| it.looks_at.take())
        {
            // Typing could get round a channel's refusal, so a look with no word of it is none.
            let Err(problem) = serving.complete_look(id, binding, view.clone()) else {
                return Ok(());
            };
            outcome = Outcome::Failed(problem.reason).into();
        }
        let Some(Origin { effect, is_handover, .. }) = self.exchange.jobs.remove(&id) else {
            return Ok(());
        };
        let misfit = || "the host gave the outcome of another action".to_owned();
        let outcome = match (outcome, is_handover) {
            (JobOutcome::Action(outcome), false) => return self.complete(effect, &outcome),
            (JobOutcome::HandOver(_), false) => {
                return self.complete(effect, &Outcome::Uncertain(misfit()));
            }
            (JobOutcome::HandOver(outcome), true) => outcome,
            (JobOutcome::Action(Outcome::Failed(cause)), true) => {
                HandoverOutcome::Unavailable(cause)
            }
            (JobOutcome::Action(Outcome::Uncertain(cause)), true) => {
                HandoverOutcome::Uncertain(cause)
            }
            (JobOutcome::Action(_), true) => HandoverOutcome::Uncertain(misfit()),
        };
        self.queue_event(|peerage, now| peerage.hand_over_done(now, effect, &outcome))
    }

    pub(super) fn take_finished_job(&mut self, within: Duration) -> Result<bool, Error> {
        let Some((id, outcome)) = self.terminals.finished_job(within) else { return Ok(false) };
        self.finish_job(id, outcome).map(|()| true)
    }

    /// Starts what the terminals do on other threads, and queues the rest.
    pub(super) fn hand_out(&mut self, effects: Vec<Effect>) -> Result<(), Error> {
        let mut jobs = Vec::new();
        for Effect { id: effect, action } in effects {
            let order = match action {
                Action::Look(binding) => JobOrder::Look(binding),
                Action::Read(order) => JobOrder::Read(order),
                Action::Paste(order) => JobOrder::Paste(order),
                Action::Enter(order) => JobOrder::Enter(order),
                Action::Submit(order) => JobOrder::Submit(order),
                Action::Extension(it) if it.name == HAND_OVER => {
                    JobOrder::HandOver(self.peerage.hand_over_order(effect)?)
                }
                action => {
                    self.exchange.queue.push_back(Work::Effect(Effect { id: effect, action }));
                    continue;
                }
            };
            self.last_job += 1;
            let is_handover = matches!(order, JobOrder::HandOver(_));
            let looks_at = match &order {
                JobOrder::Look(binding) if self.serving.is_some() => Some(binding.clone()),
                _ => None,
            };
            let ordered_at_ms = (self.clock)().monotonic_ms;
            let origin = Origin { effect, is_handover, ordered_at_ms, looks_at };
            self.exchange.jobs.insert(self.last_job, origin);
            if let (JobOrder::HandOver(order), Some(serving)) = (&order, &mut self.serving)
                && serving.hand_over(self.last_job, order)
            {
                continue;
            }
            jobs.push(Job { id: self.last_job, order });
        }
        if !jobs.is_empty() {
            self.exchange.queue.extend(self.terminals.start_jobs(jobs).into_iter().map(Work::Job));
        }
        Ok(())
    }

    /// An outcome of another action says nothing of what happened.
    fn complete(&mut self, effect: u64, outcome: &Outcome) -> Result<(), Error> {
        self.queue_event(|peerage, now| match peerage.complete(now, effect, outcome) {
            Err(Error::Problem(misfit)) => {
                peerage.complete(now, effect, &Outcome::Uncertain(misfit.reason))
            }
            step => step,
        })
    }
}
