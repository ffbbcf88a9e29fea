//! Keeps the component up to date with the files that people edit: registries, settings and profiles.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use peerage_host::{Error, Peerage, Problem};

use super::engine::Event;
use crate::files;
use crate::goals::{self, Origin};
use crate::home::Home;
use crate::settings::Settings;

const LOOPX_LIFE: Duration = Duration::from_secs(30);
/// While messages wait and nobody calls, files are checked this often.
const UNASKED_CHECK: Duration = Duration::from_secs(1);
/// A file's times move in steps, so one that is this new can change again and look the same.
const CLOCK_STEP: Duration = Duration::from_millis(20);

/// Changes whenever the file does. An absent file has none.
type Stamp = Option<(u64, u64, i64, i64)>;

pub struct Sources {
    home: Home,
    events: Sender<Event>,
    stamps: HashMap<PathBuf, Stamp>,
    origins: BTreeMap<PathBuf, Origin>,
    /// Each source in the component, with the goals that it last gave.
    loaded: HashMap<String, Vec<String>>,
    /// When LoopX last answered for a goal; nothing while it is running.
    fetched: HashMap<String, Option<SystemTime>>,
    /// Why a file is not in force.
    troubles: BTreeMap<PathBuf, Problem>,
    checked: Instant,
}

fn wall_ms(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64
}

fn loopx_source(goal: &str) -> String {
    format!("loopx status --goal-id {goal}")
}

impl Sources {
    pub fn new(home: Home, events: Sender<Event>) -> Self {
        let (stamps, origins, loaded, fetched, troubles) = Default::default();
        Self { home, events, stamps, origins, loaded, fetched, troubles, checked: Instant::now() }
    }

    pub fn troubles(&self) -> Vec<Problem> {
        self.troubles.values().cloned().collect()
    }

    /// A packet tells of its own registry; nothing else would tell of these.
    pub fn warnings(&self) -> Vec<String> {
        let unseen =
            self.troubles.iter().filter(|(path, _)| path.extension() != Some("json".as_ref()));
        let unseen = unseen.filter(|(path, _)| path.starts_with(self.home.path()));
        unseen
            .map(|(_, problem)| format!("{} (the file is not in force)", problem.reason))
            .collect()
    }

    /// The goal that was made in this folder or nearest above it, if just one was.
    pub fn goal_in(&self, folder: &Path) -> Option<String> {
        let made_in = |place: &Path| -> Vec<&Origin> {
            self.origins.values().filter(|origin| origin.folder == place).collect()
        };
        match folder.ancestors().map(made_in).find(|origins| !origins.is_empty())?[..] {
            [only] => Some(only.goal.clone()),
            _ => None,
        }
    }

    pub fn refresh_now_and_then(&mut self, peerage: &mut Peerage) -> Result<(), Error> {
        if self.checked.elapsed() < UNASKED_CHECK { Ok(()) } else { self.refresh(peerage) }
    }

    pub fn refresh(&mut self, peerage: &mut Peerage) -> Result<(), Error> {
        self.checked = Instant::now();
        let settings = self.home.settings();
        if self.has_changed(&settings) {
            let applied = match Settings::read(&settings) {
                Ok(read) => {
                    peerage.set_limits(&read.limits).map_err(|why| files::located(&settings, why))
                }
                Err(problem) => Err(problem),
            };
            self.note(&settings, applied);
        }
        let profiles = files::with_extension(&self.home.profiles(), "toml");
        for path in &profiles {
            if self.has_changed(path) {
                self.note(path, crate::commands::add_profile(peerage, path).map(drop));
            }
        }
        let origins = files::with_extension(&self.home.origins(), "json");
        self.origins.retain(|path, _| origins.contains(path));
        for path in &origins {
            if self.has_changed(path) {
                let read = Origin::read(path).map(|it| self.origins.insert(path.clone(), it));
                self.note(path, read.map(drop));
            }
        }
        let registries = self.refresh_registries(peerage)?;
        let current: HashSet<_> =
            [vec![settings], profiles, origins, registries].concat().into_iter().collect();
        self.troubles.retain(|path, _| current.contains(path));
        self.stamps.retain(|path, _| current.contains(path));
        Ok(())
    }

    /// Returns the files that it follows.
    fn refresh_registries(&mut self, peerage: &mut Peerage) -> Result<Vec<PathBuf>, Error> {
        let own = files::with_extension(&self.home.goals(), "json");
        let mut wanted: Vec<_> =
            own.into_iter().map(|path| (files::name(&path), path, None)).collect();
        for Origin { goal, registry, loopx, .. } in self.origins.values() {
            let (source, path) = match (registry, loopx) {
                (Some(path), _) => (format!("{} (goal {goal})", path.display()), path.clone()),
                (None, Some(_)) => (loopx_source(goal), goals::file_of(&self.home.copies(), goal)),
                (None, None) => continue,
            };
            wanted.push((source, path, Some(goal.clone())));
        }
        let is_wanted = |source: &String| wanted.iter().any(|(name, ..)| name == source);
        let dropped: Vec<_> = self.loaded.extract_if(|source, _| !is_wanted(source)).collect();
        for (source, _) in &dropped {
            peerage.forget(source)?;
        }
        // Several goals may follow one file.
        let changed: HashSet<_> =
            wanted.iter().map(|(_, path, _)| path).filter(|path| self.has_changed(path)).collect();
        for (source, path, goal) in &wanted {
            let lost_a_conflict = !dropped.is_empty() && self.troubles.contains_key(path);
            if changed.contains(path) || lost_a_conflict || !self.loaded.contains_key(source) {
                self.load(peerage, source, path, goal.as_deref())?;
            }
        }
        Ok(wanted.into_iter().map(|(_, path, _)| path).collect())
    }

