//! What a profile makes of one screen, and the questions that a delivery asks of it (S7, S8).

use super::cue::{Cue, Region, Scene, State};
use super::echo;
use super::grid::{self, Grid};
use super::input::{Focus, Layout};
use super::pattern::{Budget, Pattern};
use super::profile::Profile;
use crate::wit::{Classification, Cursor, Detail, Liveness};

/// Far more than any paste placeholder has.
const MAX_PLACEHOLDER_BYTES: usize = 1_000;
/// How many of a transcript's placeholders, from its end, may be the new one.
const RECENT_PLACEHOLDERS: usize = 16;
/// How many rows a dialog may have below its question.
const DIALOG_ROWS: usize = 12;
const TOO_COSTLY: &str =
    "the profile's patterns cost too much on this screen; simplify them, or use a smaller terminal";

/// One screen, read.
#[derive(Clone, Debug)]
pub struct Reading {
    /// `idle`, `working`, `blocked` or `unknown`.
    pub liveness: Liveness,
    /// The input holds something that was entered, or is in shell mode.
    pub draft: bool,
    /// What gave this state, for people.
    pub cue: String,
    /// The agent says that it did not take the last Enter.
    pub declined: bool,
    /// The session has moved to a shared process, so later screens may be another conversation's.
    pub shared: bool,
    /// A side chat or a subagent has the screen, and would get what is typed.
    pub aside: bool,
    /// Enter would submit the input's text as a prompt.
    takes_prompt: bool,
    /// The rows of the input's text. Ghost text counts as one empty row.
    entered: Option<String>,
    /// The rest of the screen.
    outside: String,
    matched: Vec<String>,
    placeholder: Option<Pattern>,
    drawn_tab: Option<String>,
    shows_any_part: bool,
}

impl Reading {
    pub(super) fn new(
        profile: &Profile,
        grid: &Grid,
        cursor: Option<Cursor>,
        title: &str,
        still_ms: u64,
    ) -> Self {
        let locate = |layout| {
            let found = Layout::find(layout, grid, cursor);
            let focus =
                found.as_ref().map_or(Focus::Elsewhere, |it| layout.focus(it, grid, cursor));
            (layout, found, focus)
        };
        let usual = locate(&profile.input);
        let variants = profile.variants.iter().take_while(|_| usual.2 == Focus::Elsewhere);
        let variant = variants.map(locate).find(|(_, _, focus)| *focus != Focus::Elsewhere);
        let (layout, found, focus) = variant.unwrap_or(usual);
        let input = found.as_ref().ok().filter(|_| focus != Focus::Elsewhere);
        let cursor = cursor.filter(|_| focus == Focus::Cursor);
        let draft = input.and_then(|input| layout.draft(input, grid, cursor));

        let scene = Scene {
            grid,
            title,
            input,
            cursor_in_input: cursor.is_some(),
            draft: draft.as_deref(),
            still_ms,
        };
        let matched: Vec<&Cue> = profile.cues.iter().filter(|cue| cue.holds(&scene)).collect();
        let first = |state| matched.iter().find(|cue| cue.state == state);
        let named = |state, liveness| first(state).map(|cue| (liveness, cue.name.clone()));
        let ends_screen = found.as_ref().is_ok_and(|input| layout.ends_screen(input, grid));
        let (liveness, cue) = (grid.budget.is_spent())
            .then(|| (Liveness::Unknown, TOO_COSTLY.into()))
            .or_else(|| named(State::Shared, Liveness::Blocked))
            .or_else(|| named(State::Blocked, Liveness::Blocked))
            .or_else(|| named(State::Aside, Liveness::Unknown))
            .or_else(|| named(State::Unknown, Liveness::Unknown))
            .or_else(|| named(State::Working, Liveness::Working))
            .unwrap_or_else(|| match (&found, input) {
                (Err(missing), _) => (Liveness::Unknown, format!("no input box: {missing}")),
                (_, None) => (Liveness::Unknown, "the input box does not have the keyboard".into()),
                _ => (Liveness::Idle, "the input box has the keyboard".into()),
            });

        // A dialog may be drawn between the input's own borders, or below a past prompt.
        let is_dialog = |cue: &&Cue| {
            let covers_input = matches!(cue.region, Region::Input | Region::Screen);
            cue.state == State::Shared || (cue.state == State::Blocked && covers_input)
        };
        let input =
            input.filter(|_| liveness != Liveness::Unknown && !matched.iter().any(is_dialog));
        let shell = first(State::Shell);
        // Ghost text opens no completions, though it may end in such a word.
        let is_popup = |cue: &&Cue| {
            cue.state == State::Popup && (draft.is_some() || cue.region != Region::Input)
        };
        // A box under a menu is still no part of the transcript.
        let own_rows = found.as_ref().ok().filter(|_| input.is_some() || ends_screen);
        let outside =
            (0..grid.height()).filter(|row| !own_rows.is_some_and(|it| it.rows.contains(row)));
        Self {
            liveness,
            draft: input.is_some() && (draft.is_some() || shell.is_some()),
            cue: shell.map_or_else(|| cue.clone(), |shell| format!("{cue}; {}", shell.name)),
            declined: first(State::Declined).is_some(),
            shared: first(State::Shared).is_some(),
            aside: first(State::Aside).is_some(),
            takes_prompt: matches!(liveness, Liveness::Idle | Liveness::Working)
                && input.is_some()
                && shell.is_none()
                && !matched.iter().any(is_popup),
            entered: input.map(|_| draft.clone().unwrap_or_default()),
            outside: outside.map(|row| grid::text(grid.row(row)) + "\n").collect(),
            matched: matched.iter().map(|cue| cue.name.clone()).collect(),
            placeholder: profile.paste.placeholder.clone(),
            drawn_tab: profile.paste.tab.clone(),
            shows_any_part: profile.paste.shows_any_part,
        }
    }

