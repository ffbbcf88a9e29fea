//! A first pass over a snapshot, which enforces the limits on its shape before anything is built.
//! Whether the text is JSON at all is left to the parser.

use std::ops::Range;

use super::document::too_large;
use crate::wit::Problem;

/// How deep objects and lists may nest.
pub const MAX_DEPTH: u32 = 64;
/// How many entries all the lists of a snapshot may hold together. This is what bounds memory.
pub const MAX_LIST_ENTRIES: usize = 1_000_000;
const KEYS_KEPT: usize = 256;

/// The keys of the outermost object as they are written, if the text is within the limits.
pub(super) fn outermost_keys(text: &str) -> Result<Vec<&str>, Problem> {
    let mut survey = Survey::default();
    let (words, tail) = text.as_bytes().as_chunks();
    let mut last = [b' '; 8];
    last[..tail.len()].copy_from_slice(tail);
    for (index, word) in words.iter().chain([&last]).enumerate() {
        if !survey.skip(u64::from_le_bytes(*word)) {
            survey.read(8 * index, word)?;
        }
    }
    if survey.entries > MAX_LIST_ENTRIES {
        return Err(too_large("has more than", MAX_LIST_ENTRIES, "list entries"));
    }
    Ok(survey.keys.into_iter().filter_map(|key| text.get(key)).collect())
}

#[derive(Default)]
struct Survey {
    in_string: bool,
    after_backslash: bool,
    last_string: Range<usize>,
    /// One bit for each open container, innermost lowest: set for a list.
    lists: u64,
    depth: u32,
    entries: usize,
    keys: Vec<Range<usize>>,
}

impl Survey {
    /// Takes eight bytes at once, if only their quotes matter. That is so for most of a snapshot.
    fn skip(&mut self, word: u64) -> bool {
        // A brace differs from its bracket in one bit.
        let folded = word & !each(0x20);
        let mut notable = equal(folded, b'[') | equal(folded, b']') | equal(word, b'\\');
        if self.lists & 1 == 1 {
            notable |= equal(word, b',');
        }
        let is_plain = notable == 0 && self.depth > 1 && !self.after_backslash;
        self.in_string ^= is_plain && equal(word, b'"').count_ones() % 2 == 1;
        is_plain
    }

    fn read(&mut self, start: usize, bytes: &[u8; 8]) -> Result<(), Problem> {
        for (at, &byte) in (start..).zip(bytes) {
            match byte {
                _ if self.after_backslash => self.after_backslash = false,
                b'"' if self.in_string => (self.in_string, self.last_string.end) = (false, at),
                _ if self.in_string => self.after_backslash = byte == b'\\',
                b'"' => (self.in_string, self.last_string.start) = (true, at + 1),
                b':' if self.depth == 1 && self.keys.len() < KEYS_KEPT => {
                    self.keys.push(self.last_string.clone());
                }
                b',' => self.entries += (self.lists & 1) as usize,
                b'{' | b'[' if self.depth == MAX_DEPTH => {
                    return Err(too_large("nests deeper than", MAX_DEPTH as usize, "levels"));
                }
                b'{' | b'[' => {
                    self.lists = self.lists << 1 | u64::from(byte == b'[');
                    self.depth += 1;
                    self.entries += (self.lists & 1) as usize;
                }
                b'}' | b']' => {
                    (self.lists, self.depth) = (self.lists >> 1, self.depth.saturating_sub(1))
                }
                _ => {}
            }
        }
        Ok(())
    }
}

const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}

/// The top bit of each byte of `word` that is `byte`.
fn equal(word: u64, byte: u8) -> u64 {
    let different = word ^ each(byte);
    !(((different & each(0x7f)) + each(0x7f)) | different) & each(0x80)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_hide_their_brackets_and_quotes_at_every_alignment() {
        for padding in 0..16 {
            let inner = format!(r#"{{"{}\"[[\\": ["]]", "a,b"], "c": "{{"}}"#, "x".repeat(padding));
            let nested = |depth: usize| {
                format!(
                    r#"{{"one": {}{inner}{}, "two": 2}}"#,
                    "[".repeat(depth - 3),
                    "]".repeat(depth - 3)
                )
            };
            assert_eq!(outermost_keys(&nested(3)), Ok(vec!["one", "two"]));
            assert_eq!(outermost_keys(&nested(64)), Ok(vec!["one", "two"]));
            assert!(outermost_keys(&nested(65)).is_err());
        }
    }

    #[test]
    fn only_the_entries_of_lists_count() {
        let list =
            |count: usize| format!(r#"{{"a": [{}{{"b": ",", "c": 0}}]}}"#, "0,".repeat(count - 1));
        assert!(outermost_keys(&list(MAX_LIST_ENTRIES)).is_ok());
        assert!(outermost_keys(&list(MAX_LIST_ENTRIES + 1)).is_err());
    }
}
