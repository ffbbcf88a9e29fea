//! `host`: what `run` and the daemon do for an agent, for one that runs in an embedding host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use peerage_host::Problem;
use peerage_providers::launch::{Launch, LaunchError, find_program};
use peerage_providers::process::{self, MARKER, embedded};
use serde_json::json;

use super::recognise::Profiles;
use super::run::{NO_PROFILE, identify};
use crate::agents::{self, Duties, Equipped};
use crate::arguments::{Host, HostedAgent};
use crate::client::Client;
use crate::home::{self, Home};
use crate::own_path;
use crate::report::{self, Report};
use crate::show::safe;

/// How long an agent is held back for its binding. Hooks that ran before that would be refused.
const BIND_PATIENCE: Duration = Duration::from_secs(30);
const MIN_PAUSE: Duration = Duration::from_millis(10);
const AGENT_CHECK: Duration = Duration::from_secs(1);

pub fn perform(step: Host) -> Result<Report, Problem> {
    let client = |folder: &Path| {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        Client::new(Home::at(folder), None).passive()
    };
    match step {
        Host::Serve { folder, protocol } => {
            peerage_daemon::gateway::serve(&client(&folder).home, protocol)
        }
        Host::Launch { agent, kind, bare } => launch(&client(&agent.folder), agent, kind, bare),
        Host::Exec { agent, duties } => Err(exec(&client(&agent.folder), &agent, duties)),
        Host::Attend { folder, pid, duties } => attend(&client(&folder), pid, &duties),
    }
}

pub fn has_no_daemon(home: &Home) -> Problem {
    let reason = format!(
        "{} belongs to a program that embeds peerage, and has no daemon; start or stop that program",
        home.path().display()
    );
    Problem::new("operator_only", reason)
}

fn variables(home: &Home, agent: &str) -> Vec<(OsString, OsString)> {
    let folder = |name: &str| (name.into(), home.path().into());
    vec![(MARKER.into(), agent.into()), folder(home::VARIABLE), folder(embedded::VARIABLE)]
}

fn launch(
    client: &Client,
    HostedAgent { agent, command, .. }: HostedAgent,
    kind: Option<String>,
    bare: bool,
) -> Result<Report, Problem> {
    let home = &client.home;
    if !home.is_hosts() {
        return Err(home.host_not_running());
    }
    check_program(&command[0])?;
    let (kind, recognised) = identify(&mut Profiles::Daemon(client), kind, &command)?;
    let environment = variables(home, &agent);
    let mut launch = Launch { command, environment, socket_folder: home.sockets() };
    let Equipped { mut warnings, duties, .. } = recognised
        .map(|recognised| agents::equip(home, &recognised, bare, None, &mut launch))
        .unwrap_or_default();
    warnings.extend(kind.is_none().then(|| NO_PROFILE.to_owned()));

    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let words: Vec<_> = launch.command.iter().map(text).collect();
    let environment: BTreeMap<_, _> =
        launch.environment.iter().map(|(name, value)| (text(name), text(value))).collect();
    let files = named_files(home, &words.iter().chain(environment.values()).collect::<Vec<_>>());
    let start = [agents::installed_path(), "host".into(), "exec".into(), home.path().into()];
    let mut command: Vec<_> = start.iter().map(|it| it.to_string_lossy().into_owned()).collect();
    command.push(format!("--agent={agent}"));
    command.extend(duties.handed_on().map(|duties| format!("--duties={duties}")));
    command.extend(["--".to_owned()].into_iter().chain(words));

    let line = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
    let launch = peerage_host::gateway::Launch { kind, command, environment, files, warnings };
    Ok(Report::new(json!(launch), safe(&line)))
}

fn check_program(program: &OsString) -> Result<(), Problem> {
    let exists = match program.as_encoded_bytes().contains(&b'/') {
        true => Path::new(program).exists(),
        false => find_program(program, env::var_os("PATH").as_deref()).is_some(),
    };
    let missing = || LaunchError::NotFound(program.to_string_lossy().into_owned()).to_string();
    exists.then_some(()).ok_or_else(|| Problem::new("command_not_found", missing()))
}

/// The files and folders for launches that these words name.
fn named_files(home: &Home, words: &[&String]) -> Vec<PathBuf> {
    let all = fs::read_dir(home.launch_files()).into_iter().flatten().flatten().map(|it| it.path());
    all.filter(|path| path.to_str().is_some_and(|it| words.iter().any(|word| word.contains(it))))
        .collect()
}

/// The agent takes this process's place, so the host binds and watches the very pid that it started.
fn exec(client: &Client, agent: &HostedAgent, duties: Option<String>) -> Problem {
    if let Err(error) = embedded::mark_self() {
        let risk = "a daemon could take its orphans for the operator";
        report::warn(&format!("{risk}, since its limit on file locks cannot be set: {error}"));
    }
    if !is_bound_in_time(client) {
        report::warn(&format!("its host has not bound {}, which starts all the same", agent.agent));
    }
    let variables = variables(&client.home, &agent.agent);
    if let Some(duties) = duties {
        let mut attendant = Command::new(own_path());
        attendant.args(["host", "attend"]).arg(client.home.path());
        attendant.args([std::process::id().to_string(), duties]).envs(variables.clone());
        attendant.process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        // It may be what keeps messages from an agent whose user wants none.
        if let Err(error) = attendant.spawn() {
            return Problem::new("launch_failed", format!("cannot start its attendant: {error}"));
        }
    }
    let cause = Command::new(&agent.command[0]).args(&agent.command[1..]).envs(variables).exec();
    let program = agent.command[0].to_string_lossy().into_owned();
    Problem::new("launch_failed", LaunchError::Failed { program, cause }.to_string())
}

fn is_bound_in_time(client: &Client) -> bool {
    let began = Instant::now();
    while began.elapsed() < BIND_PATIENCE {
        if client.caller_info().is_ok_and(|it| it.agent.is_some()) {
            return true;
        }
        thread::sleep(MIN_PAUSE.max(began.elapsed() / 10));
    }
    false
}

fn attend(client: &Client, pid: u32, duties: &str) -> Result<Report, Problem> {
    let agent = process::identify(pid);
    Duties::taken_over(&client.home, duties)?.prepare(client).0.now();
    while agent.is_some() && process::identify(pid) == agent {
        thread::sleep(AGENT_CHECK);
    }
    Ok(Report::default())
}
