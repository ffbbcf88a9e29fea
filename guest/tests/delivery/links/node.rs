//! One node: an exchange with a store, two clocks and some panes.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use peerage_guest::exchange::{Exchange, Output, Request};
use peerage_guest::registry::Registry;
use peerage_guest::wit::*;

use crate::pane::{Deed, Input, Pane, Shows};
use crate::reporter::Hooks;
use crate::world::{Fate, binding, caller, on_store, open};

pub const GOAL: &str = "one";
pub const AGENTS: [&str; 3] = ["a", "b", "c"];
const REGISTRY: &str = r#"{"version":1,"goal":"one","agents":["a","b","c"]}"#;

/// A message's text that was written to an agent.
pub struct Paste {
    pub agent: String,
    pub text: String,
}

pub struct Node {
    pub now: Instant,
    pub panes: BTreeMap<String, Pane>,
    /// The processes that are known to be bound, and so can call.
    pub bound: Vec<Process>,
    pub store: BTreeMap<String, String>,
    pub effects: VecDeque<Effect>,
    pub wake_at_ms: Option<u64>,
    /// The guest whose frames it takes too.
    pub guest: Option<String>,
    /// What has happened, until the network takes it.
    pub frames: Vec<Frame>,
    pub pastes: Vec<Paste>,
    /// The texts that agents took as prompts, each with its turn's final text.
    pub taken: Vec<(String, Option<String>)>,
    pub answers: Vec<(u64, Request, Result<Output, Problem>)>,
    is_owner: bool,
    exchange: Exchange,
    calls: BTreeMap<u64, Request>,
    tickets: u64,
}

pub fn operator() -> Caller {
    caller(Identity::Operator, GOAL)
}

pub fn agent(name: &str) -> Caller {
    caller(Identity::Agent(Address { goal: GOAL.into(), agent: name.into() }), GOAL)
}

/// Only the owner has a registry of its own.
fn start(seed: u64, is_owner: bool) -> Exchange {
    let registry = Rc::<RefCell<Registry>>::default();
    if is_owner {
        registry.borrow_mut().load(GOAL, REGISTRY.as_bytes(), None, 0).unwrap();
    }
    let mut exchange = open(&registry, seed, false);
    let limits =
        [("activity_window_seconds", 2), ("max_pending_per_target", 6), ("max_chain_depth", 1_000)];
    exchange.set_limits(&limits.map(|(name, value)| Limit { name: name.into(), value })).unwrap();
    exchange
}

impl Node {
    pub fn new(seed: u64, is_owner: bool, wall_ms: i64) -> Self {
        let (panes, store, effects, wake_at_ms, guest, frames, pastes, taken, answers, calls) =
            Default::default();
        let (now, exchange) = (Instant { monotonic_ms: 0, wall_ms }, start(seed, is_owner));
        Self {
            now,
            panes,
            bound: Vec::new(),
            store,
            effects,
            wake_at_ms,
            guest,
            frames,
            pastes,
            taken,
            answers,
            is_owner,
            exchange,
            calls,
            tickets: 0,
        }
    }

    /// Everything in memory is lost. Its agents go on.
    pub fn crash(&mut self, seed: u64, monotonic_ms: u64) {
        (self.effects, self.calls) = Default::default();
        (self.exchange, self.now.monotonic_ms) = (start(seed, self.is_owner), monotonic_ms);
        self.take_frames();
    }

    pub fn set_limits(&mut self, limits: &[Limit]) {
        self.exchange.set_limits(limits).unwrap();
    }

    pub fn take_frames(&mut self) {
        for guest in [None].into_iter().chain(self.guest.clone().map(Some)) {
            self.call(
                operator(),
                Request::TakeFrames { goal: GOAL.into(), guest, timeout_ms: u64::MAX },
            );
        }
    }

    pub fn call(&mut self, caller: Caller, request: Request) -> u64 {
        self.tickets += 1;
        let ticket = self.tickets;
        self.calls.insert(ticket, request.clone());
        self.exchange.call(Call { ticket, now: self.now, caller }, request).unwrap();
        self.poll();
        ticket
    }

    /// Makes a call that needs no other node.
    pub fn ask(&mut self, request: Request) -> Output {
        let ticket = self.call(operator(), request);
        self.drain();
        self.take_answer(ticket).unwrap().unwrap()
    }

    pub fn take_answer(&mut self, ticket: u64) -> Option<Result<Output, Problem>> {
        let at = self.answers.iter().position(|(other, ..)| *other == ticket)?;
        Some(self.answers.remove(at).2)
    }

