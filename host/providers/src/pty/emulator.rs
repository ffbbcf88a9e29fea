//! Alacritty's terminal, given only what changes the text, the styles and the modes that are read.

use std::time::{Duration, Instant};

use alacritty_terminal::event::VoidListener;
use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::term::{Config, Term};
use alacritty_terminal::vte::ansi::{
    Attr, CharsetIndex, ClearMode, Handler, LineClearMode, Mode, NamedPrivateMode, PrivateMode,
    StandardCharset, TabulationClearMode, Timeout,
};
use unicode_width::UnicodeWidthChar;

use super::MAX_LINES;

/// A larger terminal is modelled at this size, in rows and in columns.
const MAX_SIDE: u16 = 1000;

/// A cell would keep any number of combining marks. Unicode's stream-safe text has 30 at most.
const MAX_MARKS: usize = 30;

pub(super) struct Emulator {
    pub term: Term<VoidListener>,
    pub title: String,
    /// When the synchronized update that is under way began.
    pub update_began: Option<Instant>,
    /// Set each time that bracketed paste is asked for.
    pub asked_for_paste: bool,
    /// Some rows may be outside the region that scrolls.
    pub has_margins: bool,
}

pub(super) struct Size {
    pub rows: u16,
    pub columns: u16,
}

impl Dimensions for Size {
    fn total_lines(&self) -> usize {
        self.screen_lines()
    }

    fn screen_lines(&self) -> usize {
        self.rows.clamp(2, MAX_SIDE).into()
    }

    fn columns(&self) -> usize {
        self.columns.clamp(2, MAX_SIDE).into()
    }
}

/// Keeps the parser from holding back a synchronized update: a change of mode must show at once.
#[derive(Default)]
pub(super) struct Unbuffered;

impl Timeout for Unbuffered {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

impl Emulator {
    pub fn new(size: &Size) -> Self {
        let config = Config { scrolling_history: MAX_LINES as usize, ..Config::default() };
        let term = Term::new(config, size, VoidListener);
        Self {
            term,
            title: String::new(),
            update_began: None,
            asked_for_paste: false,
            has_margins: false,
        }
    }

    /// Whether the cells that a combining mark could go to have room for one more.
    fn takes_mark(&self) -> bool {
        let grid = self.term.grid();
        let (row, column) = (&grid[grid.cursor.point.line], grid.cursor.point.column.0);
        let mut cells = row[..][column.saturating_sub(2)..=column].iter();
        cells.all(|cell| cell.zerowidth().is_none_or(|marks| marks.len() < MAX_MARKS))
    }
}

/// Alacritty knows the alternate screen only by its newest number.
fn modern(mode: PrivateMode) -> PrivateMode {
    match mode {
        PrivateMode::Unknown(47 | 1047) => NamedPrivateMode::SwapScreenAndSetRestoreCursor.into(),
        mode => mode,
    }
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $kind:ty),*);)*) => {
        $(fn $name(&mut self, $($argument: $kind),*) {
            self.term.$name($($argument),*);
        })*
    };
}

impl Handler for Emulator {
    fn input(&mut self, character: char) {
        if character.is_ascii() || character.width() != Some(0) || self.takes_mark() {
            self.term.input(character);
        }
    }

    fn set_title(&mut self, title: Option<String>) {
        self.title = title.unwrap_or_default();
    }

    fn set_private_mode(&mut self, mode: PrivateMode) {
        match mode {
            PrivateMode::Named(NamedPrivateMode::SyncUpdate) => {
                self.update_began = Some(Instant::now());
            }
            PrivateMode::Named(NamedPrivateMode::BracketedPaste) => self.asked_for_paste = true,
            _ => {}
        }
        self.term.set_private_mode(modern(mode));
    }

    fn unset_private_mode(&mut self, mode: PrivateMode) {
        if mode == NamedPrivateMode::SyncUpdate.into() {
            self.update_began = None;
        }
        self.term.unset_private_mode(modern(mode));
    }

    fn set_scrolling_region(&mut self, top: usize, bottom: Option<usize>) {
        self.has_margins = top > 1 || bottom.is_some_and(|row| row < self.term.screen_lines());
        self.term.set_scrolling_region(top, bottom);
    }

    pass_on! {
        backspace();
        carriage_return();
        clear_line(mode: LineClearMode);
        clear_screen(mode: ClearMode);
        clear_tabs(mode: TabulationClearMode);
        configure_charset(index: CharsetIndex, charset: StandardCharset);
        decaln();
        delete_chars(count: usize);
        delete_lines(count: usize);
        erase_chars(count: usize);
        goto(row: i32, column: usize);
        goto_col(column: usize);
        goto_line(row: i32);
        insert_blank(count: usize);
        insert_blank_lines(count: usize);
        linefeed();
        move_backward(count: usize);
        move_backward_tabs(count: u16);
        move_down(count: usize);
        move_down_and_cr(count: usize);
        move_forward(count: usize);
        move_forward_tabs(count: u16);
        move_up(count: usize);
        move_up_and_cr(count: usize);
        newline();
        put_tab(count: u16);
        reset_state();
        restore_cursor_position();
        reverse_index();
        save_cursor_position();
        scroll_down(count: usize);
        scroll_up(count: usize);
        set_active_charset(index: CharsetIndex);
        set_horizontal_tabstop();
        set_mode(mode: Mode);
        set_tabs(interval: u16);
        terminal_attribute(attribute: Attr);
        unset_mode(mode: Mode);
    }
}
