//! `run` and `bind`: tying a name to a process.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::process::ExitStatus;
use std::sync::mpsc::{self, Sender};
use std::time::{Duration, Instant};
use std::{env, thread};

use peerage_daemon::notify::Desktop;
use peerage_host::{Address, Binding, Problem, Request};
use peerage_providers::launch::{self, Launch, LaunchError, Observers, Placement};
use peerage_providers::process::MARKER;
use serde_json::json;

use super::attend::{attend, report_exit};
use super::recognise::Profiles;
use super::registry::{addressed, enrol};
use super::team::{Bound, LastLaunch};
use crate::agents::{self, AwaitedTools, Equipped, Keys, Recognised, Resumed, Start};
use crate::arguments::Run;
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::home;
use crate::report::{self, Report};
use crate::show::safe;

/// How often an agent that started without a daemon tries to be bound.
const BIND_PAUSE: Duration = Duration::from_secs(2);
/// An agent that ends well sooner than this had no need of its tools, as with `--version`.
const SHORTEST_SESSION: Duration = Duration::from_secs(15);

pub(super) const NO_PROFILE: &str =
    "no profile describes this program, so its messages wait in `peerage inbox`; see --kind";

/// The name that an agent is to be bound to.
#[derive(Clone)]
struct Claim {
    client: Client,
    name: String,
    register: bool,
    /// These two are recorded, for `start`.
    command: Vec<OsString>,
    bare: bool,
}

impl Claim {
    fn address(&self) -> Result<Address, Problem> {
        if self.register {
            let (client, name) = addressed(&self.client, &self.name);
            return enrol(&client, name);
        }
        let found = address(&self.client, &self.name).inspect(|agent| self.warn_if_foreign(agent));
        found.map_err(|problem| match problem.code.as_str() {
            "goal_not_registered" | "agent_not_registered" => {
                Problem { reason: format!("{} (or add --register)", problem.reason), ..problem }
            }
            _ => problem,
        })
    }

    /// A bare name may be another project's, whose agents could then read this one's screen.
    fn warn_if_foreign(&self, Address { goal, agent }: &Address) {
        let Client { caller, shows_progress, .. } = &self.client;
        let is_implied = caller.goal.is_none() && !self.name.contains('/');
        if *shows_progress
            && is_implied
            && caller.project.is_some()
            && self.client.caller_info().is_ok_and(|it| !it.projects_goals.contains(goal))
        {
            report::warn(&format!(
                "{agent} is on the goal {goal}, which was not made in this project; --register \
                 would use this project's own"
            ));
        }
    }

    fn bind(
        &self,
        agent: Address,
        kind: Option<String>,
        at: Placement,
    ) -> Result<Binding, Problem> {
        let binding = at.binding(agent, kind);
        self.client.call(Request::Bind { binding: binding.clone() })?;
        Desktop::remember(&self.client.home);
        Ok(binding)
    }

    /// Gives a warning if it cannot.
    fn record(&self, binding: &Binding) -> Option<String> {
        let problem =
            LastLaunch::record(&self.client.home, binding, &self.command, self.bare).err()?;
        Some(format!("`peerage start` and `stop` will not know of this launch: {}", problem.reason))
    }

    /// Binds as soon as there is a daemon. A refusal is kept until the terminal is ours again.
    fn bind_later(
        mut self,
        kind: Option<String>,
        at: Placement,
        duties: Start,
        refusals: &Sender<Problem>,
    ) {
        self.client.shows_progress = false;
        loop {
            thread::sleep(BIND_PAUSE);
            match self.address().and_then(|agent| self.bind(agent, kind.clone(), at.clone())) {
                Ok(binding) => {
                    self.record(&binding);
                    duties.now();
                    attend(&self.client, &binding)
                }
                Err(problem) if is_outage(&problem) => {}
                Err(problem) => return drop(refusals.send(problem)),
            }
        }
    }
}

