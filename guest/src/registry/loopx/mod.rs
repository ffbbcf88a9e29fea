//! The reader of `loopx --format json status`. Nothing of LoopX's shape goes further than this.

mod routes;
mod status;
mod todo;

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::document::Document;
use super::field::Field;
use super::goal::{Draft, Goal, Members, Row};
use super::work::Lease;
use super::{names, text};
use crate::wit::Problem;
use status::{QueueItem, Status};
use todo::Todo;

type Positions<'a> = FxHashMap<Cow<'a, str>, usize>;

pub(super) fn read(document: &Document) -> Result<Vec<Goal>, Problem> {
    let status: Status = document.parse()?;
    let [goals] = status.run_history.pick(["goals"]);
    if goals.is_null() {
        let what = "this LoopX status has no `run_history.goals`, as happens with --agent-id";
        return Err(document.wrong_kind(what));
    }
    let mut goals = Goals::new(document, goals)?;

    let queue = status.attention_queue.and_then(|queue| queue.items).unwrap_or_default();
    let queue: Vec<&QueueItem> = queue.iter().flatten().map(|item| &**item).collect();
    let index = status.todo_index.unwrap_or_default();
    goals.collect_lists(&queue);
    for todo in index.items.iter().flatten().flatten() {
        if todo.role.trimmed() == "agent"
            && todo.source.trimmed() != "rollout_event_log"
            && let Some(goal) = goals.find(todo.goal_id)
        {
            goal.todos.keep(todo, false);
        }
    }
    goals.collect_hints(&queue);
    for id in index.unavailable_goal_ids.entries().into_iter().filter(|id| id.is_set()) {
        if let Some(goal) = goals.find(id) {
            goal.unavailable = true;
        }
    }

    let executions = executions(status.agent_management_projection);
    goals.all.into_iter().map(|goal| goal.finish(document, executions.as_ref())).collect()
}

/// The goals of the snapshot, while their todos are gathered.
struct Goals<'t, 'a> {
    all: Vec<Gathered<'t, 'a>>,
    positions: Positions<'a>,
    /// The snapshot has one entry, so a todo that names no goal can only be that one's.
    single: bool,
}

#[derive(Default)]
struct Gathered<'t, 'a> {
    id: String,
    coordination: Field<'a>,
    stopped: bool,
    unavailable: bool,
    todos: FirstCopies<'t, 'a>,
    gates: FirstCopies<'t, 'a>,
}

/// LoopX repeats a todo in many lists; only the first copy counts.
#[derive(Default)]
struct FirstCopies<'t, 'a> {
    kept: Vec<Kept<'t, 'a>>,
    positions: Positions<'a>,
}

struct Kept<'t, 'a> {
    todo: &'t Todo<'a>,
    only_hinted: bool,
    /// The last hint for it has `selected_by` set.
    hint_selects: bool,
}

impl<'t, 'a> FirstCopies<'t, 'a> {
    fn keep(&mut self, todo: &'t Todo<'a>, is_hint: bool) -> &mut Kept<'t, 'a> {
        let position = *self.positions.entry(todo.identity()).or_insert(self.kept.len());
        if position == self.kept.len() {
            self.kept.push(Kept { todo, only_hinted: is_hint, hint_selects: false });
        }
        &mut self.kept[position]
    }
}

impl<'t, 'a> Goals<'t, 'a> {
    fn new(document: &Document, entries: Field<'a>) -> Result<Self, Problem> {
        let entries = list(document, entries, "run_history.goals")?;
        let mut goals =
            Self { all: Vec::new(), positions: Positions::default(), single: entries.len() == 1 };
        for entry in entries.into_iter().filter(|entry| !entry.is_null()) {
            let [id, member, state, coordination] =
                entry.pick(["id", "registry_member", "activation_state", "coordination"]);
            let id = id.trimmed();
            // Status makes up such an entry for any id that it is asked about.
            if member.boolean() == Some(false) || goals.positions.contains_key(&id) {
                continue;
            }
            if !names::is_goal_id(&id) {
                let cause = format!("this goal's `id` will not do: {}", names::GOAL_RULE);
                return Err(document.fault_at(entry.0, &cause));
            }
            let stopped = state.trimmed().eq_ignore_ascii_case("stopped");
            goals.positions.insert(id.clone(), goals.all.len());
            goals.all.push(Gathered {
                id: id.into(),
                coordination,
                stopped,
                ..Gathered::default()
            });
        }
        Ok(goals)
    }

    fn find(&mut self, id: Field) -> Option<&mut Gathered<'t, 'a>> {
        let position = match &*id.trimmed() {
            "" if self.single => 0,
            id => *self.positions.get(id)?,
        };
        self.all.get_mut(position)
    }

    fn collect_lists(&mut self, queue: &[&'t QueueItem<'a>]) {
        for item in queue {
            for lists in with_asset(item).filter_map(|part| part.agent_todos.as_ref()) {
                for todo in &lists.0 {
                    if let Some(goal) = self.find(todo.goal_id.or(item.goal_id)) {
                        goal.todos.keep(todo, false);
                    }
                }
            }
            for gate in item.user_todos.iter().flat_map(|lists| &lists.0) {
                if let Some(goal) = self.find(gate.goal_id.or(item.goal_id)) {
                    goal.gates.keep(gate, false);
                }
            }
            if let Some(goal) = self.find(item.goal_id) {
                goal.unavailable |= item.todo_source.trimmed() == "unavailable";
            }
        }
    }

