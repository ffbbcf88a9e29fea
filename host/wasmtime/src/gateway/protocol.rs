//! What a host and its gateway say to each other, as lines of JSON (docs/gateway.md).

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::JoinOptions;
use crate::values::*;

/// It changes only if a host of this version could no longer be served.
pub const VERSION: u32 = 1;

/// The gateway's first line.
#[derive(Debug, Serialize, Deserialize)]
pub struct Opening {
    /// That of the protocol.
    pub version: u32,
    /// Why it does not listen. It then ends.
    pub problem: Option<Problem>,
}

/// What the gateway asks. But for the last three, each is the WIT's function of that name.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the WIT describes them")]
pub enum ForHost {
    IdentifyCaller {
        lineage: Lineage,
        facts: CallerFacts,
    },
    RequireOperator {
        caller: Caller,
    },
    GoalOf {
        caller: Caller,
    },
    Goals {
        caller: Caller,
    },
    Kinds {},
    GuessKind {
        command: Vec<String>,
    },
    Changed {
        agent: Address,
    },
    /// The answer is the typed result if there is one, and otherwise the reply.
    Call {
        caller: Caller,
        request: Box<Request>,
    },
    /// The caller of the `Call` with this id has gone.
    Cancel {
        id: u64,
    },
    /// The gateway no longer carries the link of a goal that the host has joined.
    LinkEnded {
        goal: String,
        cause: Problem,
    },
}

/// What the host asks.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "method", content = "params", rename_all = "snake_case")]
#[allow(missing_docs, reason = "the cases describe them")]
pub enum ForGateway {
    /// Whether this agent has an input channel open.
    ChannelOpen { binding: Binding },
    /// The [`HandoverOutcome`] of giving a prompt to that channel.
    HandOver { order: Handover },
    /// The [`Process`] that has this pid, as a binding must name it.
    Process { pid: u32 },
    /// The [`Link`], once the host has a daemon's goal.
    Join(JoinOptions),
    /// The details of `leave-link`.
    Leave { goal: String },
}

/// A line from the other side.
#[derive(Debug)]
pub enum Line<Q> {
    /// A question and its id, or the answer to give if it is not understood.
    Question(u64, Result<Q, Problem>),
    /// The answer to the question with this id.
    Answer(u64, Result<Value, Problem>),
}

impl<Q: DeserializeOwned> Line<Q> {
    /// Nothing if it has no id.
    pub fn parse(line: &[u8]) -> Option<Self> {
        let mut line: Value = serde_json::from_slice(line).ok()?;
        let id = line.get("id")?.as_u64()?;
        Some(match (line.get("method"), line.get("problem")) {
            (Some(_), _) => Self::Question(id, decode(line)),
            (_, Some(problem)) => Self::Answer(id, decode(problem.clone()).and_then(Err)),
            _ => Self::Answer(id, Ok(line["ok"].take())),
        })
    }
}

/// A value from the other side, as the type that it should have.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Problem> {
    serde_json::from_value(value).map_err(|error| {
        let advice = "use a `peerage` command and a library of the same release";
        let reason = format!("a host and its gateway misunderstand each other: {error}; {advice}");
        Problem::new("version_mismatch", reason)
    })
}

/// The line that asks this.
pub fn question(id: u64, question: &impl Serialize) -> Vec<u8> {
    // A `Value` could sort the members, whose order is the WIT's.
    #[derive(Serialize)]
    struct Asked<Q> {
        id: u64,
        #[serde(flatten)]
        question: Q,
    }
    line(&Asked { id, question })
}

/// The line that answers a question.
pub fn answer(id: u64, answer: Result<impl Serialize, Problem>) -> Vec<u8> {
    line(&match answer {
        Ok(value) => json!({"id": id, "ok": value}),
        Err(problem) => json!({"id": id, "problem": problem}),
    })
}

fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).unwrap_or_default();
    line.push(b'\n');
    line
}
