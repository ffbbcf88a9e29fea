//! The one thread that talks to the component: events go in, and effects are handed out.

use std::collections::{HashMap, VecDeque};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use peerage_host::{
    Action, Address, Ancestor, Binding, Call, Caller, Clock, Component, Effect, Error, Identity,
    Lineage, Options, Outcome, Output, OutputReader, Peerage, Problem, Reply, Request, Step,
};

use super::bindings::Bindings;
use super::channels::Channels;
use super::connections::{Connections, Incoming, Responder};
use super::lock::Lock;
use super::log::log;
use super::sources::Sources;
use super::store::{Records, Store};
use super::terminals::{Finished, Terminals};
use super::upkeep::Upkeep;
use super::watcher::Watcher;
use crate::build_id::BuildId;
use crate::home::Home;
use crate::{files, wire};

/// How long a stop waits for a write that is under way, which it would leave in doubt.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(5);

pub enum Event {
    Request(Box<Incoming>),
    /// The client with this ticket has closed its connection.
    HungUp(u64),
    Terminal {
        generation: u64,
        finished: Finished,
    },
    /// LoopX has answered for this goal.
    Fetched(String, Result<Vec<u8>, Problem>),
    FilesChanged,
    Terminate,
}

/// A call that the component has not answered.
pub struct PendingCall {
    pub responder: Responder,
    pub binds: Option<Binding>,
}

pub struct Stop {
    deadline: Instant,
    /// A person asked for it, so no `run` starts another daemon.
    is_final: bool,
}

impl Stop {
    pub fn new(is_final: bool) -> Self {
        Self { deadline: Instant::now() + STOP_TIMEOUT, is_final }
    }
}

pub struct Engine {
    pub(super) home: Home,
    pub(super) peerage: Peerage,
    pub(super) sources: Sources,
    pub(super) terminals: Terminals,
    pub(super) channels: Channels,
    pub(super) bindings: Bindings,
    pub(super) pending: HashMap<u64, PendingCall>,
    /// Each `run` that watches over the daemon, with its agent.
    pub(super) attendants: HashMap<u64, (Option<Address>, Arc<UnixStream>)>,
    pub(super) stop: Option<Stop>,
    pub(super) cache_fault: Option<Problem>,
    clock: Clock,
    store: Store,
    inbox: Receiver<Event>,
    wake_at_ms: Option<u64>,
    /// The daemon's own calls count down from the top, and those of clients up from zero.
    own_ticket: u64,
    own_reply: Option<Reply>,
    own_output: Option<Output>,
    readers: HashMap<u64, OutputReader>,
    // Last, so that the lock is held until the store is closed.
    upkeep: Upkeep,
}

impl Engine {
    pub(super) fn open(
        home: &Home,
        component: &Component,
        lock: Lock,
        build: BuildId,
        events: Sender<Event>,
        inbox: Receiver<Event>,
    ) -> Result<Self, Problem> {
        let watcher = Watcher::start(events.clone());
        let connections = Connections::new(build, events.clone());
        let mut engine = Self {
            home: home.clone(),
            peerage: Peerage::new(component)?,
            sources: Sources::new(home.clone(), watcher.clone(), events.clone()),
            terminals: Terminals::new(peerage_providers::all(), events),
            channels: Channels::default(),
            bindings: Bindings::read(home),
            pending: HashMap::new(),
            attendants: HashMap::new(),
            stop: None,
            cache_fault: None,
            clock: Clock::default(),
            store: Store::open(&home.store())?,
            inbox,
            wake_at_ms: None,
            own_ticket: u64::MAX,
            own_reply: None,
            own_output: None,
            readers: HashMap::new(),
            upkeep: Upkeep::new(home.clone(), lock, watcher, connections),
        };
        engine.open_exchange()?;
        engine.upkeep.listen()?;
        Ok(engine)
    }

