//! A terminal with a careless agent in it. It knows the truth that the guest can only look at.

use peerage_guest::wit::{Cursor, Process, Screen, View};

pub const PROFILE: &str = r#"
version = 1
kind = "simulated"
[input]
top = '\A───'
bottom = '\A─+'
prompt = '\A>'
[paste]
placeholder = '\[(?<chars>\d+)\]'
settle_ms = 30
steers = true
[[cue]]
name = "question"
state = "blocked"
in = "screen"
text = '\AAllow'
[[cue]]
name = "spinner"
state = "working"
in = "below"
text = 'busy'
"#;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shows {
    Idle,
    Working,
    Gate,
    Strange,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Typed,
    Pasted { id: String, chars: usize },
}

#[derive(Clone, Debug)]
pub struct Pane {
    pub process: Process,
    pub shows: Shows,
    pub input: Vec<Piece>,
    pub copy_mode: bool,
    pub last_key_at: Option<u64>,
    /// It takes a prompt and shows nothing of it.
    pub silent: bool,
    pub channel_open: bool,
    pub last_prompt: String,
}

impl Pane {
    pub fn new(pid: u32) -> Self {
        Self {
            process: Process { pid, started: 1 },
            shows: Shows::Idle,
            input: Vec::new(),
            copy_mode: false,
            last_key_at: None,
            silent: false,
            channel_open: false,
            last_prompt: String::new(),
        }
    }

    /// Submits the input, or approves the question.
    pub fn enter(&mut self) {
        if self.shows == Shows::Gate {
            self.shows = Shows::Working;
            return;
        }
        let ids = self.input.drain(..).filter_map(|piece| match piece {
            Piece::Pasted { id, .. } => Some(id),
            Piece::Typed => None,
        });
        let ids: Vec<_> = ids.collect();
        self.take(&ids);
    }

    pub fn take(&mut self, ids: &[String]) {
        if !self.silent {
            (self.shows, self.last_prompt) = (Shows::Working, ids.join(" "));
        }
    }

    pub fn view(&self, now: u64, stamp: usize) -> View {
        let shown = |piece: &Piece| match piece {
            Piece::Typed => "t".to_owned(),
            Piece::Pasted { chars, .. } => format!("[{chars}]"),
        };
        let (input, rule) = (self.input.iter().map(shown).collect::<String>(), "─".repeat(16));
        let ansi = match self.shows {
            Shows::Gate => "Allow?".to_owned(),
            Shows::Strange => "$".to_owned(),
            shows => {
                let footer = if shows == Shows::Working { "busy" } else { "" };
                format!("{}\n{rule}\n>{input}\n{rule}\n{footer}", self.last_prompt)
            }
        };
        let cursor = Some(Cursor { column: 1, row: 2, visible: true });
        View {
            screen: Screen {
                columns: 80,
                rows: 5,
                ansi,
                cursor,
                title: String::new(),
                alternate: None,
            },
            process: self.process,
            obstacles: Vec::from_iter(self.copy_mode.then(|| "copy_mode".to_owned())),
            provider_state: None,
            last_key_ms_ago: self.last_key_at.map(|at| now - at),
            channel_open: self.channel_open,
            stamp: stamp.to_string(),
            details: Vec::new(),
        }
    }
}
