//! Runs the exchange's tasks without I/O, threads or a clock.
//!
//! A task awaits an effect or a time. The host's next event wakes it, and whatever it asks for
//! then leaves in the next [`Step`]. Tasks run in the order of their waking, on every host alike.

mod sync;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use futures_channel::oneshot::{self, Sender};
use futures_util::StreamExt;
use futures_util::future::{Either, LocalBoxFuture, select};
use futures_util::stream::FuturesUnordered;
use rustc_hash::FxHashMap;

pub use self::sync::{Guard, Mutex, Notify};
use crate::wit::{
    Action, Answer, Effect, Extension, Handover, HandoverOutcome, Instant, Outcome, Problem, Reply,
    Step,
};

type Task = LocalBoxFuture<'static, ()>;

/// An effect that the host has not reported on.
struct Pending {
    fits: fn(&Outcome) -> bool,
    task: Sender<Result<Outcome, Refusal>>,
    /// The order of a `hand-over`.
    handover: Option<Handover>,
}

/// An agent's own policy has turned a hand-over down, for this cause.
pub struct Refusal(pub String);

/// The pause between two looks: short at first, and longer the longer nothing happens.
pub fn poll_interval(waited_ms: u64, least_ms: u64, most_ms: u64) -> u64 {
    (waited_ms / 16).clamp(least_ms, most_ms)
}

fn fitting_outcomes(action: &Action) -> fn(&Outcome) -> bool {
    use Outcome::*;
    match action {
        Action::Commit(_) => |outcome| matches!(outcome, Done),
        Action::Extension(_) => |outcome| matches!(outcome, Done | Gone),
        Action::Fetch(_) | Action::Scan(_) => |outcome| matches!(outcome, Entries(_)),
        Action::Look(_) => |outcome| matches!(outcome, Seen(_) | Gone),
        Action::Read(_) => |outcome| matches!(outcome, Text(_) | Gone),
        Action::Paste(_) | Action::Enter(_) | Action::Submit(_) => {
            |outcome| matches!(outcome, Done | Gone | Stale)
        }
    }
}

/// What tasks share with the host.
#[derive(Default)]
pub struct Runtime {
    monotonic_ms: Cell<u64>,
    wall_ms: Cell<i64>,
    last_effect: Cell<u64>,
    last_timer: Cell<u64>,
    effects: RefCell<Vec<Effect>>,
    answers: RefCell<Vec<Answer>>,
    pending: RefCell<FxHashMap<u64, Pending>>,
    timers: RefCell<BTreeMap<(u64, u64), Sender<()>>>,
    spawned: RefCell<Vec<Task>>,
}

impl Runtime {
    pub fn now(&self) -> u64 {
        self.monotonic_ms.get()
    }

    pub fn wall_ms(&self) -> i64 {
        self.wall_ms.get()
    }

    pub fn after(&self, ms: u64) -> u64 {
        self.now().saturating_add(ms)
    }

    pub fn since(&self, then: u64) -> u64 {
        self.now().saturating_sub(then)
    }

    pub fn check_time(&self, now: Instant) -> Result<(), Problem> {
        if now.monotonic_ms < self.now() {
            let reason = format!(
                "monotonic time went from {} back to {}; use a clock that never goes back",
                self.now(),
                now.monotonic_ms
            );
            return Err(Problem::new("time_ran_backwards", reason));
        }
        Ok(())
    }

    pub fn set_time(&self, now: Instant) {
        self.monotonic_ms.set(now.monotonic_ms);
        self.wall_ms.set(now.wall_ms);
    }

    pub fn spawn(&self, task: impl Future<Output = ()> + 'static) {
        self.spawned.borrow_mut().push(Box::pin(task));
    }

    pub fn answer(&self, ticket: u64, reply: Reply) {
        self.answers.borrow_mut().push(Answer { ticket, reply });
    }

    /// Asks the host to act, and waits for the outcome however long it takes.
    pub async fn perform(&self, action: Action) -> Outcome {
        self.order(action, None).await.unwrap_or_else(|Refusal(cause)| Outcome::Failed(cause))
    }

    async fn order(&self, action: Action, handover: Option<Handover>) -> Result<Outcome, Refusal> {
        let id = self.last_effect.get() + 1;
        self.last_effect.set(id);
        let (task, outcome) = oneshot::channel();
        self.pending
            .borrow_mut()
            .insert(id, Pending { fits: fitting_outcomes(&action), task, handover });
        self.effects.borrow_mut().push(Effect { id, action });
        outcome.await.unwrap_or_else(|_| Ok(no_answer()))
    }

    /// The same, but silence for `timeout_ms` is an uncertain outcome.
    pub async fn perform_within(&self, action: Action, timeout_ms: u64) -> Outcome {
        self.before(self.after(timeout_ms), self.perform(action)).await.unwrap_or_else(no_answer)
    }

