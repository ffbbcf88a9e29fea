//! Finding an agent's input box, and telling whether it has the keyboard and what it holds.

use std::ops::Range;

use serde::Deserialize;

use super::grid::{self, Cell, Grid, Row};
use super::pattern::{Budget, Pattern};
use super::style::Look;
use crate::wit::Cursor;

/// A box with no footer and fewer further rows than this could be a shell's prompt.
const TALL_ROWS: usize = 4;

/// A profile's `[input]` table.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Layout {
    /// The upper border. Without one, the box starts at its prompt.
    top: Option<Pattern>,
    /// The lower border, whose extent gives the box's columns. Without one, it ends at the cursor.
    bottom: Option<Pattern>,
    /// What the upper border shows once the first row of text has scrolled away, prompt and all.
    scrolled: Option<Pattern>,
    /// In some terminals a blank row stands in for each border, and the footer follows at once.
    #[serde(default)]
    padded: bool,
    /// What the first row of text starts with.
    prompt: Pattern,
    /// What the further rows start with, unless they are blank.
    indent: Option<Pattern>,
    /// What every row ends with, in a box with a right side.
    side: Option<Pattern>,
    /// The box is a run of prompts: a blank row, the text, a blank row and a label.
    #[serde(default)]
    labelled: bool,
    #[serde(default)]
    cursor: CursorKind,
    /// The screen's last row. It shows that no shell follows, where the cursor cannot.
    footer: Option<Pattern>,
    #[serde(default)]
    ghost: Vec<Ghost>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum CursorKind {
    /// The terminal's own, visible.
    #[default]
    Terminal,
    /// A reversed cell, with the terminal's own hidden.
    Drawn,
}

/// Text that an empty input shows. It must fit all that is given.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ghost {
    style: Option<Look>,
    text: Option<Pattern>,
}

/// What says that the box has the keyboard.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Focus {
    /// The terminal's cursor is in it.
    Cursor,
    /// The terminal's cursor says nothing, and the agent's footer ends the screen.
    Footer,
    Elsewhere,
}

/// One row of the input's text, without prompt and sides.
struct Line<'a> {
    column: usize,
    cells: &'a Row,
}

/// An input box on a screen.
pub(super) struct Input<'a> {
    /// The rows of the text.
    pub rows: Range<usize>,
    /// The first row of the box: its upper border or padding, if it has any.
    pub top: usize,
    pub columns: Range<usize>,
    lines: Vec<Line<'a>>,
}

impl Layout {
    pub fn ghosts(&self) -> usize {
        self.ghost.len()
    }

