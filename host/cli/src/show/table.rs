//! Aligned columns.

use std::io::{self, IsTerminal};

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{FAINT, paint, safe};

const GAP: usize = 2;
const LEAST_ELASTIC: usize = 12;
/// The width that is fitted to when the output is no terminal.
const UNSEEN_WIDTH: usize = 240;

pub struct Cell {
    text: String,
    style: Style,
    keeps_end: bool,
}

impl Cell {
    pub fn new(text: impl AsRef<str>, style: Style) -> Self {
        Self { text: safe(text.as_ref()), style, keeps_end: false }
    }

    /// For a path, whose end says the most.
    #[must_use]
    pub fn cut_at_start(self) -> Self {
        Self { keeps_end: true, ..self }
    }
}

pub struct Table {
    rows: Vec<Vec<Cell>>,
    /// The columns that may be cut to fit.
    elastic: &'static [usize],
    /// The column that is left out if even that does not make it fit.
    optional: Option<usize>,
}

impl Table {
    pub fn new(headings: &[&str], elastic: &'static [usize]) -> Self {
        let rows = vec![headings.iter().map(|text| Cell::new(text, FAINT)).collect()];
        Self { rows, elastic, optional: None }
    }

    #[must_use]
    pub fn with_optional(self, column: usize) -> Self {
        Self { optional: Some(column), ..self }
    }

    pub fn push(&mut self, row: Vec<Cell>) {
        self.rows.push(row);
    }

    pub fn render(&self) -> String {
        let size = io::stdout().is_terminal().then(ratatui::crossterm::terminal::size);
        let columns = size.and_then(Result::ok).map(|(columns, _)| usize::from(columns));
        self.render_within(columns.filter(|&columns| columns > 0).unwrap_or(UNSEEN_WIDTH))
    }

    /// The width of each column, or none for one that is left out.
    fn widths(&self, room: usize, left_out: Option<usize>) -> Vec<Option<usize>> {
        let width = |column: usize| self.rows.iter().map(|row| row[column].text.width()).max();
        let shown = |column| width(column).filter(|_| Some(column) != left_out).min(Some(room));
        let mut widths: Vec<_> = (0..self.rows[0].len()).map(shown).collect();
        while widths.iter().flatten().map(|width| width + GAP).sum::<usize>() > room + GAP {
            let widest = self.elastic.iter().max_by_key(|&&column| widths[column]);
            match widest.and_then(|&column| widths[column].as_mut()) {
                Some(width) if *width > LEAST_ELASTIC => *width -= 1,
                _ if left_out != self.optional => return self.widths(room, self.optional),
                _ => break,
            }
        }
        widths
    }

    fn render_within(&self, room: usize) -> String {
        let widths = self.widths(room, None);
        let mut table = String::new();
        for row in &self.rows {
            let mut line = String::new();
            for (Cell { text, style, keeps_end }, width) in row.iter().zip(&widths) {
                let Some(width) = *width else { continue };
                let reversed = |text: &str| text.chars().rev().collect::<String>();
                let text = if *keeps_end {
                    reversed(&cut(&reversed(text), width))
                } else {
                    cut(text, width)
                };
                if !text.is_empty() {
                    line += &paint(*style, &text);
                }
                line += &" ".repeat(width.saturating_sub(text.width()) + GAP);
            }
            table += line.trim_end();
            table.push('\n');
        }
        table
    }
}

/// With an ellipsis, if it is wider.
pub fn cut(text: &str, width: usize) -> String {
    if text.width() <= width {
        return text.to_owned();
    }
    let mut used = 1;
    let fits = |glyph: &char| {
        used += glyph.width().unwrap_or(0);
        used <= width
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

#[cfg(test)]
mod tests {
    use super::super::PLAIN;
    use super::*;

    #[test]
    fn columns_align_by_width_and_only_elastic_ones_are_cut() {
        let mut table = Table::new(&["NAME", "WORK", "END"], &[1]);
        for row in [["日本語", "a title that is far too long", "x"], ["b", "red\x1b[31m", "y"]] {
            table.push(row.iter().map(|text| Cell::new(text, PLAIN)).collect());
        }
        let plain = anstream::adapter::strip_str(&table.render_within(28)).to_string();
        let expected = "NAME    WORK             END\n日本語  a title that i…  x\nb       red\u{fffd}[31m         y\n";
        assert_eq!(plain, expected);
        let narrow = table.with_optional(0).render_within(20);
        assert!(
            anstream::adapter::strip_str(&narrow).to_string().contains("\na title that i…  x\n")
        );
    }
}
