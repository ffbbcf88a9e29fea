//! `start`: opening a pane beside the operator, with an agent in it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use peerage_host::{Address, Explanation, Liveness, Problem};
use peerage_providers::Provider;
use peerage_providers::launch::{LaunchError, find_program};
use peerage_providers::panes::{self, NewPane};
use serde_json::json;

use super::handshake::{Bound, Handshake, Order, pane_failed};
use super::{LastLaunch, explain, worktree};
use crate::agents::installed_path;
use crate::arguments::Start;
use crate::client::Client;
use crate::commands::links::require_not_elsewhere;
use crate::commands::registry::{addressed, enrol};
use crate::commands::run::checked_kind;
use crate::home;
use crate::report::{self, Report};
use crate::show::{self, safe};

/// What one agent is to run.
struct Plan {
    command: Vec<OsString>,
    folder: PathBuf,
    kind: Option<String>,
    bare: bool,
    /// The one to resume.
    conversation: Option<String>,
}

pub fn start(client: &Client, mut options: Start) -> Result<Report, Problem> {
    client.as_operator()?;
    let names = super::listed(&options.names)?;
    options.kind = checked_kind(client, options.kind)?;
    let provider = panes::around(std::process::id()).ok_or_else(|| no_panes(&names.names))?;
    // All are opened before any is waited for, so that they start side by side.
    let open = |name: &String| {
        let (agent, plan) = prepare(client, name, &options)?;
        LastLaunch::clear_pane(&client.home, &agent);
        open_pane(client, provider.as_ref(), &agent, plan, options.fresh)
    };
    let opened: Vec<_> = names.names.iter().map(open).collect();
    super::together(&names, opened.into_iter().map(|it| it?.outcome().map(told)).collect())
}

fn no_panes(names: &[String]) -> Problem {
    let name = names.first().map_or("NAME", String::as_str);
    let reason = format!(
        "peerage can open a pane only from inside tmux, Herdr, Neovim, Zellij or kitty; start one \
         of those, or open a terminal yourself and run `peerage run --register {name} -- COMMAND`"
    );
    Problem::new("no_panes", reason)
}

/// Nothing is registered or made for a start that is sure to fail.
fn prepare(client: &Client, name: &str, options: &Start) -> Result<(Address, Plan), Problem> {
    let given = (!options.command.is_empty()).then(|| options.command.clone());
    let kinds_own = options.kind.as_ref().map(|kind| vec![kind.into()]);
    let here = |command| Plan::here(command, options);
    let known = match (explain(client, name), given.clone().or(kinds_own.clone())) {
        (Ok(known), None) => known,
        (Err(problem), None) => return Err(with_advice(problem, name)),
        (known, Some(command)) => {
            if given.is_some() || known.is_err() {
                here(command)?.check(name, options)?;
            }
            let (client, name) = addressed(client, name);
            let Address { goal, agent } = enrol(&client, name)?;
            explain(&client, &format!("{goal}/{agent}"))?
        }
    };
    require_stopped(&known, name)?;
    let mut plan = match given {
        Some(command) => here(command)?,
        None => match (Plan::as_last(client, &known, options)?, kinds_own) {
            (Some(plan), _) => plan,
            (None, Some(command)) => here(command)?,
            (None, None) => return Err(no_last_command(name)),
        },
    };
    plan.check(name, options)?;
    if options.worktree {
        plan.move_to(worktree::enter(&plan.folder, &known.agent.agent)?);
    }
    Ok((known.agent, plan))
}

fn with_advice(problem: Problem, name: &str) -> Problem {
    match problem.code.as_str() {
        "goal_not_registered" | "agent_not_registered" => {
            let reason = format!(
                "{} (or, for a new one: `peerage start {name} -- COMMAND`)",
                problem.reason
            );
            Problem { reason, ..problem }
        }
        _ => problem,
    }
}

fn no_last_command(name: &str) -> Problem {
    let reason = format!("{name} has no last command; give one: `peerage start {name} -- COMMAND`");
    Problem::new("no_last_command", reason)
}

fn require_stopped(known: &Explanation, name: &str) -> Result<(), Problem> {
    // As with `run`, a machine that is silent keeps no name from being used.
    if known.presence.as_ref().is_some_and(|it| it.liveness != Liveness::Unreachable) {
        require_not_elsewhere(known, "stop it there first, or choose another name")?;
    }
    let Some(binding) = &known.binding else { return Ok(()) };
    let reason = format!(
        "{name} is running already, in {}; `peerage focus {name}` goes there, and `peerage stop \
         {name}` ends it",
        binding.session_ref
    );
    Err(Problem::new("agent_already_running", reason))
}

