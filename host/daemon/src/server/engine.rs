//! The one thread that runs the driver: it waits for events, and passes answers on.

use std::collections::HashMap;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender};
use std::time::{Duration, Instant};

use peerage_host::{
    Address, Ancestor, Caller, Component, Driver, Error, Identity, Lineage, Output, Peerage,
    Problem, Reply, Request, Summary,
};

use super::bindings::rename;
use super::connections::{Connections, Incoming, Responder};
use super::links::{LinkCall, Links};
use super::lock::Lock;
use super::log::log;
use super::notices::Notices;
use super::requests::judged;
use super::sources::Sources;
use super::store::{Records, Store};
use super::terminals::Terminals;
use super::upkeep::Upkeep;
use super::watcher::Watcher;
use crate::build_id::BuildId;
use crate::home::Home;
use crate::{files, wire};

/// How long a stop waits for a write that is under way, which it would leave in doubt.
pub const STOP_TIMEOUT: Duration = Duration::from_secs(5);

pub enum Event {
    Request(Box<Incoming>),
    /// The client has closed the connection of this number.
    HungUp(u64),
    /// The terminals have an outcome for the driver.
    JobFinished,
    /// LoopX has answered for this goal.
    Fetched(String, Result<Vec<u8>, Problem>),
    FilesChanged,
    LinkCall(Box<LinkCall>),
    LinksChanged,
    RegistrarEnded,
    Terminate,
}

impl Event {
    /// Tells a caller that its request was not begun, and is for the next daemon.
    pub fn turn_away(self) {
        if let Self::Request(incoming) = self {
            let ending = Problem::new(wire::DAEMON_ENDING, "the daemon is ending; try again");
            incoming.responder.answer::<()>(Err(ending));
        }
    }
}

/// A call that the component has not answered.
struct PendingCall {
    connection: u64,
    responder: Responder,
    /// The request, if the daemon's own records follow its success.
    changes_names: Option<Request>,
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
    pub(super) driver: Driver<Store, Terminals>,
    pub(super) sources: Sources,
    /// By ticket.
    pending: HashMap<u64, PendingCall>,
    /// The ticket of each connection's pending call.
    tickets: HashMap<u64, u64>,
    /// Each `run` that watches over the daemon, with its agent.
    pub(super) attendants: HashMap<u64, (Option<Address>, Arc<UnixStream>)>,
    pub(super) stop: Option<Stop>,
    pub(super) cache_fault: Option<Problem>,
    pub(super) links: Links,
    notices: Notices,
    inbox: Receiver<Event>,
    // Last, so that the lock is held until the store is closed.
    upkeep: Upkeep,
}

