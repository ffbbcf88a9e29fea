//! Stands between a shell and its agent, so that each sees the other's signals, stops and exit.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use nix::libc;
use nix::sys::signal::{Signal, kill, killpg, raise};
use nix::unistd::{Pid, getpgrp, tcgetpgrp};
use signal_hook::consts::{
    SIGCHLD, SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH,
};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::child::HeldChild;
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
    #[cfg(target_os = "linux")]
    nix::sys::prctl::set_child_subreaper(true)?;
    let agent = Pid::from_raw(child.process().pid.cast_signed());
    let supervisor = Supervisor { agent, relay, continued: Arc::default() };
    signal_hook::flag::register(SIGCONT, Arc::clone(&supervisor.continued))?;
    let mut signals = SignalsInfo::<WithRawSiginfo>::new(
        PASSED_ON.into_iter().chain([SIGCHLD, SIGCONT, SIGWINCH]),
    )?;
    if let Some(relay) = relay {
        relay.start()?;
    }
    let _anchors = child.release()?;
    loop {
        if let Some(status) = supervisor.reap()? {
            return Ok(status);
        }
        supervisor.resume_if_continued();
        signals.wait().for_each(|signal| supervisor.pass_on(&signal));
    }
}

impl Supervisor<'_> {
    /// Collects the children that have ended, adopted ones too, and gives the agent's status if it is one.
    fn reap(&self) -> io::Result<Option<ExitStatus>> {
        loop {
            let mut raw = 0;
            #[expect(
                unsafe_code,
                reason = "nix's waitpid loses the status of a child that a real-time signal killed"
            )]
            // SAFETY: `raw` outlives the call.
            let pid = unsafe { libc::waitpid(-1, &raw mut raw, libc::WNOHANG | libc::WUNTRACED) };
            let status = ExitStatus::from_raw(raw);
            match (pid, status.stopped_signal()) {
                (-1, _) => return Err(io::Error::last_os_error()),
                (0, _) => return Ok(None),
                _ if pid != self.agent.as_raw() => {}
                (_, Some(signal)) => self.stop_too(signal),
                (_, None) => return Ok(Some(status)),
            }
        }
    }

    fn pass_on(&self, info: &libc::siginfo_t) {
        let Ok(signal) = Signal::try_from(info.si_signo) else { return };
        match (signal, self.relay) {
            (Signal::SIGWINCH, Some(relay)) => relay.resize(),
            (Signal::SIGCHLD | Signal::SIGCONT | Signal::SIGWINCH, _) => {}
            // On a shared terminal the agent has had these from the keyboard already.
            (Signal::SIGINT | Signal::SIGQUIT, None) if is_from_kernel(info) => {}
            _ => {
                let _ = kill(self.agent, signal);
            }
        }
    }

    /// The agent has stopped, and the shell takes the terminal back only if its own child stops.
    fn stop_too(&self, signal: i32) {
        let is_still_stopped =
            process::status(self.agent.as_raw().cast_unsigned()).is_some_and(|agent| agent.stopped);
        if !is_still_stopped {
            return;
        }
        self.continued.store(false, Ordering::SeqCst);
        if tcgetpgrp(io::stdin()) == Ok(getpgrp()) {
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
            None if process::status(self.agent.as_raw().cast_unsigned())
                .is_some_and(|agent| agent.stopped) =>
            {
                let _ = kill(self.agent, Signal::SIGCONT);
            }
            None => {}
        }
    }
}

#[expect(unsafe_code, reason = "the sender is a field of a union")]
fn is_from_kernel(info: &libc::siginfo_t) -> bool {
    // SAFETY: the field is an integer, and for these signals it holds the sender or zero.
    unsafe { info.si_pid() == 0 }
}
