//! Finding, reading and saving our own registries. The component makes the edits.

use std::path::{Path, PathBuf};

use peerage_daemon::goals;
use peerage_host::{Address, Edited, Error, Peerage, Problem, RegistryFile};

use crate::files;
use crate::home::Home;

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
    let paths = files::list(&home.goals(), "json")?;
    let given = paths.iter().map(|path| {
        let text = read(path).and_then(|bytes| files::decode(path, bytes));
        let fault = text.as_ref().err().cloned();
        RegistryFile { source: files::name(path), text: text.unwrap_or_default(), fault }
    });
    for changed in peerage.remove_agent(&given.collect::<Vec<_>>(), agent)? {
        let mut named = paths.iter().filter(|path| files::name(path) == changed.source);
        match (named.next(), named.next()) {
            (Some(path), None) => files::replace_if_different(path, changed.text.as_bytes())?,
            _ => {
                let cause = "two files have names that look the same; rename one";
                return Err(files::invalid(changed.source.as_ref(), cause));
            }
        }
    }
    Ok(())
}
