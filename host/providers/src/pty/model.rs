//! A model of the agent's screen, fed with everything that the agent prints.

use std::fmt::Write;
use std::time::Duration;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::TermMode;
use alacritty_terminal::term::cell::{Cell, Flags};
use alacritty_terminal::vte::ansi::{Color, NamedColor, Processor, Rgb};
use peerage_host::{Cursor, Screen, Source, TerminalText};

use super::MAX_LINES;
use super::backlog::Backlog;
use super::emulator::{Emulator, Size, Unbuffered};
use super::limits::Limits;
use crate::text;

/// Terminals, too, stop waiting for the end of a synchronized update.
const UPDATE_PATIENCE: Duration = Duration::from_secs(1);

const SPACERS: Flags = Flags::WIDE_CHAR_SPACER.union(Flags::LEADING_WIDE_CHAR_SPACER);

pub(super) struct Model {
    backlog: Backlog,
    limits: Limits,
    parser: Processor<Unbuffered>,
    emulator: Emulator,
}

impl Model {
    pub fn new(rows: u16, columns: u16) -> Self {
        let emulator = Emulator::new(&Size { rows, columns });
        Self {
            backlog: Backlog::default(),
            limits: Limits::default(),
            parser: Processor::new(),
            emulator,
        }
    }

    /// Takes output, and says whether it asks for bracketed paste.
    pub fn feed(&mut self, bytes: &[u8]) -> bool {
        let is_ordinary = matches!(self.limits, Limits::Text) && !self.emulator.has_margins;
        if self.backlog.is_empty() && !is_ordinary {
            self.draw(bytes);
        } else if !self.backlog.push(bytes, self.lines_that_count()) {
            self.catch_up();
        }
        std::mem::take(&mut self.emulator.asked_for_paste)
    }

    /// Enough to bring the cursor to the bottom, and then to replace the screen and the history.
    fn lines_that_count(&self) -> usize {
        2 * self.emulator.term.screen_lines() + MAX_LINES as usize
    }

    fn catch_up(&mut self) {
        let bytes = self.backlog.take(self.lines_that_count());
        self.draw(&bytes);
    }

    fn draw(&mut self, bytes: &[u8]) {
        let Self { limits, parser, emulator, .. } = self;
        limits.pass(bytes, emulator.term.columns(), |bytes| parser.advance(emulator, bytes));
    }

    pub fn resize(&mut self, rows: u16, columns: u16) {
        self.catch_up();
        self.emulator.term.resize(Size { rows, columns });
    }

    /// Whether the agent has begun a synchronized update, and not yet finished it.
    pub fn is_half_drawn(&self) -> bool {
        self.emulator.update_began.is_some_and(|began| began.elapsed() < UPDATE_PATIENCE)
    }

    pub fn takes_bracketed_paste(&self) -> bool {
        self.has(TermMode::BRACKETED_PASTE)
    }

    pub fn screen(&mut self) -> Screen {
        self.catch_up();
        let grid = self.emulator.term.grid();
        let cursor = grid.cursor.point;
        Screen {
            columns: grid.columns() as u16,
            rows: grid.screen_lines() as u16,
            ansi: self.rows_from(Line(0)).map(styled_row).collect::<Vec<_>>().join("\n"),
            cursor: Some(Cursor {
                column: cursor.column.0 as u16,
                row: cursor.line.0 as u16,
                visible: self.has(TermMode::SHOW_CURSOR),
            }),
            title: self.emulator.title.clone(),
            alternate: Some(self.has(TermMode::ALT_SCREEN)),
        }
    }

    pub fn read(&mut self, source: Source, lines: u32) -> TerminalText {
        self.catch_up();
        let wants_history = matches!(source, Source::Recent | Source::RecentUnwrapped);
        let top = if wants_history { self.emulator.term.topmost_line() } else { Line(0) };
        let mut whole = String::new();
        for row in self.rows_from(top) {
            row.iter().for_each(|cell| push_text(cell, &mut whole));
            let wraps = row.last().is_some_and(|cell| cell.flags.contains(Flags::WRAPLINE));
            if source != Source::RecentUnwrapped || !wraps {
                whole.push('\n');
            }
        }
        text::tail(whole.lines(), lines.min(MAX_LINES), self.has(TermMode::ALT_SCREEN))
    }

