//! The events that are kept for `events` (H2).

use super::{Batch, Store, keys, records};
use crate::history::Record;
use crate::wit::{Problem, Range};

/// An event takes a few hundred bytes.
pub const EVENTS_PER_READ: u32 = 1_000;

impl Store {
    /// The position of the last event that is stored.
    pub fn last_event(&self) -> u64 {
        self.head.get().last_event
    }

    /// Removes the events that are older than this, and those among them that cannot be read.
    pub async fn sweep_events(&self, keep_ms: u64) -> Result<(), Problem> {
        let mut range = keys::under(keys::EVENTS, 1);
        loop {
            let lock = self.lock().await;
            let is_young = |record: Record| self.age_ms(record.at) < keep_ms;
            let entries = self.scan(range.clone()).await?;
            let old = entries.into_iter().take_while(|it| !records::read(it).is_ok_and(is_young));
            let others: Vec<_> = old.map(|entry| records::delete(entry.key)).collect();
            if others.is_empty() {
                return Ok(());
            }
            self.commit(&lock, Batch { others, ..Batch::default() }).await?;
            range = Range { limit: EVENTS_PER_READ, ..range };
        }
    }
}
