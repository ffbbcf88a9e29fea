//! Sending messages, and reading their record.

use std::path::Path;
use std::time::Duration;

use peerage_host::{Letter, LogQuery, Mode, Problem, Receipt, Request, State, Status, Verdict};
use serde_json::{Map, Value, json};

use crate::arguments::{self, Messages, Patience};
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::report::{Exit, Report};
use crate::show::{self, BAD, FAINT, GOOD, counted, paint, receipts};
use crate::{call, files};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(600);
/// Twice the longest message that the settings can allow, for what trimming takes off.
const MAX_INPUT_BYTES: u64 = 2 << 20;

pub fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

impl Patience {
    fn time(&self) -> Option<Duration> {
        self.timeout.or(self.wait.then_some(DEFAULT_TIMEOUT))
    }
}

fn compose(letter: &arguments::Letter) -> Result<Letter, Problem> {
    let body = if letter.text == "-" && letter.more.is_empty() {
        let input = Path::new("-");
        let bytes = files::read_start(input, MAX_INPUT_BYTES + 1)?;
        if bytes.len() as u64 > MAX_INPUT_BYTES {
            let reason = format!(
                "standard input has over {MAX_INPUT_BYTES} bytes, far past the limit of a message \
                 (16384 characters by default); put the text in a file and send its path"
            );
            return Err(Problem::new("message_too_long", reason));
        }
        files::decode(input, bytes)?.replace("\r\n", "\n")
    } else {
        [std::slice::from_ref(&letter.text), &letter.more].concat().join(" ")
    };
    Ok(Letter { body, key: letter.key.clone(), again: letter.again })
}

pub fn send(
    client: &Client,
    target: String,
    letter: &arguments::Letter,
    mode: Mode,
) -> Result<Report, Problem> {
    post(client, Request::Send { target, letter: compose(letter)?, mode }, letter.patience.time())
}

pub fn reply(
    client: &Client,
    message_id: String,
    letter: &arguments::Letter,
) -> Result<Report, Problem> {
    post(client, Request::ReplyTo { message_id, letter: compose(letter)? }, letter.patience.time())
}

/// Makes a send or a reply and, given time, stays for its outcome.
pub fn post(client: &Client, request: Request, time: Option<Duration>) -> Result<Report, Problem> {
    let receipt = call!(client, request => Receipt)?;
    // A repeat may name a message that did not arrive, which must not pass for an accepted one.
    let has_failed =
        matches!(receipt.state, State::Stalled | State::InDoubt | State::Cleared | State::Expired);
    let Some(time) = time.or(has_failed.then_some(Duration::ZERO)) else {
        return Ok(of_receipt(&receipt));
    };
    // From here on the message is stored, so no failure may look like a refusal.
    settle(client, receipt.message_id.clone(), time, receipt.repeat).or_else(|problem| {
        let reason =
            format!("the message is stored, but its outcome is not known: {}", problem.reason);
        Ok(ended(of_receipt(&receipt), Exit::Unknown, OUTCOME_UNKNOWN, &reason))
    })
}

fn of_receipt(receipt: &Receipt) -> Report {
    Report::new(receipts::document(receipt), receipts::line(receipt))
}

/// A receipt's `reason` stays the code for why it is held, so the words go under `advice`.
fn ended(mut report: Report, exit: Exit, code: &str, advice: &str) -> Report {
    let reason = report.document["reason"].as_str().unwrap_or(code).to_owned();
    report.text += &show::safe(advice);
    report.document["advice"] = advice.into();
    report.ending(exit, code, &reason)
}

