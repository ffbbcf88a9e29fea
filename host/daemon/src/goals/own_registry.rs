//! Finding, reading and saving our own registries. The component makes the edits.

use std::path::{Path, PathBuf};

use peerage_host::{Address, Edited, Error, Peerage, Problem, RegistryFile};

use crate::home::Home;
use crate::{files, goals};

pub struct OwnRegistry {
    pub path: PathBuf,
    text: String,
}

fn read(path: &Path) -> Result<Vec<u8>, Problem> {
    files::read_regular(path, files::SNAPSHOT_BYTES)
}

impl OwnRegistry {
    pub fn new(home: &Home, peerage: &mut Peerage, goal: &str) -> Result<Self, Problem> {
        Ok(Self { path: goals::file_of(&home.goals(), goal), text: peerage.empty_registry(goal)? })
    }

    /// The goal's file, if it has one. A file with a fault is not edited.
    pub fn open(home: &Home, peerage: &mut Peerage, goal: &str) -> Result<Option<Self>, Problem> {
        let mut paths = files::list(&home.goals(), "json")?;
        let named = goals::file_of(&home.goals(), goal);
        paths.sort_by_key(|path| *path != named);
        for path in paths {
            let text = read(&path).and_then(|bytes| {
                peerage
                    .load("", &bytes, Some(goal), 0)
                    .map_err(|why| files::located(&path, why))?;
                files::decode(&path, bytes)
            });
            match text {
                Ok(text) => return Ok(Some(Self { path, text })),
                Err(problem) if path == named => return Err(problem),
                Err(_) => {}
            }
        }
        Ok(None)
    }

    /// Makes an edit in memory, and says how many entries it changed.
    pub fn edit(
        &mut self,
        edit: impl FnOnce(&str) -> Result<Edited, Error>,
    ) -> Result<usize, Problem> {
        let Edited { text, changes } =
            edit(&self.text).map_err(|why| files::located(&self.path, why))?;
        self.text = text;
        Ok(changes as usize)
    }

    pub fn save(&self) -> Result<(), Problem> {
        files::replace_if_different(&self.path, self.text.as_bytes())
    }
}

/// Takes an agent out of every one of our own registries.
pub fn remove_agent(home: &Home, peerage: &mut Peerage, agent: &Address) -> Result<(), Problem> {
    edit_all(home, |files| peerage.remove_agent(files, agent))?
        .iter()
        .try_for_each(OwnRegistry::save)
}

/// Makes an edit of all our own registries in memory. Returns those that it changed, in the order to save them.
pub fn edit_all(
    home: &Home,
    edit: impl FnOnce(&[RegistryFile]) -> Result<Vec<RegistryFile>, Error>,
) -> Result<Vec<OwnRegistry>, Problem> {
    let paths = files::list(&home.goals(), "json")?;
    let given = paths.iter().map(|path| {
        let text = read(path).and_then(|bytes| files::decode(path, bytes));
        let fault = text.as_ref().err().cloned();
        RegistryFile { source: files::name(path), text: text.unwrap_or_default(), fault }
    });
    let located = |RegistryFile { source, text, .. }| {
        let mut named = paths.iter().filter(|path| files::name(path) == source);
        match (named.next(), named.next()) {
            (Some(path), None) => Ok(OwnRegistry { path: path.clone(), text }),
            _ => {
                let cause = "two files have names that look the same; rename one";
                Err(files::invalid(source.as_ref(), cause))
            }
        }
    };
    edit(&given.collect::<Vec<_>>())?.into_iter().map(located).collect()
}
