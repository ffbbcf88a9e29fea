//! One thread for each connection, so that a client that hangs delays nobody.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::geteuid;
use peerage_host::{Lineage, Problem};
use peerage_providers::process;
use serde::Serialize;

use super::Lock;
use super::engine::Event;
use crate::wire::{self, Errand, Greeting, MAX_ERRAND_BYTES, Order, Response};

const MAX_CONNECTIONS: usize = 1024;
/// How long a client has to say what it wants, and to take each part of its answer.
const PATIENCE: Duration = Duration::from_secs(10);
/// How often the caller of a long call is checked for.
const HANG_UP_CHECK: Duration = Duration::from_millis(500);

/// An errand, and what is known of who brought it.
pub struct Visit {
    pub ticket: u64,
    pub order: Order,
    pub lineage: Lineage,
    pub stream: Arc<UnixStream>,
    pub responder: Responder,
}

pub struct Responder {
    line: Sender<Vec<u8>>,
    pub warnings: Vec<String>,
}

impl Responder {
    pub fn answer<T: Serialize>(self, answer: Result<T, Problem>) {
        let _ = self.line.send(wire::line(&Response { answer, warnings: self.warnings }));
    }
}

pub fn accept(listener: &UnixListener, lock: &Lock, events: &Sender<Event>) {
    let open = Arc::new(());
    for (ticket, stream) in (0..).zip(listener.incoming()) {
        let Ok(stream) = stream else {
            // Out of descriptors: some come free as connections end.
            thread::sleep(HANG_UP_CHECK);
            continue;
        };
        if lock.is_orphaned() {
            let _ = events.send(Event::Orphaned);
            return;
        }
        let greeting = Greeting { release: wire::release(), pid: std::process::id() };
        if wire::send(&stream, &greeting).is_err() {
            continue;
        }
        if Arc::strong_count(&open) > MAX_CONNECTIONS {
            let reason = format!("the daemon has {MAX_CONNECTIONS} connections; try again shortly");
            refuse(
                &stream,
                Problem::new("too_many_connections", reason).with("limit", MAX_CONNECTIONS),
            );
            continue;
        }
        let (counted, events) = (Arc::clone(&open), events.clone());
        let _ = thread::Builder::new().stack_size(512 << 10).spawn(move || {
            let _counted = counted;
            serve(Arc::new(stream), ticket, &events)
        });
    }
}

fn refuse(stream: &UnixStream, problem: Problem) {
    let _ = wire::send(stream, &Response::<()> { answer: Err(problem), warnings: Vec::new() });
}

fn serve(stream: Arc<UnixStream>, ticket: u64, events: &Sender<Event>) -> io::Result<()> {
    let peer = process::socket_peer(&stream)?;
    if peer.uid != geteuid().as_raw() {
        return Ok(());
    }
    stream.set_write_timeout(Some(PATIENCE))?;
    let lineage = process::lineage(peer.pid);
    let reader = BufReader::new(Hurried { stream: &stream, deadline: Instant::now() + PATIENCE });
    let order: Order = wire::receive(reader, MAX_ERRAND_BYTES)
        .inspect_err(|error| refuse(&stream, unreadable(error)))?;
    let attends = matches!(order.errand, Errand::Attend);

    let (line, answered) = mpsc::channel();
    let responder = Responder { line, warnings: Vec::new() };
    let visit = Visit { ticket, order, lineage, stream: Arc::clone(&stream), responder };
    let _ = events.send(Event::Visit(Box::new(visit)));
    let written = loop {
        match answered.recv_timeout(HANG_UP_CHECK) {
            Ok(answer) => break (&*stream).write_all(&answer),
            Err(RecvTimeoutError::Timeout) if !has_spoken(&stream, PollTimeout::ZERO) => {}
            Err(_) => break Err(ErrorKind::BrokenPipe.into()),
        }
    };
    while attends && written.is_ok() && !has_spoken(&stream, PollTimeout::NONE) {}
    if attends || written.is_err() {
        let _ = events.send(Event::Left(ticket));
    }
    written
}

/// A client has nothing to say after its errand, so this means that it has gone.
pub fn has_spoken(stream: &UnixStream, within: PollTimeout) -> bool {
    poll(&mut [PollFd::new(stream.as_fd(), PollFlags::POLLIN)], within).is_ok_and(|ready| ready > 0)
}

fn unreadable(error: &io::Error) -> Problem {
    match error.kind() {
        ErrorKind::FileTooLarge => {
            let reason = format!("a request has at most {MAX_ERRAND_BYTES} bytes; send less");
            Problem::new("request_too_large", reason).with("limit", MAX_ERRAND_BYTES)
        }
        _ => Problem::new("request_invalid", format!("the request cannot be read: {error}")),
    }
}

/// Reads until a deadline, however slowly the bytes drip.
struct Hurried<'a> {
    stream: &'a UnixStream,
    deadline: Instant,
}

impl Read for Hurried<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left =
            self.deadline.checked_duration_since(Instant::now()).ok_or(ErrorKind::TimedOut)?;
        // macOS refuses this once the client has closed, and then nothing can block.
        let _ = self.stream.set_read_timeout(Some(left.max(Duration::from_millis(1))));
        self.stream.read(buffer)
    }
}
