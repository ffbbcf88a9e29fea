//! The goals that are known, and who is registered on each (D1 to D3).
//!
//! Two readers, [`native`] and [`loopx`], turn a snapshot into the same neutral [`Goal`].

mod document;
mod editor;
pub mod edits;
mod field;
mod goal;
mod layout;
mod loopx;
pub(crate) mod names;
mod native;
mod node;
mod rollup;
mod shared;
mod survey;
pub(crate) mod text;
mod work;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

pub use document::MAX_SNAPSHOT_BYTES;
pub use goal::MAX_AGENTS;
pub(crate) use goal::{Goal, Grant, Routes, Row};
pub(crate) use rollup::{NAMES_LISTED, Tally};
pub use survey::{MAX_DEPTH, MAX_LIST_ENTRIES};
pub(crate) use work::{ClaimAge, Work};

use crate::wit::{Address, Problem};
use document::{Document, Format};

/// Every known goal, each from one source.
#[derive(Default)]
pub struct Registry {
    goals: BTreeMap<String, Loaded>,
    /// Why a source's newest snapshot is not the one in use.
    troubles: FxHashMap<String, Problem>,
    loads: u64,
}

/// A goal, and where and when its snapshot was read.
pub(crate) struct Loaded {
    pub goal: Box<Goal>,
    pub source: String,
    pub at_ms: i64,
    generation: u64,
}

impl Registry {
    /// Reads a snapshot in place of the source's last one, and returns the ids of its goals.
    /// With `goal`, only that one is taken. On a problem the last good snapshot stays.
    pub fn load(
        &mut self,
        source: &str,
        snapshot: &[u8],
        goal: Option<&str>,
        wall_ms: i64,
    ) -> Result<Vec<String>, Problem> {
        let goals = self.read(source, snapshot, goal.map(str::trim)).inspect_err(|problem| {
            self.troubles.insert(source.to_owned(), problem.clone());
        })?;
        self.forget(source);
        let ids = goals.iter().map(|goal| goal.id.clone()).collect();
        self.loads += 1;
        for goal in goals {
            let (goal, source) = (goal.into(), source.to_owned());
            let loaded = Loaded { goal, source, at_ms: wall_ms, generation: self.loads };
            self.goals.insert(loaded.goal.id.clone(), loaded);
        }
        Ok(ids)
    }

    /// Notes that a source could not be read. Its last good snapshot stays.
    pub fn mark_unreadable(&mut self, source: &str, reason: &str) {
        self.troubles.insert(source.to_owned(), Problem::new("registry_unreadable", reason));
    }

    /// Drops a source and its goals.
    pub fn forget(&mut self, source: &str) {
        self.troubles.remove(source);
        self.goals.retain(|_, loaded| loaded.source != source);
    }

    /// Whether this agent can call, be bound and be a target. One that only holds work cannot (D3).
    pub fn is_registered(&self, address: &Address) -> bool {
        self.goal(&address.goal).is_some_and(|goal| goal.can_address(&address.agent))
    }

    /// The id of the work item that the agent's row shows.
    pub fn current_work(&self, address: &Address) -> Option<String> {
        Some(self.goal(&address.goal)?.row(&address.agent)?.work.as_ref()?.id.clone())
    }

    pub(crate) fn loaded(&self, id: &str) -> Option<&Loaded> {
        self.goals.get(id)
    }

    pub(crate) fn goal(&self, id: &str) -> Option<&Goal> {
        self.loaded(id).map(|loaded| &*loaded.goal)
    }

    /// Every goal, by id.
    pub(crate) fn all_goals(&self) -> impl Iterator<Item = &Goal> {
        self.goals.values().map(|loaded| &*loaded.goal)
    }

    /// Why the source's newest snapshot is not the one in use.
    pub(crate) fn trouble(&self, source: &str) -> Option<&Problem> {
        self.troubles.get(source)
    }

    /// A source that has never given a good snapshot, and why.
    pub(crate) fn failed_source(&self) -> Option<(&String, &Problem)> {
        let mut failed: BTreeMap<_, _> = self.troubles.iter().collect();
        for goal in self.goals.values() {
            failed.remove(&goal.source);
        }
        failed.pop_first()
    }

    fn read(&self, source: &str, bytes: &[u8], only: Option<&str>) -> Result<Vec<Goal>, Problem> {
        let document = Document::open(bytes)?;
        let mut goals = match document.format()? {
            Format::Native => vec![native::read(&document)?],
            Format::LoopX => loopx::read(&document)?,
        };
        if let Some(only) = only {
            if !goals.iter().any(|goal| goal.id == only) {
                return Err(goal_missing(only, &goals));
            }
            goals.retain(|goal| goal.id == only);
        }
        for goal in &goals {
            if let Some(other) = self.loaded(&goal.id).filter(|other| other.source != source) {
                let reason = format!(
                    "the goal `{}` already comes from {}; rename it in one of the two, or remove one",
                    goal.id, other.source
                );
                return Err(Problem::new("goal_conflict", reason).with("goal", &goal.id));
            }
        }
        Ok(goals)
    }
}

fn goal_missing(wanted: &str, found: &[Goal]) -> Problem {
    let advice = match found {
        [] => "it registers no goal at all".to_owned(),
        _ => format!(
            "pass --goal-id with one that it has: {}",
            names::listed(found.iter().map(|goal| goal.id.as_str()))
        ),
    };
    let reason = format!("the snapshot has no goal `{}`; {advice}", text::echo(wanted));
    Problem::new("goal_not_registered", reason)
}
