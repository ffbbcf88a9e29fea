//! `ask` and `collect`: answers go to standard output, and all else to standard error.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use peerage_host::{CollectEnd, Problem, RequestStatus, State};
use serde_json::{Value, json};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::{messages, requests};
use crate::arguments::{Ask, Collect};
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::report::{self, Exit, Format, Report};
use crate::show::requests::{self as shown, Entry};
use crate::show::{self, FAINT, WARN, paint, receipts, safe};

/// The component's limit for one `collect`.
const MAX_REQUESTS: usize = 100;
/// When a person is first told why there is no answer yet, and how often a held request is looked at.
const FIRST_WORD: Duration = Duration::from_secs(1);
const NEXT_WORD: Duration = Duration::from_secs(3);

pub fn ask(client: &Client, options: &Ask, format: Format) -> Result<Report, Problem> {
    let Ask { outgoing, timeout, no_wait } = options;
    let asked = messages::address(client, outgoing).map(|(recipients, letter)| {
        let mut wait = Wait::new(client, format, *timeout);
        let waits = !no_wait && *timeout != Some(Duration::ZERO);
        wait.entries = requests::ask(client, &recipients, &letter, (outgoing.mode(), waits));
        Wait { is_list: recipients.is_list, is_bare: !recipients.is_list, ..wait }
    });
    match asked {
        Ok(wait) if *no_wait => wait.leave(),
        Ok(wait) => wait.stay(),
        Err(problem) if format == Format::Json => {
            let exit = Exit::of(&problem);
            let document = Entry::Refused { name: String::new(), problem }.document();
            Ok(Report { document, exit, ..Report::default() })
        }
        Err(problem) => Err(problem),
    }
}

pub fn collect(client: &Client, options: &Collect, format: Format) -> Result<Report, Problem> {
    let wait = Wait::new(client, format, options.timeout);
    let entries = requests::find(client, &options.ids, MAX_REQUESTS)?;
    Wait { is_list: true, is_bare: entries.len() == 1, any: options.any, entries, ..wait }.stay()
}

struct Wait {
    /// A signal ends its calls.
    client: Client,
    signal: Arc<AtomicI32>,
    format: Format,
    deadline: Option<Instant>,
    entries: Vec<Entry>,
    any: bool,
    /// Whether the document is a list.
    is_list: bool,
    /// Whether the text is one answer, with no heading.
    is_bare: bool,
}

