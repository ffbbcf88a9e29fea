//! Asking LoopX again when a goal's copy is old.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{fs, thread};

use super::origins::Origins;
use crate::goals::{self, Origin, loopx};
use crate::home::Home;
use crate::server::engine::Event;

const MAX_AGE: Duration = Duration::from_secs(30);

struct Project {
    program: loopx::Program,
    folder: PathBuf,
    /// Nothing while LoopX is running.
    answered_at: Option<SystemTime>,
}

pub struct Fetcher {
    events: Sender<Event>,
    projects: HashMap<String, Project>,
}

impl Fetcher {
    pub fn new(events: Sender<Event>) -> Self {
        Self { events, projects: HashMap::new() }
    }

    pub fn follow(&mut self, home: &Home, origins: &Origins) {
        let before = std::mem::take(&mut self.projects);
        for Origin { goal, folder, loopx, .. } in origins.all() {
            let Some(program) = loopx.clone() else { continue };
            let copied_at = || fs::metadata(goals::file_of(&home.copies(), goal))?.modified();
            let answered_at = match before.get(goal) {
                Some(project) => project.answered_at,
                None => Some(copied_at().unwrap_or(UNIX_EPOCH)),
            };
            let project = Project { program, folder: folder.clone(), answered_at };
            self.projects.insert(goal.clone(), project);
        }
    }

    pub fn fetch_if_old(&mut self) {
        for (goal, Project { program, folder, answered_at }) in &mut self.projects {
            if answered_at.is_some_and(|at| !at.elapsed().is_ok_and(|age| age <= MAX_AGE)) {
                let (program, goal, folder) = (program.clone(), goal.clone(), folder.clone());
                let events = self.events.clone();
                let spawned = thread::Builder::new().spawn(move || {
                    let status = program.status(&goal, &folder);
                    let _ = events.send(Event::Fetched(goal, status));
                });
                answered_at.take_if(|_| spawned.is_ok());
            }
        }
    }

    pub fn finished(&mut self, goal: &str) {
        if let Some(project) = self.projects.get_mut(goal) {
            project.answered_at = Some(SystemTime::now());
        }
    }
}
