//! An agent's last turns (T5).

use super::remote::Remote;
use crate::context::Context;
use crate::scope::OPERATOR;
use crate::turns::{self, Start, Text};
use crate::wit::{Address, Caller, Problem, Turn, TurnList};

const DEFAULT_TURNS: u32 = 5;
const MAX_TURNS: u32 = 100;
/// The final texts of one answer share this, the latest first. Each gets its start all the same.
const TEXT_BYTES: usize = 4 << 20;
const LEAST_TEXT_BYTES: usize = 4 << 10;

pub async fn transcript(
    cx: &Context,
    caller: &Caller,
    name: &str,
    count: Option<u32>,
) -> Result<TurnList, Problem> {
    let agent = cx.registry.borrow().target(caller, name)?;
    if agent.agent == OPERATOR {
        let reason = "the operator is a person, with no turns; name an agent";
        return Err(Problem::new("agent_not_registered", reason));
    }
    match Remote::find(cx, caller, &agent).await? {
        Some(remote) => remote.transcript(cx, count).await,
        None => transcript_here(cx, agent, count).await,
    }
}

pub async fn transcript_here(
    cx: &Context,
    agent: Address,
    count: Option<u32>,
) -> Result<TurnList, Problem> {
    let count = count.unwrap_or(DEFAULT_TURNS);
    if !(1..=MAX_TURNS).contains(&count) {
        let reason = format!("a transcript has 1 to {MAX_TURNS} turns");
        return Err(Problem::new("invalid_argument", reason).with("limit", MAX_TURNS));
    }
    let (count, keep_ms) = (count as usize, cx.limits.get().transcript_seconds * 1000);
    if keep_ms == 0 {
        let limitations = vec!["transcripts_off".into()];
        return Ok(TurnList { agent, turns: Vec::new(), more: false, limitations });
    }

    // With the lock, a turn that has just ended is in the store.
    let _lock = cx.store.lock().await;
    let running =
        cx.sessions.running(&agent).and_then(|session| session.turns().running().cloned());
    let mut latest = Vec::from_iter(running.filter(|turn| turn.start != Start::Signalled));
    latest.extend(cx.store.last_turns(&agent, count + 1, keep_ms).await?);
    let more = latest.len() > count;
    let mut room = TEXT_BYTES;
    let mut turns: Vec<_> =
        latest.into_iter().take(count).map(|turn| shown(turn, &mut room)).collect();
    turns.reverse();
    let limitation = if turns.is_empty() { "no_turns_reported" } else { "final_text_is_advisory" };
    Ok(TurnList { agent, turns, more, limitations: vec![limitation.into()] })
}

fn shown(turn: turns::Turn, room: &mut usize) -> Turn {
    let (ending, prompt) = (turn.ending(), turn.prompt);
    let ended_at_ms = turn.end.as_ref().map(|end| end.at.wall_ms);
    let is_concluded = turn.end.as_ref().is_some_and(|end| !end.is_reported);
    let text = turn.end.and_then(|end| end.text).map(|text| text.cut(LEAST_TEXT_BYTES.max(*room)));
    *room = room.saturating_sub(text.as_ref().map_or(0, |it| it.text.len()));

    let gaps = [
        (prompt.is_none(), "no_prompt"),
        (ending.is_some() && text.is_none(), "no_final_text"),
        (is_concluded, "end_not_reported"),
    ];
    let mut limitations: Vec<String> =
        gaps.iter().filter(|(applies, _)| *applies).map(|(_, code)| (*code).into()).collect();
    limitations.extend(prompt.iter().flat_map(|prompt| prompt.limitations("prompt_cut")));
    limitations.extend(text.iter().flat_map(|text| text.limitations("text_cut")));
    limitations.sort();
    limitations.dedup();
    let words = |text: Text| text.text;
    Turn {
        conversation: turn.conversation.as_deref().map(crate::redact::plain),
        prompt: prompt.map(words),
        ending,
        text: text.map(words),
        started_at_ms: turn.started.wall_ms,
        ended_at_ms,
        limitations,
    }
}
