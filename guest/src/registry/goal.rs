//! The neutral snapshot of one goal: what every reader produces and everything else consults.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::document::too_large;
use super::names::is_reserved;
use super::rollup::Rollup;
use super::work::{self, Item, Summary, Work};
use crate::wit::{Address, Problem};

/// The most agents that one goal may register.
pub const MAX_AGENTS: usize = 200_000;

pub(crate) struct Goal {
    pub id: String,
    /// Sorted by id.
    pub rows: Vec<Row>,
    pub registered_count: usize,
    /// The snapshot says what work there is, so holding none means something.
    pub work_known: bool,
    /// The snapshot reports leases.
    pub leases_known: bool,
    pub rollup: Rollup,
    /// By `goal/agent`.
    grants: FxHashMap<String, Grant>,
}

/// Why an agent has scope over a goal, other than being registered on it (A1).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Grant {
    Steward,
    Delegate,
}

/// Other nodes are sent this: a field is only ever added.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Row {
    pub id: String,
    pub registered: bool,
    pub about: Option<String>,
    pub work: Option<Box<Work>>,
    pub needs_decision: bool,
    /// What is to be decided, where the snapshot says.
    pub decision: Option<String>,
    pub observation_ref: Option<String>,
    pub delivery_ref: Option<String>,
    /// The snapshot would show this agent's lease, if it had one.
    pub lease_known: bool,
    #[serde(skip)]
    pub routes: Routes,
}

/// The conversations in other tools that the snapshot ties to an agent.
#[derive(Default)]
pub(crate) struct Routes {
    pub count: usize,
    pub withheld: usize,
    /// Another agent is tied to one of the same.
    pub shared: bool,
    /// The first few that may be shown, as thread and surface.
    pub shown: Vec<(String, String)>,
}

impl Goal {
    pub fn row(&self, agent: &str) -> Option<&Row> {
        position(&self.rows, agent).map(|index| &self.rows[index])
    }

    pub fn can_address(&self, agent: &str) -> bool {
        self.row(agent).is_some_and(Row::is_addressable)
    }

    pub fn grant(&self, to: &Address) -> Option<Grant> {
        if self.grants.is_empty() {
            return None;
        }
        self.grants.get(&[to.goal.as_str(), &to.agent].join("/")).copied()
    }
}

impl Row {
    /// An outside registry can hold a reserved name. It keeps its row (D1) and nothing else, or it
    /// could pass for the operator.
    pub fn is_addressable(&self) -> bool {
        self.registered && !is_reserved(&self.id)
    }
}

fn position(rows: &[Row], agent: &str) -> Option<usize> {
    rows.binary_search_by(|row| row.id.as_str().cmp(agent)).ok()
}

/// Registered agents, each with what it is for.
pub(super) type Members<'a> = BTreeMap<Cow<'a, str>, Option<String>>;

/// A goal whose rows exist, and that a reader can still annotate.
pub(super) struct Draft {
    pub rows: Vec<Row>,
    pub work_known: bool,
    pub leases_known: bool,
    pub grants: FxHashMap<String, Grant>,
}

impl Draft {
    /// Makes a row for each member and for each other holder of work.
    pub fn new(members: Members<'_>, mut items: Vec<Box<Item<'_>>>) -> Result<Self, Problem> {
        if members.len() > MAX_AGENTS {
            return Err(too_large("registers more than", MAX_AGENTS, "agents"));
        }
        let mut rows = Vec::with_capacity(members.len());
        let member = |(id, about): (Cow<str>, _)| Row {
            id: id.into_owned(),
            registered: true,
            about,
            ..Row::default()
        };
        let mut members = members.into_iter().map(member).peekable();
        work::sort(&mut items);
        for held in items.chunk_by_mut(|a, b| a.holder == b.holder) {
            let holder = &*held[0].holder;
            while let Some(idle) = members.next_if(|row| row.id.as_str() < holder) {
                rows.push(idle);
            }
            let row = members.next_if(|row| row.id == holder);
            let row = row.unwrap_or_else(|| Row { id: holder.to_owned(), ..Row::default() });
            let Summary { work, needs_decision, decision, observation_ref, delivery_ref } =
                work::summarise(held);
            rows.push(Row { work, needs_decision, decision, observation_ref, delivery_ref, ..row });
        }
        rows.extend(members);
        Ok(Self { rows, work_known: true, leases_known: false, grants: FxHashMap::default() })
    }

    pub fn row(&mut self, agent: &str) -> Option<&mut Row> {
        position(&self.rows, agent).map(|index| &mut self.rows[index])
    }

    pub fn finish(self, id: String) -> Goal {
        let Self { rows, work_known, leases_known, grants } = self;
        let registered_count = rows.iter().filter(|row| row.registered).count();
        let rollup = Rollup::new(&rows, work_known);
        Goal { id, rows, registered_count, work_known, leases_known, rollup, grants }
    }
}
