//! `list_agents` and `observe`, each cut to the size of a result.

use peerage_host::{Page, Problem, Request};
use serde_json::{Value, json};

use super::arguments::{self, ListAgents, Observe};
use super::results::{ROOM, only, size};
use crate::call;
use crate::client::Client;
use crate::commands::presence;
use crate::show::listing::{Listing, Row};

/// Limitations about parts of the packet that the tool leaves out.
const UNSAID: [&str; 3] =
    ["caller_identity_not_supplied", "route_candidate_withheld", "route_candidates_truncated"];

pub fn list(client: &Client, ListAgents { goal, cursor }: ListAgents) -> Result<Value, Problem> {
    let mut client = client.clone();
    client.caller.goal = goal.or(client.caller.goal);
    let mut page = Page { cursor, size: None };
    loop {
        let listing =
            Listing::parse(&call!(client, Request::Directory { page: page.clone() } => Packet)?)?;
        let document = listing.gap().map_or_else(|| Ok(shown(&listing)), Err)?;
        if size(&document) <= ROOM || listing.rows.len() <= 1 {
            return Ok(document);
        }
        page.size = Some(listing.rows.len() as u32 / 2);
    }
}

fn shown(listing: &Listing) -> Value {
    let agent = |row: &Row| {
        let all = json!({"agent_id": row.agent_id, "machine": row.machine, "kind": row.kind, "state": row.state(), "work": row.purpose(), "folder": row.folder, "branch": row.branch, "messages": row.mail()});
        only(
            &all,
            &["agent_id", "machine", "kind", "state", "work", "folder", "branch", "messages"],
        )
    };
    let all = json!({
        "goal": listing.goal_id,
        "you": listing.scope["caller_agent_id"].as_str().unwrap_or("operator"),
        "agents": listing.rows.iter().map(agent).collect::<Vec<_>>(),
        "needs_decision": listing.named("needs_decision"),
        "next_cursor": listing.next_cursor,
        "limitations": listing.limitations.iter().filter(|code| !UNSAID.contains(&code.as_str())).collect::<Vec<_>>(),
    });
    only(&all, &["goal", "you", "agents", "needs_decision", "next_cursor", "limitations"])
}

pub fn observe(
    client: &Client,
    Observe { target, lines, source }: Observe,
) -> Result<Value, Problem> {
    let seen =
        presence::observe(client, target, arguments::word(source.as_deref())?, lines)?.document;
    let keys = [
        "agent_id",
        "machine",
        "liveness",
        "draft",
        "about",
        "work",
        "messages",
        "observation_limits",
        "excerpt",
        "limitations",
        "advice",
    ];
    let mut seen = only(&seen, &keys);
    if size(&seen) > ROOM && seen.get("excerpt").is_some() {
        keep_end_of_excerpt(&mut seen);
    }
    Ok(seen)
}

fn keep_end_of_excerpt(seen: &mut Value) {
    let whole = seen["excerpt"]["text"].take();
    seen["excerpt"]["truncated"] = true.into();
    if let Some(limitations) = seen["limitations"].as_array_mut() {
        limitations.push("excerpt_cut_to_fit_result".into());
    }
    seen["advice"] =
        "Only the end fits in a result. For all of it, read its transcript, or ask it.".into();
    let mut room = ROOM.saturating_sub(size(seen));
    let mut text = whole.as_str().unwrap_or_default();
    let is_too_much = |&(_, glyph): &(usize, char)| {
        // Of what an excerpt can hold, JSON escapes only these.
        room = room.saturating_sub(glyph.len_utf8() + usize::from("\"\\\n\t".contains(glyph)));
        room == 0
    };
    if let Some((at, glyph)) = text.char_indices().rev().find(is_too_much) {
        text =
            text[at..].split_once('\n').map_or(&text[at + glyph.len_utf8()..], |(_, lines)| lines);
    }
    seen["excerpt"]["text"] = text.into();
}
