//! The keys of the store. This is a released format: change it only by migration.
//!
//! | Key | Value |
//! | --- | --- |
//! | `head` | [`Head`](super::Head) |
//! | `message/NUMBER` | [`Message`](crate::delivery::Message) |
//! | `text/NUMBER` | its body, if that is long |
//! | `answer/NUMBER` | the final text that it ended with, if it is a request |
//! | `turns/GOAL/AGENT` | a process, and its [`TurnRecord`](crate::turns::TurnRecord) |
//! | `transcript/GOAL/AGENT/TIME` | an ended [`Turn`] |
//! | `binding/GOAL/AGENT`, `chain/GOAL/AGENT` | an agent's binding, and its chain |
//! | `life/GOAL/AGENT` | its process's [`Life`](crate::history::Life) |
//! | `event/POSITION` | a [`Record`](crate::history::Record) of the history |
//! | `shared/GOAL/AGENT` | empty: its bound session has moved to a shared process |
//! | `open/NUMBER`, `goal/GOAL/NUMBER`, `party/GOAL/AGENT/NUMBER` | empty: indexes of messages |
//! | `key/DIGEST`, `body/DIGEST` | the number of the message that a repeat returns |
//! | `link/GOAL` | this node's [`Membership`](crate::links::roster::Membership) of a goal's link |
//! | `node/GOAL/NODE` | who runs on another node, by its last word |
//! | `inbound/ID` | the number of a message that another node gave this id |

use std::fmt::Write;

use sha2::{Digest, Sha256};

use super::records::{Stamp, damaged};
use crate::delivery::Message;
use crate::scope::OPERATOR;
use crate::turns::Turn;
use crate::wit::{Address, Entry, Problem, Range};

pub const HEAD: &str = "head";
pub const MESSAGES: &str = "message/";
pub const TEXTS: &str = "text/";
pub const ANSWERS: &str = "answer/";
pub const TURNS: &str = "turns/";
pub const TRANSCRIPTS: &str = "transcript/";
pub const OPEN: &str = "open/";
pub const BINDINGS: &str = "binding/";
pub const SHARED: &str = "shared/";
pub const CHAINS: &str = "chain/";
pub const LIVES: &str = "life/";
pub const EVENTS: &str = "event/";
pub const LINKS: &str = "link/";
pub const NODES: &str = "node/";
/// Under each of these, an agent that was bound may have one record.
pub const OF_SESSION: [&str; 5] = [BINDINGS, CHAINS, SHARED, TURNS, LIVES];

/// The least position of an event at this time. Positions follow the clock, so that a time can be
/// looked up, and never go back with it.
pub fn position_at(wall_ms: i64) -> u64 {
    u64::try_from(wall_ms).unwrap_or_default().min((1 << 52) - 1) << 10
}

pub fn of_event(position: u64) -> String {
    format!("{EVENTS}{position:016x}")
}

/// Sorts after this key, and before the next of its kind.
pub fn after(key: &str) -> String {
    format!("{key}!")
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

pub fn of_link(goal: &str) -> String {
    [LINKS, &escaped(goal)].concat()
}

pub fn of_node(goal: &str, node: &str) -> String {
    [NODES, &escaped(goal), "/", &escaped(node)].concat()
}

pub fn of_inbound(id: &str) -> String {
    ["inbound/", &escaped(id)].concat()
}

/// Whether these are the digits of a node's or a message's id.
pub fn is_id(digits: &str) -> bool {
    digits.len() == 12 && digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

pub fn goal_log(goal: &str) -> String {
    ["goal/", &escaped(goal), "/"].concat()
}

pub fn goal_transcripts(goal: &str) -> String {
    [TRANSCRIPTS, &escaped(goal), "/"].concat()
}

pub fn party_log(agent: &Address) -> String {
    of_agent("party/", agent) + "/"
}

pub fn transcript(agent: &Address) -> String {
    of_agent(TRANSCRIPTS, agent) + "/"
}

/// An agent's turns sort by when they began.
pub fn of_turn(agent: &Address, turn: &Turn) -> String {
    let Stamp { run, monotonic_ms, .. } = turn.started;
    format!("{}{run:016x}{monotonic_ms:016x}{:08x}", transcript(agent), turn.number)
}

/// The keys under which logs find a message.
pub fn in_logs(Message { sender, target, number, .. }: &Message) -> [String; 4] {
    [goal_log(&sender.goal), goal_log(&target.goal), party_log(sender), party_log(target)]
        .map(|log| numbered(&log, *number))
}

/// The operator is one sender, whichever goal it writes to.
pub fn of_sender_key(sender: &Address, key: &str) -> String {
    let goal = if sender.agent == OPERATOR { "" } else { &sender.goal };
    digest("key/", [goal, &sender.agent, key])
}

/// The same words in answer to another message are another message (S4).
pub fn of_body(sender: &Address, target: &Address, body: &str, answers: Option<&str>) -> String {
    let parts = [&*sender.goal, &sender.agent, &target.goal, &target.agent, body];
    digest("body/", parts.into_iter().chain(answers))
}

/// A request repeats no plain message.
pub fn of_request(sender: &Address, target: &Address, body: &str) -> String {
    of_body(sender, target, body, Some("request"))
}

fn digest<'a>(prefix: &str, parts: impl IntoIterator<Item = &'a str>) -> String {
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
