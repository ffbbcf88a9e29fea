//! A paste goes out in pieces, each once the last has been read, so that little of it is ever
//! waiting where another program could take it.

use std::fmt;
use std::thread::sleep;
use std::time::{Duration, Instant};

use peerage_host::Process;

use crate::foreground::Reader;
use crate::process;
use crate::tty::Tty;

pub(crate) const START: &str = "\x1b[200~";
pub(crate) const END: &str = "\x1b[201~";

pub(crate) const CUT_SHORT: &str = "the agent stopped taking the paste before its end";

/// A terminal hands over so much at once, with the brackets. macOS queues little more.
const PIECE_BYTES: usize = 1000;

/// The pause between checks grows from the first to the second.
const PAUSES: (Duration, Duration) = (Duration::from_micros(50), Duration::from_millis(10));

/// How long a busy agent delays one piece, and all of them. Some give up on a paste with a gap of 500 ms.
const BUSY_PATIENCE: (Duration, Duration) = (Duration::from_millis(200), Duration::from_secs(1));

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Piece<'a> {
    pub opens: bool,
    pub text: &'a str,
    pub closes: bool,
}

impl<'a> Piece<'a> {
    pub fn bare(text: &'a str) -> Self {
        Self { opens: false, text, closes: false }
    }
}

impl fmt::Display for Piece<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let marker = |wanted, marker| if wanted { marker } else { "" };
        write!(out, "{}{}{}", marker(self.opens, START), self.text, marker(self.closes, END))
    }
}

/// The part of a text that is still to be written.
pub(crate) struct Pieces<'a> {
    pub rest: &'a str,
    begun: bool,
}

impl<'a> Pieces<'a> {
    pub fn of(text: &'a str) -> Self {
        Self { rest: text, begun: false }
    }

    /// The next piece, of at most so many lines. It stops short of its last line's end, so a shell
    /// that got it would not run that line.
    pub fn next(&mut self, lines: usize) -> Option<Piece<'a>> {
        if self.begun && self.rest.is_empty() {
            return None;
        }
        let most = &self.rest[..self.rest.floor_char_boundary(PIECE_BYTES)];
        let ends = most.match_indices('\n').map(|(at, _)| at);
        let end = ends.filter(|&at| at > 0 && !most[..at].ends_with('\n')).nth(lines.max(1) - 1);
        let text;
        (text, self.rest) = self.rest.split_at(end.unwrap_or(most.len()));
        let opens = !std::mem::replace(&mut self.begun, true);
        Some(Piece { opens, text, closes: self.rest.is_empty() })
    }
}

/// Watches the program that a paste was begun for.
pub(crate) struct Watch<'a> {
    tty: &'a Tty,
    agent: Process,
    reader: Process,
    busy_patience: Duration,
}

impl<'a> Watch<'a> {
    pub fn new(tty: &'a Tty, agent: Process, reader: &Reader) -> Self {
        Self { tty, agent, reader: reader.status.process, busy_patience: BUSY_PATIENCE.1 }
    }

    /// The same reader as it is now, unless it has gone or given way to another.
    pub fn reader(&self) -> Option<Reader> {
        let reader = Reader::under(process::status_of(self.agent)?);
        (reader.status.process == self.reader).then_some(reader)
    }

    pub fn is_clear(&self) -> bool {
        self.reader().is_some_and(|reader| reader.obstacle().is_none())
    }

    /// Waits while input is unread and `may_wait` holds. Says whether all was read.
    pub fn until_read(&self, mut may_wait: impl FnMut() -> bool) -> bool {
        let mut pause = PAUSES.0;
        while self.tty.has_unread() {
            if !may_wait() {
                return false;
            }
            sleep(pause);
            pause = (pause * 5 / 4).min(PAUSES.1);
        }
        true
    }

    /// Waits for the reader to sleep again: the last piece may yet make it crash, or open an editor.
    pub fn until_asleep(&mut self) {
        let (began, patience) = (Instant::now(), self.busy_patience.min(BUSY_PATIENCE.0));
        while began.elapsed() < patience && self.reader().is_some_and(|reader| reader.is_busy()) {
            sleep(PAUSES.0 * 4);
        }
        self.busy_patience = self.busy_patience.saturating_sub(began.elapsed());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str, lines: usize) -> Vec<String> {
        let mut pieces = Pieces::of(text);
        std::iter::from_fn(|| pieces.next(lines).map(|piece| piece.to_string())).collect()
    }

    #[test]
    fn a_piece_of_one_line_never_holds_that_lines_end() {
        assert_eq!(split("a\n\n\nb\nc\n", 1), ["\x1b[200~a", "\n\n\nb", "\nc", "\n\x1b[201~"]);
        assert_eq!(split("a\nb\nc", 2), ["\x1b[200~a\nb", "\nc\x1b[201~"]);
    }

    #[test]
    fn pieces_are_small_and_make_up_one_paste() {
        let text = "é日😀x\n".repeat(3000);
        let pieces = split(&text, usize::MAX);
        assert!(pieces.iter().all(|piece| piece.len() <= PIECE_BYTES + END.len()));
        assert_eq!(pieces.concat(), format!("{START}{text}{END}"));
    }
}
