//! The files that make up a goal: its registry, where that comes from, its last good copy, and its link.

mod link_file;
pub mod loopx;
mod own_registry;

use std::path::{Path, PathBuf};

use peerage_host::Problem;
use serde::{Deserialize, Serialize};

pub use self::link_file::{Invitation, LinkFile};
pub use self::own_registry::{OwnRegistry, edit_all, remove_agent};
use crate::files;
use crate::home::Home;
use crate::project::Project;

const VERSION: u32 = 1;

/// A stored format. A goal needs none: a file in `goals/` is enough.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    version: u32,
    pub goal: String,
    /// In this folder and below, it is the operator's default goal.
    pub folder: PathBuf,
    /// The git repository that the folder was in. It is the default goal in all its worktrees.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<PathBuf>,
    /// The outside file that it follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loopx: Option<loopx::Program>,
}

impl Origin {
    pub fn new(goal: &str, folder: PathBuf) -> Self {
        let (goal, repository) = (goal.to_owned(), Project::of(&folder).map(|it| it.repository));
        Self { version: VERSION, goal, folder, repository, registry: None, loopx: None }
    }

    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::from_text(path, &files::read_regular_text(path)?)
    }

    pub fn from_text(path: &Path, text: &str) -> Result<Self, Problem> {
        let origin: Self = serde_json::from_str(text).map_err(|error| {
            files::invalid(path, &format!("{error}; remove it, and run `peerage init` again"))
        })?;
        if origin.version != VERSION {
            return Err(files::invalid(path, "it is of a later version; upgrade peerage"));
        }
        Ok(origin)
    }

    pub fn of(home: &Home, goal: &str) -> Result<Option<Self>, Problem> {
        let path = file_of(&home.origins(), goal);
        (!files::is_absent(&path)).then(|| Self::read(&path)).transpose()
    }

    pub fn write(&self, home: &Home) -> Result<(), Problem> {
        let path = file_of(&home.origins(), &self.goal);
        let text = serde_json::to_string_pretty(self)
            .map_err(|error| files::unwritable(&path, &error.into()))?;
        files::replace_if_different(&path, format!("{text}\n").as_bytes())
    }

    /// Refuses a goal whose registry is not peerage's to edit.
    pub fn require_own_registry(home: &Home, goal: &str) -> Result<(), Problem> {
        let Some(followed) = Self::of(home, goal)?.and_then(|it| it.followed()) else {
            return Ok(());
        };
        let reason = format!(
            "the goal {goal} follows {followed}, which peerage never changes; edit it there"
        );
        Err(Problem::new("registry_not_ours", reason))
    }

    /// What it follows, for people; nothing if its registry is our own.
    pub fn followed(&self) -> Option<String> {
        let file = self.registry.as_deref().map(files::name);
        file.or_else(|| self.loopx.as_ref().map(|_| "LoopX".to_owned()))
    }
}

/// A goal's file in one of the home's folders. The component allows no slash in a goal's id.
pub fn file_of(folder: &Path, goal: &str) -> PathBuf {
    folder.join(format!("{goal}.json"))
}
