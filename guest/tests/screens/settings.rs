//! The built-in profiles against the real agents' screens under their users' settings.

use peerage_guest::wit::{Liveness, Screen};

use crate::support::{Capture, KINDS, read};

fn captures() -> impl Iterator<Item = Capture> {
    KINDS.into_iter().flat_map(Capture::under_settings)
}

#[test]
fn every_screen_is_read_as_labelled() {
    let mut misread = Vec::new();
    for capture in captures() {
        let reading = read(&capture.kind, &capture.screen());
        let is_ready = capture.state == "idle" && !capture.draft;
        let is_right = (reading.liveness, reading.aside)
            == (capture.liveness(), capture.state == "aside")
            && (capture.state != "idle" || reading.input_empty() == is_ready)
            && !capture.is_wrongly_safe(&reading);
        if !is_right {
            misread.push(format!("{}, {}: {}", capture.name, capture.state, reading.cue));
        }
    }
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn with_no_cursor_no_draft_dialog_or_turn_is_missed() {
    let is_missed = |capture: &Capture| {
        let screen = Screen { cursor: None, ..capture.screen() };
        capture.is_wrongly_safe(&read(&capture.kind, &screen))
    };
    let missed: Vec<_> = captures().filter(is_missed).map(|it| (it.name, it.state)).collect();
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn a_shell_with_the_prompt_of_a_screen_reader_mode_is_no_agent() {
    for (kind, ansi) in [("claude", "$ ls\nnotes.txt\n$ "), ("gemini", "$ cat <<END\n>  ")] {
        let screen = Screen { ansi: ansi.to_owned(), ..Capture::load("other/bash-80").screen() };
        assert_eq!(read(kind, &Screen { cursor: None, ..screen }).liveness, Liveness::Unknown);
    }
}

#[test]
fn a_coloured_command_with_the_cursor_before_it_is_no_hint() {
    let capture = Capture::load("claude/draft-cursor-at-start-80");
    let typed = "p\x1b[0m\x1b[39m\x1b[49mlease rename the";
    let with = |text: &str| {
        let ansi = capture.screen().ansi.replace(typed, text);
        read("claude", &Screen { ansi, ..capture.screen() }).draft
    };
    assert!(with("/\x1b[0;38;5;105mmodel\x1b[39m"));
    assert!(!with("r\x1b[0;38;5;105mun the tests\x1b[39m"));
}
