//! The parts of LoopX's status JSON that are read. Any of them may be absent or null.

use std::fmt;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::todo::Todo;
use crate::registry::field::Field;

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an object")]
pub struct Status<'a> {
    pub run_history: Field<'a>,
    pub attention_queue: Option<Queue<'a>>,
    pub todo_index: Option<Index<'a>>,
    pub agent_management_projection: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an object")]
pub struct Queue<'a> {
    pub items: Option<Vec<Option<Box<QueueItem<'a>>>>>,
}

/// An entry of the attention queue. Its `project_asset` has the same shape.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an object")]
pub struct QueueItem<'a> {
    pub goal_id: Field<'a>,
    pub todo_source: Field<'a>,
    pub agent_todos: Option<TodoLists<'a>>,
    pub user_todos: Option<TodoLists<'a>>,
    pub agent_lane_next_action: Option<Box<Todo<'a>>>,
    pub project_asset: Option<Box<QueueItem<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "an object")]
pub struct Index<'a> {
    pub items: TodoList<'a>,
    pub unavailable_goal_ids: Field<'a>,
}

pub type TodoList<'a> = Option<Vec<Option<Box<Todo<'a>>>>>;

/// The lists that hold todos, in the order in which they are read.
const LISTS: [&str; 21] = [
    "items",
    "active_next_action_items",
    "active_next_action_executable_items",
    "first_open_items",
    "backlog_items",
    "unclaimed_priority_open_items",
    "claimed_open_items",
    "claimed_advancement_open_items",
    "claimed_monitor_open_items",
    "monitor_open_items",
    "current_agent_claimed_open_items",
    "current_agent_claimed_advancement_items",
    "current_agent_claimed_monitor_items",
    "blocker_items",
    "resume_blocked_items",
    "monitor_blocked_resume_candidates",
    "current_agent_monitor_blocked_resume_candidates",
    "unclaimed_monitor_blocked_resume_candidates",
    "executable_backlog_items",
    "deferred_items",
    "deferred_resume_candidates",
];

/// The todos of all the lists of one object, in the order of [`LISTS`].
#[derive(Default)]
#[allow(clippy::vec_box, reason = "a todo is large, and is moved from list to list")]
pub struct TodoLists<'a>(pub Vec<Box<Todo<'a>>>);

impl<'de: 'a, 'a> Deserialize<'de> for TodoLists<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de: 'a, 'a> Visitor<'de> for TodoLists<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object with lists of todos")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        let mut lists: [TodoList; LISTS.len()] = Default::default();
        while let Some(key) = map.next_key::<Field>()? {
            let name = key.trimmed();
            match LISTS.iter().position(|list| *list == name) {
                Some(index) => lists[index] = map.next_value()?,
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        for list in lists.into_iter().flatten() {
            self.0.extend(list.into_iter().flatten());
        }
        Ok(self)
    }
}
