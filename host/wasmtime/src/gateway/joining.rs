//! What a host says of itself when it joins a daemon.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// For [`Driver::join`](crate::Driver::join).
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct JoinOptions {
    /// What people see as the machine of this host's agents: 1 to 63 letters, digits, `.`, `_` or `-`.
    pub name: String,
    /// By default, the one that a command in the host's working folder would take.
    pub goal: Option<String>,
    /// The daemon's home. By default, the one that a command would use.
    pub home: Option<PathBuf>,
}

impl JoinOptions {
    /// With the default goal and home.
    pub fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), goal: None, home: None }
    }
}