    fn open_exchange(&mut self) -> Result<(), Problem> {
        self.peerage.open(&Options::for_all_actions())?;
        for declaration in self.terminals.declarations() {
            self.peerage.declare(&declaration)?;
        }
        self.sources.configure_new_exchange(&mut self.peerage)?;
        if let Some(Reply::Refused(problem)) = self.own_call(&Request::Ready)? {
            return Err(files::located(&self.home.store(), problem));
        }
        for binding in self.bindings.running() {
            let ancestors = vec![Ancestor { process: binding.process, command: Vec::new() }];
            let lineage = Lineage { ancestors, complete: true, marked: false };
            if self.peerage.identify(&lineage)? == Identity::Operator {
                log!("binding {}/{} again", binding.agent.goal, binding.agent.agent);
                self.own_call(&Request::Bind { binding })?;
            }
        }
        Ok(())
    }

    /// Serves until it is stopped. After a trap, the next daemon finds all that was answered.
    pub(super) fn run(mut self) -> Result<(), Problem> {
        let served = self.serve();
        let has_lost_home = self.upkeep.has_lost_home();
        if has_lost_home {
            super::log::end();
            self.store.abandon();
        } else if served.is_ok() {
            let _ = self.store.recover();
        }
        match &served {
            Ok(()) => log!("stopped"),
            Err(problem) => {
                log!("ended: {}", problem.reason);
                self.fail_pending(problem);
            }
        }
        if self.stop.is_some_and(|stop| stop.is_final) {
            self.attendants.values().for_each(|(_, line)| drop(wire::send(&**line, &())));
        }
        for event in self.inbox.try_iter() {
            if let Event::Request(incoming) = event {
                let ending = Problem::new(wire::DAEMON_ENDING, "the daemon is ending; try again");
                incoming.responder.answer::<()>(Err(ending));
            }
        }
        if has_lost_home { Ok(()) } else { served }
    }

    fn fail_pending(&mut self, problem: &Problem) {
        let reason = format!("{}; nothing stored is lost, so try again", problem.reason);
        for (_, call) in self.pending.drain() {
            call.responder.answer::<()>(Err(Problem::new(&problem.code, &reason)));
        }
    }

    fn serve(&mut self) -> Result<(), Problem> {
        while !self.may_stop()? {
            let tick_in = self.wake_at_ms.map(|at| self.clock.until(at));
            let deadlines = [self.upkeep.due_at(), self.stop.as_ref().map(|stop| stop.deadline)];
            let others = deadlines.into_iter().flatten();
            let others = others.map(|at| at.saturating_duration_since(Instant::now()));
            let event = match others.chain(tick_in).min() {
                Some(due_in) => self.inbox.recv_timeout(due_in).ok(),
                None => self.inbox.recv().ok(),
            };
            match event {
                Some(event) => self.handle(event)?,
                None => self.tick()?,
            }
        }
        Ok(())
    }

    fn may_stop(&mut self) -> Result<bool, Error> {
        let Some(Stop { deadline, .. }) = self.stop else { return Ok(false) };
        self.own_call(&Request::Overview)?;
        let is_writing =
            matches!(self.own_output.take(), Some(Output::Overview(it)) if it.writing > 0);
        Ok(!is_writing || Instant::now() >= deadline)
    }

    fn handle(&mut self, event: Event) -> Result<(), Problem> {
        match event {
            Event::Request(incoming) => match self.check_home() {
                Ok(()) => self.receive(*incoming)?,
                Err(problem) => {
                    incoming.responder.answer::<()>(Err(problem.clone()));
                    return Err(problem);
                }
            },
            Event::HungUp(ticket) => self.hung_up(ticket)?,
            Event::Terminal { generation, finished } => {
                if generation == self.terminals.generation() {
                    self.take_outcomes(finished)?;
                }
            }
            Event::Fetched(goal, status) => {
                self.sources.take_status(&mut self.peerage, &goal, status)?;
            }
            Event::FilesChanged => self.upkeep.note_change(),
            Event::Terminate => drop(self.stop.get_or_insert(Stop::new(false))),
        }
        Ok(())
    }

