//! Calls to the daemon.

mod abort;
mod connect;
mod upgrade;

use std::env;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use peerage_host::{Output, Problem, Reply, Request};
use serde::de::DeserializeOwned;

pub use self::abort::Abort;
pub use self::connect::{Connection, Waiting};
pub use self::upgrade::wait_for_exit;
use crate::home::Home;
use crate::project::Project;
use crate::wire::{self, Answer, CallerInfo, CallerOptions, ClientRequest, Operation, Response};

pub const OUTCOME_UNKNOWN: &str = "outcome_unknown";

/// How long a daemon that has greeted may take over an answer, beyond the call's own time-out.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(20);
/// How often a call is made, if it is safe to repeat and the daemon ends under it.
const ATTEMPTS: usize = 3;

#[derive(Debug, Clone)]
pub struct Client {
    pub home: Home,
    pub caller: CallerOptions,
    /// Whether it starts a daemon where there is none.
    pub starts_daemon: bool,
    /// The program that it starts as the daemon, in preference to this one.
    pub daemon_program: Option<PathBuf>,
    /// Whether it says so on standard error when a start takes long.
    pub shows_progress: bool,
    /// See [`Client::abortable`].
    pub abort: Option<Abort>,
    /// What the daemon last had to say besides its answer, to this client or a copy of it.
    pub warnings: Arc<Mutex<Vec<String>>>,
}

/// Makes a call, and takes the one kind of reply that it has.
#[macro_export]
macro_rules! call {
    ($client:expr, $request:expr => $kind:ident) => {
        $client.call($request).and_then(|reply| match reply {
            peerage_host::Reply::$kind(value) => Ok(value),
            _ => Err($crate::client::unexpected_answer()),
        })
    };
}

pub fn unexpected_answer() -> Problem {
    let reason = "the daemon gave another kind of answer; run `peerage daemon stop` and try again";
    Problem::new("version_mismatch", reason)
}

impl Client {
    pub fn new(home: Home, goal: Option<String>) -> Self {
        let folder = env::current_dir().ok().filter(|folder| folder.to_str().is_some());
        let project = folder.as_deref().and_then(Project::of);
        let caller = CallerOptions { goal, folder, project, ..CallerOptions::default() };
        Self {
            home,
            caller,
            starts_daemon: true,
            daemon_program: None,
            shows_progress: true,
            abort: None,
            warnings: Arc::default(),
        }
    }

    /// A copy whose calls another thread can end.
    pub fn abortable(&self) -> (Self, Abort) {
        let abort = Abort::default();
        (Self { abort: Some(abort.clone()), ..self.clone() }, abort)
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.lock().map(|warnings| warnings.clone()).unwrap_or_default()
    }

    pub fn for_goal(&self, goal: &str) -> Self {
        let caller = CallerOptions { goal: Some(goal.to_owned()), ..self.caller.clone() };
        Self { caller, ..self.clone() }
    }

    pub fn passive(&self) -> Self {
        Self { starts_daemon: false, shows_progress: false, ..self.clone() }
    }

    /// Makes a call that has a typed result.
    pub fn query<T: TryFrom<Output>>(&self, request: Request) -> Result<T, Problem> {
        match self.ask(Operation::Call(Box::new(request)))? {
            Answer::Output(output) => output.try_into().map_err(|_| unexpected_answer()),
            Answer::Reply(Reply::Refused(problem)) => Err(problem),
            Answer::Reply(_) => Err(unexpected_answer()),
        }
    }

    pub fn call(&self, request: Request) -> Result<Reply, Problem> {
        if request.output_reader().is_some() {
            return self.query::<Output>(request).map(|_| Reply::Done(Vec::new()));
        }
        match self.ask(Operation::Call(Box::new(request)))? {
            Reply::Refused(problem) => Err(problem),
            reply => Ok(reply),
        }
    }

    pub fn caller_info(&self) -> Result<CallerInfo, Problem> {
        self.ask(Operation::DescribeCaller)
    }

