//! Live presence, waits and safe delivery: `delivery.exchange` of the WIT.
//!
//! Each call runs as a task that awaits the host's effects ([`runtime`]). A send passes
//! [`admission`] into the [`ledger`]; its target's [`courier`] then asks [`hold`] whether a look
//! allows the [`write`], and gathers [`evidence`] of what followed.

mod admission;
mod chain;
mod courier;
mod evidence;
mod hold;
mod identity;
mod ledger;
mod limits;
mod listing;
mod looking;
mod observation;
mod presence;
mod rate;
mod receipts;
mod records;
mod retention;
mod runtime;
mod seat;
mod switches;
mod waits;
mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures_channel::oneshot;
use rustc_hash::{FxHashMap, FxHashSet};

use self::limits::Limits;
use self::runtime::{Bells, Executor, Runtime};
use crate::registry::Registry;
use crate::screen::Profiles;
use crate::wit::*;

/// A call that is answered with a [`Reply`]. `wit/delivery.wit` describes each.
#[derive(Debug, Clone)]
pub enum Request {
    Ready,
    Bind(Box<Binding>),
    Signal { event: String, prompt: Option<String> },
    Directory(Page),
    Observe { agent: String, excerpt: Option<ExcerptQuery> },
    Send { target: String, letter: Letter, mode: Mode },
    ReplyTo { message_id: String, letter: Letter },
    Receipt(String),
    Settle { message_id: String, timeout_ms: u64 },
    Inbox { agent: Option<String>, mark_read: bool },
    Log(LogQuery),
    Wait { agent: String, until: Vec<Liveness>, timeout_ms: u64 },
    Explain(String),
    Status,
    SetPaused(bool),
    Clear(String),
}

/// What the tasks share. No borrow of it is held across an `await`.
struct Core {
    options: Options,
    registry: Rc<RefCell<Registry>>,
    profiles: Rc<RefCell<Profiles>>,
    /// Sorted by name.
    providers: RefCell<Vec<Rc<Declaration>>>,
    limits: Cell<Limits>,
    runtime: Runtime,
    ledger: ledger::Ledger,
    seats: seat::Seats,
    chains: RefCell<FxHashMap<Address, records::Chain>>,
    buckets: RefCell<rate::Buckets>,
    couriers: RefCell<FxHashSet<Address>>,
    swept_at: Cell<Option<u64>>,
    /// The unanswered calls. Taking a call's sender tells it that its caller has gone.
    tickets: RefCell<FxHashMap<u64, Option<oneshot::Sender<()>>>>,
    /// Rung when an agent's messages, binding or hooks have changed.
    news: Bells,
    /// Rung when a look at an agent has come in.
    looked: Bells,
}

impl Core {
    fn performs(&self, action: &str) -> bool {
        self.options.actions.iter().any(|performed| performed == action)
    }

    fn provider(&self, name: &str) -> Option<Rc<Declaration>> {
        self.providers.borrow().iter().find(|provider| provider.name == name).cloned()
    }

    async fn serve(
        self: &Rc<Self>,
        caller: &Caller,
        request: Request,
        gone: waits::Cancelled,
    ) -> Result<Reply, Problem> {
        self.ensure_open().await?;
        let done = |()| Reply::Done(Vec::new());
        Ok(match request {
            Request::Ready => done(()),
            Request::Bind(binding) => done(self.bind(caller, *binding).await?),
            Request::Signal { event, prompt } => {
                done(self.signal(caller, &event, prompt.as_deref())?)
            }
            Request::Directory(page) => Reply::Packet(self.directory(caller, &page).await),
            Request::Observe { agent, excerpt } => {
                Reply::Observation(self.observe(caller, &agent, excerpt).await?)
            }
            Request::Send { target, letter, mode } => {
                Reply::Receipt(self.send(caller, &target, letter, mode).await?)
            }
            Request::ReplyTo { message_id, letter } => {
                Reply::Receipt(self.reply_to(caller, &message_id, letter).await?)
            }
            Request::Receipt(id) => Reply::Receipt(self.receipt_of(&self.find(caller, &id).await?)),
            Request::Settle { message_id, timeout_ms } => {
                Reply::Settlement(self.settle(caller, &message_id, timeout_ms, gone).await?)
            }
            Request::Inbox { agent, mark_read } => {
                Reply::Receipts(self.inbox(caller, agent.as_deref(), mark_read).await?)
            }
            Request::Log(query) => Reply::Receipts(self.log(caller, query).await?),
            Request::Wait { agent, until, timeout_ms } => {
                Reply::Waited(self.wait(caller, &agent, until, timeout_ms, gone).await?)
            }
            Request::Explain(agent) => Reply::Explanation(self.explain(caller, &agent).await?),
            Request::Status => Reply::Status(self.status(caller)?),
            Request::SetPaused(paused) => Reply::Status(self.set_paused(caller, paused).await?),
            Request::Clear(agent) => Reply::Receipts(self.clear(caller, &agent).await?),
        })
    }
}

