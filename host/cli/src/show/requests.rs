//! Requests, and how they ended.

use std::io::{self, IsTerminal};

use peerage_host::{Ending, ExitStatus, Problem, RequestStatus};
use serde_json::{Value, json};

use super::{
    FAINT, STRONG, WARN, merged, name, paint, refusal, safe, safe_lines, style_of, time, words,
};

/// What became of asking one agent.
pub enum Entry {
    Request(Box<RequestStatus>),
    Refused { name: String, problem: Problem },
}

impl Entry {
    pub fn status(&self) -> Option<&RequestStatus> {
        match self {
            Self::Request(status) => Some(status),
            Self::Refused { .. } => None,
        }
    }

    pub fn status_mut(&mut self) -> Option<&mut RequestStatus> {
        match self {
            Self::Request(status) => Some(status),
            Self::Refused { .. } => None,
        }
    }

    /// Its refusal, or an ending that brings no answer to go on with.
    pub fn failure(&self) -> Option<Problem> {
        match self {
            Self::Refused { problem, .. } => Some(problem.clone()),
            Self::Request(status) => match status.ending? {
                Ending::Answered | Ending::Finished => None,
                ending => Some(Problem::new(
                    &name(ending),
                    status.explanation.clone().unwrap_or_default(),
                )),
            },
        }
    }

    /// It always has `message_id`, `ending` and `answer`.
    pub fn document(&self) -> Value {
        let status = match self {
            Self::Request(status) => status,
            Self::Refused { name, problem } => {
                let to = Some(name).filter(|it| !it.is_empty());
                let unasked = json!({"ok": false, "message_id": null, "ending": null, "answer": null, "to": to});
                return merged(unasked, refusal(problem));
            }
        };
        let receipt = &status.receipt;
        let mut document = json!({
            "ok": true,
            "message_id": receipt.message_id,
            "ending": status.ending,
            "answer": status.answer,
            "from": receipt.sender.agent,
            "to": status.target.agent,
            "goal_id": status.target.goal,
            "state": receipt.state,
            "repeat": receipt.repeat,
            "reason": status.reason.as_ref().or(receipt.reason.as_ref()),
            "explanation": status.explanation.as_ref().or(receipt.explanation.as_ref()),
            "accepted_at": time(receipt.accepted_at_ms),
        });
        if let Some(failure) = self.failure() {
            (document["ok"], document["error_code"]) = (false.into(), failure.code.into());
        }
        merged(document, outcome(status))
    }
}

/// The members that a request adds to its receipt.
pub fn outcome(status: &RequestStatus) -> Value {
    let (code, signal) = match status.exit {
        Some(ExitStatus::Code(code)) => (Some(code), None),
        Some(ExitStatus::Signal(signal)) => (None, Some(signal)),
        None => (None, None),
    };
    json!({
        "ending": status.ending,
        "answer": status.answer,
        "reply_id": status.reply_id,
        "exit_code": code,
        "signal": signal,
        "ended_at": status.ended_at_ms.and_then(time),
        "limitations": status.limitations,
    })
}

/// How it ended and why, or that it is open.
fn ending(status: &RequestStatus) -> String {
    let ending = status.ending.map_or_else(|| "open".to_owned(), name);
    let why = match (&status.reply_id, &status.explanation) {
        (Some(reply), _) => format!(" in {reply}"),
        (None, Some(why)) => format!(": {}", safe(why)),
        (None, None) => String::new(),
    };
    paint(style_of(&ending), &ending) + &why + "\n"
}

/// What its answer lacks, where the ending does not say so.
fn gaps(status: &RequestStatus) -> String {
    let is_gap =
        |code: &&String| !["final_text_is_advisory", "no_final_text"].contains(&code.as_str());
    let gaps: Vec<_> = status.limitations.iter().filter(is_gap).map(|code| words(code)).collect();
    if gaps.is_empty() {
        String::new()
    } else {
        paint(WARN, format_args!("({})", gaps.join(", "))) + "\n"
    }
}

/// Its ending and its answer, to follow its receipt.
pub fn conclusion(status: &RequestStatus) -> String {
    let answer = safe_lines(status.answer.as_deref().unwrap_or_default(), &paint(FAINT, "│ "));
    ending(status) + &answer + &gaps(status)
}

/// The same under its id and its target, as one of several.
pub fn whole(status: &RequestStatus) -> String {
    let agent = paint(STRONG, safe(&status.target.agent));
    format!("{}  {agent}  {}", status.receipt.message_id, conclusion(status))
}

/// What to say beside an answer that is printed alone. A script that got one is told only of its gaps.
pub fn footnote(status: &RequestStatus) -> String {
    let id = &status.receipt.message_id;
    let line = match (status.ending, &status.answer) {
        (Some(Ending::Finished), Some(_)) if io::stderr().is_terminal() => {
            paint(
                FAINT,
                format_args!("{id}  finished: these are its turn's last words, not a reply"),
            ) + "\n"
        }
        (Some(Ending::Answered | Ending::Finished), Some(_)) => String::new(),
        _ => format!("{id}  {}", ending(status)),
    };
    line + &gaps(status)
}
