//! The host: a store, panes and two clocks around one exchange. It checks no stamp and no process,
//! so every protection is the guest's own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use peerage_guest::exchange::{Exchange, Output, Request};
use peerage_guest::registry::Registry;
use peerage_guest::screen::Profiles;
use peerage_guest::wit::*;

use crate::audit::{Audit, Stroke, invariant};
use crate::pane::{Deed, Input, PROFILE, Pane, Shows, id_in};
use crate::reporter::Hooks;

pub const AGENTS: [(&str, &str); 3] = [("one", "a"), ("one", "b"), ("two", "c")];
pub const EXPIRY_MS: u64 = 60_000;
/// After this long the guest gives up on a write.
const WRITE_PATIENCE_MS: u64 = 10_000;
const LOOK_PATIENCE_MS: u64 = 5_000;
/// And after this long on an agent that hangs, if its provider cannot tell.
const HANG_PATIENCE_MS: u64 = 12_000;
/// Far more than any one moment needs.
const MAX_EFFECTS: usize = 10_000;
const ONE: &str = r#"{"version":1,"goal":"one","agents":["a","b"],"work":[{"id":"w","claimed_by":"a","lease":"held"}]}"#;
const ONE_WITHOUT_B: &str = r#"{"version":1,"goal":"one","agents":["a"]}"#;
const TWO: &str = r#"{"version":1,"goal":"two","agents":["c"]}"#;

/// How an effect goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Works,
    Fails,
    /// A write finds that the screen has changed.
    Stale,
    /// The reply is lost, after it was done or before.
    LostAfter,
    LostBefore,
}

/// An effect on its way: asked for, then performed, then reported.
pub struct Flight {
    effect: Effect,
    asked_at: u64,
    /// What it writes, if anything.
    write: Option<(Stroke, WriteOrder)>,
    outcome: Option<Outcome>,
}

/// A call that has not been answered.
pub struct OpenCall {
    pub caller: Caller,
    pub request: Request,
    /// For a wait: the process that was bound when it began.
    pinned: Option<Process>,
}

pub struct World {
    /// The true time, which no crash sets back.
    pub time: u64,
    pub now: Instant,
    pub panes: BTreeMap<&'static str, Pane>,
    pub flights: Vec<Flight>,
    pub wake_at_ms: Option<u64>,
    pub audit: Audit,
    pub calls: BTreeMap<u64, OpenCall>,
    /// Calls that agents are about to make: hooks, and word that they have read their inbox.
    pub follow_ups: Vec<(Caller, Request)>,
    pub last_reply: Option<Reply>,
    exchange: Exchange,
    registry: Rc<RefCell<Registry>>,
    pub store: BTreeMap<String, String>,
    /// The process of each agent's last bind, unless another bind has been asked for since.
    bound: BTreeMap<String, Process>,
    tickets: u64,
    hands_over: bool,
    /// The stamp of the last look at each agent that the guest was given.
    stamps: BTreeMap<String, String>,
}

pub fn caller(identity: Identity, goal: &str) -> Caller {
    Caller { identity, acting_as: None, goal: None, default_goal: Some(goal.to_owned()) }
}

pub fn open(registry: &Rc<RefCell<Registry>>, seed: u64, hands_over: bool) -> Exchange {
    thread_local!(static PROFILES: Rc<RefCell<Profiles>> = {
        let mut profiles = Profiles::default();
        profiles.add(PROFILE.as_bytes()).unwrap();
        Rc::new(RefCell::new(profiles))
    });
    let channel = if hands_over { "hand-over" } else { "submit" };
    let actions =
        ["commit", "fetch", "scan", "look", "paste", "enter", channel].map(String::from).into();
    let mut exchange =
        Exchange::open(registry.clone(), PROFILES.with(Rc::clone), Options { seed, actions })
            .unwrap();
    let blank = String::new;
    let provider = Declaration {
        name: "simulated".into(),
        caller_proof: blank(),
        identifiers: blank(),
        states: blank(),
        sources: Vec::new(),
        max_lines: 0,
        writes: true,
        delivery_errors: Vec::new(),
        survives: blank(),
        pinned_waits: true,
        sequence: blank(),
        rollup: None,
        details: Vec::new(),
    };
    exchange.declare(provider).unwrap();
    let limits = [
        ("expiry_seconds", EXPIRY_MS / 1000),
        ("activity_window_seconds", 2),
        ("max_pending_per_target", 6),
    ];
    exchange.set_limits(&limits.map(|(name, value)| Limit { name: name.into(), value })).unwrap();
    exchange
}

