//! The daemons that a host has joined, kept in its folder for the next gateway.

use std::path::PathBuf;

use peerage_host::Problem;
use serde::{Deserialize, Serialize};

use crate::home::Home;
use crate::{files, wire};

const MAX_BYTES: u64 = 1 << 20;

/// A host's place on one goal. This is stored: a field is only ever added, with a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Seat {
    pub goal: String,
    /// The daemon's.
    pub home: PathBuf,
    /// The daemon's node id.
    pub daemon: String,
    /// The host's node id.
    pub guest: String,
}

pub struct Seats(PathBuf);

impl Seats {
    pub fn of(folder: &Home) -> Self {
        Self(folder.path().join("joined.json"))
    }

    /// A damaged file counts as empty, and the next join writes it anew.
    pub fn all(&self) -> Vec<Seat> {
        let bytes = files::read_regular(&self.0, MAX_BYTES).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    pub fn put(&self, seat: &Seat) -> Result<(), Problem> {
        self.replace(&seat.goal, Some(seat.clone()))
    }

    pub fn remove(&self, goal: &str) -> Result<(), Problem> {
        self.replace(goal, None)
    }

    fn replace(&self, goal: &str, seat: Option<Seat>) -> Result<(), Problem> {
        let seats: Vec<_> =
            self.all().into_iter().filter(|it| it.goal != goal).chain(seat).collect();
        files::replace(&self.0, &wire::line(&seats))
    }
}
