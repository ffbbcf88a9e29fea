//! The loop that performs the component's effects, one after another on the caller's thread.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crate::values::*;
use crate::{Clock, Error, Peerage, Request, Store};

/// A host's terminals. Report facts and move bytes; the component decides when.
///
/// A write that panics, or returns an outcome of another action, may have happened, so it is never
/// made again.
pub trait Terminals {
    /// The providers that these terminals belong to.
    fn declarations(&self) -> Vec<Declaration>;

    /// Looks at an agent: [`Outcome::Seen`] or [`Outcome::Gone`].
    fn look(&mut self, binding: &Binding) -> Outcome;

    /// Writes the text as one bracketed paste: [`Outcome::Done`].
    fn paste(&mut self, order: &WriteOrder) -> Outcome;

    /// Writes one carriage return: [`Outcome::Done`].
    fn enter(&mut self, order: &WriteOrder) -> Outcome;

    /// Reads text: [`Outcome::Text`]. Only asked for the sources that are declared.
    fn read(&mut self, _order: &ReadOrder) -> Outcome {
        unsupported()
    }

    /// Uses the agent's own input channel. Only asked after a view with `channel_open`.
    fn submit(&mut self, _order: &WriteOrder) -> Outcome {
        unsupported()
    }

    /// Whether to ask for [`Terminals::hand_over`] in place of [`Terminals::submit`].
    fn hands_over(&self) -> bool {
        false
    }

    /// Uses the agent's own input channel, and says exactly how that went.
    fn hand_over(&mut self, _order: &Handover) -> HandoverOutcome {
        HandoverOutcome::Unavailable("this host cannot do that".into())
    }
}

fn unsupported() -> Outcome {
    Outcome::Failed("this host cannot do that".into())
}

/// For a host with no terminals: messages wait in inboxes.
#[derive(Debug, Clone, Copy)]
pub struct NoTerminals;

impl Terminals for NoTerminals {
    fn declarations(&self) -> Vec<Declaration> {
        Vec::new()
    }

    fn look(&mut self, _: &Binding) -> Outcome {
        unsupported()
    }

    fn paste(&mut self, _: &WriteOrder) -> Outcome {
        unsupported()
    }

    fn enter(&mut self, _: &WriteOrder) -> Outcome {
        unsupported()
    }
}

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
pub struct Driver<S, T> {
    peerage: Peerage,
    store: S,
    terminals: T,
    clock: Clock,
    last_ticket: u64,
    wake_at_ms: Option<u64>,
    replies: HashMap<u64, Reply>,
    readers: HashMap<u64, OutputReader>,
    outputs: HashMap<u64, Output>,
}

impl<S: Store, T: Terminals> Driver<S, T> {
    /// Opens the exchange and reads the store.
    pub fn open(mut peerage: Peerage, store: S, terminals: T) -> Result<Self, Error> {
        let mut options = Options::for_all_actions();
        options.actions.extend(terminals.hands_over().then(|| "hand-over".into()));
        peerage.open(&options)?;
        for provider in terminals.declarations() {
            peerage.declare(&provider)?;
        }
        let (clock, replies, readers, outputs) = Default::default();
        let mut driver = Self {
            peerage,
            store,
            terminals,
            clock,
            last_ticket: 0,
            wake_at_ms: None,
            replies,
            readers,
            outputs,
        };
        match driver.call(&Caller::operator(), &Request::Ready)? {
            Reply::Refused(problem) => Err(problem.into()),
            _ => Ok(driver),
        }
    }

    /// The instance, to load a registry or a profile, or to set limits.
    pub fn peerage(&mut self) -> &mut Peerage {
        &mut self.peerage
    }

    /// The terminals.
    pub fn terminals(&mut self) -> &mut T {
        &mut self.terminals
    }

    /// Ends the exchange, and gives back the store and the terminals.
    pub fn close(self) -> (S, T) {
        (self.store, self.terminals)
    }

    /// Makes a call and blocks until it is answered.
    pub fn call(&mut self, caller: &Caller, request: &Request) -> Result<Reply, Error> {
        let ticket = self.begin(caller, request)?;
        let reply = self.wait_for(ticket);
        self.outputs.remove(&ticket);
        reply
    }

    /// The same for a call with a typed result, such as [`Summary`]. A refusal is an error.
    pub fn query<R: TryFrom<Output>>(
        &mut self,
        caller: &Caller,
        request: &Request,
    ) -> Result<R, Error> {
        let ticket = self.begin(caller, request)?;
        if let Reply::Refused(problem) = self.wait_for(ticket)? {
            return Err(problem.into());
        }
        let typed = self.outputs.remove(&ticket).and_then(|output| output.try_into().ok());
        typed.ok_or_else(|| {
            Problem::new("invalid_argument", "that call has no result of this type").into()
        })
    }

    /// Gives the component an event, such as [`Peerage::changed`], and does what follows from it.
    pub fn notify(
        &mut self,
        event: impl FnOnce(&mut Peerage, Instant) -> Result<Step, Error>,
    ) -> Result<(), Error> {
        let step = event(&mut self.peerage, self.clock.now())?;
        self.run(step)
    }

