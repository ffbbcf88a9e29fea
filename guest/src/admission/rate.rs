//! Rate buckets, one for each sender and target (G4).

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::limits::Limits;
use crate::wit::Address;

/// For each target and sender, the time at which the bucket is full again.
#[derive(Default)]
pub struct Rates(RefCell<FxHashMap<Address, FxHashMap<Address, u64>>>);

impl Rates {
    /// How long the sender must wait for a token. Zero means that it has one.
    pub fn wait_ms(&self, sender: &Address, target: &Address, now: u64, limits: &Limits) -> u64 {
        let full_at = self.0.borrow().get(target).and_then(|senders| senders.get(sender).copied());
        let spare_ms = (limits.rate_burst - 1) * limits.rate_refill_ms;
        full_at.map_or(0, |full_at| full_at.saturating_sub(now).saturating_sub(spare_ms))
    }

    pub fn spend(&self, sender: &Address, target: &Address, now: u64, limits: &Limits) {
        let mut targets = self.0.borrow_mut();
        let senders = targets.entry(target.clone()).or_default();
        senders.retain(|_, full_at| *full_at > now);
        let full_at = senders.entry(sender.clone()).or_insert(now);
        *full_at = full_at.saturating_add(limits.rate_refill_ms);
    }

    /// Gives back the token of a request that its target has dealt with.
    pub fn refund(&self, sender: &Address, target: &Address, limits: &Limits) {
        if let Some(full_at) = self.0.borrow_mut().get_mut(target).and_then(|it| it.get_mut(sender))
        {
            *full_at = full_at.saturating_sub(limits.rate_refill_ms);
        }
    }

    pub fn reset(&self, target: &Address) {
        self.0.borrow_mut().remove(target);
    }
}
