//! Sending messages, and reading their record.

use std::path::Path;
use std::time::{Duration, Instant};

use peerage_host::{Letter, LogQuery, Mode, Problem, Receipt, Request, State, Status, Verdict};
use serde_json::{Map, Value, json};

use super::recipients::Recipients;
use super::requests;
use crate::arguments::{self, Messages, Outgoing, Patience};
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::report::{self, Exit, Format, Report};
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

fn compose(text: &str, letter: &arguments::Letter) -> Result<Letter, Problem> {
    let body = if text == "-" && letter.more.is_empty() {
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
        [&[text.to_owned()][..], &letter.more].concat().join(" ")
    };
    Ok(Letter { body, key: letter.key.clone(), again: letter.again })
}

/// Whom the arguments of `send` or `ask` name, and what they say.
pub fn address(client: &Client, outgoing: &Outgoing) -> Result<(Recipients, Letter), Problem> {
    let Outgoing { names, text, letter, .. } = outgoing;
    match text {
        Some(_) if outgoing.everyone => {
            let reason = "--everyone takes the place of AGENT; give only the text, in quotes";
            Err(Problem::new(report::USAGE, reason))
        }
        Some(text) => Ok((Recipients::parse(names)?, compose(text, letter)?)),
        None => compose(names, letter).and_then(|it| Ok((Recipients::everyone(client)?, it))),
    }
}

pub fn send(
    client: &Client,
    outgoing: &Outgoing,
    patience: &Patience,
    format: Format,
) -> Result<Report, Problem> {
    let (recipients, letter) = address(client, outgoing)?;
    if !recipients.is_list {
        let request =
            Request::Send { target: outgoing.names.clone(), letter, mode: outgoing.mode() };
        return post(client, request, patience.time());
    }
    let (mut text, mut documents, mut worst) = (String::new(), Vec::new(), Report::default());
    for (name, posted) in post_each(client, &recipients, &letter, outgoing.mode(), patience.time())
    {
        let report = posted.unwrap_or_else(|problem| {
            if format == Format::Text {
                report::complain_of(&name, &problem);
            }
            let document = show::merged(show::refusal(&problem), json!({"to": name}));
            Report { document, exit: Exit::of(&problem), ..Report::default() }
        });
        text.extend(report.text.lines().flat_map(|line| [line, "\n"]));
        documents.push(report.document.clone());
        if report.exit as u8 > worst.exit as u8 {
            worst = report;
        }
    }
    let report = Report::new(json!({"receipts": documents}), text);
    Ok(match ["error_code", "reason", "to"].map(|key| worst.document[key].as_str()) {
        [Some(code), Some(reason), Some(name)] => {
            report.ending(worst.exit, code, &format!("{name}: {reason}"))
        }
        _ => report,
    })
}

/// Sends to all of a list before it stays for any outcome. The time is for all of them together.
pub fn post_each(
    client: &Client,
    recipients: &Recipients,
    letter: &Letter,
    mode: Mode,
    time: Option<Duration>,
) -> Vec<(String, Result<Report, Problem>)> {
    let send = |(target, letter): (String, Letter)| {
        (target.clone(), call!(client, Request::Send { target, letter, mode } => Receipt))
    };
    let (sent, began) = (recipients.letters(letter).map(send).collect::<Vec<_>>(), Instant::now());
    let left = || time.map(|time| time.saturating_sub(began.elapsed()));
    sent.into_iter()
        .map(|(name, sent)| (name, sent.map(|it| outcome(client, &it, left()))))
        .collect()
}

pub fn reply(
    client: &Client,
    message_id: String,
    text: &str,
    letter: &arguments::Letter,
    patience: &Patience,
) -> Result<Report, Problem> {
    post(client, Request::ReplyTo { message_id, letter: compose(text, letter)? }, patience.time())
}

/// Makes a send or a reply and, given time, stays for its outcome.
pub fn post(client: &Client, request: Request, time: Option<Duration>) -> Result<Report, Problem> {
    Ok(outcome(client, &call!(client, request => Receipt)?, time))
}

fn outcome(client: &Client, receipt: &Receipt, time: Option<Duration>) -> Report {
    // A repeat may name a message that did not arrive, which must not pass for an accepted one.
    let has_failed =
        matches!(receipt.state, State::Stalled | State::InDoubt | State::Cleared | State::Expired);
    let Some(time) = time.or(has_failed.then_some(Duration::ZERO)) else {
        return of_receipt(receipt);
    };
    // From here on the message is stored, so no failure may look like a refusal.
    settle(client, receipt.message_id.clone(), time, receipt.repeat).unwrap_or_else(|problem| {
        let reason =
            format!("the message is stored, but its outcome is not known: {}", problem.reason);
        ended(of_receipt(receipt), Exit::Unknown, OUTCOME_UNKNOWN, &reason)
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
        return with_ending(client, settle(client, message_id, time, false)?);
    }
    let receipt = call!(client, Request::Receipt { message_id } => Receipt)?;
    with_ending(client, Report::new(receipts::document(&receipt), receipts::whole(&receipt)))
}

/// Adds how it ended, and its answer, to the report of a request.
fn with_ending(client: &Client, mut report: Report) -> Result<Report, Problem> {
    if let Some(id) =
        report.document["message_id"].as_str().filter(|_| report.document["request"] == true)
    {
        let status = requests::inspect(client, id)?;
        report.document = show::merged(report.document, show::requests::outcome(&status));
        report.text = format!(
            "{}\n{}",
            report.text.trim_end_matches('\n'),
            show::requests::conclusion(&status)
        );
    }
    Ok(report)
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
        Messages::Cancel { id, .. } => {
            return Ok(of_receipt(
                &call!(client, Request::Withdraw { message_id: id } => Receipt)?,
            ));
        }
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
