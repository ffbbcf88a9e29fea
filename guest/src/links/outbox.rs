//! What one node is owed, and when to say it again. A restart finds it all anew in the store.

use std::collections::{BTreeMap, VecDeque};

use super::wire::{Item, MAX_FRAME_BYTES, MAX_PARTS};
use crate::wit::{Address, Frame};

/// The first and the longest pause before a repeat, for a node that is there and one that is not.
const LIVE_PAUSES_MS: (u64, u64) = (500, 4_000);
const SILENT_PAUSES_MS: (u64, u64) = (30_000, 7_200_000);
/// Past these, the oldest are dropped like any lost frame.
const MAX_REPLIES: usize = 4_096;
const MAX_RELAYED: usize = 512;

/// Something that is sent until it is known to have arrived.
#[derive(Clone, Copy, Default)]
pub struct Retry {
    /// Differs when the thing does.
    pub mark: u64,
    pub due_at: u64,
    /// Since its node came, or fell silent.
    tries: u32,
    was_live: bool,
}

impl Retry {
    /// Something new is due at once.
    pub fn set(&mut self, mark: u64) {
        if self.mark != mark {
            *self = Self { mark, ..Self::default() };
        }
    }

    pub fn hasten(&mut self) {
        (self.due_at, self.tries) = (0, 0);
    }

    /// Says whether to send it now and, if so, whether this try is worth keeping for later.
    pub fn take(&mut self, now: u64, is_live: bool) -> Option<bool> {
        if now < self.due_at {
            return None;
        }
        if std::mem::replace(&mut self.was_live, is_live) != is_live {
            self.tries = 0;
        }
        let (first, most) = if is_live { LIVE_PAUSES_MS } else { SILENT_PAUSES_MS };
        self.due_at = now.saturating_add((first << self.tries.min(8)).min(most));
        self.tries = self.tries.saturating_add(1);
        Some(self.tries == 1 || !is_live)
    }
}

#[derive(Default)]
pub struct Outbox {
    /// When a frame is due, even with nothing to say.
    pub heartbeat_at: u64,
    pub sent_at: Option<u64>,
    pub roster: Retry,
    pub placement: Retry,
    /// The mark of the waits that it was last told.
    pub waits: u64,
    /// The offers and reports that it has not acknowledged, by the numbers of their messages.
    pub messages: BTreeMap<u64, (Address, Retry)>,
    /// The marks of the reports that it has.
    pub acknowledged: BTreeMap<u64, u64>,
    /// What is said once.
    pub replies: VecDeque<Item>,
    /// Other nodes' frames, for it or for a node behind it.
    pub relayed: VecDeque<Frame>,
}

impl Outbox {
    pub fn owe(&mut self, number: u64, target: &Address, mark: u64) {
        if self.acknowledged.get(&number) != Some(&mark) {
            self.acknowledged.remove(&number);
            let mut retry = self.messages.get(&number).map(|(_, it)| *it).unwrap_or_default();
            retry.set(mark);
            self.messages.insert(number, (target.clone(), retry));
        }
    }

    pub fn forget(&mut self, number: u64) {
        self.messages.remove(&number);
        self.acknowledged.remove(&number);
    }

    pub fn reply(&mut self, item: Item) {
        self.replies.push_back(item);
        if self.replies.len() > MAX_REPLIES {
            self.replies.pop_front();
        }
    }

    pub fn relay(&mut self, frame: Frame) {
        self.relayed.push_back(frame);
        let mut bytes: usize = self.relayed.iter().map(|frame| frame.data.len()).sum();
        while self.relayed.len() > MAX_RELAYED || bytes > 2 * MAX_PARTS * MAX_FRAME_BYTES {
            let oldest = self.relayed.iter().position(|frame| !frame.is_durable).unwrap_or(0);
            bytes -= self.relayed.remove(oldest).map_or(0, |frame| frame.data.len());
        }
    }

    /// Has a frame sent soon, but not so soon that two nodes could flood one another.
    pub fn prompt(&mut self, pause_ms: u64) {
        let earliest = self.sent_at.map_or(0, |at| at.saturating_add(pause_ms));
        self.heartbeat_at = self.heartbeat_at.min(earliest);
    }

    /// It is back, and may have forgotten what it only kept in memory.
    pub fn hasten(&mut self) {
        self.heartbeat_at = 0;
        self.acknowledged.clear();
        let messages = self.messages.values_mut().map(|(_, retry)| retry);
        messages.chain([&mut self.roster, &mut self.placement]).for_each(Retry::hasten);
    }
}
