//! Rate buckets, one for each sender and target (G4).

use rustc_hash::FxHashMap;

use super::limits::Limits;
use crate::wit::Address;

/// For each target and sender, the time at which the bucket is full again.
#[derive(Default)]
pub struct Buckets(FxHashMap<Address, FxHashMap<Address, u64>>);

impl Buckets {
    /// How long the sender must wait for a token. Zero means that it has one.
    pub fn wait_ms(&self, sender: &Address, target: &Address, now: u64, limits: &Limits) -> u64 {
        let full_at = self.0.get(target).and_then(|senders| senders.get(sender));
        let spare_ms = (limits.rate_burst - 1) * limits.rate_refill_ms;
        full_at.map_or(0, |full_at| full_at.saturating_sub(now).saturating_sub(spare_ms))
    }

    pub fn spend(&mut self, sender: &Address, target: &Address, now: u64, limits: &Limits) {
        let senders = self.0.entry(target.clone()).or_default();
        senders.retain(|_, full_at| *full_at > now);
        let full_at = senders.entry(sender.clone()).or_insert(now);
        *full_at = full_at.saturating_add(limits.rate_refill_ms);
    }

    pub fn reset(&mut self, target: &Address) {
        self.0.remove(target);
    }
}
