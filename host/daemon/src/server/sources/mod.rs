//! Keeps the component up to date with the files that people edit. A file with a fault leaves its
//! last good version in force, also after a restart.

mod changes;
mod last_good;
mod loopx;
mod origins;
mod profiles;
mod registries;
mod settings;
mod troubles;

use std::sync::Arc;
use std::sync::mpsc::Sender;

use peerage_host::{Error, Peerage, Problem};

use self::changes::Changes;
use self::loopx::Fetcher;
use self::origins::Origins;
use self::profiles::Profiles;
use self::registries::Registries;
use self::settings::Limits;
use self::troubles::Troubles;
use super::engine::Event;
use super::watcher::Watcher;
use crate::home::Home;
use crate::wire::CallerOptions;

/// What each kind of source works with.
pub struct Files {
    home: Home,
    changes: Changes,
    troubles: Troubles,
}

pub struct Sources {
    files: Files,
    limits: Limits,
    profiles: Profiles,
    origins: Origins,
    registries: Registries,
    fetcher: Fetcher,
}

impl Sources {
    pub fn new(home: Home, watcher: Option<Arc<Watcher>>, events: Sender<Event>) -> Self {
        let files = Files { home, changes: Changes::new(watcher), troubles: Troubles::default() };
        let (limits, profiles, origins, registries) = Default::default();
        Self { files, limits, profiles, origins, registries, fetcher: Fetcher::new(events) }
    }

    pub fn troubles(&self) -> Vec<Problem> {
        self.files.troubles.all()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.files.troubles.warnings()
    }

    /// The operator's default goal, where a caller is.
    pub fn default_goal(&self, caller: &CallerOptions) -> Option<String> {
        self.origins.goal_in(caller.folder.as_ref()?, caller.project.as_ref())
    }

    pub fn projects_goals(&self, caller: &CallerOptions) -> Vec<String> {
        let place = caller.project.as_ref().zip(caller.folder.as_ref());
        place.map(|(project, folder)| self.origins.goals_of(project, folder)).unwrap_or_default()
    }

    /// An exchange starts with the default limits, and must not act on them.
    pub fn configure_new_exchange(&mut self, peerage: &mut Peerage) -> Result<(), Error> {
        self.limits.apply(peerage)?;
        self.refresh(peerage)
    }

    pub fn refresh(&mut self, peerage: &mut Peerage) -> Result<(), Error> {
        let files = &mut self.files;
        if !files.changes.begin_scan() {
            return Ok(());
        }
        self.limits.refresh(files, peerage)?;
        self.profiles.refresh(files, peerage)?;
        self.origins.refresh(files)?;
        self.registries.refresh(files, &self.origins, peerage)?;
        self.fetcher.follow(&files.home, &self.origins);
        files.changes.end_scan();
        files.troubles.retain(|path| files.changes.follows(path));
        Ok(())
    }

    /// Runs LoopX in the background for each goal whose copy is old.
    pub fn fetch_if_old(&mut self) {
        self.fetcher.fetch_if_old();
    }

    pub fn take_status(
        &mut self,
        peerage: &mut Peerage,
        goal: &str,
        status: Result<Vec<u8>, Problem>,
    ) -> Result<(), Error> {
        self.fetcher.finished(goal);
        self.registries.take_status(&mut self.files, peerage, goal, status)
    }
}
