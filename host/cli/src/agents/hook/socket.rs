//! An agent's own socket for messages, spoken to as its profile describes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{fs, process, thread};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use peerage_host::HandoverOutcome;
use peerage_providers::process::socket_peer;
use serde::Deserialize;
use serde_json::Value;

use super::channel::{self, Offer};
use super::facts::{self, Template, Test};
use super::link::Outcome;
use crate::client::Client;
use crate::wire::{self, ChannelRole};
use crate::{agents, files};

/// The agent answers only if it turns a message down. The daemon mostly learns sooner that it was
/// taken, from the agent's report of the prompt.
const RECEIPT_PATIENCE: Duration = Duration::from_secs(2);
const READ_PATIENCE: Duration = Duration::from_secs(30);
/// How long the agent has to publish the file that says which protocol it speaks.
const VERSION_PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(20);
const MAX_RECEIPT_BYTES: u64 = 1 << 20;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Socket {
    path: Template,
    /// A JSON file that must pass a test, or the socket is not used.
    requires: Option<Requirement>,
    /// The lines of one message, with `{text}`, `{id}` and `{reply_to}`.
    lines: Vec<Value>,
    /// The member of a receipt that repeats `{id}`.
    receipt_id: Template,
    #[serde(rename = "receipt")]
    receipts: Vec<Receipt>,
    /// The agent drops what comes faster.
    rate: Option<Rate>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Requirement {
    file: Template,
    when: Test,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Receipt {
    when: Test,
    outcome: Outcome,
    reason: String,
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rate {
    burst: u32,
    refill_ms: u32,
}

/// The messages whose receipts are awaited, by their ids.
type Awaited = Arc<Mutex<Vec<(String, Sender<HandoverOutcome>)>>>;

/// A sender to one running agent.
pub struct Inlet {
    socket: Socket,
    facts: Value,
    path: PathBuf,
    agent: u32,
    /// When the rate would allow a whole burst again.
    rested_at: Instant,
    awaited: Awaited,
}

impl Socket {
    /// None if this version of the agent has no such socket.
    pub fn find(&self, facts: &Value, agent: u32) -> Option<Inlet> {
        let path = PathBuf::from(self.path.fill(facts)?);
        if let Some(Requirement { file, when }) = &self.requires {
            let (file, began) = (PathBuf::from(file.fill(facts)?), Instant::now());
            let read = || facts::parse(&files::read_regular(&file, MAX_RECEIPT_BYTES).ok()?);
            while read().is_none() && began.elapsed() < VERSION_PATIENCE {
                thread::sleep(RETRY);
            }
            read().filter(|found| when.holds(found))?;
        }
        let (socket, facts, rested_at) = (self.clone(), facts.clone(), Instant::now());
        Some(Inlet { socket, facts, path, agent, rested_at, awaited: Awaited::default() })
    }
}

impl Inlet {
    pub fn serve(mut self, client: &Client) -> ! {
        channel::serve(client, ChannelRole::Lasting, |offer| match self.send(&offer) {
            Ok(receipt) => drop(thread::spawn(move || {
                offer.answer(receipt.recv().unwrap_or(HandoverOutcome::Taken));
            })),
            Err(error) => offer.answer(HandoverOutcome::Unavailable(format!(
                "its socket {}: {error}",
                self.path.display()
            ))),
        })
    }

    /// After an error the agent has no whole message. The receiver closes if no receipt comes.
    fn send(&mut self, offer: &Offer) -> io::Result<Receiver<HandoverOutcome>> {
        self.keep_to_rate();
        if offer.has_expired() {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let stream = UnixStream::connect(&self.path)?;
        // An agent that was started by another has inherited that one's variables.
        if socket_peer(&stream)?.pid != self.agent {
            return Err(io::Error::other("another process listens there"));
        }
        let (id, reply_to) = (agents::new_uuid(), self.reply_path());
        self.facts["text"] = offer.prompt.text.as_str().into();
        self.facts["id"] = id.as_str().into();
        self.facts["reply_to"] = reply_to.to_string_lossy().into();
        let lines = self.socket.lines.iter().filter_map(|it| facts::fill_value(it, &self.facts));
        let bytes: Vec<u8> = lines.flat_map(|line| wire::line(&line)).collect();
        let receipt = self.await_receipt(id.clone(), reply_to)?;
        let written = write_message(stream, &bytes);
        let awaited = Arc::clone(&self.awaited);
        thread::spawn(move || {
            thread::sleep(RECEIPT_PATIENCE);
            let _ = awaited.lock().map(|mut awaited| awaited.retain(|it| it.0 != id));
        });
        written.map(|()| receipt)
    }

    fn keep_to_rate(&mut self) {
        let Some(Rate { burst, refill_ms }) = self.socket.rate else { return };
        let (refill, now) = (Duration::from_millis(refill_ms.into()), Instant::now());
        self.rested_at = self.rested_at.max(now) + refill;
        thread::sleep((self.rested_at - now).saturating_sub(refill.saturating_mul(burst)));
    }

    /// The agent sends receipts only to a socket beside its own, named as its own is.
    fn reply_path(&self) -> PathBuf {
        self.path.with_file_name(format!("{}.sock", process::id()))
    }

    /// The socket for receipts exists only while one is awaited, so that none is left behind.
    fn await_receipt(&self, id: String, at: PathBuf) -> io::Result<Receiver<HandoverOutcome>> {
        let mut awaited = self.awaited.lock().map_err(|_| io::ErrorKind::Other)?;
        if !at.exists() || UnixStream::connect(&at).is_err() {
            let _ = fs::remove_file(&at);
            let listener = UnixListener::bind(&at)?;
            let (socket, all) = (self.socket.clone(), Arc::clone(&self.awaited));
            thread::spawn(move || take_receipts(&socket, &listener, &at, &all));
        }
        let (sender, receiver) = mpsc::channel();
        awaited.push((id, sender));
        Ok(receiver)
    }
}

fn write_message(mut stream: UnixStream, lines: &[u8]) -> io::Result<()> {
    stream.set_write_timeout(Some(RECEIPT_PATIENCE))?;
    // The last line is whole even without its line feed, so from there on nothing is an error.
    stream.write_all(lines.strip_suffix(b"\n").ok_or(io::ErrorKind::InvalidInput)?)?;
    let _ = stream.write_all(b"\n").and_then(|()| stream.shutdown(Shutdown::Write));
    // The agent closes once it has read all, and only then can a receipt be overdue.
    let _ = stream.set_read_timeout(Some(READ_PATIENCE));
    let _ = stream.read(&mut [0]);
    Ok(())
}

fn take_receipts(socket: &Socket, listener: &UnixListener, at: &Path, awaited: &Awaited) {
    loop {
        let mut waits = [PollFd::new(listener.as_fd(), PollFlags::POLLIN)];
        let has_caller = poll(&mut waits, PollTimeout::from(250_u8)).is_ok_and(|ready| ready > 0);
        let receipts = has_caller.then(|| read_lines(listener)).flatten().unwrap_or_default();
        let Ok(mut awaited) = awaited.lock() else { return };
        for receipt in receipts {
            let Some(rule) = socket.receipts.iter().find(|it| it.when.holds(&receipt)) else {
                continue;
            };
            let id = socket.receipt_id.fill(&receipt);
            for (_, sender) in awaited.extract_if(.., |it| Some(&it.0) == id.as_ref()) {
                let _ = sender.send(rule.outcome.because(rule.reason.clone()));
            }
        }
        if awaited.is_empty() {
            return drop(fs::remove_file(at));
        }
    }
}

fn read_lines(listener: &UnixListener) -> Option<Vec<Value>> {
    let (stream, _) = listener.accept().ok()?;
    let _ = stream.set_read_timeout(Some(RECEIPT_PATIENCE));
    let lines = BufReader::new(stream.take(MAX_RECEIPT_BYTES)).split(b'\n').map_while(Result::ok);
    Some(lines.filter_map(|line| facts::parse(&line)).collect())
}
