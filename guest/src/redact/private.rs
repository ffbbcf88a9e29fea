//! LoopX's screen for packet text: a value with a local path or a likely secret is left out whole.

use super::tokens::{
    KEY_PREFIXES, after, at_least, is_key_byte, is_word, run, starts_jwt, starts_key, starts_pem,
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

/// A name of one or two words, and the fewest characters of a value that make it a secret.
const SECRET_NAMES: [(&str, Option<&str>, usize); 10] = [
    ("access", Some("key"), 1),
    ("api", Some("key"), 1),
    ("secret", Some("key"), 1),
    ("ak", None, 1),
    ("sk", None, 1),
    ("access", Some("token"), 12),
    ("refresh", Some("token"), 12),
    ("password", None, 12),
    ("secret", None, 12),
    ("token", None, 12),
];

const BEARER: &str = "bearer ";
const JWT_START: &str = "eyj";

/// For each first letter, a bit for each second letter with which a secret can start. Few words pass.
const FIRST_LETTERS: [u32; 32] = {
    const fn add(table: &mut [u32; 32], word: &str) {
        table[(word.as_bytes()[0] & 31) as usize] |= 1 << (word.as_bytes()[1] & 31);
    }
    let (mut table, mut names, mut keys) =
        ([0; 32], SECRET_NAMES.as_slice(), KEY_PREFIXES.as_slice());
    add(&mut table, BEARER);
    add(&mut table, JWT_START);
    while let [(name, ..), rest @ ..] = names {
        add(&mut table, name);
        names = rest;
    }
    while let [(prefix, _), rest @ ..] = keys {
        add(&mut table, prefix);
        keys = rest;
    }
    table
};

/// Whether a line of text holds a local path or a likely secret.
pub fn looks_private(text: &str) -> bool {
    let bytes = text.as_bytes();
    let (mut previous, mut tried_up_to) = (b' ', 0);
    // If no web token starts at the first `eyJ` of a word, none starts later in it.
    let mut starts_new_jwt = |at: usize, rest: &[u8]| {
        at >= tried_up_to && after(rest, JWT_START).is_some() && {
            tried_up_to = at + run(rest, is_key_byte);
            starts_jwt(rest)
        }
    };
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
                    || (!is_word(before)
                        && may_start_secret(rest)
                        && (starts_secret(rest) || starts_new_jwt(at, rest)))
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

fn may_start_secret(bytes: &[u8]) -> bool {
    matches!(bytes, [first, second, ..] if FIRST_LETTERS[usize::from(first & 31)] >> (second & 31) & 1 == 1)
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
    let is_assigned = |&(first, second, least): &(&str, Option<&str>, usize)| {
        let name_end = after(bytes, first).and_then(|rest| match (second, rest) {
            (None, _) => Some(rest),
            (Some(second), [b'_' | b'-', rest @ ..] | rest) => after(rest, second),
        });
        name_end.and_then(assigned_value).is_some_and(|value| at_least(value, least, is_value_byte))
    };
    let short_name = after(bytes, "ak").or(after(bytes, "sk"));
    let bearer_byte = |byte: u8| is_key_byte(byte) || b".~+/=".contains(&byte);
    after(bytes, BEARER).is_some_and(|value| at_least(value, 16, bearer_byte))
        || SECRET_NAMES.iter().any(is_assigned)
        || matches!(short_name, Some([b'-' | b'_' | b'=' | b':', rest @ ..]) if at_least(rest, 10, is_key_byte))
        || starts_key(bytes)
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
