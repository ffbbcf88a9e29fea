//! The value types of `wit/messages.wit`.

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::{Address, Binding, Detail, Packet, Presence, Problem, Source};

/// When a message may be written (S6).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Mode {
    /// When the agent is ready. Refused at a gate.
    #[component(name = "auto")]
    Auto,
    /// The same, but accepted at a gate too, to wait behind it.
    #[component(name = "follow-up")]
    FollowUp,
    /// Into a running turn, where the agent takes that. Refused at a gate.
    #[component(name = "steer")]
    Steer,
}

/// What is known of a message (S2).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum State {
    /// Stored, and nothing of it is written.
    #[component(name = "queued")]
    Queued,
    /// Pasted, with Enter withheld.
    #[component(name = "not-submitted")]
    NotSubmitted,
    /// Pasted and entered. That it ran is not known yet.
    #[component(name = "submitted")]
    Submitted,
    /// A turn followed.
    #[component(name = "active")]
    Active,
    /// No turn was seen to follow. Never retried.
    #[component(name = "stalled")]
    Stalled,
    /// It may or may not have arrived. Never retried.
    #[component(name = "in-doubt")]
    InDoubt,
    /// Fetched from the inbox.
    #[component(name = "read")]
    Read,
    #[component(name = "expired")]
    Expired,
    #[component(name = "cleared")]
    Cleared,
}

/// The text of a message, and how repeats of it are treated (S4).
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Letter {
    pub body: String,
    /// A repeat of this key by the same sender returns the first receipt.
    pub key: Option<String>,
    /// Send it even if the same body has just gone to the same target.
    pub again: bool,
}

/// A message, and what is known of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Receipt {
    #[component(name = "message-id")]
    pub message_id: String,
    /// Always `agent_message`.
    pub source: String,
    pub state: State,
    pub sender: Address,
    /// The operator made the call, as itself or as `sender`.
    #[component(name = "by-operator")]
    pub by_operator: bool,
    pub target: Address,
    pub mode: Mode,
    /// Trimmed, and otherwise as it was sent. Not safe to print on a terminal as it is.
    pub body: String,
    /// A code for why it is held or how it came to its state, such as `draft`.
    pub reason: Option<String>,
    /// The same for people, with the provider's cause if there is one.
    pub explanation: Option<String>,
    #[component(name = "in-reply-to")]
    pub in_reply_to: Option<String>,
    /// Its place in a chain of messages that caused one another, from 1 (G8).
    pub depth: u32,
    #[component(name = "accepted-at-ms")]
    pub accepted_at_ms: i64,
    #[component(name = "updated-at-ms")]
    pub updated_at_ms: i64,
    /// The call repeated an earlier one and made no new message.
    pub repeat: bool,
    pub details: Vec<Detail>,
}

/// Why waiting for a message's outcome ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Verdict {
    /// It is `active` or `read`.
    #[component(name = "arrived")]
    Arrived,
    /// It is `expired` or `cleared`.
    #[component(name = "dropped")]
    Dropped,
    /// It is `stalled` or `in-doubt`.
    #[component(name = "unknown")]
    Unknown,
    /// The provider failed. The message still waits, and goes out when the provider recovers.
    #[component(name = "provider-failed")]
    ProviderFailed,
    /// The sender's own time ran out. The message is unaffected.
    #[component(name = "timed-out")]
    TimedOut,
}

/// A receipt that was waited for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Settlement {
    pub verdict: Verdict,
    pub receipt: Receipt,
}

/// Which part of the record to show.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct LogQuery {
    /// Only messages from or to this agent. An agent only ever sees its own.
    pub agent: Option<String>,
    /// Only messages older than the one with this id.
    pub before: Option<String>,
    /// At most this many, the newest, from 1 to 1,000. The default is 50.
    pub limit: Option<u32>,
}

/// Receipts, oldest first.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Receipts {
    pub receipts: Vec<Receipt>,
    /// Whether older ones were left out.
    pub more: bool,
}

/// Asks for terminal text (O2).
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct ExcerptQuery {
    /// The default is `visible`.
    pub source: Option<Source>,
    /// The default is 40.
    pub lines: Option<u32>,
}

/// Terminal text: advisory, never evidence (O1). It has no control sequences or credentials (O4).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Excerpt {
    pub source: Source,
    pub text: String,
    /// The line bound that was applied.
    pub lines: u32,
    pub truncated: bool,
}

/// Typed state, and text if that was asked for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Observation {
    pub agent: Address,
    /// The agent's row of the directory packet, as JSON.
    pub row: String,
    /// Absent when it is not running.
    pub presence: Option<Presence>,
    pub excerpt: Option<Excerpt>,
    /// Codes for what was cut or cannot be recovered (O3).
    pub limitations: Vec<String>,
    /// The durable way to get what the excerpt lacks.
    pub advice: Option<String>,
    pub details: Vec<Detail>,
}

/// How a pinned wait ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum WaitEnd {
    #[component(name = "reached")]
    Reached,
    /// The pinned process is gone, or there was none (W3).
    #[component(name = "not-running")]
    NotRunning,
    #[component(name = "timed-out")]
    TimedOut,
}

/// The end of a pinned wait, and what it had pinned (W1).
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Waited {
    pub end: WaitEnd,
    pub agent: Address,
    #[component(name = "work-item")]
    pub work_item: Option<String>,
    /// The pinned process's last presence.
    pub presence: Option<Presence>,
    /// The sequence number when the wait began (W2).
    #[component(name = "sequence-before")]
    pub sequence_before: u64,
    pub sequence: u64,
    pub details: Vec<Detail>,
}

/// Why an agent has its state, and why its messages wait.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Explanation {
    pub agent: Address,
    pub binding: Option<Binding>,
    pub presence: Option<Presence>,
    pub draft: bool,
    /// Which cue gave the state.
    pub cue: String,
    /// The code for why a message in `auto` mode would be held now, if it would.
    pub hold: Option<String>,
    /// The same for people.
    #[component(name = "hold-explanation")]
    pub hold_explanation: Option<String>,
    pub pending: Vec<Receipt>,
    pub details: Vec<Detail>,
}

/// A limit, by its name in docs/settings.md.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Limit {
    pub name: String,
    pub value: u64,
}

/// The state of messaging as a whole.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Status {
    pub paused: bool,
    pub limits: Vec<Limit>,
    /// Every `queued` and `not-submitted` message.
    pub pending: Vec<Receipt>,
    /// The `stalled` and `in-doubt` messages that nobody has cleared and that have not aged out.
    pub unconfirmed: Vec<Receipt>,
    pub details: Vec<Detail>,
}

/// What a call is answered with. Any call may be answered with `refused`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(variant)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    #[component(name = "refused")]
    Refused(Problem),
    /// It was done. Calls of later releases put what they have to say in the details.
    #[component(name = "done")]
    Done(Vec<Detail>),
    #[component(name = "packet")]
    Packet(Packet),
    #[component(name = "receipt")]
    Receipt(Receipt),
    #[component(name = "receipts")]
    Receipts(Receipts),
    #[component(name = "settlement")]
    Settlement(Settlement),
    #[component(name = "observation")]
    Observation(Observation),
    #[component(name = "waited")]
    Waited(Waited),
    #[component(name = "explanation")]
    Explanation(Explanation),
    #[component(name = "status")]
    Status(Status),
}
