//! What is stored, and under which keys. This is a released format: change it only by migration.
//!
//! | Key | Value |
//! | --- | --- |
//! | `head` | [`Head`] |
//! | `message/NUMBER` | [`Message`] |
//! | `binding/GOAL/AGENT`, `chain/GOAL/AGENT` | [`Bound`], [`Chain`] |
//! | `open/NUMBER`, `goal/GOAL/NUMBER`, `party/GOAL/AGENT/NUMBER` | empty: indexes of messages |
//! | `key/DIGEST`, `body/DIGEST` | the number of the message that a repeat returns |

use std::fmt::Write;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::scope::OPERATOR;
use crate::wit::{Address, Binding, Change, Entry, Mode, Problem, Process, Range, State};

const VERSION: &str = "1";
pub const HEAD: &str = "head";
pub const MESSAGES: &str = "message/";
pub const OPEN: &str = "open/";
pub const BINDINGS: &str = "binding/";
pub const CHAINS: &str = "chain/";

/// The store's own record. Every commit writes it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Head {
    /// Scrambles message numbers into ids.
    pub salt: u64,
    /// Counts the exchanges that wrote to this store.
    pub run: u64,
    /// Counts commits, so that one with a lost reply can be checked.
    pub revision: u64,
    pub last_number: u64,
    pub paused: bool,
}

/// A moment by both clocks. The monotonic one means something only within its run.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Stamp {
    pub run: u64,
    pub monotonic_ms: u64,
    pub wall_ms: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    /// Its place in the order of acceptance.
    pub number: u64,
    #[serde(with = "StoredAddress")]
    pub sender: Address,
    #[serde(with = "StoredAddress")]
    pub target: Address,
    pub by_operator: bool,
    #[serde(with = "StoredMode")]
    pub mode: Mode,
    pub body: String,
    pub in_reply_to: Option<String>,
    pub depth: u32,
    /// The `key/` records that name it.
    pub keys: Vec<String>,
    #[serde(with = "StoredState")]
    pub state: State,
    /// Bytes may be on their way to the terminal. Found on restart, it means `in_doubt`.
    pub writing: bool,
    /// The process that the write was begun for (W1), as pid and start time.
    pub written_to: Option<(u32, u64)>,
    /// How it came to its state: a code, and the same for people.
    pub note: Option<(String, String)>,
    /// It is `stalled` or `in_doubt`, but no longer shown as needing attention.
    pub dismissed: bool,
    pub accepted: Stamp,
    pub updated: Stamp,
}

impl Message {
    pub fn is_pending(&self) -> bool {
        matches!(self.state, State::Queued | State::NotSubmitted)
    }

    pub fn is_unconfirmed(&self) -> bool {
        matches!(self.state, State::Stalled | State::InDoubt)
    }

    /// Nothing of it is written, or about to be.
    pub fn is_untouched(&self) -> bool {
        self.state == State::Queued && !self.writing
    }

    /// Whether it is kept in memory.
    pub fn is_open(&self) -> bool {
        self.is_pending()
            || self.state == State::Submitted
            || (self.is_unconfirmed() && !self.dismissed)
    }

    pub fn was_written_to(&self, process: Process) -> bool {
        self.written_to == Some((process.pid, process.started))
    }

