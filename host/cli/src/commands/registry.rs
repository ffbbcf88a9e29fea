//! `init`, `register` and `unregister`. They write files, which the daemon then reads.

use std::fs::File;
use std::path::{Path, PathBuf};

use peerage_daemon::goals::{self, Origin, OwnRegistry, loopx, remove_agent};
use peerage_host::{Address, Peerage, Problem, Request, Role};
use serde_json::json;

use super::links;
use crate::arguments::{Init, Register};
use crate::client::Client;
use crate::files;
use crate::report::{self, Report};
use crate::show::{FAINT, counted, paint, safe};
use crate::wire::CallerInfo;

/// The operator's sole right to edit, and an instance to check each edit with.
pub(super) struct Editor<'a> {
    pub client: &'a Client,
    pub caller_info: CallerInfo,
    pub peerage: Peerage,
    /// None once it is given up, to wait for another machine.
    lock: Option<File>,
}

impl Drop for Editor<'_> {
    /// Any request makes the daemon read the edits, and keep them as its last good copies.
    fn drop(&mut self) {
        let _ = self.client.caller_info();
    }
}

/// The client and the bare name that `agent` or `goal/agent` come to.
pub fn addressed<'a>(client: &Client, name: &'a str) -> (Client, &'a str) {
    let mut client = client.clone();
    let Some((goal, agent)) = name.split_once('/') else { return (client, name) };
    client.caller.goal = Some(goal.to_owned());
    (client, agent)
}

impl<'a> Editor<'a> {
    pub fn new(client: &'a Client) -> Result<Self, Problem> {
        client.as_operator()?;
        let peerage = super::local()?;
        let lock = client.home.lock_for_editing()?;
        Ok(Self { client, caller_info: client.caller_info()?, peerage, lock: Some(lock) })
    }

    fn folder(&self) -> Result<PathBuf, Problem> {
        let reason = "the current folder is gone, or its name is not UTF-8; change to another";
        self.client.caller.folder.clone().ok_or_else(|| Problem::new("no_folder", reason))
    }

    /// A goal id after the project or the current folder, which no goal has yet.
    fn new_goal_id(&mut self) -> Result<String, Problem> {
        let name = match &self.client.caller.project {
            Some(project) => project.name(),
            None => self.folder()?.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        };
        // A goal whose file has a fault is not loaded, and its id is taken all the same.
        let own = files::with_extension(&self.client.home.goals(), "json");
        let own = own.iter().filter_map(|path| Some(path.file_stem()?.to_str()?.to_owned()));
        let taken: Vec<_> = own.chain(self.caller_info.goals.iter().cloned()).collect();
        Ok(self.peerage.suggest_goal_id(&name, &taken)?)
    }

    /// In git, the project's goal or a new one: never another project's.
    fn projects_goal(&mut self) -> Result<Option<String>, Problem> {
        match &self.caller_info.projects_goals[..] {
            _ if self.client.caller.project.is_none() => Ok(None),
            [] => self.new_goal_id().map(Some),
            [only] => Ok(Some(only.clone())),
            several => {
                let reason = format!(
                    "this project has several goals ({}); choose one with --goal-id",
                    several.join(", ")
                );
                Err(Problem::new("goal_ambiguous", reason))
            }
        }
    }

    /// The goal that is given or this project's, or else the id for a new one.
    pub fn goal_to_use(&mut self) -> Result<String, Problem> {
        let given = match &self.client.caller.goal {
            Some(given) => Some(self.peerage.goal_id(given)?),
            None => self.projects_goal()?,
        };
        match (given, &self.caller_info.goal) {
            (Some(given), _) => Ok(given),
            (None, Ok(settled)) => Ok(settled.clone()),
            // Several goals were made here, and another would not help.
            (None, Err(problem)) if has_goal_here(self)? => Err(problem.clone()),
            (None, Err(_)) => self.new_goal_id(),
        }
    }

    /// The goal that a name means, which need not be this folder's if only one has it.
    pub fn goal_of(&self, agent: &str) -> Result<String, Problem> {
        let found =
            crate::call!(self.client, Request::Explain { agent: agent.into() } => Explanation);
        found.map(|it| it.agent.goal).or_else(|_| self.caller_info.goal.clone())
    }

