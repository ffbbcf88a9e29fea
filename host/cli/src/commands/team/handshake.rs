//! What `start` and its new pane say to each other, over a socket that lasts for one start.
//!
//! A terminal's server is given only this program and the socket. So no command, folder or variable
//! passes through its quoting, shows in its lists, or is written to a disk.

use std::ffi::OsString;
use std::io::{self, BufReader};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, thread};

use peerage_host::{Binding, Problem, Process};
use peerage_providers::process;
use serde::{Deserialize, Serialize};

use crate::client::OUTCOME_UNKNOWN;
use crate::home::Home;
use crate::{files, wire};

const PANE_PATIENCE: Duration = Duration::from_secs(30);
/// Before it binds, `run` may start an agent several times to try its options.
const BIND_PATIENCE: Duration = Duration::from_secs(120);
const CHECK: Duration = Duration::from_millis(5);
const MAX_LINE_BYTES: u64 = 64 << 20;

/// The `peerage run` that a pane is to become.
#[derive(Serialize, Deserialize)]
pub struct Order {
    pub arguments: Vec<OsString>,
    pub folder: OsString,
    pub environment: Vec<(OsString, OsString)>,
}

/// What that `run` answers, unless it has a problem.
#[derive(Serialize, Deserialize)]
pub struct Bound {
    pub binding: Binding,
    /// The one that it resumes.
    pub conversation: Option<String>,
    /// The agent may hide them in its own pane.
    pub warnings: Vec<String>,
}

/// The side of `start`.
pub struct Handshake {
    pub socket: PathBuf,
    listener: UnixListener,
    /// The pane's first process, once it has called.
    pane: Option<Process>,
}

pub fn pane_failed(cause: &str) -> Problem {
    Problem::new("pane_failed", format!("{cause}; or use `peerage run` in a pane that you open"))
}

impl Handshake {
    pub fn listen(home: &Home) -> Result<Self, Problem> {
        let socket = home.sockets().join(format!("pane-{:08x}.sock", fastrand::u32(..)));
        let listener =
            UnixListener::bind(&socket).and_then(|it| it.set_nonblocking(true).map(|()| it));
        let listener = listener.map_err(|error| files::unwritable(&socket, &error))?;
        Ok(Self { socket, listener, pane: None })
    }

    pub fn give(&mut self, order: &Order) -> Result<(), Problem> {
        let stream = self.next_call(PANE_PATIENCE).ok_or_else(|| {
            pane_failed("no new pane has called; make room for one and try again")
        })?;
        self.pane = process::socket_peer(&stream).ok().and_then(|it| process::identify(it.pid));
        wire::send(&stream, order).map_err(|_| pane_failed("its pane closed at once; try again"))
    }

    pub fn outcome(self) -> Result<Bound, Problem> {
        let stream = self.next_call(BIND_PATIENCE);
        match stream.and_then(|it| wire::receive(BufReader::new(it), MAX_LINE_BYTES).ok()) {
            Some(outcome) => outcome,
            None if self.has_closed() => {
                Err(pane_failed("its pane closed before it was bound; try again"))
            }
            None => {
                let reason =
                    "its pane is open, but it is not bound yet; look there, or at `peerage ls`";
                Err(Problem::new(OUTCOME_UNKNOWN, reason))
            }
        }
    }

    fn has_closed(&self) -> bool {
        self.pane.is_some_and(|pane| process::identify(pane.pid) != Some(pane))
    }

    fn next_call(&self, patience: Duration) -> Option<UnixStream> {
        let deadline = Instant::now() + patience;
        loop {
            // First, so that a call which the pane made as it ended is still taken.
            let is_last = self.has_closed() || Instant::now() > deadline;
            match self.listener.accept() {
                Ok((stream, _)) => return patient(stream).ok(),
                Err(_) if is_last => return None,
                Err(_) => thread::sleep(CHECK),
            }
        }
    }
}

impl Drop for Handshake {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
    }
}

fn patient(stream: UnixStream) -> io::Result<UnixStream> {
    stream.set_nonblocking(false)?;
    // macOS refuses these once the peer has closed, and then nothing can block.
    let _ = stream.set_read_timeout(Some(PANE_PATIENCE));
    let _ = stream.set_write_timeout(Some(PANE_PATIENCE));
    Ok(stream)
}

/// For the pane.
pub fn fetch_order(socket: &Path) -> io::Result<Order> {
    wire::receive(BufReader::new(patient(UnixStream::connect(socket)?)?), MAX_LINE_BYTES)
}

/// For the pane. The agent starts even if nobody listens any more.
pub fn answer(socket: &Path, outcome: Result<&Bound, &Problem>) {
    let _ = UnixStream::connect(socket).and_then(patient).and_then(|it| wire::send(&it, &outcome));
}
