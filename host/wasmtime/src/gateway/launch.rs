//! Asking the `peerage` command how to start an agent.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;

use serde::{Deserialize, Serialize};

use super::Gateway;
use crate::{Address, Problem};

/// How an agent is going to be started, as far as that is not like the host itself.
#[derive(Debug, Clone, Default)]
pub struct LaunchOptions {
    /// Its profile. By default that is guessed from the command.
    pub kind: Option<String>,
    /// Its working folder.
    pub folder: Option<PathBuf>,
    /// Variables on top of the host's own.
    pub environment: BTreeMap<String, String>,
    /// Give it no tools and no hooks. Its commands still reach the host.
    pub bare: bool,
}

/// What to start in place of an agent's own command. The process becomes the agent once it is bound.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    /// The profile to bind it with, if one describes it.
    pub kind: Option<String>,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Variables to set on top of the host's own.
    pub environment: BTreeMap<String, String>,
    /// The files that were written for it, which it must be able to read.
    pub files: Vec<PathBuf>,
    /// What it has to do without, and why.
    pub warnings: Vec<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Printed {
    Launch(Launch),
    Refusal { error_code: String, reason: String },
}

impl Gateway {
    /// The command calls the host, which must be serving meanwhile.
    pub(crate) fn launch(
        &self,
        agent: &Address,
        words: &[String],
        options: &LaunchOptions,
    ) -> Result<Launch, Problem> {
        let mut command = self.command("launch")?;
        command.arg(format!("--agent={}/{}", agent.goal, agent.agent));
        command.args(options.kind.iter().map(|kind| format!("--kind={kind}")));
        command.args(options.bare.then_some("--bare")).arg("--").args(words);
        command.envs(&options.environment).stdin(Stdio::null());
        if let Some(folder) = &options.folder {
            command.current_dir(folder);
        }
        let output = command.output().map_err(|error| self.not_run(&error))?;
        match serde_json::from_slice(&output.stdout) {
            Ok(Printed::Launch(mut launch)) => {
                let added = std::mem::replace(&mut launch.environment, options.environment.clone());
                launch.environment.extend(added);
                Ok(launch)
            }
            Ok(Printed::Refusal { error_code, reason }) => Err(Problem::new(&error_code, reason)),
            Err(_) => Err(self.not_run(&io::Error::other(String::from_utf8_lossy(&output.stderr)))),
        }
    }
}
