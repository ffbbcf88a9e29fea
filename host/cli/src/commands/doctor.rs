//! `doctor`: each finding, with its remedy.

use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use peerage_host::{Page, Problem, Request, Summary, Verification};
use serde::Serialize;
use serde_json::json;

use crate::agents::{self, AwaitedTools, Definition, Feature};
use crate::client::Client;
use crate::home::Home;
use crate::report::{Exit, Report};
use crate::show::listing::{Listing, Row};
use crate::show::{BAD, FAINT, GOOD, WARN, counted, paint, safe};
use crate::wire::{Diagnosis, Operation};
use crate::{call, on_path};

const VERSION_PATIENCE: Duration = Duration::from_secs(5);
const DAMAGED_RECORDS_NAMED: usize = 5;
const OLDEST_TMUX: (u32, u32) = (3, 3);

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Level {
    Ok,
    Note,
    Fault,
}

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    detail: String,
    remedy: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn ok(&mut self, check: &'static str, detail: impl Into<String>) {
        self.0.push(Finding { check, level: Level::Ok, detail: detail.into(), remedy: None });
    }

    fn add(
        &mut self,
        check: &'static str,
        level: Level,
        detail: impl Into<String>,
        remedy: impl Into<String>,
    ) {
        self.0.push(Finding { check, level, detail: detail.into(), remedy: Some(remedy.into()) });
    }

    /// A problem's reason is its cause, a semicolon and the next step.
    fn problem(&mut self, check: &'static str, level: Level, problem: &Problem) {
        let (cause, remedy) =
            problem.reason.rsplit_once("; ").unwrap_or((&problem.reason, "correct it"));
        self.add(check, level, cause, remedy);
    }

    fn fault(&mut self, check: &'static str, problem: &Problem) {
        self.problem(check, Level::Fault, problem);
    }
}

pub fn examine(client: &Client) -> Report {
    let mut findings = Findings::default();
    if let Err(problem) = examine_daemon(client, &mut findings) {
        let check = if problem.code.starts_with("store_") { "store" } else { "daemon" };
        findings.fault(check, &problem);
    }
    if client.home.log().is_file() {
        findings.ok("log", format!("the daemon's log is {}", client.home.log().display()));
    }
    examine_programs(&mut findings);
    agents::built_in_kinds().for_each(|kind| examine_setup(&mut findings, &client.home, kind));

    let mut text = String::new();
    for Finding { check, level, detail, remedy } in &findings.0 {
        let mark = match level {
            Level::Ok => paint(GOOD, "ok   "),
            Level::Note => paint(WARN, "note "),
            Level::Fault => paint(BAD, "fault"),
        };
        text += &format!("{mark} {check:9} {}\n", safe(detail));
        text.extend(
            remedy
                .iter()
                .map(|it| format!("{:16}{}\n", "", paint(FAINT, format_args!("→ {}", safe(it))))),
        );
    }
    let report = Report::new(json!({"findings": findings.0}), text);
    match findings.0.iter().filter(|finding| finding.level == Level::Fault).count() {
        0 => report,
        faults => report.ending(
            Exit::Failed,
            "faults_found",
            &format!("{}; see `findings`", counted(faults, "fault")),
        ),
    }
}

fn examine_daemon(client: &Client, findings: &mut Findings) -> Result<(), Problem> {
    let greeting = client.connect()?.greeting;
    findings.ok("daemon", format!("pid {}, peerage {}", greeting.pid, greeting.version()));
    // A copy keeps its warnings to itself, and the findings say the same.
    let mut client = client.clone();
    client.caller.goal = None;
    let client = &client;
    let caller_info = client.as_operator()?;
    let Diagnosis { store, log, cache } = client.ask(Operation::Diagnose)?;
    match store.map_or_else(|| examine_store(client), Err) {
        Ok(()) => findings.ok("store", format!("{} is sound", client.home.store().display())),
        Err(problem) => findings.fault("store", &problem),
    }
    log.iter().for_each(|problem| findings.fault("log", problem));
    cache.iter().for_each(|problem| findings.problem("cache", Level::Note, problem));
    caller_info.troubles.iter().for_each(|trouble| findings.fault("files", trouble));
    examine_links(client, findings)?;
    let summary: Summary = client.query(Request::Overview)?;
    if summary.paused {
        findings.add("messages", Level::Note, "messaging is paused", "peerage messages resume");
    }
    for notice in &summary.notices {
        findings.problem("messages", Level::Note, &Problem::new(&notice.code, &notice.explanation));
    }
    if let unconfirmed @ 1.. = summary.unconfirmed as usize {
        let detail = format!("{} may not have arrived", counted(unconfirmed, "message"));
        findings.add(
            "messages",
            Level::Note,
            detail,
            "see `peerage messages status`, and look at their agents",
        );
    }
    if caller_info.goals.is_empty() {
        findings.add(
            "agents",
            Level::Note,
            "there is no goal yet",
            "peerage run --register NAME -- COMMAND",
        );
    }
    for goal in caller_info.goals {
        let mut client = client.clone();
        client.caller.goal = Some(goal.clone());
        let page = Page { cursor: None, size: Some(1000) };
        let mut listing = Listing::parse(&call!(client, Request::Directory { page } => Packet)?)?;
        // Each machine's doctor looks after its own.
        listing.rows.retain(|row| !row.remote);
        listing.rows.iter().for_each(|row| examine_agent(&goal, row, findings));
        let running = listing.rows.iter().filter(|row| row.presence.is_some());
        for name in running.map(|row| format!("{goal}/{}", row.agent_id)) {
            if AwaitedTools::of(&client.home, &name).is_open() {
                let detail = format!("{name} has not started peerage's tools");
                let remedy = "look at its own list of MCP servers, and at its policy or sandbox";
                findings.add("agents", Level::Note, detail, remedy);
            }
        }
    }
    Ok(())
}