/// For the callers of a daemon that ends over this problem.
fn with_advice(problem: &Problem) -> Problem {
    Problem::new(&problem.code, format!("{}; nothing stored is lost, so try again", problem.reason))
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
        let terminals = Terminals::new(home, events.clone());
        let mut engine = Self {
            home: home.clone(),
            driver: Driver::new(Peerage::new(component)?, Store::open(&home.store())?, terminals),
            links: Links::new(component, events.clone()),
            sources: Sources::new(home.clone(), watcher.clone(), events),
            pending: HashMap::new(),
            tickets: HashMap::new(),
            attendants: HashMap::new(),
            stop: None,
            cache_fault: None,
            notices: Notices::new(home),
            inbox,
            upkeep: Upkeep::new(home.clone(), lock, watcher, connections),
        };
        engine.open_exchange()?;
        engine.upkeep.listen()?;
        Ok(engine)
    }

    fn open_exchange(&mut self) -> Result<(), Problem> {
        self.driver.open_exchange()?;
        self.sources.configure_new_exchange(self.driver.peerage())?;
        if let Reply::Refused(problem) = self.driver.call(&Caller::operator(), &Request::Ready)? {
            return Err(files::located(&self.home.store(), problem));
        }
        for binding in self.driver.terminals().bindings.running() {
            let ancestors = vec![Ancestor { process: binding.process, command: Vec::new() }];
            let lineage = Lineage { ancestors, complete: true, marked: false };
            if self.driver.peerage().identify(&lineage)? == Identity::Operator {
                log!("binding {}/{} again", binding.agent.goal, binding.agent.agent);
                self.own_call(&Request::Bind { binding })?;
            }
        }
        Ok(self.carry_links().map(drop)?)
    }

    /// Serves until it is stopped. After a trap, the next daemon finds all that was answered.
    pub(super) fn run(mut self) -> Result<(), Problem> {
        let served = self.serve();
        let has_lost_home = self.upkeep.has_lost_home();
        if has_lost_home {
            super::log::end();
            self.driver.store().abandon();
        } else if served.is_ok() {
            let _ = self.driver.store().recover();
        }
        match &served {
            Ok(()) => log!("stopped"),
            Err(problem) => {
                log!("ended: {}", problem.reason);
                self.fail_pending(&with_advice(problem));
            }
        }
        if self.stop.is_some_and(|stop| stop.is_final) {
            self.attendants.values().for_each(|(_, line)| drop(wire::send(&**line, &())));
        }
        // Closing the store takes time, in which no request may be left in the queue.
        let inbox = std::mem::replace(&mut self.inbox, std::sync::mpsc::channel().1);
        inbox.try_iter().for_each(Event::turn_away);
        drop(inbox);
        if has_lost_home { Ok(()) } else { served }
    }

    fn fail_pending(&mut self, problem: &Problem) {
        self.tickets.clear();
        self.links.waiters.clear();
        for (_, call) in self.pending.drain() {
            call.responder.answer::<()>(Err(problem.clone()));
        }
    }

    fn serve(&mut self) -> Result<(), Problem> {
        while !self.may_stop()? {
            let tick_in = self.driver.tick_in();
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
            self.follow()?;
        }
        Ok(())
    }

    fn may_stop(&mut self) -> Result<bool, Error> {
        let Some(Stop { deadline, .. }) = self.stop else { return Ok(false) };
        let summary = self.driver.query::<Summary>(&Caller::operator(), &Request::Overview);
        let is_writing = judged(summary)?.is_ok_and(|summary| summary.writing > 0);
        self.follow()?;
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
            Event::HungUp(connection) => self.hung_up(connection)?,
            Event::JobFinished => {}
            Event::Fetched(goal, status) => {
                self.sources.take_status(self.driver.peerage(), &goal, status)?;
            }
            Event::FilesChanged => self.upkeep.note_change(),
            Event::LinkCall(call) => self.take_link_call(*call)?,
            Event::LinksChanged => drop(self.carry_links()?),
            Event::RegistrarEnded => {
                self.links.has_registrar = false;
                self.carry_links()?;
            }
            Event::Terminate => drop(self.stop.get_or_insert(Stop::new(false))),
        }
        Ok(())
    }

    /// Puts back what was taken from the home, or fails if this daemon cannot go on there.
    fn check_home(&mut self) -> Result<(), Problem> {
        self.upkeep.repair()?;
        self.driver.terminals().bindings.save_if_missing();
        if self.driver.store().recover()? == Records::Other {
            let reason = format!("{} was replaced during this call", self.home.store().display());
            let replaced = Problem::new("store_replaced", format!("{reason}; make the call again"));
            self.fail_pending(&replaced);
            self.open_exchange()?;
        }
        Ok(())
    }

    fn tick(&mut self) -> Result<(), Problem> {
        let is_busy = self.driver.tick_in().is_some() || !self.pending.is_empty();
        if self.upkeep.take_due_check() {
            self.check_home()?;
            // With nothing pending, the next request is soon enough.
            if is_busy {
                self.sources.refresh(self.driver.peerage())?;
                self.announce_notices()?;
            }
        }
        Ok(self.driver.queue_event(Peerage::tick)?)
    }

    pub(super) fn announce_notices(&mut self) -> Result<(), Error> {
        let summary = self.driver.query::<Summary>(&Caller::operator(), &Request::Overview);
        judged(summary)?.iter().for_each(|it| self.notices.announce(&it.notices));
        Ok(())
    }

    fn hung_up(&mut self, connection: u64) -> Result<(), Error> {
        match (self.attendants.remove(&connection), self.tickets.get(&connection)) {
            // Its agent has probably ended, and a look puts that on record.
            (Some((Some(agent), _)), _) => {
                self.driver.queue_event(|it, now| it.changed(now, &agent))?;
                let Address { goal, agent } = agent;
                self.own_call(&Request::Observe { agent: format!("{goal}/{agent}"), excerpt: None })
            }
            (_, Some(&ticket)) => self.driver.queue_event(|it, now| it.cancel(now, ticket)),
            _ => Ok(()),
        }
    }

    /// Gives the component a client's call.
    pub(super) fn call(
        &mut self,
        connection: u64,
        responder: Responder,
        caller: Caller,
        request: Request,
    ) -> Result<(), Error> {
        let ticket = match self.driver.queue_call(caller, &request).map_err(Problem::from) {
            Ok(ticket) => ticket,
            Err(problem) => {
                responder.answer::<()>(Err(with_advice(&problem)));
                return Err(problem.into());
            }
        };
        let changes_names =
            Some(request).filter(|it| matches!(it, Request::Bind { .. } | Request::Rename { .. }));
        self.pending.insert(ticket, PendingCall { connection, responder, changes_names });
        self.tickets.insert(connection, ticket);
        Ok(())
    }

    /// Makes a call of the daemon's own, whose answer is dropped.
    pub(super) fn own_call(&mut self, request: &Request) -> Result<(), Error> {
        self.driver.queue_call(Caller::operator(), request)?;
        self.follow()
    }

    fn answer(&mut self, ticket: u64, reply: Reply, output: Option<Output>) {
        if let Some(waiter) = self.links.waiters.remove(&ticket) {
            return drop(waiter.send((reply, output)));
        }
        let Some(call) = self.pending.remove(&ticket) else { return };
        // A goal's first guest makes this node the owner of a link.
        if matches!(output, Some(Output::AdmitGuest(_) | Output::ShareGoal(_))) {
            self.links.note_change();
        }
        self.tickets.remove(&call.connection);
        let bindings = &mut self.driver.terminals().bindings;
        match call.changes_names.filter(|_| matches!(reply, Reply::Done(_))) {
            Some(Request::Bind { binding }) => bindings.remember(&binding),
            Some(Request::Rename { change, cursor: None }) => {
                bindings.rename(&change);
                let attended = self.attendants.values_mut().filter_map(|(agent, _)| agent.as_mut());
                attended.for_each(|agent| rename(agent, &change));
            }
            _ => {}
        }
        call.responder.answer(Ok(output.map_or(wire::Answer::Reply(reply), wire::Answer::Output)));
    }

    /// Performs effects until none waits. No answer waits for a later commit.
    pub(super) fn follow(&mut self) -> Result<(), Error> {
        loop {
            while let Some((ticket, reply, output)) = self.driver.take_answer() {
                self.answer(ticket, reply, output);
            }
            if !self.driver.perform_next()? {
                return Ok(());
            }
        }
    }
}