pub fn on_store(store: &mut BTreeMap<String, String>, action: &Action) -> Outcome {
    let entry = |(key, value): (&String, &String)| Entry { key: key.clone(), value: value.clone() };
    match action {
        Action::Commit(changes) => {
            for Change { key, value } in changes.iter().cloned() {
                match value {
                    Some(value) => store.insert(key, value),
                    None => store.remove(&key),
                };
            }
            Outcome::Done
        }
        Action::Fetch(keys) => Outcome::Entries(
            keys.iter().filter_map(|key| store.get_key_value(key)).map(entry).collect(),
        ),
        Action::Scan(range) => {
            let mut found: Vec<_> =
                store.range(range.start.clone()..range.end.clone()).map(entry).collect();
            if range.reverse {
                found.reverse();
            }
            found.truncate(range.limit as usize);
            Outcome::Entries(found)
        }
        other => panic!("{other:?} is not for the store"),
    }
}

pub fn binding(goal: &str, agent: &str, process: Process) -> Binding {
    Binding {
        agent: Address { goal: goal.into(), agent: agent.into() },
        kind: Some("simulated".into()),
        provider: "simulated".into(),
        location: String::new(),
        session_ref: String::new(),
        process,
        keeper: None,
        folder: String::new(),
    }
}

pub fn as_agent(name: &str) -> Caller {
    let (goal, agent) = AGENTS.into_iter().find(|(_, agent)| *agent == name).unwrap();
    caller(Identity::Agent(Address { goal: goal.into(), agent: agent.into() }), goal)
}

impl World {
    pub fn new(seed: u64) -> Self {
        let registry = Rc::<RefCell<Registry>>::default();
        for (source, snapshot) in [("one", ONE), ("two", TWO)] {
            registry.borrow_mut().load(source, snapshot.as_bytes(), None, 0).unwrap();
        }
        Self {
            time: 0,
            now: Instant { monotonic_ms: 0, wall_ms: 1 << 40 },
            panes: BTreeMap::new(),
            flights: Vec::new(),
            wake_at_ms: None,
            audit: Audit::new(seed),
            calls: BTreeMap::new(),
            follow_ups: Vec::new(),
            last_reply: None,
            exchange: open(&registry, seed, seed % 2 == 1),
            hands_over: seed % 2 == 1,
            stamps: BTreeMap::new(),
            registry,
            store: BTreeMap::new(),
            bound: BTreeMap::new(),
            tickets: 0,
        }
    }

    /// All that the registry says.
    pub fn snapshot(&self) -> [String; 2] {
        let page = Page { cursor: None, size: None };
        let packet = |goal| {
            self.registry.borrow().packet_from_report(
                &caller(Identity::Operator, goal),
                &page,
                None,
                0,
            )
        };
        ["one", "two"].map(|goal| packet(goal).json)
    }

    pub fn register_b(&mut self, is_registered: bool) {
        let snapshot = if is_registered { ONE } else { ONE_WITHOUT_B };
        self.registry.borrow_mut().load("one", snapshot.as_bytes(), None, 0).unwrap();
        self.audit.unregistered = (!is_registered).then_some("b");
    }

