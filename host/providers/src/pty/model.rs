//! A model of the agent's screen, fed with everything that the agent prints.

use std::fmt::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use peerage_host::{Cursor, Screen, Source, TerminalText};
use vt100::{Cell, Color, Parser};

use super::MAX_LINES;
use crate::text;

/// A larger terminal is modelled at this size, in rows and in columns.
const MAX_SIDE: u16 = 1000;
const SYNCHRONIZED_UPDATE: &[u16] = &[2026];

/// Terminals, too, stop waiting for the end of a synchronized update.
const UPDATE_PATIENCE: Duration = Duration::from_secs(1);

pub(super) struct Model {
    parser: Parser<Extras>,
}

/// What vt100 leaves to its user.
#[derive(Default)]
struct Extras {
    title: String,
    update_began: Option<Instant>,
    /// Plays other spellings of a sequence onto a screen.
    player: Option<Box<Parser>>,
}

impl Model {
    pub fn new(rows: u16, columns: u16) -> Self {
        let (rows, columns) = bounded(rows, columns);
        Self {
            parser: Parser::new_with_callbacks(
                rows,
                columns,
                MAX_LINES as usize,
                Extras::default(),
            ),
        }
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.survive(|parser| parser.process(bytes));
    }

    pub fn resize(&mut self, rows: u16, columns: u16) {
        let (rows, columns) = bounded(rows, columns);
        self.survive(|parser| {
            // A terminal that shrinks scrolls to keep the cursor's row, where vt100 would cut it off.
            let excess = (parser.screen().cursor_position().0 + 1).saturating_sub(rows);
            if excess > 0 {
                Extras::default()
                    .play(parser.screen_mut(), &format!("\x1b[{excess}S\x1b[{excess}A"));
            }
            parser.screen_mut().set_size(rows, columns);
        });
    }

    /// After a panic in vt100 the screen starts blank, which no profile takes for ready, and keeps its modes.
    fn survive(&mut self, change: impl FnOnce(&mut Parser<Extras>)) {
        let (rows, columns) = self.parser.screen().size();
        if catch_unwind(AssertUnwindSafe(|| change(&mut self.parser))).is_err() {
            let mut modes = self.parser.screen().input_mode_formatted();
            if self.parser.screen().alternate_screen() {
                modes.extend(b"\x1b[?1049h");
            }
            *self = Self::new(rows, columns);
            self.parser.process(&modes);
        }
    }

    /// Whether the agent has begun a synchronized update, and not yet finished it.
    pub fn is_half_drawn(&self) -> bool {
        self.parser.callbacks().update_began.is_some_and(|began| began.elapsed() < UPDATE_PATIENCE)
    }

    pub fn takes_bracketed_paste(&self) -> bool {
        self.parser.screen().bracketed_paste()
    }

    pub fn screen(&self) -> Screen {
        let screen = self.parser.screen();
        let (rows, columns) = screen.size();
        let (row, column) = screen.cursor_position();
        Screen {
            columns,
            rows,
            ansi: (0..rows).map(|row| styled_row(screen, row)).collect::<Vec<_>>().join("\n"),
            cursor: Some(Cursor { column, row, visible: !screen.hide_cursor() }),
            title: self.parser.callbacks().title.clone(),
            alternate: Some(screen.alternate_screen()),
        }
    }

    pub fn read(&mut self, source: Source, lines: u32) -> TerminalText {
        let screen = self.parser.screen_mut();
        let (rows, columns) = screen.size();
        let wants_history = matches!(source, Source::Recent | Source::RecentUnwrapped);
        screen.set_scrollback(if wants_history { usize::MAX } else { 0 });
        let mut whole = String::new();
        // vt100 shows its history one screenful at a time.
        loop {
            let above = screen.scrollback();
            let count = if above == 0 { rows.into() } else { above.min(rows.into()) };
            for (row, text) in (0..).zip(screen.rows(0, columns).take(count)) {
                whole.push_str(&text);
                if source != Source::RecentUnwrapped || !screen.row_wrapped(row) {
                    whole.push('\n');
                }
            }
            if above == 0 {
                return text::tail(whole.lines(), lines.min(MAX_LINES), screen.alternate_screen());
            }
            screen.set_scrollback(above - count);
        }
    }
}

fn bounded(rows: u16, columns: u16) -> (u16, u16) {
    (rows.clamp(2, MAX_SIDE), columns.clamp(2, MAX_SIDE))
}

