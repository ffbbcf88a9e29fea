//! Follows the bytes that a terminal sends, to tell a person's keys from the terminal's own reports,
//! and to know when a sequence is only half there.

use std::time::{Duration, Instant};

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const PASTE_END: &[u8] = b"\x1b[201~";
const MAX_PARAMETER_BYTES: usize = 256;
const MOUSE_MOTION: u32 = 32;

/// After this much silence a sequence is not going to be finished: it was Escape, or Alt with a key.
const SEQUENCE_PATIENCE: Duration = Duration::from_secs(1);
const PASTE_PATIENCE: Duration = Duration::from_secs(10);

#[derive(Debug, Default, PartialEq, Eq)]
enum State {
    #[default]
    Ground,
    /// This many bytes of a character or key are still to come.
    Key(u32),
    Escape,
    /// A control sequence, with its parameters so far.
    Control(Vec<u8>),
    /// A mouse report in the oldest encoding: its first byte is next.
    MouseButton,
    /// This many bytes of it are still to come.
    MousePosition(u32),
    /// The byte that opens a string has come; it may also be Alt with a key.
    StringStart,
    /// A string, which only a terminal sends.
    String,
    StringEscape,
    /// A paste, with the length of its end marker that has come.
    Paste(usize),
}

#[derive(Debug, Default)]
pub(super) struct Keys {
    state: State,
    last_byte: Option<Instant>,
    last_key: Option<Instant>,
    count: u64,
}

impl Keys {
    pub fn feed(&mut self, bytes: &[u8], now: Instant) {
        self.expire(now);
        self.last_byte = Some(now);
        for &byte in bytes {
            if self.step(byte) {
                self.count += 1;
                self.last_key = Some(now);
            }
        }
    }

    /// Whether anything written now would land inside a sequence or a paste.
    pub fn is_midway(&mut self, now: Instant) -> bool {
        self.expire(now);
        self.state != State::Ground
    }

    /// A number that grows with each key.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// When the last key came. The start of a sequence counts, until it turns out to be a report.
    pub fn last_key(&self) -> Option<Instant> {
        if matches!(self.state, State::Escape | State::StringStart) {
            self.last_byte
        } else {
            self.last_key
        }
    }

    fn expire(&mut self, now: Instant) {
        let patience =
            if matches!(self.state, State::Paste(_)) { PASTE_PATIENCE } else { SEQUENCE_PATIENCE };
        if self.state != State::Ground && self.last_byte.is_some_and(|then| now - then >= patience)
        {
            self.state = State::Ground;
            self.count += 1;
            self.last_key = self.last_byte;
        }
    }

    /// Takes one byte, and says whether it shows that a person acted.
    fn step(&mut self, byte: u8) -> bool {
        let is_key;
        (self.state, is_key) = match (std::mem::take(&mut self.state), byte) {
            (State::Paste(matched), _) if byte != PASTE_END[matched] => {
                (State::Paste(usize::from(byte == ESC)), true)
            }
            (State::Paste(matched), _) if matched + 1 < PASTE_END.len() => {
                (State::Paste(matched + 1), true)
            }
            (State::Paste(_), _) => (State::Ground, true),

            (State::String, ESC) => (State::StringEscape, false),
            (State::String, BEL) | (State::StringEscape, b'\\') => (State::Ground, false),
            (State::String, 0x20..) | (State::StringStart, b'0'..=b'9' | b'>' | b'!' | b'G') => {
                (State::String, false)
            }

            (State::MouseButton, _) => {
                (State::MousePosition(2), u32::from(byte.wrapping_sub(32)) & MOUSE_MOTION == 0)
            }
            (State::MousePosition(2), _) => (State::MousePosition(1), false),
            (State::MousePosition(_), _) => (State::Ground, false),

            (State::Ground, ESC) => (State::Escape, false),
            (_, ESC) => (State::Escape, true),
            (State::Escape, b'[') => (State::Control(Vec::new()), false),
            (State::Escape, b']' | b'P' | b'_') => (State::StringStart, false),
            (State::Escape, b'O') => (State::Key(1), true),

            (State::Control(mut parameters), 0x20..=0x3f)
                if parameters.len() < MAX_PARAMETER_BYTES =>
            {
                parameters.push(byte);
                (State::Control(parameters), false)
            }
            (State::Control(parameters), b'~') if parameters == b"200" => (State::Paste(0), true),
            (State::Control(parameters), b'M') if parameters.is_empty() => {
                (State::MouseButton, false)
            }
            (State::Control(parameters), 0x40..=0x7e) => {
                (State::Ground, !is_report(&parameters, byte))
            }

            (State::Key(left @ 2..), _) => (State::Key(left - 1), true),
            (_, 0xc2..=0xf4) => (State::Key(byte.leading_ones() - 1), true),
            _ => (State::Ground, true),
        };
        is_key
    }
}