fn examine_links(client: &Client, findings: &mut Findings) -> Result<(), Problem> {
    for link in super::link::findings(client)? {
        if link.faults.is_empty() {
            findings.ok("link", link.summary);
        }
        link.faults.iter().for_each(|problem| findings.fault("link", problem));
        link.notes.iter().for_each(|problem| findings.problem("link", Level::Note, problem));
    }
    Ok(())
}

/// SQLite checks the file, and the component each record in it.
fn examine_store(client: &Client) -> Result<(), Problem> {
    let store = client.home.store();
    peerage_daemon::server::check_store(&store)?;
    let (mut damaged, mut cursor) = (Vec::new(), None);
    loop {
        let page: Verification = client.query(Request::Verify { cursor })?;
        cursor = page.next_cursor;
        damaged.extend(page.damaged);
        if cursor.is_none() {
            break;
        }
    }
    if damaged.is_empty() {
        return Ok(());
    }
    let reason = format!(
        "{} has {} that cannot be read, such as {}; restore it from a backup, or move it aside to \
         start afresh",
        store.display(),
        counted(damaged.len(), "record"),
        damaged[..damaged.len().min(DAMAGED_RECORDS_NAMED)].join(", ")
    );
    Err(Problem::new("store_damaged", reason))
}

fn examine_agent(goal: &str, row: &Row, findings: &mut Findings) {
    let Some(presence) = &row.presence else { return };
    let (name, provider) = (format!("{goal}/{}", row.agent_id), &presence.provider);
    let has = |limit: &str| row.observation_limits.iter().any(|code| code == limit);
    if row.state() == "unreachable" {
        let detail = format!("{provider} does not answer for {name}");
        findings.add(
            "providers",
            Level::Fault,
            detail,
            format!("`peerage explain {name}` gives the cause"),
        );
    } else if has("no_profile") {
        let detail = format!("no profile describes {name}, so it must read its inbox");
        findings.add(
            "agents",
            Level::Note,
            detail,
            "start it with --kind, or write a profile (docs/profiles.md)",
        );
    } else if has("screen_not_recognised") && presence.basis == "screen" {
        let kind = row.kind.as_deref().unwrap_or_default();
        let version = agents::built_in_kinds()
            .find(|it| *it == kind)
            .and_then(|_| version_of(kind, "--version"));
        let version =
            version.map_or(String::new(), |it| format!("; the {kind} on the PATH is {it}"));
        let detail = format!("the screen of {name} is not recognised as {kind}'s{version}");
        let remedy = format!(
            "if it is at its prompt, mend the profile from `peerage explain {name} --capture` (docs/profiles.md)"
        );
        findings.add("agents", Level::Fault, detail, remedy);
    } else {
        findings.ok("agents", format!("{name} is {} in {provider}", row.state()));
    }
}

fn examine_programs(findings: &mut Findings) {
    findings.ok("providers", "pty is built in");
    if let Some(version) = version_of("tmux", "-V") {
        let mut numbers = version.split(|glyph: char| !glyph.is_ascii_digit()).flat_map(str::parse);
        match numbers.next().zip(numbers.next()) {
            Some(found) if found < OLDEST_TMUX => {
                findings.add("providers", Level::Fault, version, "upgrade to tmux 3.3 or later")
            }
            _ => findings.ok("providers", version),
        }
    }
}

fn examine_setup(findings: &mut Findings, home: &Home, name: &str) {
    let definition = match Definition::find(home, name) {
        Ok(definition) => definition.unwrap_or_default(),
        Err(problem) => return findings.fault("hooks", &problem),
    };
    let setup = format!("peerage setup {name}");
    let lack = match (definition.gives(Feature::Tools), definition.gives(Feature::Hooks)) {
        (true, true) => None,
        (true, false) => Some("gets tools from `peerage run`, and no hooks"),
        (false, true) => Some("gets hooks from `peerage run`, and no tools"),
        (false, false) => Some("has neither tools nor hooks"),
    };
    // There is nothing to advise for an agent that takes neither.
    if definition.setup.is_empty() && lack.is_some() {
        return;
    }
    match (agents::is_set_up(home, &definition), lack) {
        (Ok(Some(true)), _) => findings.ok("hooks", format!("{name} is set up")),
        (Ok(Some(false)), _) => {
            findings.add("hooks", Level::Note, format!("{name}'s set-up is out of date"), setup)
        }
        _ if on_path(name).is_none() => {}
        (Err(problem), _) => findings.fault("hooks", &problem),
        (Ok(None), Some(lack)) => {
            findings.add("hooks", Level::Note, format!("{name} {lack}"), setup)
        }
        (Ok(None), None) => {
            findings.ok("hooks", format!("{name} gets tools and hooks from `peerage run`"))
        }
    }
}

fn version_of(program: &str, flag: &'static str) -> Option<String> {
    let mut command = Command::new(on_path(program)?);
    let (done, output) = mpsc::channel();
    std::thread::spawn(move || done.send(command.arg(flag).stdin(Stdio::null()).output()));
    let output = output.recv_timeout(VERSION_PATIENCE).ok()?.ok()?;
    String::from_utf8_lossy(&output.stdout).lines().next().map(str::to_owned)
}
