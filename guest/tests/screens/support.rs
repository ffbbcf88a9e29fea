//! Captured screens, and ways to vary them.

use std::fs;
use std::path::Path;

use peerage_guest::screen::{Profiles, Reading};
use peerage_guest::wit::{Cursor, Liveness, Screen};
use serde::Deserialize;

pub const KINDS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "pi"];

/// A file of tests/data/screens.
#[derive(Deserialize)]
pub struct Capture {
    #[serde(default)]
    pub name: String,
    #[serde(skip)]
    pub kind: String,
    pub state: String,
    pub draft: bool,
    /// All that was pasted into an empty input, if that is the situation.
    pub pasted: Option<String>,
    cols: u16,
    rows: u16,
    cursor_x: u16,
    cursor_y: u16,
    cursor_visible: bool,
    title: String,
    #[serde(default)]
    pub text: String,
    ansi: String,
}

impl Capture {
    pub fn load(name: &str) -> Self {
        let text = fs::read_to_string(folder().join(format!("{name}.json"))).unwrap();
        let kind = name.split('/').next().unwrap().to_owned();
        Self { name: name.to_owned(), kind, ..serde_json::from_str(&text).unwrap() }
    }

    pub fn all() -> Vec<Self> {
        let mut captures = Vec::new();
        for kind in KINDS.iter().chain(&["other"]) {
            for file in fs::read_dir(folder().join(kind)).unwrap() {
                let stem = file.unwrap().path().file_stem().unwrap().to_owned();
                captures.push(Self::load(&format!("{kind}/{}", stem.display())));
            }
        }
        captures.sort_by(|one, other| one.name.cmp(&other.name));
        captures
    }

    /// Those of tests/data/settings, which `tests/matrix/run --record` writes.
    pub fn under_settings(kind: &str) -> Vec<Self> {
        Self::lines_of(&folder().join(format!("../settings/{kind}.jsonl")), kind)
    }

    pub fn lines_of(path: &Path, kind: &str) -> Vec<Self> {
        let text = fs::read_to_string(path).unwrap();
        let parse = |line| Self { kind: kind.to_owned(), ..serde_json::from_str(line).unwrap() };
        text.lines().map(parse).collect()
    }

    pub fn screen(&self) -> Screen {
        let cursor =
            Cursor { column: self.cursor_x, row: self.cursor_y, visible: self.cursor_visible };
        Screen {
            columns: self.cols,
            rows: self.rows,
            ansi: self.ansi.clone(),
            cursor: Some(cursor),
            title: self.title.clone(),
            alternate: None,
        }
    }

    pub fn unstyled(&self) -> Screen {
        let mut parts = self.ansi.split("\x1b[");
        let first = parts.next().into_iter();
        let rest = parts.map(|part| part.split_once('m').map_or(part, |(_, text)| text));
        Screen { ansi: first.chain(rest).collect(), ..self.screen() }
    }

    pub fn liveness(&self) -> Liveness {
        match self.state.as_str() {
            "idle" => Liveness::Idle,
            "working" => Liveness::Working,
            "blocked" => Liveness::Blocked,
            _ => Liveness::Unknown,
        }
    }

    /// Whether a reading would let something be written that the label forbids.
    pub fn is_wrongly_safe(&self, reading: &Reading) -> bool {
        let writable = matches!(self.liveness(), Liveness::Idle | Liveness::Working) && !self.draft;
        let ready = reading.liveness == Liveness::Idle && !reading.draft;
        (reading.input_empty() && !writable) || (ready && (self.state != "idle" || self.draft))
    }
}

fn folder() -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/data/screens")
}

pub fn read(kind: &str, screen: &Screen) -> Reading {
    thread_local!(static PROFILES: Profiles = Profiles::default());
    PROFILES.with(|profiles| profiles.get(kind).unwrap().read(screen).unwrap())
}