    fn load(
        &mut self,
        peerage: &mut Peerage,
        source: &str,
        path: &Path,
        goal: Option<&str>,
    ) -> Result<(), Error> {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let copy = goals::file_of(&self.home.copies(), goal.unwrap_or(&stem));
        let modified = || fs::metadata(&copy).and_then(|found| found.modified());
        let read_at =
            if path == copy { modified().unwrap_or(UNIX_EPOCH) } else { SystemTime::now() };
        // A pipe or a device would keep the daemon waiting.
        let bytes = match path.exists() && !path.is_file() {
            true => Err(files::invalid(path, "it is not an ordinary file; follow one that is")),
            false => files::read_start(path, files::SNAPSHOT_BYTES),
        };
        let mut taken = take(peerage, source, &bytes, goal, read_at)?;
        let has_snapshot = self.loaded.get(source).is_some_and(|goals| !goals.is_empty());
        let goals = self.loaded.entry(source.to_owned()).or_default();
        match (&mut taken, &bytes) {
            (Ok(found), Ok(bytes)) => {
                *goals = std::mem::take(found);
                // With no room for a copy, only a restart with a broken file would miss it.
                let _ = files::replace_if_different(&copy, bytes);
            }
            _ if !has_snapshot && let Ok(copied_at) = modified() => {
                let last_good = files::read_start(&copy, files::SNAPSHOT_BYTES);
                *goals = take(peerage, source, &last_good, goal, copied_at)?.unwrap_or_default();
                // Again, so that packets say why the copy is in use.
                take(peerage, source, &bytes, goal, read_at)?.ok();
            }
            _ => {}
        }
        let located = |problem| if bytes.is_ok() { files::located(path, problem) } else { problem };
        self.note(path, taken.map(drop).map_err(located));
        Ok(())
    }

    /// Runs LoopX in the background for each goal whose copy is old.
    pub fn fetch_if_old(&mut self) {
        for Origin { goal, folder, loopx, .. } in self.origins.values() {
            let Some(program) = loopx else { continue };
            let copied = || fs::metadata(goals::file_of(&self.home.copies(), goal))?.modified();
            let last = self.fetched.entry(goal.clone());
            let last = last.or_insert_with(|| Some(copied().unwrap_or(UNIX_EPOCH)));
            if last.take_if(|at| !at.elapsed().is_ok_and(|age| age <= LOOPX_LIFE)).is_some() {
                let (program, goal, folder) = (program.clone(), goal.clone(), folder.clone());
                let events = self.events.clone();
                thread::spawn(move || {
                    let status = program.status(&goal, &folder);
                    let _ = events.send(Event::Fetched(goal, status));
                });
            }
        }
    }

    pub fn take_status(
        &mut self,
        peerage: &mut Peerage,
        goal: &str,
        status: Result<Vec<u8>, Problem>,
    ) -> Result<(), Error> {
        let (source, now) = (loopx_source(goal), SystemTime::now());
        let copy = goals::file_of(&self.home.copies(), goal);
        self.fetched.insert(goal.to_owned(), Some(now));
        if self.loaded.contains_key(&source) {
            let taken = take(peerage, &source, &status, Some(goal), now)?;
            self.note(&copy, taken.and(status).and_then(|bytes| files::replace(&copy, &bytes)));
        }
        Ok(())
    }

    fn has_changed(&mut self, path: &Path) -> bool {
        let found = fs::metadata(path).ok();
        let stamp = found.as_ref().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec()));
        let age = found.and_then(|it| it.modified().ok()?.elapsed().ok());
        if age.is_some_and(|age| age < CLOCK_STEP) {
            self.stamps.remove(path);
            return true;
        }
        self.stamps.insert(path.to_owned(), stamp) != Some(stamp)
    }

    fn note(&mut self, path: &Path, outcome: Result<(), Problem>) {
        match outcome {
            Ok(()) => self.troubles.remove(path),
            Err(problem) => self.troubles.insert(path.to_owned(), problem),
        };
    }
}

/// Gives the component a snapshot, or the reason why there is none.
fn take(
    peerage: &mut Peerage,
    source: &str,
    bytes: &Result<Vec<u8>, Problem>,
    goal: Option<&str>,
    read_at: SystemTime,
) -> Result<Result<Vec<String>, Problem>, Error> {
    match bytes {
        Ok(bytes) => super::errands::judged(peerage.load(source, bytes, goal, wall_ms(read_at))),
        Err(problem) => {
            peerage.mark_unreadable(source, &problem.reason).map(|()| Err(problem.clone()))
        }
    }
}