    fn has(&self, mode: TermMode) -> bool {
        self.emulator.term.mode().contains(mode)
    }

    fn rows_from(&self, top: Line) -> impl Iterator<Item = &[Cell]> {
        let grid = self.emulator.term.grid();
        (top.0..=grid.bottommost_line().0).map(|row| &grid[Line(row)][..])
    }
}

fn push_text(cell: &Cell, out: &mut String) {
    if !cell.flags.intersects(SPACERS) {
        out.push(if cell.c == '\t' { ' ' } else { cell.c });
        out.extend(cell.zerowidth().unwrap_or_default());
    }
}

/// A row's text with SGR sequences, which ends in the default style.
fn styled_row(cells: &[Cell]) -> String {
    let is_blank = |cell: &Cell| {
        matches!(cell.c, ' ' | '\t')
            && cell.zerowidth().is_none()
            && Style::of(cell) == Style::PLAIN
    };
    let length = cells.iter().rposition(|cell| !is_blank(cell)).map_or(0, |last| last + 1);
    let mut out = String::new();
    let mut pen = Style::PLAIN;
    for cell in &cells[..length] {
        pen.change_to(Style::of(cell), &mut out);
        push_text(cell, &mut out);
    }
    pen.change_to(Style::PLAIN, &mut out);
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Style {
    flags: Flags,
    foreground: Color,
    background: Color,
}

impl Style {
    const PLAIN: Self = Self {
        flags: Flags::empty(),
        foreground: Color::Named(NamedColor::Foreground),
        background: Color::Named(NamedColor::Background),
    };

    const CODES: [(Flags, &str); 5] = [
        (Flags::BOLD, ";1"),
        (Flags::DIM, ";2"),
        (Flags::ITALIC, ";3"),
        (Flags::ALL_UNDERLINES, ";4"),
        (Flags::INVERSE, ";7"),
    ];

    const SHOWN: Flags =
        Flags::BOLD_ITALIC.union(Flags::DIM).union(Flags::ALL_UNDERLINES).union(Flags::INVERSE);

    fn of(cell: &Cell) -> Self {
        Self { flags: cell.flags & Self::SHOWN, foreground: cell.fg, background: cell.bg }
    }

    fn change_to(&mut self, next: Self, out: &mut String) {
        if *self == next {
            return;
        }
        *self = next;
        out.push_str("\x1b[0");
        let codes = Self::CODES.into_iter().filter(|(flag, _)| next.flags.intersects(*flag));
        out.extend(codes.map(|(_, code)| code));
        for (base, color) in [(30, next.foreground), (40, next.background)] {
            let index = match color {
                Color::Named(name) => name as usize,
                Color::Indexed(index) => index.into(),
                Color::Spec(Rgb { r, g, b }) => {
                    let _ = write!(out, ";{};2;{r};{g};{b}", base + 8);
                    continue;
                }
            };
            let _ = match index {
                0..8 => write!(out, ";{}", base + index),
                8..16 => write!(out, ";{}", base + 52 + index),
                16..256 => write!(out, ";{};5;{index}", base + 8),
                _ => Ok(()),
            };
        }
        out.push('m');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn showing(rows: u16, columns: u16, output: &str) -> Model {
        let mut model = Model::new(rows, columns);
        model.feed(output.as_bytes());
        model
    }

    #[test]
    fn a_screen_keeps_styles_cursor_and_title() {
        let screen = showing(
            2,
            20,
            "\x1b]0;a;b\x07> \x1b[2mhint\x1b[m 界\r\n\x1b[7;38;5;248;101m \x1b[m\x1b[?25l",
        )
        .screen();
        assert_eq!(screen.ansi, "> \x1b[0;2mhint\x1b[0m 界\n\x1b[0;7;38;5;248;101m \x1b[0m");
        assert_eq!(screen.cursor, Some(Cursor { column: 1, row: 1, visible: false }));
        assert_eq!(screen.title, "a;b");
    }

    #[test]
    fn other_spellings_of_cursor_movement_and_repeats_are_followed() {
        assert_eq!(
            showing(3, 20, "a\x1b[s\x1b[3;2f-\x1b[3b\x1b[ub\x1bEc").screen().ansi,
            "ab\nc\n ----"
        );
    }

    #[test]
    fn reads_take_history_and_join_wrapped_rows_as_asked() {
        let mut model = showing(2, 4, "1\r\n2\r\n3\r\nabcdef\r\nz");
        assert_eq!(model.read(Source::Visible, 9).text, "ef\nz");
        assert_eq!(model.read(Source::Recent, 9).text, "1\n2\n3\nabcd\nef\nz");
        let unwrapped = model.read(Source::RecentUnwrapped, 3);
        assert_eq!((unwrapped.text.as_str(), unwrapped.more), ("3\nabcdef\nz", true));
        assert_eq!(model.screen().ansi, "ef\nz");
    }

    #[test]
    fn shrinking_keeps_the_row_of_the_cursor() {
        let mut model = showing(4, 10, "1\r\n2\r\n3\r\n> ");
        model.resize(2, 10);
        assert_eq!(model.screen().ansi, "3\n>");
    }

    #[test]
    fn a_synchronized_update_is_half_drawn_until_it_ends() {
        let mut model = showing(2, 10, "\x1b[?2026hhalf");
        assert!(model.is_half_drawn());
        model.feed(b"\x1b[?2026l");
        assert!(!model.is_half_drawn());
    }

    #[test]
    fn the_older_numbers_of_the_alternate_screen_are_followed() {
        let mut model = showing(2, 10, "main\x1b[?1047h");
        assert_eq!(model.screen().alternate, Some(true));
        model.feed(b"\x1b[?47l");
        assert_eq!(model.screen().ansi, "main\n");
    }

    #[test]
    fn a_cell_keeps_a_bounded_number_of_marks() {
        let mut model = showing(2, 10, &format!("e{}", "\u{301}\x1b[m".repeat(500)));
        assert_eq!(model.screen().ansi, format!("e{}\n", "\u{301}".repeat(30)));
    }

    #[test]
    fn a_flood_ends_as_if_every_line_had_been_drawn() {
        let beginnings = ["", "old\r\nrows\x1b[H", "\x1b[1;2r\x1b[4H", "\x1b[?1049h", "\x1b]0;cut"];
        let pieces = ["a", "界", "\t", "\n", "\r", "\r\n", "b\r\n", "0123456789abcde\r\n"];
        let styles = ["\x1b[1m", "\x1b[0m", "\x1b[m", "\x1b[38;5;9m", "\x1b[44m", "\x1b[7m"];
        let mut seed = 1u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % bound
        };
        for (round, beginning) in beginnings.into_iter().cycle().take(10).enumerate() {
            let mut output = String::new();
            // The first is longer than a backlog holds.
            for _ in 0..if round == 0 { 400_000 } else { 10_000 } {
                output += pieces[below(pieces.len())];
                output += styles.get(below(5_000)).unwrap_or(&"");
            }
            let (mut lazy, mut eager) = (showing(4, 10, beginning), Model::new(4, 10));
            output.as_bytes().chunks(1 + below(99)).for_each(|bytes| _ = lazy.feed(bytes));
            eager.draw([beginning, &output].concat().as_bytes());
            assert_eq!(lazy.screen(), eager.screen());
            assert_eq!(lazy.read(Source::Recent, MAX_LINES), eager.read(Source::Recent, MAX_LINES));
        }
    }

    #[test]
    fn a_mode_counts_at_once_however_its_sequence_is_split() {
        let mut model = showing(2, 10, "text\x1b[");
        assert!(model.feed(b"?2004h") && model.takes_bracketed_paste());
    }

    #[test]
    fn no_mix_of_sequences_counts_and_sizes_breaks_the_model() {
        let mut seed = 1u64;
        let mut below = |bound: usize| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (seed >> 33) as usize % bound
        };
        let counts = ["", "0", "1", "4", "9", "65535", "2;5", "65535;65535", "?6", "?7", "?1049"];
        let texts = ["a", "界", "\u{301}", "\r\n", "\t", "\x08", "\x1b7", "\x1b8", "\x1bM"];
        let mut model = Model::new(5, 10);
        for _ in 0..100_000 {
            let last = char::from(0x40 + below(0x3f) as u8);
            let (count, text) = (counts[below(counts.len())], texts[below(texts.len())]);
            model.feed(format!("\x1b[{count}{last}{text}").as_bytes());
            if below(200) == 0 {
                model.resize(below(12) as u16, below(30) as u16);
                let screen = model.screen();
                assert_eq!(screen.ansi.split('\n').count(), usize::from(screen.rows));
            }
        }
    }
}
