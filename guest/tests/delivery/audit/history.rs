//! What must hold of the history (H1).

use std::collections::BTreeMap;

use serde_json::Value;

use super::Audit;

impl Audit {
    pub fn conclude_history(&self, store: &BTreeMap<String, String>) {
        let events = store.iter().filter(|(key, _)| key.starts_with("event/"));
        let events: Vec<Value> =
            events.map(|(_, value)| serde_json::from_str(&value[2..]).unwrap()).collect();
        for message in self.stored.values() {
            let count = |kind: &str| {
                events.iter().filter(|it| it["fact"][kind]["number"] == message.number).count()
            };
            let is_notice = message.news.as_deref() == Some("notice");
            invariant!(self, "a message is one event", count("message") == usize::from(!is_notice));
            let endings = usize::from(message.ending().is_some());
            invariant!(self, "an ending is one event", count("ending") == endings);
        }

        let mut last = BTreeMap::new();
        for event in &events {
            let is_kind = |kind: &&str| event["fact"].get(kind).is_some() || event["fact"] == *kind;
            let Some(kind) =
                ["started", "blocked", "unblocked", "exited"].into_iter().find(is_kind)
            else {
                continue;
            };
            let follows = match (last.insert(event["agent"].to_string(), kind), kind) {
                (_, "started") | (Some("blocked"), "unblocked" | "exited") => true,
                (before, "blocked" | "exited") => matches!(before, Some("started" | "unblocked")),
                _ => false,
            };
            invariant!(self, "a life is told in order, and once", follows);
        }
    }
}
