//! Answers as people and programs read them.

pub mod events;
pub mod listing;
pub mod receipts;
pub mod requests;
mod table;

use std::fmt::Display;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use peerage_host::{Detail, Problem};
use serde::Serialize;
use serde_json::{Value, json};
pub use table::{Cell, Table, cut};

pub const PLAIN: Style = Style::new();
pub const STRONG: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dimmed();
pub const GOOD: Style = AnsiColor::Green.on_default();
pub const BUSY: Style = AnsiColor::Cyan.on_default();
pub const WARN: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

/// The colour of an agent's or a message's state.
pub fn style_of(state: &str) -> Style {
    match state {
        "idle" | "done" | "active" | "read" | "answered" | "finished" => GOOD,
        "working" | "submitted" | "open" => BUSY,
        "blocked" | "stalled" | "in_doubt" | "interrupted" | "exited" | "failed" | "crashed" => BAD,
        "unknown" | "unreachable" | "queued" | "not_submitted" | "dropped" | "declined" => WARN,
        _ => FAINT,
    }
}

/// Whether a terminal would act on it, or reorder the text around it.
fn is_live(glyph: char) -> bool {
    glyph.is_control() || matches!(glyph, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Someone else's text, as one line that a terminal only shows.
pub fn safe(text: &str) -> String {
    let shown = |glyph| match glyph {
        '\n' | '\t' => ' ',
        _ if is_live(glyph) => char::REPLACEMENT_CHARACTER,
        _ => glyph,
    };
    text.chars().map(shown).collect()
}

/// The same for text of several lines, each after an indent.
pub fn safe_lines(text: &str, indent: &str) -> String {
    let lines = text.lines().map(|line| safe(&line.replace('\t', "    ")));
    lines.map(|line| format!("{indent}{line}\n")).collect()
}

/// The document of a refusal.
pub fn refusal(problem: &Problem) -> Value {
    let mut document = json!({"ok": false, "error_code": problem.code, "reason": problem.reason});
    for detail in &problem.details {
        let number = detail.value.parse::<u64>().ok().filter(|_| detail.name != "goal");
        document[&detail.name] = number.map_or_else(|| json!(detail.value), Value::from);
    }
    document
}

/// JSON that is safe on a terminal too: serde leaves the controls above ASCII as they are.
pub fn json(document: &Value) -> String {
    let text = document.to_string();
    let mut escaped = String::with_capacity(text.len());
    for glyph in text.chars() {
        match is_live(glyph) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(glyph))),
            false => escaped.push(glyph),
        }
    }
    escaped
}

/// The first object, with the second's members.
pub fn merged(mut first: Value, second: Value) -> Value {
    if let (Some(members), Value::Object(more)) = (first.as_object_mut(), second) {
        members.extend(more);
    }
    first
}

/// The name that a case of an enum has in JSON.
pub fn name(case: impl Serialize) -> String {
    serde_json::to_value(case).ok().and_then(|name| Some(name.as_str()?.into())).unwrap_or_default()
}

pub fn time(wall_ms: i64) -> Option<String> {
    Timestamp::from_millisecond(wall_ms).ok().map(|time| format!("{time:.3}"))
}

/// How long ago, in its largest unit.
pub fn age(wall_ms: i64) -> String {
    match Timestamp::now().as_millisecond().saturating_sub(wall_ms).max(0) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m", seconds / 60),
        seconds @ ..86_400 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// With `~` for the user's home.
pub fn short_folder(folder: &str) -> String {
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    match home.and_then(|home| Path::new(folder).strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", rest.display()).trim_end_matches('/').to_owned(),
        None => folder.to_owned(),
    }
}

pub fn detail<'a>(details: &'a [Detail], name: &str) -> Option<&'a str> {
    details.iter().find(|detail| detail.name == name).map(|detail| detail.value.as_str())
}

/// A detail that is a number, and is left out when that is 0.
pub fn count(details: &[Detail], name: &str) -> usize {
    detail(details, name).and_then(|value| value.parse().ok()).unwrap_or_default()
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A code as words.
pub fn words(code: &str) -> String {
    safe(code).replace('_', " ")
}
