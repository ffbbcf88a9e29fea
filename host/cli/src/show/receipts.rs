//! Messages and what is known of them.

use std::collections::HashSet;

use peerage_host::{Address, Receipt};
use serde_json::{Value, json};

use super::{
    Cell, FAINT, PLAIN, STRONG, Table, age, count, detail, name, paint, safe, safe_lines, style_of,
    time, words,
};

const OWN_NAME: &str = "peerage";

pub fn document(receipt: &Receipt) -> Value {
    let mut document = json!({
        "message_id": receipt.message_id,
        "state": receipt.state,
        "source": receipt.source,
        "from": receipt.sender.agent,
        "from_goal_id": receipt.sender.goal,
        "by_operator": receipt.by_operator,
        "to": receipt.target.agent,
        "goal_id": receipt.target.goal,
        "mode": receipt.mode,
        "reason": receipt.reason,
        "explanation": receipt.explanation,
        "repeat": receipt.repeat,
        "in_reply_to": receipt.in_reply_to,
        "depth": receipt.depth,
        "accepted_at": time(receipt.accepted_at_ms),
        "updated_at": time(receipt.updated_at_ms),
        "body": receipt.body,
    });
    if let Some((offset, bytes)) = cut(receipt) {
        (document["body_cut"], document["body_offset"]) = (true.into(), offset.into());
        document["body_bytes"] = bytes.into();
    }
    for key in ["machine", "from_machine"] {
        if let Some(machine) = detail(&receipt.details, key) {
            document[key] = machine.into();
        }
    }
    if ending(receipt).is_some() {
        document["request"] = true.into();
        for key in ["ending", "reply_id"] {
            document[key] = detail(&receipt.details, key).into();
        }
    }
    if is_notice(receipt) {
        (document["notice"], document["from"]) = (true.into(), OWN_NAME.into());
        document["about"] = receipt.sender.agent.clone().into();
    }
    document
}

/// For a request: how it ended, or `open`.
pub fn ending(receipt: &Receipt) -> Option<&str> {
    detail(&receipt.details, "request")
        .map(|_| detail(&receipt.details, "ending").unwrap_or("open"))
}

/// Whether it is peerage's own word about a request, and not its sender's.
pub fn is_notice(receipt: &Receipt) -> bool {
    detail(&receipt.details, "notice").is_some()
}

/// For a body that is not whole: where it starts, and the length of the whole, in bytes.
pub fn cut(receipt: &Receipt) -> Option<(usize, usize)> {
    let bytes = count(&receipt.details, "body_bytes");
    (bytes > 0).then(|| (count(&receipt.details, "offset"), bytes))
}

/// The line that says how many messages a list has left out, if any.
pub fn omission(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => {
            paint(FAINT, format_args!("{count} more are not shown; `peerage log` has all.")) + "\n"
        }
    }
}

pub fn documents(receipts: &[Receipt]) -> Vec<Value> {
    receipts.iter().map(document).collect()
}

/// The sender, as its target would name it.
pub fn sender(receipt: &Receipt) -> String {
    if is_notice(receipt) {
        return OWN_NAME.to_owned();
    }
    let Address { goal, agent } = &receipt.sender;
    match detail(&receipt.details, "from_machine") {
        // Another machine's operator has that in its name.
        Some(machine) if !agent.contains('@') => format!("{agent} on {machine}"),
        _ if *goal == receipt.target.goal => agent.clone(),
        _ => format!("{goal}/{agent}"),
    }
}

pub fn route(receipt: &Receipt) -> String {
    safe(&format!("{} → {}{}", sender(receipt), receipt.target.agent, place(receipt)))
}

/// What follows a route, for a message that went to another machine.
pub fn place(receipt: &Receipt) -> String {
    detail(&receipt.details, "machine").map(|machine| format!(" on {machine}")).unwrap_or_default()
}

/// One line: its id, its parties, its state and why.
pub fn line(receipt: &Receipt) -> String {
    let state = name(receipt.state);
    let why =
        receipt.explanation.as_ref().map(|why| format!(": {}", safe(why))).unwrap_or_default();
    let repeat = if receipt.repeat { " (a repeat; nothing new was sent)" } else { "" };
    let (id, state) = (paint(STRONG, &receipt.message_id), paint(style_of(&state), words(&state)));
    format!("{id}  {}  {state}{why}{repeat}\n", route(receipt))
}

/// The same, and its body.
pub fn whole(receipt: &Receipt) -> String {
    let part = cut(receipt).map(|(offset, bytes)| {
        let (end, id) = (offset + receipt.body.len(), &receipt.message_id);
        let note = format!("(bytes {offset} to {end} of {bytes}; all of it: peerage receipt {id})");
        paint(FAINT, note) + "\n"
    });
    line(receipt) + &safe_lines(&receipt.body, &paint(FAINT, "│ ")) + &part.unwrap_or_default()
}

pub fn table(receipts: &[Receipt]) -> String {
    let has_endings = receipts.iter().any(|it| detail(&it.details, "ending").is_some());
    let why = if has_endings { "WHY, OR ENDING" } else { "WHY" };
    let mut table = Table::new(&["ID", "AGE", "FROM → TO", "STATE", why, "MESSAGE"], &[5]);
    let replies: HashSet<_> =
        receipts.iter().filter_map(|it| detail(&it.details, "reply_id")).collect();
    for receipt in receipts {
        let state = name(receipt.state);
        let why = match (ending(receipt), receipt.reason.as_deref().map(words)) {
            (Some("open"), Some(reason)) => Cell::new(format!("open: {reason}"), FAINT),
            (Some(ending), _) => Cell::new(ending, style_of(ending)),
            (None, reason) => Cell::new(reason.unwrap_or_default(), FAINT),
        };
        let request =
            receipt.in_reply_to.as_ref().filter(|_| replies.contains(&*receipt.message_id));
        let answers = request.map(|id| format!("(answers {id}) ")).unwrap_or_default();
        table.push(vec![
            Cell::new(&receipt.message_id, PLAIN),
            Cell::new(age(receipt.accepted_at_ms), FAINT),
            Cell::new(route(receipt), STRONG),
            Cell::new(words(&state), style_of(&state)),
            why,
            Cell::new(answers + &receipt.body, PLAIN),
        ]);
    }
    table.render()
}