impl Wait {
    fn new(client: &Client, format: Format, timeout: Option<Duration>) -> Self {
        let ((client, abort), signal) = (client.abortable(), Arc::<AtomicI32>::default());
        if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
            let caught = Arc::clone(&signal);
            thread::spawn(move || {
                for number in signals.forever() {
                    // A second one does not wait for a daemon that hangs.
                    if caught.swap(number, Ordering::SeqCst) != 0 {
                        let _ = emulate_default_handler(number);
                    }
                    abort.abort();
                }
            });
        }
        let deadline = timeout.and_then(|time| Instant::now().checked_add(time));
        let (entries, any, is_list, is_bare) = Default::default();
        Self { client, signal, format, deadline, entries, any, is_list, is_bare }
    }

    /// Gives the ids, for a later `collect`.
    fn leave(mut self) -> Result<Report, Problem> {
        let mut ids = String::new();
        for status in self.entries.iter_mut().filter_map(Entry::status_mut) {
            let (id, is_repeat) = (status.receipt.message_id.clone(), status.receipt.repeat);
            // A key may name a request that has ended.
            if is_repeat && let Ok(known) = requests::inspect(&self.client, &id) {
                *status = known;
                status.receipt.repeat = true;
            }
            ids += &format!("{id}\n");
        }
        self.complain_of_refusals();
        if self.format == Format::Text {
            for status in self.entries.iter().filter_map(Entry::status) {
                report::note(&receipts::line(&status.receipt));
            }
        }
        Ok(Report { text: ids, ..self.report(None) })
    }

    fn stay(mut self) -> Result<Report, Problem> {
        self.complain_of_refusals();
        let stopped = self.follow().err();
        let signal = self.signal.load(Ordering::SeqCst);
        let stopped = stopped.map(|problem| match signal {
            0 => problem,
            _ => Problem::new("cancelled", "the wait was interrupted"),
        });
        if let Some(problem) = stopped.as_ref().filter(|it| it.code == report::OUTPUT_FAILED) {
            report::complain(problem);
            return Ok(Report { exit: Exit::Unknown, ..Report::default() });
        }
        let report = self.report(stopped.as_ref());
        if let (Some(advice), Format::Text) = (report.document["advice"].as_str(), self.format) {
            report::note(&paint(WARN, show::safe_lines(advice, "").trim_end()));
        }
        if signal == 0 || stopped.is_none() {
            return Ok(report);
        }
        // A shell stops its loop only for a command that died of the signal.
        report::finish(Ok(report), self.format);
        let _ = emulate_default_handler(signal);
        Ok(Report { exit: Exit::Unknown, ..Report::default() })
    }

    /// Collects until there is no more to wait for. As text, each answer is printed as it comes.
    /// A document comes only at the end, so until then no ending is taken that a kill would lose.
    fn follow(&mut self) -> Result<(), Problem> {
        let is_text = self.format == Format::Text;
        let mut open: Vec<_> = self.entries.iter_mut().filter_map(Entry::status_mut).collect();
        let mut commentary = Commentary::default();
        let mut pause = is_text.then_some(FIRST_WORD);
        while !open.is_empty() {
            let until = pause.map(|it| Instant::now() + it).into_iter().chain(self.deadline).min();
            let end = requests::collect(&self.client, &mut open, self.any || is_text, until)?;
            let ended: Vec<_> = open.extract_if(.., |it| it.ending.is_some()).collect();
            for status in ended.iter().filter(|_| is_text) {
                print(status, self.is_bare)?;
            }
            for status in &open {
                commentary.on(status, is_text && end == CollectEnd::TimedOut);
            }
            if self.any && !ended.is_empty() {
                break;
            }
            if end == CollectEnd::TimedOut && self.deadline.is_some_and(|at| Instant::now() >= at) {
                return Err(Problem::new("timed_out", "the time ran out"));
            }
            let is_held = open.iter().any(|it| is_pending(it));
            pause = (is_text && is_held).then_some(NEXT_WORD);
        }
        Ok(())
    }

    fn complain_of_refusals(&self) {
        for entry in self.entries.iter().filter(|_| self.format == Format::Text) {
            match entry {
                Entry::Refused { name, problem } if self.is_list => {
                    report::complain_of(name, problem)
                }
                Entry::Refused { problem, .. } => report::complain(problem),
                Entry::Request(_) => {}
            }
        }
    }

    /// `stopped` is why it waits no longer, if it was meant to.
    fn report(&self, stopped: Option<&Problem>) -> Report {
        let mut documents: Vec<_> = self.entries.iter().map(Entry::document).collect();
        let failure = self.entries.iter().filter_map(Entry::failure);
        let failure = failure.min_by_key(|problem| problem.code != OUTCOME_UNKNOWN);
        let mut document = match self.is_list {
            true => json!({"ok": true, "requests": documents}),
            false => documents.pop().unwrap_or(Value::Null),
        };
        let mut exit = Exit::Answered;
        if let Some(problem) = stopped {
            let open =
                self.entries.iter().filter_map(Entry::status).filter(|it| it.ending.is_none());
            let ids = open.map(|it| it.receipt.message_id.as_str()).collect::<Vec<_>>().join(" ");
            let advice = format!(
                "Still open, since {}; do not ask again. To wait on:\n  peerage collect {ids}",
                problem.reason
            );
            let members = json!({"ok": false, "error_code": problem.code, "advice": advice});
            (document, exit) = (show::merged(document, members), Exit::Unknown);
        } else if let Some(problem) = &failure {
            (document["ok"], document["error_code"]) = (false.into(), problem.code.clone().into());
            exit = Exit::of(problem);
        }
        if let Some(problem) = stopped.or(failure.as_ref()).filter(|_| document["reason"].is_null())
        {
            document["reason"] =
                if self.is_list { &problem.reason } else { &problem.code }.clone().into();
        }
        Report { document, exit, ..Report::default() }
    }
}

fn is_pending(status: &RequestStatus) -> bool {
    matches!(status.receipt.state, State::Queued | State::NotSubmitted)
}

/// What was last said of each open request, so that each thing is said once.
#[derive(Default)]
struct Commentary(HashMap<String, String>);

impl Commentary {
    /// What it is stuck at is always said. With `is_slow`, so is what else keeps its answer.
    fn on(&mut self, status: &RequestStatus, is_slow: bool) {
        let (receipt, name) = (&status.receipt, &status.target.agent);
        let is_held = is_pending(status)
            && !matches!(receipt.reason.as_deref(), Some("delivering" | "stale_reading"));
        let (style, words) = match (&status.explanation, &receipt.explanation) {
            (Some(stuck), _) => (WARN, format!("still open: {stuck}")),
            (None, Some(hold)) if is_slow && is_held => (WARN, format!("waits for {name}: {hold}")),
            _ if is_slow && io::stderr().is_terminal() => {
                (FAINT, format!("waiting for {name}; Ctrl-C leaves the request open"))
            }
            _ => return,
        };
        if self.0.insert(receipt.message_id.clone(), words.clone()).as_ref() != Some(&words) {
            report::note(&paint(style, format_args!("{}  {}", receipt.message_id, safe(&words))));
        }
    }
}

/// Prints an ended request. A pipe gets a bare answer as it was sent.
fn print(status: &RequestStatus, is_bare: bool) -> Result<(), Problem> {
    let answer = status.answer.as_deref().unwrap_or_default();
    let printed = match (is_bare, io::stdout().is_terminal()) {
        (false, _) => report::say(&shown::whole(status)),
        (true, _) if answer.is_empty() => Ok(()),
        (true, true) => report::say(&show::safe_lines(answer, "")),
        (true, false) => writeln!(io::stdout(), "{}", answer.strip_suffix('\n').unwrap_or(answer)),
    };
    if is_bare {
        report::note(&shown::footnote(status));
    }
    printed.or_else(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Ok(()),
        _ => {
            let id = &status.receipt.message_id;
            let reason = format!(
                "the answer cannot be printed: {error}; `peerage collect {id}` gives it again"
            );
            Err(Problem::new(report::OUTPUT_FAILED, reason))
        }
    })
}
