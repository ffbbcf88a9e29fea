//! The ended turns that are kept for `transcript` (T5).

use super::{Batch, RECORDS_PER_READ, Store, keys, records};
use crate::turns::Turn;
use crate::wit::{Address, Problem, Range};

impl Store {
    /// An agent's last turns, the latest first, as far as they are younger than `keep_ms`.
    pub async fn last_turns(
        &self,
        agent: &Address,
        count: usize,
        keep_ms: u64,
    ) -> Result<Vec<Turn>, Problem> {
        let (mut range, mut turns) = (keys::under(&keys::transcript(agent), 0), Vec::new());
        range.reverse = true;
        while turns.len() < count {
            range.limit = (count - turns.len()).min(RECORDS_PER_READ) as u32;
            let entries = self.scan(range.clone()).await?;
            let Some(last) = entries.last() else { break };
            range.end.clone_from(&last.key);
            for entry in &entries {
                let turn: Turn = records::read(entry)?;
                if self.is_past(&turn, keep_ms) {
                    return Ok(turns);
                }
                turns.push(turn);
            }
        }
        Ok(turns)
    }

    /// Removes the turns that are older than this, and those that cannot be read.
    pub async fn sweep_turns(&self, keep_ms: u64) -> Result<(), Problem> {
        let mut range = keys::under(keys::TRANSCRIPTS, 1);
        loop {
            let lock = self.lock().await;
            let entries = self.scan(range.clone()).await?;
            let Some(last) = entries.last() else { return Ok(()) };
            let is_old =
                |entry| records::read(entry).ok().is_none_or(|turn| self.is_past(&turn, keep_ms));
            let others: Vec<_> = entries
                .iter()
                .filter(|it| is_old(it))
                .map(|it| records::delete(it.key.clone()))
                .collect();
            // An agent's turns are in order, so after a young one the next agent's come.
            let agent = last.key.rsplit_once('/').map_or(&*last.key, |(agent, _)| agent);
            range = match is_old(last) {
                true => {
                    Range { start: keys::after(&last.key), limit: RECORDS_PER_READ as u32, ..range }
                }
                false => Range { start: format!("{agent}/\x7f"), limit: 1, ..range },
            };
            if !others.is_empty() {
                self.commit(&lock, Batch { others, ..Batch::default() }).await?;
            }
        }
    }

    fn is_past(&self, turn: &Turn, keep_ms: u64) -> bool {
        self.age_ms(turn.end.as_ref().map_or(turn.started, |end| end.at)) >= keep_ms
    }
}
