//! One bound process from its start to its end, as it is stored. A field is only ever added, with a default.

use serde::{Deserialize, Serialize};

use crate::store::records::optional_exit_status;
use crate::wit::{ExitStatus, Process};

/// `SIGHUP`, `SIGINT` and `SIGTERM`: a closed terminal, Ctrl-C and a plain `kill`.
const POLITE_SIGNALS: [i32; 3] = [1, 2, 15];
/// A program that handles a signal exits with this plus its number.
const SIGNAL_BASE: i32 = 128;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Life {
    process: (u32, u64),
    /// Unknown for a process that an earlier release bound.
    pub started_ms: Option<i64>,
    /// When the dialog that it is at was first seen.
    pub blocked_ms: Option<i64>,
    pub exit: Option<Exit>,
    /// The last main conversation of this process or, until it reports one, of the one before.
    pub conversation: Option<String>,
    /// The operator has said that it is ending this process.
    #[serde(skip)]
    pub is_stopping: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Exit {
    /// When it became known.
    pub at_ms: i64,
    #[serde(with = "optional_exit_status")]
    pub status: Option<ExitStatus>,
    pub was_stopped: bool,
}

impl Life {
    pub fn of(process: Process) -> Self {
        Self { process: (process.pid, process.started), ..Self::default() }
    }

    pub fn is_of(&self, process: Process) -> bool {
        self.process == (process.pid, process.started)
    }
}

impl Exit {
    /// It failed, and nobody had asked it to end (H3).
    pub fn is_crash(&self) -> bool {
        let signal = match self.status {
            None | Some(ExitStatus::Code(0)) => return false,
            Some(ExitStatus::Code(code)) => code.saturating_sub(SIGNAL_BASE),
            Some(ExitStatus::Signal(signal)) => signal,
        };
        !self.was_stopped && !POLITE_SIGNALS.contains(&signal)
    }

    /// What follows an agent's name in a sentence.
    pub fn as_predicate(&self) -> String {
        let is_passive = self.was_stopped || self.status.is_none();
        format!("{}{}", if is_passive { "was " } else { "" }, self.in_words())
    }

    pub fn in_words(&self) -> String {
        let verb = if self.is_crash() { "crashed" } else { "exited" };
        match self.status {
            _ if self.was_stopped => "stopped by the operator".into(),
            None => "found gone".into(),
            Some(ExitStatus::Code(0)) => verb.into(),
            Some(ExitStatus::Code(code)) => format!("{verb} with status {code}"),
            Some(ExitStatus::Signal(signal)) => format!("{verb} on signal {signal}"),
        }
    }
}
