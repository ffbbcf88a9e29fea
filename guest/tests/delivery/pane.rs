//! A terminal with a careless agent in it. It knows the truth that the guest can only look at.

use std::collections::VecDeque;
use std::rc::Rc;

use peerage_guest::wit::{Cursor, Process, Screen, View};

use crate::reporter::{Hooks, Reporter};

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

/// A part of what the input holds.
#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    Typed,
    Pasted(Rc<str>),
    /// A person has called it back from the history.
    Recalled(Rc<str>),
}

/// What reaches the terminal, and waits there until the agent reads it.
#[derive(Clone, Debug)]
pub enum Input {
    Paste(Rc<str>),
    Enter {
        by_person: bool,
    },
    Letter,
    Erase,
    Recall,
    /// A person's whole prompt, which names this message.
    Mention(String),
}

/// What the agent did with its input.
pub enum Deed {
    /// It took a prompt, with these messages in it.
    Took(Vec<Rc<str>>),
    /// This message left the input, or never got there, and was not taken.
    Lost(Rc<str>),
}

#[derive(Clone, Debug)]
pub struct Pane {
    pub process: Process,
    pub alive: bool,
    pub shows: Shows,
    pub input: Vec<Piece>,
    pub unread: VecDeque<Input>,
    pub copy_mode: bool,
    /// It reads and draws nothing.
    pub hung: bool,
    /// It ignores our Enter.
    pub deaf: bool,
    /// It takes a prompt and shows nothing of it.
    pub silent: bool,
    pub reporter: Reporter,
    pub channel_open: bool,
    /// Its policy refuses what comes through its channel.
    pub refuses: bool,
    /// Its provider sees neither keys nor unread input.
    pub blind: bool,
    pub last_key_at: Option<u64>,
    transcript: String,
    history: Option<Rc<str>>,
    dialogs: u32,
}

pub fn id_in(text: &str) -> &str {
    &text[text.find("msg_").unwrap()..][..16]
}

impl Pane {
    pub fn new(pid: u32) -> Self {
        Self {
            process: Process { pid, started: 1 },
            alive: true,
            shows: Shows::Idle,
            input: Vec::new(),
            unread: VecDeque::new(),
            copy_mode: false,
            hung: false,
            deaf: false,
            silent: false,
            reporter: Reporter::new(pid, Hooks::None),
            refuses: false,
            channel_open: false,
            blind: false,
            last_key_at: None,
            transcript: String::new(),
            history: None,
            dialogs: 0,
        }
    }

    pub fn show(&mut self, shows: Shows) {
        if !self.hung {
            self.dialogs += u32::from(shows == Shows::Gate);
            self.shows = shows;
        }
    }

    /// Acts on all that waits in the terminal, unless it hangs.
    pub fn read(&mut self) -> Vec<Deed> {
        let mut deeds = Vec::new();
        while let Some(input) = self.unread.pop_front_if(|_| !self.hung) {
            match input {
                Input::Enter { .. } if self.shows == Shows::Gate => self.shows = Shows::Working,
                Input::Paste(text) if self.shows == Shows::Gate => deeds.push(Deed::Lost(text)),
                Input::Paste(text) => self.input.push(Piece::Pasted(text)),
                Input::Enter { by_person } if self.input.is_empty() || self.deaf && !by_person => {}
                Input::Enter { by_person } => {
                    let texts = self.empty_input();
                    self.history = texts.first().cloned().filter(|_| !by_person);
                    deeds.push(self.take(texts));
                }
                Input::Letter if self.input.len() < 4 => self.input.push(Piece::Typed),
                Input::Letter => {}
                Input::Mention(id) => {
                    (self.shows, self.transcript) = (Shows::Working, id);
                    deeds.push(Deed::Took(Vec::new()));
                }
                Input::Erase => deeds.extend(self.empty_input().into_iter().map(Deed::Lost)),
                Input::Recall => self.input.extend(self.history.take().map(Piece::Recalled)),
            }
        }
        deeds
    }

    fn empty_input(&mut self) -> Vec<Rc<str>> {
        let pasted = |piece| match piece {
            Piece::Pasted(text) => Some(text),
            Piece::Typed | Piece::Recalled(_) => None,
        };
        self.input.drain(..).filter_map(pasted).collect()
    }

    /// The transcript shows the start of each header, and any id that the body quotes.
    pub fn take(&mut self, texts: Vec<Rc<str>>) -> Deed {
        if !self.silent {
            let shown = |text: &Rc<str>| {
                let quoted = text.split_once(" about ").map_or("", |(_, rest)| id_in(rest));
                format!("[peerage message {} {quoted}", id_in(text))
            };
            (self.shows, self.transcript) = (Shows::Working, texts.iter().map(shown).collect());
        }
        Deed::Took(texts)
    }

    pub fn screen(&self) -> String {
        let shown = |piece: &Piece| match piece {
            Piece::Typed => "t".to_owned(),
            Piece::Pasted(text) | Piece::Recalled(text) => format!("[{}]", text.chars().count()),
        };
        let (input, rule) = (self.input.iter().map(shown).collect::<String>(), "─".repeat(16));
        match self.shows {
            Shows::Gate => "Allow?".to_owned(),
            Shows::Strange => "$".to_owned(),
            shows => {
                let footer = if shows == Shows::Working { "busy" } else { "" };
                format!("{} {}\n{rule}\n>{input}\n{rule}\n{footer}", self.dialogs, self.transcript)
            }
        }
    }

    pub fn view(&self, now: u64, stamp: usize) -> View {
        let obstacles = [
            (self.copy_mode, "copy_mode"),
            (!self.blind && !self.unread.is_empty(), "not_reading"),
        ];
        View {
            screen: Screen {
                columns: 250,
                rows: 5,
                ansi: self.screen(),
                cursor: Some(Cursor { column: 1, row: 2, visible: true }),
                title: String::new(),
                alternate: None,
            },
            process: self.process,
            obstacles: obstacles.iter().filter(|it| it.0).map(|it| it.1.to_owned()).collect(),
            provider_state: None,
            last_key_ms_ago: self.last_key_at.filter(|_| !self.blind).map(|at| now - at),
            channel_open: self.channel_open,
            stamp: stamp.to_string(),
            details: Vec::new(),
        }
    }
}
