//! Getting an agent's reports to the daemon, also across its restart.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use peerage_host::{Problem, Reply, Reported, Request, TurnEvent, TurnReport};

use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::wire::{self, Answer, Operation};

/// How long `run` is given to bring a daemon back, before a report starts one itself.
const RESTART_PATIENCE: Duration = Duration::from_millis(500);
/// Enough for a new daemon to compile the component.
const PATIENCE: Duration = Duration::from_secs(120);
const RETRY: Duration = Duration::from_millis(20);
const MAX_RETRY: Duration = Duration::from_secs(1);

static IS_WITH_DAEMON: AtomicBool = AtomicBool::new(false);

/// Whether a daemon has been sent a report, and has yet to answer.
pub fn is_with_daemon() -> bool {
    IS_WITH_DAEMON.load(SeqCst)
}

/// Whether a request's ending can depend on it. Anything else the screen makes up for.
pub fn must_arrive(report: &TurnReport) -> bool {
    !matches!(
        report.event,
        TurnEvent::Progress | TurnEvent::DialogOpened(_) | TurnEvent::DialogClosed
    )
}

/// None if it was refused, as it is for an agent that is not bound, or never arrived.
pub fn send(client: &Client, report: &TurnReport) -> Option<Reported> {
    let (mut client, began) = (client.passive(), Instant::now());
    client.caller.agents_only = true;
    let call = Operation::Call(Box::new(Request::Report { report: report.clone() }));
    loop {
        let answer = client.connect().and_then(|mut connection| {
            IS_WITH_DAEMON.store(true, SeqCst);
            let answer = client.ask_on(&mut connection, &call);
            IS_WITH_DAEMON.store(false, SeqCst);
            answer
        });
        let problem = match answer {
            Ok(Answer::Output(output)) => return output.try_into().ok(),
            Ok(Answer::Reply(Reply::Refused(problem))) | Err(problem) => problem,
            Ok(Answer::Reply(_)) => return None,
        };
        let is_worth_more = is_outage(&problem) && must_arrive(report) && is_bound(&client);
        if !is_worth_more || began.elapsed() > PATIENCE {
            return None;
        }
        client.starts_daemon = began.elapsed() > RESTART_PATIENCE;
        thread::sleep((began.elapsed() / 10).clamp(RETRY, MAX_RETRY));
    }
}

fn is_outage(problem: &Problem) -> bool {
    let code = problem.code.as_str();
    ["daemon_", "host_", "store_"].iter().any(|start| code.starts_with(start))
        || [OUTCOME_UNKNOWN, wire::TOO_MANY_CONNECTIONS].contains(&code)
}

/// Hooks from `setup` also run in sessions that peerage has never heard of.
fn is_bound(client: &Client) -> bool {
    client.home.is_hosts() || peerage_daemon::server::runs_under_an_agent(&client.home)
}

/// Sends reports in their order, from a thread of its own.
pub struct Reporter {
    pub queue: Sender<TurnReport>,
    thread: JoinHandle<()>,
}

impl Reporter {
    pub fn start(client: &Client) -> Self {
        let (client, (queue, reports)) = (client.clone(), mpsc::channel());
        let thread = thread::spawn(move || reports.iter().for_each(|it| drop(send(&client, &it))));
        Self { queue, thread }
    }

    /// Returns once all are sent.
    pub fn finish(self) {
        drop(self.queue);
        let _ = self.thread.join();
    }
}
