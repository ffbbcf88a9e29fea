//! Which node may deliver a message, as that is stored with it. A field is only ever added, with a default.
//!
//! The sender's node stores that a message is [`Outbound`] before it offers it, and from then on only
//! mirrors what the other node reports. So at any time at most one node can write it (L2, L6).

use serde::{Deserialize, Serialize};

use super::{Event, Message, Phase};
use crate::requests::Stuck;
use crate::store::Stamp;
use crate::wit::State;

/// Of a message that was accepted here, and has been offered to another node.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outbound {
    pub node: String,
    /// That node's name at the time.
    pub machine: String,
    /// Counts the times that it has left.
    pub attempt: u32,
    pub is_handed_back: bool,
    /// That of the other node's last report. 0 until it has stored the message.
    pub revision: u64,
    pub recall: Option<Recall>,
    /// What it is stuck at there if it is a request, and the same for people.
    pub stuck: Option<(Stuck, String)>,
}

/// Why the other node is to drop a message that still waits.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Recall {
    Cancelled,
    Cleared,
    Expired,
}

/// Of a message that another node accepted.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Inbound {
    pub node: String,
    pub machine: String,
    /// The id that it was given there, and keeps.
    pub id: String,
    pub attempt: u32,
    /// That node's operator sent it.
    pub by_operator: bool,
    /// Counts its changes here.
    pub revision: u64,
    pub is_handed_back: bool,
    /// It has come to rest, and that node knows how.
    pub is_settled: bool,
}

impl Recall {
    pub fn event(self) -> Event {
        match self {
            Self::Cancelled => Event::Cancelled,
            Self::Cleared => Event::Cleared,
            Self::Expired => Event::Expired,
        }
    }
}

impl Message {
    /// Set while another node has it, or may have.
    pub fn away(&self) -> Option<&Outbound> {
        self.outbound.as_ref().filter(|outbound| !outbound.is_handed_back)
    }

    /// Another node has yet to deliver it, and is meant to.
    pub fn waits_away(&self) -> bool {
        self.phase().is_pending() && self.away().is_some_and(|away| away.recall.is_none())
    }

    pub fn is_unsettled(&self) -> bool {
        self.inbound.as_ref().is_some_and(|inbound| !inbound.is_settled)
    }

    #[must_use]
    pub fn sent_to(&self, node: &str, machine: &str) -> Self {
        let outbound = Outbound {
            node: node.to_owned(),
            machine: machine.to_owned(),
            attempt: self.outbound.as_ref().map_or(0, |last| last.attempt).saturating_add(1),
            is_handed_back: false,
            revision: 0,
            recall: None,
            stuck: None,
        };
        let mut message = self.clone();
        (message.outbound, message.written_to) = (Some(outbound), None);
        message
    }

    /// None unless that changes it.
    pub fn recalled(&self, why: Recall) -> Option<Self> {
        let mut message = self.waits_away().then(|| self.clone())?;
        message.outbound.as_mut()?.recall = Some(why);
        Some(message)
    }

    /// Takes the state that it has on the other node.
    pub fn mirror(&mut self, state: State, note: Option<(String, String)>, now: Stamp) {
        if self.state != state {
            (self.state, self.updated, self.dismissed) = (state, now, false);
        }
        self.note = note;
    }

    /// The other node has handed it back unwritten.
    #[must_use]
    pub fn back_home(&self, now: Stamp) -> Self {
        let mut message = self.clone();
        message.mirror(State::Queued, None, now);
        let recall = message.outbound.as_mut().and_then(|outbound| {
            (outbound.is_handed_back, outbound.stuck) = (true, None);
            outbound.recall
        });
        recall.and_then(|why| message.after(&why.event(), now)).unwrap_or(message)
    }

    /// None unless it is queued.
    pub fn handed_back(&self, now: Stamp) -> Option<Self> {
        let mut message = self.after(&Event::HandedBack, now)?;
        message.inbound.as_mut()?.is_handed_back = true;
        // It ends wherever it goes next.
        message.request.iter_mut().for_each(|request| request.is_told = true);
        Some(message)
    }

    /// It came from another node, and never waited here.
    pub fn is_turned_away(&self) -> bool {
        self.inbound.is_some() && matches!(self.phase(), Phase::Cleared | Phase::Expired)
    }
}
