//! What goes wrong on a link, at random, and the calm after it.

use fastrand::Rng;
use peerage_guest::exchange::Request;
use peerage_guest::wit::*;

use super::audit::Audit;
use super::network::{Flight, Network};
use super::node::{AGENTS, agent, operator};
use crate::audit::Tally;
use crate::pane::{Shows, id_in};
use crate::world::Fate;

const STEPS: usize = 300;

pub struct Schedule {
    random: Rng,
    network: Network,
    audit: Audit,
    /// Which nodes cannot reach which.
    cut: [[bool; 3]; 3],
    /// Frames that come again, or for the first time, much later.
    kept: Vec<Flight>,
    /// In a hundred frames.
    losses: u32,
    count: u32,
}

impl Schedule {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let gateway = [None, None, Some(0), Some(1)][random.usize(..4)];
        let (network, losses) = (Network::new(seed, gateway), [0, 5, 30][random.usize(..3)]);
        let audit = Audit::new(seed, gateway.is_some());
        Self { random, network, audit, cut: Default::default(), kept: Vec::new(), losses, count: 0 }
    }

    pub fn run(mut self, tally: &mut Tally) {
        for (at, name) in AGENTS.iter().enumerate() {
            self.start(at, name);
        }
        self.network.run(100);
        for _ in 0..STEPS {
            self.act();
            for _ in 0..self.random.usize(..12) {
                self.progress();
            }
            self.audit.take_answers(&mut self.network);
        }
        self.calm();
        self.audit.check(&mut self.network, tally);
    }

    fn start(&mut self, at: usize, name: &str) {
        self.count += 1;
        if !self.network.nodes[at].panes.contains_key(name) {
            self.network.nodes[at].start_agent(name, self.count);
        }
    }

    fn letter(&mut self) -> Letter {
        self.count += 1;
        Letter { body: format!("<{}>", self.count), key: None, again: false }
    }

    fn act(&mut self) {
        let (at, other) = (self.random.usize(..3), self.random.usize(..3));
        let (name, target) = (AGENTS[self.random.usize(..3)], AGENTS[other].to_owned());
        let (letter, mode, kind) = (self.letter(), Mode::FollowUp, self.random.u32(..100));
        let (seed, pick) = (self.random.u64(..), self.random.usize(..));
        let is_asleep = self.network.asleep == Some(at);
        let node = &mut self.network.nodes[at];
        let running = node.panes.keys().nth(pick % node.panes.len().max(1)).cloned();
        let sender = running
            .as_deref()
            .filter(|it| pick % 5 > 0 && node.can_call(it))
            .map_or_else(operator, agent);
        match kind {
            0..25 => self.network.pass([10, 40, 300, 1_200][self.random.usize(..4)]),
            25 => self.network.pass(16_000),
            26 | 27 => self.cut[at][other] = !self.cut[at][other],
            28 => {
                (0..3).for_each(|other| (self.cut[at][other], self.cut[other][at]) = (true, true))
            }
            29..32 => self.cut = Default::default(),
            32 | 33 => self.network.asleep = self.network.asleep.xor(Some(at)),
            34..37 if !self.kept.is_empty() => {
                self.network.flights.push(self.kept[pick % self.kept.len()].clone());
            }
            _ if is_asleep => {}
            37 | 38 => {
                node.crash(seed, pick as u64 % 100_000);
                self.audit.crashed(at);
            }
            39 => node.now.wall_ms += self.random.i64(-600_000..600_000),
            40..52 => _ = node.call(sender, Request::Send { target, letter, mode }),
            52..60 => _ = node.call(sender, Request::Ask { target, letter, mode, waits: false }),
            60..65
                if let Some((_, paste)) = self.network.pastes.iter().rfind(|(on, _)| *on == at) =>
            {
                if node.can_call(&paste.agent)
                    && node.taken.iter().any(|(text, _)| *text == paste.text)
                    && !paste.text.contains("needs no reply")
                {
                    let message_id = id_in(&paste.text).to_owned();
                    node.call(agent(&paste.agent), Request::ReplyTo { message_id, letter });
                }
            }
            65..68 if let Some(sent) = self.audit.recent(at, pick) => {
                let message_ids = vec![sent.message_id.clone()];
                let asker = if sent.by_operator { operator() } else { agent(&sent.sender.agent) };
                node.call(asker, Request::Collect { message_ids, any: false, timeout_ms: 3_000 });
            }
            68 if let Some(sent) = self.audit.recent(at, pick) => {
                let id = sent.message_id.clone();
                self.audit.withdrawn.insert(id.clone());
                node.call(operator(), Request::Withdraw(id));
            }
            69 => _ = node.call(operator(), Request::SetPaused(pick % 3 == 0)),
            70 | 71 => _ = node.call(sender, Request::Directory(Page { cursor: None, size: None })),
            72 if let Some(pane) = node.panes.get_mut(name) => pane.show(Shows::Gate),
            73..76 => running.iter().for_each(|name| node.stop_agent(name)),
            76..83 => self.start(at, name),
            _ => running.iter().for_each(|name| node.end_turn(name)),
        }
    }

    /// Takes an effect or a frame one stage further.
    fn progress(&mut self) {
        let at = self.random.usize(..3);
        let fate = [Fate::Fails, Fate::LostAfter].get(self.random.usize(..200)).copied();
        if self.network.asleep != Some(at) {
            self.network.nodes[at].perform(fate.unwrap_or(Fate::Works));
            self.network.nodes[at].perform(Fate::Works);
        }
        self.network.collect();
        if self.network.flights.is_empty() {
            return;
        }
        let early = self.random.usize(..self.network.flights.len().min(4));
        let flight = self.network.flights.remove(early);
        let is_cut = self.cut[flight.from][flight.to] || self.network.asleep == Some(flight.to);
        if (is_cut && flight.frame.is_durable) || self.random.u32(..10) == 0 {
            self.kept.push(flight.clone());
        }
        if !is_cut && self.random.u32(..100) >= self.losses {
            self.network.deliver(flight);
        }
    }

    /// Every node is back, and each agent comes to run on just one.
    fn calm(&mut self) {
        self.network.asleep = None;
        self.network.flights.append(&mut self.kept);
        self.network.run(5_000);
        for at in 0..3 {
            self.network.ask(at, operator(), Request::SetPaused(false)).unwrap();
        }
        // Only a person can delete the text of a message that was taken back after its paste.
        let panes = self.network.nodes.iter_mut().flat_map(|node| node.panes.values_mut());
        panes.for_each(|pane| pane.input.clear());
        self.audit.check_doubles(&mut self.network);
        for name in AGENTS {
            let running = (0..3).filter(|at| self.network.nodes[*at].panes.contains_key(name));
            let home = running.min().unwrap_or(self.random.usize(..3));
            (0..3).filter(|at| *at != home).for_each(|at| self.network.nodes[at].stop_agent(name));
            self.network.run(10);
            self.start(home, name);
            // A crash may have come before its binding was stored.
            self.network.nodes[home].bind(name);
        }
        for _ in 0..200 {
            for node in &mut self.network.nodes {
                AGENTS.iter().for_each(|name| node.end_turn(name));
                node.ask(Request::Inbox { agent: None, mark_read: true });
            }
            self.network.run(700);
            self.audit.take_answers(&mut self.network);
            if self.network.nodes.iter().all(Audit::is_at_rest) {
                break;
            }
        }
    }
}
