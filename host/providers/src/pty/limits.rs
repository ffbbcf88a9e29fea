//! Bounds what one escape sequence can cost the screen model. The person's terminal gets it whole.

const ESC: u8 = 0x1b;
const BEL: u8 = 0x07;
const CANCEL: u8 = 0x18;
const SUBSTITUTE: u8 = 0x1a;

/// The parser keeps an OSC string until it ends, and only a title is of use here.
const MAX_OSC_BYTES: usize = 1024;

/// Of the sequences with a count, these take time for each unit: repeat, and tab backwards.
const COUNTED: [u8; 2] = [b'b', b'Z'];

#[derive(Default)]
pub(super) enum Limits {
    #[default]
    Text,
    Escape,
    /// In a control sequence, with its first parameter, and whether that is complete.
    Control(usize, bool),
    /// In an OSC string, with its length.
    Osc(usize),
}

impl Limits {
    /// Passes `bytes` to `parser`, with long OSC strings cut and counts held to `max_count`.
    pub fn pass(&mut self, bytes: &[u8], max_count: usize, mut parser: impl FnMut(&[u8])) {
        let (mut passed, mut at) = (0, 0);
        while at < bytes.len() {
            if matches!(self, Self::Text) {
                let Some(skipped) = memchr::memchr(ESC, &bytes[at..]) else { break };
                at += skipped;
            }
            let byte = bytes[at];
            *self = match (&*self, byte) {
                (_, ESC) => Self::Escape,
                (_, CANCEL | SUBSTITUTE) | (Self::Osc(_), BEL) => Self::Text,
                (Self::Osc(MAX_OSC_BYTES), _) => {
                    parser(&bytes[passed..at]);
                    let ends = |byte: &u8| matches!(*byte, ESC | BEL | CANCEL | SUBSTITUTE);
                    at = bytes[at..].iter().position(ends).map_or(bytes.len(), |end| at + end);
                    passed = at;
                    continue;
                }
                (Self::Osc(length), _) => Self::Osc(length + 1),
                (Self::Escape, b'[') => Self::Control(0, false),
                (Self::Escape, b']') => Self::Osc(0),
                (Self::Escape, ..0x20 | 0x7f..) => Self::Escape,
                (&Self::Control(count, false), b'0'..=b'9') => Self::Control(
                    count.saturating_mul(10).saturating_add((byte - b'0').into()),
                    false,
                ),
                (&Self::Control(count, _), 0x20..0x40) => Self::Control(count, true),
                (&Self::Control(count, _), _) if count > max_count && COUNTED.contains(&byte) => {
                    // An escape abandons the sequence that has begun.
                    parser(&bytes[passed..at]);
                    parser(format!("\x1b[{max_count}").as_bytes());
                    passed = at;
                    Self::Text
                }
                (&Self::Control(count, complete), ..0x20 | 0x7f..) => {
                    Self::Control(count, complete)
                }
                _ => Self::Text,
            };
            at += 1;
        }
        parser(&bytes[passed..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passed(output: &str, piece: usize) -> String {
        let (mut limits, mut passed) = (Limits::default(), Vec::new());
        for bytes in output.as_bytes().chunks(piece) {
            limits.pass(bytes, 80, |bytes| passed.extend(bytes));
        }
        String::from_utf8_lossy(&passed).into_owned()
    }

    #[test]
    fn only_long_strings_and_costly_counts_are_changed_however_the_output_is_split() {
        let ordinary = "a\x1b[80b\x1b[999;1H\x1b]0;title\x07é\x1b(B999b\x1b[1;999b";
        let long = format!("\x1b]{}\x1b\\after", "x".repeat(5000));
        for piece in [1, 3, 9000] {
            assert_eq!(passed(ordinary, piece), ordinary);
            assert_eq!(passed("-\x1b[65535b.", piece), "-\x1b[65535\x1b[80b.");
            assert_eq!(passed(&long, piece), format!("\x1b]{}\x1b\\after", "x".repeat(1024)));
        }
    }
}
