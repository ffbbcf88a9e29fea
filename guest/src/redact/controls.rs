//! Dropping what a terminal would obey instead of show.

use std::iter::Peekable;
use std::str::Chars;

/// The text without escape sequences, control characters (but line feed and tab) and the marks that
/// reorder text. The number of lines stays the same.
pub fn plain(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return text.to_owned();
    }
    let mut kept = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '\n' | '\t' => kept.push(c),
            '\x1b' => skip_escape(&mut chars),
            '\u{9b}' => skip_sequence(&mut chars, '?'),
            '\u{90}' | '\u{98}' | '\u{9d}'..='\u{9f}' => skip_string(&mut chars),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => {}
            _ if c.is_control() => {}
            _ => kept.push(c),
        }
    }
    kept
}

fn skip_escape(chars: &mut Peekable<Chars>) {
    match chars.next_if(|c| "[]PX^_".contains(*c)) {
        Some('[') => skip_sequence(chars, '?'),
        Some(_) => skip_string(chars),
        None => skip_sequence(chars, '/'),
    }
}

/// Skips parameters, which run from space to `last_parameter`, and the final character.
fn skip_sequence(chars: &mut Peekable<Chars>, last_parameter: char) {
    while chars.next_if(|c| (' '..=last_parameter).contains(c)).is_some() {}
    chars.next_if(char::is_ascii_graphic);
}

/// Skips the body of an OSC, DCS or the like. One that is never closed hides only its own line.
fn skip_string(chars: &mut Peekable<Chars>) {
    while chars.next_if(|c| !matches!(c, '\x07' | '\x1b' | '\u{9c}' | '\n')).is_some() {}
}
