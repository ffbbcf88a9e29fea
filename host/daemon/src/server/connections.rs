//! One thread for each connection, so that a client that hangs delays nobody.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::mpsc::Sender;
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::geteuid;
use peerage_host::{Lineage, Problem, Reply, Request};
use peerage_providers::process;
use serde::Serialize;

use super::engine::Event;
use super::log::log;
use crate::build_id::BuildId;
use crate::wire::{self, ClientRequest, Greeting, MAX_REQUEST_BYTES, Operation, Response};

const MAX_CONNECTIONS: usize = 1024;
/// Past the limit, this many more are heard out in case they bring a stop or a hook.
const SPARE_CONNECTIONS: usize = 32;
/// Descriptors that the spare connections, the store and the terminals need.
const RESERVED_DESCRIPTORS: u64 = 128;
/// How long a client has to say what it wants, and to take each part of its answer.
const TIMEOUT: Duration = Duration::from_secs(10);
const SPARE_TIMEOUT: Duration = Duration::from_millis(250);
const STACK_BYTES: usize = 512 << 10;

/// A request, and what is known of who made it.
pub struct Incoming {
    pub connection: u64,
    pub request: ClientRequest,
    /// None if the kernel hides the caller, as it does one outside this PID namespace.
    pub lineage: Option<Lineage>,
    pub responder: Responder,
}

/// Dropping it closes the connection.
pub struct Responder {
    /// None if nobody waits for the answer.
    stream: Option<Arc<UnixStream>>,
    /// The daemon has no more use for the news that this client has gone.
    is_finished: Arc<AtomicBool>,
    pub warnings: Vec<String>,
}

impl Responder {
    /// Never waits: what the socket does not take at once is left to a thread.
    pub fn answer<T: Serialize>(mut self, answer: Result<T, Problem>) {
        let Some(stream) = self.stream.clone() else { return };
        let line = wire::line(&Response { answer, warnings: std::mem::take(&mut self.warnings) });
        self.is_finished.store(true, SeqCst);
        let _ = stream.set_nonblocking(true);
        let sent = (&*stream).write(&line).unwrap_or(0);
        let _ = stream.set_nonblocking(false);
        if sent < line.len() {
            let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
                let _ = (&*stream).write_all(&line[sent..]);
                drop(self);
            });
        }
    }

    /// Says yes, and hands over the connection.
    pub fn keep_open(mut self) -> Option<Arc<UnixStream>> {
        self.stream.take().inspect(|stream| answer_shortly(stream, Ok(())))
    }
}

impl Drop for Responder {
    fn drop(&mut self) {
        if let Some(stream) = &self.stream {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }
}

pub struct Connections {
    greeting: Vec<u8>,
    events: Sender<Event>,
    limit: usize,
    open: AtomicUsize,
    spare: AtomicUsize,
    count: AtomicU64,
}

/// One connection's place in the count.
struct Slot {
    all: Arc<Connections>,
    is_spare: bool,
}

impl Slot {
    fn count(&self) -> &AtomicUsize {
        if self.is_spare { &self.all.spare } else { &self.all.open }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.count().fetch_sub(1, SeqCst);
    }
}

impl Connections {
    pub fn new(build: BuildId, events: Sender<Event>) -> Self {
        let (protocol, pid) = (wire::PROTOCOL.to_owned(), std::process::id());
        let greeting = wire::line(&Greeting { protocol, pid, build: Some(build) });
        let descriptors = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let room = descriptors.saturating_sub(RESERVED_DESCRIPTORS).max(descriptors / 2);
        let (open, spare, count) = Default::default();
        Self { greeting, events, limit: MAX_CONNECTIONS.min(room as usize), open, spare, count }
    }

    pub fn open(self: &Arc<Self>, stream: UnixStream) {
        if (&stream).write_all(&self.greeting).is_err() {
            return;
        }
        let slot = Slot { all: Arc::clone(self), is_spare: self.open.load(SeqCst) >= self.limit };
        if slot.count().fetch_add(1, SeqCst) >= SPARE_CONNECTIONS && slot.is_spare {
            return refuse(&stream, self.too_many());
        }
        let serve = move || slot.all.serve(Arc::new(stream), &slot);
        if let Err(error) = thread::Builder::new().stack_size(STACK_BYTES).spawn(serve) {
            log!("a connection is dropped for want of a thread: {error}");
        }
    }

