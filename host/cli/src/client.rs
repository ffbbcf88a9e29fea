//! Reaching the daemon, and starting it if there is none.

use std::cell::RefCell;
use std::io::{self, BufReader, ErrorKind};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};
use std::{env, thread};

use peerage_host::{Problem, Reply, Request};
use serde::de::DeserializeOwned;

use crate::daemon;
use crate::home::Home;
use crate::wire::{self, Errand, Greeting, Order, Response, Standing, Viewpoint};

pub const OUTCOME_UNKNOWN: &str = "outcome_unknown";

/// The first start compiles the component, which a slow, busy machine can take this long over.
const START_PATIENCE: Duration = Duration::from_secs(120);
/// How long a daemon that is running may take over an answer, beyond the call's own time-out.
const ANSWER_PATIENCE: Duration = Duration::from_secs(45);
const START_RETRY: Duration = Duration::from_millis(10);
/// How often a call that changes nothing is made, if the daemon dies under it.
const ATTEMPTS: usize = 3;

/// A connection that has been greeted.
pub struct Line {
    pub reader: BufReader<UnixStream>,
    pub greeting: Greeting,
}

#[derive(Debug, Clone)]
pub struct Client {
    pub home: Home,
    pub viewpoint: Viewpoint,
    /// Whether it starts a daemon where there is none.
    pub starts_daemon: bool,
    /// What the daemon last had to say besides its answer.
    pub warnings: RefCell<Vec<String>>,
}

/// Makes a call, and takes the one kind of reply that it has.
#[macro_export]
macro_rules! call {
    ($client:expr, $request:expr => $kind:ident) => {
        $client.call($request).and_then(|reply| match reply {
            peerage_host::Reply::$kind(value) => Ok(value),
            _ => Err(peerage_host::Problem::new(
                "version_mismatch",
                "the daemon gave another kind of answer; run `peerage daemon stop` and try again",
            )),
        })
    };
}

impl Client {
    pub fn new(home: Home, goal: Option<String>) -> Self {
        let folder = env::current_dir().ok().filter(|folder| folder.to_str().is_some());
        let viewpoint = Viewpoint { goal, folder, ..Viewpoint::default() };
        Self { home, viewpoint, starts_daemon: true, warnings: RefCell::default() }
    }

    pub fn passive(&self) -> Self {
        Self { starts_daemon: false, ..self.clone() }
    }

    pub fn call(&self, request: Request) -> Result<Reply, Problem> {
        match self.ask(Errand::Call(Box::new(request)))? {
            Reply::Refused(problem) => Err(problem),
            reply => Ok(reply),
        }
    }

    pub fn standing(&self) -> Result<Standing, Problem> {
        self.ask(Errand::Standing)
    }

    /// The standing of a caller who is the operator.
    pub fn as_operator(&self) -> Result<Standing, Problem> {
        let mut standing = self.standing()?;
        standing.not_operator.take().map_or(Ok(standing), Err)
    }

    pub fn ask<T: DeserializeOwned>(&self, errand: Errand) -> Result<T, Problem> {
        let mut attempts = 1;
        loop {
            match self.ask_on(&mut self.connect()?, &errand) {
                Err(problem) if problem.code == OUTCOME_UNKNOWN => match if_lost(&errand) {
                    None if attempts < ATTEMPTS => attempts += 1,
                    None => return Err(Problem { code: "daemon_lost".into(), ..problem }),
                    Some(advice) => {
                        let reason = format!("{}; {advice}", problem.reason);
                        return Err(Problem { reason, ..problem });
                    }
                },
                answer => return answer,
            }
        }
    }