impl Plan {
    fn here(command: Vec<OsString>, options: &Start) -> Result<Self, Problem> {
        let gone = |_| Problem::new("no_folder", "the current folder is gone; change to another");
        let folder = env::current_dir().map_err(gone)?;
        Ok(Self { command, folder, kind: options.kind.clone(), bare: false, conversation: None })
    }

    /// None if it never ran, or last ran as another kind than is now asked for.
    fn as_last(
        client: &Client,
        known: &Explanation,
        options: &Start,
    ) -> Result<Option<Self>, Problem> {
        let last = LastLaunch::read(&client.home, &known.agent)?;
        let fits = |last: &LastLaunch| {
            last.kind.is_none() || options.kind.is_none() || last.kind == options.kind
        };
        let conversation = show::detail(&known.details, "conversation").filter(|_| !options.fresh);
        Ok(last.filter(fits).map(|last| Self {
            command: last.command(),
            folder: last.folder(),
            kind: options.kind.clone().or(last.kind),
            bare: last.bare,
            conversation: conversation.map(str::to_owned),
        }))
    }

    fn check(&self, name: &str, options: &Start) -> Result<(), Problem> {
        if !self.folder.is_dir() {
            let reason = format!(
                "{name} last ran in {}, which is gone; go to the folder that you want, and run \
                 `peerage start {name} -- COMMAND`",
                self.folder.display()
            );
            return Err(Problem::new("folder_missing", reason));
        }
        let program = self.command.first().ok_or_else(|| no_last_command(name))?;
        let is_found = match is_path(program) {
            true => self.folder.join(program).exists(),
            false => find_program(program, env::var_os("PATH").as_deref()).is_some(),
        };
        if !is_found {
            let error = LaunchError::NotFound(program.to_string_lossy().into_owned());
            return Err(Problem::new("command_not_found", error.to_string()));
        }
        if options.worktree { worktree::check(&self.folder) } else { Ok(()) }
    }

    fn move_to(&mut self, folder: PathBuf) {
        // A program that git does not track is only in the folder where it was named.
        let is_left_behind = |it: &&mut OsString| is_path(it) && !folder.join(&**it).exists();
        if let Some(program) = self.command.first_mut().filter(is_left_behind) {
            *program = self.folder.join(&*program).into();
        }
        // Agents keep their conversations by folder.
        self.conversation.take_if(|_| folder != self.folder);
        self.folder = folder;
    }

    fn order(self, client: &Client, agent: &Address, socket: &Path, fresh: bool) -> Order {
        let mut arguments: Vec<OsString> = vec!["run".into(), "--report-to".into(), socket.into()];
        arguments.extend(self.kind.map(|kind| format!("--kind={kind}").into()));
        arguments.extend(self.conversation.map(|id| format!("--resume={id}").into()));
        arguments.extend(self.bare.then(|| "--bare".into()));
        arguments.extend(fresh.then(|| "--fresh".into()));
        arguments.extend([format!("{}/{}", agent.goal, agent.agent).into(), "--".into()]);
        arguments.extend(self.command);
        let own_home = (home::VARIABLE.into(), client.home.path().into());
        let environment = env::vars_os().chain([own_home]).collect();
        Order { arguments, folder: self.folder.into(), environment }
    }
}

fn is_path(program: &OsString) -> bool {
    program.as_encoded_bytes().contains(&b'/')
}

fn open_pane(
    client: &Client,
    provider: &dyn Provider,
    agent: &Address,
    plan: Plan,
    fresh: bool,
) -> Result<Handshake, Problem> {
    let mut handshake = Handshake::listen(&client.home)?;
    let text = |path: &Path| {
        let cause = || format!("the path {} is not UTF-8; move it", path.display());
        path.to_str().map(str::to_owned).ok_or_else(|| pane_failed(&cause()))
    };
    let command =
        vec![text(&installed_path())?, "in-pane".into(), "begin".into(), text(&handshake.socket)?];
    let pane = NewPane { title: agent.agent.clone(), command };
    provider.open(&pane).map_err(|cause| pane_failed(&format!("no pane was opened: {cause}")))?;
    handshake.give(&plan.order(client, agent, &handshake.socket, fresh))?;
    Ok(handshake)
}

fn told(Bound { binding, conversation, warnings }: Bound) -> Report {
    let Address { goal, agent } = &binding.agent;
    warnings.iter().for_each(|warning| report::warn(&format!("{agent}: {warning}")));
    let verb = if conversation.is_some() { "resumes its conversation" } else { "has started" };
    let text = format!("{agent} {verb} in {}, in {}", binding.session_ref, binding.folder);
    let members = json!({
        "goal_id": goal,
        "agent_id": agent,
        "kind": binding.kind,
        "provider": binding.provider,
        "provider_session_ref": binding.session_ref,
        "pid": binding.process.pid,
        "folder": binding.folder,
        "conversation": conversation,
    });
    Report::new(members, safe(&text))
}
