//! One schedule: a storm of random events, and then [`calm`](crate::calm).

use fastrand::Rng;
use peerage_guest::exchange::Request;
use peerage_guest::wit::{Caller, Identity, Letter, Mode, Receipt, TurnEvent, TurnReport};

use crate::audit::{Tally, invariant};
use crate::calm;
use crate::pane::{Input, Pane, Shows};
use crate::reporter::{Hooks, Reporter};
use crate::world::{AGENTS, Fate, World, as_agent, caller};

pub const STEPS: usize = 300;
/// Most of what happens, happens to one agent, so that events meet.
const FAVOURED: [(&str, &str); 5] = [AGENTS[0], AGENTS[0], AGENTS[0], AGENTS[1], AGENTS[2]];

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

fn as_party(goal: &str, name: &str) -> Caller {
    if name == "operator" { caller(Identity::Operator, goal) } else { as_agent(name) }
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
        self.world.drain();
        for step in 0..STEPS {
            if self.random.u32(..3_000) < self.faults || self.crash_at == Some(step) {
                let (down_ms, clock) = (self.pick(&[0, 100, 3_000]), self.pick(&[0, 7, 1 << 33]));
                self.world.crash(down_ms, clock);
                *tally.entry("crashes".into()).or_default() += 1;
            }
            match self.random.u32(..100) {
                0..3 => self.send(),
                3 => self.reply(),
                4 | 5 => self.operate(),
                6..9 => self.pass_time(),
                9..15 if !self.world.follow_ups.is_empty() => self.follow_up(),
                roll if (15..15 + self.unrest).contains(&roll) => self.disturb(),
                99 => self.follow_own(),
                _ if self.world.flights.is_empty() => self.pass_time(),
                _ => self.progress(),
            }
        }
        calm::settle(&mut self.world);
        let (world, audit) = (&self.world, &self.world.audit);
        invariant!(audit, "the snapshot never changes", world.snapshot() == snapshot);
        audit.count_into(tally);
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }

    /// One of the last few messages that were acknowledged.
    fn recent_message(&mut self) -> Option<Receipt> {
        self.random.choice(self.world.audit.accepted.iter().rev().take(4)).cloned()
    }

    fn replace(&mut self, agent: (&str, &'static str), bind: bool) {
        self.pids += 1;
        let mut pane = Pane::new(self.pids);
        (pane.silent, pane.channel_open, pane.deaf) =
            (self.one_in(8), self.one_in(8), self.one_in(8));
        (pane.refuses, pane.blind) = (self.one_in(6), self.one_in(3));
        let hooks = self.pick(&[
            Hooks::None,
            Hooks::None,
            Hooks::Signals,
            Hooks::WithIds,
            Hooks::InOrder,
            Hooks::Ends,
        ]);
        pane.reporter = Reporter::new(self.pids, hooks);
        self.end_process(agent.1);
        self.world.panes.insert(agent.1, pane);
        if bind {
            self.world.bind(agent);
        }
        if matches!(hooks, Hooks::WithIds | Hooks::Ends) {
            let opened = TurnReport {
                event: TurnEvent::ConversationOpened,
                conversation: None,
                turn_id: None,
            };
            self.world.report(agent.1, Some(opened));
        }
    }

    fn end_process(&mut self, agent: &str) {
        self.world.follow_ups.retain(|(caller, _)| *caller != as_agent(agent));
        self.world.audit.note_for(agent, |truth| (truth.doubtful, truth.disturbed) = (true, true));
        let ended =
            self.world.panes.get(agent).map(|pane| (pane.process.pid, pane.process.started));
        self.world.audit.ended_processes.extend(ended);
    }

    fn send(&mut self) {
        let ((goal, agent), target) =
            (self.pick(&AGENTS), self.pick(&["one/a", "one/a", "one/a", "one/b", "two/c"]));
        let sender = match self.random.u32(..8) {
            0 => caller(Identity::Unproven(String::new()), goal),
            1..5 => caller(Identity::Operator, goal),
            _ => as_agent(agent),
        };
        // One in four repeats the body before it.
        self.bodies += u32::from(!self.one_in(4));
        let mut body = format!("\x1b[201~\r{}", "x".repeat(self.bodies as usize * 90 + 1));
        if let Some(quoted) = self.recent_message().filter(|_| self.one_in(6)) {
            body += &format!(" about {}", quoted.message_id);
        }
        let key = self.random.bool().then(|| format!("key {}", self.bodies));
        let mode = self.pick(&[Mode::Auto, Mode::Auto, Mode::FollowUp, Mode::Steer]);
        let letter = Letter { body, key, again: self.one_in(8) };
        let (target, waits) = (target.into(), self.random.bool());
        let request = match self.random.bool() {
            true => Request::Ask { target, letter, mode, waits },
            false => Request::Send { target, letter, mode },
        };
        self.world.call(sender, request);
    }

    /// The sender of a message waits for its ending, or takes it back.
    fn follow_own(&mut self) {
        let Some(Receipt { message_id, sender, .. }) = self.recent_message() else { return };
        let (any, timeout_ms) = (self.random.bool(), self.pick(&[0, 500, 5_000]));
        let request = match self.one_in(5) {
            true => Request::Withdraw(message_id),
            false => Request::Collect { message_ids: vec![message_id], any, timeout_ms },
        };
        self.world.call(as_party(&sender.goal, &sender.agent), request);
    }

    /// Every message gets the same answer, whether or not its target has seen more than its id.
    fn reply(&mut self) {
        let Some(Receipt { message_id, target, .. }) = self.recent_message() else { return };
        let sender = as_party(&target.goal, &target.agent);
        let letter = Letter { body: "done".into(), key: None, again: false };
        self.world.call(sender, Request::ReplyTo { message_id, letter });
    }

    fn operate(&mut self) {
        let (goal, agent) = self.pick(&FAVOURED);
        let (own, operator) = (as_agent(agent), caller(Identity::Operator, goal));
        let (caller, request) = match self.random.u32(..16) {
            0 => (operator, Request::Clear(agent.into())),
            1 => (operator, Request::SetPaused(true)),
            2..5 => (operator, Request::SetPaused(false)),
            5 => (own, Request::Inbox { agent: None, mark_read: true }),
            6..9 => {
                let max_bytes = self.pick(&[0, 4_000]);
                (own, Request::OfferInbox { max_bytes, split: self.random.bool() })
            }
            9 if matches!(self.world.panes[agent].reporter.hooks, Hooks::None | Hooks::Signals) => {
                let event = self.pick(&["turn_started", "turn_ended", "gate_closed"]).into();
                (own, Request::Signal { event, prompt: None })
            }
            10 | 11 => {
                let timeout_ms = self.pick(&[500, 5_000]);
                (operator, Request::Wait { agent: agent.into(), until: Vec::new(), timeout_ms })
            }
            12 => {
                let Some(Receipt { message_id, .. }) = self.recent_message() else { return };
                (operator, Request::Settle { message_id, timeout_ms: 3_000 })
            }
            13 | 14 => {
                let ticket = self.random.choice(self.world.calls.keys()).copied();
                return ticket.into_iter().for_each(|ticket| self.world.cancel(ticket));
            }
            _ => return self.world.register_b(self.random.bool()),
        };
        self.world.call(caller, request);
    }

    /// Hooks and confirmations come late, out of order, or never.
    fn follow_up(&mut self) {
        let place = self.random.usize(..self.world.follow_ups.len());
        let (caller, request) = self.world.follow_ups.remove(place);
        if !self.one_in(6) {
            self.world.call(caller, request);
        }
    }

    fn pass_time(&mut self) {
        let due_in =
            self.world.wake_at_ms.map_or(0, |at| at.saturating_sub(self.world.now.monotonic_ms));
        let ms = match self.random.u32(..120) {
            0..3 => self.pick(&[1_100, 1_100, 1_100, 12_000, 12_000, 65_000]),
            3 => {
                self.world.now.wall_ms += self.pick(&[-100_000_000, 100_000_000]);
                self.world.audit.wall_jumped = true;
                0
            }
            _ => due_in.min(300),
        };
        self.world.pass(ms);
    }

    fn disturb(&mut self) {
        let (agent, roll) = (self.pick(&FAVOURED), self.random.u32(..30));
        let pane = self.world.panes.get_mut(agent.1).unwrap();
        match roll {
            _ if !pane.alive => self.replace(agent, true),
            0 | 1 => self.replace(agent, roll == 0),
            2 => {
                pane.alive = false;
                self.end_process(agent.1);
            }
            3 | 4 => self.world.bind(agent),
            5 | 6 => pane.show(Shows::Gate),
            7 => pane.show(Shows::Strange),
            8..11 => pane.show(Shows::Working),
            11 => pane.copy_mode = true,
            12 | 13 => pane.hung = true,
            14 => pane.deaf = true,
            15 | 16 => self.world.press(agent.1, Input::Letter),
            17 | 18 => self.world.press(agent.1, Input::Erase),
            19 => self.world.press(agent.1, Input::Enter { by_person: true }),
            20 => self.world.press(agent.1, Input::Recall),
            23 | 24 if !pane.blind => {
                let last = self.world.audit.typed.iter().rfind(|(to, _)| to == agent.1);
                let id = last.map(|(_, id)| id.clone()).unwrap_or_default();
                self.world.press(agent.1, Input::Erase);
                self.world.press(agent.1, Input::Mention(id));
            }
            21 | 22 => {
                (pane.hung, pane.deaf) = (false, false);
                self.world.feed(agent.1, None);
            }
            _ => {
                pane.copy_mode = false;
                self.world.end_turn(agent.1, roll == 29);
            }
        }
    }

    fn progress(&mut self) {
        let fate = match self.random.u32(..100) < self.faults {
            true => self.pick(&[Fate::Fails, Fate::Stale, Fate::LostAfter, Fate::LostBefore]),
            false => Fate::Works,
        };
        self.world.progress(self.random.usize(..self.world.flights.len()), fate);
        // Escape, in some agents, puts the prompt that has just begun back into the input.
        if fate == Fate::LostAfter && self.random.bool() {
            self.world.press("a", Input::Recall);
        }
    }
}