    /// Finds the lowest box, or says which part of it is missing.
    pub fn find<'a>(
        &self,
        grid: &'a Grid,
        cursor: Option<Cursor>,
    ) -> Result<Input<'a>, &'static str> {
        if let Some(input) = self.padded.then(|| self.find_padded(grid, cursor)).flatten() {
            return Ok(input);
        }
        let (end, columns) = match &self.bottom {
            Some(bottom) => lowest_border(grid, bottom).ok_or("no row matches `bottom`")?,
            None => (self.open_end(grid, cursor), 0..usize::MAX),
        };
        let row = |index: usize| self.inside(grid, index, &columns);
        let has_prompt = |index: &usize| prefix(grid, &self.prompt, row(*index)).is_some();
        let (top, rows) = if self.labelled {
            let top = (0..end).rev().take_while(has_prompt).last().ok_or("no row has `prompt`")?;
            let is_bare = |index: &usize| {
                let cells = row(*index);
                prefix(grid, &self.prompt, cells).is_some_and(|skip| skip >= grid::width(cells))
            };
            let gap = (top + 2..end).rfind(is_bare).filter(|_| is_bare(&top));
            (top, top + 1..gap.ok_or("the box lacks its blank rows")?)
        } else if let Some(border) = &self.top {
            // A rule that a person typed is shorter than the borders.
            let is_border = |index: &usize| {
                let cells = grid::crop(grid.row(*index), columns.clone());
                (self.bottom.is_none() || grid::width(cells) == columns.len())
                    && grid.budget.is_match(border, &grid::text(cells))
            };
            let top =
                (0..end).rfind(is_border).ok_or("no row as wide as `bottom` matches `top`")?;
            (top, top + 1..end)
        } else {
            let top = (0..end).rfind(has_prompt).ok_or("no row has `prompt`")?;
            (top, top..end)
        };
        self.input_at(grid, top, rows, columns)
    }

    fn find_padded<'a>(&self, grid: &'a Grid, cursor: Option<Cursor>) -> Option<Input<'a>> {
        let (last, is_blank) =
            (grid.last_filled_row()?, |row: &usize| grid::is_blank(grid.row(*row)));
        let first = (1..=last).rfind(|row| prefix(grid, &self.prompt, grid.row(*row)).is_some())?;
        let top = Some(first - 1).filter(is_blank)?;
        let cursor_row = cursor.map_or(0, |cursor| usize::from(cursor.row));
        // A tall text leaves no room for the footer.
        let may_lack_footer = last >= first + TALL_ROWS && last + 3 >= grid.height();
        let end = match (first..last).rfind(is_blank) {
            Some(gap) if cursor_row < gap || !may_lack_footer => gap,
            _ => may_lack_footer.then_some(last.max(cursor_row) + 1)?,
        };
        self.input_at(grid, top, first..end, 0..usize::MAX).ok()
    }

    fn input_at<'a>(
        &self,
        grid: &'a Grid,
        top: usize,
        rows: Range<usize>,
        columns: Range<usize>,
    ) -> Result<Input<'a>, &'static str> {
        let has_scrolled = |mark: &Pattern| grid.budget.is_match(mark, &grid::text(grid.row(top)));
        let shows_prompt = !self.scrolled.as_ref().is_some_and(has_scrolled);
        let mut lines = Vec::with_capacity(rows.len());
        for index in rows.clone() {
            if !grid::is_blank(grid::crop(grid.row(index), 0..columns.start)) {
                return Err("something is written over the box");
            }
            let cells = self.inside(grid, index, &columns);
            let skip = match &self.indent {
                _ if (lines.is_empty() && shows_prompt) || self.labelled => {
                    prefix(grid, &self.prompt, cells).ok_or("the first row lacks `prompt`")?
                }
                Some(indent) => {
                    prefix(grid, indent, cells).ok_or("a further row lacks `indent`")?
                }
                None => 0,
            };
            let cells = grid::crop(cells, skip..usize::MAX);
            lines.push(Line { column: columns.start + skip, cells });
        }
        if lines.is_empty() {
            return Err("the box has no rows");
        }
        Ok(Input { rows, top, columns, lines })
    }

    pub fn focus(&self, input: &Input, grid: &Grid, cursor: Option<Cursor>) -> Focus {
        let drawn = self.cursor == CursorKind::Drawn;
        let undecided = match cursor {
            Some(cursor) if input.holds(cursor) && (cursor.visible || drawn) => {
                return Focus::Cursor;
            }
            Some(cursor) => drawn && !cursor.visible && input.drawn_cursor().is_some(),
            None => true,
        };
        if undecided && self.ends_screen(input, grid) { Focus::Footer } else { Focus::Elsewhere }
    }

    /// Whether only the agent's footer follows the box.
    pub fn ends_screen(&self, input: &Input, grid: &Grid) -> bool {
        let last = grid.last_filled_row().unwrap_or(0);
        match &self.footer {
            Some(footer) => grid.budget.is_match(footer, &grid::text(grid.row(last))),
            None => last < input.rows.end + usize::from(self.bottom.is_some()),
        }
    }

    /// Whether nothing was entered: the cursor is at the start, and all that shows is ghost text.
    pub fn is_empty(&self, input: &Input, grid: &Grid, cursor: Option<Cursor>) -> bool {
        let at_start = match cursor {
            Some(cursor) => input.starts_at(cursor),
            None => input.drawn_cursor().is_none_or(|place| place == (0, 0)),
        };
        // A blank row beside any other is a line break that someone typed.
        let is_blank = input.lines.iter().any(|line| grid::is_blank(line.cells));
        at_start
            && if is_blank {
                input.lines.len() == 1
            } else {
                self.ghost.iter().any(|ghost| ghost.fits(input, &grid.budget))
            }
    }

    /// Where a box with no lower border ends: after the cursor's row and the indented rows below.
    fn open_end(&self, grid: &Grid, cursor: Option<Cursor>) -> usize {
        let last = cursor.map(|cursor| cursor.row.into()).or(grid.last_filled_row()).unwrap_or(0);
        let continues = |row: &&Row| {
            !grid::is_blank(row)
                && self.indent.as_ref().is_some_and(|at| prefix(grid, at, row).is_some())
        };
        last + 1 + grid.rows(last + 1..grid.height()).take_while(continues).count()
    }

    /// A row within the box's columns, without its right side.
    fn inside<'a>(&self, grid: &'a Grid, index: usize, columns: &Range<usize>) -> &'a Row {
        // The terminal may draw some characters narrower than we count them, and fit more in a row.
        let end = if columns.end >= grid.columns { usize::MAX } else { columns.end };
        let cells = grid::crop(grid.row(index), columns.start..end);
        let Some(side) = &self.side else { return cells };
        let text = grid::text(cells);
        match grid.budget.find_all(side, &text).find(|found| found.end() == text.len()) {
            Some(found) => grid::crop(cells, 0..grid::columns(&text[..found.start()])),
            None => cells,
        }
    }
}

