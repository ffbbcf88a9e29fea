//! `run` and `bind`: tying a name to a process.

use std::cell::RefCell;
use std::thread;

use peerage_host::{Address, Problem, Request};
use peerage_providers::launch::{self, Launch, LaunchError, Placement};
use peerage_providers::process::MARKER;
use serde_json::json;

use super::attend::attend;
use super::registry::{addressed, enrol};
use crate::agents;
use crate::arguments::Run;
use crate::client::Client;
use crate::home;
use crate::report::{self, Report};
use crate::show::safe;
use crate::wire::Errand;

/// The program is among the first words of a command, after such as `npx -y`.
const PROGRAM_WORDS: usize = 8;

fn address(client: &Client, name: &str) -> Result<Address, Problem> {
    Ok(crate::call!(client, Request::Explain { agent: name.to_owned() } => Explanation)?.agent)
}

fn checked_kind(client: &Client, kind: Option<String>) -> Result<Option<String>, Problem> {
    let Some(kind) = kind.map(|kind| kind.to_lowercase()) else { return Ok(None) };
    let kinds = client.standing()?.kinds;
    if kinds.contains(&kind) {
        return Ok(Some(kind));
    }
    let reason = format!(
        "no profile has the kind `{kind}`; use one of {}, or leave --kind out for delivery by inbox only",
        kinds.join(", ")
    );
    Err(Problem::new("unknown_kind", reason))
}

fn guess(client: &Client, commands: Vec<Vec<String>>) -> Result<Vec<Option<String>>, Problem> {
    client.ask(Errand::GuessKinds(commands))
}

fn bind_at(
    client: &Client,
    agent: Address,
    kind: Option<String>,
    at: Placement,
) -> Result<(), Problem> {
    client.call(Request::Bind { binding: at.binding(agent, kind) }).map(drop)
}

pub fn run(client: &Client, options: Run) -> Result<Report, Problem> {
    let given_kind = checked_kind(client, options.kind)?;
    let agent = match addressed(client, &options.agent.name) {
        (client, name) if options.register => enrol(&client, name)?,
        _ => {
            address(client, &options.agent.name).map_err(|problem| match problem.code.as_str() {
                "goal_not_registered" | "agent_not_registered" => {
                    Problem { reason: format!("{} (or add --register)", problem.reason), ..problem }
                }
                _ => problem,
            })?
        }
    };
    let words: Vec<_> =
        options.command.iter().map(|word| word.to_string_lossy().into_owned()).collect();
    let starts = (1..=words.len().min(PROGRAM_WORDS)).map(|length| words[..length].to_vec());
    let guesses = guess(client, starts.collect())?;
    let program = guesses.into_iter().enumerate().find_map(|(at, kind)| Some((at, kind?)));
    let kind = given_kind.or_else(|| program.clone().map(|(_, kind)| kind));

    let mut launch = Launch {
        command: options.command,
        environment: vec![
            (MARKER.into(), format!("{}/{}", agent.goal, agent.agent).into()),
            (home::VARIABLE.into(), client.home.path().into()),
        ],
        socket_folder: client.home.sockets(),
    };
    // Inside a shell's command string there is no place to add an argument.
    let is_own_word =
        |at: usize| at == 0 || !words[at - 1].ends_with('c') || !words[at - 1].starts_with('-');
    if let Some((at, guessed)) = program.filter(|(at, _)| !options.bare && is_own_word(*at)) {
        agents::equip(&client.home, &guessed, at, &mut launch)?;
    }
    if kind.is_none() {
        report::warn(
            "no profile describes this program, so its messages wait in `peerage inbox`; see --kind",
        );
    }

    let refusal = RefCell::new(None);
    let ended = launch::run(launch, |placement| {
        let binding = placement.binding(agent, kind);
        (client.call(Request::Bind { binding: binding.clone() }))
            .map_err(|problem| refusal.borrow_mut().insert(problem).reason.clone())?;
        let client = client.clone();
        thread::spawn(move || attend(&client, &binding));
        Ok(())
    });
    match ended {
        Ok(status) => launch::exit_like(status),
        Err(error) => Err(refusal.take().unwrap_or_else(|| {
            let code = if matches!(error, LaunchError::NotFound(_)) {
                "command_not_found"
            } else {
                "launch_failed"
            };
            Problem::new(code, error.to_string())
        })),
    }
}

pub fn bind(
    client: &Client,
    name: &str,
    location: &str,
    kind: Option<String>,
) -> Result<Report, Problem> {
    let agent = address(client, name)?;
    let kind_of = |command: &[String]| guess(client, vec![command.to_vec()]).ok()?.pop()?;
    let placement = peerage_providers::locate(location, &|command| kind_of(command).is_some())
        .map_err(|cause| Problem::new("location_not_found", cause))?;
    let pid = placement.process.pid;
    let kind =
        checked_kind(client, kind)?.or_else(|| kind_of(&peerage_providers::process::command(pid)));
    let members = json!({
        "goal_id": agent.goal,
        "agent_id": agent.agent,
        "kind": kind,
        "provider": placement.provider,
        "provider_session_ref": placement.session_ref,
        "pid": pid,
    });
    let reading = kind.as_ref().map_or(
        "No profile describes it, so its messages wait in its inbox; see --kind.".to_owned(),
        |kind| format!("Its screen is read as {kind}'s."),
    );
    let text = format!("{} is process {pid} in {}. {reading}", agent.agent, placement.session_ref);
    bind_at(client, agent, kind, placement)?;
    Ok(Report::new(members, safe(&text)))
}
