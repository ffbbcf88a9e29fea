//! Looking at one agent: `observe`, `wait` and `explain`.

use std::time::Duration;

use peerage_host::{ExcerptQuery, Liveness, Presence, Problem, Request, Source, WaitEnd};
use serde_json::{Value, json};

use super::messages::milliseconds;
use crate::arguments::{self, Until};
use crate::call;
use crate::client::Client;
use crate::report::{Exit, Report};
use crate::show::listing::{self, NOT_RUNNING, Row};
use crate::show::{self, FAINT, STRONG, WARN, paint, receipts, safe, safe_lines, style_of, words};

fn document(presence: Option<&Presence>) -> Value {
    json!(presence.map(|presence| json!({
        "provider": presence.provider,
        "provider_session_ref": presence.provider_session_ref,
        "liveness": presence.liveness,
        "observed_at": show::time(presence.observed_at_ms),
        "basis": presence.basis,
    })))
}

fn headline(agent: &str, presence: Option<&Presence>, draft: bool) -> String {
    let state = presence.map_or(NOT_RUNNING.into(), |presence| show::name(presence.liveness));
    let source = presence.map(|it| format!(" ({}, by its {})", it.provider_session_ref, it.basis));
    let (draft, source) = (if draft { ", with a draft" } else { "" }, source.unwrap_or_default());
    let (agent, state) = (paint(STRONG, safe(agent)), paint(style_of(&state), &state));
    format!("{agent} is {state}{draft}{}\n", paint(FAINT, safe(&source)))
}

fn fact(label: &str, value: &str) -> String {
    if value.is_empty() {
        String::new()
    } else {
        format!("{}  {}\n", paint(FAINT, format_args!("{label:>8}")), safe(value))
    }
}

pub fn observe(
    client: &Client,
    agent: String,
    source: Option<arguments::Source>,
    lines: Option<u32>,
) -> Result<Report, Problem> {
    let source = source.map(|source| match source {
        arguments::Source::Visible => Source::Visible,
        arguments::Source::Recent => Source::Recent,
        arguments::Source::RecentUnwrapped => Source::RecentUnwrapped,
        arguments::Source::Detection => Source::Detection,
    });
    let wants_text = source.is_some() || lines.is_some();
    let excerpt = wants_text.then_some(ExcerptQuery { source, lines });
    let seen = call!(client, Request::Observe { agent, excerpt } => Observation)?;

    let row: Row = listing::parse(&seen.row)?;
    let mut text = headline(&row.agent_id, seen.presence.as_ref(), row.draft);
    let limits = [&row.observation_limits[..], &seen.limitations].concat().join(", ");
    text += &fact("machine", row.machine.as_deref().unwrap_or_default());
    text += &fact("work", &row.purpose());
    text += &fact("folder", row.folder.as_deref().unwrap_or_default());
    text += &fact("messages", &row.mail());
    text += &fact("limits", &words(&limits));
    if let Some(excerpt) = &seen.excerpt {
        text += &safe_lines(&excerpt.text, &paint(FAINT, "│ "));
    }
    let hint =
        (!wants_text && seen.presence.is_some()).then_some("For its screen, add --lines 40.");
    text.extend(seen.advice.as_deref().or(hint).map(|advice| paint(FAINT, safe(advice))));

    let excerpt = seen.excerpt.map(|excerpt| {
        let source = show::name(excerpt.source).replace('_', "-");
        json!({"advisory": true, "source": source, "lines": excerpt.lines, "truncated": excerpt.truncated, "text": excerpt.text})
    });
    let members = json!({
        "goal_id": seen.agent.goal,
        "liveness": seen.presence.map(|presence| presence.liveness),
        "excerpt": excerpt,
        "limitations": seen.limitations,
        "advice": seen.advice,
    });
    Ok(Report::new(show::merged(listing::parse(&seen.row)?, members), text))
}

pub fn wait(
    client: &Client,
    agent: String,
    until: &[Until],
    time: Duration,
) -> Result<Report, Problem> {
    let state = |until: &Until| match until {
        Until::Idle => Liveness::Idle,
        Until::Working => Liveness::Working,
        Until::Blocked => Liveness::Blocked,
        Until::Done => Liveness::Done,
    };
    let (until, timeout_ms) = (until.iter().map(state).collect(), milliseconds(time));
    let waited = call!(client, Request::Wait { agent, until, timeout_ms } => Waited)?;
    let members = json!({
        "outcome": waited.end,
        "goal_id": waited.agent.goal,
        "agent_id": waited.agent.agent,
        "liveness": waited.presence.as_ref().map(|presence| presence.liveness),
        "presence": document(waited.presence.as_ref()),
        "work_item": waited.work_item,
        "sequence_before": waited.sequence_before,
        "sequence": waited.sequence,
    });
    let mut report =
        Report::new(members, headline(&waited.agent.agent, waited.presence.as_ref(), false));
    let (exit, reason) = match waited.end {
        WaitEnd::Reached => return Ok(report),
        WaitEnd::NotRunning => (
            Exit::Failed,
            "The process that was waited for is not running; start it and wait again.",
        ),
        WaitEnd::TimedOut => (
            Exit::Unknown,
            "The time ran out. A wait needs a change: the state at its start does not count.",
        ),
    };
    report.text += reason;
    Ok(report.ending(exit, &show::name(waited.end), reason))
}

pub fn explain(client: &Client, agent: String) -> Result<Report, Problem> {
    let why = call!(client, Request::Explain { agent } => Explanation)?;
    let kind = why.binding.as_ref().and_then(|binding| binding.kind.as_deref());
    let limits =
        why.presence.as_ref().map(|presence| &presence.observation_limits[..]).unwrap_or_default();
    let mut text = headline(&why.agent.agent, why.presence.as_ref(), why.draft);
    let machine = show::detail(&why.details, "machine");
    text += &fact("machine", machine.unwrap_or_default());
    text += &fact("profile", kind.unwrap_or_default());
    text += &fact("cue", &why.cue);
    text += &fact("limits", &words(&limits.join(", ")));
    text += &match &why.hold_explanation {
        Some(hold) => format!("{} {}.\n", paint(WARN, "A message cannot go out now:"), safe(hold)),
        None => "A message would go out now.\n".to_owned(),
    };
    text.extend(why.pending.iter().map(receipts::line));
    let omitted = show::count(&why.details, "pending_omitted");
    text += &receipts::omission(omitted);
    let members = json!({
        "goal_id": why.agent.goal,
        "agent_id": why.agent.agent,
        "machine": machine,
        "kind": kind,
        "pid": why.binding.as_ref().map(|binding| binding.process.pid),
        "liveness": why.presence.as_ref().map(|presence| presence.liveness),
        "presence": document(why.presence.as_ref()),
        "observation_limits": limits,
        "draft": why.draft,
        "cue": why.cue,
        "hold": why.hold,
        "hold_explanation": why.hold_explanation,
        "pending": receipts::documents(&why.pending),
        "pending_omitted": omitted,
    });
    Ok(Report::new(members, text))
}
