//! Replacing the credentials in an excerpt, and leaving the rest readable.

use std::ops::Range;

use super::tokens::{after, at_least, is_key_byte, run, starts_jwt, starts_key, starts_pem};

/// What stands where a credential was.
pub const WITHHELD: &str = "[withheld]";

/// A value is judged by its start, since one that is no secret is searched again for other names.
const JUDGED_BYTES: usize = 128;

/// A name that ends in one of these words holds a secret.
const SECRET_WORDS: [&str; 15] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "credentials",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "authkey",
    "encryptionkey",
    "signingkey",
    "cookie",
];

/// The text with each likely secret replaced, and whether there was one. Lines keep their numbers.
pub fn withhold_credentials(text: &str) -> (String, bool) {
    let mut kept = String::with_capacity(text.len());
    let mut any = false;
    let mut keys = PrivateKeys::new(text);
    for (number, line) in text.split_inclusive('\n').enumerate() {
        let content = line.trim_end_matches(['\n', '\r']);
        let mut copied = 0;
        let key = keys.part_of(number, content);
        let searched = key.as_ref().map_or(content.len(), |key| key.start);
        let mut secrets = Secrets { line: &content.as_bytes()[..searched], at: 0 };
        for secret in secrets.by_ref().chain(key) {
            kept.push_str(&line[copied..secret.start]);
            kept.push_str(WITHHELD);
            (copied, any) = (secret.end, true);
        }
        kept.push_str(&line[copied..]);
    }
    (kept, any)
}

/// Follows PEM private keys across lines, also when only one end of a key is in the text.
struct PrivateKeys {
    inside: bool,
    /// The lines of a key whose first line has scrolled away.
    headless: Range<usize>,
}

impl PrivateKeys {
    fn new(text: &str) -> Self {
        let mut body_start = 0;
        let mut headless = 0..0;
        for (number, line) in text.lines().enumerate() {
            if find_edge(line, "begin").is_some() {
                break;
            }
            if find_edge(line, "end").is_some() {
                headless = body_start..number;
                break;
            }
            if !is_key_body(line, number > body_start) {
                body_start = number + 1;
            }
        }
        Self { inside: false, headless }
    }

    fn part_of(&mut self, number: usize, line: &str) -> Option<Range<usize>> {
        let indent = line.len() - line.trim_start().len();
        if let Some(start) = find_edge(line, "begin") {
            self.inside = find_edge(&line[start..], "end").is_none();
            return Some(start..line.len());
        }
        let was_inside = self.inside;
        if was_inside {
            // A key that is cut short ends at the first line that reads as prose.
            let closes = find_edge(line, "end").is_some();
            let goes_on = is_key_body(line, true)
                || line.contains("Proc-Type:")
                || line.contains("DEK-Info:");
            self.inside = !closes && goes_on;
            if !closes && !goes_on {
                return None;
            }
        }
        ((was_inside || self.headless.contains(&number)) && indent < line.len())
            .then_some(indent..line.len())
    }
}

fn find_edge(line: &str, edge: &str) -> Option<usize> {
    let bytes = line.as_bytes();
    (0..bytes.len()).find(|&at| bytes[at] == b'-' && starts_pem(&bytes[at..], edge))
}

/// A line of base64, whatever frame or line number an agent draws around it. Once a key is under
/// way, a short or empty line is part of it too.
fn is_key_body(line: &str, under_way: bool) -> bool {
    let is_base64 = |c: char| c.is_ascii_alphanumeric() || "+/=".contains(c);
    let words = || line.split(|c| !is_base64(c)).filter(|word| !word.is_empty());
    words().any(|word| word.len() >= 32)
        || (under_way && words().filter(|word| word.contains(char::is_alphabetic)).count() <= 1)
}

/// The secrets of one line, in order.
struct Secrets<'a> {
    line: &'a [u8],
    at: usize,
}

impl Iterator for Secrets<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        loop {
            let start = self.at + run(&self.line[self.at..], |byte| !is_key_byte(byte));
            let length = run(&self.line[start..], is_key_byte);
            if length == 0 {
                return None;
            }
            self.at = start + length;
            if let Some(secret) = self.by_shape(start).or_else(|| self.by_name(start)) {
                self.at = secret.end;
                return Some(secret);
            }
        }
    }
}

impl Secrets<'_> {
    /// A key that the word at `start` is, or ends in.
    fn by_shape(&self, start: usize) -> Option<Range<usize>> {
        let line = self.line;
        if starts_jwt(&line[start..]) {
            return Some(start..start + run(&line[start..], |b| is_key_byte(b) || b == b'.'));
        }
        let is_key = |rest: &[u8]| {
            let generic = after(rest, "sk-").is_some_and(|key| at_least(key, 16, is_key_byte));
            generic || starts_key(rest)
        };
        (start..self.at.saturating_sub(12))
            .find(|&at| (at == start || matches!(line[at - 1], b'-' | b'_')) && is_key(&line[at..]))
            .map(|at| at..self.at)
    }

    /// A secret that the word at `start` introduces.
    fn by_name(&self, start: usize) -> Option<Range<usize>> {
        let (word, rest) = (&self.line[start..self.at], &self.line[self.at..]);
        let found = if let Some(authority) = rest.strip_prefix(b"://") {
            shift(url_password(authority)?, 3)
        } else if word.eq_ignore_ascii_case(b"bearer") {
            scheme_value(rest, 12)?
        } else if word.eq_ignore_ascii_case(b"authorization") {
            let scheme = run(rest, |byte| b"\"': =".contains(&byte));
            let end = scheme + run(&rest[scheme..], |byte| byte.is_ascii_alphabetic());
            rest[..scheme].iter().find(|byte| b":=".contains(byte))?;
            shift(scheme_value(&rest[end..], 8)?, end)
        } else if matches!(rest.first(), Some(b' ' | b'\t' | b'=' | b':' | b'"' | b'\'' | b'\\')) {
            assigned_value(word, rest)?
        } else {
            return None;
        };
        Some(shift(found, self.at))
    }
}

