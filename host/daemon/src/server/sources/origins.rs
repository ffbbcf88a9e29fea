//! Where each goal was made, and what it follows.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use peerage_host::Error;

use super::Files;
use super::last_good::NOT_IN_FORCE;
use crate::files;
use crate::goals::Origin;
use crate::project::Project;

#[derive(Default)]
pub struct Origins {
    by_file: BTreeMap<PathBuf, Origin>,
    goals_by_folder: HashMap<PathBuf, Vec<String>>,
    goals_by_repository: HashMap<PathBuf, Vec<String>>,
}

impl Origins {
    pub fn all(&self) -> impl Iterator<Item = &Origin> {
        self.by_file.values()
    }

    /// The project's goal or else the one that was made in this folder or nearest above it, if just one was.
    pub fn goal_in(&self, folder: &Path, project: Option<&Project>) -> Option<String> {
        let of_project = project.map(|it| self.goals_of(it, folder)).filter(|it| !it.is_empty());
        match &of_project.or_else(|| self.nearest(folder, Path::new("/")))?[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    /// A project's goals. Of several, those made nearest above the folder, in this worktree or the main one.
    pub fn goals_of(&self, project: &Project, folder: &Path) -> Vec<String> {
        let inside = folder.strip_prefix(&project.worktree).unwrap_or(Path::new(""));
        self.nearest(folder, &project.worktree)
            .or_else(|| self.nearest(&project.root().join(inside), project.root()))
            .or_else(|| self.goals_by_repository.get(&project.repository).cloned())
            .unwrap_or_default()
    }

    fn nearest(&self, folder: &Path, top: &Path) -> Option<Vec<String>> {
        let mut places = folder.ancestors().take_while(|place| place.starts_with(top));
        places.find_map(|place| self.goals_by_folder.get(place)).cloned()
    }

    pub fn refresh(&mut self, sources: &mut Files) -> Result<(), Error> {
        let mut before = std::mem::take(&mut self.by_file);
        for path in sources.list(&sources.home.origins(), "json") {
            let mut origin = before.remove(&path);
            if sources.changes.has_changed(&path) {
                let read = |path: &_| files::read_regular_text(path).map(String::into_bytes);
                let loaded = sources.load(&path, read, |bytes| {
                    Ok(Origin::from_text(&path, &String::from_utf8_lossy(bytes))?)
                })?;
                origin = loaded.value.map(with_repository).or(origin);
                sources.troubles.warn(&path, loaded.fault, NOT_IN_FORCE);
            }
            self.by_file.extend(origin.map(|origin| (path, origin)));
        }
        self.goals_by_folder.clear();
        self.goals_by_repository.clear();
        for Origin { goal, folder, repository, .. } in self.by_file.values() {
            self.goals_by_folder.entry(folder.clone()).or_default().push(goal.clone());
            if let Some(repository) = repository {
                self.goals_by_repository.entry(repository.clone()).or_default().push(goal.clone());
            }
        }
        Ok(())
    }
}

/// The first release recorded only the folder.
fn with_repository(mut origin: Origin) -> Origin {
    let found = || Some(Project::of(&origin.folder)?.repository);
    origin.repository = origin.repository.clone().or_else(found);
    origin
}
