//! One schedule: a storm of random events, then calm until every message has come to rest.

use fastrand::Rng;
use peerage_guest::exchange::Request;
use peerage_guest::wit::{Address, Identity, Letter, LogQuery, Mode, Receipt, Reply};

use crate::audit::Tally;
use crate::pane::{Pane, Piece, Shows};
use crate::world::{AGENTS, Fate, World, caller};

pub const STEPS: usize = 300;
/// Less than a message's life, so that one that is stuck cannot pass by expiring.
const CALM_MS: u64 = 35_000;

pub struct Schedule {
    random: Rng,
    world: World,
    crash_at: Option<usize>,
    /// Of a hundred, how many effects go wrong, and how many steps are the agents' and people's.
    faults: u32,
    unrest: u32,
    pids: u32,
    bodies: u32,
}

impl Schedule {
    pub fn new(seed: u64, crash_at: Option<usize>) -> Self {
        let mut random = Rng::with_seed(seed);
        let (faults, unrest) = ([0, 2, 10][random.usize(..3)], [2, 6, 15][random.usize(..3)]);
        Self { random, world: World::new(seed), crash_at, faults, unrest, pids: 0, bodies: 0 }
    }

    pub fn run(mut self, tally: &mut Tally) {
        let snapshot = self.world.snapshot();
        AGENTS.into_iter().for_each(|agent| self.replace(agent, true));
        self.drain();
        for step in 0..STEPS {
            if self.random.u32(..3_000) < self.faults || self.crash_at == Some(step) {
                self.world.crash();
                *tally.entry("crashes".into()).or_default() += 1;
            }
            match self.random.u32(..100) {
                0..4 => self.send(),
                4 => self.operate(),
                5..8 => self.pass_time(),
                roll if roll < 8 + self.unrest => self.disturb(),
                _ if self.world.flights.is_empty() => self.pass_time(),
                _ => self.progress(),
            }
        }
        self.calm();
        let log = self.log();
        self.world.audit.conclude(&log, tally);
        assert!(self.world.calls.is_empty(), "invariant broken: every call is answered");
        assert!(self.world.snapshot() == snapshot, "invariant broken: the snapshot never changes");
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn replace(&mut self, agent: (&str, &str), bind: bool) {
        self.pids += 1;
        let pane = Pane {
            silent: self.random.u32(..8) == 0,
            channel_open: self.random.u32(..8) == 0,
            ..Pane::new(self.pids)
        };
        self.world.panes.insert(agent.1.to_owned(), pane);
        if bind {
            self.world.bind(agent);
        }
    }

    fn send(&mut self) {
        let ((goal, agent), target) =
            (self.pick(&AGENTS), self.pick(&["one/a", "one/a", "one/a", "one/b", "two/c"]));
        let identity = match self.random.u32(..8) {
            0 => Identity::Unproven(String::new()),
            1..5 => Identity::Operator,
            _ => Identity::Agent(Address { goal: goal.into(), agent: agent.into() }),
        };
        // One in four repeats the body before it.
        self.bodies += u32::from(self.random.u32(..4) > 0);
        let body = format!("\x1b[201~\r{}", "x".repeat(self.bodies as usize + 1));
        let key = self.random.bool().then(|| format!("key {}", self.bodies));
        let mode = self.pick(&[Mode::Auto, Mode::Auto, Mode::FollowUp, Mode::Steer]);
        let letter = Letter { body, key, again: self.random.u32(..8) == 0 };
        self.world
            .call(caller(identity, goal), Request::Send { target: target.into(), letter, mode });
    }

    fn operate(&mut self) {
        let (goal, agent) = self.pick(&AGENTS);
        let (own, operator) = (
            Identity::Agent(Address { goal: goal.into(), agent: agent.into() }),
            Identity::Operator,
        );
        let event = self.pick(&["turn_started", "turn_ended", "gate_closed"]).into();
        let (identity, request) = match self.random.u32(..7) {
            0 => (operator, Request::Clear(agent.into())),
            1 => (operator, Request::SetPaused(true)),
            2 | 3 => (operator, Request::SetPaused(false)),
            4 => (own, Request::Inbox { agent: None, mark_read: true }),
            5 => (own, Request::Signal { event, prompt: None }),
            _ => (
                operator,
                Request::Wait { agent: agent.into(), until: Vec::new(), timeout_ms: 500 },
            ),
        };
        self.world.call(caller(identity, goal), request);
    }

    fn pass_time(&mut self) {
        let due_in =
            self.world.wake_at_ms.map_or(0, |at| at.saturating_sub(self.world.now.monotonic_ms));
        let ms = match self.random.u32(..60) {
            0 => self.pick(&[1_100, 1_100, 12_000, 45_000]),
            1 => {
                self.world.now.wall_ms += self.pick(&[-100_000_000, 100_000_000]);
                0
            }
            _ => due_in.min(300),
        };
        self.world.pass(ms);
    }

    fn disturb(&mut self) {
        let agent = self.pick(&[AGENTS[0], AGENTS[0], AGENTS[0], AGENTS[1], AGENTS[2]]);
        let (roll, now) = (self.random.u32(..20), self.world.now.monotonic_ms);
        // Not every provider sees keys.
        let key_at = self.random.bool().then_some(now);
        let pane = self.world.panes.get_mut(agent.1).unwrap();
        match roll {
            0 | 1 => self.replace(agent, roll == 0),
            2 => self.world.bind(agent),
            3 | 4 => pane.shows = Shows::Gate,
            5 => pane.shows = Shows::Strange,
            6 => pane.shows = Shows::Working,
            7 => pane.copy_mode = true,
            8 if pane.input.len() < 4 => pane.input.push(Piece::Typed),
            9 => pane.last_key_at = key_at.or(pane.last_key_at),
            10 => pane.input.clear(),
            11 => pane.enter(),
            _ => (pane.shows, pane.copy_mode) = (Shows::Idle, false),
        }
    }

    fn progress(&mut self) {
        let fate = match self.random.u32(..100) < self.faults {
            true => self.pick(&[Fate::Fails, Fate::LostAfter, Fate::LostBefore]),
            false => Fate::Works,
        };
        self.world.progress(self.random.usize(..self.world.flights.len()), fate);
    }

    fn drain(&mut self) {
        while !self.world.flights.is_empty() {
            self.world.progress(0, Fate::Works);
        }
    }

    /// Nothing fails, agents finish their turns, and people clear what is left in an input.
    fn calm(&mut self) {
        // A bind that is still under way could displace the last ones.
        for _ in 0..20 {
            self.drain();
            if self.world.calls.values().any(|(_, call)| matches!(call, Request::Bind(_))) {
                self.world.pass(1_000);
            }
        }
        AGENTS.into_iter().for_each(|agent| self.world.bind(agent));
        self.drain();
        self.world.call(caller(Identity::Operator, "one"), Request::SetPaused(false));
        let end = self.world.now.monotonic_ms + CALM_MS;
        for round in 0.. {
            self.drain();
            for pane in self.world.panes.values_mut() {
                (pane.shows, pane.copy_mode, pane.silent) = (Shows::Idle, false, false);
                if round % 8 == 7 {
                    pane.input.clear();
                }
            }
            if self.world.now.monotonic_ms >= end
                || (self.world.calls.is_empty() && self.is_at_rest())
            {
                break;
            }
            self.world.pass(400);
        }
    }

    fn is_at_rest(&mut self) -> bool {
        use peerage_guest::wit::State::{NotSubmitted, Queued, Submitted};
        self.world.call(caller(Identity::Operator, "one"), Request::Status);
        matches!(&self.world.last_reply, Some(Reply::Status(status)) if status.pending.is_empty())
            && !self.log().iter().any(|it| matches!(it.state, Queued | NotSubmitted | Submitted))
    }

    fn log(&mut self) -> Vec<Receipt> {
        let of_goal = |goal| {
            let query = LogQuery { agent: None, before: None, limit: Some(1000) };
            self.world.call(caller(Identity::Operator, goal), Request::Log(query));
            self.drain();
            match self.world.last_reply.take() {
                Some(Reply::Receipts(log)) => log.receipts,
                other => panic!("invariant broken: the log can be read: {other:?}"),
            }
        };
        ["one", "two"].map(of_goal).concat()
    }
}