fn shift(range: Range<usize>, by: usize) -> Range<usize> {
    range.start + by..range.end + by
}

fn url_password(rest: &[u8]) -> Option<Range<usize>> {
    let authority = &rest[..run(rest, |byte| byte > b' ' && !b"/\"'<>".contains(&byte))];
    let end = authority.iter().rposition(|&byte| byte == b'@')?;
    let start = authority[..end].iter().position(|&byte| byte == b':')? + 1;
    (start < end).then_some(start..end)
}

/// The value after `Bearer`, `Basic` or the like.
fn scheme_value(rest: &[u8], least: usize) -> Option<Range<usize>> {
    let start = run(rest, |byte| byte == b' ');
    let length = match start {
        0 => 0,
        _ => run(&rest[start..], |byte| is_key_byte(byte) || b".~+/=".contains(&byte)),
    };
    let is_prose = length < 16 && rest[start..start + length].iter().all(u8::is_ascii_lowercase);
    (length >= least && !is_prose).then_some(start..start + length)
}

fn names_a_secret(name: &[u8]) -> bool {
    let letters = || name.iter().rev().filter(|byte| byte.is_ascii_alphanumeric());
    let ends_in =
        |word: &&str| letters().take(word.len()).map(u8::to_ascii_lowercase).eq(word.bytes().rev());
    let is_variable = !name.iter().any(u8::is_ascii_lowercase);
    SECRET_WORDS.iter().any(ends_in)
        || (is_variable
            && [&b"_KEY"[..], b"_PASS", b"_PWD", b"_PAT"].iter().any(|end| name.ends_with(end)))
}

/// The value in `NAME=value`, `name: value`, `"name": "value"` or `--name value`.
fn assigned_value(name: &[u8], rest: &[u8]) -> Option<Range<usize>> {
    let is_blank = |byte| byte == b' ' || byte == b'\t';
    let mut at = run(rest, |byte| b"\\\"'".contains(&byte));
    at += run(&rest[at..], is_blank);
    let operator = run(&rest[at..], |byte| b"=:>".contains(&byte));
    let is_flag = operator == 0 && name.starts_with(b"--") && rest.first() == Some(&b' ');
    if !(is_flag || matches!(&rest[at..at + operator], b"=" | b":" | b":=" | b"=>"))
        || !names_a_secret(name)
    {
        return None;
    }
    at += operator;
    // `NAME=value` with no spaces is a setting; anything looser may be prose or code.
    let is_setting = rest.first() == Some(&b'=') && !rest.get(at).is_some_and(|&b| is_blank(b));
    at += run(&rest[at..], is_blank);
    at += usize::from(matches!(&rest[at..], [b'\\', b'"', ..]));
    let quote = rest.get(at).copied().filter(|byte| b"\"'".contains(byte));
    let start = at + usize::from(quote.is_some());
    let length = |bytes| match quote {
        Some(quote) => quoted_length(bytes, quote),
        None => run(bytes, |byte| byte > b' ' && !b"\"'`".contains(&byte)),
    };
    let value = &rest[start..start + length(&rest[start..rest.len().min(start + JUDGED_BYTES)])];
    let is_reference = matches!(value, [b'$', b'{' | b'(' | b'A'..=b'Z', ..] | [b'<', .., b'>'])
        || value.starts_with(WITHHELD.as_bytes())
        || (is_flag && value.starts_with(b"-"));
    let is_secret = quote.is_some()
        || is_setting
        || looks_random(value)
        || !name.iter().any(u8::is_ascii_lowercase);
    (!value.is_empty() && is_secret && !is_reference).then(|| start..start + length(&rest[start..]))
}

fn quoted_length(bytes: &[u8], quote: u8) -> usize {
    let mut escaped = false;
    let closes = |&byte: &u8| {
        let was_escaped = escaped;
        escaped = !was_escaped && byte == b'\\';
        !was_escaped && byte == quote
    };
    bytes.iter().position(closes).unwrap_or(bytes.len())
}

/// Tells `password: hunter2` from `password: String,` and `token = next(tokens)`.
fn looks_random(value: &[u8]) -> bool {
    let is_code =
        value.iter().any(|byte| b"(<[".contains(byte)) && !value.iter().any(u8::is_ascii_digit);
    let is_mixed = value.iter().any(u8::is_ascii_digit) && !value.iter().all(u8::is_ascii_digit);
    !is_code && (value.len() >= 12 || (value.len() >= 6 && is_mixed))
}
