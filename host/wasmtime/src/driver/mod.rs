//! The loop around the component: events go in, and their effects are performed.

mod blocking;
mod effects;
mod serving;
mod threaded;

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use self::effects::{Origin, Work};
use self::serving::Serving;
pub use self::threaded::Threaded;
use crate::values::*;
use crate::{Clock, Error, Peerage, Store, Terminals};

impl Options {
    /// A random seed, and every action of 1.0.0.
    pub fn for_all_actions() -> Self {
        let actions = ["commit", "fetch", "scan", "look", "read", "paste", "enter", "submit"];
        Self { seed: RandomState::new().hash_one(()), actions: actions.map(String::from).into() }
    }
}

/// Runs an exchange on a store and some terminals.
///
/// Held messages go out only while it runs: inside [`Driver::call`], or when the host's own event
/// loop calls [`Driver::poll`] on time.
///
/// A server, which passes each answer on the moment it comes, goes a step at a time. It gives the
/// driver an event with [`Driver::queue_call`] or [`Driver::queue_event`], and then alternates
/// [`Driver::take_answer`] and [`Driver::perform_next`]. peerage's daemon does just that.
pub struct Driver<S, T> {
    peerage: Peerage,
    store: S,
    terminals: T,
    clock: Box<dyn Fn() -> Instant + Send + Sync>,
    last_ticket: u64,
    last_job: u64,
    exchange: Outstanding,
    serving: Option<Serving>,
}

/// All that is under way in one exchange.
#[derive(Default)]
struct Outstanding {
    wake_at_ms: Option<u64>,
    readers: HashMap<u64, OutputReader>,
    answers: BTreeMap<u64, (Reply, Option<Output>)>,
    /// What waits its turn on this thread.
    queue: VecDeque<Work>,
    jobs: HashMap<u64, Origin>,
}

impl<S: Store, T: Terminals> Driver<S, T> {
    /// A driver with no exchange yet. Most hosts want [`Driver::open`].
    pub fn new(peerage: Peerage, store: S, terminals: T) -> Self {
        let (system, exchange): (Clock, _) = Default::default();
        Self {
            peerage,
            store,
            terminals,
            clock: Box::new(move || system.now()),
            last_ticket: 0,
            last_job: 0,
            exchange,
            serving: None,
        }
    }

    /// Takes the time from here and not from the system, as a test does. Call it before the first event.
    pub fn set_clock(&mut self, now: impl Fn() -> Instant + Send + Sync + 'static) {
        self.clock = Box::new(now);
    }

    /// Opens an exchange, whose first event reads the store. An earlier one's calls stay unanswered.
    pub fn open_exchange(&mut self) -> Result<(), Error> {
        let mut options = Options::for_all_actions();
        let hands_over = self.terminals.hands_over() || self.serving.is_some();
        options.actions.extend(hands_over.then(|| effects::HAND_OVER.into()));
        self.peerage.open(&options)?;
        self.exchange = Outstanding::default();
        self.terminals.declarations().iter().try_for_each(|it| self.peerage.declare(it))
    }

    /// The instance, to load a registry or a profile, or to set limits.
    pub fn peerage(&mut self) -> &mut Peerage {
        &mut self.peerage
    }

    /// The store.
    pub fn store(&mut self) -> &mut S {
        &mut self.store
    }

    /// The terminals.
    pub fn terminals(&mut self) -> &mut T {
        &mut self.terminals
    }

    /// Ends the exchange, and gives back the store and the terminals.
    pub fn close(self) -> (S, T) {
        (self.store, self.terminals)
    }

    /// Gives the component a call, and returns its ticket.
    pub fn queue_call(&mut self, caller: Caller, request: &Request) -> Result<u64, Error> {
        self.last_ticket += 1;
        let call = Call { ticket: self.last_ticket, now: (self.clock)(), caller };
        let step = self.peerage.call(&call, request)?;
        self.exchange.readers.extend(request.output_reader().map(|reader| (call.ticket, reader)));
        self.take_step(step).map(|()| call.ticket)
    }

    /// Gives the component any other event, such as [`Peerage::tick`] or [`Peerage::changed`].
    pub fn queue_event(
        &mut self,
        event: impl FnOnce(&mut Peerage, Instant) -> Result<Step, Error>,
    ) -> Result<(), Error> {
        let step = event(&mut self.peerage, (self.clock)())?;
        self.take_step(step)
    }

    /// A call that has been answered: its ticket, its reply, and its typed result if it has one.
    pub fn take_answer(&mut self) -> Option<(u64, Reply, Option<Output>)> {
        self.exchange.answers.pop_first().map(|(ticket, (reply, output))| (ticket, reply, output))
    }

    /// How long until the component wants a tick. With `None`, it wants none.
    pub fn tick_in(&self) -> Option<Duration> {
        let now = (self.clock)().monotonic_ms;
        self.exchange.wake_at_ms.map(|at| Duration::from_millis(at.saturating_sub(now)))
    }

    fn take_step(&mut self, step: Step) -> Result<(), Error> {
        self.exchange.wake_at_ms = step.wake_at_ms;
        for Answer { ticket, reply } in step.answers {
            let reader = self.exchange.readers.remove(&ticket);
            let reader = reader.filter(|_| matches!(reply, Reply::Done(_)));
            let output = reader.map(|read| read(&mut self.peerage, ticket)).transpose()?;
            if !self.serving.as_mut().is_some_and(|it| it.pass_on(ticket, &reply, output.as_ref()))
            {
                self.exchange.answers.insert(ticket, (reply, output));
            }
        }
        self.hand_out(step.effects)
    }
}
