//! Where each goal was made, and what it follows.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use peerage_host::Error;

use super::Files;
use super::last_good::NOT_IN_FORCE;
use crate::files;
use crate::goals::Origin;

#[derive(Default)]
pub struct Origins {
    by_file: BTreeMap<PathBuf, Origin>,
    goals_by_folder: HashMap<PathBuf, Vec<String>>,
}

impl Origins {
    pub fn all(&self) -> impl Iterator<Item = &Origin> {
        self.by_file.values()
    }

    pub fn goal_in(&self, folder: &Path) -> Option<String> {
        match &folder.ancestors().find_map(|place| self.goals_by_folder.get(place))?[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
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
                origin = loaded.value.or(origin);
                sources.troubles.warn(&path, loaded.fault, NOT_IN_FORCE);
            }
            self.by_file.extend(origin.map(|origin| (path, origin)));
        }
        self.goals_by_folder.clear();
        for Origin { goal, folder, .. } in self.by_file.values() {
            self.goals_by_folder.entry(folder.clone()).or_default().push(goal.clone());
        }
        Ok(())
    }
}
