//! The one thread that talks to the component: events go in, and effects are handed out.

use std::collections::{HashMap, VecDeque};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{self, Duration};

use peerage_host::{
    Action, Address, Call, Caller, Clock, Component, Effect, Error, Options, Outcome, Peerage,
    Problem, Reply, Request, Step,
};

use super::Lock;
use super::channels::Channels;
use super::connections::{Responder, Visit};
use super::sources::Sources;
use super::store::Store;
use super::terminals::Terminals;
use crate::home::Home;
use crate::wire;

/// The ticket of the daemon's own calls.
const OWN_TICKET: u64 = u64::MAX;
/// An idle daemon wakes this rarely, only to see whether its home still exists.
const IDLE_CHECK: Duration = Duration::from_secs(60);
/// How long a stop waits for a write that is under way, which it would leave in doubt.
const STOP_PATIENCE: Duration = Duration::from_secs(5);
const STOP_CHECK: Duration = Duration::from_millis(10);

pub enum Event {
    Visit(Box<Visit>),
    /// The client with this ticket has hung up.
    Left(u64),
    Performed(u64, Outcome),
    /// One server has answered a batch of looks.
    Looked {
        server: String,
        looks: Vec<(u64, peerage_host::Binding, Outcome)>,
    },
    /// LoopX has answered for this goal.
    Fetched(String, Result<Vec<u8>, Problem>),
    Orphaned,
}

pub struct Engine {
    pub(super) peerage: Peerage,
    pub(super) clock: Clock,
    pub(super) sources: Sources,
    pub(super) terminals: Terminals,
    pub(super) channels: Channels,
    /// The calls that the component has not answered.
    pub(super) waiting: HashMap<u64, Responder>,
    /// Each `run` that watches over the daemon, with its agent.
    pub(super) attendants: HashMap<u64, (Option<Address>, Arc<UnixStream>)>,
    pub(super) stop_asked: Option<time::Instant>,
    store: Store,
    inbox: Receiver<Event>,
    wake_at_ms: Option<u64>,
    own_reply: Option<Reply>,
    // Last, so that it is held until the store is closed.
    lock: Arc<Lock>,
}

impl Engine {
    pub(super) fn open(
        home: &Home,
        component: &Component,
        lock: Arc<Lock>,
        events: Sender<Event>,
        inbox: Receiver<Event>,
    ) -> Result<Self, Problem> {
        let mut engine = Self {
            peerage: Peerage::new(component)?,
            clock: Clock::default(),
            sources: Sources::new(home.clone(), events.clone()),
            terminals: Terminals::new(events),
            channels: Channels::default(),
            waiting: HashMap::new(),
            attendants: HashMap::new(),
            stop_asked: None,
            store: Store::open(&home.store())?,
            inbox,
            wake_at_ms: None,
            own_reply: None,
            lock,
        };
        engine.peerage.open(&Options::for_all_actions())?;
        for declaration in engine.terminals.declarations() {
            engine.peerage.declare(&declaration)?;
        }
        engine.sources.refresh(&mut engine.peerage)?;
        match engine.own_call(&Request::Ready)? {
            Some(Reply::Refused(problem)) => Err(crate::files::located(&home.store(), problem)),
            _ => Ok(engine),
        }
    }

    /// Serves until it is stopped. After a trap, the next daemon finds all that was answered.
    pub(super) fn run(mut self) -> Result<(), Problem> {
        let served = self.serve().map_err(Problem::from);
        match &served {
            Ok(()) => self.attendants.values().for_each(|(_, line)| drop(wire::send(&**line, &()))),
            Err(problem) => {
                let reason = format!("{}; nothing stored is lost, so try again", problem.reason);
                for (_, responder) in self.waiting.drain() {
                    responder.answer::<()>(Err(Problem::new(&problem.code, &reason)));
                }
                // The connections' threads end with the process.
                std::thread::sleep(STOP_CHECK * 10);
            }
        }
        served
    }

