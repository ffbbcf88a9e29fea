//! A captured screen as rows of styled cells.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use super::pattern::Budget;
use super::style::Style;
use crate::wit::{Problem, Screen};

const MAX_COLUMNS: usize = 2_000;
const MAX_ROWS: usize = 1_000;
const MAX_BYTES: usize = 4 << 20;

/// Fills the second column of a wide character.
const WIDE_TAIL: char = '\0';

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell {
    pub glyph: char,
    pub style: Style,
}

impl Cell {
    pub fn is_blank(&self) -> bool {
        self.glyph == ' '
    }
}

/// One cell for each column, up to the last that the capture has.
pub(super) type Row = [Cell];

pub(super) struct Grid {
    cells: Vec<Cell>,
    rows: Vec<Range<usize>>,
    pub columns: usize,
    /// What is left for matching patterns against this screen.
    pub budget: Budget,
}

impl Grid {
    pub fn parse(screen: &Screen) -> Result<Self, Problem> {
        within(screen.columns.into(), MAX_COLUMNS, "columns")?;
        within(screen.rows.into(), MAX_ROWS, "rows")?;
        within(screen.ansi.len(), MAX_BYTES, "bytes")?;
        let area = usize::from(screen.columns) * usize::from(screen.rows);
        let mut grid = Self {
            cells: Vec::with_capacity(area.min(screen.ansi.len())),
            rows: vec![],
            columns: screen.columns.into(),
            budget: Budget::default(),
        };
        let mut style = Style::default();
        for line in screen.ansi.lines() {
            within(grid.rows.len() + 1, MAX_ROWS, "rows")?;
            grid.push_row(line, &mut style)?;
        }
        Ok(grid)
    }

    pub fn height(&self) -> usize {
        self.rows.len()
    }

    /// A row that the capture left out is empty.
    pub fn row(&self, index: usize) -> &Row {
        self.rows.get(index).map_or(&[], |cells| &self.cells[cells.clone()])
    }

    pub fn rows(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = &Row> {
        range.map(|index| self.row(index))
    }

    pub fn last_filled_row(&self) -> Option<usize> {
        (0..self.height()).rfind(|&index| !is_blank(self.row(index)))
    }

    /// Where columns of `divider` split the screen from top to bottom, keeps only the pane that has
    /// this column. Returns the first column that is kept.
    pub fn keep_pane(&mut self, divider: char, column: usize) -> usize {
        let has = |row: &Row, at: usize| row.get(at).is_some_and(|cell| cell.glyph == divider);
        let last = self.row(self.last_filled_row().unwrap_or(0));
        // A character whose width the terminal counts in another way shifts the rest of its row.
        let divides = |at: &usize| {
            let count = || self.rows(0..self.height()).filter(|row| has(row, *at)).count();
            has(last, *at) && 4 * count() >= 3 * self.height()
        };
        let start = (0..column.min(last.len())).rfind(divides).map_or(0, |at| at + 1);
        let end = (column..last.len()).find(divides);
        for row in &mut self.rows {
            row.end = end.map_or(row.end, |end| row.end.min(row.start + end));
            row.start = row.end.min(row.start + start);
        }
        self.columns = end.unwrap_or(self.columns).saturating_sub(start);
        start
    }

    fn push_row(&mut self, line: &str, style: &mut Style) -> Result<(), Problem> {
        let start = self.cells.len();
        let mut rest = line.chars();
        let mut last_style = *style;
        while let Some(glyph) = rest.next() {
            let column = self.cells.len() - start;
            let (glyph, width) = match glyph {
                '\x1b' => {
                    rest = skip_sequence(rest.as_str(), style).chars();
                    continue;
                }
                '\t' => (' ', 8 - column % 8),
                '\u{a0}' => (' ', 1),
                _ => (glyph, glyph.width().unwrap_or(0)),
            };
            // Twice the limit, since terminals and Unicode disagree on the width of some emoji.
            if column + width > 2 * MAX_COLUMNS {
                return within(column + width, MAX_COLUMNS, "columns");
            }
            for part in 0..width {
                let glyph = if part == 0 || glyph == ' ' { glyph } else { WIDE_TAIL };
                self.cells.push(Cell { glyph, style: *style });
            }
            last_style = *style;
        }
        // tmux trims the blank of a drawn cursor from the end of a row, and leaves its style.
        if style.reverse && !last_style.reverse {
            self.cells.push(Cell { glyph: ' ', style: *style });
        }
        self.rows.push(start..self.cells.len());
        Ok(())
    }
}

/// Takes what follows an ESC, applies the sequence if it is SGR, and returns what follows that.
fn skip_sequence<'a>(text: &'a str, style: &mut Style) -> &'a str {
    let after = |text: &'a str| {
        let mut rest = text.chars();
        rest.next();
        rest.as_str()
    };
    match text.as_bytes().first() {
        Some(b'[') => {
            let body = after(text);
            let length = body.bytes().take_while(|byte| (b' '..=b'?').contains(byte)).count();
            let (parameters, end) = body.split_at(length);
            if end.starts_with('m') && parameters.bytes().all(|byte| matches!(byte, b'0'..=b';')) {
                style.apply(parameters);
            }
            if end.starts_with('\x1b') { end } else { after(end) }
        }
        // A string, such as a hyperlink's address, runs to BEL or to the ESC of its terminator.
        Some(b']' | b'P' | b'X' | b'^' | b'_') => {
            text.find(['\x07', '\x1b']).map_or("", |end| &text[end..])
        }
        Some(b'\x1b') => text,
        _ => after(text.trim_start_matches(|glyph| (' '..='/').contains(&glyph))),
    }
}

