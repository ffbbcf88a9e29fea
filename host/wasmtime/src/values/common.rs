//! The value types of `wit/types.wit`.

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

/// A named fact. Records carry a list of these so that later releases can say more.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Detail {
    pub name: String,
    pub value: String,
}

/// A refusal, or an argument that makes no sense.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Problem {
    /// Stable and in snake case, such as `agent_blocked`. Later releases add codes.
    pub code: String,
    /// The cause and the next step, for people. The wording may change.
    pub reason: String,
    /// Such as `limit`, `retry_after_ms`, `line` or `did_you_mean`.
    pub details: Vec<Detail>,
}

/// An agent of a goal. The agent `operator` is the person at this machine.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Address {
    pub goal: String,
    pub agent: String,
}

/// Who calls, as the host proved it (A2). Never built from anything that the caller typed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(variant)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// The person at this machine.
    #[component(name = "operator")]
    Operator,
    /// A bound agent.
    #[component(name = "agent")]
    Agent(Address),
    /// Could not be proven; the text says why and what would help.
    #[component(name = "unproven")]
    Unproven(String),
}

/// Who calls, and about which goal.
///
/// Wherever a call names an agent it may write `agent` or `goal/agent`. A bare name is looked up
/// in `goal`, else the calling agent's own goal, else `default-goal`, else the only goal there is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Caller {
    pub identity: Identity,
    /// The registered agent that the operator wants to be judged as (A2).
    #[component(name = "acting-as")]
    pub acting_as: Option<String>,
    /// The goal that the caller asked for.
    pub goal: Option<String>,
    /// The goal that the operator's surroundings suggest, such as the current folder's.
    #[component(name = "default-goal")]
    pub default_goal: Option<String>,
}

/// What an agent is doing (P2).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Liveness {
    #[component(name = "working")]
    Working,
    /// At a question or an approval.
    #[component(name = "blocked")]
    Blocked,
    /// Ready for input. It does not mean that the work is finished.
    #[component(name = "idle")]
    Idle,
    /// The same as `idle`, in a provider that tells the two apart.
    #[component(name = "done")]
    Done,
    /// Known, but its provider does not answer.
    #[component(name = "unreachable")]
    Unreachable,
    #[component(name = "unknown")]
    Unknown,
}

/// One sighting of a running agent (P1). Advisory: it never changes identity or work.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Presence {
    pub provider: String,
    /// Opaque, and never a key (P5).
    #[component(name = "provider-session-ref")]
    pub provider_session_ref: String,
    pub liveness: Liveness,
    /// Milliseconds since the Unix epoch.
    #[component(name = "observed-at-ms")]
    pub observed_at_ms: i64,
    /// What the state rests on, such as `screen`, `hook` or `provider`.
    pub basis: String,
    /// Codes for what this sighting cannot tell, such as `screen_not_recognised`.
    #[component(name = "observation-limits")]
    pub observation_limits: Vec<String>,
}
