//! The goal-wide work lists (D6), worked out on loading so that a page costs the same at any size.

use super::goal::Row;

/// How many names a list shows.
pub(crate) const NAMES_LISTED: usize = 8;

/// A set of rows: its size, and its first few in row order.
#[derive(Clone, Copy, Default)]
pub(crate) struct Tally {
    pub count: usize,
    first: [u32; NAMES_LISTED],
}

impl Tally {
    pub fn first_rows(&self) -> impl Iterator<Item = usize> {
        self.first.iter().take(self.count).map(|&index| index as usize)
    }

    fn add(&mut self, row: u32) {
        let mut carried = row;
        for slot in self.first.iter_mut().take(self.count).filter(|slot| **slot > row) {
            carried = std::mem::replace(slot, carried);
        }
        if let Some(free) = self.first.get_mut(self.count) {
            *free = carried;
        }
        self.count += 1;
    }
}

#[derive(Default)]
pub(crate) struct Rollup {
    pub needs_decision: Tally,
    pub without_claim: Tally,
    /// The stale claims after each second at which one turns stale, in order of time.
    stale_after: Vec<(i64, Tally)>,
}

impl Rollup {
    pub(super) fn new(rows: &[Row], work_known: bool) -> Self {
        let mut rollup = Self::default();
        let mut ageing = Vec::new();
        for (index, row) in (0..).zip(rows) {
            let work = row.work.as_deref();
            if row.needs_decision {
                rollup.needs_decision.add(index);
            }
            if work_known && !work.is_some_and(|work| work.claimed) {
                rollup.without_claim.add(index);
            }
            ageing.extend(work.and_then(|work| work.fresh_until).map(|last| (last, index)));
        }
        ageing.sort_unstable();
        let mut stale = Tally::default();
        for (last, index) in ageing {
            stale.add(index);
            rollup.stale_after.push((last, stale));
        }
        rollup
    }

    pub fn stale_claims(&self, now_seconds: i64) -> Tally {
        let passed = self.stale_after.partition_point(|&(last, _)| last < now_seconds);
        self.stale_after[..passed].last().map(|&(_, tally)| tally).unwrap_or_default()
    }
}
