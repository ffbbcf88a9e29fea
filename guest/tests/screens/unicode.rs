//! Our own paste is recognised however a terminal or an agent draws its rare characters.

use peerage_guest::screen::Profiles;
use peerage_guest::wit::{Cursor, Screen};

const COLUMNS: u16 = 40;

/// Whether an input that shows the one line holds only the other, each between brackets.
fn recognises(shown: &str, pasted: &str) -> bool {
    holds_only(&format!("[{shown}]"), &format!("[{pasted}]"))
}

fn holds_only(shown: &str, pasted: &str) -> bool {
    in_box("codex", '›', shown, pasted)
}

fn in_box(kind: &str, prompt: char, shown: &str, pasted: &str) -> bool {
    let rule = "─".repeat(COLUMNS.into());
    let screen = Screen {
        columns: COLUMNS,
        rows: 10,
        ansi: format!("{rule}\n{prompt} {shown}\n{rule}\n  footer"),
        cursor: Some(Cursor { column: 4, row: 1, visible: true }),
        title: String::new(),
        alternate: None,
    };
    Profiles::default().get(kind).unwrap().read(&screen).unwrap().holds_only(pasted)
}

#[test]
fn a_rare_character_may_be_kept_dropped_or_replaced() {
    for rare in "\u{31350}\u{2ebf0}\u{9fff}\u{a7c0}\u{1fae8}\u{e000}\u{10fffd}\u{200d}\u{202e}\u{fe0f}\u{1acf}".chars() {
        let pasted = format!("why{rare}? x {rare} y");
        for drawn in [&*rare.to_string(), "", " ", "\u{fffd}", "?", "_", "□"] {
            assert!(recognises(&pasted.replace(rare, drawn), &pasted), "{rare:?} as {drawn:?}");
        }
    }
}

#[test]
fn an_agent_may_normalise_the_text() {
    assert!(recognises("caf\u{e9} \u{d55c}", "cafe\u{301} \u{1112}\u{1161}\u{11ab}"));
    assert!(recognises("cafe\u{301} \u{8c48}", "caf\u{e9} \u{f900}"));
}

#[test]
fn a_row_may_hold_more_than_its_characters_widths_add_up_to() {
    let families = "👨\u{200d}👩\u{200d}👧".repeat(8) + " and the end";
    assert!(recognises(&families, &families));
}

#[test]
fn a_placeholder_may_leave_invisible_characters_out_of_its_count() {
    let shown =
        |count| holds_only(&format!("[Pasted Content {count} chars]"), "ab\u{202e}cd\u{200d}");
    assert_eq!([3, 4, 6, 7].map(shown), [false, true, true, false]);
}

#[test]
fn a_placeholder_with_no_count_stands_for_one_line() {
    assert!(in_box("claude", '❯', "[Pasted text #1]", "one"));
    assert!(!in_box("claude", '❯', "[Pasted text #1]", "one\ntwo\nthree"));
    assert!(in_box("claude", '❯', "[Pasted text #1 +2 lines]", "one\ntwo\nthree"));
}

#[test]
fn what_a_person_adds_or_takes_away_is_noticed() {
    let pasted = "one \u{31350} two 漢字 தமிழ் ok?";
    assert!(recognises("one two 漢字 தமிழ் ok?", pasted));
    for changed in [
        "one x two 漢字 தமிழ் ok?",
        "one 漢 two 漢字 தமிழ் ok?",
        "one \u{31351} two 漢字 தமிழ் ok?",
        "one ??? two 漢字 தமிழ் ok?",
        "one t?wo 漢字 தமிழ் ok?",
        "one tw😀o 漢字 தமிழ் ok?",
        "one two 漢 தமிழ் ok?",
        "one two 漢字 ததமிழ் ok?",
        "one two 漢字 தமிழ் ok",
        "one two 漢字 தமிழ் ok??",
    ] {
        assert!(!recognises(changed, pasted), "{changed}");
    }
    for added in ["?", "\u{31350}", "\u{fffd}", "→"] {
        assert!(!holds_only(&format!("[{pasted}]{added}"), &format!("[{pasted}]")), "{added}");
        assert!(!holds_only(&format!("{added}[{pasted}]"), &format!("[{pasted}]")), "{added}");
    }
}