    /// Everything in memory is lost, and the monotonic clock starts anew. What was performed stays done.
    pub fn crash(&mut self, down_ms: u64, monotonic_ms: u64) {
        self.audit.reports_lost |=
            self.panes.values().any(|pane| pane.reporter.hooks == Hooks::InOrder);
        self.flights.clear();
        self.calls.clear();
        self.audit.crashed();
        self.exchange = open(&self.registry, 0, self.hands_over);
        self.now.monotonic_ms = monotonic_ms;
        self.pass(down_ms);
    }

    pub fn pass(&mut self, ms: u64) {
        self.time += ms;
        self.now.monotonic_ms += ms;
        self.now.wall_ms += ms as i64;
        let is_newly_late = |flight: &&Flight| {
            (WRITE_PATIENCE_MS..WRITE_PATIENCE_MS + ms).contains(&(self.time - flight.asked_at))
        };
        for flight in self.flights.iter().filter(is_newly_late) {
            if let Some((_, order)) = &flight.write {
                self.audit.write_over(&order.binding.agent.agent, false);
            }
        }
        for (agent, _) in self.panes.iter().filter(|(_, pane)| pane.blind && pane.hung) {
            self.audit.note_for(agent, |truth| {
                truth.unseen_hang_ms += ms;
                truth.doubtful |= truth.unseen_hang_ms >= HANG_PATIENCE_MS;
            });
        }
        self.exchange.tick(self.now).unwrap();
        self.poll();
    }

    pub fn call(&mut self, caller: Caller, request: Request) {
        self.tickets += 1;
        self.audit.asked(&caller, &request);
        let pinned = match &request {
            Request::Wait { agent, .. } => self.bound.get(agent).copied(),
            _ => None,
        };
        let open = OpenCall { caller: caller.clone(), request: request.clone(), pinned };
        self.calls.insert(self.tickets, open);
        self.exchange.call(Call { ticket: self.tickets, now: self.now, caller }, request).unwrap();
        self.poll();
    }

    pub fn cancel(&mut self, ticket: u64) {
        self.exchange.cancel(self.now, ticket).unwrap();
        self.poll();
        let is_reading_store = self.flights.iter().any(|it| it.write.is_none());
        let is_waiting = self.calls.get(&ticket).is_some_and(|call| {
            matches!(
                call.request,
                Request::Wait { .. } | Request::Settle { .. } | Request::Collect { .. }
            )
        });
        invariant!(self.audit, "a cancelled wait ends", !is_waiting || is_reading_store);
    }

    pub fn bind(&mut self, (goal, agent): (&str, &str)) {
        let process = self.panes[agent].process;
        self.bound.retain(|name, bound| name != agent || *bound == process);
        let binding = binding(goal, agent, process);
        self.call(caller(Identity::Operator, goal), Request::Bind(binding.into()));
    }

    /// Puts something into an agent's terminal, and lets the agent read.
    pub fn feed(&mut self, agent: &str, input: Option<Input>) {
        let pane = self.panes.get_mut(agent).unwrap();
        pane.unread.extend(input);
        for deed in pane.read() {
            self.witness(agent, deed);
        }
    }

    /// A person presses a key.
    pub fn press(&mut self, agent: &str, key: Input) {
        self.panes.get_mut(agent).unwrap().last_key_at = Some(self.time);
        self.audit.note_for(agent, |truth| truth.disturbed = true);
        self.feed(agent, Some(key));
    }

    fn witness(&mut self, agent: &str, deed: Deed) {
        let pane = self.panes.get_mut(agent).unwrap();
        let Deed::Took(texts) = &deed else { return self.audit.done(pane, &deed) };
        let prompt = if texts.is_empty() { "a person's".to_owned() } else { texts.join("\n") };
        let report = pane.reporter.prompt(prompt.clone());
        self.audit.done(pane, &deed);
        if pane.reporter.hooks == Hooks::Signals {
            let (event, prompt) = ("turn_started".into(), Some(prompt));
            self.follow_ups.push((as_agent(agent), Request::Signal { event, prompt }));
        }
        self.report(agent, report);
    }

