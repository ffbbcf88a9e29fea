//! The host: a store, panes and two clocks around one exchange. It checks no stamp and no process,
//! so every protection is the guest's own.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use peerage_guest::exchange::{Exchange, Request};
use peerage_guest::registry::Registry;
use peerage_guest::screen::Profiles;
use peerage_guest::wit::*;

use crate::audit::{Audit, Stroke, id_in};
use crate::pane::{PROFILE, Pane, Piece, Shows};

pub const AGENTS: [(&str, &str); 3] = [("one", "a"), ("one", "b"), ("two", "c")];
const REGISTRIES: [&str; 2] = [
    r#"{"version":1,"goal":"one","agents":["a","b"],"work":[{"id":"w","claimed_by":"a","lease":"held"}]}"#,
    r#"{"version":1,"goal":"two","agents":["c"]}"#,
];

/// How an effect goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Works,
    Fails,
    /// The reply is lost, after it was done or before.
    LostAfter,
    LostBefore,
}

/// An effect on its way: asked for, then performed, then reported.
pub struct Flight {
    effect: Effect,
    asked_at: u64,
    outcome: Option<Outcome>,
}

pub struct World {
    pub now: Instant,
    pub panes: BTreeMap<String, Pane>,
    pub flights: Vec<Flight>,
    pub wake_at_ms: Option<u64>,
    pub audit: Audit,
    pub calls: BTreeMap<u64, (Caller, Request)>,
    pub last_reply: Option<Reply>,
    exchange: Exchange,
    registry: Rc<RefCell<Registry>>,
    store: BTreeMap<String, String>,
    tickets: u64,
}

pub fn caller(identity: Identity, goal: &str) -> Caller {
    Caller { identity, acting_as: None, goal: None, default_goal: Some(goal.to_owned()) }
}

fn open(registry: &Rc<RefCell<Registry>>, seed: u64) -> Exchange {
    thread_local!(static PROFILES: Rc<RefCell<Profiles>> = {
        let mut profiles = Profiles::default();
        profiles.add(PROFILE.as_bytes()).unwrap();
        Rc::new(RefCell::new(profiles))
    });
    let actions =
        ["commit", "fetch", "scan", "look", "paste", "enter", "submit"].map(String::from).into();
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
    let limits =
        [("expiry_seconds", 40), ("activity_window_seconds", 2), ("max_pending_per_target", 6)];
    exchange.set_limits(&limits.map(|(name, value)| Limit { name: name.into(), value })).unwrap();
    exchange
}

