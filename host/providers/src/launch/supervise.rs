//! Stands between a shell and its agent, so that each sees the other's signals, stops and exit.

use std::io::{self, PipeReader};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::libc;
use nix::sys::signal::{Signal, kill, killpg, raise};
use nix::sys::termios::{FlushArg, tcflush};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use signal_hook::consts::{
    SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH,
};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::child::HeldChild;
use super::keeper;
use crate::process;
use crate::pty::Relay;

const PASSED_ON: [i32; 6] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2];

struct Supervisor<'a> {
    agent: Pid,
    relay: Option<&'a Relay>,
    /// Set by SIGCONT, until the agent has been continued too.
    continued: Arc<AtomicBool>,
}

/// Releases the child, and returns once it has ended.
pub(super) fn to_the_end(child: HeldChild, relay: Option<&Relay>) -> io::Result<ExitStatus> {
    // Should the keeper be killed, the agent and its orphans fall to this process.
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let agent = Pid::from_raw(child.pid.cast_signed());
    let supervisor = Supervisor { agent, relay, continued: Arc::default() };
    signal_hook::flag::register(SIGCONT, Arc::clone(&supervisor.continued))?;
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(
        PASSED_ON.into_iter().chain([SIGCHLD, SIGCONT, SIGWINCH]),
    )?;
    if let Some(relay) = relay {
        relay.start()?;
    }
    let reports = child.release()?;
    loop {
        if let Some(status) = supervisor.reap(&reports)? {
            if relay.is_none() && is_in_foreground() {
                // What the agent left unread may be part of a message, and the shell is next.
                let _ = tcflush(io::stdin(), FlushArg::TCIFLUSH);
            }
            return Ok(status);
        }
        supervisor.resume_if_continued();
        signals.wait().for_each(|signal| supervisor.pass_on(&signal));
    }
}

impl Supervisor<'_> {
    /// Collects the children that have ended, adopted ones too, and gives the agent's status if it is one.
    fn reap(&self, reports: &PipeReader) -> io::Result<Option<ExitStatus>> {
        loop {
            let status = match keeper::next_report(reports) {
                Ok(Some(status)) => status,
                report => match keeper::next_change() {
                    Ok(Some((child, status))) if child == self.agent => status,
                    Ok(Some(_)) => continue,
                    _ if report.is_err() && kill(self.agent, None).is_err() => {
                        return Err(io::Error::other("its keeper was killed, and its status lost"));
                    }
                    _ => return Ok(None),
                },
            };
            match status.stopped_signal() {
                Some(signal) => self.stop_too(signal),
                None => return Ok(Some(status)),
            }
        }
    }

    fn pass_on(&self, info: &libc::siginfo_t) {
        let Ok(signal) = Signal::try_from(info.si_signo) else { return };
        match (signal, self.relay) {
            (Signal::SIGWINCH, Some(relay)) => relay.resize(),
            (Signal::SIGCHLD | Signal::SIGCONT | Signal::SIGWINCH, _) => {}
            // On a shared terminal the agent has had these from the keyboard already.
            (Signal::SIGINT | Signal::SIGQUIT, None) if is_from_keyboard(info) => {}
            (Signal::SIGHUP, Some(_)) => {
                let _ = killpg(self.agent, signal);
            }
            _ => {
                let _ = kill(self.agent, signal);
            }
        }
    }

    /// The agent has stopped, and the shell takes the terminal back only if its own child stops.
    fn stop_too(&self, signal: i32) {
        let is_stopped = || process::is_stopped(self.agent.as_raw().cast_unsigned());
        if !self.relay.map_or_else(is_stopped, |relay| relay.unless_pausing_shells(is_stopped)) {
            return;
        }
        self.continued.store(false, Ordering::SeqCst);
        if is_in_foreground() {
            if let Some(relay) = self.relay {
                relay.leave_terminal();
            }
            // Ctrl-Z stops a whole job, and behind a relay it has reached only the agent's part.
            let _ = match self.relay {
                Some(_) if signal == libc::SIGTSTP => killpg(getpgrp(), Signal::SIGTSTP),
                _ => raise(Signal::SIGTSTP),
            };
            if let Some(relay) = self.relay {
                relay.enter_terminal();
            }
        }
        // With no shell to come back from, the kernel ignores Ctrl-Z, and so it would have for the agent.
        if signal == libc::SIGTSTP {
            self.continued.store(true, Ordering::SeqCst);
        }
    }

    fn resume_if_continued(&self) {
        if !self.continued.swap(false, Ordering::SeqCst) {
            return;
        }
        match self.relay {
            Some(relay) => {
                relay.enter_terminal();
                let _ = killpg(self.agent, Signal::SIGCONT);
            }
            None if process::is_stopped(self.agent.as_raw().cast_unsigned()) => {
                let _ = kill(self.agent, Signal::SIGCONT);
            }
            None => {}
        }
    }
}

fn is_in_foreground() -> bool {
    tcgetpgrp(io::stdin()) == Ok(getpgrp())
}

#[cfg(target_os = "linux")]
fn is_from_keyboard(info: &libc::siginfo_t) -> bool {
    info.si_code == libc::SI_KERNEL
}

/// macOS names a sender for a key too, so any such signal to the job in front is taken for one.
#[cfg(not(target_os = "linux"))]
fn is_from_keyboard(_: &libc::siginfo_t) -> bool {
    is_in_foreground()
}
