//! Finds out whether a pane's program has asked for bracketed paste, which its server knows and
//! does not tell. The server is made to paste next to nothing, and what arrives is examined.
//!
//! Linux lets one reader at a time wait on a terminal. By being that reader, this process takes the
//! probe before the agent sees it: some agents answer an empty paste by pasting the clipboard.

use std::io::{self, ErrorKind, Read};
use std::os::unix::thread::JoinHandleExt;
use std::sync::{Arc, Once, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::poll::PollFlags;
use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
use nix::sys::pthread::pthread_kill;
use nix::sys::signal::Signal;
use peerage_host::Outcome;

use super::{Input, give_back};
use crate::paste::{END, START};
use crate::process::Status;
use crate::tty::{Tty, is_ready};

/// How long the probe may take to arrive, once the server has accepted it.
const ARRIVAL: Duration = Duration::from_millis(250);

/// `None` if it cannot be told. An error is the outcome of the whole write, of which nothing was made.
pub(super) fn takes_bracketed_paste<P: Input>(
    agent: &Status,
    pane: &P,
) -> Result<Option<bool>, Outcome> {
    let (Some(path), Some(tty)) = (&agent.terminal, agent.tty()) else { return Ok(None) };
    let send = || match pane.probe() {
        Outcome::Done => Ok(()),
        Outcome::Uncertain(cause) => Err(Outcome::Failed(cause)),
        outcome => Err(outcome),
    };
    if has_waiting_reader(&tty) {
        // The agent will get the probe. An empty one is no bytes at all unless it is in brackets.
        let reads = Inotify::init(InitFlags::IN_CLOEXEC).ok().filter(|reads| {
            P::PROBE.is_empty() && reads.add_watch(path, AddWatchFlags::IN_ACCESS).is_ok()
        });
        let Some(reads) = reads else { return Ok(None) };
        send()?;
        return Ok(Some(is_ready(&reads, PollFlags::POLLIN, ARRIVAL)));
    }
    let Ok(interception) = Tty::open(path).and_then(Interception::begin) else { return Ok(None) };
    let began = Instant::now();
    while !has_waiting_reader(&tty)
        && !interception.reader.is_finished()
        && began.elapsed() < ARRIVAL
    {
        thread::yield_now();
    }
    let sent = has_waiting_reader(&tty).then(send);
    let arrived = interception.end(if sent == Some(Ok(())) { ARRIVAL } else { Duration::ZERO });
    let bracketed = format!("{START}{}{END}", P::PROBE);
    let (is_on, keys) = match arrived.split_once(&bracketed) {
        Some((before, after)) => (true, [before, after].concat()),
        None if sent == Some(Ok(())) => (false, arrived.replacen(P::PROBE, "", 1)),
        None => (false, arrived),
    };
    if !keys.is_empty() {
        give_back(&keys, pane);
        return Err(Outcome::Stale);
    }
    sent.transpose().map(|sent| sent.map(|()| is_on))
}

/// A read of no bytes fails only while another reader waits.
fn has_waiting_reader(tty: &Tty) -> bool {
    (&tty.0).read(&mut []).is_err_and(|error| error.kind() == ErrorKind::WouldBlock)
}

/// One read that waits on a terminal.
struct Interception {
    tty: Arc<Tty>,
    reader: thread::JoinHandle<()>,
    arrived: mpsc::Receiver<Vec<u8>>,
}

impl Interception {
    fn begin(tty: Tty) -> io::Result<Self> {
        static HANDLER: Once = Once::new();
        HANDLER
            .call_once(|| drop(signal_hook::flag::register(Signal::SIGURG as i32, Arc::default())));
        fcntl(&tty.0, FcntlArg::F_SETFL(OFlag::empty()))?;
        let (tty, (sender, arrived)) = (Arc::new(tty), mpsc::channel());
        let shared = Arc::clone(&tty);
        let read = move || drop(sender.send(shared.read().unwrap_or_default()));
        Ok(Self { tty, reader: thread::Builder::new().spawn(read)?, arrived })
    }

    fn end(self, patience: Duration) -> String {
        let bytes = self.arrived.recv_timeout(patience).or_else(|_| {
            // A signal starts the read again, and now it does not wait.
            let _ = fcntl(&self.tty.0, FcntlArg::F_SETFL(OFlag::O_NONBLOCK));
            let _ = pthread_kill(self.reader.as_pthread_t() as _, Signal::SIGURG);
            self.arrived.recv_timeout(ARRIVAL)
        });
        String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
    }
}