    fn own_file(&mut self, goal: &str) -> Result<Option<OwnRegistry>, Problem> {
        Origin::require_own_registry(&self.client.home, goal)?;
        let file = OwnRegistry::open(&self.client.home, &mut self.peerage, goal)?;
        if file.is_none() {
            self.require_not_joined(goal)?;
        }
        Ok(file)
    }

    fn require_not_joined(&self, goal: &str) -> Result<(), Problem> {
        links::joined(self.client, goal)?.map_or(Ok(()), |link| {
            let owner = links::name(&link, &link.owner);
            let reason =
                format!("{owner} shares the goal {goal} and keeps its registry; edit it there");
            Err(Problem::new("registry_not_ours", reason))
        })
    }

    /// Has the machine that shares the goal register those that are new, and counts them. None if
    /// the goal is this machine's own. Nothing can be edited afterwards.
    fn ask_owner(&mut self, goal: &str, agents: &[String]) -> Result<Option<usize>, Problem> {
        if links::joined(self.client, goal)?.is_none() {
            return Ok(None);
        }
        self.lock.take();
        let (client, mut added) = (self.client.for_goal(goal), 0);
        for agent in agents {
            if client.call(Request::Explain { agent: format!("{goal}/{agent}") }).is_err() {
                client.call(Request::AskToRegister { agent: agent.clone() })?;
                added += 1;
            }
        }
        Ok(Some(added))
    }

    pub fn existing_file(&mut self, goal: &str) -> Result<OwnRegistry, Problem> {
        let goal = self.peerage.goal_id(goal)?;
        self.own_file(&goal)?.ok_or_else(|| {
            let reason =
                format!("there is no goal `{goal}`; make it with `peerage init --goal-id {goal}`");
            Problem::new("goal_not_registered", reason)
        })
    }

    /// Makes the goal if it is not there, and adds the agents that are not.
    pub fn establish(
        &mut self,
        goal: &str,
        agents: &[String],
    ) -> Result<(PathBuf, usize), Problem> {
        let home = &self.client.home;
        let found = self.own_file(goal)?;
        let mut file = found.map_or_else(|| OwnRegistry::new(home, &mut self.peerage, goal), Ok)?;
        let added = file.edit(|text| self.peerage.add_agents(text, agents))?;
        file.save()?;
        self.make_default_here(goal).map(|()| (file.path, added))
    }

    /// Makes it the goal of this folder or project, unless it has a place already.
    pub fn make_default_here(&self, goal: &str) -> Result<(), Problem> {
        let home = &self.client.home;
        if Origin::of(home, goal)?.is_none() {
            // A project's first goal is the whole project's, wherever in it that was made.
            let project = self.client.caller.project.as_ref();
            let whole = project.filter(|_| {
                self.caller_info.projects_goals.is_empty() && self.client.caller.goal.is_none()
            });
            let mut origin = Origin::new(goal, self.folder()?);
            whole.inspect(|project| origin.folder = project.root().to_owned());
            origin.write(home)?;
        }
        Ok(())
    }

    /// Unregisters an agent. Returns the goals that still grant it something, in files that are not ours.
    fn remove(&mut self, agent: &Address) -> Result<Vec<String>, Problem> {
        let mut as_agent = self.client.clone();
        as_agent.caller.goal = Some(agent.goal.clone());
        as_agent.caller.acting_as = Some(agent.agent.clone());
        let mut followed = Vec::new();
        for goal in as_agent.caller_info()?.goals {
            let origin = Origin::of(&self.client.home, &goal)?;
            followed.extend(origin.and_then(|it| it.followed()).map(|_| goal));
        }
        remove_agent(&self.client.home, &mut self.peerage, agent)?;
        super::team::forget_launch(&self.client.home, agent).map(|()| followed)
    }

