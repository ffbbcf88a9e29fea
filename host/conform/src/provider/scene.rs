//! A screen for the probe to draw, which is also what a look should then give.

use peerage_host::Cursor;

use super::cells::Cells;

/// The frame's marker goes here. The row above is left blank, to catch a provider that trims it.
const MARKER_ROW: usize = 1;

/// The first row that a scene can use.
pub const TOP: usize = MARKER_ROW + 1;

#[derive(Clone)]
pub struct Scene {
    /// Styled text, from row [`TOP`] down.
    pub rows: Vec<String>,
    /// Output that gives these rows in a less direct way than one after the other.
    pub drawn_as: Option<String>,
    pub cursor: Cursor,
    pub alternate: bool,
    pub takes_paste: bool,
}

impl Scene {
    pub fn of(rows: &[&str]) -> Self {
        Self {
            rows: rows.iter().map(|row| format!("{row}\x1b[m")).collect(),
            drawn_as: None,
            cursor: Cursor { column: 2, row: TOP as u16, visible: true },
            alternate: false,
            takes_paste: true,
        }
    }

    pub fn prompt() -> Self {
        Self::of(&[">"])
    }

    /// What to print. It replaces the whole screen, and the marker comes after the other text.
    pub fn output(&self, marker: &str) -> String {
        let mode = |number, is_on| format!("\x1b[?{number}{}", if is_on { 'h' } else { 'l' });
        let Cursor { column, row, visible } = self.cursor;
        [
            &mode(2004, self.takes_paste),
            &mode(25, visible),
            "\x1b[H\x1b[J",
            &go_to(TOP, 0),
            &self.drawn_as.clone().unwrap_or_else(|| self.rows.join("\r\n")),
            &go_to(MARKER_ROW, 0),
            marker,
            &go_to(row.into(), column.into()),
        ]
        .concat()
    }

    pub fn cells(&self, marker: &str) -> Cells {
        Cells::parse(&format!("{}{marker}\n{}", "\n".repeat(MARKER_ROW), self.rows.join("\n")))
    }
}

pub fn go_to(row: usize, column: usize) -> String {
    format!("\x1b[{};{}H", row + 1, column + 1)
}
