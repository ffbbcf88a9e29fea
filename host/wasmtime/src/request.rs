//! The calls of `delivery.exchange` as data, so that a host can queue or forward them.

use serde::{Deserialize, Serialize};

use crate::{Binding, ExcerptQuery, Letter, Liveness, LogQuery, Mode, Page};

/// A call that is answered with a [`Reply`](crate::Reply). The fields are the WIT's parameters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
#[allow(missing_docs, reason = "wit/delivery.wit describes the parameters")]
#[allow(clippy::large_enum_variant, reason = "a request is short-lived")]
pub enum Request {
    /// Answers `Done` once the store has been read, or says why it cannot be.
    Ready,
    /// Binds an agent: `Done`.
    Bind { binding: Binding },
    /// Reports a lifecycle hook of the calling agent: `Done`.
    Signal { event: String, prompt: Option<String> },
    /// Lists one page of a goal, with live presence: `Packet`.
    Directory { page: Page },
    /// Looks at one agent: `Observation`.
    Observe { agent: String, excerpt: Option<ExcerptQuery> },
    /// Sends a message: `Receipt`, once it is stored.
    Send { target: String, letter: Letter, mode: Mode },
    /// Answers a message that was sent to the caller: `Receipt`.
    ReplyTo { message_id: String, letter: Letter },
    /// What is known of a message: `Receipt`.
    Receipt { message_id: String },
    /// Waits for a message's outcome: `Settlement`.
    Settle { message_id: String, timeout_ms: u64 },
    /// The messages that wait for an agent: `Receipts`.
    Inbox { agent: Option<String>, mark_read: bool },
    /// The durable record of a goal's messages: `Receipts`.
    Log { query: LogQuery },
    /// Waits until an agent changes to one of these states: `Waited`.
    Wait { agent: String, until: Vec<Liveness>, timeout_ms: u64 },
    /// Says why an agent has its state: `Explanation`.
    Explain { agent: String },
    /// The state of messaging: `Status`.
    Status,
    /// Pauses or resumes all messaging: `Status`.
    SetPaused { paused: bool },
    /// Clears one agent's queue: `Receipts`.
    Clear { agent: String },
    /// A page of the caller's inbox, with nothing marked yet: `Receipts`.
    OfferInbox { max_bytes: u64, split: bool },
    /// Says that what was offered has been handed over: `Done`.
    ConfirmRead { tokens: Vec<String> },
    /// Counts of messages: `Done`.
    Overview,
    /// Names the damaged records in a page of the store: `Done`.
    Verify { cursor: Option<String> },
}

impl Request {
    /// A send in `auto` mode, with no key.
    pub fn send(target: impl Into<String>, body: impl Into<String>) -> Self {
        let letter = Letter { body: body.into(), ..Letter::default() };
        Self::Send { target: target.into(), letter, mode: Mode::Auto }
    }
}
