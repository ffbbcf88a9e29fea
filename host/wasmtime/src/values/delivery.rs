//! The value types of `wit/delivery.wit`.

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::{Caller, Effect, Process, Reply};

/// The host's two clocks, in milliseconds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Instant {
    /// From any origin, and never less than in the call before. It times windows and rates.
    #[component(name = "monotonic-ms")]
    pub monotonic_ms: u64,
    /// Since the Unix epoch. It may jump. It stamps records and times expiry across restarts.
    #[component(name = "wall-ms")]
    pub wall_ms: i64,
}

/// How an exchange starts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Options {
    /// Random. A new store derives its message ids from it.
    pub seed: u64,
    /// The names of the actions that the host performs, such as `look`. `commit`, `fetch` and
    /// `scan` are required. Without `look`, `paste` and `enter`, messages stay in the inbox.
    pub actions: Vec<String>,
}

/// What every call begins with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Call {
    /// The host's name for this call, unique among those not yet answered.
    pub ticket: u64,
    pub now: Instant,
    pub caller: Caller,
}

/// The one answer to a call.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Answer {
    pub ticket: u64,
    pub reply: Reply,
}

/// What the host does next.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Step {
    /// Perform these, in any order or side by side, and report each to `complete`.
    pub effects: Vec<Effect>,
    /// Pass these to their callers.
    pub answers: Vec<Answer>,
    /// Call `tick` at this monotonic time. It replaces the last step's; none means sleep.
    #[component(name = "wake-at-ms")]
    pub wake_at_ms: Option<u64>,
}

/// One process on the way from a caller to the root of the process tree.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Ancestor {
    pub process: Process,
    pub command: Vec<String>,
}

/// What the host found out about a calling process.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Lineage {
    /// The calling process first, then its parent, and so on.
    pub ancestors: Vec<Ancestor>,
    /// Whether the trace reached the root.
    pub complete: bool,
    /// Whether the caller's environment says that it was started under a bound agent.
    pub marked: bool,
}
