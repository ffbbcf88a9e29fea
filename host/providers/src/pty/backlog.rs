//! Plain output that the screen model has yet to take in. Of a flood of it, most lines scroll out of
//! the history before anyone looks, and those are never drawn.
//!
//! Output is plain if it holds only text, tabs, line ends and styles (SGR). It changes no mode.

use memchr::{memchr, memmem, memrchr_iter};

const ESC: u8 = 0x1b;
const LINE_END: &[u8] = b"\r\n";
const RESETS: [&[u8]; 2] = [b"\x1b[0m", b"\x1b[m"];
const MAX_STYLE_BYTES: usize = 64;
const MAX_BYTES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Backlog {
    bytes: Vec<u8>,
    /// This many are known to be plain. The rest is the start of a style.
    plain: usize,
}

impl Backlog {
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// Adds output, and says whether all of it can still wait. The last `lines` lines always count.
    pub fn push(&mut self, bytes: &[u8], lines: usize) -> bool {
        self.bytes.extend(bytes);
        let Some(plain) = plain_bytes(&self.bytes[self.plain..]) else { return false };
        self.plain += plain;
        if self.bytes.len() <= MAX_BYTES {
            return true;
        }
        self.shorten(lines);
        self.bytes.len() <= MAX_BYTES / 2
    }

    pub fn take(&mut self, lines: usize) -> Vec<u8> {
        self.shorten(lines);
        std::mem::take(self).bytes
    }

    /// Leaves of the lines between the first and the last `lines` only the styles that outlast them.
    fn shorten(&mut self, lines: usize) -> Option<()> {
        let plain = &self.bytes[..self.plain];
        let last_dropped = memrchr_iter(b'\n', plain).nth(lines)?;
        let end = memmem::rfind(&plain[..=last_dropped], LINE_END)? + LINE_END.len();
        let start = memmem::find(plain, LINE_END)? + LINE_END.len();
        let dropped = &plain[start..end];
        let mut escapes = memrchr_iter(ESC, dropped);
        let last_reset = escapes.find(|&at| RESETS.iter().any(|it| dropped[at..].starts_with(it)));
        let (mut rest, mut styles) = (&dropped[last_reset.unwrap_or(0)..], Vec::new());
        while let Some(at) = memchr(ESC, rest) {
            let (style, after) = rest[at..].split_at(memchr(b'm', &rest[at..])? + 1);
            styles.extend_from_slice(style);
            rest = after;
        }
        self.plain -= end - start - styles.len();
        self.bytes.splice(start..end, styles);
        Some(())
    }
}

/// How many bytes come before an unfinished style, if all are plain.
fn plain_bytes(bytes: &[u8]) -> Option<usize> {
    let is_special = |byte: &u8| *byte < b' ' && !matches!(byte, b'\t' | b'\r' | b'\n');
    let mut at = 0;
    while let Some(skipped) = bytes[at..].iter().position(is_special) {
        at += skipped;
        let parameters = match &bytes[at..] {
            [ESC] => return Some(at),
            [ESC, b'[', rest @ ..] => rest,
            _ => return None,
        };
        let length = parameters.iter().take_while(|byte| matches!(byte, b'0'..=b';')).count();
        match parameters.get(length) {
            _ if length > MAX_STYLE_BYTES => return None,
            None => return Some(at),
            Some(b'm') => at += length + 3,
            Some(_) => return None,
        }
    }
    Some(bytes.len())
}