    /// The keys under which logs find it.
    pub fn log_keys(&self) -> [String; 4] {
        let (sender, target) = (&self.sender, &self.target);
        [goal_log(&sender.goal), goal_log(&target.goal), party_log(sender), party_log(target)]
            .map(|log| numbered(&log, self.number))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Bound(#[serde(with = "StoredBinding")] pub Binding);

/// How deep in a chain of messages an agent stands (G8).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Chain {
    #[serde(with = "StoredAddress")]
    pub agent: Address,
    pub depth: u32,
    /// When it last got a message.
    pub reached: Stamp,
    /// When it was last known not to be idle.
    pub busy: Stamp,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Address")]
struct StoredAddress {
    goal: String,
    agent: String,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Mode", rename_all = "snake_case")]
enum StoredMode {
    Auto,
    FollowUp,
    Steer,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "State", rename_all = "snake_case")]
enum StoredState {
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

/// A value is its format's version, a space, and JSON.
pub fn put(key: String, record: &impl Serialize) -> Change {
    // These records hold only strings, numbers and lists, which always serialise.
    let json = serde_json::to_string(record).unwrap_or_default();
    Change { key, value: Some([VERSION, " ", &json].concat()) }
}

pub fn mark(key: String) -> Change {
    Change { key, value: Some(String::new()) }
}

pub fn delete(key: String) -> Change {
    Change { key, value: None }
}

pub fn read<T: DeserializeOwned>(entry: &Entry) -> Result<T, Problem> {
    match entry.value.split_once(' ') {
        Some((VERSION, json)) => serde_json::from_str(json).map_err(|why| damaged(&entry.key, why)),
        Some((version, _)) if version.parse::<u32>().is_ok() => Err(Problem::new(
            "store_too_new",
            format!("the store has records of version {version}; upgrade peerage to open it"),
        )),
        _ => Err(damaged(&entry.key, "it has no version")),
    }
}

pub fn damaged(key: &str, why: impl std::fmt::Display) -> Problem {
    let reason = format!(
        "the stored record {key:?} cannot be read ({why}); nothing was changed. \
         Restore the store from a backup, or move it aside to start afresh"
    );
    Problem::new("store_damaged", reason)
}

/// Keys sort by number, since the digits have a fixed width.
pub fn numbered(prefix: &str, number: u64) -> String {
    format!("{prefix}{number:012x}")
}

pub fn number_in(entry: &Entry) -> Result<u64, Problem> {
    let digits = entry.key.rsplit('/').next().unwrap_or_default();
    u64::from_str_radix(digits, 16).map_err(|why| damaged(&entry.key, why))
}

/// Every key that begins with a prefix, which ends in a slash.
pub fn under(prefix: &str, limit: u32) -> Range {
    Range { start: prefix.to_owned(), end: [prefix, "\x7f"].concat(), limit, reverse: false }
}

pub fn of_agent(prefix: &str, agent: &Address) -> String {
    [prefix, &escaped(&agent.goal), "/", &escaped(&agent.agent)].concat()
}

pub fn goal_log(goal: &str) -> String {
    ["goal/", &escaped(goal), "/"].concat()
}

pub fn party_log(agent: &Address) -> String {
    of_agent("party/", agent) + "/"
}

/// The operator is one sender, whichever goal it writes to.
pub fn key_record(sender: &Address, key: &str) -> String {
    let goal = if sender.agent == OPERATOR { "" } else { &sender.goal };
    digest("key/", &[goal, &sender.agent, key])
}

pub fn body_record(sender: &Address, target: &Address, body: &str) -> String {
    digest("body/", &[&sender.goal, &sender.agent, &target.goal, &target.agent, body])
}

fn digest(prefix: &str, parts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u32).to_le_bytes());
        hash.update(part);
    }
    let half = hash.finalize().iter().take(16).fold(0, |all, byte| all << 8 | u128::from(*byte));
    format!("{prefix}{half:032x}")
}

fn escaped(name: &str) -> String {
    let mut key = String::with_capacity(name.len());
    for byte in name.bytes() {
        if byte.is_ascii_graphic() && !matches!(byte, b'/' | b'%') {
            key.push(byte.into());
        } else {
            write!(key, "%{byte:02x}").ok();
        }
    }
    key
}

// An id is the message's number, scrambled one to one so that it does not count other goals' traffic.
const ID_MASK: u64 = (1 << 48) - 1;
const SCRAMBLE: u64 = 0x9e37_79b9_7f4b;
const UNSCRAMBLE: u64 = 0x393d_ee21_9263;

impl Head {
    pub fn id_of(&self, number: u64) -> String {
        let mixed = (number ^ self.salt).wrapping_mul(SCRAMBLE) & ID_MASK;
        numbered("msg_", (mixed ^ mixed >> 24).wrapping_mul(SCRAMBLE) & ID_MASK)
    }

    pub fn number_of(&self, id: &str) -> Option<u64> {
        let digits = id.trim().strip_prefix("msg_").filter(|digits| digits.len() == 12)?;
        let mixed = u64::from_str_radix(digits, 16).ok()?.wrapping_mul(UNSCRAMBLE) & ID_MASK;
        Some(((mixed ^ mixed >> 24).wrapping_mul(UNSCRAMBLE) ^ self.salt) & ID_MASK)
    }
}
