//! The invariants. The audit sees what the host sees, and the truth behind each look.

use std::collections::{BTreeMap, BTreeSet};

use peerage_guest::wit::{Address, Caller, Identity, Mode, Receipt, Reply, State, WriteOrder};

use crate::pane::{Pane, Piece, Shows};

pub type Tally = BTreeMap<String, u64>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stroke {
    Paste,
    Enter,
    Submit,
}

/// What a look really showed.
struct Look {
    at: u64,
    pane: Pane,
}

#[derive(Default)]
pub struct Audit {
    seed: u64,
    looks: Vec<Look>,
    /// Every acknowledged message, in the order of acceptance.
    accepted: Vec<Receipt>,
    keys: BTreeMap<(Address, String), String>,
    /// For each body, how many sends of it were not refused.
    unrefused: BTreeMap<String, u32>,
    /// The messages that reached each terminal, in order, as agent and id.
    typed: Vec<(String, String)>,
    writing: BTreeSet<String>,
    paused: bool,
}

pub fn id_in(text: &str) -> String {
    text[text.find("msg_").unwrap()..][..16].to_owned()
}

macro_rules! invariant {
    ($audit:expr, $name:literal, $holds:expr) => {
        assert!($holds, "invariant broken: {} (seed {})", $name, $audit.seed)
    };
}

impl Audit {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    /// Returns the look's stamp.
    pub fn looked(&mut self, at: u64, pane: &Pane) -> usize {
        self.looks.push(Look { at, pane: pane.clone() });
        self.looks.len() - 1
    }

    pub fn write_ordered(&mut self, stroke: Stroke, order: &WriteOrder, now: u64) {
        let (agent, stamp) = (&order.binding.agent.agent, order.stamp.parse::<usize>().unwrap());
        let Look { at, pane } = &self.looks[stamp];
        invariant!(self, "one write at a time", self.writing.insert(agent.clone()));
        invariant!(self, "no write while paused", !self.paused);
        invariant!(self, "a write follows a fresh look", now - at <= 1_000);
        invariant!(self, "no write to another process", pane.process == order.binding.process);
        invariant!(self, "no write at a gate", pane.shows != Shows::Gate);
        invariant!(self, "no write to an unknown screen", pane.shows != Shows::Strange);
        invariant!(self, "no write in copy mode", !pane.copy_mode);
        invariant!(self, "only steer enters a turn", pane.shows != Shows::Working || order.steer);
        invariant!(
            self,
            "no write while a person types",
            pane.last_key_at.is_none_or(|key| at - key >= 1_000)
        );
        match stroke {
            Stroke::Enter => invariant!(
                self,
                "no Enter on a draft",
                matches!(pane.input[..], [Piece::Pasted { .. }])
            ),
            _ => invariant!(self, "no paste on a draft", pane.input.is_empty()),
        }
        invariant!(self, "a body stays text", !order.text.contains(['\x1b', '\r']));
    }

    /// The outcome has come, or the guest has given up on it or crashed.
    pub fn write_over(&mut self, agent: &str) {
        self.writing.remove(agent);
    }

    pub fn typed(&mut self, agent: &str, text: &str) {
        let id = id_in(text);
        invariant!(
            self,
            "nothing is typed twice",
            self.typed.iter().all(|(_, other)| *other != id)
        );
        self.typed.push((agent.to_owned(), id));
    }

    pub fn crashed(&mut self) {
        self.writing.clear();
    }

    pub fn set_paused(&mut self, paused: bool) {
        self.paused = paused;
    }

    pub fn sending(&mut self, body: &str) {
        *self.unrefused.entry(body.to_owned()).or_default() += 1;
    }

    pub fn send_answered(
        &mut self,
        caller: &Caller,
        body: &str,
        key: Option<&String>,
        mode: Mode,
        reply: &Reply,
    ) {
        let Reply::Receipt(receipt) = reply else {
            *self.unrefused.get_mut(body).unwrap() -= 1;
            return;
        };
        match &caller.identity {
            Identity::Agent(agent) => {
                invariant!(self, "the sender is the caller", receipt.sender == *agent);
                invariant!(self, "nothing crosses scope", receipt.target.goal == agent.goal);
            }
            identity => invariant!(self, "nothing crosses scope", *identity == Identity::Operator),
        }
        invariant!(
            self,
            "the receipt is this message's",
            receipt.body == body && (receipt.repeat || receipt.mode == mode)
        );
        if let Some(key) = key {
            let first = self
                .keys
                .entry((receipt.sender.clone(), key.clone()))
                .or_insert(receipt.message_id.clone());
            invariant!(self, "a key names one message", *first == receipt.message_id);
        }
        if !receipt.repeat {
            invariant!(
                self,
                "an id is given once",
                self.accepted.iter().all(|it| it.message_id != receipt.message_id)
            );
            self.accepted.push(receipt.clone());
        }
    }

    /// Checks the whole record, once everything has come to rest.
    pub fn conclude(&self, log: &[Receipt], tally: &mut Tally) {
        for accepted in &self.accepted {
            let kept =
                |it: &Receipt| it.message_id == accepted.message_id && it.body == accepted.body;
            invariant!(self, "no accepted message is lost", log.iter().any(kept));
        }
        for receipt in log {
            let id = &receipt.message_id;
            let typed = self.typed.iter().find(|(_, typed)| typed == id);
            invariant!(self, "a refused send leaves nothing", self.unrefused[&receipt.body] > 0);
            invariant!(
                self,
                "a message goes to its target",
                typed.is_none_or(|(agent, ..)| *agent == receipt.target.agent)
            );
            match receipt.state {
                State::Read => invariant!(self, "what is read is not typed too", typed.is_none()),
                State::Cleared | State::Expired => {
                    let is_said = receipt.reason.as_deref() == Some("left_in_input");
                    invariant!(self, "what is dropped is not typed", typed.is_none() || is_said);
                }
                State::Active | State::Stalled => {
                    invariant!(self, "what is submitted was typed", typed.is_some())
                }
                state => {
                    invariant!(self, "a held message goes out by itself", state == State::InDoubt)
                }
            }
            *tally.entry(format!("{:?}", receipt.state).replace("State::", "")).or_default() += 1;
        }
        let place = |id: &String| log.iter().position(|receipt| receipt.message_id == *id);
        let mut last = BTreeMap::new();
        for (agent, id) in &self.typed {
            invariant!(self, "what is typed is on record", place(id).is_some());
            invariant!(self, "order holds", last.insert(agent, place(id)) < Some(place(id)));
        }
    }
}