fn address(client: &Client, name: &str) -> Result<Address, Problem> {
    Ok(crate::call!(client, Request::Explain { agent: name.to_owned() } => Explanation)?.agent)
}

fn marker(agent: &Address) -> String {
    format!("{}/{}", agent.goal, agent.agent)
}

/// Whether the fault is peerage's own, and no reason to keep a person from their agent. Under an
/// agent it stays a refusal, as the answer would have been one.
fn is_outage(problem: &Problem) -> bool {
    let code = problem.code.as_str();
    let others = [OUTCOME_UNKNOWN, "file_unwritable", "too_many_connections", "version_mismatch"];
    let is_ours =
        ["cache_", "component_", "daemon_", "store_"].iter().any(|it| code.starts_with(it));
    (is_ours || others.contains(&code)) && env::var_os(MARKER).is_none()
}

/// The kind in its one spelling, if a profile has it.
pub fn checked_kind(client: &Client, kind: Option<String>) -> Result<Option<String>, Problem> {
    Profiles::Daemon(client).checked_kind(kind)
}

/// The kind to bind, and the agent to equip.
pub(super) fn identify(
    profiles: &mut Profiles,
    given: Option<String>,
    command: &[OsString],
) -> Result<(Option<String>, Option<Recognised>), Problem> {
    let given = profiles.checked_kind(given)?;
    let guessed = profiles.recognise(command)?;
    let kind = given.clone().or_else(|| guessed.as_ref().map(|it| it.kind.clone()));
    Ok((kind, guessed.or(given.map(|kind| Recognised { kind, word: None }))))
}

pub fn run(client: &Client, options: Run) -> Result<Report, Problem> {
    run_to_the_end(client, &options).inspect_err(|problem| options.starter.tell(Err(problem)))
}

