//! How each agent was last started: `last-launch/GOAL/AGENT.json` in the home.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use peerage_host::{Address, Binding, Problem, Process};
use peerage_providers::process::{self, ending};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::home::Home;
use crate::{files, wire};

const VERSION: u32 = 1;
const PANE_PATIENCE: Duration = Duration::from_secs(2);

/// A stored format. It holds no name, so that a new name only moves it, and no environment.
#[derive(Serialize, Deserialize)]
pub struct LastLaunch {
    version: u32,
    /// As the person gave it, without what peerage adds.
    command: Vec<Word>,
    folder: Word,
    pub kind: Option<String>,
    pub bare: bool,
    pub process: Process,
    /// Its `run`, which may stay in the pane after it.
    #[serde(default)]
    run: Option<Process>,
    /// The operator has stopped it, or is starting it again.
    #[serde(default)]
    dismissed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(untagged)]
enum Word {
    Text(String),
    Bytes(Vec<u8>),
}

impl Word {
    fn of(word: OsString) -> Self {
        word.into_string().map_or_else(|word| Self::Bytes(word.into_vec()), Self::Text)
    }

    fn get(&self) -> OsString {
        match self.clone() {
            Self::Text(text) => text.into(),
            Self::Bytes(bytes) => OsString::from_vec(bytes),
        }
    }
}

fn root(home: &Home) -> PathBuf {
    home.path().join("last-launch")
}

fn path(home: &Home, agent: &Address) -> PathBuf {
    root(home).join(&agent.goal).join(format!("{}.json", agent.agent))
}

impl LastLaunch {
    /// Records the launch that this process has just bound.
    pub fn record(
        home: &Home,
        bound: &Binding,
        command: &[OsString],
        bare: bool,
    ) -> Result<(), Problem> {
        let folder = std::env::current_dir().unwrap_or_else(|_| bound.folder.clone().into());
        let launch = Self {
            version: VERSION,
            command: command.iter().cloned().map(Word::of).collect(),
            folder: Word::of(folder.into()),
            kind: bound.kind.clone(),
            bare,
            process: bound.process,
            run: bound.keeper,
            dismissed: false,
        };
        launch.write(home, &bound.agent)
    }

    pub(super) fn read(home: &Home, agent: &Address) -> Result<Option<Self>, Problem> {
        let path = path(home, agent);
        (!files::is_absent(&path)).then(|| Self::read_at(&path)).transpose()
    }

    fn read_at(path: &Path) -> Result<Self, Problem> {
        let damaged = |error: serde_json::Error| {
            files::invalid(path, &format!("{error}; start the agent with its command after `--`"))
        };
        let stored: Value =
            serde_json::from_str(&files::read_regular_text(path)?).map_err(damaged)?;
        if stored["version"].as_u64().is_some_and(|version| version > VERSION.into()) {
            return Err(files::invalid(path, "it is of a later version; upgrade peerage"));
        }
        serde_json::from_value(stored).map_err(damaged)
    }

    fn write(&self, home: &Home, agent: &Address) -> Result<(), Problem> {
        files::replace_if_different(&path(home, agent), &wire::line(self))
    }

    pub(super) fn command(&self) -> Vec<OsString> {
        self.command.iter().map(Word::get).collect()
    }

    pub(super) fn folder(&self) -> PathBuf {
        self.folder.get().into()
    }

    /// Lets its pane close. If this cannot be stored, the pane only waits for Enter.
    pub(super) fn dismiss(self, home: &Home, agent: &Address) {
        let _ = Self { dismissed: true, ..self }.write(home, agent);
    }

    /// Returns once no pane shows how a stopped agent failed, so that there is room for another.
    pub(super) fn clear_pane(home: &Home, agent: &Address) {
        let Ok(Some(last)) = Self::read(home, agent) else { return };
        if let Some(run) = last.run.filter(|run| process::identify(run.pid) == Some(*run)) {
            last.dismiss(home, agent);
            ending::ends_within(run, PANE_PATIENCE);
        }
    }

    /// Whether this process is still some agent's last, under whatever name, and was not stopped.
    pub(super) fn stands(home: &Home, process: Process) -> bool {
        let goals = fs::read_dir(root(home)).into_iter().flatten().flatten();
        let paths = goals.flat_map(|goal| files::with_extension(&goal.path(), "json"));
        paths.flat_map(|it| Self::read_at(&it)).any(|it| it.process == process && !it.dismissed)
    }
}

/// What was never started has nothing to move or remove.
fn if_there(path: &Path, change: impl FnOnce() -> io::Result<()>) -> Result<(), Problem> {
    if files::is_absent(path) {
        Ok(())
    } else {
        change().map_err(|why| files::unwritable(path, &why))
    }
}

pub fn rename_launches(home: &Home, from: &Address, to: &Address) -> Result<(), Problem> {
    let (old, new) = (path(home, from), path(home, to));
    if_there(&old, || {
        fs::create_dir_all(root(home).join(&to.goal)).and_then(|()| fs::rename(&old, new))
    })
}

pub fn rename_goal_launches(home: &Home, from: &str, to: &str) -> Result<(), Problem> {
    let old = root(home).join(from);
    if !files::is_absent(&old) {
        forget_launches(home, to)?;
    }
    if_there(&old, || fs::rename(&old, root(home).join(to)))
}

pub fn forget_launch(home: &Home, agent: &Address) -> Result<(), Problem> {
    let file = path(home, agent);
    if_there(&file, || fs::remove_file(&file))
}

pub fn forget_launches(home: &Home, goal: &str) -> Result<(), Problem> {
    let folder = root(home).join(goal);
    if_there(&folder, || fs::remove_dir_all(&folder))
}
