//! Events of the history.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use peerage_host::{ExitStatus, HistoryEvent};
use serde_json::{Value, json};

use super::{BAD, BUSY, FAINT, GOOD, PLAIN, STRONG, detail, name, paint, safe, style_of, time};

pub fn document(event: &HistoryEvent) -> Value {
    let mut document = json!({
        "id": event.id,
        "at": time(event.at_ms),
        "kind": event.kind,
        "goal_id": event.agent.goal,
        "agent_id": event.agent.agent,
        "text": event.explanation,
    });
    let mut set = |key: &str, value: Value| {
        if !value.is_null() {
            document[key] = value;
        }
    };
    let flag = |name| json!(detail(&event.details, name).is_some());
    if let Some(sender) = &event.sender {
        set("from", json!(sender.agent));
        set("from_goal_id", json!(sender.goal));
        set("to", json!(event.agent.agent));
    }
    set("message_id", json!(event.message_id));
    set("ending", json!(event.ending));
    match event.exit {
        Some(ExitStatus::Code(code)) => set("exit_code", json!(code)),
        Some(ExitStatus::Signal(signal)) => set("signal", json!(signal)),
        None => {}
    }
    match event.kind.as_str() {
        "exited" => set("crashed", flag("crashed")),
        "message" => set("request", flag("request")),
        _ => {}
    }
    set("agent_kind", json!(detail(&event.details, "kind")));
    for name in ["folder", "question", "in_reply_to", "preview", "former_name", "machine"] {
        set(name, json!(detail(&event.details, name)));
    }
    document
}

/// With its local time.
pub fn line(event: &HistoryEvent, names_goal: bool) -> String {
    let at = Timestamp::from_millisecond(event.at_ms).unwrap_or_default();
    let at = paint(FAINT, at.to_zoned(TimeZone::system()).strftime("%F %T"));
    let style = match event.kind.as_str() {
        "started" | "unblocked" => GOOD,
        "blocked" => BAD,
        "exited" if detail(&event.details, "crashed").is_some() => BAD,
        "message" => BUSY,
        _ => event.ending.map_or(PLAIN, |ending| style_of(&name(ending))),
    };
    let kind = paint(style, format_args!("{:9}", safe(&event.kind)));
    let goal =
        if names_goal { paint(STRONG, safe(&event.agent.goal)) + ": " } else { String::new() };
    let id = event.message_id.as_ref().map(|id| paint(FAINT, format_args!("  {id}")));
    format!("{at}  {kind}  {goal}{}{}", safe(&event.explanation), id.unwrap_or_default())
}
