//! The agent's parent. It adopts the agent's orphans and outlives `run` for as long as they live,
//! so that none of them is ever taken for the operator. It ends nothing, and holds nothing open.

#![expect(unsafe_code, reason = "the keeper is a fork that never executes a program")]

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;

use nix::libc;
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, kill, killpg, signal};
use nix::unistd::{ForkResult, Pid, fork, getpid, getppid, setpgid, setsid, tcsetpgrp};

use crate::process;

/// Splits a new child in two. The keeper stays here for good, and only the agent returns.
///
/// With `own_terminal`, the keeper leads a session on standard input, and the agent is its
/// foreground job, as under a shell. Each stop of the agent, and its end, is written to `reports`.
pub(super) fn split(own_terminal: bool, reports: &PipeWriter, daemon: &Path) -> io::Result<()> {
    let mask = SigSet::all().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    extern "C" fn wake(_: libc::c_int) {}
    // SAFETY: the handler does nothing. Without one, the signal may be dropped or children reaped.
    unsafe { signal(Signal::SIGCHLD, SigHandler::Handler(wake)) }?;
    #[cfg(target_os = "linux")]
    {
        nix::sys::prctl::set_child_subreaper(true)?;
        nix::sys::prctl::set_name(process::KEEPER)?;
    }
    if own_terminal {
        setsid()?;
        // SAFETY: TIOCSCTTY takes an integer, and touches no memory.
        nix::Error::result(unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY as _, 0) })?;
    }
    // SAFETY: this process has one thread.
    if let ForkResult::Parent { child } = unsafe { fork() }? {
        let _ = setsid();
        let _ = nix::unistd::chdir(c"/");
        close_all_but(reports.as_raw_fd());
        keep(child, reports, daemon);
        // SAFETY: `_exit` runs none of `run`'s clean-up.
        unsafe { libc::_exit(0) };
    }
    if own_terminal {
        setpgid(getpid(), getpid())?;
        // SAFETY: standard input is open, and stays so.
        tcsetpgrp(unsafe { std::os::fd::BorrowedFd::borrow_raw(libc::STDIN_FILENO) }, getpid())?;
    }
    Ok(mask.thread_set_mask()?)
}

fn close_all_but(kept: RawFd) {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<RawFd> = listed.filter_map(|it| it.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().chain(0..256).filter(|&descriptor| descriptor != kept) {
        // SAFETY: nothing in this process uses them again.
        unsafe { libc::close(descriptor) };
    }
}

fn keep(agent: Pid, mut reports: &PipeWriter, daemon: &Path) {
    let mut has_ended = false;
    loop {
        loop {
            let Ok(change) = next_change() else { return };
            let Some((child, status)) = change else { break };
            if child == agent && !has_ended {
                has_ended = status.stopped_signal().is_none();
                if reports.write_all(&status.into_raw().to_ne_bytes()).is_ok() {
                    let _ = kill(getppid(), Signal::SIGCHLD);
                }
            }
        }
        // A daemon that one of the agent's commands started is not the agent's, and may live long.
        let is_daemon = |orphan| process::listener(daemon) == Some(orphan);
        if has_ended && matches!(process::children(std::process::id())[..], [it] if is_daemon(it)) {
            return;
        }
        // The kernel tells only a session's leader that its terminal has hung up.
        if (Signal::SIGCHLD | Signal::SIGHUP).wait() == Ok(Signal::SIGHUP) && !has_ended {
            let _ = killpg(agent, Signal::SIGHUP).and(killpg(agent, Signal::SIGCONT));
        }
    }
}

/// A child that has stopped or ended, if one has. It is an error to have no children.
pub(super) fn next_change() -> io::Result<Option<(Pid, ExitStatus)>> {
    let mut raw = 0;
    // SAFETY: `raw` outlives the call. nix's waitpid loses a status with a real-time signal.
    match unsafe { libc::waitpid(-1, &raw mut raw, libc::WNOHANG | libc::WUNTRACED) } {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        pid => Ok(Some((Pid::from_raw(pid), ExitStatus::from_raw(raw)))),
    }
}

/// The keeper's next report, from a pipe that does not block. It is an error if no more will come.
pub(super) fn next_report(mut reports: &PipeReader) -> io::Result<Option<ExitStatus>> {
    let mut raw = [0; 4];
    match reports.read_exact(&mut raw) {
        Ok(()) => Ok(Some(ExitStatus::from_raw(i32::from_ne_bytes(raw)))),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        Err(error) => Err(error),
    }
}
