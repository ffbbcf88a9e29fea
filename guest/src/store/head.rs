//! The store's own record, and the message ids that it gives.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::keys::numbered;

/// Every commit writes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// Scrambles message numbers into ids.
    pub salt: u64,
    /// Counts the exchanges that wrote to this store.
    pub run: u64,
    /// Counts commits, so that one with a lost reply can be checked.
    pub revision: u64,
    pub last_number: u64,
    pub paused: bool,
    /// The position of the last event.
    #[serde(default)]
    pub last_event: u64,
}

// An id is the message's number, scrambled one to one so that it does not count other goals' traffic.
const ID_MASK: u64 = (1 << 48) - 1;
const SCRAMBLE: u64 = 0x9e37_79b9_7f4b;
const UNSCRAMBLE: u64 = 0x393d_ee21_9263;

impl Head {
    pub fn id_of(&self, number: u64) -> String {
        let mixed = (number ^ self.salt).wrapping_mul(SCRAMBLE) & ID_MASK;
        numbered("msg_", (mixed ^ mixed >> 24).wrapping_mul(SCRAMBLE) & ID_MASK)
    }

    /// A hash, since the salt itself would unscramble the ids.
    pub fn node_id(&self) -> String {
        let digest = Sha256::new().chain_update("node").chain_update(self.salt.to_be_bytes());
        let first = digest.finalize().iter().take(6).fold(0, |id, byte| id << 8 | u64::from(*byte));
        numbered("", first)
    }

    /// The number in an id, which may end in `@` and this node's id.
    pub fn number_of(&self, id: &str) -> Option<u64> {
        let id = match id.trim().split_once('@') {
            Some((id, node)) => (node == self.node_id()).then_some(id)?,
            None => id.trim(),
        };
        let digits = id.strip_prefix("msg_").filter(|digits| digits.len() == 12)?;
        let mixed = u64::from_str_radix(digits, 16).ok()?.wrapping_mul(UNSCRAMBLE) & ID_MASK;
        Some(((mixed ^ mixed >> 24).wrapping_mul(UNSCRAMBLE) ^ self.salt) & ID_MASK)
    }
}
