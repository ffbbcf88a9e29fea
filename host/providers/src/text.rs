//! What all providers do with the rows of a terminal.

use std::hash::{DefaultHasher, Hash, Hasher};

use peerage_host::{Screen, Source, TerminalText};

pub(crate) const ALL_SOURCES: [Source; 4] =
    [Source::Visible, Source::Recent, Source::RecentUnwrapped, Source::Detection];

/// The last `lines` of `rows`, not counting the blank rows at the bottom.
pub(crate) fn tail<'a>(
    rows: impl IntoIterator<Item = &'a str>,
    lines: u32,
    alternate: bool,
) -> TerminalText {
    let mut rows: Vec<&str> = rows.into_iter().map(str::trim_end).collect();
    while rows.pop_if(|row| row.is_empty()).is_some() {}
    let first = rows.len().saturating_sub(lines as usize);
    TerminalText { text: rows[first..].join("\n"), more: first > 0, alternate, limits: Vec::new() }
}

/// Drops the SGR sequences from styled text.
pub(crate) fn unstyled(ansi: &str) -> String {
    let mut pieces = ansi.split("\x1b[");
    let first = pieces.next();
    first
        .into_iter()
        .chain(pieces.map(|piece| piece.split_once('m').map_or(piece, |(_, text)| text)))
        .collect()
}

/// A digest of all that a write must find unchanged: the cursor, its row, and the words elsewhere.
///
/// Colours, numbers and symbols are left out, since agents animate them. A dialog brings words.
pub(crate) fn digest(screen: &Screen) -> u64 {
    let mut hasher = DefaultHasher::new();
    let cursor = screen.cursor.filter(|cursor| cursor.visible);
    for (number, row) in unstyled(&screen.ansi).lines().enumerate() {
        if cursor.is_some_and(|cursor| usize::from(cursor.row) == number) {
            row.trim_end().hash(&mut hasher);
            continue;
        }
        let words = row.split(|character: char| !character.is_alphanumeric());
        for word in words.filter(|word| !word.is_empty() && !word.contains(char::is_numeric)) {
            (number, word).hash(&mut hasher);
        }
    }
    cursor.map(|cursor| (cursor.column, cursor.row)).hash(&mut hasher);
    (screen.columns, screen.rows, screen.alternate).hash(&mut hasher);
    hasher.finish()
}

pub(crate) fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}

#[cfg(test)]
mod tests {
    use peerage_host::Cursor;

    use super::*;

    fn digest_of(ansi: &str) -> u64 {
        let cursor = Some(Cursor { column: 2, row: 1, visible: true });
        digest(&Screen { columns: 40, rows: 3, ansi: ansi.into(), cursor, ..Screen::default() })
    }

    #[test]
    fn a_counter_or_spinner_changes_no_digest_and_a_word_or_the_input_does() {
        let before = digest_of("⠋ Thinking 9s\n> 1\nready");
        assert_eq!(digest_of("⠙ \x1b[2mThinking\x1b[0m 10.2s\n> 1\nready"), before);
        assert_ne!(digest_of("⠋ Thinking 9s\n> 12\nready"), before);
        assert_ne!(digest_of("⠋ Thinking 9s\n> 1\nready? y"), before);
        assert_ne!(digest_of("\n> 1\n⠋ Thinking 9s ready"), before);
    }
}
