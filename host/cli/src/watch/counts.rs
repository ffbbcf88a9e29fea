//! A goal's agents and messages in a few numbers.

use peerage_host::{Problem, Request, Summary};
use serde::Serialize;

use crate::client::Client;
use crate::listings::whole_listing;
use crate::show::listing::Row;

#[derive(Default, Serialize)]
pub struct Counts {
    blocked: usize,
    crashed: usize,
    working: usize,
    idle: usize,
    unknown: usize,
    held: usize,
    unconfirmed: usize,
    for_you: usize,
    paused: bool,
}

impl Counts {
    /// Adds the client's goal. It fetches no message, so a backlog costs nothing.
    pub fn fetch(&mut self, client: &Client) -> Result<(), Problem> {
        let summary: Summary = client.query(Request::Overview)?;
        self.add(&whole_listing(client)?.rows, summary.for_operator as usize, summary.paused);
        Ok(())
    }

    pub fn add(&mut self, rows: &[Row], for_you: usize, paused: bool) {
        for row in rows {
            match row.state() {
                "blocked" => self.blocked += 1,
                "working" => self.working += 1,
                "idle" | "done" => self.idle += 1,
                "unknown" | "unreachable" => self.unknown += 1,
                _ => {}
            }
            self.crashed += usize::from(row.has_crashed());
            self.held += row.messages.waiting;
            self.unconfirmed += row.messages.unconfirmed;
        }
        self.for_you += for_you;
        self.paused |= paused;
    }

    /// Numbers and our own words, so that nothing in it means anything to tmux.
    pub fn line(&self) -> String {
        let counts = [
            (self.blocked, "blocked"),
            (self.crashed, "crashed"),
            (self.for_you, "for you"),
            (self.unconfirmed, "unconfirmed"),
            (self.working, "working"),
            (self.idle, "idle"),
            (self.unknown, "unknown"),
            (self.held, "held"),
        ];
        let parts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count} {word}"));
        self.paused
            .then(|| "paused".to_owned())
            .into_iter()
            .chain(parts)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
