//! The `notify` setting: telling the person of something that needs them.
//!
//! A `watch` that is open runs the command for its goal. For any other goal the daemon does.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, thread};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::home::{self, Home};
use crate::{files, wire};

/// What a command needs to reach the person's desktop or tmux. The daemon inherits none of it.
const DESKTOP_VARIABLES: [&str; 9] = [
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "HOME",
    "LANG",
    "PATH",
    "TMUX",
    "WAYLAND_DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
];
const DESKTOP_VERSION: u32 = 1;
const MAX_DESKTOP_BYTES: u64 = 1 << 20;

/// Something that only the person can settle.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Notice {
    pub goal_id: String,
    pub agent_id: String,
    pub reason: String,
    pub text: String,
}

impl From<&peerage_host::Notice> for Notice {
    fn from(notice: &peerage_host::Notice) -> Self {
        Self {
            goal_id: notice.agent.goal.clone(),
            agent_id: notice.agent.agent.clone(),
            reason: notice.code.clone(),
            text: notice.explanation.clone(),
        }
    }
}

impl Notice {
    /// Starts the user's command. The notice goes in variables, so that none of it is read as shell.
    pub fn announce(&self, script: &str, desktop: &Desktop) {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script]).envs(&desktop.variables);
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        command.env("PEERAGE_NOTICE", &self.text).env("PEERAGE_NOTICE_REASON", &self.reason);
        command
            .env("PEERAGE_NOTICE_AGENT", &self.agent_id)
            .env("PEERAGE_NOTICE_GOAL", &self.goal_id);
        if let Ok(mut running) = command.spawn() {
            let _ = thread::Builder::new().spawn(move || running.wait());
        }
    }
}

/// Where the person last started or bound an agent.
#[derive(Default, Serialize, Deserialize)]
pub struct Desktop {
    version: u32,
    variables: BTreeMap<String, String>,
}

impl Desktop {
    pub fn remember(home: &Home) {
        let set = |name: &&str| Some(((*name).to_owned(), env::var(name).ok()?));
        let variables = DESKTOP_VARIABLES.iter().filter_map(set).collect();
        let desktop = Self { version: DESKTOP_VERSION, variables };
        let _ = files::replace_unsynced(&Self::path(home), &wire::line(&desktop));
    }

    pub fn recall(home: &Home) -> Self {
        let bytes = files::read_regular(&Self::path(home), MAX_DESKTOP_BYTES).unwrap_or_default();
        let stored = serde_json::from_slice::<Self>(&bytes).ok();
        stored.filter(|it| it.version == DESKTOP_VERSION).unwrap_or_default()
    }

    fn path(home: &Home) -> PathBuf {
        home.sockets().join("desktop.json")
    }
}

/// Tells the daemon, for as long as the file is open, that this process announces a goal's notices.
pub fn take_over(home: &Home, goal: &str) -> Option<File> {
    home::open_lock(&watch_lock(home, goal)).ok().filter(|lock| lock.lock_shared().is_ok())
}

pub fn is_taken_over(home: &Home, goal: &str) -> bool {
    let path = watch_lock(home, goal);
    path.exists() && home::open_lock(&path).is_ok_and(|lock| lock.try_lock().is_err())
}

fn watch_lock(home: &Home, goal: &str) -> PathBuf {
    home.sockets().join(format!("watch-{:.16x}", Sha256::digest(goal)))
}
