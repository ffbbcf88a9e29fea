//! What an asker is told of a request that has ended or is stuck (R3, R4).

use super::{Ended, Stuck};
use crate::context::Context;
use crate::delivery::{DECLINED, Message, Phase};
use crate::wit::{Ending, ExitStatus, Liveness, Problem};

/// A dialog that a hook or a person answers at once is no news.
const DIALOG_MS: u64 = 1_000;
/// A delivery that a crash cut short is usually finished within this time.
const DOUBT_MS: u64 = 2_000;

/// What an open request is stuck at, and how long until that is news.
pub fn stuck_at(cx: &Context, message: &Message) -> Option<(Stuck, u64)> {
    if let Some(away) = message.away() {
        return away.stuck.as_ref().map(|(stuck, _)| (*stuck, 0));
    }
    let session = cx.sessions.running(&message.target)?;
    match message.phase() {
        // It is about to end as `exited`.
        _ if message.taker().is_some_and(|taker| taker != session.process()) => return None,
        Phase::Stalled => return Some((Stuck::Stalled, 0)),
        Phase::InDoubt => {
            return Some((
                Stuck::InDoubt,
                DOUBT_MS.saturating_sub(cx.store.age_ms(message.updated())),
            ));
        }
        _ => {}
    }
    let changes = Some(session.changes()).filter(|it| it.current == Some(Liveness::Blocked))?;
    // One dialog is one piece of news, however many requests wait behind it.
    let is_first =
        cx.store.requests(&message.target, |requests| requests.is_first_of_its_asker(message));
    let wait_ms = DIALOG_MS.saturating_sub(cx.runtime.since(changes.at));
    is_first.then_some((Stuck::Dialog, wait_ms))
}

/// For people and models: how a request ended, or else what it is stuck at.
pub fn explanation(cx: &Context, message: &Message, stuck: Option<Stuck>) -> Option<String> {
    if let Some(ended) = message.request.as_ref()?.ended() {
        return Some(ending_in_words(message, ended));
    }
    let name = &message.target.agent;
    let note = message.note().map_or("", |(_, text)| text);
    Some(match stuck? {
        _ if let Some((_, why)) = message.away().and_then(|away| away.stuck.clone()) => why,
        Stuck::Dialog => {
            let session = cx.sessions.running(&message.target);
            let question =
                session.and_then(|it| Some(format!(": {}", it.turns().question()?.text)));
            format!(
                "{name} is at a dialog, which a person must answer{}",
                question.unwrap_or_default()
            )
        }
        Stuck::Stalled | Stuck::InDoubt => format!("{name} may not have taken it: {note}"),
    })
}

fn ending_in_words(message: &Message, ended: &Ended) -> String {
    let name = &message.target.agent;
    let note = message.note().map_or("", |(_, text)| text);
    match (ended.ending, ended.reason.as_str(), ended.exit) {
        (Ending::Answered, ..) => format!("{name} replied"),
        (Ending::Finished, ..) if ended.has_text => {
            format!(
                "{name} ended its turn with no reply, which does not mean that the work is done"
            )
        }
        (Ending::Finished, ..) => {
            format!(
                "{name} ended its turn with no reply, and its final text is not known; observe it, or ask it to reply"
            )
        }
        (Ending::Interrupted, "turn_failed", _) => format!("{name}'s turn failed"),
        (Ending::Interrupted, "turn_interrupted", _) => format!("{name}'s turn was interrupted"),
        (Ending::Interrupted, ..) => format!(
            "{name} stopped without finishing its turn, as it does when a person interrupts it"
        ),
        (_, _, Some(ExitStatus::Code(code))) => {
            format!("{name} exited with status {code} before it answered")
        }
        (_, _, Some(ExitStatus::Signal(signal))) => {
            format!("{name} was ended by signal {signal} before it answered")
        }
        (Ending::Exited, ..) => format!("{name}'s process ended before it answered"),
        (_, "expired", _) => format!("it expired before {name} took it"),
        (_, "cleared", _) => format!("the operator cleared it before {name} took it"),
        (_, "goal_removed", _) => "the operator removed its asker's goal".into(),
        (_, "node_removed", _) => {
            format!("{name}'s machine has left the link, so its ending is not known")
        }
        (_, "node_unreachable", _) => {
            format!("{name}'s machine did not answer in time, so its ending is not known")
        }
        (_, "never_confirmed", _) => {
            format!("{name} was never seen to take it, and it is no longer followed")
        }
        (_, "never_seen_to_end", _) => format!("{name} took it, but was never seen to end a turn"),
        (_, DECLINED, _) if note.is_empty() => format!("{name} declined it"),
        _ => note.to_owned(),
    }
}

/// The reply or the final text that a request ended with, if it has one and that is still kept.
pub async fn answer_of(
    cx: &Context,
    request: &Message,
    ended: &Ended,
) -> Result<Option<String>, Problem> {
    match ended.reply {
        _ if ended.has_text => cx.store.final_text(request).await.map(Some),
        Some(reply) if let Some(reply) = cx.store.message(reply).await? => {
            cx.store.body(&reply).await.map(Some)
        }
        _ => Ok(None),
    }
}

/// The body of the message that tells an asker.
pub fn body(cx: &Context, message: &Message, stuck: Option<Stuck>, text: Option<&str>) -> String {
    let (id, name) = (cx.store.id_of(message), &message.target.agent);
    let why = explanation(cx, message, stuck).unwrap_or_default();
    let Some(ended) = message.request.as_ref().and_then(|request| request.ended()) else {
        let code = stuck.map_or("", Stuck::code);
        return format!("Your request {id} to {name} is still open ({code}): {why}");
    };
    let head = format!("Your request {id} to {name} has ended as `{}`: {why}.", ended.name());
    let Some(text) = text else { return head };
    let room = cx.limits.get().max_message_chars as usize;
    let end = text.char_indices().nth(room).map_or(text.len(), |(at, _)| at);
    let rest = match end < text.len() {
        true => {
            format!("\n(It goes on. The collect tool, or `peerage collect {id}`, gives all of it.)")
        }
        false if ended.limitations.iter().any(|code| code == "answer_cut") => {
            "\n(It was cut here.)".into()
        }
        false => String::new(),
    };
    format!("{head} Its last words, which prove nothing:\n{}{rest}", &text[..end])
}