fn run_to_the_end(client: &Client, options: &Run) -> Result<Report, Problem> {
    let claim = Claim {
        client: client.clone(),
        name: options.agent.name.clone(),
        register: options.register,
        command: options.command.clone(),
        bare: options.bare,
    };
    let identify = |mut profiles| identify(&mut profiles, options.kind.clone(), &options.command);
    let ((kind, recognised), agent) = match identify(Profiles::Daemon(client)) {
        Ok(identified) => (identified, claim.address()),
        Err(problem) if is_outage(&problem) => match Profiles::local(&client.home) {
            Ok(profiles) => (identify(profiles)?, Err(problem)),
            Err(_) => ((options.kind.clone(), None), Err(problem)),
        },
        Err(problem) => return Err(problem),
    };
    if let Some(kind) = &kind {
        peerage_providers::all().iter().for_each(|provider| provider.before_launch(kind));
    }
    let marker = match &agent {
        Ok(agent) => marker(agent),
        Err(problem) if is_outage(problem) => claim.name.clone(),
        Err(problem) => return Err(problem.clone()),
    };

    let awaited = AwaitedTools::of(&client.home, &marker);
    let keys =
        recognised.as_ref().and_then(|it| Keys::of_command(&client.home, it, &options.command));
    let mut launch = Launch {
        command: options.command.clone(),
        environment: vec![
            (MARKER.into(), marker.into()),
            (home::VARIABLE.into(), client.home.path().into()),
        ],
        socket_folder: client.home.sockets(),
    };
    let (mut equipped, resumed) = match &recognised {
        Some(agent) => equip(client, agent, options, &mut launch),
        None => Default::default(),
    };
    let (conversation, is_resuming) = resumed.map(|it| (it.id, it.is_loading)).unzip();
    if kind.is_none() {
        equipped.warnings.push(NO_PROFILE.to_owned());
    }
    equipped.warnings.iter().for_each(|warning| report::warn(warning));

    let (refusal, (late_refusals, late_refusal)) = (RefCell::new(None), mpsc::channel());
    let (duties, status) = equipped.duties.prepare(client);
    let started = Instant::now();
    let bind = |mut placement: Placement| {
        let mut warnings = equipped.warnings;
        let mut warn =
            |warning: Option<String>| warnings.extend(warning.inspect(|it| report::warn(it)));
        warn(keys.and_then(|keys| keys.attach(&mut placement)));
        match agent.and_then(|agent| claim.bind(agent, kind.clone(), placement.clone())) {
            Ok(binding) => {
                warn(claim.record(&binding));
                options.starter.tell(Ok(&Bound {
                    binding: binding.clone(),
                    conversation,
                    warnings,
                }));
                duties.now();
                thread::spawn(move || attend(&claim.client, &binding));
            }
            Err(problem) if is_outage(&problem) => {
                let state =
                    "cannot send or get messages until this is mended, and starts all the same";
                let reason = format!("{} {state}: {}", claim.name, problem.reason);
                report::warn(&reason);
                options.starter.tell(Err(&Problem { reason, ..problem }));
                thread::spawn(move || claim.bind_later(kind, placement, duties, &late_refusals));
            }
            Err(problem) => return Err(refusal.borrow_mut().insert(problem).reason.clone()),
        }
        awaited.begin(equipped.has_tools);
        Ok(())
    };
    let has_ended = Cell::new(None);
    let exit = &|process, status| {
        has_ended.set(Some(process));
        report_exit(client, process, status);
    };
    let observers = Observers { status, exit, is_resuming: is_resuming.flatten() };
    let ended = launch::run_observed(launch, bind, report::warn, observers);
    match ended {
        Ok(status) => {
            if let Ok(problem) = late_refusal.try_recv() {
                report::warn(&format!("it was never bound to its name: {}", problem.reason));
            }
            if awaited.end() {
                explain_missing_tools(status, started.elapsed());
            }
            if let Some(process) = has_ended.get() {
                options.starter.stay_if_failed(&client.home, &options.agent.name, process, status);
            }
            launch::exit_like(status)
        }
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

/// Also gives the conversation that the launch now resumes.
fn equip(
    client: &Client,
    agent: &Recognised,
    options: &Run,
    launch: &mut Launch,
) -> (Equipped, Option<Resumed>) {
    let (home, wanted) = (&client.home, options.starter.conversation());
    let chosen = agents::choose_conversation(home, agent, wanted, &mut launch.command);
    let id = chosen.iter().flatten().next().map(|it| it.id.as_str());
    let mut equipped = agents::equip(home, agent, options.bare, id, launch);
    let resumed = chosen.map_err(|warning| equipped.warnings.push(warning)).unwrap_or_default();
    (equipped, resumed)
}

fn explain_missing_tools(status: ExitStatus, lasted: Duration) {
    if lasted >= SHORTEST_SESSION {
        report::warn(
            "the agent never started peerage's tools; look at its own list of MCP servers, \
             and at any policy, sandbox or wrapper that may keep them from it",
        );
    } else if status.code().is_some_and(|code| code != 0) {
        report::warn("if the agent refused something that peerage added, start it with --bare");
    }
}

pub fn bind(
    client: &Client,
    name: &str,
    location: &str,
    kind: Option<String>,
) -> Result<Report, Problem> {
    let agent = address(client, name)?;
    let kind_of =
        |command: &[String]| Profiles::Daemon(client).guess(vec![command.to_vec()]).ok()?.pop()?;
    let mut placement = peerage_providers::locate(location, &|command| kind_of(command).is_some())
        .map_err(|cause| Problem::new("location_not_found", cause))?;
    let pid = placement.process.pid;
    let kind =
        checked_kind(client, kind)?.or_else(|| kind_of(&peerage_providers::process::command(pid)));
    let keys = kind.as_ref().and_then(|kind| Keys::of_process(&client.home, kind, pid));
    keys.and_then(|keys| keys.attach(&mut placement)).inspect(|warning| report::warn(warning));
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
    let awaited = AwaitedTools::of(&client.home, &marker(&agent));
    client.call(Request::Bind { binding: placement.binding(agent, kind) })?;
    awaited.end();
    Desktop::remember(&client.home);
    Ok(Report::new(members, safe(&text)))
}
