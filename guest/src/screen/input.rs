//! Finding an agent's input box, and telling whether it has the keyboard and what it holds.

use std::ops::Range;

use serde::Deserialize;

use super::grid::{self, Cell, Grid, Row};
use super::pattern::Pattern;
use super::style::{Color, Look};
use crate::wit::Cursor;

/// A box with no footer and fewer further rows than this could be a shell's prompt.
const TALL_ROWS: usize = 4;
/// How many rows that are not blank `above` and `below` see.
const NEAR_ROWS: usize = 8;

/// A profile's `[input]` table, or one of its `[[variant]]` tables.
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
    /// Every row starts with a prompt, so the box is the run of such rows.
    #[serde(default)]
    repeated: bool,
    /// The box keeps this many rows, however few its text has.
    #[serde(default)]
    min_rows: usize,
    /// A text that has pushed its prompt off the screen is still the input, if it matches this.
    overflow: Option<Pattern>,
    /// The row before the box, while it lists something that Enter would send too.
    attachments: Option<Pattern>,
    /// The last row, in a box with no lower border.
    label: Option<Pattern>,
    /// With no box at all: the rows that come before and after the text, each a blank row away.
    between: Option<[Pattern; 2]>,
    /// What the nearest rows must show, where the box alone could be another program's.
    above: Option<Pattern>,
    below: Option<Pattern>,
    /// How many blank columns a setting may put before the text.
    #[serde(default)]
    margin: usize,
    /// What splits the screen into panes. Only the one with the cursor is read.
    pub divider: Option<char>,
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
    /// The same, but the terminal's own is left after the text.
    Trailing,
    /// The terminal's own is left anywhere, so only the footer tells.
    None,
}

