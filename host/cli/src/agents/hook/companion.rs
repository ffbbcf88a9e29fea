//! A hook that stays for as long as its agent does, to serve its socket and follow its journal.

use std::fs::{self, File};
use std::path::Path;
use std::thread;
use std::time::Duration;

use peerage_host::{Process, TurnReport};
use peerage_providers::process;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::journal::{self, Tail};
use super::reporter::Reporter;
use super::rules::{self, RECORD};
use crate::agents::definition::Integration;
use crate::client::Client;
use crate::{files, home, wire};

/// How often it sees whether its agent still runs, and in which conversation.
const CHECK: Duration = Duration::from_secs(1);
/// How often a journal that does not exist yet is sought.
const SEARCH: Duration = Duration::from_millis(200);
const SHELLS: [&str; 6] = ["ash", "bash", "dash", "fish", "sh", "zsh"];

/// The journal to follow.
#[derive(Clone, Serialize, Deserialize)]
pub struct Assignment {
    pub pattern: String,
    /// How much of it is old.
    pub from: u64,
}

impl Assignment {
    pub fn from_its_end(pattern: String) -> Self {
        let found = journal::find(&pattern).and_then(|it| it.metadata().ok());
        Self { from: found.map_or(0, |it| it.len()), pattern }
    }
}

/// An agent has one companion. A later hook only tells that one of the new conversation.
pub fn stay(client: &Client, integration: &Integration, mut facts: Value) {
    let Some(agent) = agent_process() else { return };
    let name = format!("companion-{}-{}", agent.pid, agent.started);
    let lock_path = client.home.sockets().join(name);
    let orders = lock_path.with_extension("json");
    let Ok(lock) = home::open_lock(&lock_path) else { return };
    facts["agent_pid"] = agent.pid.into();
    if let Some(pattern) = integration.journal.as_ref().and_then(|it| it.pattern(&facts)) {
        let _ = files::replace_unsynced(&orders, &wire::line(&Assignment::from_its_end(pattern)));
    }
    if File::try_lock(&lock).is_err() {
        return;
    }
    if let Some(socket) = integration.socket.clone() {
        let client = client.clone();
        thread::spawn(move || socket.find(&facts, agent.pid).map(|inlet| inlet.serve(&client)));
    }
    let reporter = Reporter::start(client);
    let report = |report| drop(reporter.queue.send(report));
    follow(integration, report, || {
        let is_running = process::identify(agent.pid) == Some(agent);
        is_running.then(|| read_assignment(&orders))
    });
    let _ = [orders, lock_path].map(fs::remove_file);
    reporter.finish();
}

fn read_assignment(path: &Path) -> Option<Assignment> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

/// The nearest process above this one that is not the hook's shell.
fn agent_process() -> Option<Process> {
    let is_shell = |command: &[String]| {
        let program = command.first().and_then(|it| Path::new(it).file_name()?.to_str());
        program.is_some_and(|it| SHELLS.contains(&it))
            && command.get(1).is_some_and(|it| is_script_option(it))
    };
    let mut above = process::lineage(std::process::id()).ancestors.into_iter().skip(1);
    above.find(|ancestor| !is_shell(&ancestor.command)).map(|ancestor| ancestor.process)
}

fn is_script_option(word: &str) -> bool {
    word.starts_with('-') && word.ends_with('c')
}

/// Reports on the journal that `assigned` names, until that gives none.
pub fn follow(
    integration: &Integration,
    send: impl Fn(TurnReport),
    assigned: impl Fn() -> Option<Option<Assignment>>,
) {
    let mut followed: Option<(String, Tail)> = None;
    let mut pause = SEARCH;
    while let Some(assignment) = assigned() {
        if let Some((journal, Assignment { pattern, from })) =
            integration.journal.as_ref().zip(assignment)
            && followed.as_ref().is_none_or(|(known, _)| *known != pattern)
        {
            let path = journal::find(&pattern);
            followed = path.and_then(|path| Some((pattern, Tail::open(journal, &path, from)?)));
        }
        let Some((_, tail)) = &mut followed else {
            thread::sleep(pause);
            pause = CHECK.min(pause + SEARCH / 100);
            continue;
        };
        pause = SEARCH;
        for record in tail.next(CHECK) {
            let rule = rules::deciding(&integration.rules, RECORD, &record);
            if let Some(report) = rule.and_then(|rule| rule.report(&integration.ids, &record)) {
                send(report);
            }
        }
    }
}
