//! Aligned columns.

use std::io::{self, IsTerminal};

use anstyle::Style;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::{FAINT, paint, safe};

const GAP: usize = 2;
const LEAST_ELASTIC: usize = 12;
/// The width that is fitted to when the output is no terminal.
const UNSEEN_WIDTH: usize = 240;

pub struct Cell(String, Style);

impl Cell {
    pub fn new(text: impl AsRef<str>, style: Style) -> Self {
        Self(safe(text.as_ref()), style)
    }
}

pub struct Table {
    rows: Vec<Vec<Cell>>,
    /// The columns that may be cut to fit.
    elastic: &'static [usize],
}

impl Table {
    pub fn new(headings: &[&str], elastic: &'static [usize]) -> Self {
        Self { rows: vec![headings.iter().map(|text| Cell::new(text, FAINT)).collect()], elastic }
    }

    pub fn push(&mut self, row: Vec<Cell>) {
        self.rows.push(row);
    }

    pub fn render(&self) -> String {
        let size = io::stdout().is_terminal().then(ratatui::crossterm::terminal::size);
        let columns = size.and_then(Result::ok).map(|(columns, _)| usize::from(columns));
        self.render_within(columns.filter(|&columns| columns > 0).unwrap_or(UNSEEN_WIDTH))
    }

    fn render_within(&self, room: usize) -> String {
        let width = |column: usize| self.rows.iter().map(|row| row[column].0.width()).max();
        let mut widths: Vec<_> =
            (0..self.rows[0].len()).filter_map(width).map(|it| it.min(room)).collect();
        while widths.iter().map(|width| width + GAP).sum::<usize>() > room + GAP {
            match self.elastic.iter().max_by_key(|&&column| widths[column]) {
                Some(&widest) if widths[widest] > LEAST_ELASTIC => widths[widest] -= 1,
                _ => break,
            }
        }
        let mut table = String::new();
        for row in &self.rows {
            let mut line = String::new();
            for (Cell(text, style), &width) in row.iter().zip(&widths) {
                let text = cut(text, width);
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

fn cut(text: &str, width: usize) -> String {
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
    }
}