/// Whether a control sequence is the terminal's answer to a query, a change of focus, or a moving mouse.
fn is_report(parameters: &[u8], last: u8) -> bool {
    match (parameters, last) {
        ([b'<', mouse @ ..], b'M' | b'm') => {
            let button = String::from_utf8_lossy(mouse)
                .split(';')
                .next()
                .and_then(|button| button.parse::<u32>().ok());
            button.is_some_and(|button| button & MOUSE_MOTION != 0)
        }
        ([b'?' | b'>' | b'=', ..], _)
        | ([], b'I' | b'O')
        | ([.., b'$'], b'y')
        | ([_, ..], b'R' | b'n' | b't') => true,
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(bytes: &[u8], now: Instant) -> Keys {
        let mut keys = Keys::default();
        bytes.iter().for_each(|&byte| keys.feed(&[byte], now));
        keys
    }

    #[test]
    fn reports_are_not_keys() {
        let now = Instant::now();
        let reports: [&[u8]; 12] = [
            b"\x1b[12;40R",
            b"\x1b[?62;22c",
            b"\x1b[>1;10;0c",
            b"\x1b[?1u",
            b"\x1b[?2026;2$y",
            b"\x1b[I\x1b[O",
            b"\x1b[6;16;8t",
            b"\x1b]11;rgb:0000/0000/0000\x1b\\",
            b"\x1b]10;rgb:ffff/ffff/ffff\x07",
            b"\x1bP>|xterm(390)\x1b\\",
            b"\x1b[<35;10;5M",
            b"\x1b[MC!!",
        ];
        for report in reports {
            let mut keys = after(report, now);
            assert_eq!(
                (keys.count(), keys.last_key(), keys.is_midway(now)),
                (0, None, false),
                "{report:?}"
            );
        }
    }

    #[test]
    fn keys_clicks_and_pastes_are_keys() {
        let now = Instant::now();
        let inputs: [&[u8]; 9] = [
            b"a",
            b"\r",
            "界".as_bytes(),
            b"\x1b[A",
            b"\x1bOP",
            b"\x1b[13;2u",
            b"\x1b[<0;10;5M",
            b"\x1b]x",
            b"\x1b[200~\x1b[I\x1b\x1b[201~",
        ];
        for input in inputs {
            let mut keys = after(input, now);
            assert_eq!((keys.last_key(), keys.is_midway(now)), (Some(now), false), "{input:?}");
        }
    }

    #[test]
    fn every_proper_prefix_of_a_sequence_is_midway() {
        let now = Instant::now();
        for whole in ["\x1b[1;5A", "\x1bOP", "🦀", "\x1b[200~a\x1b[Ab\x1b[201~", "\x1b]11;?\x1b\\"]
        {
            for length in 1..whole.len() {
                assert!(
                    after(&whole.as_bytes()[..length], now).is_midway(now),
                    "{whole:?} cut at {length}"
                );
            }
        }
    }

    #[test]
    fn a_lone_escape_becomes_a_key_and_a_paste_waits_longer() {
        let now = Instant::now();
        let later = now + SEQUENCE_PATIENCE;
        let mut keys = after(b"\x1b", now);
        assert_eq!(keys.last_key(), Some(now));
        assert_eq!((keys.is_midway(later), keys.count(), keys.last_key()), (false, 1, Some(now)));
        let mut keys = after(b"\x1b[200~text", now);
        assert_eq!((keys.is_midway(later), keys.is_midway(now + PASTE_PATIENCE)), (true, false));
    }
}
