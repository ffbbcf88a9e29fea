//! What is known of one other node of a link.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use super::contact::Contact;
use super::outbox::Outbox;
use super::parts::Parts;
use super::questions::Asked;
use super::roster::Node;
use super::serving::Served;
use super::sightings::Sighting;
use super::wire::{Placement, VERSION, Wait};
use crate::wit::Problem;

pub struct Peer {
    pub id: String,
    pub node: RefCell<Node>,
    pub contact: Cell<Contact>,
    /// Its last word of who runs there, and that word's mark. This alone is stored.
    pub placement: RefCell<(Placement, u64)>,
    pub sightings: RefCell<BTreeMap<String, Sighting>>,
    pub waits: RefCell<Vec<Wait>>,
    /// What holds this node's messages there, by their numbers.
    pub holds: RefCell<BTreeMap<u64, (String, String)>>,
    pub outbox: RefCell<Outbox>,
    pub asked: RefCell<BTreeMap<u64, Asked>>,
    pub served: RefCell<BTreeMap<u64, Served>>,
    pub parts: RefCell<Parts>,
    pub bad_frames: Cell<u64>,
}

impl Peer {
    pub fn new(node: Node) -> Self {
        let (contact, placement, sightings, waits, holds, outbox, asked, served, parts, bad_frames) =
            Default::default();
        let (id, node) = (node.member.id.clone(), RefCell::new(node));
        Self {
            id,
            node,
            contact,
            placement,
            sightings,
            waits,
            holds,
            outbox,
            asked,
            served,
            parts,
            bad_frames,
        }
    }

    pub fn name(&self) -> String {
        self.node.borrow().member.name.clone()
    }

    pub fn is_revoked(&self) -> bool {
        self.node.borrow().is_revoked
    }

    pub fn is_live(&self, now: u64) -> bool {
        self.contact.get().is_live(now)
    }

    pub fn change_contact<T>(&self, change: impl FnOnce(&mut Contact) -> T) -> T {
        let mut contact = self.contact.get();
        let result = change(&mut contact);
        self.contact.set(contact);
        result
    }

    /// The number of the process that an agent is there, by its last word.
    pub fn process_of(&self, agent: &str) -> Option<u64> {
        self.placement.borrow().0.running.get(agent).copied()
    }

    /// Its agents have changed, and the list has yet to come. It might only hand a message back.
    pub fn has_news(&self, now: u64) -> bool {
        self.is_live(now) && self.contact.get().placement != self.placement.borrow().1
    }

    pub fn has_run(&self, agent: &str) -> bool {
        self.process_of(agent).is_some() || self.placement.borrow().0.stopped.contains(agent)
    }

    pub fn count_bad_frame(&self) {
        self.bad_frames.set(self.bad_frames.get() + 1);
    }

    /// Why it cannot be reached, given that it cannot.
    pub fn absence(&self) -> Problem {
        let name = self.name();
        match self.contact.get().needs {
            Some(needs) => Problem::new(
                "node_incompatible",
                format!("{name} needs version {needs} of links, and this release has {VERSION}; upgrade peerage here"),
            ),
            None => Problem::new(
                "node_unreachable",
                format!("the machine {name} does not answer; `peerage link status` says more"),
            ),
        }
        .with("machine", name)
    }
}