pub fn settle(
    client: &Client,
    message_id: String,
    time: Duration,
    repeat: bool,
) -> Result<Report, Problem> {
    let request = Request::Settle { message_id, timeout_ms: milliseconds(time) };
    let settled = call!(client, request => Settlement)?;
    let state = show::name(settled.receipt.state);
    let mut report = of_receipt(&Receipt { repeat, ..settled.receipt });
    report.document["outcome"] = json!(settled.verdict);
    let (exit, code, advice) = match settled.verdict {
        Verdict::Arrived => return Ok(report),
        Verdict::Dropped => (
            Exit::Failed,
            &*state,
            "It was not delivered; send it again, with no old key, if it still matters.",
        ),
        Verdict::Unknown => (
            Exit::Unknown,
            &*state,
            "It may have arrived; observe the agent before you send it again.",
        ),
        Verdict::ProviderFailed => (
            Exit::Failed,
            "provider_failed",
            "It still waits, and goes out when the terminal recovers.",
        ),
        Verdict::TimedOut => (
            Exit::Unknown,
            "timed_out",
            "The time ran out. The message is unaffected; do not resend it.",
        ),
    };
    Ok(ended(report, exit, code, advice))
}

pub fn receipt(
    client: &Client,
    message_id: String,
    patience: &Patience,
) -> Result<Report, Problem> {
    if let Some(time) = patience.time() {
        return settle(client, message_id, time, false);
    }
    let receipt = call!(client, Request::Receipt { message_id } => Receipt)?;
    Ok(Report::new(receipts::document(&receipt), receipts::whole(&receipt)))
}

pub fn log(client: &Client, query: LogQuery) -> Result<Report, Problem> {
    let log = call!(client, Request::Log { query } => Receipts)?;
    let text = match log.receipts.first() {
        None => "No messages.".to_owned(),
        Some(oldest) if log.more => {
            let hint = format!("Older ones: peerage log --before {}", oldest.message_id);
            receipts::table(&log.receipts) + &paint(FAINT, hint)
        }
        Some(_) => receipts::table(&log.receipts),
    };
    Ok(Report::new(json!({"messages": receipts::documents(&log.receipts), "more": log.more}), text))
}

pub fn switch(client: &Client, switch: Messages) -> Result<Report, Problem> {
    let request = match switch {
        Messages::Status => Request::Status,
        Messages::Pause => Request::SetPaused { paused: true },
        Messages::Resume => Request::SetPaused { paused: false },
        Messages::Clear(agent) => {
            let cleared = call!(client, Request::Clear { agent: agent.name } => Receipts)?.receipts;
            let text: String = cleared.iter().map(receipts::whole).collect();
            let text = format!("{text}Cleared {}.", counted(cleared.len(), "message"));
            return Ok(Report::new(json!({"messages": receipts::documents(&cleared)}), text));
        }
    };
    let with_limits = request == Request::Status;
    Ok(of_status(&call!(client, request => Status)?, with_limits))
}

fn of_status(status: &Status, with_limits: bool) -> Report {
    let state = if status.paused { paint(BAD, "paused") } else { paint(GOOD, "on") };
    let omitted = ["pending_omitted", "unconfirmed_omitted"];
    let omitted = omitted.map(|name| show::count(&status.details, name));
    let (waiting, unconfirmed) =
        (status.pending.len() + omitted[0], status.unconfirmed.len() + omitted[1]);
    let mut text = format!("Messaging is {state}: {waiting} waiting, {unconfirmed} unconfirmed.\n");
    if waiting + unconfirmed > 0 {
        text += &receipts::table(&[&status.pending[..], &status.unconfirmed].concat());
        text += &receipts::omission(omitted[0] + omitted[1]);
    }
    let limits: Map<String, Value> =
        status.limits.iter().map(|limit| (limit.name.clone(), limit.value.into())).collect();
    for (name, value) in limits.iter().filter(|_| with_limits) {
        text += &(paint(FAINT, format_args!("{name} = {value}")) + "\n");
    }
    let document = json!({
        "paused": status.paused,
        "pending": receipts::documents(&status.pending),
        "unconfirmed": receipts::documents(&status.unconfirmed),
        "pending_omitted": omitted[0],
        "unconfirmed_omitted": omitted[1],
        "limits": limits,
    });
    Report::new(document, text)
}
