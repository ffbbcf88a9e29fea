//! Telling the person once of each thing that needs them.

use std::collections::HashSet;
use std::process::{Command, Stdio};
use std::thread;

use super::overview::{Notice, Overview};

pub struct Notifier {
    command: Option<String>,
    told: HashSet<Notice>,
}

impl Notifier {
    pub fn new(command: Option<String>) -> Self {
        Self { command, told: HashSet::new() }
    }

    /// Runs the user's command for each notice that is new, and returns those.
    pub fn announce(&mut self, overview: &Overview) -> Vec<Notice> {
        let mut notices = overview.notices();
        let earlier = std::mem::replace(&mut self.told, notices.iter().cloned().collect());
        notices.retain(|notice| !earlier.contains(notice));
        for (script, notice) in
            self.command.iter().flat_map(|it| notices.iter().map(move |notice| (it, notice)))
        {
            // The notice goes in variables, so that none of it is read as shell.
            let mut command = Command::new("/bin/sh");
            command
                .args(["-c", script])
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            command.env("PEERAGE_NOTICE", &notice.text).env("PEERAGE_NOTICE_REASON", notice.reason);
            command
                .env("PEERAGE_NOTICE_AGENT", &notice.agent_id)
                .env("PEERAGE_NOTICE_GOAL", &notice.goal_id);
            if let Ok(mut running) = command.spawn() {
                thread::spawn(move || running.wait());
            }
        }
        notices
    }
}