/// Text that an empty input shows. It must fit all that is given.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ghost {
    style: Option<Look>,
    text: Option<Pattern>,
    unless: Option<Pattern>,
    /// What the rows below show only while nothing is entered.
    below: Option<Pattern>,
    /// Text in the rows below that has the same colour, whatever the theme.
    colored_like: Option<Pattern>,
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
    /// What `attachments` matched.
    attached: Option<String>,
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
        let found = self.find_whole(grid, cursor);
        let mut input =
            found.or_else(|missing| self.find_overflowed(grid, cursor).ok_or(missing))?;
        let cursor_line = cursor.and_then(|it| input.place_of(it)).map_or(0, |(line, _)| line);
        while (cursor_line + 2..=self.min_rows).contains(&input.lines.len())
            && input.lines.last().is_some_and(|line| grid::is_blank(line.cells))
        {
            input.lines.pop();
        }
        input.attached = self.attachments.as_ref().and_then(|pattern| {
            let before = grid::text(grid.row(input.top.checked_sub(1)?));
            grid.budget.is_match(pattern, &before).then_some(before)
        });
        Ok(input)
    }

    /// The screen's rows as further rows of the text, which ends at the cursor on the last.
    fn find_overflowed<'a>(&self, grid: &'a Grid, cursor: Option<Cursor>) -> Option<Input<'a>> {
        let (pattern, last) = (self.overflow.as_ref()?, grid.last_filled_row()?);
        let is_at_foot =
            last + 1 == grid.height() && cursor.is_none_or(|it| last == usize::from(it.row));
        let line = |cells: &'a Row| {
            let column = self.indent.as_ref().map_or(Some(0), |it| prefix(grid, it, cells))?;
            Some(Line { column, cells: grid::crop(cells, column..usize::MAX) })
        };
        let rows = Some(0..last + 1).filter(|_| is_at_foot)?;
        let lines = grid.rows(rows.clone()).map(line).collect::<Option<_>>()?;
        let input = Input { rows, top: 0, columns: 0..usize::MAX, lines, attached: None };
        let unwrapped = input.text().replace('\n', "");
        grid.budget.is_match(pattern, &unwrapped).then_some(input)
    }

    fn find_whole<'a>(
        &self,
        grid: &'a Grid,
        cursor: Option<Cursor>,
    ) -> Result<Input<'a>, &'static str> {
        let input = match &self.between {
            Some(marks) => self.find_between(grid, marks),
            None => self.find_box(grid, cursor),
        }?;
        if self.above.as_ref().is_some_and(|it| !grid.budget.is_match(it, &input.above(grid))) {
            return Err("the rows before the box do not match `above`");
        }
        if self.below.as_ref().is_some_and(|it| !grid.budget.is_match(it, &input.below(grid))) {
            return Err("the rows after the box do not match `below`");
        }
        Ok(input)
    }

    fn find_between<'a>(
        &self,
        grid: &'a Grid,
        [before, after]: &[Pattern; 2],
    ) -> Result<Input<'a>, &'static str> {
        let lowest = |mark, end| (0..end).rfind(|&row| prefix(grid, mark, grid.row(row)).is_some());
        let marks = lowest(after, grid.height()).and_then(|end| Some((lowest(before, end)?, end)));
        let (start, end) = marks.ok_or("no rows match `between`")?;
        if ![start + 1, end - 1].iter().all(|&row| grid::is_blank(grid.row(row))) {
            return Err("the box lacks its blank rows");
        }
        self.input_at(grid, start + 1, start + 2..end - 1, 0..usize::MAX)
    }

    fn find_box<'a>(
        &self,
        grid: &'a Grid,
        cursor: Option<Cursor>,
    ) -> Result<Input<'a>, &'static str> {
        if let Some(input) = self.padded.then(|| self.find_padded(grid, cursor)).flatten() {
            return Ok(input);
        }
        let (end, columns) = match (&self.bottom, &self.label) {
            (Some(bottom), _) => lowest_border(grid, bottom).ok_or("no row matches `bottom`")?,
            (None, Some(label)) => {
                let (row, columns) = lowest_border(grid, label).ok_or("no row matches `label`")?;
                (row + 1, columns.start..usize::MAX)
            }
            (None, None) => (self.open_end(grid, cursor), 0..usize::MAX),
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
        } else if self.repeated {
            let end = (0..end).rfind(has_prompt).ok_or("no row has `prompt`")? + 1;
            let top = (0..end).rev().take_while(has_prompt).last().unwrap_or(end);
            (top, top..end)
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
                _ if (lines.is_empty() && shows_prompt) || self.labelled || self.repeated => {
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
        Ok(Input { rows, top, columns, lines, attached: None })
    }

    pub fn focus(&self, input: &Input, grid: &Grid, cursor: Option<Cursor>) -> Focus {
        let drawn = self.cursor != CursorKind::Terminal;
        let undecided = match cursor.filter(|_| self.cursor != CursorKind::None) {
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

    /// All that Enter would send, if that is anything.
    pub fn draft(&self, input: &Input, grid: &Grid, cursor: Option<Cursor>) -> Option<String> {
        let typed = (!self.is_empty(input, grid, cursor)).then(|| input.text());
        let parts: Vec<_> = input.attached.iter().cloned().chain(typed).collect();
        (!parts.is_empty()).then(|| parts.join("\n"))
    }

    /// Whether nothing was typed: the cursor is at the start, and all that shows is ghost text.
    fn is_empty(&self, input: &Input, grid: &Grid, cursor: Option<Cursor>) -> bool {
        let place = match cursor.filter(|_| self.cursor != CursorKind::Trailing) {
            Some(cursor) => input.place_of(cursor),
            None => input.drawn_cursor().or(Some((0, 0))),
        };
        let at_start = place.is_some_and(|(line, column)| line == 0 && column <= self.margin);
        // A blank row beside any other is a line break that someone typed.
        let is_blank = input.lines.iter().any(|line| grid::is_blank(line.cells));
        at_start
            && if is_blank {
                input.lines.len() == 1
            } else {
                self.ghost.iter().any(|ghost| ghost.fits(input, grid))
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
    fn fits(&self, input: &Input, grid: &Grid) -> bool {
        let budget = &grid.budget;
        let styled = |look: Look| {
            let mut cells = input.lines.iter().flat_map(|line| line.cells).peekable();
            // A drawn cursor covers the first letter, whose own style cannot be seen.
            let first = cells.next_if(|cell| cell.style.reverse || cell.style.underline);
            let follows = cells.peek().is_some_and(|cell| look.fits(cell.style));
            let mut letters = cells.filter(|cell| !cell.is_blank()).peekable();
            (follows || first.is_none_or(Cell::is_blank))
                && letters.peek().is_some()
                && letters.all(|cell| look.fits(cell.style))
        };
        (self.style.is_some() || self.text.is_some() || self.below.is_some())
            && budget.spend(input.lines().map(<[Cell]>::len).sum())
            && self.style.is_none_or(styled)
            && self.colored_like.as_ref().is_none_or(|text| {
                input.color_below(grid, text).is_some_and(|color| styled(Look::Exactly(color)))
            })
            && self.text.as_ref().is_none_or(|text| budget.is_match(text, &input.text()))
            && self.unless.as_ref().is_none_or(|text| !budget.is_match(text, &input.text()))
            && self.below.as_ref().is_none_or(|text| budget.is_match(text, &input.below(grid)))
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

    fn above(&self, grid: &Grid) -> String {
        let mut rows = self.nearest(grid, &mut grid.rows(0..self.top).rev());
        rows.reverse();
        rows.join("\n")
    }

    fn below(&self, grid: &Grid) -> String {
        self.nearest(grid, &mut grid.rows(self.rows.end..grid.height())).join("\n")
    }

    /// The colour at the start of the first match in the rows below.
    fn color_below(&self, grid: &Grid, pattern: &Pattern) -> Option<Color> {
        grid.rows(self.rows.end..grid.height()).take(NEAR_ROWS).find_map(|row| {
            let text = grid::text(row);
            let column = grid::columns(&text[..grid.budget.find(pattern, &text)?.start()]);
            Some(row.get(column)?.style.color)
        })
    }

    fn nearest(&self, grid: &Grid, rows: &mut dyn Iterator<Item = &Row>) -> Vec<String> {
        let affordable = rows.take_while(|row| grid.budget.spend(row.len()));
        let cropped = affordable.map(|row| grid::crop(row, self.columns.clone()));
        cropped.filter(|row| !grid::is_blank(row)).take(NEAR_ROWS).map(grid::text).collect()
    }

    fn holds(&self, cursor: Cursor) -> bool {
        self.place_of(cursor).is_some() && usize::from(cursor.column) <= self.columns.end
    }

    /// The line and column, within the text, of the terminal's cursor.
    fn place_of(&self, cursor: Cursor) -> Option<(usize, usize)> {
        let line = usize::from(cursor.row).checked_sub(self.rows.start)?;
        Some((line, usize::from(cursor.column).checked_sub(self.lines.get(line)?.column)?))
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
