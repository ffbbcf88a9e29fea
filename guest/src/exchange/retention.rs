//! Removes old receipts, so that the store does not grow without end.

use std::rc::Rc;

use super::Core;
use super::ledger::Batch;
use super::records::{self, Message};
use crate::wit::{Problem, Range};

const SWEEP_EVERY_MS: u64 = 3_600_000;
const MESSAGES_PER_TURN: u32 = 64;

impl Core {
    /// Called on opening and on each send, since only sends make the store grow.
    pub fn sweep_when_due(self: &Rc<Self>) {
        let every = SWEEP_EVERY_MS.min(self.limits.get().retention_seconds * 1000);
        if self.swept_at.get().is_some_and(|then| self.runtime.since(then) < every) {
            return;
        }
        self.swept_at.set(Some(self.runtime.now()));
        let core = Rc::clone(self);
        self.runtime.spawn(async move {
            // After a failure, the next sweep starts over.
            let mut from = 0;
            while let Ok(Some(next)) = core.sweep(from).await {
                from = next;
            }
        });
    }

    /// Removes some old messages, and returns the number to go on from.
    async fn sweep(self: &Rc<Self>, from: u64) -> Result<Option<u64>, Problem> {
        let turn = self.ledger.turns.take().await;
        let is_old = |stamp| self.age_ms(stamp) >= self.limits.get().retention_seconds * 1000;
        // One message tells whether there is anything to do, which is the usual case.
        let limit = if from == 0 { 1 } else { MESSAGES_PER_TURN };
        let start = records::numbered(records::MESSAGES, from);
        let range = Range { start, ..records::under(records::MESSAGES, limit) };
        let (mut next, mut old) = (None, Vec::new());
        for entry in self.scan(range).await? {
            let message: Message = records::read(&entry)?;
            next = message.number.checked_add(1).filter(|_| is_old(message.accepted));
            if !message.is_open() && is_old(message.updated) {
                old.push(message);
            }
        }
        if old.is_empty() {
            return Ok(next);
        }

        let bodies =
            old.iter().map(|old| records::body_record(&old.sender, &old.target, &old.body));
        let mut keys = Vec::new();
        for entry in self.fetch(bodies.collect()).await? {
            // A later message with the same body may have taken the record over.
            let number: u64 = records::read(&entry)?;
            if old.iter().any(|message| message.number == number) {
                keys.push(entry.key);
            }
        }
        for message in old {
            keys.push(records::numbered(records::MESSAGES, message.number));
            keys.extend(message.log_keys());
            keys.extend(message.keys);
        }
        let others = keys.into_iter().map(records::delete).collect();
        self.commit(&turn, Batch { others, ..Batch::default() }).await?;
        Ok(next)
    }
}