    /// The same screen of an agent that is known to work: what looks like its input is transcript.
    pub(super) fn at_work(self, cue: &str) -> Self {
        let outside = self.outside + &self.entered.unwrap_or_default();
        let (liveness, cue) = (Liveness::Working, cue.to_owned());
        Self { liveness, cue, draft: false, takes_prompt: false, entered: None, outside, ..self }
    }

    /// The input has the keyboard, is not in shell mode, and shows nothing or only ghost text.
    pub fn input_empty(&self) -> bool {
        self.takes_prompt && !self.draft
    }

    /// Enter would submit `pasted` and nothing else (S8): no gate or popup is open, and the input
    /// holds that text however wrapped, its visible tail, or one placeholder that fits it.
    pub fn holds_only(&self, pasted: &str) -> bool {
        let shown = self.entered.as_deref().unwrap_or_default().trim();
        let drawn = self.drawn_tab.as_ref().map(|tab| pasted.replace('\t', tab));
        let drawn = drawn.as_deref().unwrap_or(pasted);
        self.takes_prompt
            && !shown.is_empty()
            && (self.stands_for(shown, pasted)
                || echo::is_all_or_tail(shown, drawn)
                || (self.shows_any_part && echo::is_part(shown, drawn)))
    }

    /// The last question near the foot of a blocked screen, without any frame around it.
    pub fn question(&self) -> Option<&str> {
        let is_frame = |glyph: char| glyph.is_whitespace() || ('─'..='▟').contains(&glyph);
        let rows = self.outside.lines().rev().map(|row| row.trim_matches(is_frame));
        let mut near = rows.filter(|row| !row.is_empty()).take(DIALOG_ROWS);
        // Some put the choices on the same row. A key hint such as `? for help` is no question.
        let has_choices =
            |row: &&str| row.split(' ').any(|word| word.len() > 1 && word.ends_with('?'));
        let question =
            near.clone().find(|row| row.ends_with('?')).or_else(|| near.find(has_choices));
        question.filter(|_| self.liveness == Liveness::Blocked)
    }

    /// The height of the input's text, blank rows included. It is 0 with no input.
    pub fn input_rows(&self) -> usize {
        self.entered.as_ref().map_or(0, |text| text.split('\n').count())
    }

    /// The message has moved into the transcript: outside the input, the screen shows its id, or a
    /// paste placeholder that `before` did not show there.
    pub fn shows_sent(&self, before: &Self, message_id: &str) -> bool {
        let shows_id =
            |text: &str| text.split_whitespace().collect::<String>().contains(message_id);
        let is_new = |placeholder: &Pattern| {
            let count = |text: &str, of: &str| text.matches(of).count();
            let all: Vec<_> = Budget::default().find_all(placeholder, &self.outside).collect();
            let mut recent = all.iter().rev().take(RECENT_PLACEHOLDERS).map(|it| it.as_str());
            recent.any(|found| count(&self.outside, found) > count(&before.outside, found))
        };
        // On an unknown screen, the input cannot be told from the transcript.
        self.liveness != Liveness::Unknown
            && !self.entered.as_deref().is_some_and(shows_id)
            && (shows_id(&self.outside) || self.placeholder.as_ref().is_some_and(is_new))
    }

    fn stands_for(&self, shown: &str, pasted: &str) -> bool {
        if shown.len() > MAX_PLACEHOLDER_BYTES {
            return false;
        }
        let shown = shown.replace('\n', " ");
        let Some(placeholder) = &self.placeholder else { return false };
        let Some(found) = placeholder.captures(&shown) else { return false };
        let counts = |group: &str, right: &[usize], fewer: usize| {
            let fits =
                |n| right.iter().any(|&most| (most.saturating_sub(fewer)..=most).contains(&n));
            found.name(group).is_none_or(|n| n.as_str().parse().is_ok_and(fits))
        };
        let breaks = pasted.matches('\n').count();
        // Agents count scalar values or UTF-16 units, and some first turn a tab into four spaces.
        let (scalars, units) = (pasted.chars().count(), pasted.encode_utf16().count());
        let widening = 3 * pasted.matches('\t').count();
        let lengths = [scalars, units, scalars + widening, units + widening];
        // Claude Code leaves the count out of a placeholder for a single line.
        let lacks_count = placeholder.capture_names().any(|name| name == Some("breaks"))
            && ["breaks", "lines", "chars"].iter().all(|group| found.name(group).is_none());
        found.get(0).is_some_and(|whole| whole.len() == shown.len())
            && (!lacks_count || breaks == 0)
            && counts("breaks", &[breaks], 0)
            && counts("lines", &[breaks + 1], 0)
            && counts("chars", &lengths, echo::invisible_count(pasted))
    }
}

impl From<Reading> for Classification {
    fn from(reading: Reading) -> Self {
        let detail = |name: &str, value: String| Detail { name: name.to_owned(), value };
        let mut details = vec![detail("input_empty", reading.input_empty().to_string())];
        details.extend(reading.entered.map(|text| detail("input", text)));
        details.extend(reading.matched.into_iter().map(|name| detail("matched", name)));
        Self { liveness: reading.liveness, draft: reading.draft, cue: reading.cue, details }
    }
}
