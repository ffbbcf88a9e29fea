//! Making a snapshot's free text fit for a packet: one line, bounded, and with nothing private.

use std::borrow::Cow;

use crate::redact::{looks_private, plain, withhold_credentials};

/// Trims, and turns each run of white space into one space.
pub fn squeeze(text: &str) -> Cow<'_, str> {
    let mut previous = b' ';
    let tidy = text.bytes().all(|byte| {
        let before = std::mem::replace(&mut previous, byte);
        byte.is_ascii_graphic() || (byte == b' ' && before != b' ')
    });
    if tidy && previous != b' ' {
        return text.into();
    }
    let words = text.split(|c: char| c.is_whitespace() || ('\x1c'..='\x1f').contains(&c));
    let mut line = String::with_capacity(text.len());
    for word in words.filter(|word| !word.is_empty()) {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(word);
    }
    line.into()
}

fn one_line(text: &str) -> Cow<'_, str> {
    match squeeze(text) {
        Cow::Owned(line) => squeeze(&plain(&line)).into_owned().into(),
        printable_ascii => printable_ascii,
    }
}

fn cut(line: &str, limit: usize) -> String {
    if line.len() <= limit {
        return line.to_owned();
    }
    let mut tail = line.char_indices().skip(limit - 1);
    match (tail.next(), tail.next()) {
        (Some((end, _)), Some(_)) => format!("{}…", line[..end].trim_end()),
        _ => line.to_owned(),
    }
}

/// At most `limit` characters; nothing if the whole text is empty or holds a local path or a secret.
pub fn screened(text: &str, limit: usize) -> Option<String> {
    let line = one_line(text);
    (!line.is_empty() && !looks_private(&line)).then(|| cut(&line, limit))
}

/// At most `limit` characters of text that was written for peers: only its credentials are withheld.
pub fn shareable(text: &str, limit: usize) -> Option<String> {
    let line = one_line(text);
    (!line.is_empty()).then(|| cut(&withhold_credentials(&line).0, limit))
}

/// Someone's input, safe to repeat in a message.
pub fn echo(text: &str) -> String {
    shareable(text, 128).unwrap_or_default()
}
