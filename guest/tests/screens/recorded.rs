//! The built-in profiles against the screens that `tests/matrix/record` keeps.
//!
//! `PEERAGE_SCREENS` names another folder of them, such as one that no profile was written from.

use std::path::{Path, PathBuf};
use std::{env, fs};

use peerage_guest::screen::{Profiles, Reading};
use peerage_guest::wit::{Liveness, Screen};

use crate::support::Capture;

/// Long enough for any cue that lapses.
const STILL_MS: u64 = 60_000;

struct Recorded {
    profiles: Profiles,
    kinds: Vec<String>,
    captures: Vec<Capture>,
}

impl Recorded {
    fn load() -> Self {
        Self::in_folder(env::var_os("PEERAGE_SCREENS").map(PathBuf::from))
    }

    /// For a test that needs particular screens.
    fn kept() -> Self {
        Self::in_folder(None)
    }

    fn in_folder(folder: Option<PathBuf>) -> Self {
        let guest = Path::new(env!("CARGO_MANIFEST_DIR"));
        let files = fs::read_dir(folder.unwrap_or(guest.join("../tests/data/agents"))).unwrap();
        let (mut profiles, mut kinds, mut captures) = (Profiles::default(), vec![], vec![]);
        for path in files.map(|file| file.unwrap().path()) {
            let profile = guest.join("profiles").join(path.file_name().unwrap());
            let kind = profiles.add(&fs::read(profile.with_extension("toml")).unwrap()).unwrap();
            captures.extend(Capture::lines_of(&path, &kind));
            kinds.push(kind);
        }
        kinds.sort();
        Self { profiles, kinds, captures }
    }

    fn read(&self, kind: &str, screen: &Screen, still_ms: u64) -> Reading {
        self.profiles.get(kind).unwrap().read_still(screen, still_ms).unwrap()
    }

    /// Fails with the captures whose reading has this fault, after this change to their screens.
    fn finds_none(
        &self,
        change: impl Fn(&Capture) -> Screen,
        has_fault: impl Fn(&Capture, &Reading) -> bool,
    ) {
        let describe = |capture: &Capture| {
            let still_ms = if capture.state == "idle" { STILL_MS } else { 0 };
            let reading = self.read(&capture.kind, &change(capture), still_ms);
            let Reading { liveness, draft, cue, .. } = &reading;
            let found =
                format!("{} {}: {liveness:?}, draft {draft}, {cue}", capture.kind, capture.name);
            has_fault(capture, &reading).then_some(found)
        };
        let faults: Vec<_> = self.captures.iter().filter_map(describe).collect();
        assert!(faults.is_empty(), "{} of {}: {faults:#?}", faults.len(), self.captures.len());
    }
}

fn is_ready(capture: &Capture) -> bool {
    capture.state == "idle" && !capture.draft
}

#[test]
fn none_is_wrongly_safe() {
    Recorded::load().finds_none(Capture::screen, Capture::is_wrongly_safe);
}

/// A provider knows from the process that an agent has gone, whatever it left on the screen.
#[test]
fn no_live_agent_is_wrongly_safe_with_no_cursor_title_or_styles() {
    let recorded = Recorded::load();
    let is_unsafe =
        |it: &Capture, reading: &_| it.state != "unknown" && it.is_wrongly_safe(reading);
    recorded
        .finds_none(|it| Screen { cursor: None, title: String::new(), ..it.screen() }, is_unsafe);
    recorded.finds_none(Capture::unstyled, is_unsafe);
}

#[test]
fn nine_in_ten_ready_screens_of_each_agent_take_a_paste() {
    let recorded = Recorded::load();
    let (mut all, mut short) = ((0, 0), Vec::new());
    for kind in &recorded.kinds {
        let ready = recorded.captures.iter().filter(|it| it.kind == *kind && is_ready(it));
        let (known, missed): (Vec<_>, Vec<_>) = ready.partition(|it| {
            let reading = recorded.read(kind, &it.screen(), STILL_MS);
            reading.liveness == Liveness::Idle && reading.input_empty()
        });
        let count = known.len() + missed.len();
        let names: Vec<_> = missed.iter().map(|it| &it.name).collect();
        println!("{kind}: {} of {count} {names:?}", known.len());
        all = (all.0 + known.len(), all.1 + count);
        short.extend((count == 0 || 10 * known.len() < 9 * count).then_some(kind));
    }
    assert!(short.is_empty(), "{short:?}; {} of {} in all", all.0, all.1);
}

#[test]
fn dialogs_drafts_and_turns_are_read_as_labelled() {
    Recorded::load().finds_none(Capture::screen, |capture, reading| {
        // These two show no sign of a streaming reply. The state of their terminals does.
        let is_silent = matches!(&*capture.kind, "aider" | "goose");
        match &*capture.state {
            "working" if is_silent => false,
            "working" | "blocked" => reading.liveness != capture.liveness(),
            "idle" if capture.draft => capture.kind != "cn" && !reading.draft,
            _ => false,
        }
    });
}

#[test]
fn a_real_paste_is_recognised_and_no_other_text_is() {
    let recorded = Recorded::load();
    recorded.finds_none(Capture::screen, |capture, reading| {
        let is_typed_into = !recorded.profiles.get(&capture.kind).unwrap().is_inbox_only();
        match &capture.pasted {
            Some(pasted) => is_typed_into && !reading.holds_only(pasted),
            None => reading.holds_only("[peerage message msg_0]\nhello\n[peerage end. msg_0]"),
        }
    });
}

#[test]
fn a_part_of_another_text_is_no_paste_where_any_part_counts() {
    let recorded = Recorded::kept();
    let is_wanted = |it: &&Capture| it.kind == "openhands" && it.name == "80x24/pasted-wide";
    let capture = recorded.captures.iter().find(is_wanted).unwrap();
    let (reading, pasted) = (recorded.read("openhands", &capture.screen(), 0), &capture.pasted);
    assert!(reading.holds_only(pasted.as_ref().unwrap()));
    assert!(!reading.holds_only(&pasted.as_ref().unwrap().replace("long enough", "long")));
}

#[test]
fn a_suggestion_in_the_colour_of_qwens_hint_is_no_draft() {
    let (recorded, hint) = (Recorded::kept(), "Type your message or @path/to/file");
    let is_wanted = |it: &&Capture| {
        it.kind == "qwen" && it.name.ends_with("/idle-fresh") && !it.name.contains("no-color")
    };
    let captures: Vec<_> = recorded.captures.iter().filter(is_wanted).collect();
    assert!(!captures.is_empty());
    for capture in captures {
        let screen = capture.screen();
        assert!(screen.ansi.contains(hint), "{}", capture.name);
        let screen = Screen { ansi: screen.ansi.replace(hint, "run the tests"), ..screen };
        assert!(recorded.read("qwen", &screen, 0).input_empty(), "{}", capture.name);
    }
}

#[test]
fn no_profile_is_ready_on_a_program_that_is_no_agent() {
    let recorded = Recorded::load();
    for capture in Capture::all().iter().filter(|it| it.kind == "other") {
        for kind in &recorded.kinds {
            for cursor in [capture.screen().cursor, None] {
                let reading = recorded.read(kind, &Screen { cursor, ..capture.screen() }, 0);
                assert_eq!(reading.liveness, Liveness::Unknown, "{kind} on {}", capture.name);
            }
        }
    }
}
