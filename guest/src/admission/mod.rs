//! Decides whether a send becomes a message (S1, S4, G2 to G5, G8). [`decide`] is pure.

pub mod chain;
mod rate;

pub use self::chain::{Chain, Chains};
pub use self::rate::Rates;
use crate::delivery::Phase;
use crate::limits::Limits;
use crate::scope::OPERATOR;
use crate::wit::{Address, Letter, Mode, Problem};

const MAX_KEY_CHARS: usize = 256;

/// A send or a reply, with its parties proven and its body trimmed.
pub struct Sending {
    pub sender: Address,
    pub target: Address,
    pub by_operator: bool,
    pub mode: Mode,
    pub letter: Letter,
    pub in_reply_to: Option<String>,
    pub is_request: bool,
}

/// An earlier message of the same sender, with the same key or else the same body.
pub struct Earlier {
    pub id: String,
    pub has_same_key: bool,
    /// It has the same body and target, answers the same message or none, and is a request if this is.
    pub is_same: bool,
    /// For a request, whether it has ended.
    pub has_ended: Option<bool>,
    pub phase: Phase,
    /// For how long it has been in that phase.
    pub age_ms: u64,
}

/// All that the decision rests on.
pub struct Facts {
    pub limits: Limits,
    pub paused: bool,
    pub earlier: Option<Earlier>,
    /// Its place in a chain, were it accepted.
    pub depth: u32,
    /// How many messages wait for the target.
    pub pending: usize,
    /// A fresh look shows the target at a gate.
    pub at_gate: bool,
    /// How long the sender's rate makes it wait.
    pub rate_wait_ms: u64,
    /// It is the reply that ends a request. There is one for each, so it needs no limit of its own (R5).
    pub ends_request: bool,
}

#[derive(Debug, PartialEq)]
pub enum Decision {
    Accept,
    /// The earlier message's receipt is the answer.
    Repeat,
}

/// What can be refused with no fact but the limits, and so before any look.
pub fn check_form(sending: &Sending, limits: &Limits) -> Result<(), Problem> {
    let Sending { sender, target, letter, .. } = sending;
    if sender == target {
        let reason = "sender and target are the same; name another agent";
        return Err(Problem::new("self_send", reason));
    }
    let (length, limit) = (letter.body.chars().count(), limits.max_message_chars);
    if length == 0 {
        return Err(Problem::new("message_empty", "the message is empty; give it some text"));
    }
    if length as u64 > limit {
        let reason = format!(
            "the message has {length} characters and the limit is {limit}; \
             put the text in a file and send its path"
        );
        return Err(Problem::new("message_too_long", reason).with("limit", limit));
    }
    if letter.key.as_ref().is_some_and(|key| !(1..=MAX_KEY_CHARS).contains(&key.chars().count())) {
        let reason = format!("a key has 1 to {MAX_KEY_CHARS} characters; choose another");
        return Err(Problem::new("invalid_key", reason).with("limit", MAX_KEY_CHARS));
    }
    Ok(())
}

/// An agent in a loop must still be able to tell the person.
pub fn check_depth(target: &Address, depth: u32, limits: &Limits) -> Result<(), Problem> {
    let limit = limits.max_chain_depth;
    if u64::from(depth) > limit && target.agent != OPERATOR {
        let reason = format!(
            "{limit} messages in a row have caused one another with no input from a person; \
             stop here, and tell the operator what is left"
        );
        return Err(Problem::new("loop_limit", reason).with("limit", limit));
    }
    Ok(())
}

pub fn decide(sending: &Sending, facts: &Facts) -> Result<Decision, Problem> {
    if let Some(earlier) = &facts.earlier
        && is_repeat(earlier, &facts.limits)?
    {
        return Ok(Decision::Repeat);
    }
    let (limits, name) = (&facts.limits, &sending.target.agent);
    if facts.paused {
        let reason = "messaging is paused; the operator can run `peerage messages resume`";
        return Err(Problem::new("messaging_paused", reason));
    }
    if facts.ends_request {
        return Ok(Decision::Accept);
    }
    check_depth(&sending.target, facts.depth, limits)?;
    let limit = limits.max_pending_per_target;
    if facts.pending as u64 >= limit {
        let reason = format!(
            "{limit} messages wait for {name} already; send again once they are read or cleared"
        );
        return Err(Problem::new("target_queue_full", reason).with("limit", limit));
    }
    if facts.at_gate && sending.mode != Mode::FollowUp {
        let reason = format!(
            "{name} is at a dialog or menu, so nothing was written; \
             send again once a person has answered it, or use follow-up mode to wait behind it"
        );
        return Err(Problem::new("agent_blocked", reason));
    }
    match facts.rate_wait_ms {
        0 => Ok(Decision::Accept),
        wait_ms => {
            let reason = format!("too many messages to {name}; send again in {wait_ms} ms");
            Err(Problem::new("rate_limited", reason).with("retry_after_ms", wait_ms))
        }
    }
}

/// S4.
fn is_repeat(earlier: &Earlier, limits: &Limits) -> Result<bool, Problem> {
    let Earlier { id, has_same_key, is_same, has_ended, phase, age_ms } = earlier;
    if *has_same_key && !is_same {
        let reason =
            format!("that key names {id}, which has another body or target; use a new key");
        return Err(Problem::new("idempotency_conflict", reason).with("message_id", id));
    }
    let is_recent = match phase {
        Phase::Expired | Phase::Cleared => false,
        _ if let Some(has_ended) = has_ended => !has_ended,
        _ if phase.is_pending() => true,
        Phase::Stalled | Phase::InDoubt => {
            *age_ms < limits.unconfirmed_repeat_window_seconds * 1000
        }
        _ => *age_ms < limits.repeat_window_seconds * 1000,
    };
    Ok(*has_same_key || (*is_same && is_recent))
}
