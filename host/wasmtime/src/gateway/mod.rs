//! peerage's tools, hooks and commands for a host's own agents. See [`Driver::serve`](crate::Driver::serve).

mod joining;
mod launch;
mod pipe;
pub mod protocol;

use std::io;
use std::path::PathBuf;
use std::process::Command;

pub use self::joining::JoinOptions;
pub use self::launch::{Launch, LaunchOptions};
pub(crate) use self::pipe::{Heard, Pipe};
use crate::Problem;

/// The child process through which agents reach a host: `peerage host serve`.
#[derive(Debug, Clone)]
pub struct Gateway {
    /// A folder that no other host and no daemon uses. Agents find a restarted host there again.
    pub folder: PathBuf,
    /// The `peerage` command.
    pub program: PathBuf,
}

impl Gateway {
    /// With the `peerage` that is on the `PATH`.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), program: "peerage".into() }
    }

    /// `peerage host STEP FOLDER`.
    fn command(&self, step: &str) -> Result<Command, Problem> {
        let absolute = |path| std::path::absolute(path).map_err(|error| self.not_run(&error));
        let is_name = self.program.components().count() == 1;
        let mut command =
            Command::new(if is_name { self.program.clone() } else { absolute(&self.program)? });
        command.args(["--format", "json", "host", step]).arg(absolute(&self.folder)?);
        Ok(command)
    }

    fn not_run(&self, cause: &io::Error) -> Problem {
        let reason = format!(
            "`{} host` did not run: {cause}; install the `peerage` command of this library's \
             release, or give its path as `program`",
            self.program.display()
        );
        Problem::new("gateway_failed", reason)
    }
}
