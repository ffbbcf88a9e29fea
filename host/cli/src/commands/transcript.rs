//! `transcript`: an agent's last prompts and final texts.

use peerage_host::{Problem, Request, Turn, TurnList};
use serde_json::{Value, json};

use crate::client::Client;
use crate::report::Report;
use crate::show::{self, FAINT, STRONG, age, paint, safe, safe_lines, style_of, time, words};

pub fn transcript(client: &Client, agent: String, turns: Option<u32>) -> Result<Report, Problem> {
    let list: TurnList = client.query(Request::Transcript { agent, turns })?;
    let has = |code: &str| list.limitations.iter().any(|it| it == code);
    let name = &list.agent.agent;
    let advice = if has("transcripts_off") {
        Some("Transcripts are off: `transcript_seconds` is 0 in the settings.".to_owned())
    } else if list.turns.is_empty() {
        Some(format!(
            "{name} has reported no turns. `peerage observe {name} --lines 40` shows its screen."
        ))
    } else {
        None
    };
    let mut text = list.turns.iter().map(shown).collect::<Vec<_>>().join("\n");
    if list.more {
        text.insert_str(0, &(paint(FAINT, "Earlier turns are kept: raise --turns.") + "\n\n"));
    }
    text += &safe(advice.as_deref().unwrap_or_default());
    let document = json!({
        "agent_id": name,
        "goal_id": list.agent.goal,
        "turns": list.turns.iter().map(document).collect::<Vec<_>>(),
        "more": list.more,
        "limitations": list.limitations,
    });
    Ok(Report::new(document, text))
}

fn document(turn: &Turn) -> Value {
    json!({
        "prompt": turn.prompt,
        "ending": turn.ending,
        "text": turn.text,
        "conversation": turn.conversation,
        "started_at": time(turn.started_at_ms),
        "ended_at": turn.ended_at_ms.and_then(time),
        "limitations": turn.limitations,
    })
}

fn shown(turn: &Turn) -> String {
    let state = turn.ending.map_or_else(|| "working".to_owned(), show::name);
    let when =
        paint(STRONG, format_args!("{} ago", age(turn.ended_at_ms.unwrap_or(turn.started_at_ms))));
    let gaps: Vec<_> = turn.limitations.iter().map(|code| words(code)).collect();
    let gaps = if gaps.is_empty() {
        String::new()
    } else {
        paint(FAINT, format_args!("  ({})", gaps.join(", ")))
    };
    let lines = |text: &Option<String>, mark| {
        safe_lines(text.as_deref().unwrap_or_default(), &paint(FAINT, mark))
    };
    let head = format!("{when}  {}{gaps}\n", paint(style_of(&state), &state));
    head + &lines(&turn.prompt, "> ") + &lines(&turn.text, "│ ")
}