    /// The same, for a caller who must be the operator.
    pub fn as_operator(&self) -> Result<CallerInfo, Problem> {
        let mut caller_info = self.caller_info()?;
        caller_info.not_operator.take().map_or(Ok(caller_info), Err)
    }

    pub fn ask<T: DeserializeOwned>(&self, operation: Operation) -> Result<T, Problem> {
        let mut attempts = 0;
        loop {
            let mut connection = self.connect()?;
            let problem = match self.ask_on(&mut connection, &operation) {
                Ok(answer) => return Ok(answer),
                Err(problem) => problem,
            };
            attempts += 1;
            let may_retry = attempts < ATTEMPTS;
            match (problem.code.as_str(), if_lost(&operation)) {
                (wire::DAEMON_ENDING, _) if may_retry => {
                    // It listens until its store is closed.
                    peerage_providers::process::identify(connection.peer_pid).map(wait_for_exit);
                }
                (wire::REQUEST_INVALID, _) if may_retry && self.may_replace(&connection) => {
                    self.replace()?;
                }
                (wire::REQUEST_INVALID, _) if upgrade::is_outdated(&connection) => {
                    return Err(upgrade::mismatch(&connection));
                }
                (OUTCOME_UNKNOWN, Some(advice)) => {
                    let reason = format!("{}; {advice}", problem.reason);
                    return Err(Problem { reason, ..problem });
                }
                (OUTCOME_UNKNOWN, None) if may_retry && !connection.timed_out => {}
                (OUTCOME_UNKNOWN, None) => {
                    let reason = format!("{}; see {}", problem.reason, self.home.log().display());
                    return Err(Problem::new("daemon_lost", reason));
                }
                _ => return Err(problem),
            }
        }
    }

    pub fn ask_on<T: DeserializeOwned>(
        &self,
        connection: &mut Connection,
        operation: &Operation,
    ) -> Result<T, Problem> {
        let request = ClientRequest { caller: self.caller.clone(), operation: operation.clone() };
        let stream = connection.reader.get_ref();
        let _armed = self.abort.as_ref().map(|abort| abort.arm(stream)).transpose()?;
        let _ = stream.set_read_timeout(Some(ANSWER_TIMEOUT.saturating_add(own_time(operation))));
        // A daemon that refuses a request half way has closed its side, and still answers.
        let _ = wire::send(stream, &request);
        let response: Response<T> = match wire::receive(&mut connection.reader, u64::MAX) {
            Ok(response) => response,
            Err(error) => {
                self.abort.as_ref().map(Abort::check).transpose()?;
                connection.timed_out =
                    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut);
                let cause = match connection.timed_out {
                    true => "did not answer in time",
                    false => "stopped before it answered",
                };
                let reason = format!("the daemon (pid {}) {cause}", connection.greeting.pid);
                return Err(Problem::new(OUTCOME_UNKNOWN, reason));
            }
        };
        if let Ok(mut warnings) = self.warnings.lock() {
            *warnings = response.warnings;
        }
        response.answer
    }
}

fn own_time(operation: &Operation) -> Duration {
    let Operation::Call(request) = operation else { return Duration::ZERO };
    Duration::from_millis(request.timeout_ms().unwrap_or(0))
}

/// What to do when an operation's answer is lost. With none, it can simply be run again.
fn if_lost(operation: &Operation) -> Option<&'static str> {
    let Operation::Call(request) = operation else { return None };
    match **request {
        _ if request.letter().is_some() => Some(
            "the message may be stored. `peerage log` shows it if so, \
             and the same command with the same --key makes no second one",
        ),
        Request::Inbox { .. } => Some("`peerage log` shows any message that was marked read"),
        Request::Wait { .. } => Some("see the agent's state with `peerage observe`"),
        Request::Collect { .. } => Some("the requests are unaffected"),
        Request::Withdraw { .. } => Some("`peerage receipt` shows whether it was taken back"),
        Request::Clear { .. } => Some("`peerage messages status` shows what still waits"),
        _ => None,
    }
}
