//! The built-in profiles against screens captured from the real agents.

use peerage_guest::screen::Profiles;
use peerage_guest::wit::{Liveness, Screen};

use crate::support::{Capture, KINDS, read};

/// The agents' captures that are not read as labelled, after this change to their screens.
fn misread(change: impl Fn(&Capture) -> Screen) -> Vec<String> {
    let mut misread = Vec::new();
    for capture in Capture::all().iter().filter(|capture| capture.kind != "other") {
        let reading = read(&capture.kind, &change(capture));
        if (reading.liveness, reading.draft) != (capture.liveness(), capture.draft) {
            let safe = if capture.is_wrongly_safe(&reading) { "WRONGLY SAFE " } else { "" };
            let (state, draft, cue) = (reading.liveness, reading.draft, reading.cue);
            misread.push(format!("{safe}{}: {state:?}, draft {draft}, {cue}", capture.name));
        }
    }
    misread
}

#[test]
fn the_built_in_profiles_are_valid() {
    for kind in KINDS {
        let path = format!("{}/profiles/{kind}.toml", env!("CARGO_MANIFEST_DIR"));
        assert_eq!(Profiles::default().add(&std::fs::read(path).unwrap()), Ok(kind.to_owned()));
    }
}

#[test]
fn every_capture_is_read_as_labelled() {
    let misread = misread(Capture::screen);
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn with_no_cursor_and_no_title_every_live_agent_is_still_read_as_labelled() {
    let mut misread = misread(|it| Screen { cursor: None, title: String::new(), ..it.screen() });
    misread.retain(|line| line.starts_with("WRONGLY") || !line.contains("/killed"));
    assert!(misread.is_empty(), "{misread:#?}");
}

#[test]
fn with_no_styles_nothing_is_wrongly_safe() {
    for has_cursor in [true, false] {
        let mut misread = misread(|it| {
            let cursor = it.screen().cursor.filter(|_| has_cursor);
            Screen { ansi: it.text.clone(), cursor, ..it.screen() }
        });
        misread.retain(|line| line.starts_with("WRONGLY"));
        assert!(misread.is_empty(), "{misread:#?}");
    }
}

#[test]
fn no_profile_is_wrongly_safe_on_another_programs_screen() {
    for capture in Capture::all() {
        for kind in KINDS.into_iter().filter(|kind| *kind != capture.kind) {
            for cursor in [capture.screen().cursor, None] {
                let reading = read(kind, &Screen { cursor, ..capture.screen() });
                assert!(!capture.is_wrongly_safe(&reading), "{kind} on {}", capture.name);
                if capture.kind == "other" {
                    assert_eq!(reading.liveness, Liveness::Unknown, "{kind} on {}", capture.name);
                }
            }
        }
    }
}

#[test]
fn a_real_paste_is_recognised_and_no_other_text_is() {
    let with_paste = |capture: Capture| Some((capture.pasted.clone()?, capture));
    let captures: Vec<_> = Capture::all().into_iter().filter_map(with_paste).collect();
    assert!(KINDS.iter().all(|kind| captures.iter().any(|(_, it)| it.kind == *kind)));
    for (pasted, capture) in &captures {
        let reading = read(&capture.kind, &capture.screen());
        assert!(reading.holds_only(pasted), "{}", capture.name);
        assert!(!reading.holds_only(&format!("{pasted}\nand more")), "{}", capture.name);
    }
}

#[test]
fn every_idle_agent_with_no_draft_takes_a_paste() {
    let ready = Capture::all().into_iter().filter(|it| it.state == "idle" && !it.draft);
    let held: Vec<_> =
        ready.filter(|it| !read(&it.kind, &it.screen()).input_empty()).map(|it| it.name).collect();
    assert!(held.is_empty(), "{held:#?}");
}
