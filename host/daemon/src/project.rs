//! The git repository that a folder belongs to, read from its files: no command starts a process for it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::files;

const MAX_FILE_BYTES: u64 = 4096;

/// A repository with all its worktrees, as seen from one of them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Project {
    /// The git folder that all its worktrees share.
    pub repository: PathBuf,
    /// The top of the worktree that the folder is in.
    pub worktree: PathBuf,
}

impl Project {
    /// A submodule is part of the project around it. A repository of the user's home folder holds
    /// dotfiles, and makes no project of all that is below it.
    pub fn of(folder: &Path) -> Option<Self> {
        let mut found = None;
        for worktree in folder.ancestors() {
            let Some(own) = git_folder(worktree) else { continue };
            let shared = first_line(&own.join("commondir")).map_or(own.clone(), |it| own.join(it));
            let repository = shared.canonicalize().ok().filter(|it| it.to_str().is_some())?;
            let inside_git = repository.iter().skip_while(|part| *part != ".git");
            let is_submodule = inside_git.skip(1).any(|part| part == "modules");
            if std::env::home_dir().and_then(|home| home.canonicalize().ok()).as_deref()
                == Some(worktree)
            {
                break;
            }
            found = Some(Self { repository, worktree: worktree.to_owned() });
            if !is_submodule {
                break;
            }
        }
        found
    }

    /// The main worktree or, for a bare repository, the folder that stands for it.
    pub fn root(&self) -> &Path {
        let is_hidden =
            self.repository.file_name().is_some_and(|it| it.as_encoded_bytes()[0] == b'.');
        self.repository.parent().filter(|_| is_hidden).unwrap_or(&self.repository)
    }

    pub fn name(&self) -> String {
        let name = self.root().file_name().unwrap_or_default().to_string_lossy();
        name.trim_end_matches(".git").to_owned()
    }
}

/// The git folder of a worktree whose top this is. In a linked one or a submodule, `.git` is a file that names it.
pub fn git_folder(top: &Path) -> Option<PathBuf> {
    let own = top.join(".git");
    let named = || Some(top.join(first_line(&own)?.strip_prefix("gitdir:")?.trim()));
    let folder = if own.metadata().ok()?.is_dir() { own.clone() } else { named()? };
    folder.join("HEAD").exists().then_some(folder)
}

pub fn first_line(path: &Path) -> Option<String> {
    let bytes = files::read_regular(path, MAX_FILE_BYTES).ok()?;
    Some(String::from_utf8_lossy(&bytes).lines().next()?.to_owned())
}