    /// Checks an outside registry, and returns the goal that will follow it.
    fn follow(&mut self, goal: Option<&str>, registry: Option<&Path>) -> Result<Origin, Problem> {
        let mut origin = Origin::new(goal.unwrap_or_default(), self.folder()?);
        let (source, snapshot) = match (registry, goal) {
            (Some(path), _) if path == Path::new("-") || (path.exists() && !path.is_file()) => {
                return Err(files::invalid(
                    path,
                    "only an ordinary file can be followed; save it as one",
                ));
            }
            (Some(path), _) => {
                origin.registry = Some(origin.folder.join(path));
                (path, files::read_start(path, files::SNAPSHOT_BYTES)?)
            }
            (None, Some(goal)) => {
                let program = origin.loopx.insert(loopx::Program::find()?);
                (Path::new("LoopX's status"), program.status(goal, &origin.folder)?)
            }
            (None, None) => {
                return Err(Problem::new("goal_ambiguous", "name LoopX's goal with --goal-id"));
            }
        };
        let found =
            self.peerage.load("", &snapshot, goal, 0).map_err(|why| files::located(source, why))?;
        let [goal] = &found[..] else {
            let reason =
                format!("it has {}; choose one with --goal-id", counted(found.len(), "goal"));
            return Err(files::located(source, Problem::new("goal_ambiguous", reason)));
        };
        self.require_not_joined(goal)?;
        let home = &self.client.home;
        if let Some(own) = OwnRegistry::open(home, &mut self.peerage, goal)? {
            let reason = format!(
                "the goal {goal} has a registry already; to follow another, move {} away",
                own.path.display()
            );
            return Err(Problem::new("goal_conflict", reason));
        }
        let earlier = Origin::of(home, goal).ok().flatten().and_then(|it| it.followed());
        if let Some(earlier) = earlier.filter(|it| Some(it) != origin.followed().as_ref()) {
            report::warn(&format!("the goal {goal} no longer follows {earlier}"));
        }
        origin.goal.clone_from(goal);
        files::replace_if_different(&goals::file_of(&home.copies(), goal), &snapshot)?;
        origin.write(home).map(|()| origin)
    }
}

pub fn init(client: &Client, options: &Init) -> Result<Report, Problem> {
    let mut editor = Editor::new(client)?;
    let given = client.caller.goal.as_deref().map(|goal| editor.peerage.goal_id(goal));
    let given = given.transpose()?;
    if options.loopx || options.registry.is_some() {
        let origin = editor.follow(given.as_deref(), options.registry.as_deref())?;
        let text =
            format!("The goal {} follows {}.", origin.goal, origin.followed().unwrap_or_default());
        let members =
            json!({"goal_id": origin.goal, "registry": origin.registry, "loopx": options.loopx});
        return Ok(Report::new(members, safe(&text)));
    }
    let goal = if given.is_some() { given } else { editor.projects_goal()? };
    let goal = goal
        .or(editor.caller_info.folders_goal.clone())
        .map_or_else(|| editor.new_goal_id(), Ok)?;
    let agents = options.agents.iter().map(|name| editor.peerage.agent_id(name));
    let agents = agents.collect::<Result<Vec<_>, _>>()?;
    let (path, added) = match editor.ask_owner(&goal, &agents)? {
        Some(added) => (None, added),
        None => editor
            .establish(&goal, &agents)
            .map(|(path, added)| (Some(files::name(&path)), added))?,
    };
    let example = agents.first().map_or("--register NAME", String::as_str);
    let text = format!(
        "The goal {goal} is ready, with {}. Its registry is {}\nNext: peerage run {example} -- COMMAND",
        counted(added, "new agent"),
        safe(path.as_deref().unwrap_or("on the machine that shares it."))
    );
    Ok(Report::new(
        json!({"goal_id": goal, "agents": agents, "registry": path, "loopx": false}),
        text,
    ))
}

/// For `run --register`: registers the name, on a new goal if none is this project's, and says which.
pub fn enrol(client: &Client, name: &str) -> Result<Address, Problem> {
    let mut editor = Editor::new(client)?;
    let agent = editor.peerage.agent_id(name)?;
    let (goal, agents) = (editor.goal_to_use()?, std::slice::from_ref(&agent));
    if client.call(Request::Explain { agent: format!("{goal}/{agent}") }).is_err()
        && editor.ask_owner(&goal, agents)?.is_none()
    {
        editor.establish(&goal, agents)?;
    }
    if client.shows_progress {
        let which = if editor.caller_info.goals.contains(&goal) { "goal" } else { "new goal" };
        report::note(&paint(FAINT, safe(&format!("peerage: {agent} is on the {which} {goal}"))));
    }
    Ok(Address { goal, agent })
}