    fn too_many(&self) -> Problem {
        let reason = format!("the daemon has {} connections; try again shortly", self.limit);
        log!("refused: {reason}");
        Problem::new(wire::TOO_MANY_CONNECTIONS, reason).with("limit", self.limit)
    }

    fn serve(&self, stream: Arc<UnixStream>, slot: &Slot) -> io::Result<()> {
        let peer = process::socket_peer(&stream)?;
        if peer.uid != geteuid().as_raw() {
            return Ok(());
        }
        stream.set_write_timeout(Some(TIMEOUT))?;
        let lineage = (peer.pid != 0).then(|| process::lineage(peer.pid));
        let deadline = Instant::now() + if slot.is_spare { SPARE_TIMEOUT } else { TIMEOUT };
        let reader = BufReader::new(DeadlineReader { stream: &stream, deadline });
        let request = match wire::receive::<ClientRequest>(reader, MAX_REQUEST_BYTES) {
            Ok(request)
                if !slot.is_spare
                    || is_hook(&request)
                    || is_report(&request)
                    || matches!(request.operation, Operation::Stop) =>
            {
                Ok(request)
            }
            Err(error) if !slot.is_spare => Err(unreadable(&error)),
            _ => Err(self.too_many()),
        };
        let Ok(request) = request.map_err(|problem| refuse(&stream, problem)) else {
            return Ok(());
        };
        // A channel has a reader of its own, and a report stands though its hook has given up.
        let is_watched =
            !matches!(request.operation, Operation::OpenChannel | Operation::AttachChannel(_))
                && !is_report(&request);
        let is_hook = is_hook(&request);

        let (connection, is_finished) = (self.count.fetch_add(1, SeqCst), Arc::default());
        let responder = Responder {
            stream: (!is_hook).then(|| Arc::clone(&stream)),
            is_finished: Arc::clone(&is_finished),
            warnings: Vec::new(),
        };
        let incoming = Incoming { connection, request, lineage, responder };
        if let Err(unsent) = self.events.send(Event::Request(Box::new(incoming))) {
            unsent.0.turn_away();
        }
        if is_hook {
            // The agent waits for its hook, and all that it does next comes later in the queue.
            answer_shortly(&stream, Ok(Reply::Done(Vec::new())));
        } else if is_watched {
            // This ends when either side closes the connection.
            while !has_spoken(&stream, PollTimeout::NONE) {}
            if !is_finished.load(SeqCst) {
                let _ = self.events.send(Event::HungUp(connection));
            }
        }
        Ok(())
    }
}

fn is_hook(request: &ClientRequest) -> bool {
    matches!(&request.operation, Operation::Call(request) if matches!(**request, Request::Signal { .. }))
}

fn is_report(request: &ClientRequest) -> bool {
    matches!(&request.operation, Operation::Call(request) if matches!(**request, Request::Report { .. }))
}

/// For an answer that any socket has room for.
fn answer_shortly<T: Serialize>(stream: &UnixStream, answer: Result<T, Problem>) {
    let _ = wire::send(stream, &Response { answer, warnings: Vec::new() });
}

fn refuse(stream: &UnixStream, problem: Problem) {
    answer_shortly::<()>(stream, Err(problem));
}

/// A client has nothing to say after its request, so this means that it has gone.
fn has_spoken(stream: &UnixStream, within: PollTimeout) -> bool {
    poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLIN)], within).is_ok_and(|ready| ready > 0)
}

fn unreadable(error: &io::Error) -> Problem {
    let cause = match error.kind() {
        ErrorKind::FileTooLarge => {
            let reason = format!("a request has at most {MAX_REQUEST_BYTES} bytes; send less");
            return Problem::new("request_too_large", reason).with("limit", MAX_REQUEST_BYTES);
        }
        ErrorKind::WouldBlock | ErrorKind::TimedOut => {
            format!("it was not sent within {} s", TIMEOUT.as_secs())
        }
        _ => error.to_string(),
    };
    Problem::new(wire::REQUEST_INVALID, format!("the request cannot be read: {cause}"))
}

/// Reads until a deadline, however slowly the bytes drip.
struct DeadlineReader<'a> {
    stream: &'a UnixStream,
    deadline: Instant,
}

impl Read for DeadlineReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left =
            self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        // macOS refuses this once the client has closed, and then nothing can block.
        let _ = self.stream.set_read_timeout(Some(left.max(Duration::from_millis(1))));
        self.stream.read(buffer)
    }
}