/// A row's text with SGR sequences, which ends in the default style.
fn styled_row(screen: &vt100::Screen, row: u16) -> String {
    let cells = (0..screen.size().1).filter_map(|column| screen.cell(row, column));
    let mut cells: Vec<&Cell> = cells.filter(|cell| !cell.is_wide_continuation()).collect();
    while cells
        .pop_if(|cell| {
            cell.contents().trim_matches(' ').is_empty() && Style::of(cell) == Style::PLAIN
        })
        .is_some()
    {}
    let mut out = String::new();
    let mut pen = Style::PLAIN;
    for cell in cells {
        pen.change_to(Style::of(cell), &mut out);
        out.push_str(if cell.has_contents() { cell.contents() } else { " " });
    }
    pen.change_to(Style::PLAIN, &mut out);
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Style {
    /// Bold, dim, italic, underline and inverse.
    flags: [bool; 5],
    foreground: Color,
    background: Color,
}

impl Style {
    const PLAIN: Self =
        Self { flags: [false; 5], foreground: Color::Default, background: Color::Default };

    fn of(cell: &Cell) -> Self {
        let flags = [cell.bold(), cell.dim(), cell.italic(), cell.underline(), cell.inverse()];
        Self { flags, foreground: cell.fgcolor(), background: cell.bgcolor() }
    }

    fn change_to(&mut self, next: Self, out: &mut String) {
        if *self == next {
            return;
        }
        *self = next;
        out.push_str("\x1b[0");
        out.extend(
            [";1", ";2", ";3", ";4", ";7"]
                .into_iter()
                .zip(next.flags)
                .filter(|(_, on)| *on)
                .map(|(code, _)| code),
        );
        for (base, color) in [(30, next.foreground), (40, next.background)] {
            let _ = match color {
                Color::Default => Ok(()),
                Color::Idx(index @ 0..8) => write!(out, ";{}", base + index),
                Color::Idx(index @ 8..16) => write!(out, ";{}", base + 52 + index),
                Color::Idx(index) => write!(out, ";{};5;{index}", base + 8),
                Color::Rgb(red, green, blue) => write!(out, ";{};2;{red};{green};{blue}", base + 8),
            };
        }
        out.push('m');
    }
}

impl Extras {
    /// vt100 changes a screen only through a parser, so the screen visits a spare one.
    fn play(&mut self, screen: &mut vt100::Screen, sequence: &str) {
        let player = self.player.get_or_insert_with(|| Box::new(Parser::new(2, 2, 0)));
        std::mem::swap(screen, player.screen_mut());
        player.process(sequence.as_bytes());
        std::mem::swap(screen, player.screen_mut());
    }
}

impl vt100::Callbacks for Extras {
    fn set_window_title(&mut self, _: &mut vt100::Screen, title: &[u8]) {
        self.title = String::from_utf8_lossy(&title[..title.len().min(1024)]).into_owned();
    }

    fn unhandled_osc(&mut self, screen: &mut vt100::Screen, parts: &[&[u8]]) {
        // The title holds a semicolon.
        if let [b"0" | b"2", title @ ..] = parts {
            self.set_window_title(screen, &title.join(&b';'));
        }
    }

    fn unhandled_escape(
        &mut self,
        screen: &mut vt100::Screen,
        intermediate: Option<u8>,
        _: Option<u8>,
        last: u8,
    ) {
        match (intermediate, last) {
            (None, b'D') => self.play(screen, "\n"),
            (None, b'E') => self.play(screen, "\r\n"),
            _ => {}
        }
    }

    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        mark: Option<u8>,
        _: Option<u8>,
        all: &[&[u16]],
        last: char,
    ) {
        let number = |index: usize| {
            all.get(index).and_then(|parts| parts.first()).map_or(1, |&number| number.max(1))
        };
        match (mark, last) {
            (Some(b'?'), 'h') if all.contains(&SYNCHRONIZED_UPDATE) => {
                self.update_began = Some(Instant::now())
            }
            (Some(b'?'), 'l') if all.contains(&SYNCHRONIZED_UPDATE) => self.update_began = None,
            (Some(b'?'), 'h' | 'l') if all.contains(&[1047].as_slice()) => {
                self.play(screen, &format!("\x1b[?47{last}"))
            }
            (None, 's') => self.play(screen, "\x1b7"),
            (None, 'u') => self.play(screen, "\x1b8"),
            (None, 'f') => self.play(screen, &format!("\x1b[{};{}H", number(0), number(1))),
            (None, '`') => self.play(screen, &format!("\x1b[{}G", number(0))),
            (None, 'b') => {
                let (row, column) = screen.cursor_position();
                let last_printed =
                    screen.cell(row, column.saturating_sub(1)).map_or("", Cell::contents);
                let repeated = last_printed.repeat(number(0).min(MAX_SIDE).into());
                self.play(screen, &repeated);
            }
            _ => {}
        }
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
    fn a_panic_blanks_the_screen_and_keeps_its_modes() {
        let mut model = showing(2, 10, "\x1b[?2004hready");
        model.survive(|_| panic!("a fault in the parser"));
        model.feed(b"next");
        assert_eq!((model.screen().ansi.as_str(), model.takes_bracketed_paste()), ("next\n", true));
    }
}
