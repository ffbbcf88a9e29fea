//! Running LoopX's status command.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

use peerage_host::Problem;
use serde::{Deserialize, Serialize};

use crate::files;

const PATIENCE: Duration = Duration::from_secs(60);

/// LoopX as `init` found it. The daemon has no environment of its own to find it with.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Program {
    path: PathBuf,
    environment: BTreeMap<String, String>,
}

impl Program {
    pub fn find() -> Result<Self, Problem> {
        let path = crate::on_path("loopx").ok_or_else(|| {
            failed("loopx is not on the PATH; install it, or follow a file with --registry".into())
        })?;
        let variables = env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let is_needed = |name: &str| {
            ["PATH", "HOME", "LANG", "TMPDIR"].contains(&name)
                || ["LOOPX_", "XDG_", "PYTHON"].iter().any(|start| name.starts_with(start))
        };
        Ok(Self { path, environment: variables.filter(|(name, _)| is_needed(name)).collect() })
    }

    /// Its output. LoopX exits with an error over a goal's health too, so the component judges it.
    pub fn status(&self, goal: &str, folder: &Path) -> Result<Vec<u8>, Problem> {
        let command = format!("`loopx --format json status --goal-id {goal}`");
        let mut child = Command::new(&self.path)
            .args(["--format", "json", "status", "--goal-id", goal])
            .current_dir(folder)
            .env_clear()
            .envs(&self.environment)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| failed(format!("{command} cannot be run: {error}; run init again")))?;
        let (done, output) = mpsc::channel();
        let stdout = child.stdout.take();
        thread::spawn(move || {
            let mut bytes = Vec::new();
            stdout.map(|stdout| stdout.take(files::SNAPSHOT_BYTES).read_to_end(&mut bytes));
            done.send(bytes)
        });
        let output = output.recv_timeout(PATIENCE);
        let _ = child.kill();
        let _ = child.wait();
        let cause = match output {
            Ok(bytes) if !bytes.is_empty() => return Ok(bytes),
            Ok(_) => "printed nothing".to_owned(),
            Err(_) => format!("took over {} s", PATIENCE.as_secs()),
        };
        Err(failed(format!("{command} {cause}; run it in {} to see why", folder.display())))
    }
}

fn failed(reason: String) -> Problem {
    Problem::new("loopx_failed", reason)
}
