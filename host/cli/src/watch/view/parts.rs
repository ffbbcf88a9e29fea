//! What the sections of the dashboard are made of.

use ratatui::layout::Constraint::Length;
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::Span;
use ratatui::widgets::{Block, Borders, Row, Table};

use crate::show;

const GAP: usize = 2;
/// Other columns are cut, down to the second, until the elastic one has the first.
const LEAST_ELASTIC: usize = 22;
const LEAST_FIXED: usize = 12;

/// Each column as wide as its text, and one that takes the room that is left. An empty one is left out.
pub fn fitted(
    headings: Option<&[&'static str]>,
    rows: Vec<Vec<Span<'static>>>,
    elastic: usize,
    room: u16,
) -> Table<'static> {
    let widest = |column: usize| rows.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let heading = |column: usize| headings.map_or("", |headings| headings[column]);
    let is_shown = |column: &usize| *column == 0 || *column == elastic || widest(*column) > 0;
    let shown: Vec<_> = (0..rows.first().map_or(0, Vec::len)).filter(is_shown).collect();
    let wanted = |&column: &usize| {
        if column == elastic { 0 } else { widest(column).max(heading(column).len()) }
    };
    let mut widths: Vec<_> = shown.iter().map(wanted).collect();
    let left = |widths: &[usize]| {
        (usize::from(room) + GAP).saturating_sub(widths.iter().map(|width| width + GAP).sum())
    };
    while left(&widths) < widest(elastic).clamp(heading(elastic).len().max(1), LEAST_ELASTIC) {
        match widths.iter_mut().max() {
            Some(width) if *width > LEAST_FIXED => *width -= 1,
            _ => break,
        }
    }
    let rest = left(&widths);
    let columns =
        shown.iter().zip(widths).map(|(&it, width)| (it, if it == elastic { rest } else { width }));
    let columns: Vec<_> = columns.collect();
    let cell = |span: &Span, width| Span::styled(show::cut(&span.content, width), span.style);
    let cells =
        |row: &Vec<Span>| Row::new(columns.iter().map(|&(it, width)| cell(&row[it], width)));
    let constraints = columns.iter().map(|&(_, width)| Length(width as u16));
    let table = Table::new(rows.iter().map(cells), constraints).column_spacing(GAP as u16);
    match headings {
        Some(_) => table.header(Row::new(shown.iter().map(|&column| heading(column))).dim()),
        None => table,
    }
}

pub fn section(title: String) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!("── {title} "))
}

/// A state in the colour that it has in `ls`.
pub fn coloured(state: &str, text: String) -> Span<'static> {
    match show::style_of(state).get_fg_color() {
        Some(anstyle::Color::Ansi(colour)) => Span::from(text).fg(Color::Indexed(colour as u8)),
        _ => Span::from(text).dim(),
    }
}
