//! The values of the store: a format's version, a space, and JSON. This is a released format.
//!
//! Version 2 is that of a message whose body is under a key of its own, or that is part of a request.
//! Version 3 is that of one that has crossed a link, which an earlier release might deliver again. All
//! else has version 1.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::delivery::Message;
use crate::wit::{
    Address, Binding, Change, Ending, Entry, Mode, Problem, Process, State, TurnEnding,
};

/// A moment by both clocks. The monotonic one means something only within its run.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Stamp {
    pub run: u64,
    pub monotonic_ms: u64,
    pub wall_ms: i64,
}

impl Stamp {
    /// Of two in the same millisecond, each is after the other.
    pub fn is_after(self, other: Self) -> bool {
        (self.run, self.monotonic_ms) >= (other.run, other.monotonic_ms)
    }
}

#[derive(Serialize, Deserialize)]
pub struct Bound(#[serde(with = "StoredBinding")] pub Binding);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Address")]
pub struct StoredAddress {
    goal: String,
    agent: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode", rename_all = "snake_case")]
pub enum StoredMode {
    Auto,
    FollowUp,
    Steer,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "State", rename_all = "snake_case")]
pub enum StoredState {
    Queued,
    NotSubmitted,
    Submitted,
    Active,
    Stalled,
    InDoubt,
    Read,
    Expired,
    Cleared,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Ending", rename_all = "snake_case")]
pub enum StoredEnding {
    Answered,
    Finished,
    Interrupted,
    Exited,
    Dropped,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "TurnEnding", rename_all = "snake_case")]
pub enum StoredTurnEnding {
    Finished,
    Interrupted,
    Failed,
    Declined,
}

pub mod optional_exit_status {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::wit::ExitStatus;

    #[derive(Serialize, Deserialize)]
    #[serde(remote = "ExitStatus", rename_all = "snake_case")]
    enum StoredExitStatus {
        Code(i32),
        Signal(i32),
    }

    #[derive(Serialize, Deserialize)]
    struct Status(#[serde(with = "StoredExitStatus")] ExitStatus);

    pub fn serialize<S: Serializer>(status: &Option<ExitStatus>, to: S) -> Result<S::Ok, S::Error> {
        status.map(Status).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<ExitStatus>, D::Error> {
        Ok(Option::deserialize(from)?.map(|Status(status)| status))
    }
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Binding")]
struct StoredBinding {
    #[serde(with = "StoredAddress")]
    agent: Address,
    kind: Option<String>,
    provider: String,
    location: String,
    session_ref: String,
    #[serde(with = "process_pair")]
    process: Process,
    #[serde(with = "optional_process_pair")]
    keeper: Option<Process>,
    folder: String,
}

mod process_pair {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::wit::Process;

    pub fn serialize<S: Serializer>(process: &Process, to: S) -> Result<S::Ok, S::Error> {
        (process.pid, process.started).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Process, D::Error> {
        Deserialize::deserialize(from).map(|(pid, started)| Process { pid, started })
    }
}

mod optional_process_pair {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::wit::Process;

    pub fn serialize<S: Serializer>(process: &Option<Process>, to: S) -> Result<S::Ok, S::Error> {
        process.map(|process| (process.pid, process.started)).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Process>, D::Error> {
        Ok(Option::deserialize(from)?.map(|(pid, started)| Process { pid, started }))
    }
}

fn versioned(key: String, version: u8, record: &impl Serialize) -> Change {
    let mut value = Vec::with_capacity(512);
    value.extend([b'0' + version, b' ']);
    // These records hold only strings, numbers and lists, which always serialise.
    serde_json::to_writer(&mut value, record).ok();
    Change { key, value: Some(String::from_utf8(value).unwrap_or_default()) }
}

pub fn put(key: String, record: &impl Serialize) -> Change {
    versioned(key, 1, record)
}

pub fn put_message(key: String, message: &Message) -> Change {
    let is_plain = message.request.is_none() && message.news.is_none();
    let version = match (&message.outbound, &message.inbound) {
        (None, None) if is_plain && message.whole_body().is_some() => 1,
        (None, None) => 2,
        _ => 3,
    };
    versioned(key, version, message)
}

pub fn mark(key: String) -> Change {
    Change { key, value: Some(String::new()) }
}

pub fn delete(key: String) -> Change {
    Change { key, value: None }
}

pub fn read<T: DeserializeOwned>(entry: &Entry) -> Result<T, Problem> {
    match entry.value.split_once(' ') {
        Some(("1" | "2" | "3", json)) => {
            serde_json::from_str(json).map_err(|why| damaged(&entry.key, why))
        }
        Some((version, _)) if version.parse::<u32>().is_ok() => Err(Problem::new(
            "store_too_new",
            format!("the store has records of version {version}; upgrade peerage to open it"),
        )),
        _ => Err(damaged(&entry.key, "it has no version")),
    }
}

/// The record under a key of a scan's entries, if it is there and can be read.
pub fn find<T: DeserializeOwned>(entries: &[Entry], key: &str) -> Option<T> {
    read(&entries[entries.binary_search_by(|entry| entry.key.as_str().cmp(key)).ok()?]).ok()
}

pub fn damaged(key: &str, why: impl std::fmt::Display) -> Problem {
    let reason = format!(
        "the stored record {key:?} cannot be read ({why}); nothing was changed. \
         Restore the store from a backup, or move it aside to start afresh"
    );
    Problem::new("store_damaged", reason)
}
