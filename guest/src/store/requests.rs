//! The requests to one agent whose askers have yet to be told an ending.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::delivery::{Message, Phase};

/// Each list is by number. However many are queued, following them costs nothing.
#[derive(Default)]
pub struct Requests {
    queued: BTreeMap<u64, Rc<Message>>,
    begun: BTreeMap<u64, Rc<Message>>,
}

impl Requests {
    pub(super) fn update(&mut self, message: &Rc<Message>) {
        self.queued.remove(&message.number);
        self.begun.remove(&message.number);
        if message.is_followed() {
            let is_queued = message.phase() == Phase::Queued
                && !message.has_ended()
                && message.away().is_none();
            let list = if is_queued { &mut self.queued } else { &mut self.begun };
            list.insert(message.number, Rc::clone(message));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.begun.is_empty()
    }

    pub fn get(&self, number: u64) -> Option<&Rc<Message>> {
        self.queued.get(&number).or_else(|| self.begun.get(&number))
    }

    pub fn all(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.begun().chain(self.queued.values())
    }

    /// Those that are no longer queued here.
    pub fn begun(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.begun.values()
    }

    /// Those of which there can be news: a queued one has none, but for a dialog that holds it.
    pub fn to_follow(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.begun().chain(self.queued.values().take(1))
    }

    /// Whether no other request of the same asker is further on its way.
    pub fn is_first_of_its_asker(&self, message: &Message) -> bool {
        let is_under_way = |it: &&Rc<Message>| !it.has_ended() && !it.phase().is_unconfirmed();
        let first = self.to_follow().filter(is_under_way).find(|it| it.sender == message.sender);
        first.is_some_and(|first| first.number == message.number)
    }
}
