//! LoopX's screen for packet text: a value with a local path or a likely secret is left out whole.

use super::tokens::{
    after, at_least, is_key_byte, is_word, run, starts_jwt, starts_key, starts_pem,
};

const LOCAL_ROOTS: [&str; 13] = [
    "users",
    "home",
    "volumes",
    "private",
    "tmp",
    "var",
    "etc",
    "opt",
    "srv",
    "mnt",
    "root",
    "data",
    "workspace",
];

/// Whether a line of text holds a local path or a likely secret.
pub fn looks_private(text: &str) -> bool {
    let bytes = text.as_bytes();
    let mut previous = b' ';
    bytes.iter().enumerate().any(|(at, &byte)| {
        let before = std::mem::replace(&mut previous, byte);
        if before.is_ascii_alphanumeric() && byte != b'-' {
            return false;
        }
        let rest = &bytes[at..];
        match byte {
            b'-' => starts_pem(rest, "begin"),
            _ => {
                (before != b':' && before != b'/' && starts_path(rest))
                    || (!is_word(before) && byte.is_ascii_alphabetic() && starts_secret(rest))
            }
        }
    })
}

/// The further spellings of a path that keep a route from being shown.
pub fn looks_like_any_path(text: &str) -> bool {
    let bytes = text.as_bytes();
    (0..bytes.len()).filter(|&at| at == 0 || !bytes[at - 1].is_ascii_alphanumeric()).any(|at| {
        ["~/", "~\\", "path:/", "path:\\", "file:/"]
            .iter()
            .any(|p| after(&bytes[at..], p).is_some())
    })
}

fn is_value_byte(byte: u8) -> bool {
    !byte.is_ascii_whitespace() && !b"`'\"<>".contains(&byte)
}

fn starts_path(bytes: &[u8]) -> bool {
    let more = match bytes {
        [b'/', rest @ ..] => (LOCAL_ROOTS.iter().chain(&["workspaces"]))
            .find_map(|root| after(rest, root)?.strip_prefix(b"/")),
        [drive, b':', b'/' | b'\\', rest @ ..] if drive.is_ascii_alphabetic() => Some(rest),
        [b'\\', b'\\', rest @ ..] => match run(rest, |byte| is_key_byte(byte) || byte == b'.') {
            0 => None,
            host => rest[host..].strip_prefix(b"\\"),
        },
        _ => None,
    };
    more.is_some_and(|more| at_least(more, 1, is_value_byte))
}

fn starts_secret(bytes: &[u8]) -> bool {
    let word = |words: &[&str]| words.iter().find_map(|word| after(bytes, word));
    let compound = |firsts: &[&str], second: &str| {
        let rest = word(firsts)?;
        after(rest.strip_prefix(b"_").or(rest.strip_prefix(b"-")).unwrap_or(rest), second)
    };
    let assigned = |name_end: Option<&[u8]>, least| {
        name_end.and_then(assigned_value).is_some_and(|value| at_least(value, least, is_value_byte))
    };
    if !b"abeghnprstwx".contains(&bytes[0].to_ascii_lowercase()) {
        return false;
    }
    // A short word with only another word after it is prose, and most words are.
    let rest = &bytes[run(&bytes[..bytes.len().min(16)], |byte| byte.is_ascii_alphabetic())..];
    let is_plain_word = matches!(rest, [] | [b' ', b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9', ..]);
    if is_plain_word && word(&["bearer "]).is_none() && bytes.len() - rest.len() < 16 {
        return false;
    }
    let short_name = word(&["ak", "sk"]);
    let bearer_byte = |byte: u8| is_key_byte(byte) || b".~+/=".contains(&byte);
    word(&["bearer "]).is_some_and(|value| at_least(value, 16, bearer_byte))
        || assigned(compound(&["access", "api", "secret"], "key"), 1)
        || assigned(short_name, 1)
        || matches!(short_name, Some([b'-' | b'_' | b'=' | b':', rest @ ..]) if at_least(rest, 10, is_key_byte))
        || assigned(word(&["password", "secret", "token"]), 12)
        || assigned(compound(&["access", "refresh"], "token"), 12)
        || starts_key(bytes)
        || starts_jwt(bytes)
}

/// What follows the `=` or `:` after a name, past spaces and quotes.
fn assigned_value(rest: &[u8]) -> Option<&[u8]> {
    fn unquoted(bytes: &[u8]) -> &[u8] {
        bytes.strip_prefix(b"\"").or(bytes.strip_prefix(b"'")).unwrap_or(bytes)
    }
    match unquoted(rest).trim_ascii_start() {
        [b'=' | b':', value @ ..] => Some(unquoted(value.trim_ascii_start())),
        _ => None,
    }
}