    /// Puts back what was taken from the home, or fails if this daemon cannot go on there.
    fn check_home(&mut self) -> Result<(), Problem> {
        self.upkeep.repair()?;
        self.bindings.save_if_missing();
        if self.store.recover()? == Records::Other {
            let reason = format!("{} was replaced during this call", self.home.store().display());
            let replaced = Problem::new("store_replaced", format!("{reason}; make the call again"));
            for (_, call) in self.pending.drain() {
                call.responder.answer::<()>(Err(replaced.clone()));
            }
            self.terminals.reset();
            self.open_exchange()?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<(), Problem> {
        let is_busy = self.wake_at_ms.is_some() || !self.pending.is_empty();
        if self.upkeep.take_due_check() {
            self.check_home()?;
            // With nothing pending, the next request is soon enough.
            if is_busy {
                self.sources.refresh(&mut self.peerage)?;
            }
        }
        let step = self.peerage.tick(self.clock.now())?;
        Ok(self.follow(step)?)
    }

    fn take_outcomes(&mut self, finished: Finished) -> Result<(), Error> {
        match finished {
            Finished::Effect(effect, outcome) => self.complete(effect, &outcome),
            Finished::Looks { server, looks } => {
                for (effect, binding, mut outcome) in looks {
                    if let Outcome::Seen(view) = &mut outcome {
                        view.channel_open = self.channels.is_open(&binding);
                    }
                    self.complete(effect, &outcome)?;
                }
                self.terminals.finished(&server);
                Ok(())
            }
        }
    }

    fn hung_up(&mut self, ticket: u64) -> Result<(), Error> {
        let step = match self.attendants.remove(&ticket) {
            Some((Some(agent), _)) => self.peerage.changed(self.clock.now(), &agent)?,
            None if self.pending.contains_key(&ticket) => {
                self.peerage.cancel(self.clock.now(), ticket)?
            }
            _ => return Ok(()),
        };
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
        self.readers.extend(request.output_reader().map(|reader| (ticket, reader)));
        self.follow(step)
    }

    /// A call that needs nothing but the store is answered at once. Any later answer is dropped.
    pub(super) fn own_call(&mut self, request: &Request) -> Result<Option<Reply>, Error> {
        (self.own_ticket, self.own_reply) = (self.own_ticket - 1, None);
        self.call(self.own_ticket, Caller::operator(), request)?;
        Ok(self.own_reply.take())
    }

    fn answer(&mut self, ticket: u64, reply: Reply) -> Result<(), Error> {
        let reader = self.readers.remove(&ticket).filter(|_| matches!(reply, Reply::Done(_)));
        let output = reader.map(|read| read(&mut self.peerage, ticket)).transpose()?;
        match self.pending.remove(&ticket) {
            Some(PendingCall { responder, binds }) => {
                if let (Some(binding), Reply::Done(_)) = (binds, &reply) {
                    self.bindings.remember(&binding);
                }
                responder
                    .answer(Ok(output.map_or(wire::Answer::Reply(reply), wire::Answer::Output)));
            }
            None if ticket == self.own_ticket => {
                (self.own_reply, self.own_output) = (Some(reply), output)
            }
            None => {}
        }
        Ok(())
    }

    /// Passes on answers, hands out terminal effects, and performs the store's until none is left.
    fn follow(&mut self, mut step: Step) -> Result<(), Error> {
        let mut for_store = VecDeque::new();
        loop {
            self.wake_at_ms = step.wake_at_ms;
            for answer in step.answers {
                self.answer(answer.ticket, answer.reply)?;
            }
            for Effect { id, action } in step.effects {
                if let Action::Look(binding) = &action {
                    self.bindings.remember(binding);
                }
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
