//! One agent's open messages, kept so that no question about them grows with their number.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::delivery::{Message, Phase};
use crate::wit::Mode;

type Messages = BTreeMap<u64, Rc<Message>>;

/// Each list is by number, and so oldest first.
#[derive(Default)]
pub struct Queue {
    queued: Messages,
    /// The numbers of the queued messages that may enter a running turn.
    steers: BTreeSet<u64>,
    /// From its claim until its outcome. A courier has one such message at a time.
    under_way: Messages,
    unconfirmed: Messages,
}

impl Queue {
    pub(super) fn update(&mut self, message: &Rc<Message>) {
        let number = message.number;
        for list in [&mut self.queued, &mut self.under_way, &mut self.unconfirmed] {
            list.remove(&number);
        }
        self.steers.remove(&number);
        let list = match message.phase() {
            _ if !message.is_open() => return,
            Phase::Queued => {
                self.steers.extend((message.mode == Mode::Steer).then_some(number));
                &mut self.queued
            }
            Phase::Stalled | Phase::InDoubt => &mut self.unconfirmed,
            _ => &mut self.under_way,
        };
        list.insert(number, Rc::clone(message));
    }

    pub fn is_empty(&self) -> bool {
        self.queued.is_empty() && self.under_way.is_empty() && self.unconfirmed.is_empty()
    }

    pub fn get(&self, number: u64) -> Option<&Rc<Message>> {
        [&self.queued, &self.under_way, &self.unconfirmed].iter().find_map(|it| it.get(&number))
    }

    pub fn all(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.under_way.values().chain(self.queued()).chain(self.unconfirmed())
    }

    /// The messages of which nothing is written, or about to be.
    pub fn queued(&self) -> impl ExactSizeIterator<Item = &Rc<Message>> {
        self.queued.values()
    }

    /// The queued message that goes next: the oldest or, during a turn, the oldest steer (S5, S6).
    pub fn next(&self, steers_first: bool) -> Option<&Rc<Message>> {
        let steer = self.steers.first().filter(|_| steers_first);
        steer.and_then(|number| self.queued.get(number)).or_else(|| self.queued().next())
    }

    pub fn under_way(&self) -> Option<&Rc<Message>> {
        self.under_way.values().next()
    }

    pub fn unconfirmed(&self) -> impl ExactSizeIterator<Item = &Rc<Message>> {
        self.unconfirmed.values()
    }

    /// The `queued` and `not_submitted` messages: first any that is under way.
    pub fn pending(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.pending_under_way().chain(self.queued())
    }

    pub fn pending_count(&self) -> usize {
        self.pending_under_way().count() + self.queued.len()
    }

    fn pending_under_way(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.under_way.values().filter(|message| message.phase().is_pending())
    }
}
