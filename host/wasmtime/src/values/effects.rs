//! The value types of `wit/effects.wit`.

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::{Address, Detail, Liveness, Screen};

/// One process, told apart from a later one with the same pid.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ComponentType,
    Lift,
    Lower,
)]
#[component(record)]
pub struct Process {
    pub pid: u32,
    /// Its start time, in any unit that stays the same for its whole life.
    pub started: u64,
}

/// Ties a registered agent to one process in one place.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Binding {
    pub agent: Address,
    /// The profile to read its screen with. Without one, its messages stay in the inbox.
    pub kind: Option<String>,
    /// The name of a declared provider.
    pub provider: String,
    /// All that the host needs to find the terminal again. The component only hands it back.
    pub location: String,
    /// Shown to readers as `provider_session_ref`.
    #[component(name = "session-ref")]
    pub session_ref: String,
    /// The agent's own process.
    pub process: Process,
    /// The agent's parent, if that adopts its orphans. Calls traced to it are the agent's too.
    pub keeper: Option<Process>,
    /// The folder that it was started in.
    pub folder: String,
}

/// Where a read takes its text from (O2).
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Source {
    /// What a person sees.
    #[component(name = "visible")]
    Visible,
    /// The last rows, history included.
    #[component(name = "recent")]
    Recent,
    /// The same, with wrapped rows joined.
    #[component(name = "recent-unwrapped")]
    RecentUnwrapped,
    /// The live screen that states are read from.
    #[component(name = "detection")]
    Detection,
}

/// What a provider says of itself (V). The component offers only what is declared.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Declaration {
    pub name: String,
    /// How a caller proves that it is inside.
    #[component(name = "caller-proof")]
    pub caller_proof: String,
    /// Its identifiers, and their fate on move, close and restart.
    pub identifiers: String,
    /// How its states map to `liveness`.
    pub states: String,
    pub sources: Vec<Source>,
    /// The most lines that one read can give.
    #[component(name = "max-lines")]
    pub max_lines: u32,
    /// Whether it can paste and press Enter. If not, messages stay in the inbox.
    pub writes: bool,
    /// The ways in which a write can fail.
    #[component(name = "delivery-errors")]
    pub delivery_errors: Vec<String>,
    /// What survives a detach, a server restart and a reboot.
    pub survives: String,
    /// Whether its looks can carry a pinned wait.
    #[component(name = "pinned-waits")]
    pub pinned_waits: bool,
    /// The sequence that waits rest on.
    pub sequence: String,
    /// Its own rollup, if it has one.
    pub rollup: Option<String>,
    pub details: Vec<Detail>,
}

/// A stored record. Keys are ASCII. Values are the component's own, and carry their version.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Entry {
    pub key: String,
    pub value: String,
}

/// Sets a key, or deletes it when there is no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Change {
    pub key: String,
    pub value: Option<String>,
}

/// The keys with `start <= key < end`, compared bytewise.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Range {
    pub start: String,
    pub end: String,
    /// Give at most this many: the first, or with `reverse` the last, last first.
    pub limit: u32,
    pub reverse: bool,
}

/// Asks for the last `lines` lines of a source.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct ReadOrder {
    pub binding: Binding,
    pub source: Source,
    pub lines: u32,
}

/// Asks for a write. Perform it only if the binding's process is still in that terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct WriteOrder {
    pub binding: Binding,
    /// Free of control characters but for line feeds and tabs. Empty for `enter`.
    pub text: String,
    /// The `stamp` of the look that allowed this write. A host that can tell that a key was
    /// pressed or the screen has changed since then writes nothing, and reports `stale`.
    pub stamp: String,
    /// For `submit`: enter a running turn, and do not wait for its end.
    pub steer: bool,
    /// Do not begin the write later than this many milliseconds from now.
    #[component(name = "within-ms")]
    pub within_ms: u32,
}

/// An action of a later release. Only a host that lists its name in `options.actions` gets it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Extension {
    pub name: String,
    pub binding: Option<Binding>,
    pub details: Vec<Detail>,
}

/// One thing to do. Each comment names the outcome that reports success.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(variant)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    /// Apply all the changes or none, durably: `done`.
    #[component(name = "commit")]
    Commit(Vec<Change>),
    /// Get those of the keys that exist: `entries`.
    #[component(name = "fetch")]
    Fetch(Vec<String>),
    /// Get a range of keys: `entries`.
    #[component(name = "scan")]
    Scan(Range),
    /// Look at the agent now, and send it nothing: `seen` or `gone`.
    #[component(name = "look")]
    Look(Binding),
    /// Read text from its terminal, and send it nothing: `text` or `gone`.
    #[component(name = "read")]
    Read(ReadOrder),
    /// Write the text as one bracketed paste: `done`.
    #[component(name = "paste")]
    Paste(WriteOrder),
    /// Write one carriage return: `done`.
    #[component(name = "enter")]
    Enter(WriteOrder),
    /// Hand the text to the agent's own input channel, as one prompt: `done`.
    #[component(name = "submit")]
    Submit(WriteOrder),
    #[component(name = "extension")]
    Extension(Extension),
}

/// An action, and the id to report its outcome under, exactly once.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Effect {
    pub id: u64,
    pub action: Action,
}

/// What a look showed.
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct View {
    pub screen: Screen,
    /// The process that the host found there.
    pub process: Process,
    /// Whatever keeps a write from arriving as a paste: `copy_mode`, `stopped`, `not_foreground`,
    /// `input_off`, `no_bracketed_paste`. Any entry, known or not, holds messages (S7).
    pub obstacles: Vec<String>,
    /// The provider's own opinion. It can only make the component more careful.
    #[component(name = "provider-state")]
    pub provider_state: Option<Liveness>,
    /// How long ago a person last pressed a key there, where the provider can tell.
    #[component(name = "last-key-ms-ago")]
    pub last_key_ms_ago: Option<u64>,
    /// Whether the agent's own input channel is open, so that `submit` would work.
    #[component(name = "channel-open")]
    pub channel_open: bool,
    /// Opaque. It comes back in the write that this look allows.
    pub stamp: String,
    pub details: Vec<Detail>,
}

/// What a read gave.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct TerminalText {
    /// Lines joined by line feeds. The component removes control sequences and credentials.
    pub text: String,
    /// Whether the source has earlier lines.
    pub more: bool,
    /// Whether the alternate screen is on, which keeps no history.
    pub alternate: bool,
    /// Codes for anything else that is lost, such as `history_lost_on_restart` (O3).
    pub limits: Vec<String>,
}

/// How an action went.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(variant)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    #[component(name = "done")]
    Done,
    #[component(name = "entries")]
    Entries(Vec<Entry>),
    #[component(name = "seen")]
    Seen(View),
    #[component(name = "text")]
    Text(TerminalText),
    /// The binding's process has ended, or its terminal holds another. Nothing was written.
    #[component(name = "gone")]
    Gone,
    /// The terminal changed after the look. Nothing was written; the component looks again.
    #[component(name = "stale")]
    Stale,
    /// It failed, and certainly nothing was written or stored. The text is the cause.
    #[component(name = "failed")]
    Failed(String),
    /// It may have happened, in whole or in part. The text is the cause.
    #[component(name = "uncertain")]
    Uncertain(String),
}
