//! What an agent's hooks and plugins run. It never fails, and prints only what the agent is meant
//! to act on, as anything else would disturb it.

mod channel;
mod companion;
mod duties;
mod facts;
pub(super) mod input_file;
mod journal;
mod link;
mod reporter;
mod rules;
mod signal;
mod socket;
mod status;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use peerage_host::{HandoverOutcome, Reported, TurnReport};
use serde_json::{Value, json};

use self::channel::Channel;
pub use self::duties::{Duties, Followed, Start};
pub use self::input_file::InputFile;
pub use self::journal::{Journal, find_file};
pub use self::rules::{Continuation, Ids, Rule};
use self::rules::{Happening, Statement};
pub use self::socket::Socket;
use super::context::Context;
use super::definition::Definition;
use crate::client::Client;
use crate::own_path;
use crate::report::Report;
use crate::wire::{self, ChannelRole};

/// The agent waits for its hook, and must not wait for a daemon that hangs.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_INPUT_BYTES: u64 = 64 << 20;

pub fn hook(client: &Client, event: &str, kind: Option<&str>, chained: &[OsString]) -> Report {
    match kind {
        Some(kind) => drop(take_event(client, kind, event, chained)),
        None if event == "link" => link::serve(client),
        None => signal::send(client, event),
    }
    Report::default()
}

fn take_event(client: &Client, kind: &str, event: &str, chained: &[OsString]) -> Option<()> {
    let mut facts = facts::parse(&input(chained)?).filter(Value::is_object)?;
    let definition = Definition::find(&client.home, kind).ok()??;
    let integration = &definition.integration;
    let folder = Context::new(&client.home, &definition, Vec::new()).folder();
    facts["folder"] = json!(folder.as_deref().map(|it| it.to_string_lossy()));
    facts["journal"] = json!(
        integration.journal.as_ref().and_then(|it| { it.ends_for(event, &it.pattern(&facts)?) })
    );
    integration.input_file.iter().for_each(|file| file.make_at(event));
    let rule = rules::deciding(&integration.rules, event, &facts)?;
    if let Some(report) = rule.report(&integration.ids, &facts) {
        let message_waits = report_soon(client, &report).is_some_and(|it| it.message_waits);
        if let Some(how) =
            integration.continuation.as_ref().filter(|_| rule.continues && message_waits)
        {
            continue_turn(client, how, report.conversation);
        }
    }
    rule.stays.then(|| companion::stay(client, integration, facts))
}

/// The event is the last argument, or else on standard input. Arguments before it are the user's
/// own command, which gets it as it would have.
fn input(chained: &[OsString]) -> Option<Vec<u8>> {
    if let [program, arguments @ ..] = chained
        && !arguments.is_empty()
        && let Ok(mut own) = Command::new(program).args(arguments).spawn()
    {
        thread::spawn(move || own.wait());
    }
    if let Some(event) = chained.last() {
        return Some(event.as_encoded_bytes().to_vec());
    }
    within(PATIENCE, || {
        let (mut bytes, input) = (Vec::new(), Some(io::stdin()).filter(|it| !it.is_terminal())?);
        input.take(MAX_INPUT_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
    })?
}

fn within<T: Send + 'static>(
    time: Duration,
    act: impl FnOnce() -> T + Send + 'static,
) -> Option<T> {
    let (done, result) = mpsc::channel();
    thread::spawn(move || done.send(act()));
    result.recv_timeout(time).ok()
}

/// A report that the daemon is slow to take is left to another process, and the agent goes on.
fn report_soon(client: &Client, report: &TurnReport) -> Option<Reported> {
    let (sender, copy) = (client.clone(), report.clone());
    let sent = within(PATIENCE, move || reporter::send(&sender, &copy));
    // A daemon that has it in its queue will take it, and an end with no id must not come twice.
    if sent.is_none() && reporter::must_arrive(report) && !reporter::is_with_daemon() {
        let mut link = Command::new(own_path());
        link.args(["hook", "link"]).process_group(0);
        let link = link.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        let _ = wire::send(link.ok()?.stdin?, report);
    }
    sent?
}

/// Stays a moment as the agent's input channel, and has it go on with the prompt that comes.
fn continue_turn(client: &Client, how: &Continuation, conversation: Option<String>) -> Option<()> {
    let opener = client.clone();
    let channel = within(PATIENCE, move || Channel::open(&opener, ChannelRole::Once))??;
    let offer = channel.only_offer(PATIENCE)?;
    let output = facts::fill_value(&how.output, &json!({"text": offer.prompt.text}));
    if output.is_none_or(|output| wire::send(io::stdout(), &output).is_err()) {
        offer.answer(HandoverOutcome::Unavailable("its hook could not go on".into()));
        return None;
    }
    offer.answer(HandoverOutcome::Taken);
    if !how.is_reported {
        let prompt = Some(offer.prompt.text);
        let started = Statement { conversation, prompt, ..Statement::bare(Happening::TurnStarted) };
        report_soon(client, &started.into());
    }
    Some(())
}