    /// An agent comes to rest.
    pub fn end_turn(&mut self, agent: &str, is_interrupted: bool) {
        let pane = self.panes.get_mut(agent).unwrap();
        if pane.alive && !pane.hung {
            pane.show(Shows::Idle);
            let report = pane.reporter.end(is_interrupted);
            self.report(agent, report);
        }
    }

    pub fn report(&mut self, agent: &str, report: Option<TurnReport>) {
        let Some(report) = report else { return };
        if self.panes[agent].reporter.hooks == Hooks::InOrder {
            self.call(as_agent(agent), Request::Report(report));
        } else {
            self.follow_ups.push((as_agent(agent), Request::Report(report)));
        }
    }

    fn write_of(&self, effect: &Effect) -> Option<(Stroke, WriteOrder)> {
        Some(match &effect.action {
            Action::Paste(order) => (Stroke::Paste, order.clone()),
            Action::Enter(order) => (Stroke::Enter, order.clone()),
            Action::Submit(order) => (Stroke::Submit, order.clone()),
            Action::Extension(_) => {
                let Handover { binding, text, steer, .. } =
                    self.exchange.handover(effect.id).unwrap();
                let stamp = self.stamps[&binding.agent.agent].clone();
                (Stroke::HandOver, WriteOrder { binding, text, stamp, steer, within_ms: 1_000 })
            }
            _ => return None,
        })
    }

    fn poll(&mut self) {
        let step = self.exchange.poll();
        self.wake_at_ms = step.wake_at_ms;
        for effect in step.effects {
            let write = self.write_of(&effect);
            if let Some((stroke, order)) = &write {
                self.audit.write_ordered(*stroke, order, self.time);
            }
            self.flights.push(Flight { effect, asked_at: self.time, write, outcome: None });
        }
        for Answer { ticket, reply } in step.answers {
            let call = self.calls.remove(&ticket).expect("a call is answered once");
            self.audit.answered(&call.caller, &call.request, &reply);
            if let Ok(Output::Collection(collection)) = self.exchange.take_output(ticket, Ok) {
                self.audit.collected(&collection);
            }
            self.take_answer(call, &reply);
            self.last_reply = Some(reply);
        }
    }

    fn take_answer(&mut self, call: OpenCall, reply: &Reply) {
        match (call.request, reply) {
            (Request::Bind(binding), Reply::Done(_)) => {
                self.bound.insert(binding.agent.agent, binding.process);
            }
            (Request::Wait { agent, .. }, Reply::Waited(waited)) => {
                let pane = &self.panes[&*agent];
                let still_runs = pane.alive && call.pinned == Some(pane.process);
                let is_given_up = waited.end == WaitEnd::NotRunning;
                invariant!(
                    self.audit,
                    "a wait lasts while its process does",
                    !(is_given_up && still_runs)
                );
                let has_changed = waited.sequence > waited.sequence_before;
                let is_reached = waited.end == WaitEnd::Reached;
                invariant!(self.audit, "a wait needs a change", !is_reached || has_changed);
            }
            (Request::Report(_), Reply::Refused(_)) => {
                self.audit.reports_lost |=
                    self.panes.values().any(|it| it.reporter.hooks == Hooks::InOrder)
            }
            (Request::OfferInbox { .. }, Reply::Receipts(offer)) => {
                offer.receipts.iter().for_each(|part| self.audit.handed_over(part));
                let details = offer.receipts.iter().flat_map(|part| &part.details);
                let tokens = details.filter(|it| it.name == "token").map(|it| it.value.clone());
                self.follow_ups.push((call.caller, Request::ConfirmRead(tokens.collect())));
            }
            _ => {}
        }
    }

