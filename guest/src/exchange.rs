//! Live presence, waits and safe delivery: `delivery.exchange` of the WIT.
//!
//! Each call runs as a task that awaits the host's effects. A send passes `admission` into the `store`.
//! Its target's courier in `delivery` then takes it from phase to phase, by what `presence` sees.

use std::cell::RefCell;
use std::rc::Rc;

use futures_channel::oneshot;
use rustc_hash::FxHashMap;

use crate::calls::{self, Outputs};
pub use crate::calls::{Output, Request};
use crate::context::Context;
use crate::limits::Limits;
use crate::registry::Registry;
use crate::runtime::Executor;
use crate::screen::Profiles;
pub use crate::store::Head;
use crate::wit::*;

/// The messages and bindings of one store. Time only moves forward, and a poll follows each event.
pub struct Exchange {
    cx: Rc<Context>,
    executor: Executor,
    /// The unanswered calls. Taking a call's sender tells it that its caller has gone.
    tickets: Rc<RefCell<FxHashMap<u64, Option<oneshot::Sender<()>>>>>,
    outputs: Rc<RefCell<Outputs>>,
}

impl Exchange {
    pub fn open(
        registry: Rc<RefCell<Registry>>,
        profiles: Rc<RefCell<Profiles>>,
        options: Options,
    ) -> Result<Self, Problem> {
        let cx = Context::new(registry, profiles, options);
        if !["commit", "fetch", "scan"].iter().all(|action| cx.providers.performs(action)) {
            let reason = "an exchange needs a store; list commit, fetch and scan in `actions`";
            return Err(Problem::new("invalid_argument", reason));
        }
        let opening = Rc::clone(&cx);
        cx.runtime.spawn(async move {
            // The first call tries again, and tells its caller what is wrong.
            opening.ensure_open().await.ok();
        });
        Ok(Self {
            cx,
            executor: Executor::default(),
            tickets: Rc::default(),
            outputs: Rc::default(),
        })
    }

    pub fn declare(&mut self, provider: Declaration) -> Result<(), Problem> {
        self.cx.providers.declare(provider)
    }

    pub fn set_limits(&mut self, limits: &[Limit]) -> Result<(), Problem> {
        self.cx.limits.set(Limits::with(limits)?);
        self.cx.couriers.wake_all();
        Ok(())
    }

    pub fn identify(&self, lineage: &Lineage) -> Identity {
        if !self.cx.store.is_open() {
            return Identity::Unproven(
                "the store has not been read, so no binding is known".into(),
            );
        }
        self.cx.sessions.identify(lineage)
    }

    /// Takes in one event. If it makes no sense, nothing changes, not even the time.
    fn handle(
        &mut self,
        now: Instant,
        event: impl FnOnce(&Rc<Context>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        self.cx.runtime.check_time(now)?;
        event(&self.cx)?;
        self.cx.runtime.set_time(now);
        self.executor.run(&self.cx.runtime);
        Ok(())
    }

    pub fn poll(&mut self) -> Step {
        self.outputs.borrow_mut().poll();
        self.cx.runtime.take_step()
    }

    /// The typed result of a call that the last poll answered, if `select` takes it.
    pub fn take_output<T>(
        &mut self,
        ticket: u64,
        select: impl FnOnce(Output) -> Result<T, Output>,
    ) -> Result<T, Problem> {
        self.outputs.borrow_mut().take(ticket, select)
    }

    pub fn node_id(&self) -> Option<String> {
        self.cx.store.is_written().then(|| self.cx.store.node_id())
    }

    pub fn tick(&mut self, now: Instant) -> Result<(), Problem> {
        self.handle(now, |_| Ok(()))
    }

    pub fn complete(&mut self, now: Instant, effect: u64, outcome: Outcome) -> Result<(), Problem> {
        self.handle(now, |cx| cx.runtime.complete(effect, outcome))
    }

    pub fn handover(&self, effect: u64) -> Result<Handover, Problem> {
        self.cx.runtime.handover(effect)
    }

    pub fn complete_handover(
        &mut self,
        now: Instant,
        effect: u64,
        outcome: HandoverOutcome,
    ) -> Result<(), Problem> {
        self.handle(now, |cx| cx.runtime.complete_handover(effect, outcome))
    }

    pub fn exited(
        &mut self,
        now: Instant,
        process: Process,
        status: ExitStatus,
    ) -> Result<(), Problem> {
        self.handle(now, |cx| {
            let exiting = Rc::clone(cx);
            // Until the store is read, no process is known.
            cx.runtime.spawn(async move {
                if exiting.ensure_open().await.is_ok() {
                    exiting.sessions.exited(process, status);
                }
            });
            Ok(())
        })
    }

    pub fn changed(&mut self, now: Instant, agent: &Address) -> Result<(), Problem> {
        self.handle(now, |cx| {
            if let Some(session) = cx.sessions.running(agent) {
                session.outdate();
                cx.couriers.wake(agent);
            }
            Ok(())
        })
    }

    pub fn cancel(&mut self, now: Instant, ticket: u64) -> Result<(), Problem> {
        let tickets = Rc::clone(&self.tickets);
        self.handle(now, |_| match tickets.borrow_mut().get_mut(&ticket) {
            Some(caller) => {
                caller.take();
                Ok(())
            }
            None => {
                let reason = format!("no call with ticket {ticket} is waiting for its answer");
                Err(Problem::new("unknown_ticket", reason))
            }
        })
    }

    pub fn call(&mut self, call: Call, request: Request) -> Result<(), Problem> {
        let (Call { ticket, now, caller }, tickets) = (call, Rc::clone(&self.tickets));
        let outputs = Rc::clone(&self.outputs);
        self.handle(now, |cx| {
            if tickets.borrow().contains_key(&ticket) {
                let reason =
                    format!("the call with ticket {ticket} is not answered yet; use another");
                return Err(Problem::new("ticket_in_use", reason));
            }
            let (present, gone) = oneshot::channel();
            tickets.borrow_mut().insert(ticket, Some(present));
            let serving = Rc::clone(cx);
            cx.runtime.spawn(async move {
                let output = calls::serve(&serving, &caller, request, gone).await;
                tickets.borrow_mut().remove(&ticket);
                serving.runtime.answer(ticket, outputs.borrow_mut().keep(ticket, output));
            });
            Ok(())
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.executor.close(&self.cx.runtime);
    }
}
