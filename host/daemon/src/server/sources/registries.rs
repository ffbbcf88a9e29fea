//! Each goal's snapshot: from our own file, a followed file or LoopX.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use peerage_host::{Error, Peerage, Problem};

use super::Files;
use super::last_good::keep_copy;
use super::origins::Origins;
use crate::files;
use crate::goals::{self, Origin};
use crate::server::requests::judged;

#[derive(Default)]
pub struct Registries {
    own_files: Vec<PathBuf>,
    /// Each source in the component, and whether it has ever given a snapshot.
    loaded: HashMap<String, bool>,
}

struct Source {
    /// What the component calls it.
    name: String,
    path: PathBuf,
    /// The one goal to take from a file that is not ours.
    goal: Option<String>,
}

fn loopx_source(goal: &str) -> String {
    format!("loopx status --goal-id {goal}")
}

impl Registries {
    pub fn refresh(
        &mut self,
        sources: &mut Files,
        origins: &Origins,
        peerage: &mut Peerage,
    ) -> Result<(), Error> {
        let wanted = self.wanted(sources, origins);
        let names: HashSet<_> = wanted.iter().map(|source| &source.name).collect();
        let dropped: Vec<_> = self.loaded.extract_if(|name, _| !names.contains(name)).collect();
        for (name, _) in &dropped {
            peerage.forget(name)?;
        }
        for source in &wanted {
            let lost_a_conflict = !dropped.is_empty() && sources.troubles.has(&source.path);
            let is_new = !self.loaded.contains_key(&source.name);
            if sources.changes.has_changed(&source.path) || lost_a_conflict || is_new {
                self.load(sources, peerage, source)?;
            }
        }
        Ok(())
    }

    fn wanted(&mut self, sources: &mut Files, origins: &Origins) -> Vec<Source> {
        let folder = sources.home.goals();
        if sources.changes.has_changed(&folder) {
            let listed = files::list(&folder, "json").map(|paths| self.own_files = paths);
            sources.troubles.warn(&folder, listed.err(), "nothing in it is read");
        }
        let own =
            |path: &PathBuf| Source { name: files::name(path), path: path.clone(), goal: None };
        let followed = |Origin { goal, registry, loopx, .. }: &Origin| {
            let (name, path) = match (registry, loopx) {
                (Some(path), _) => (format!("{} (goal {goal})", path.display()), path.clone()),
                (_, Some(_)) => (loopx_source(goal), goals::file_of(&sources.home.copies(), goal)),
                (None, None) => return None,
            };
            Some(Source { name, path, goal: Some(goal.clone()) })
        };
        self.own_files.iter().map(own).chain(origins.all().filter_map(followed)).collect()
    }

    fn load(
        &mut self,
        sources: &mut Files,
        peerage: &mut Peerage,
        Source { name, path, goal }: &Source,
    ) -> Result<(), Error> {
        let (goal, stem) =
            (goal.as_deref(), path.file_stem().unwrap_or_default().to_string_lossy());
        let copy = goals::file_of(&sources.home.copies(), goal.unwrap_or(&stem));
        let copied_at = || fs::metadata(&copy).and_then(|found| found.modified());
        let read_at =
            if *path == copy { copied_at().unwrap_or(UNIX_EPOCH) } else { SystemTime::now() };
        let read = |path: &Path| files::read_regular(path, files::SNAPSHOT_BYTES);
        let bytes = read(path);
        let taken = take(peerage, name, &bytes, goal, read_at)?;
        let has_snapshot = self.loaded.entry(name.clone()).or_default();
        match (&taken, &bytes) {
            (Ok(()), Ok(bytes)) => {
                *has_snapshot = true;
                keep_copy(&copy, bytes);
            }
            _ if !*has_snapshot && let Ok(copied_at) = copied_at() => {
                *has_snapshot = take(peerage, name, &read(&copy), goal, copied_at)?.is_ok();
                // Again, so that packets say why the copy is in use.
                take(peerage, name, &bytes, goal, read_at)?.ok();
            }
            _ => {}
        }
        let located = |problem| if bytes.is_ok() { files::located(path, problem) } else { problem };
        sources.troubles.note(path, taken.err().map(located));
        Ok(())
    }

    pub fn take_status(
        &mut self,
        sources: &mut Files,
        peerage: &mut Peerage,
        goal: &str,
        status: Result<Vec<u8>, Problem>,
    ) -> Result<(), Error> {
        let (name, copy) = (loopx_source(goal), goals::file_of(&sources.home.copies(), goal));
        if self.loaded.contains_key(&name) {
            let taken = take(peerage, &name, &status, Some(goal), SystemTime::now())?;
            // The copy's time says when LoopX last answered, so it is written even if it is the same.
            let kept = taken.and(status).and_then(|bytes| files::replace(&copy, &bytes));
            sources.troubles.note(&copy, kept.err());
        }
        Ok(())
    }
}

/// Gives the component a snapshot, or the reason why there is none.
fn take(
    peerage: &mut Peerage,
    name: &str,
    bytes: &Result<Vec<u8>, Problem>,
    goal: Option<&str>,
    read_at: SystemTime,
) -> Result<Result<(), Problem>, Error> {
    let wall_ms = read_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    match bytes {
        Ok(bytes) => judged(peerage.load(name, bytes, goal, wall_ms).map(drop)),
        Err(problem) => {
            peerage.mark_unreadable(name, &problem.reason).map(|()| Err(problem.clone()))
        }
    }
}
