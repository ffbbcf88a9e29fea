//! Three nodes, and the frames between them.

use peerage_guest::exchange::{Output, Request};
use peerage_guest::wit::*;

use super::node::{GOAL, Node, Paste, operator};

pub const NAMES: [&str; 3] = ["home", "lab", "laptop"];

#[derive(Clone)]
pub struct Flight {
    pub from: usize,
    pub to: usize,
    pub frame: Frame,
}

pub struct Network {
    pub nodes: [Node; 3],
    pub ids: [String; 3],
    pub flights: Vec<Flight>,
    /// Every paste in the order in which it was made, with its node.
    pub pastes: Vec<(usize, Paste)>,
    /// The node that is asleep. Its monotonic clock stands still.
    pub asleep: Option<usize>,
}

impl Network {
    /// The first node owns the goal. With a gateway, the last is its guest.
    pub fn new(seed: u64, gateway: Option<usize>) -> Self {
        let mut seeds = fastrand::Rng::with_seed(seed);
        let skews = [0, 600_000, -600_000];
        let mut nodes =
            [0, 1, 2].map(|at| Node::new(seeds.u64(..), at == 0, (1 << 40) + skews[at]));
        let ids = nodes.each_mut().map(|node| match node.ask(Request::Introduce) {
            Output::NodeId(id) => id,
            other => panic!("{other:?}"),
        });
        let mut network =
            Self { nodes, ids, flights: Vec::new(), pastes: Vec::new(), asleep: None };
        network.nodes[0].ask(Request::ShareGoal { name: NAMES[0].into(), key: String::new() });
        network.nodes[0].take_frames();
        network.join(1, None);
        network.join(2, gateway);
        network
    }

    fn member(&self, at: usize) -> Member {
        Member { id: self.ids[at].clone(), name: NAMES[at].into(), key: String::new() }
    }

    fn join(&mut self, at: usize, gateway: Option<usize>) {
        let (member, owner) = (self.member(at), self.member(0));
        let via = gateway.map(|gateway| self.ids[gateway].clone());
        let admission = match gateway {
            Some(_) => Request::AdmitGuest { member, own_name: String::new() },
            None => Request::AdmitNode(member),
        };
        self.ask(gateway.unwrap_or(0), operator(), admission).unwrap();
        if let Some(gateway) = gateway {
            let guest = Some(self.ids[at].clone());
            self.nodes[gateway].guest.clone_from(&guest);
            self.nodes[gateway].call(
                operator(),
                Request::TakeFrames { goal: GOAL.into(), guest, timeout_ms: u64::MAX },
            );
        }
        self.nodes[at].ask(Request::JoinGoal { goal: GOAL.into(), owner, via });
        self.nodes[at].take_frames();
        self.run(1_000);
    }

    /// Takes what the nodes have sent and written.
    pub fn collect(&mut self) {
        for (from, node) in self.nodes.iter_mut().enumerate() {
            self.pastes.extend(node.pastes.drain(..).map(|paste| (from, paste)));
            for frame in node.frames.drain(..) {
                assert!(frame.data.len() <= 256 << 10);
                let to = self.ids.iter().position(|id| *id == frame.to).unwrap();
                self.flights.push(Flight { from, to, frame });
            }
        }
    }

    pub fn deliver(&mut self, Flight { from, to, frame }: Flight) {
        let (sender, frames) = (self.ids[from].clone(), vec![frame.data]);
        self.nodes[to]
            .call(operator(), Request::ReceiveFrames { goal: GOAL.into(), sender, frames });
    }

    pub fn pass(&mut self, ms: u64) {
        for (at, node) in self.nodes.iter_mut().enumerate() {
            node.now.wall_ms += ms as i64;
            if self.asleep != Some(at) {
                node.now.monotonic_ms += ms;
                node.tick();
            }
        }
    }

    /// Performs every effect and delivers every frame, with no time passing.
    pub fn settle(&mut self) {
        for _ in 0..1_000 {
            for at in 0..3 {
                self.nodes[at].drain();
                self.collect();
            }
            if self.flights.is_empty() {
                return;
            }
            std::mem::take(&mut self.flights).into_iter().for_each(|flight| self.deliver(flight));
        }
        self.nodes.iter_mut().for_each(Node::drain);
        self.collect();
        let last: Vec<_> = self.flights.iter().map(|flight| &flight.frame.data).collect();
        panic!("the frames do not come to an end: {last:?}");
    }

    /// Lets time pass with nothing going wrong.
    pub fn run(&mut self, mut ms: u64) {
        self.settle();
        while ms > 0 {
            let wakes = self
                .nodes
                .iter()
                .filter_map(|it| Some(it.wake_at_ms?.saturating_sub(it.now.monotonic_ms)));
            let step = wakes.fold(ms, u64::min).max(1);
            self.pass(step);
            self.settle();
            ms -= step;
        }
    }

    /// Makes a call, and lets time pass until it is answered.
    pub fn ask(&mut self, at: usize, caller: Caller, request: Request) -> Result<Output, Problem> {
        let ticket = self.nodes[at].call(caller, request);
        self.settle();
        for _ in 0..300 {
            if let Some(output) = self.nodes[at].take_answer(ticket) {
                return output;
            }
            self.run(100);
        }
        panic!("a call is never answered");
    }

    pub fn link(&mut self, at: usize) -> Link {
        match self.nodes[at].ask(Request::ListLinks { probe: false }) {
            Output::Links(mut links) => links.remove(0),
            other => panic!("{other:?}"),
        }
    }
}