    /// Takes one effect a stage further.
    pub fn progress(&mut self, index: usize, fate: Fate) {
        let mut flight = self.flights.remove(index);
        let waited_ms = self.time - flight.asked_at;
        let write = flight.write.clone();
        let is_handover = matches!(write, Some((Stroke::HandOver, _)));
        let Some(outcome) = flight.outcome.take() else {
            flight.outcome = Some(match fate {
                Fate::Stale if write.is_some() && !is_handover => Outcome::Stale,
                Fate::Works | Fate::Stale => self.perform(&flight, waited_ms),
                Fate::Fails => Outcome::Failed("refused".into()),
                Fate::LostBefore | Fate::LostAfter => {
                    (fate == Fate::LostAfter).then(|| self.perform(&flight, waited_ms));
                    Outcome::Uncertain("lost".into())
                }
            });
            return self.flights.insert(index, flight);
        };
        if let Some((_, order)) = write.filter(|_| waited_ms < WRITE_PATIENCE_MS) {
            let is_known = !matches!(outcome, Outcome::Uncertain(_));
            self.audit.write_over(&order.binding.agent.agent, is_known);
        }
        let id = flight.effect.id;
        match (&flight.effect.action, outcome) {
            (_, Outcome::Stale) if is_handover => {
                let refusal = HandoverOutcome::Refused("by policy".into());
                self.exchange.complete_handover(self.now, id, refusal).unwrap();
            }
            (action, outcome) => {
                if let (Action::Look(binding), Outcome::Seen(view)) = (action, &outcome)
                    && waited_ms < LOOK_PATIENCE_MS
                {
                    self.stamps.insert(binding.agent.agent.clone(), view.stamp.clone());
                }
                self.exchange.complete(self.now, id, outcome).unwrap();
            }
        }
        self.poll();
    }

    fn perform(&mut self, flight: &Flight, waited_ms: u64) -> Outcome {
        match &flight.effect.action {
            Action::Commit(changes) => {
                for call in self.calls.values() {
                    if let (Request::Inbox { .. }, Identity::Agent(own)) =
                        (&call.request, &call.caller.identity)
                    {
                        self.audit.inbox_read(&own.agent);
                    }
                    if let Request::Collect { message_ids, .. } = &call.request {
                        self.audit.collecting(message_ids);
                    }
                }
                self.audit.committed(changes, self.time - waited_ms);
                on_store(&mut self.store, &flight.effect.action)
            }
            action @ (Action::Fetch(_) | Action::Scan(_)) => on_store(&mut self.store, action),
            Action::Look(binding) => match &self.panes[&*binding.agent.agent] {
                pane if !pane.alive => Outcome::Gone,
                pane => Outcome::Seen(pane.view(self.time, self.audit.looked(self.time, pane))),
            },
            _ => self.write(flight.write.as_ref().unwrap(), waited_ms),
        }
    }

    fn write(&mut self, &(stroke, ref order): &(Stroke, WriteOrder), waited_ms: u64) -> Outcome {
        let agent = &*order.binding.agent.agent;
        let pane = self.panes.get_mut(agent).unwrap();
        if !pane.alive {
            return Outcome::Gone;
        }
        let is_late = waited_ms > order.within_ms.into();
        match stroke {
            Stroke::HandOver if is_late || pane.hung || !pane.channel_open => {
                return Outcome::Failed("no listener".into());
            }
            // `stale` stands for a refusal, which a hand-over has in its place.
            Stroke::HandOver if pane.refuses => {
                self.audit.truth(id_in(&order.text)).refused = true;
                return Outcome::Stale;
            }
            _ if is_late || (stroke == Stroke::Submit && pane.hung) => return Outcome::Stale,
            _ => {}
        }
        self.audit.written(stroke, order, pane);
        let text = Rc::from(&*order.text);
        match stroke {
            Stroke::Paste => self.feed(agent, Some(Input::Paste(text))),
            Stroke::Enter => self.feed(agent, Some(Input::Enter { by_person: false })),
            Stroke::Submit | Stroke::HandOver => {
                let deed = pane.take(vec![text]);
                self.witness(agent, deed);
            }
        }
        Outcome::Done
    }

    pub fn drain(&mut self) {
        for _ in 0..MAX_EFFECTS {
            if self.flights.is_empty() {
                return;
            }
            self.progress(0, Fate::Works);
        }
        self.audit.broken("effects come to an end");
    }
}
