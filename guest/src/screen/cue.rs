//! A cue: text in one part of the screen that names a state.

use serde::Deserialize;

use super::grid::{self, Cell, Grid, Row};
use super::input::Input;
use super::pattern::Pattern;
use super::style::Look;

/// How many rows a cue looks at, unless it says.
const DEFAULT_ROWS: usize = 4;
const MAX_TITLE_CHARS: usize = 256;

/// One of a profile's `[[cue]]` tables.
#[derive(Debug, Deserialize)]
#[serde(from = "CueTable")]
pub(super) struct Cue {
    pub name: String,
    pub state: State,
    /// That of its first condition.
    pub region: Region,
    /// All must hold.
    conditions: Vec<Condition>,
    /// The cue holds only while the input has a draft that matches this.
    draft: Option<Pattern>,
    /// It holds no longer once the screen has been the same for this long.
    lapses_ms: Option<u64>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    #[serde(rename = "in")]
    region: Region,
    /// How many rows of the region count, from the nearest to the input. Blank ones are left out.
    rows: Option<usize>,
    text: Pattern,
    /// Only text in this style is seen.
    style: Option<Look>,
    /// It does not hold if this matches the same rows.
    unless: Option<Pattern>,
}

/// A cue as it is written, with its first condition's keys among its own.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CueTable {
    name: String,
    state: State,
    #[serde(rename = "in")]
    region: Region,
    rows: Option<usize>,
    text: Pattern,
    style: Option<Look>,
    unless: Option<Pattern>,
    draft: Option<Pattern>,
    lapses_ms: Option<u64>,
    #[serde(default)]
    also: Vec<Condition>,
}

impl From<CueTable> for Cue {
    fn from(table: CueTable) -> Self {
        let CueTable { name, state, region, rows, text, style, unless, draft, lapses_ms, also } =
            table;
        let mut conditions = also;
        conditions.insert(0, Condition { region, rows, text, style, unless });
        Self { name, state, region, conditions, draft, lapses_ms }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum State {
    Working,
    Blocked,
    /// Not ready for input, such as during start-up.
    Unknown,
    /// The input would be run as a command.
    Shell,
    /// A list of completions would take the Enter.
    Popup,
    /// The agent says that it did not take the last Enter.
    Declined,
    /// A list of the sessions of a shared process, any of which the terminal may show from then on.
    Shared,
    /// A side chat or a subagent has the screen, which then says nothing of the main conversation.
    Aside,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(super) enum Region {
    Title,
    /// The rows above the box.
    Above,
    /// The box's upper border and first row, prompt included.
    Top,
    /// The input's text.
    Input,
    /// The rows below the input's text.
    Below,
    /// The screen's last rows. Seen only when the terminal's cursor is not in the input.
    Screen,
    /// The screen's first rows.
    Head,
}

/// What cues are matched against.
pub(super) struct Scene<'a> {
    pub grid: &'a Grid,
    pub title: &'a str,
    /// The box, if it has the keyboard.
    pub input: Option<&'a Input<'a>>,
    pub cursor_in_input: bool,
    /// What a person entered.
    pub draft: Option<&'a str>,
    /// For how long the screen is known to have been the same.
    pub still_ms: u64,
}

impl Cue {
    pub fn holds(&self, scene: &Scene) -> bool {
        let budget = &scene.grid.budget;
        let draft_fits = |wanted| scene.draft.is_some_and(|draft| budget.is_match(wanted, draft));
        !budget.is_spent()
            && self.lapses_ms.is_none_or(|most| scene.still_ms < most)
            && self.draft.as_ref().is_none_or(draft_fits)
            && self.conditions.iter().all(|condition| condition.holds(scene))
    }
}

impl Condition {
    fn holds(&self, scene: &Scene) -> bool {
        let budget = &scene.grid.budget;
        self.seen(scene).is_some_and(|text| {
            budget.is_match(&self.text, &text)
                && !self.unless.as_ref().is_some_and(|unless| budget.is_match(unless, &text))
        })
    }

    /// The text of its region, if the scene has that region.
    fn seen(&self, scene: &Scene) -> Option<String> {
        let grid = scene.grid;
        if self.region == Region::Head {
            return Some(self.nearest(grid, &mut grid.rows(0..grid.height())).join("\n"));
        }
        let Some(input) = scene.input.filter(|_| self.region != Region::Screen) else {
            let is_seen = self.region == Region::Screen && !scene.cursor_in_input;
            return is_seen.then(|| self.upwards(grid, &mut grid.rows(0..grid.height()).rev()));
        };
        let crop = |row| grid::crop(row, input.columns.clone());
        Some(match self.region {
            Region::Title => scene.title.chars().take(MAX_TITLE_CHARS).collect(),
            Region::Above => self.upwards(grid, &mut grid.rows(0..input.top).rev().map(crop)),
            Region::Top => {
                self.upwards(grid, &mut grid.rows(input.top..input.rows.start + 1).rev().map(crop))
            }
            Region::Input => self.upwards(grid, &mut input.lines().rev()),
            Region::Below | Region::Screen | Region::Head => self
                .nearest(grid, &mut grid.rows(input.rows.end..grid.height()).map(crop))
                .join("\n"),
        })
    }

    fn upwards(&self, grid: &Grid, rows: &mut dyn Iterator<Item = &Row>) -> String {
        let mut texts = self.nearest(grid, rows);
        texts.reverse();
        texts.join("\n")
    }

    fn nearest(&self, grid: &Grid, rows: &mut dyn Iterator<Item = &Row>) -> Vec<String> {
        let affordable = rows.take_while(|row| grid.budget.spend(row.len()));
        let filled = affordable.filter(|row| !grid::is_blank(row));
        filled.take(self.rows.unwrap_or(DEFAULT_ROWS)).map(|row| self.styled_text(row)).collect()
    }

    fn styled_text(&self, row: &Row) -> String {
        let Some(look) = self.style else { return grid::text(row) };
        let masked =
            |cell: &Cell| if look.fits(cell.style) { *cell } else { Cell { glyph: ' ', ..*cell } };
        grid::text(&row.iter().map(masked).collect::<Vec<_>>())
    }
}
