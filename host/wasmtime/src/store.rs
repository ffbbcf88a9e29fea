//! Where the component's records are kept.

use std::collections::BTreeMap;

use crate::{Change, Entry, Range};

/// An ordered map from keys to values. An error is its cause, for people.
pub trait Store {
    /// Applies all the changes durably, or none. After an error the component checks which it was.
    fn commit(&mut self, changes: &[Change]) -> Result<(), String>;

    /// Those of the keys that exist.
    fn fetch(&mut self, keys: &[String]) -> Result<Vec<Entry>, String>;

    /// A range of keys.
    fn scan(&mut self, range: &Range) -> Result<Vec<Entry>, String>;

    /// Whether the last error certainly left the store as it was, which spares that check.
    fn error_changed_nothing(&self) -> bool {
        false
    }
}

/// A store that lasts as long as the value does.
#[derive(Debug, Clone, Default)]
pub struct MemoryStore(BTreeMap<String, String>);

fn entry((key, value): (&String, &String)) -> Entry {
    Entry { key: key.clone(), value: value.clone() }
}

impl Store for MemoryStore {
    fn commit(&mut self, changes: &[Change]) -> Result<(), String> {
        for Change { key, value } in changes {
            match value {
                Some(value) => self.0.insert(key.clone(), value.clone()),
                None => self.0.remove(key),
            };
        }
        Ok(())
    }

    fn fetch(&mut self, keys: &[String]) -> Result<Vec<Entry>, String> {
        Ok(keys.iter().filter_map(|key| self.0.get_key_value(key)).map(entry).collect())
    }

    fn scan(&mut self, range: &Range) -> Result<Vec<Entry>, String> {
        let end = range.end.as_str().max(&range.start).to_owned();
        let found = self.0.range(range.start.clone()..end).map(entry);
        let limit = range.limit as usize;
        Ok(if range.reverse {
            found.rev().take(limit).collect()
        } else {
            found.take(limit).collect()
        })
    }
}
