//! A file that an agent watches for prompts, one JSON line each.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, process, thread};

use nix::fcntl::OFlag;
use peerage_host::HandoverOutcome;
use peerage_providers::process::identify;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::channel::{self, Offer};
use super::facts;
use crate::client::Client;
use crate::wire::{self, ChannelRole};
use crate::{agents, files};

/// How `run` tells the agent's hook of the file.
pub const VARIABLE: &str = "PEERAGE_INPUT_FILE";
const PREFIX: &str = "input-";
const POLL: Duration = Duration::from_millis(200);

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InputFile {
    /// One message, with `{text}`.
    line: Value,
    /// The event by which the agent is known to watch. Its hook makes the file.
    opened_by: String,
}

/// A name for this launch's file. Those of launches that have ended go, as they hold messages.
pub fn new_path(folder: &Path) -> PathBuf {
    let owner = |path: &Path| {
        path.file_name()?.to_str()?.strip_prefix(PREFIX)?.split('-').next()?.parse().ok()
    };
    for path in files::with_extension(folder, "jsonl") {
        if owner(&path).is_some_and(|pid| identify(pid).is_none()) {
            let _ = fs::remove_file(path);
        }
    }
    folder.join(format!("{PREFIX}{}-{}.jsonl", process::id(), agents::new_uuid()))
}

impl InputFile {
    pub fn make_at(&self, event: &str) {
        if let Some(path) = env::var_os(VARIABLE).filter(|_| event == self.opened_by) {
            let _ = OpenOptions::new().write(true).create_new(true).mode(0o600).open(path);
        }
    }

    pub fn serve(&self, client: &Client, path: &Path) -> ! {
        while !path.exists() {
            thread::sleep(POLL);
        }
        channel::serve(client, ChannelRole::Lasting, |offer| {
            let cause = |error| format!("its input file {}: {error}", path.display());
            offer.answer(match self.prepare(path, &offer) {
                Err(error) => HandoverOutcome::Unavailable(cause(error)),
                Ok((mut file, line)) => match file.write_all(&line) {
                    Ok(()) => HandoverOutcome::Taken,
                    Err(error) => HandoverOutcome::Uncertain(cause(error)),
                },
            });
        })
    }

    fn prepare(&self, path: &Path, offer: &Offer) -> io::Result<(File, Vec<u8>)> {
        if offer.has_expired() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let line = facts::fill_value(&self.line, &json!({"text": offer.prompt.text}));
        let line = line.ok_or_else(|| io::Error::other("its profile's `line` is not valid"))?;
        let file = files::open_regular(path, OpenOptions::new().append(true), OFlag::O_NOFOLLOW)?;
        Ok((file, wire::line(&line)))
    }
}
