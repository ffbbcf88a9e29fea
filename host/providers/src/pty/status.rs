//! Picks a program's reports of its status (OSC 7501) out of its output.

use memchr::{memchr2, memmem};

const START: &[u8] = b"\x1b]7501;";
/// What a terminal answers to a program that asks whether it takes such reports.
pub(super) const SUPPORTED: &[u8] = b"\x1b]7501;?\x1b\\";
/// The protocol's longest message fits, with its other fields.
const MAX_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct StatusScanner {
    /// The end of the output so far, if a report may have begun there.
    rest: Vec<u8>,
}

impl StatusScanner {
    /// The bodies of the reports that end in this output.
    pub fn feed(&mut self, output: &[u8]) -> Vec<String> {
        self.rest.extend(output);
        let (mut bodies, mut unread) = (Vec::new(), self.rest.as_slice());
        let kept = loop {
            let Some(start) = memmem::find(unread, START) else {
                break unread.len().min(START.len() - 1);
            };
            let body = &unread[start + START.len()..];
            let Some(end) = memchr2(0x07, 0x1b, body) else {
                break if body.len() < MAX_BYTES { unread.len() - start } else { 0 };
            };
            if end < MAX_BYTES {
                bodies.push(String::from_utf8_lossy(&body[..end]).into_owned());
            }
            unread = &body[end..];
        };
        self.rest.drain(..self.rest.len() - kept);
        bodies
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reports_are_found_however_the_output_is_cut() {
        let long = format!("\x1b]7501;{}\x07", "x".repeat(MAX_BYTES));
        let output = format!("a\x1b]7501;?\x1b\\\x1b]0;title\x07{long}\x1b]7501;state=done\x07b");
        for size in [1, 2, 7, 100, output.len()] {
            let mut scanner = StatusScanner::default();
            let chunks = output.as_bytes().chunks(size);
            let bodies: Vec<_> = chunks.flat_map(|chunk| scanner.feed(chunk)).collect();
            assert_eq!(bodies, ["?", "state=done"], "{size}");
        }
    }
}
