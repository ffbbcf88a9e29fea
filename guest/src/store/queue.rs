//! One agent's open messages, kept so that no question about them grows with their number.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::delivery::{Message, Outbound, Phase};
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
    /// Those that another node has. They are in no list above.
    away: Messages,
    /// Those from other nodes that have yet to hear how they came to rest, whether open or not.
    unsettled: Messages,
}

impl Queue {
    pub(super) fn update(&mut self, message: &Rc<Message>) {
        let number = message.number;
        for list in [
            &mut self.queued,
            &mut self.under_way,
            &mut self.unconfirmed,
            &mut self.away,
            &mut self.unsettled,
        ] {
            list.remove(&number);
        }
        self.steers.remove(&number);
        self.unsettled.extend(message.is_unsettled().then(|| (number, Rc::clone(message))));
        let list = match message.phase() {
            _ if message.away().is_some() && message.is_in_memory() => &mut self.away,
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
        !self.has_open_here() && self.away.is_empty() && self.unsettled.is_empty()
    }

    /// Whether there is anything for a courier.
    pub fn has_open_here(&self) -> bool {
        !(self.queued.is_empty() && self.under_way.is_empty() && self.unconfirmed.is_empty())
    }

    pub fn get(&self, number: u64) -> Option<&Rc<Message>> {
        [&self.queued, &self.under_way, &self.unconfirmed, &self.away]
            .iter()
            .find_map(|it| it.get(&number))
    }

    pub fn all(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.under_way.values().chain(self.queued()).chain(self.unconfirmed()).chain(self.away())
    }

    /// The messages of which nothing is written, or about to be.
    pub fn queued(&self) -> impl ExactSizeIterator<Item = &Rc<Message>> {
        self.queued.values()
    }

    /// The queued message that goes next: the oldest or, during a turn, the oldest steer (S5, S6).
    pub fn next(&self, steers_first: bool) -> Option<&Rc<Message>> {
        let steers =
            self.steers.iter().filter(|_| steers_first).filter_map(|it| self.queued.get(it));
        steers.chain(self.queued()).find(|message| self.is_in_turn(message))
    }

    /// Whether no earlier message of its sender waits on another node (L2).
    pub fn is_in_turn(&self, message: &Message) -> bool {
        message.inbound.is_some() || self.earlier_away(message).next().is_none()
    }

    /// The earlier messages of the same sender that wait on other nodes, oldest first.
    pub fn earlier_away<'a>(
        &'a self,
        message: &'a Message,
    ) -> impl DoubleEndedIterator<Item = (&'a Rc<Message>, &'a Outbound)> {
        let earlier = self.away.range(..message.number).map(|(_, earlier)| earlier);
        let waiting = earlier.filter(|it| it.sender == message.sender && it.waits_away());
        waiting.filter_map(|earlier| Some((earlier, earlier.away()?)))
    }

    pub fn away(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.away.values()
    }

    pub fn unsettled(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.unsettled.values()
    }

    pub fn unsettled_one(&self, number: u64) -> Option<&Rc<Message>> {
        self.unsettled.get(&number)
    }

    pub fn under_way(&self) -> Option<&Rc<Message>> {
        self.under_way.values().next()
    }

    pub fn unconfirmed(&self) -> impl ExactSizeIterator<Item = &Rc<Message>> {
        self.unconfirmed.values()
    }

    /// The `queued` and `not_submitted` messages: first those on other nodes, and any that is under way.
    pub fn pending(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.away().filter(|message| message.waits_away()).chain(self.pending_here())
    }

    pub fn pending_here(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.pending_under_way().chain(self.queued())
    }

    pub fn pending_count(&self) -> usize {
        let away = self.away().filter(|message| message.waits_away()).count();
        away + self.pending_under_way().count() + self.queued.len()
    }

    fn pending_under_way(&self) -> impl Iterator<Item = &Rc<Message>> {
        self.under_way.values().filter(|message| message.phase().is_pending())
    }
}