    fn collect_hints(&mut self, queue: &[&'t QueueItem<'a>]) {
        for item in queue {
            for hint in with_asset(item).filter_map(|part| part.agent_lane_next_action.as_ref()) {
                if let Some(goal) = self.find(hint.goal_id.or(item.goal_id)) {
                    goal.todos.keep(hint, true).hint_selects = hint.selected_by.is_set();
                }
            }
        }
    }
}

fn with_asset<'t, 'a>(item: &'t QueueItem<'a>) -> impl Iterator<Item = &'t QueueItem<'a>> {
    [Some(item), item.project_asset.as_deref()].into_iter().flatten()
}

impl Gathered<'_, '_> {
    fn finish(mut self, document: &Document, leases: Option<&Executions>) -> Result<Goal, Problem> {
        if self.unavailable {
            self.todos.kept.clear();
            self.gates.kept.clear();
        }
        if !self.coordination.is_null() && !self.coordination.0.starts_with('{') {
            let cause = "`coordination` should be an object; write the status again";
            return Err(document.fault_at(self.coordination.0, cause));
        }
        let [agents, bindings] =
            self.coordination.pick(["registered_agents", "thread_agent_bindings"]);
        let mut members = Members::new();
        for agent in list(document, agents, "registered_agents")?.into_iter().filter_map(agent_id) {
            members.insert(agent, None);
        }
        let items = self.todos.kept.iter().filter_map(|kept| {
            let mut item = kept.todo.item(kept.only_hinted)?;
            item.selected |= kept.hint_selects && kept.todo.selected_by.is_absent();
            Some(Box::new(item))
        });
        let mut draft = Draft::new(members, items.collect())?;
        draft.work_known = !self.stopped && !self.unavailable;
        routes::add(list(document, bindings, "thread_agent_bindings")?, &mut draft);
        add_gates(&self.gates, &mut draft);
        if let Some(leases) = leases {
            add_leases(leases, &mut draft);
        }
        Ok(draft.finish(self.id))
    }
}

fn add_gates(gates: &FirstCopies, draft: &mut Draft) {
    let mut for_everyone = None;
    let hold = |row: &mut Row, gate: &Todo| {
        row.needs_decision = true;
        row.decision = row.decision.take().or_else(|| gate.question());
    };
    for gate in gates.kept.iter().map(|kept| kept.todo).filter(|todo| todo.is_open_gate()) {
        for_everyone = for_everyone.or((gate.global_gate.boolean() == Some(true)).then_some(gate));
        if let Some(row) = agent_id(gate.blocks_agent).and_then(|agent| draft.row(&agent)) {
            hold(row, gate);
        }
    }
    if let Some(gate) = for_everyone {
        draft.rows.iter_mut().filter(|row| row.registered).for_each(|row| hold(row, gate));
    }
}

/// The agents whose execution facts were collected, and the lease of each that has one.
struct Executions<'a> {
    leases: Vec<Option<Lease>>,
    positions: Positions<'a>,
}

fn executions(projection: Field<'_>) -> Option<Executions<'_>> {
    let [summary, agents] = projection.pick(["source_summary", "agents"]);
    let [collected] = summary.pick(["execution_facts_collected"]);
    collected.boolean().filter(|&collected| collected)?;
    let mut found = Executions { leases: Vec::new(), positions: Positions::default() };
    for entry in agents.entries() {
        let [agent, execution] = entry.pick(["agent_id", "execution"]);
        let Some(agent) = agent_id(agent).filter(|_| execution.0.starts_with('{')) else {
            continue;
        };
        let [lease] = execution.pick(["lease"]);
        let [status, expired] = lease.pick(["status", "expired"]);
        let lease = screened(status, 40).map(|status| Lease { status, expired: expired.boolean() });
        found.positions.insert(agent, found.leases.len());
        found.leases.push(lease);
    }
    Some(found)
}

fn add_leases(executions: &Executions, draft: &mut Draft) {
    draft.leases_known = true;
    for row in &mut draft.rows {
        let Some(&position) = executions.positions.get(row.id.as_str()) else { continue };
        row.lease_known = true;
        if let Some(work) = &mut row.work {
            work.lease.clone_from(&executions.leases[position]);
        }
    }
}

/// A list that decides who exists: reading something else as empty would silently lose agents.
fn list<'a>(document: &Document, field: Field<'a>, name: &str) -> Result<Vec<Field<'a>>, Problem> {
    field.list().or(field.is_null().then(Vec::new)).ok_or_else(|| {
        document.fault_at(field.0, &format!("`{name}` should be a list; write the status again"))
    })
}

fn agent_id(field: Field<'_>) -> Option<Cow<'_, str>> {
    names::agent_id(field.text()?)
}

fn screened(field: Field, limit: usize) -> Option<String> {
    text::screened(&field.text()?, limit)
}
