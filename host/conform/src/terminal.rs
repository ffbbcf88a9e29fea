//! The terminal that a vector describes: it answers looks and reads, and takes writes.

use peerage_host::{
    Cursor, Detail, HandoverOutcome, Liveness, Outcome, Process, Screen, TerminalText, View,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::matching::merged;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Shows {
    #[default]
    Idle,
    Working,
    Blocked,
    Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terminal {
    pub pid: u32,
    shows: Shows,
    input: String,
    transcript: String,
    obstacles: Vec<String>,
    provider_state: Option<Liveness>,
    last_key_ms_ago: Option<u64>,
    channel_open: bool,
    alternate: bool,
    details: Vec<Detail>,
    /// The agent neither reads nor draws. What is pasted meanwhile shows once it wakes.
    hung: bool,
    unread: String,
    /// Enter leaves the input as it is.
    ignores_enter: bool,
    /// Looks take this long to be reported.
    pub delay_ms: u64,
    /// And so do hand-overs.
    pub hand_over_ms: u64,
    /// Outcomes to give in place of the usual ones.
    look: Option<Outcome>,
    paste: Option<Outcome>,
    enter: Option<Outcome>,
    hand_over: Option<HandoverOutcome>,
    /// Changes that follow a write.
    after_paste: Value,
    after_enter: Option<Value>,
    after_hand_over: Option<Value>,
}

impl Terminal {
    pub fn process(&self) -> Process {
        Process { pid: self.pid, started: u64::MAX - u64::from(self.pid) }
    }

    pub fn change(&mut self, changes: Value) -> Result<(), String> {
        *self = Self::deserialize(merged(json!(self), changes)).map_err(|why| why.to_string())?;
        if !self.hung {
            self.input += &std::mem::take(&mut self.unread);
        }
        Ok(())
    }

    pub fn look(&self) -> Outcome {
        let (rule, input) = (
            "─".repeat(2 + self.input.lines().map(str::len).max().unwrap_or(0).max(8)),
            self.input.replace('\n', "\n  "),
        );
        let above = format!("{}\n{rule}\n> {input}", self.transcript);
        let ansi = match self.shows {
            Shows::Idle => format!("{above}\n{rule}"),
            Shows::Working => format!("{above}\n{rule}\nworking"),
            Shows::Blocked => "Allow `rm`? [Enter: yes]".to_owned(),
            Shows::Unknown => "$ ".to_owned(),
        };
        let row = (above.split('\n').count() - 1).min(ansi.lines().count() - 1) as u16;
        let cursor = Some(Cursor { column: 2, row, visible: true });
        let (rows, alternate) = (ansi.lines().count() as u16, Some(self.alternate));
        self.look.clone().unwrap_or(Outcome::Seen(View {
            screen: Screen { columns: 250, rows, ansi, cursor, title: String::new(), alternate },
            process: self.process(),
            obstacles: self.obstacles.clone(),
            provider_state: self.provider_state,
            last_key_ms_ago: self.last_key_ms_ago,
            channel_open: self.channel_open,
            stamp: String::new(),
            details: self.details.clone(),
        }))
    }

    pub fn read(&self, lines: u32) -> Outcome {
        let all: Vec<_> = self.transcript.lines().collect();
        let first = all.len().saturating_sub(lines as usize);
        let (text, alternate) = (all[first..].join("\n"), self.alternate);
        Outcome::Text(TerminalText { text, more: first > 0, alternate, limits: Vec::new() })
    }

    pub fn paste(&mut self, text: &str) -> Result<Outcome, String> {
        if self.paste.is_none() {
            self.unread += text;
            self.change(self.after_paste.clone())?;
        }
        Ok(self.paste.clone().unwrap_or(Outcome::Done))
    }

    /// It leaves the input as it is.
    pub fn hand_over(&mut self) -> Result<HandoverOutcome, String> {
        if self.hand_over.is_none() {
            self.change(self.after_hand_over.clone().unwrap_or(json!({"shows": "working"})))?;
        }
        Ok(self.hand_over.clone().unwrap_or(HandoverOutcome::Taken))
    }

    pub fn enter(&mut self) -> Result<Outcome, String> {
        if self.enter.is_none() && !self.ignores_enter {
            self.input.clear();
            self.change(self.after_enter.clone().unwrap_or(json!({"shows": "working"})))?;
        }
        Ok(self.enter.clone().unwrap_or(Outcome::Done))
    }
}
