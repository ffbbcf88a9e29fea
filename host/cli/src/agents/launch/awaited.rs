//! Noticing an agent that was given peerage's tools and never started them, whatever the cause.
//!
//! `run` makes an empty file, and the MCP server removes it.

use std::path::PathBuf;
use std::{env, fs};

use peerage_providers::process::MARKER;
use sha2::{Digest, Sha256};

use crate::files;
use crate::home::Home;

pub struct AwaitedTools(PathBuf);

impl AwaitedTools {
    /// `name` is the value of the agent's marker variable.
    pub fn of(home: &Home, name: &str) -> Self {
        Self(home.launch_files().join(format!("awaited-{:.24x}", Sha256::digest(name))))
    }

    /// For the MCP server to call as it starts.
    pub fn arrive(home: &Home) {
        if let Ok(name) = env::var(MARKER) {
            Self::of(home, &name).end();
        }
    }

    /// Begins to wait, or ends a wait that an earlier launch left behind.
    pub fn begin(&self, has_tools: bool) {
        if has_tools {
            let _ = files::replace_if_different(&self.0, b"");
        } else {
            self.end();
        }
    }

    pub fn is_open(&self) -> bool {
        self.0.exists()
    }

    /// Whether they were still awaited.
    pub fn end(&self) -> bool {
        fs::remove_file(&self.0).is_ok()
    }
}