    pub fn ask_on<T: DeserializeOwned>(
        &self,
        line: &mut Line,
        errand: &Errand,
    ) -> Result<T, Problem> {
        let order = Order { viewpoint: self.viewpoint.clone(), errand: errand.clone() };
        let stream = line.reader.get_ref();
        let _ = stream.set_read_timeout(Some(ANSWER_PATIENCE.saturating_add(own_time(errand))));
        // A daemon that refuses an errand half way has closed its side, and still answers.
        let _ = wire::send(stream, &order);
        let response: Response<T> = wire::receive(&mut line.reader, u64::MAX).map_err(|error| {
            let cause = match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::TimedOut => "did not answer in time",
                _ => "stopped before it answered",
            };
            Problem::new(OUTCOME_UNKNOWN, format!("the daemon {cause}"))
        })?;
        self.warnings.replace(response.warnings);
        response.answer
    }

    /// A line to a daemon of this release.
    pub fn connect(&self) -> Result<Line, Problem> {
        let deadline = Instant::now() + START_PATIENCE;
        let line = loop {
            if let Some(line) = self.find_daemon()? {
                break line;
            }
            if !self.starts_daemon {
                return Err(Problem::new("daemon_not_running", "the daemon is not running"));
            }
            if Instant::now() > deadline {
                return Err(self.unreachable(&ErrorKind::TimedOut.into()));
            }
            // Whoever holds the lock is starting or stopping.
            if daemon::is_locked(&self.home) || !daemon::start(&self.home)? {
                thread::sleep(START_RETRY);
            }
        };
        let (theirs, ours) = (&line.greeting.release, wire::release());
        if *theirs != ours {
            let reason = format!(
                "the running daemon is peerage {theirs} and this command is {ours}; run \
                 `peerage daemon stop`, which loses nothing, and restart any older `peerage mcp`"
            );
            return Err(Problem::new("version_mismatch", reason));
        }
        Ok(line)
    }

    /// A line to the daemon that is running, of whichever release.
    pub fn find_daemon(&self) -> Result<Option<Line>, Problem> {
        let greet = || {
            let stream = UnixStream::connect(self.home.daemon_socket())?;
            let _ = stream.set_read_timeout(Some(ANSWER_PATIENCE));
            if peerage_providers::process::socket_peer(&stream)?.uid
                != nix::unistd::geteuid().as_raw()
            {
                return Err(io::Error::other("another user listens there"));
            }
            let mut reader = BufReader::new(stream);
            Ok(Line { greeting: wire::receive(&mut reader, 4096)?, reader })
        };
        match greet() {
            Ok(line) => Ok(Some(line)),
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(self.unreachable(&error)),
        }
    }

    fn unreachable(&self, error: &io::Error) -> Problem {
        let advice = match error.kind() {
            ErrorKind::PermissionDenied => {
                "inside an agent's sandbox, use peerage's MCP tools and not its command"
            }
            _ => "see whether it is suspended; the next command starts one if it is ended",
        };
        let socket = self.home.daemon_socket();
        let reason =
            format!("the daemon at {} does not answer: {error}; {advice}", socket.display());
        Problem::new("daemon_unreachable", reason)
    }
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::*;
    matches!(
        error.kind(),
        NotFound
            | NotADirectory
            | ConnectionRefused
            | ConnectionReset
            | NotConnected
            | UnexpectedEof
    )
}

fn own_time(errand: &Errand) -> Duration {
    let Errand::Call(request) = errand else { return Duration::ZERO };
    match **request {
        Request::Wait { timeout_ms, .. } | Request::Settle { timeout_ms, .. } => {
            Duration::from_millis(timeout_ms)
        }
        _ => Duration::ZERO,
    }
}

/// What to do when an errand's answer is lost. With none, it can simply be run again.
fn if_lost(errand: &Errand) -> Option<&'static str> {
    let Errand::Call(request) = errand else { return None };
    match **request {
        Request::Send { .. } | Request::ReplyTo { .. } => Some(
            "the message may be stored. `peerage log` shows it if so, \
             and the same command with the same --key makes no second one",
        ),
        Request::Inbox { .. } => Some("`peerage log` shows any message that was marked read"),
        Request::Wait { .. } => Some("see the agent's state with `peerage observe`"),
        Request::Clear { .. } => Some("`peerage messages status` shows what still waits"),
        _ => None,
    }
}