/// The messages and bindings of one store. Time only moves forward, and a poll follows each event.
pub struct Exchange {
    core: Rc<Core>,
    executor: Executor,
}

impl Exchange {
    pub fn open(
        registry: Rc<RefCell<Registry>>,
        profiles: Rc<RefCell<Profiles>>,
        options: Options,
    ) -> Result<Self, Problem> {
        let core = Rc::new(Core {
            options,
            registry,
            profiles,
            providers: RefCell::default(),
            limits: Cell::default(),
            runtime: Runtime::default(),
            ledger: ledger::Ledger::default(),
            seats: seat::Seats::default(),
            chains: RefCell::default(),
            buckets: RefCell::default(),
            couriers: RefCell::default(),
            swept_at: Cell::default(),
            tickets: RefCell::default(),
            news: Bells::default(),
            looked: Bells::default(),
        });
        if !["commit", "fetch", "scan"].iter().all(|action| core.performs(action)) {
            let reason = "an exchange needs a store; list commit, fetch and scan in `actions`";
            return Err(Problem::new("invalid_argument", reason));
        }
        let opening = Rc::clone(&core);
        core.runtime.spawn(async move {
            // The first call tries again, and tells its caller what is wrong.
            opening.ensure_open().await.ok();
        });
        Ok(Self { core, executor: Executor::default() })
    }

    pub fn declare(&mut self, provider: Declaration) -> Result<(), Problem> {
        if provider.name.is_empty() || (provider.max_lines == 0 && !provider.sources.is_empty()) {
            let reason = "a provider needs a name, and `max-lines` above 0 if it has sources";
            return Err(Problem::new("invalid_argument", reason));
        }
        let mut providers = self.core.providers.borrow_mut();
        providers.retain(|other| other.name != provider.name);
        let place = providers.partition_point(|other| other.name < provider.name);
        providers.insert(place, Rc::new(provider));
        Ok(())
    }

    pub fn set_limits(&mut self, limits: &[Limit]) -> Result<(), Problem> {
        self.core.limits.set(Limits::with(limits)?);
        self.core.news.ring_all();
        Ok(())
    }

    pub fn identify(&self, lineage: &Lineage) -> Identity {
        self.core.identify(lineage)
    }

    /// Takes in one event. If it makes no sense, nothing changes, not even the time.
    fn handle(
        &mut self,
        now: Instant,
        event: impl FnOnce(&Rc<Core>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        self.core.runtime.check_time(now)?;
        event(&self.core)?;
        self.core.runtime.set_time(now);
        self.executor.run(&self.core.runtime);
        Ok(())
    }

    pub fn poll(&mut self) -> Step {
        self.core.runtime.take_step()
    }

    pub fn tick(&mut self, now: Instant) -> Result<(), Problem> {
        self.handle(now, |_| Ok(()))
    }

    pub fn complete(&mut self, now: Instant, effect: u64, outcome: Outcome) -> Result<(), Problem> {
        self.handle(now, |core| core.runtime.complete(effect, outcome))
    }

    pub fn changed(&mut self, now: Instant, agent: &Address) -> Result<(), Problem> {
        self.handle(now, |core| {
            if let Some(seat) = core.seats.running(agent) {
                seat.outdated.set(true);
                core.news.ring(agent);
            }
            Ok(())
        })
    }

    pub fn cancel(&mut self, now: Instant, ticket: u64) -> Result<(), Problem> {
        self.handle(now, |core| match core.tickets.borrow_mut().get_mut(&ticket) {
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
        let Call { ticket, now, caller } = call;
        self.handle(now, |core| {
            if core.tickets.borrow().contains_key(&ticket) {
                let reason =
                    format!("the call with ticket {ticket} is not answered yet; use another");
                return Err(Problem::new("ticket_in_use", reason));
            }
            let (present, gone) = oneshot::channel();
            core.tickets.borrow_mut().insert(ticket, Some(present));
            let serving = Rc::clone(core);
            core.runtime.spawn(async move {
                let reply = serving.serve(&caller, request, gone).await;
                serving.tickets.borrow_mut().remove(&ticket);
                serving.runtime.answer(ticket, reply.unwrap_or_else(Reply::Refused));
            });
            Ok(())
        })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        self.executor.close(&self.core.runtime);
    }
}
