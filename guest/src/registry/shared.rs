//! A goal as its owner tells it to other nodes: its rows, and none of its grants (L4).

use serde::{Deserialize, Serialize};

use super::goal::Draft;
use super::{Loaded, MAX_AGENTS, Registry, Row, names};
use crate::wit::Problem;

/// This is sent and stored: a field is only ever added, with a default.
#[derive(Serialize, Deserialize)]
struct Shared<Rows> {
    rows: Rows,
    work_known: bool,
    leases_known: bool,
}

fn source_of(goal: &str) -> String {
    format!("the link of {goal}")
}

impl Registry {
    /// Changes whenever the goal is loaded. None while there is no such goal.
    pub(crate) fn generation(&self, goal: &str) -> Option<u64> {
        self.loaded(goal).map(|loaded| loaded.generation)
    }

    pub(crate) fn to_share(&self, goal: &str) -> Option<String> {
        let goal = self.goal(goal)?;
        let (work_known, leases_known) = (goal.work_known, goal.leases_known);
        serde_json::to_string(&Shared { rows: &goal.rows, work_known, leases_known }).ok()
    }

    /// Refuses a goal that a source of this node's own has.
    pub(crate) fn check_adoptable(&self, goal: &str) -> Result<(), Problem> {
        let Some(other) = self.loaded(goal).filter(|it| it.source != source_of(goal)) else {
            return Ok(());
        };
        let reason = format!(
            "the goal `{goal}` already comes from {} here; rename or remove that one first",
            other.source
        );
        Err(Problem::new("goal_conflict", reason).with("goal", goal))
    }

    /// Takes in a goal of another node's.
    pub(crate) fn adopt(&mut self, id: &str, shared: &str, at_ms: i64) -> Result<(), Problem> {
        self.check_adoptable(id)?;
        let Shared { mut rows, work_known, leases_known }: Shared<Vec<Row>> =
            serde_json::from_str(shared).map_err(|why| {
                let reason =
                    format!("its owner's registry cannot be read ({why}); upgrade peerage");
                Problem::new("registry_invalid", reason)
            })?;
        rows.retain(|row| names::is_agent_id(&row.id));
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        rows.dedup_by(|a, b| a.id == b.id);
        rows.truncate(MAX_AGENTS);
        let draft = Draft { rows, work_known, leases_known, grants: Default::default() };
        let (goal, source) = (draft.finish(id.to_owned()).into(), source_of(id));
        self.loads += 1;
        self.goals.insert(id.to_owned(), Loaded { goal, source, at_ms, generation: self.loads });
        Ok(())
    }

    pub(crate) fn disown(&mut self, goal: &str) {
        self.forget(&source_of(goal));
    }
}