fn has_goal_here(editor: &Editor) -> Result<bool, Problem> {
    let folder = editor.folder()?;
    let origins = files::with_extension(&editor.client.home.origins(), "json");
    Ok(origins.iter().flat_map(|path| Origin::read(path)).any(|origin| origin.folder == folder))
}

pub fn register(client: &Client, options: &Register) -> Result<Report, Problem> {
    let (client, name) = addressed(client, &options.agent.name);
    let mut editor = Editor::new(&client)?;
    let agent = editor.peerage.agent_id(name)?;
    let goal = editor.caller_info.goal.clone()?;
    let is_name_alone =
        options.about.is_none() && options.steward_of.is_empty() && options.delegate.is_empty();
    if is_name_alone && let Some(added) = editor.ask_owner(&goal, std::slice::from_ref(&agent))? {
        return Ok(registered(&goal, &agent, added > 0, ""));
    }
    let mut edited = vec![(goal.clone(), editor.existing_file(&goal)?)];
    let (own, peerage) = (&mut edited[0].1, &mut editor.peerage);
    let is_new = own.edit(|text| peerage.add_agents(text, std::slice::from_ref(&agent)))? > 0;
    if let Some(about) = &options.about {
        own.edit(|text| peerage.describe_agent(text, &agent, about))?;
    }
    let holder = Address::new(&goal, &agent);
    let mut granted = String::new();
    let grants = [
        (Role::Steward, "a steward", &options.steward_of),
        (Role::Delegate, "a delegate", &options.delegate),
    ];
    for (role, title, others) in grants {
        for other in others {
            if !edited.iter().any(|(goal, _)| goal == other) {
                edited.push((other.clone(), editor.existing_file(other)?));
            }
            for (_, file) in edited.iter_mut().filter(|(goal, _)| goal == other) {
                file.edit(|text| editor.peerage.add_grant(text, &holder, &role))?;
            }
            granted += &format!(" It is {title} of {other}.");
        }
    }
    edited.iter().try_for_each(|(_, file)| file.save())?;
    Ok(registered(&goal, &agent, is_new, &granted))
}

fn registered(goal: &str, agent: &str, is_new: bool, granted: &str) -> Report {
    let verb = if is_new { "is now" } else { "is" };
    let text = format!("{agent} {verb} registered on {goal}.{granted}");
    Report::new(json!({"goal_id": goal, "agent_id": agent, "new": is_new}), safe(&text))
}

pub fn unregister(client: &Client, name: &str, from_goal: Option<&str>) -> Result<Report, Problem> {
    let (client, name) = addressed(client, name);
    let mut editor = Editor::new(&client)?;
    let agent = editor.peerage.agent_id(name)?;
    let goal = editor.goal_of(&agent)?;
    let holder = format!("{goal}/{agent}");
    let address = Address::new(&goal, &agent);
    let mut file = editor.existing_file(from_goal.unwrap_or(&goal))?;
    let mut still_reached = Vec::new();
    let mut text = match from_goal {
        Some(other) if file.edit(|text| editor.peerage.revoke_grants(text, &address))? > 0 => {
            file.save()?;
            format!("{holder} no longer reaches {other}.")
        }
        Some(other) => format!("{holder} was neither a steward nor a delegate of {other}."),
        None => {
            // The component names the nearest agents, if there is no such one.
            let waiting =
                crate::call!(client, Request::Explain { agent: holder.clone() } => Explanation)?
                    .pending;
            still_reached = editor.remove(&address)?;
            let left = format!(" Its queue is kept; `peerage messages clear {agent}` drops it.");
            format!(
                "{agent} is no longer registered on {goal}.{}",
                if waiting.is_empty() { "" } else { &left }
            )
        }
    };
    for other in &still_reached {
        text += &format!(
            "\nThe registry that {other} follows still lists {holder}; take it off there, or a \
             later agent of that name will reach {other}."
        );
    }
    let members = json!({"goal_id": goal, "agent_id": agent, "still_granted_by": still_reached});
    Ok(Report::new(members, text.lines().map(safe).collect::<Vec<_>>().join("\n")))
}