    /// `failed` means that the channel certainly took nothing.
    pub async fn hand_over(&self, handover: Handover, timeout_ms: u64) -> Result<Outcome, Refusal> {
        let action = Action::Extension(Extension {
            name: "hand-over".into(),
            binding: Some(handover.binding.clone()),
            details: Vec::new(),
        });
        let outcome = self.before(self.after(timeout_ms), self.order(action, Some(handover))).await;
        outcome.unwrap_or_else(|| Ok(no_answer()))
    }

    pub fn handover(&self, id: u64) -> Result<Handover, Problem> {
        self.pending.borrow().get(&id).and_then(|effect| effect.handover.clone()).ok_or_else(|| {
            let reason = format!("effect {id} is no hand-over that waits for its outcome");
            Problem::new("unknown_effect", reason)
        })
    }

    pub fn complete_handover(&self, id: u64, outcome: HandoverOutcome) -> Result<(), Problem> {
        self.handover(id)?;
        let outcome = match outcome {
            HandoverOutcome::Taken => Ok(Outcome::Done),
            HandoverOutcome::Unavailable(cause) => Ok(Outcome::Failed(cause)),
            HandoverOutcome::Refused(cause) => Err(Refusal(cause)),
            HandoverOutcome::Uncertain(cause) => Ok(Outcome::Uncertain(cause)),
            HandoverOutcome::Gone => Ok(Outcome::Gone),
        };
        self.pending.borrow_mut().remove(&id).map(|effect| effect.task.send(outcome));
        Ok(())
    }

    pub fn complete(&self, id: u64, outcome: Outcome) -> Result<(), Problem> {
        let mut pending = self.pending.borrow_mut();
        let effect = pending.get(&id).ok_or_else(|| {
            let reason = format!("effect {id} was never asked for, or was reported already");
            Problem::new("unknown_effect", reason)
        })?;
        if !(effect.fits)(&outcome)
            && !matches!(outcome, Outcome::Failed(_) | Outcome::Uncertain(_))
        {
            let reason = format!("that outcome does not fit the action of effect {id}");
            return Err(Problem::new("wrong_outcome", reason));
        }
        // A task that gave up waiting has no use for a late outcome.
        if let Some(effect) = pending.remove(&id) {
            effect.task.send(Ok(outcome)).ok();
        }
        Ok(())
    }

    pub async fn sleep_until(&self, time: u64) {
        if time > self.now() {
            let (timer, fired) = oneshot::channel();
            self.last_timer.set(self.last_timer.get() + 1);
            let key = (time, self.last_timer.get());
            self.timers.borrow_mut().insert(key, timer);
            let _unset = Timer { runtime: self, key };
            fired.await.ok();
        }
    }

    pub async fn sleep(&self, ms: u64) {
        self.sleep_until(self.after(ms)).await;
    }

    /// The future's value, or none if the deadline comes first.
    pub async fn before<T>(&self, deadline: u64, future: impl Future<Output = T>) -> Option<T> {
        match select(pin!(future), pin!(self.sleep_until(deadline))).await {
            Either::Left((value, _)) => Some(value),
            Either::Right(_) => None,
        }
    }

    /// What the tasks have asked of the host since the last step.
    pub fn take_step(&self) -> Step {
        Step {
            effects: self.effects.take(),
            answers: self.answers.take(),
            wake_at_ms: self.timers.borrow().keys().next().map(|(time, _)| *time),
        }
    }

    fn fire_timers(&self) {
        let mut timers = self.timers.borrow_mut();
        while let Some(due) = timers.first_entry().filter(|timer| timer.key().0 <= self.now()) {
            due.remove().send(()).ok();
        }
    }
}

fn no_answer() -> Outcome {
    Outcome::Uncertain("no answer came in time".into())
}

/// Removes an abandoned timer, so that the host is not woken for nothing.
struct Timer<'a> {
    runtime: &'a Runtime,
    key: (u64, u64),
}

impl Drop for Timer<'_> {
    fn drop(&mut self) {
        self.runtime.timers.borrow_mut().remove(&self.key);
    }
}

#[derive(Default)]
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

/// Owns the tasks.
#[derive(Default)]
pub struct Executor {
    tasks: FuturesUnordered<Task>,
    woken: Arc<Woken>,
}

impl Executor {
    /// Runs every task that can run.
    pub fn run(&mut self, runtime: &Runtime) {
        runtime.fire_timers();
        let waker = Waker::from(Arc::clone(&self.woken));
        let mut context = Context::from_waker(&waker);
        loop {
            self.tasks.extend(runtime.spawned.take());
            while let Poll::Ready(Some(())) = self.tasks.poll_next_unpin(&mut context) {}
            if !self.woken.0.swap(false, Relaxed) && runtime.spawned.borrow().is_empty() {
                break;
            }
        }
    }

    /// Drops every task. They hold the exchange's state, which holds those not yet started.
    pub fn close(&mut self, runtime: &Runtime) {
        self.tasks.clear();
        drop(runtime.spawned.take());
    }
}
