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

/// A digest of a screen's text and cursor. Colours are left out, since agents animate them while idle.
pub(crate) fn digest(screen: &Screen) -> u64 {
    let mut hasher = DefaultHasher::new();
    unstyled(&screen.ansi).lines().for_each(|row| row.trim_end().hash(&mut hasher));
    screen.cursor.map(|cursor| (cursor.column, cursor.row, cursor.visible)).hash(&mut hasher);
    (screen.columns, screen.rows, screen.alternate).hash(&mut hasher);
    hasher.finish()
}

pub(crate) fn strings(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.to_owned()).collect()
}
