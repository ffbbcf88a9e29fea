//! Messages and what is known of them.

use peerage_host::{Address, Receipt};
use serde_json::{Value, json};

use super::{
    Cell, FAINT, PLAIN, STRONG, Table, age, name, paint, safe, safe_lines, style_of, time, words,
};

pub fn document(receipt: &Receipt) -> Value {
    json!({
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
    })
}

pub fn documents(receipts: &[Receipt]) -> Vec<Value> {
    receipts.iter().map(document).collect()
}

/// The sender, as its target would name it.
pub fn sender(receipt: &Receipt) -> String {
    let Address { goal, agent } = &receipt.sender;
    if *goal == receipt.target.goal { agent.clone() } else { format!("{goal}/{agent}") }
}

pub fn route(receipt: &Receipt) -> String {
    safe(&format!("{} → {}", sender(receipt), receipt.target.agent))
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

/// The same, and its whole body.
pub fn whole(receipt: &Receipt) -> String {
    line(receipt) + &safe_lines(&receipt.body, &paint(FAINT, "│ "))
}

pub fn table(receipts: &[Receipt]) -> String {
    let mut table = Table::new(&["ID", "AGE", "FROM → TO", "STATE", "WHY", "MESSAGE"], &[5]);
    for receipt in receipts {
        let state = name(receipt.state);
        table.push(vec![
            Cell::new(&receipt.message_id, PLAIN),
            Cell::new(age(receipt.accepted_at_ms), FAINT),
            Cell::new(route(receipt), STRONG),
            Cell::new(words(&state), style_of(&state)),
            Cell::new(words(receipt.reason.as_deref().unwrap_or_default()), FAINT),
            Cell::new(&receipt.body, PLAIN),
        ]);
    }
    table.render()
}
