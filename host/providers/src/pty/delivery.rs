//! Gives a paste to the program that it was meant for, and none of it to any other.

use std::thread::sleep;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use peerage_host::Process;

use super::session::{Session, TICK, Writer};
use crate::foreground::{Reader, STOPPED};
use crate::paste::{END, Pieces, Watch};
use crate::process::{self, Status};

/// Writes the text however slowly the agent reads, and drops the rest if it stops being the reader.
pub(super) fn paste(writer: Writer, agent: Process, reader: &Reader, text: &str) {
    let session = writer.session;
    let mut watch = Watch::new(&session.tty, agent, reader);
    let paused = PausedShells::new(session, &reader.shells);
    let may_go_on = |watch: &Watch| {
        // A stopped agent goes on where it was, unless a shell is waiting to take over.
        let is_reading = watch.reader().is_some_and(|reader| match reader.obstacle() {
            Some(STOPPED) => reader.shells.is_empty() && !session.tty.reads_whole_lines(),
            obstacle => obstacle.is_none(),
        });
        is_reading && session.lock().allows_paste_to_go_on(&session.tty)
    };
    let (mut pieces, mut is_open) = (Pieces::of(text), false);
    let is_whole = loop {
        let Some(piece) = pieces.next(usize::MAX) else { break true };
        let was_just_checked = piece.opens && reader.shells.is_empty();
        if !was_just_checked && !may_go_on(&watch) {
            break false;
        }
        writer.write(piece.to_string().as_bytes());
        is_open = true;
        if !watch.until_read(|| may_go_on(&watch)) {
            session.tty.discard_unread();
            break false;
        }
        if !piece.closes {
            watch.until_asleep();
        }
    };
    session.lock().paste_was_cut = !is_whole;
    drop((paused, writer));
    // An agent that comes back must not take a person's keys for more of the paste.
    while !is_whole && is_open && process::is_alive(reader.status.process) {
        sleep(TICK);
        if watch.is_clear() && session.lock().takes_bracketed_paste() {
            return session.writer().write(END.as_bytes());
        }
    }
}

/// The shells between `run` and the agent, stopped for the length of a paste. If the agent ends, what
/// it left unread is discarded before any of them can read it, or start a program that would.
struct PausedShells<'a> {
    session: &'a Session,
    shells: Vec<Pid>,
}

impl<'a> PausedShells<'a> {
    /// The outermost goes first and comes back last, so that none sees its child stop.
    fn new(session: &'a Session, shells: &[Status]) -> Self {
        let running = shells.iter().filter(|shell| !shell.stopped);
        let shells: Vec<Pid> =
            running.map(|it| Pid::from_raw(it.process.pid.cast_signed())).collect();
        session.lock().pausing_shells = !shells.is_empty();
        for &shell in &shells {
            let _ = kill(shell, Signal::SIGSTOP);
        }
        Self { session, shells }
    }
}

impl Drop for PausedShells<'_> {
    fn drop(&mut self) {
        let mut state = self.session.lock();
        for &shell in self.shells.iter().rev() {
            let _ = kill(shell, Signal::SIGCONT);
        }
        state.pausing_shells = false;
    }
}
