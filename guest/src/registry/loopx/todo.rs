//! One LoopX todo, and the neutral work item that it stands for.

use std::borrow::Cow;

use serde::Deserialize;

use super::{agent_id, screened};
use crate::calendar;
use crate::registry::field::Field;
use crate::registry::text;
use crate::registry::work::{Item, Readiness, Time, UNRANKED, Work};

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"), expecting = "a todo object")]
pub struct Todo<'a> {
    pub goal_id: Field<'a>,
    pub role: Field<'a>,
    pub source: Field<'a>,
    pub selected_by: Field<'a>,
    pub blocks_agent: Field<'a>,
    pub global_gate: Field<'a>,
    todo_id: Field<'a>,
    index: Field<'a>,
    title: Field<'a>,
    text: Field<'a>,
    status: Field<'a>,
    done: Field<'a>,
    task_class: Field<'a>,
    action_kind: Field<'a>,
    priority: Field<'a>,
    claimed_by: Field<'a>,
    agent_id: Field<'a>,
    schema_version: Field<'a>,
    updated_at: Field<'a>,
    latest_event_at: Field<'a>,
    latest_event_kind: Field<'a>,
    evidence: Field<'a>,
    note: Field<'a>,
    handoff_note: Field<'a>,
    review_materials: Field<'a>,
}

impl<'a> Todo<'a> {
    /// What two copies of one todo have in common.
    pub fn identity(&self) -> Cow<'a, str> {
        self.todo_id.text().filter(|id| !id.is_empty()).unwrap_or_else(|| {
            let words = self.text.or(self.title).text().unwrap_or_default();
            format!("\0{:?}\0{words}", self.index.integer()).into()
        })
    }

    pub fn is_open_gate(&self) -> bool {
        self.task_class.trimmed() == "user_gate" && !is_finished(&self.status())
    }

    /// What a blocker or a gate asks.
    pub fn question(&self) -> Option<String> {
        screened(self.title.or(self.text), 160)
    }

    /// `None` if nobody holds it. `only_hinted`: it is known only as a lane's next action.
    pub fn item(&self, only_hinted: bool) -> Option<Item<'a>> {
        let claimant = agent_id(self.claimed_by);
        let claimed = claimant.is_some();
        let holder = claimant.or_else(|| agent_id(self.agent_id))?;
        let (id, status, class) = (self.id(), self.status(), self.task_class.trimmed());
        let time = self.time();
        let [handoff_id, evidence_refs] = self.handoff_note.pick(["handoff_id", "evidence_refs"]);
        let finished = is_finished(&status);
        let needs_decision = class == "blocker" && matches!(&*status, "open" | "blocked");
        Some(Item {
            holder,
            finished,
            needs_decision,
            question: needs_decision.then(|| self.question()).flatten(),
            readiness: self.readiness(&status, &class),
            selected: self.selected_by.is_set()
                || self.schema_version.trimmed() == "agent_lane_next_action_v0"
                || self.source.trimmed().ends_with("agent_lane_next_action")
                || (only_hinted && self.source.is_absent()),
            rank: self.rank().unwrap_or(UNRANKED),
            position: self.index.integer().unwrap_or(999_999),
            key: self.todo_id.text().unwrap_or_default(),
            observation_ref: self.observation_ref(id.as_deref(), evidence_refs),
            delivery_ref: screened(handoff_id, 140),
            work: id.filter(|_| !finished).map(|id| {
                Box::new(Work {
                    id,
                    class: screened(self.task_class, 60),
                    action: screened(self.action_kind, 60),
                    priority: screened(self.priority, 20),
                    title: screened(self.title.or(self.text), 96),
                    claimed,
                    dated: self.updated_at.is_set() && time.is_some(),
                    fresh_until: time
                        .as_ref()
                        .filter(|_| class != "continuous_monitor")
                        .map(Time::fresh_until),
                    status,
                    ..Work::default()
                })
            }),
            time,
        })
    }

    fn id(&self) -> Option<String> {
        let id = self.todo_id.trimmed().to_ascii_lowercase();
        let tail = id.strip_prefix("todo_")?;
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
        ((3..=64).contains(&tail.len()) && tail.bytes().all(allowed)).then_some(id)
    }

    fn status(&self) -> Cow<'static, str> {
        match &*self.status.trimmed() {
            "" if self.done.is_set() => "done".into(),
            "" | "open" => "open".into(),
            other => text::screened(&other.to_lowercase(), 60).map_or("unknown".into(), Cow::Owned),
        }
    }

    fn readiness(&self, status: &str, class: &str) -> Readiness {
        let action = self.action_kind.trimmed();
        let monitors =
            action.as_bytes().windows(7).any(|part| part.eq_ignore_ascii_case(b"monitor"));
        match (class, status) {
            ("blocker", _) => Readiness::Blocker,
            (_, "blocked") => Readiness::Blocked,
            _ if monitors || class == "continuous_monitor" => Readiness::Monitor,
            (_, "open") => Readiness::Runnable,
            _ => Readiness::Waiting,
        }
    }

    fn rank(&self) -> Option<u8> {
        if !self.priority.is_absent() {
            return rank_of(&self.priority.trimmed());
        }
        let words = self.text.or(self.title).trimmed();
        let (label, rest) = words.strip_prefix('[')?.split_once(']')?;
        rank_of(label.trim()).filter(|_| !rest.is_empty())
    }

    fn time(&self) -> Option<Time<'a>> {
        let spelling = self.updated_at.or(self.latest_event_at).trimmed();
        let at = calendar::parse(&spelling)?;
        Some(Time { at, spelling })
    }

    fn observation_ref(&self, id: Option<&str>, evidence_refs: Field) -> Option<String> {
        const LIMIT: usize = 160;
        let built = |id: &str| {
            let reference = if self.evidence.is_set() {
                ["todo:", id, ":evidence"].concat()
            } else if self.note.is_set() {
                ["todo:", id, ":note"].concat()
            } else {
                format!("rollout_event:{}:{id}", screened(self.latest_event_kind, LIMIT)?)
            };
            text::screened(&reference, LIMIT)
        };
        let material = |entry: Field| {
            let [label, path] = entry.pick(["label", "path"]);
            screened(label.or(path), LIMIT)
        };
        (evidence_refs.entries().into_iter().find_map(|entry| screened(entry, LIMIT)))
            .or_else(|| id.and_then(built))
            .or_else(|| self.review_materials.entries().into_iter().find_map(material))
    }
}

fn is_finished(status: &str) -> bool {
    matches!(status, "done" | "archive" | "archived")
}

fn rank_of(label: &str) -> Option<u8> {
    let [b'P' | b'p', digit @ b'0'..=b'4', ..] = label.as_bytes() else { return None };
    let next = label[2..].chars().next();
    next.is_none_or(|c| c == '-' || c.is_whitespace()).then(|| digit - b'0')
}
