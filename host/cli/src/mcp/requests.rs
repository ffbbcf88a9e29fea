//! `ask` and `collect`, in calls that are shorter than a client's time-out.

use std::time::{Duration, Instant};

use peerage_host::{CollectEnd, Letter, Mode, Problem};
use serde_json::{Value, json};

use super::arguments::{Ask, Collect, invalid};
use super::results::only;
use super::{Server, pages};
use crate::client::Client;
use crate::commands::recipients::Recipients;
use crate::commands::requests;
use crate::show::merged;
use crate::show::requests::Entry;

/// With more, a result would have no room for their answers.
pub const MAX_AT_ONCE: usize = 20;
const MAX_EXPLANATION_BYTES: usize = 400;
/// What is kept free for the advice, and for each request's share of it and its paging.
const ADVICE_BYTES: (usize, usize) = (500, 80);

impl Server {
    fn deadline(&self, seconds: Option<f64>) -> Result<Instant, Problem> {
        let asked = seconds.map(Duration::try_from_secs_f64).transpose().map_err(invalid)?;
        Ok(Instant::now() + asked.map_or(self.call_time, |it| it.min(self.call_time)))
    }

    pub(super) async fn ask_agents(&self, ask: Ask) -> Result<Value, Problem> {
        let (recipients, deadline) =
            (recipients(&ask.target)?, self.deadline(ask.timeout_seconds)?);
        let how = (ask.mode.unwrap_or(Mode::Auto), ask.timeout_seconds != Some(0.0));
        let letter = Letter { body: ask.message, key: ask.key, again: ask.again.unwrap_or(false) };
        for name in &recipients.names {
            self.suspended.forget(name.rsplit('/').next().unwrap_or_default().trim());
        }
        self.in_thread(move |client| {
            let entries = requests::ask(client, &recipients, &letter, how);
            if let ([Entry::Refused { problem, .. }], false) = (&entries[..], recipients.is_list) {
                return Err(problem.clone());
            }
            let mut result = wait(client, entries, false, deadline, 0)?;
            if recipients.is_list {
                return Ok(result);
            }
            Ok(merged(result["requests"][0].take(), only(&result, &["advice"])))
        })
        .await
    }

    pub(super) async fn collect_requests(&self, collect: Collect) -> Result<Value, Problem> {
        let Collect { message_ids, any, offset, timeout_seconds } = collect;
        let (deadline, offset) = (self.deadline(timeout_seconds)?, offset.unwrap_or(0));
        if offset > 0 && message_ids.len() != 1 {
            return Err(invalid("an offset is into one answer; give one id with it"));
        }
        self.in_thread(move |client| {
            let entries = requests::find(client, &message_ids, MAX_AT_ONCE)?;
            // A refusal must come before the ending counts as told.
            pages::from_offset(entries.first().map_or("", answer_of), offset)?;
            wait(client, entries, any.unwrap_or(false), deadline, offset)
        })
        .await
    }
}

pub fn recipients(target: &str) -> Result<Recipients, Problem> {
    let recipients = Recipients::parse(target)?;
    match recipients.names.len() {
        ..=MAX_AT_ONCE => Ok(recipients),
        _ => Err(invalid(format!("name at most {MAX_AT_ONCE} agents in one call"))),
    }
}

fn answer_of(entry: &Entry) -> &str {
    entry.status().and_then(|it| it.answer.as_deref()).unwrap_or_default()
}

/// Collects once: whatever that tells goes straight back to the model.
fn wait(
    client: &Client,
    mut entries: Vec<Entry>,
    any: bool,
    deadline: Instant,
    offset: usize,
) -> Result<Value, Problem> {
    let mut statuses: Vec<_> = entries.iter_mut().filter_map(Entry::status_mut).collect();
    // The requests are stored, so no failure from here on may hide their ids.
    let end = requests::collect(client, &mut statuses, any, Some(deadline));

    let mut result = json!({"requests": entries.iter().map(brief).collect::<Value>()});
    let answers = entries.iter().map(|it| pages::from_offset(answer_of(it), offset));
    let answers = answers.collect::<Result<Vec<_>, _>>()?;
    let ends = pages::share(&answers, &result, ADVICE_BYTES.0 + ADVICE_BYTES.1 * entries.len());
    let mut is_cut = false;
    for (index, (answer, end)) in
        answers.iter().zip(ends).enumerate().filter(|(_, it)| !it.0.is_empty())
    {
        let request = &mut result["requests"][index];
        request["answer"] = answer[..end].into();
        if end < answer.len() {
            request["next_offset"] = (offset + end).into();
            request["answer_bytes"] = (offset + answer.len()).into();
            is_cut = true;
        }
    }

    let open = entries.iter().filter_map(Entry::status).filter(|it| it.ending.is_none());
    let open = open.map(|it| it.receipt.message_id.as_str()).collect::<Vec<_>>().join(", ");
    let go_on = format!(
        "Still open: {open}. Do not ask again. Call collect to wait on, or end your turn: each ending then comes as a message."
    );
    let advice = [
        is_cut.then(|| {
            "An answer goes on: call collect with its id alone, and its next_offset as offset."
                .into()
        }),
        match end {
            _ if open.is_empty() => None,
            Ok(CollectEnd::Stuck) => {
                Some(format!("One is stuck, and may need a person: tell your user why. {go_on}"))
            }
            Ok(_) => Some(go_on),
            Err(problem) => Some(format!(
                "The wait failed as {}: {}. Still open: {open}.",
                problem.code,
                short(&problem.reason)
            )),
        },
    ];
    let advice: Vec<String> = advice.into_iter().flatten().collect();
    if !advice.is_empty() {
        result["advice"] = advice.join(" ").into();
    }
    Ok(result)
}

/// A request without the text of its answer.
fn brief(entry: &Entry) -> Value {
    let mut all = entry.document();
    for key in ["reason", "explanation", "to"] {
        all[key] = all[key].as_str().map(short).into();
    }
    let said: &[&str] = match entry.status().map(|it| (it.ending, &it.reply_id)) {
        None => &["error_code", "reason", "retry_after_ms"],
        Some((None, _)) => &["state", "reason", "explanation", "repeat"],
        Some((_, Some(_))) => &["repeat", "limitations"],
        Some(_) => &["explanation", "exit_code", "signal", "repeat", "limitations"],
    };
    let answer = all["answer"].is_string().then_some("");
    let always = json!({"message_id": all["message_id"], "to": all["to"], "ending": all["ending"], "answer": answer});
    merged(always, only(&all, said))
}

pub fn short(text: &str) -> String {
    match text.floor_char_boundary(MAX_EXPLANATION_BYTES) {
        end if end < text.len() => format!("{}…", &text[..end]),
        _ => text.to_owned(),
    }
}