impl World {
    pub fn new(seed: u64) -> Self {
        let registry = Rc::<RefCell<Registry>>::default();
        for snapshot in REGISTRIES {
            registry.borrow_mut().load(snapshot, snapshot.as_bytes(), None, 0).unwrap();
        }
        Self {
            now: Instant { monotonic_ms: 0, wall_ms: 1 << 40 },
            panes: BTreeMap::new(),
            flights: Vec::new(),
            wake_at_ms: None,
            audit: Audit::new(seed),
            calls: BTreeMap::new(),
            last_reply: None,
            exchange: open(&registry, seed),
            registry,
            store: BTreeMap::new(),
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

    /// Everything in memory is lost. What was performed stays done.
    pub fn crash(&mut self) {
        self.flights.clear();
        self.calls.clear();
        self.audit.crashed();
        self.exchange = open(&self.registry, 0);
        self.pass(0);
    }

    pub fn pass(&mut self, ms: u64) {
        self.now.monotonic_ms += ms;
        self.now.wall_ms += ms as i64;
        let now = self.now.monotonic_ms;
        for flight in self.flights.iter().filter(|flight| now - flight.asked_at >= 10_000) {
            write_of(&flight.effect.action)
                .iter()
                .for_each(|(_, it)| self.audit.write_over(&it.binding.agent.agent));
        }
        self.exchange.tick(self.now).unwrap();
        self.poll();
    }

    pub fn call(&mut self, caller: Caller, request: Request) {
        self.tickets += 1;
        if let Request::Send { letter, .. } = &request {
            self.audit.sending(&letter.body);
        }
        self.calls.insert(self.tickets, (caller.clone(), request.clone()));
        self.exchange.call(Call { ticket: self.tickets, now: self.now, caller }, request).unwrap();
        self.poll();
    }

    pub fn bind(&mut self, (goal, agent): (&str, &str)) {
        let binding = Binding {
            agent: Address { goal: goal.into(), agent: agent.into() },
            kind: Some("simulated".into()),
            provider: "simulated".into(),
            location: String::new(),
            session_ref: String::new(),
            process: self.panes[agent].process,
            keeper: None,
            folder: String::new(),
        };
        self.call(caller(Identity::Operator, goal), Request::Bind(binding.into()));
    }

    fn poll(&mut self) {
        let step = self.exchange.poll();
        self.wake_at_ms = step.wake_at_ms;
        for effect in step.effects {
            if let Some((stroke, order)) = write_of(&effect.action) {
                self.audit.write_ordered(stroke, order, self.now.monotonic_ms);
            }
            self.flights.push(Flight { effect, asked_at: self.now.monotonic_ms, outcome: None });
        }
        for Answer { ticket, reply } in step.answers {
            match (self.calls.remove(&ticket).expect("a call is answered once"), &reply) {
                ((caller, Request::Send { letter, mode, .. }), _) => {
                    self.audit.send_answered(
                        &caller,
                        &letter.body,
                        letter.key.as_ref(),
                        mode,
                        &reply,
                    );
                }
                ((_, Request::SetPaused(_)), Reply::Status(status)) => {
                    self.audit.set_paused(status.paused)
                }
                _ => {}
            }
            self.last_reply = Some(reply);
        }
    }

    /// Takes one effect a stage further.
    pub fn progress(&mut self, index: usize, fate: Fate) {
        let mut flight = self.flights.remove(index);
        let waited_ms = self.now.monotonic_ms - flight.asked_at;
        let Some(outcome) = flight.outcome.take() else {
            flight.outcome = Some(match fate {
                Fate::Works => self.perform(&flight.effect.action, waited_ms),
                Fate::Fails => Outcome::Failed("refused".into()),
                Fate::LostBefore | Fate::LostAfter => {
                    (fate == Fate::LostAfter)
                        .then(|| self.perform(&flight.effect.action, waited_ms));
                    Outcome::Uncertain("lost".into())
                }
            });
            return self.flights.insert(index, flight);
        };
        if let Some((_, order)) = write_of(&flight.effect.action).filter(|_| waited_ms < 10_000) {
            self.audit.write_over(&order.binding.agent.agent);
        }
        self.exchange.complete(self.now, flight.effect.id, outcome).unwrap();
        self.poll();
    }

    fn perform(&mut self, action: &Action, waited_ms: u64) -> Outcome {
        let entry =
            |(key, value): (&String, &String)| Entry { key: key.clone(), value: value.clone() };
        match action {
            Action::Commit(changes) => {
                for Change { key, value } in changes.iter().cloned() {
                    // A resume counts from when it is stored, though its answer may be lost.
                    if key == "head"
                        && value.as_ref().is_some_and(|head| head.contains("\"paused\":false"))
                    {
                        self.audit.set_paused(false);
                    }
                    match value {
                        Some(value) => self.store.insert(key, value),
                        None => self.store.remove(&key),
                    };
                }
                Outcome::Done
            }
            Action::Fetch(keys) => Outcome::Entries(
                keys.iter().filter_map(|key| self.store.get_key_value(key)).map(entry).collect(),
            ),
            Action::Scan(range) => {
                let mut found: Vec<_> =
                    self.store.range(range.start.clone()..range.end.clone()).map(entry).collect();
                if range.reverse {
                    found.reverse();
                }
                found.truncate(range.limit as usize);
                Outcome::Entries(found)
            }
            Action::Look(binding) => {
                let (pane, now) = (&self.panes[&binding.agent.agent], self.now.monotonic_ms);
                Outcome::Seen(pane.view(now, self.audit.looked(now, pane)))
            }
            _ => self.write(write_of(action).unwrap(), waited_ms),
        }
    }

    fn write(&mut self, (stroke, order): (Stroke, &WriteOrder), waited_ms: u64) -> Outcome {
        if waited_ms > order.within_ms.into() {
            return Outcome::Stale;
        }
        let agent = &order.binding.agent.agent;
        let pane = self.panes.get_mut(agent).unwrap();
        if stroke == Stroke::Enter {
            pane.enter();
            return Outcome::Done;
        }
        self.audit.typed(agent, &order.text);
        let (id, chars) = (id_in(&order.text), order.text.chars().count());
        match stroke {
            Stroke::Submit => pane.take(&[id]),
            _ if pane.shows == Shows::Gate => {}
            _ => pane.input.push(Piece::Pasted { id, chars }),
        }
        Outcome::Done
    }
}

fn write_of(action: &Action) -> Option<(Stroke, &WriteOrder)> {
    match action {
        Action::Paste(order) => Some((Stroke::Paste, order)),
        Action::Enter(order) => Some((Stroke::Enter, order)),
        Action::Submit(order) => Some((Stroke::Submit, order)),
        _ => None,
    }
}
