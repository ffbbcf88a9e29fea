//! Puts together the lists of items that were too long for one frame.

use std::collections::{BTreeMap, VecDeque};

use super::wire::{Header, MAX_PARTS};

/// A list that lacks a part is sent again whole, so only the latest few are worth keeping.
const MAX_LISTS: usize = 4;

#[derive(Default)]
pub struct Parts(VecDeque<((u64, u64), BTreeMap<usize, String>)>);

impl Parts {
    /// The whole list, once this was its last part to come. An error for a part that makes no sense.
    pub fn add(&mut self, header: &Header, text: &str) -> Result<Option<String>, ()> {
        let Some((index, count)) = header.part else { return Ok(Some(text.to_owned())) };
        if index >= count || count > MAX_PARTS {
            return Err(());
        }
        let list = (header.sent.0, header.sequence);
        let known = self.0.iter().position(|(other, _)| *other == list);
        let mut parts = known.and_then(|at| self.0.remove(at)).map(|it| it.1).unwrap_or_default();
        parts.insert(index, text.to_owned());
        if parts.len() >= count {
            return Ok(Some(parts.into_values().collect()));
        }
        self.0.push_front((list, parts));
        self.0.truncate(MAX_LISTS);
        Ok(None)
    }
}
