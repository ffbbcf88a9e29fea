//! Patterns within the limits, on the largest inputs. Without a bound, each of these takes hours.

use std::rc::Rc;

use peerage_guest::envelope::{Envelope, compose};
use peerage_guest::screen::{Profile, Profiles};
use peerage_guest::wit::{Address, Cursor, Liveness, Screen};

use crate::support::{Capture, KINDS, read};

fn profile(rest: &str) -> Rc<Profile> {
    let mut profiles = Profiles::default();
    let file = format!("version = 1\nkind = 'mine'\n[input]\nprompt = '\\A> '\n{rest}");
    let kind = profiles.add(file.as_bytes()).unwrap();
    profiles.get(&kind).unwrap()
}

fn escaped(sigils: &str, body: &str) -> String {
    let address = &Address { goal: "shop".into(), agent: "api".into() };
    let envelope = Envelope {
        purpose: peerage_guest::envelope::Purpose::Message,
        message_id: "msg_0",
        sender: address,
        target: address,
        by_operator: false,
        in_reply_to: None,
        body,
    };
    let text = compose(&envelope, &profile(&format!("[paste]\nsigils = '{sigils}'")));
    text.lines().nth(1).unwrap().to_owned()
}

fn screen(ansi: String, row: u16) -> Screen {
    let cursor = Some(Cursor { column: 2, row, visible: true });
    Screen { columns: 2_000, rows: 1_000, ansi, cursor, title: String::new(), alternate: None }
}

#[test]
fn every_sigil_of_the_longest_message_is_escaped_whatever_the_pattern() {
    for sigils in [
        r"(@)(.*\.md)?",
        r"(@).*\.md|(#)",
        r"[@#](?:.*zz)?",
        r"(?:^| )((?i)@|#)(?:.?){90}",
        r"(#)|(@)(?:.*.*.*.*.*)md",
    ] {
        let body = "@x #y ".repeat(43_000) + "a.md";
        let wanted = body.replace('@', r"\@");
        let found = escaped(sigils, &body);
        assert!(found == wanted || found == wanted.replace('#', r"\#"), "{sigils}");
        assert_eq!(found.contains(r"\#"), sigils.contains('#'), "{sigils}");
    }
}

#[test]
fn a_pattern_that_is_cheap_escapes_nothing_else() {
    let found = escaped(r"(?:^|[^!-~])(@)\S", &"@x a@b ".repeat(37_000));
    assert!(found == r"\@x a@b ".repeat(37_000));
    assert_eq!(escaped(r"(@)\S*\.md", "@a.md @b a@c.md"), r"\@a.md @b a\@c.md");
}

#[test]
fn a_screen_that_costs_too_much_is_unknown() {
    let slow = "(?:a?){90}b";
    let cue = format!(
        "[[cue]]\nname = 'x'\nstate = 'blocked'\nin = 'input'\nrows = 1000\ntext = '{slow}'\n"
    );
    let row = format!("  {}\n", "a".repeat(1_990));
    let full = screen(format!("> a\n{}", row.repeat(998)), 0);
    for rest in [
        format!("indent = '\\A  '\n{}", cue.repeat(64)),
        format!("indent = '\\A  '\nghost = [{{ text = '{slow}' }}]"),
        "indent = '\\A  '\nside = 'a(?:.*b)?'".to_owned(),
        format!("bottom = '{slow}'"),
    ] {
        let reading = profile(&rest).read(&full).unwrap();
        assert_eq!(reading.liveness, Liveness::Unknown, "{rest}");
        assert!(reading.cue.contains("cost too much") && !reading.input_empty(), "{rest}");
    }
}

#[test]
fn the_built_in_profiles_read_a_screen_full_of_text() {
    for kind in KINDS {
        let mut captures = Capture::all().into_iter();
        let idle = captures.find(|it| it.kind == kind && it.state == "idle" && !it.draft).unwrap();
        let Screen { ansi, cursor, rows, .. } = idle.screen();
        let above = format!("{}\n", "word ".repeat(399)).repeat((1_000 - rows).into());
        let cursor = cursor.map(|it| Cursor { row: it.row + 1_000 - rows, ..it });
        let reading = read(kind, &Screen { cursor, ..screen(above + &ansi, 0) });
        assert_eq!(reading.liveness, Liveness::Idle, "{kind}: {}", reading.cue);
    }
}

#[test]
fn a_transcript_full_of_placeholders_is_searched_once() {
    let profile = profile("[paste]\nplaceholder = '#\\d'");
    let transcript = format!("{}\n", "#1 ".repeat(600)).repeat(100);
    let before = profile.read(&screen(format!("{transcript}> "), 100)).unwrap();
    let after = profile.read(&screen(format!("{transcript}#2\n> "), 101)).unwrap();
    assert!(after.shows_sent(&before, "msg_0") && !before.shows_sent(&before, "msg_0"));
}