fn within(size: usize, limit: usize, unit: &str) -> Result<(), Problem> {
    if size <= limit {
        return Ok(());
    }
    let reason = format!("The screen has more than {limit} {unit}. Use a smaller terminal.");
    Err(Problem::new("screen_too_large", reason).with("limit", limit))
}

pub(super) fn is_blank(row: &Row) -> bool {
    row.iter().all(Cell::is_blank)
}

/// The number of columns up to the last that is not blank.
pub(super) fn width(row: &Row) -> usize {
    row.iter().rposition(|cell| !cell.is_blank()).map_or(0, |last| last + 1)
}

/// The part of a row within these columns.
pub(super) fn crop(row: &Row, columns: Range<usize>) -> &Row {
    let end = columns.end.min(row.len());
    &row[columns.start.min(end)..end]
}

/// A row's text without its trailing blanks.
pub(super) fn text(row: &Row) -> String {
    row[..width(row)].iter().map(|cell| cell.glyph).filter(|&glyph| glyph != WIDE_TAIL).collect()
}

/// The number of columns that a row's text takes.
pub(super) fn columns(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

#[cfg(test)]
mod tests {
    use super::super::style::Color;
    use super::*;

    fn grid(ansi: &str) -> Grid {
        let (ansi, title) = (ansi.to_owned(), String::new());
        let screen = Screen { columns: 80, rows: 24, ansi, cursor: None, title, alternate: None };
        Grid::parse(&screen).unwrap()
    }

    #[test]
    fn a_style_runs_on_across_rows_until_it_is_reset() {
        let grid = grid("\x1b[2ma\r\nb\x1b[22mc\x1b[1;2m\x1b[md");
        let dim: Vec<_> = grid.row(1).iter().map(|cell| cell.style.dim).collect();
        assert_eq!(dim, [true, false, false]);
    }

    #[test]
    fn the_numbers_of_a_colour_are_not_attributes() {
        for spelling in ["38;2;2;7;1", "38:2::2:7:1", "38:2:2:7:1", "48;5;2;38;2;2;7;1;58;5;7"] {
            let style = grid(&format!("\x1b[{spelling}mx")).row(0)[0].style;
            assert_eq!(style, Style { color: Color::Rgb(2, 7, 1), ..Style::default() });
        }
        assert_eq!(grid("\x1b[90mx").row(0), grid("\x1b[38;5;8mx").row(0));
    }

    #[test]
    fn other_sequences_leave_no_trace() {
        let ansi =
            "\x1b]8;;file:///x\x1b\\a\x1b]0;t\x07b\x1b(Bc\x1b[?25l\x1b[>4;2md\x0e\u{9b}\x1b[";
        assert_eq!(grid(ansi).row(0), grid("abcd").row(0));
    }

    #[test]
    fn cells_are_columns() {
        let grid = grid("漢e\u{301}\tx");
        assert_eq!(grid.row(0)[8].glyph, 'x');
        assert_eq!(text(grid.row(0)), "漢e     x");
    }

    #[test]
    fn a_trimmed_drawn_cursor_is_restored_once() {
        let grid = grid("> \x1b[7m\n\n\x1b[0m");
        assert!(grid.row(0)[2].style.reverse);
        assert!(grid.row(1).is_empty());
    }
}
