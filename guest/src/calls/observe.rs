//! Looking at one agent on a caller's behalf (O).

use unicode_width::UnicodeWidthStr;

use super::remote::Remote;
use crate::context::Context;
use crate::presence::{LOOK_TIMEOUT_MS, Session};
use crate::redact;
use crate::scope::OPERATOR;
use crate::wit::{
    Action, Address, Caller, Excerpt, ExcerptQuery, Observation, Outcome, Problem, ReadOrder,
    Source,
};

const DEFAULT_LINES: u32 = 40;
const MAX_EXCERPT_BYTES: usize = 256 * 1024;
/// Lines read beyond the bound, so that a credential that the bound would cut is still recognised.
const CONTEXT_LINES: u32 = 120;
const ADVICE: &str = "Terminal text is advisory and incomplete. \
                      For all of it, ask the agent to write a file or to reply.";

fn name_of(source: Source) -> &'static str {
    match source {
        Source::Visible => "visible",
        Source::Recent => "recent",
        Source::RecentUnwrapped => "recent-unwrapped",
        Source::Detection => "detection",
    }
}

pub async fn observe(
    cx: &Context,
    caller: &Caller,
    name: &str,
    query: Option<ExcerptQuery>,
) -> Result<Observation, Problem> {
    let agent = cx.registry.borrow().target(caller, name)?;
    if agent.agent == OPERATOR {
        let reason = "the operator is a person, with no terminal to observe; name an agent";
        return Err(Problem::new("agent_not_registered", reason));
    }
    if query.as_ref().is_some_and(|query| query.lines == Some(0)) {
        return Err(Problem::new("invalid_argument", "ask for 1 line or more"));
    }
    match Remote::find(cx, caller, &agent).await? {
        Some(remote) => remote.observe(cx, query).await,
        None => observe_here(cx, agent, query).await,
    }
}

pub async fn observe_here(
    cx: &Context,
    agent: Address,
    query: Option<ExcerptQuery>,
) -> Result<Observation, Problem> {
    let session = cx.sessions.freshly_seen(&agent).await;
    let mut limitations = Vec::new();
    let excerpt = match (&session, &query) {
        (Some(session), Some(query)) => excerpt(cx, session, query, &mut limitations).await?,
        _ => None,
    };
    let session = session.filter(|session| !session.has_ended());
    if session.is_none() {
        limitations.push("agent_not_running".into());
    }
    let advice = (query.is_some() && !limitations.is_empty()).then(|| ADVICE.to_owned());
    if excerpt.is_some() {
        limitations.insert(0, "terminal_text_is_advisory".into());
    }
    Ok(Observation {
        row: cx.registry.borrow().row_json(&agent, cx, cx.runtime.wall_ms()),
        agent,
        presence: session.map(|session| cx.sessions.presence_of(&session)),
        excerpt,
        limitations,
        advice,
        details: Vec::new(),
    })
}

async fn excerpt(
    cx: &Context,
    session: &Session,
    query: &ExcerptQuery,
    limitations: &mut Vec<String>,
) -> Result<Option<Excerpt>, Problem> {
    let source = query.source.unwrap_or(Source::Visible);
    let max_lines = offered_lines(cx, session, source)?;
    let lines = query.lines.unwrap_or(DEFAULT_LINES).min(max_lines);
    let asked = lines.saturating_add(CONTEXT_LINES).min(max_lines);
    let order = ReadOrder { binding: session.binding().as_ref().clone(), source, lines: asked };
    let read = match cx.runtime.perform_within(Action::Read(order), LOOK_TIMEOUT_MS).await {
        Outcome::Text(read) => read,
        Outcome::Gone => {
            cx.sessions.end(session);
            return Ok(None);
        }
        _ => {
            limitations.push("provider_unreachable".into());
            return Ok(None);
        }
    };

    let columns = session.last_look().and_then(|look| Some(look.view()?.screen.columns));
    let (all, withheld) = withhold(redact::plain(&read.text).trim_end(), columns);
    let mut bytes = 0;
    let fits = |line: &&String| {
        bytes += line.len() + 1;
        bytes <= MAX_EXCERPT_BYTES
    };
    let kept = all.iter().rev().take(lines as usize).take_while(fits).count();
    let truncated = read.more || kept < all.len();
    let notes = [
        (truncated, "excerpt_truncated_at_bound"),
        (query.lines.is_some_and(|wanted| wanted > lines), "lines_capped_by_provider"),
        (read.alternate, "alternate_screen_has_no_history"),
        (withheld, "credentials_withheld"),
    ];
    limitations
        .extend(notes.iter().filter(|(applies, _)| *applies).map(|(_, code)| (*code).into()));
    limitations.extend(read.limits);
    Ok(Some(Excerpt { source, text: all[all.len() - kept..].join("\n"), lines, truncated }))
}

/// The most lines that the provider gives of a source, if it declares that source (V).
fn offered_lines(cx: &Context, session: &Session, source: Source) -> Result<u32, Problem> {
    let name = &session.binding().provider;
    let provider = cx.providers.get(name).filter(|_| cx.providers.performs("read"));
    match provider {
        Some(provider) if provider.sources.contains(&source) => Ok(provider.max_lines),
        _ => {
            let sources = provider.iter().flat_map(|provider| &provider.sources);
            let sources: Vec<_> = sources.map(|source| name_of(*source)).collect();
            let offered = if sources.is_empty() { "none".into() } else { sources.join(", ") };
            let reason = format!(
                "the provider {name} has no source {}; it offers {offered}",
                name_of(source)
            );
            Err(Problem::new("source_not_supported", reason))
        }
    }
}

/// The lines of a text without its credentials. Full rows are searched as one line, since the
/// terminal's edge may have cut a credential in two.
fn withhold(text: &str, columns: Option<u16>) -> (Vec<String>, bool) {
    let rows: Vec<_> = text.lines().collect();
    let is_full = |row: &str| columns.is_some_and(|columns| row.width() == usize::from(columns));
    let wrapped: Vec<_> = rows.chunk_by(|row, _| is_full(row)).collect();
    let joined: Vec<_> = wrapped.iter().map(|rows| rows.concat()).collect();
    let (cleaned, across) = redact::withhold_credentials(&joined.join("\n"));
    let mut lines = Vec::new();
    for ((rows, line), cleaned) in wrapped.iter().zip(&joined).zip(cleaned.split('\n')) {
        if line == cleaned { lines.extend(rows.iter().copied()) } else { lines.push(cleaned) }
    }
    // Joining may also hide the start of one, when a full row did not wrap.
    let (cleaned, within) = redact::withhold_credentials(&lines.join("\n"));
    (cleaned.lines().map(str::to_owned).collect(), across || within)
}