    pub fn tick(&mut self) {
        if self.wake_at_ms.is_some_and(|at| at <= self.now.monotonic_ms) {
            self.exchange.tick(self.now).unwrap();
            self.poll();
        }
    }

    fn poll(&mut self) {
        let step = self.exchange.poll();
        self.wake_at_ms = step.wake_at_ms;
        self.effects.extend(step.effects);
        let mut again = Vec::new();
        for Answer { ticket, reply } in step.answers {
            let output = match reply {
                Reply::Refused(problem) => Err(problem),
                reply => Ok(self.exchange.take_output(ticket, Ok).unwrap_or(Output::Reply(reply))),
            };
            match (self.calls.remove(&ticket).expect("a call is answered once"), output) {
                (request, Ok(Output::Frames(frames))) => {
                    self.frames.extend(frames);
                    again.push(request);
                }
                (request @ Request::TakeFrames { .. }, Err(it)) if it.code == "store_failed" => {
                    again.push(request)
                }
                (Request::ReceiveFrames { .. } | Request::Report(_), _) => {}
                (Request::Bind(binding), Ok(_)) => self.bound.push(binding.process),
                (Request::Bind(binding), Err(_)) => {
                    self.panes.retain(|_, pane| pane.process != binding.process);
                }
                (request, output) => self.answers.push((ticket, request, output)),
            }
        }
        for request in again {
            self.call(operator(), request);
        }
    }

    pub fn start_agent(&mut self, name: &str, pid: u32) {
        let mut pane = Pane::new(pid);
        pane.reporter.hooks = Hooks::WithIds;
        self.panes.insert(name.into(), pane);
        self.bind(name);
    }

    pub fn bind(&mut self, name: &str) {
        self.call(operator(), Request::Bind(binding(GOAL, name, self.panes[name].process).into()));
    }

    pub fn can_call(&self, name: &str) -> bool {
        self.panes.get(name).is_some_and(|pane| self.bound.contains(&pane.process))
    }

    pub fn stop_agent(&mut self, name: &str) {
        if let Some(pane) = self.panes.remove(name) {
            self.exchange.exited(self.now, pane.process, ExitStatus::Code(0)).unwrap();
            self.poll();
        }
    }

    pub fn end_turn(&mut self, name: &str) {
        let Some(pane) = self.panes.get_mut(name) else { return };
        pane.show(Shows::Idle);
        if let Some(report) = pane.reporter.end(false) {
            self.call(agent(name), Request::Report(report));
        }
    }

    /// Performs the oldest effect. Only the store fails.
    pub fn perform(&mut self, fate: Fate) {
        let Some(Effect { id, action }) = self.effects.pop_front() else { return };
        let outcome = match (&action, fate) {
            (Action::Look(binding), _) => match self.pane_of(binding) {
                Some(pane) => Outcome::Seen(pane.view(0, 0)),
                None => Outcome::Gone,
            },
            (Action::Paste(order), _) => self.write(order, Input::Paste(Rc::from(&*order.text))),
            (Action::Enter(order), _) => self.write(order, Input::Enter { by_person: false }),
            (_, Fate::Fails) => Outcome::Failed("refused".into()),
            (_, Fate::LostAfter) => {
                on_store(&mut self.store, &action);
                Outcome::Uncertain("lost".into())
            }
            _ => on_store(&mut self.store, &action),
        };
        self.exchange.complete(self.now, id, outcome).unwrap();
        self.poll();
    }

    pub fn drain(&mut self) {
        for _ in 0..10_000 {
            self.perform(Fate::Works);
            if self.effects.is_empty() {
                return;
            }
        }
        panic!("the effects do not come to an end");
    }

    fn pane_of(&mut self, binding: &Binding) -> Option<&mut Pane> {
        self.panes.get_mut(&binding.agent.agent).filter(|pane| pane.process == binding.process)
    }

    fn write(&mut self, order: &WriteOrder, input: Input) -> Outcome {
        let name = &order.binding.agent.agent;
        let Some(pane) = self.pane_of(&order.binding) else { return Outcome::Gone };
        if pane.shows == Shows::Gate {
            return Outcome::Stale;
        }
        pane.unread.push_back(input);
        if let Some(Deed::Took(texts)) = pane.read().pop() {
            let report = pane.reporter.prompt(texts.join("\n")).unwrap();
            let turn = pane.reporter.turn();
            self.taken.extend(texts.iter().map(|text| (text.to_string(), turn.clone())));
            self.call(agent(name), Request::Report(report));
        }
        self.pastes.extend(
            (!order.text.is_empty())
                .then(|| Paste { agent: name.clone(), text: order.text.clone() }),
        );
        Outcome::Done
    }
}
