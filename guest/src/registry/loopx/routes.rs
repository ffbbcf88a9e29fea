//! LoopX's thread bindings, as the routes of a row.

use super::agent_id;
use crate::redact::{looks_like_any_path, looks_private, plain};
use crate::registry::field::Field;
use crate::registry::goal::Draft;

const ROUTES_SHOWN: usize = 3;

pub fn add(bindings: Vec<Field>, draft: &mut Draft) {
    let mut distinct = Vec::new();
    // Keyed by conversation for its number of agents, and by conversation and agent for repeats.
    let mut counts = super::Positions::default();
    for binding in bindings {
        let [agent, thread, surface] = binding.pick(["agent_id", "thread_id", "host_surface"]);
        let (thread, surface) = (thread.trimmed(), surface.trimmed());
        let Some(agent) = agent_id(agent).filter(|_| is_route(&thread, &surface)) else { continue };
        let conversation = format!("{thread} {surface}");
        if counts.insert(format!("{conversation} {agent}").into(), 1).is_none() {
            *counts.entry(conversation.clone().into()).or_default() += 1;
            distinct.push((agent, conversation, thread, surface));
        }
    }
    for (agent, conversation, thread, surface) in distinct {
        let Some(row) = draft.row(&agent) else { continue };
        let routes = &mut row.routes;
        routes.count += 1;
        routes.shared |= counts.get(conversation.as_str()).is_some_and(|&agents| agents > 1);
        if is_private(&thread) || is_private(&surface) {
            routes.withheld += 1;
        } else if routes.shown.len() < ROUTES_SHOWN {
            routes.shown.push((thread.into_owned(), surface.into_owned()));
        }
    }
}

fn is_route(thread: &str, surface: &str) -> bool {
    let is_word = |text: &str, limit| {
        (1..=limit).contains(&text.chars().count()) && !text.contains(char::is_whitespace)
    };
    is_word(thread, 128)
        && is_word(surface, 64)
        && !thread.contains(|c: char| c.is_control() || "\"'/\\".contains(c))
}

fn is_private(text: &str) -> bool {
    looks_private(text) || looks_like_any_path(text) || plain(text) != text
}