impl Ghost {
    fn fits(&self, input: &Input, budget: &Budget) -> bool {
        let styled = |look: Look| {
            let mut cells = input.lines.iter().flat_map(|line| line.cells).peekable();
            // A drawn cursor covers the first letter, whose own style cannot be seen.
            let first = cells.next_if(|cell| cell.style.reverse);
            let follows = cells.peek().is_some_and(|cell| look.fits(cell.style));
            let mut letters = cells.filter(|cell| !cell.is_blank()).peekable();
            (follows || first.is_none_or(Cell::is_blank))
                && letters.peek().is_some()
                && letters.all(|cell| look.fits(cell.style))
        };
        (self.style.is_some() || self.text.is_some())
            && budget.spend(input.lines().map(<[Cell]>::len).sum())
            && self.style.is_none_or(styled)
            && self.text.as_ref().is_none_or(|text| budget.is_match(text, &input.text()))
    }
}

impl Input<'_> {
    /// The rows of the text, without prompt and sides.
    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &Row> {
        self.lines.iter().map(|line| line.cells)
    }

    pub fn text(&self) -> String {
        self.lines().map(grid::text).collect::<Vec<_>>().join("\n")
    }

    fn holds(&self, cursor: Cursor) -> bool {
        let line = usize::from(cursor.row).checked_sub(self.rows.start);
        line.and_then(|line| self.lines.get(line))
            .is_some_and(|line| (line.column..=self.columns.end).contains(&cursor.column.into()))
    }

    fn starts_at(&self, cursor: Cursor) -> bool {
        usize::from(cursor.row) == self.rows.start
            && self.lines.first().is_some_and(|line| line.column == usize::from(cursor.column))
    }

    /// The line and column, within the text, of the first reversed cell.
    fn drawn_cursor(&self) -> Option<(usize, usize)> {
        let reversed = |cells: &Row| cells.iter().position(|cell| cell.style.reverse);
        self.lines().enumerate().find_map(|(line, cells)| Some((line, reversed(cells)?)))
    }
}

/// The lowest row that starts with this border, and the columns that the border takes.
fn lowest_border(grid: &Grid, border: &Pattern) -> Option<(usize, Range<usize>)> {
    (0..grid.height()).rev().find_map(|index| {
        let row = grid.row(index);
        let left = row.iter().position(|cell| !cell.is_blank())?;
        let text = grid::text(row);
        let found = grid.budget.find(border, &text).filter(|found| found.start() <= left)?;
        Some((index, left..grid::columns(&text[..found.end()]).max(left)))
    })
}

/// The columns that the pattern takes at the start of a row.
fn prefix(grid: &Grid, pattern: &Pattern, row: &Row) -> Option<usize> {
    /// Far more than any prompt, and it keeps the cost of a wide row down.
    const LONGEST: usize = 80;
    /// Captures trim the blanks that a prompt ends with.
    const TRIMMED: &str = "        ";
    let text = grid::text(grid::crop(row, 0..LONGEST)) + TRIMMED;
    let found = grid.budget.find(pattern, &text).filter(|found| found.start() == 0)?;
    Some(grid::columns(found.as_str()))
}
