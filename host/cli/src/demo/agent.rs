//! A scripted agent, as careless as the real ones: Enter submits its input, or approves its question.

use std::io::{self, Read, Write};
use std::process::{self, Command};
use std::thread;

use peerage_host::Problem;
use ratatui::crossterm::terminal;

use crate::own_path;
use crate::report::Report;

/// The request that it answers, and the one that it crashes on.
pub const QUESTION: &str = "Which pages mention the cart?";
pub const FATAL: &str = "Rebuild the search index.";
const ANSWER: &str = "Two: checkout.md and api/cart.md.";
const WIDTH: usize = 72;
const PASTE_START: &[u8] = b"\x1b[200~";
const PASTE_END: &[u8] = b"\x1b[201~";

#[derive(Default)]
struct Agent {
    transcript: Vec<String>,
    input: Vec<u8>,
    pasting: bool,
    asking: bool,
}

impl Agent {
    fn take(&mut self, byte: u8) {
        match byte {
            b'\r' if self.asking => {
                self.asking = false;
                self.transcript.push("approved: rm -rf build".into());
            }
            _ if self.asking => {}
            b'\r' if !self.pasting => {
                self.asking = self.input == b"clean up";
                self.transcript.extend(wrapped(&self.input).iter().map(|line| format!("| {line}")));
                respond(&String::from_utf8_lossy(&self.input));
                self.input.clear();
            }
            _ => {
                self.input.push(byte);
                for (marker, pasting) in [(PASTE_START, true), (PASTE_END, false)] {
                    if self.input.ends_with(marker) {
                        self.input.truncate(self.input.len() - marker.len());
                        self.pasting = pasting;
                    }
                }
            }
        }
    }

    fn frame(&self) -> String {
        let (rule, input) = ("─".repeat(WIDTH + 2), wrapped(&self.input).join("\r\n  "));
        let bottom = match self.asking {
            true => "Allow `rm -rf build`? [Enter: yes]".to_owned(),
            false => format!("{rule}\r\n> {input}\x1b7\r\n{rule}\x1b8"),
        };
        format!("\x1b[?2004h\x1b[H\x1b[2J{}\r\n{bottom}", self.transcript.join("\r\n"))
    }
}

fn respond(prompt: &str) {
    let id = prompt.split([' ', ',']).find(|word| word.starts_with("msg_"));
    match (id, prompt.lines().nth(1)) {
        (Some(id), Some(QUESTION)) => {
            let mut reply = Command::new(own_path());
            reply.args(["reply", id, ANSWER]);
            thread::spawn(move || reply.output());
        }
        (Some(_), Some(FATAL)) => process::exit(101),
        _ => {}
    }
}

fn wrapped(text: &[u8]) -> Vec<String> {
    let mut rows = Vec::new();
    for line in String::from_utf8_lossy(text).split('\n') {
        let mut row = String::new();
        for word in line.split_inclusive(' ') {
            if row.len() + word.len() > WIDTH {
                rows.push(std::mem::take(&mut row));
            }
            row += word;
        }
        rows.push(row);
    }
    rows
}

/// Runs until its terminal closes.
pub fn act() -> Result<Report, Problem> {
    let run = || {
        terminal::enable_raw_mode()?;
        let (mut agent, mut bytes) = (Agent::default(), [0; 4096]);
        loop {
            io::stdout().write_all(agent.frame().as_bytes())?;
            io::stdout().flush()?;
            match io::stdin().read(&mut bytes)? {
                0 => return io::Result::Ok(Report::default()),
                count => bytes[..count].iter().for_each(|&byte| agent.take(byte)),
            }
        }
    };
    run().map_err(|error| Problem::new("no_terminal", error.to_string()))
}