    fn serve(&mut self) -> Result<(), Error> {
        while !self.may_stop()? {
            let longest = if self.stop_asked.is_some() { STOP_CHECK } else { IDLE_CHECK };
            let due_in = self.wake_at_ms.map_or(longest, |at| self.clock.until(at).min(longest));
            match self.inbox.recv_timeout(due_in) {
                Ok(Event::Orphaned) => break,
                Ok(event) => self.handle(event)?,
                Err(_) if self.lock.is_orphaned() => break,
                Err(_) => {
                    self.sources.refresh_now_and_then(&mut self.peerage)?;
                    self.tick()?;
                }
            }
        }
        Ok(())
    }

    fn may_stop(&mut self) -> Result<bool, Error> {
        let Some(asked) = self.stop_asked else { return Ok(false) };
        let is_writing = match self.own_call(&Request::Status)? {
            Some(Reply::Status(status)) => {
                status.pending.iter().any(|it| it.reason.as_deref() == Some("delivering"))
            }
            _ => false,
        };
        // The first moment lets the answer to `stop` reach its caller.
        Ok(asked.elapsed() > if is_writing { STOP_PATIENCE } else { STOP_CHECK })
    }

    fn handle(&mut self, event: Event) -> Result<(), Error> {
        match event {
            Event::Visit(visit) => self.receive(*visit),
            Event::Left(ticket) => self.see_off(ticket),
            Event::Performed(effect, outcome) => self.complete(effect, &outcome),
            Event::Looked { server, looks } => {
                for (effect, binding, mut outcome) in looks {
                    if let Outcome::Seen(view) = &mut outcome {
                        view.channel_open = self.channels.is_open(&binding);
                    }
                    self.complete(effect, &outcome)?;
                }
                self.terminals.finished(&server);
                Ok(())
            }
            Event::Fetched(goal, status) => {
                self.sources.take_status(&mut self.peerage, &goal, status)
            }
            Event::Orphaned => Ok(()),
        }
    }

    fn see_off(&mut self, ticket: u64) -> Result<(), Error> {
        let step = match self.attendants.remove(&ticket) {
            Some((Some(agent), _)) => self.peerage.changed(self.clock.now(), &agent)?,
            None if self.waiting.contains_key(&ticket) => {
                self.peerage.cancel(self.clock.now(), ticket)?
            }
            _ => return Ok(()),
        };
        self.follow(step)
    }

    fn tick(&mut self) -> Result<(), Error> {
        let step = self.peerage.tick(self.clock.now())?;
        self.follow(step)
    }

    fn complete(&mut self, effect: u64, outcome: &Outcome) -> Result<(), Error> {
        let step = self.peerage.complete(self.clock.now(), effect, outcome)?;
        self.follow(step)
    }

    pub(super) fn call(
        &mut self,
        ticket: u64,
        caller: Caller,
        request: &Request,
    ) -> Result<(), Error> {
        let step = self.peerage.call(&Call { ticket, now: self.clock.now(), caller }, request)?;
        self.follow(step)
    }

    /// For calls that need nothing but the store, and so are answered at once.
    fn own_call(&mut self, request: &Request) -> Result<Option<Reply>, Error> {
        self.call(OWN_TICKET, Caller::operator(), request)?;
        Ok(self.own_reply.take())
    }

    /// Passes on answers, hands out terminal effects, and performs the store's until none is left.
    fn follow(&mut self, mut step: Step) -> Result<(), Error> {
        let mut for_store = VecDeque::new();
        loop {
            self.wake_at_ms = step.wake_at_ms;
            for answer in step.answers {
                match self.waiting.remove(&answer.ticket) {
                    Some(responder) => responder.answer(Ok(answer.reply)),
                    None => self.own_reply = Some(answer.reply),
                }
            }
            for Effect { id, action } in step.effects {
                match action {
                    Action::Commit(_) | Action::Fetch(_) | Action::Scan(_) => {
                        for_store.push_back((id, action));
                    }
                    Action::Submit(order) => self.terminals.aside(id, self.channels.submit(order)),
                    action => self.terminals.perform(id, action),
                }
            }
            self.terminals.start_looks();
            let Some((id, action)) = for_store.pop_front() else { return Ok(()) };
            let outcome = self.store.perform(&action);
            step = self.peerage.complete(self.clock.now(), id, &outcome)?;
        }
    }
}