    fn wait_for(&mut self, ticket: u64) -> Result<Reply, Error> {
        loop {
            if let Some(reply) = self.take_reply(ticket) {
                return Ok(reply);
            }
            let never = || Error::Trap("it left a call unanswered".into());
            std::thread::sleep(self.clock.until(self.wake_at_ms.ok_or_else(never)?));
            self.poll()?;
        }
    }

    /// Sends a message in `auto` mode, and returns once it is stored. A refusal is an error.
    pub fn send(&mut self, caller: &Caller, target: &str, body: &str) -> Result<Receipt, Error> {
        self.receipt(caller, &Request::send(target, body))
    }

    /// A message's receipt, once its outcome is known or the time is up.
    pub fn settle(
        &mut self,
        caller: &Caller,
        message_id: &str,
        timeout_ms: u64,
    ) -> Result<Receipt, Error> {
        self.receipt(caller, &Request::Settle { message_id: message_id.to_owned(), timeout_ms })
    }

    fn receipt(&mut self, caller: &Caller, request: &Request) -> Result<Receipt, Error> {
        match self.call(caller, request)? {
            Reply::Receipt(receipt) | Reply::Settlement(Settlement { receipt, .. }) => Ok(receipt),
            Reply::Refused(problem) => Err(problem.into()),
            _ => Err(Error::Trap("it gave another kind of answer".into())),
        }
    }

    /// Makes a call without waiting, and returns its ticket for [`Driver::take_reply`].
    pub fn begin(&mut self, caller: &Caller, request: &Request) -> Result<u64, Error> {
        self.last_ticket += 1;
        let call = Call { ticket: self.last_ticket, now: self.clock.now(), caller: caller.clone() };
        let step = self.peerage.call(&call, request)?;
        self.readers.extend(request.output_reader().map(|reader| (call.ticket, reader)));
        self.run(step)?;
        Ok(call.ticket)
    }

    /// The answer to a call, once it has come.
    pub fn take_reply(&mut self, ticket: u64) -> Option<Reply> {
        self.replies.remove(&ticket)
    }

    /// Does what is due, and returns how long until more is. With `None`, nothing is until the next call.
    pub fn poll(&mut self) -> Result<Option<Duration>, Error> {
        let step = self.peerage.tick(self.clock.now())?;
        self.run(step)?;
        Ok(self.wake_at_ms.map(|at| self.clock.until(at)))
    }

    fn run(&mut self, mut step: Step) -> Result<(), Error> {
        let mut effects = VecDeque::new();
        loop {
            let handed_at = self.clock.now().monotonic_ms;
            self.wake_at_ms = step.wake_at_ms;
            for Answer { ticket, reply } in step.answers {
                if let (Some(read), Reply::Done(_)) = (self.readers.remove(&ticket), &reply) {
                    self.outputs.insert(ticket, read(&mut self.peerage, ticket)?);
                }
                self.replies.insert(ticket, reply);
            }
            effects.extend(step.effects.into_iter().map(|effect| (effect, handed_at)));
            let Some((effect, handed_at)) = effects.pop_front() else { return Ok(()) };
            if matches!(&effect.action, Action::Extension(it) if it.name == "hand-over") {
                let order = self.peerage.hand_over_order(effect.id)?;
                let outcome = catch_unwind(AssertUnwindSafe(|| self.terminals.hand_over(&order)))
                    .unwrap_or_else(|_| HandoverOutcome::Uncertain("the host panicked".into()));
                step = self.peerage.hand_over_done(self.clock.now(), effect.id, &outcome)?;
                continue;
            }
            let waited_ms = self.clock.now().monotonic_ms - handed_at;
            let performed =
                catch_unwind(AssertUnwindSafe(|| self.perform(&effect.action, waited_ms)));
            let outcome =
                performed.unwrap_or_else(|_| Outcome::Uncertain("the host panicked".into()));
            step = match self.peerage.complete(self.clock.now(), effect.id, &outcome) {
                Err(Error::Problem(misfit)) => {
                    let outcome = Outcome::Uncertain(misfit.reason);
                    self.peerage.complete(self.clock.now(), effect.id, &outcome)?
                }
                step => step?,
            };
        }
    }

    fn perform(&mut self, action: &Action, waited_ms: u64) -> Outcome {
        // A store can fail after its commit is durable. The component then looks for itself.
        let stored = |result: Result<Outcome, String>| result.unwrap_or_else(Outcome::Uncertain);
        match action {
            Action::Commit(changes) => stored(self.store.commit(changes).map(|()| Outcome::Done)),
            Action::Fetch(keys) => stored(self.store.fetch(keys).map(Outcome::Entries)),
            Action::Scan(range) => stored(self.store.scan(range).map(Outcome::Entries)),
            Action::Look(binding) => self.terminals.look(binding),
            Action::Read(order) => self.terminals.read(order),
            Action::Paste(order) | Action::Enter(order) | Action::Submit(order)
                if waited_ms > u64::from(order.within_ms) =>
            {
                Outcome::Stale
            }
            Action::Paste(order) => self.terminals.paste(order),
            Action::Enter(order) => self.terminals.enter(order),
            Action::Submit(order) => self.terminals.submit(order),
            Action::Extension(_) => unsupported(),
        }
    }
}
