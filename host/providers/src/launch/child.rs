//! A child that exists, so that it can be bound, but has not yet become the agent.

#![expect(
    unsafe_code,
    reason = "the standard library has no safe way to act between fork and exec"
)]

use std::io::{self, PipeWriter, Read, Write};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::thread::{self, JoinHandle};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::SigSet;
use peerage_host::Process;

use crate::process;
use crate::pty::Relay;

/// The descriptors that are open this early are all far below this.
const DESCRIPTORS: RawFd = 1024;

/// Dropped without [`release`](Self::release), it exits and the command never runs.
pub(super) struct HeldChild {
    process: Process,
    /// A byte lets the child go on. The pipe's end stops a held child, and later the anchors.
    gate: PipeWriter,
    spawning: JoinHandle<io::Result<()>>,
}

impl HeldChild {
    /// Forks. With a relay, the child leads a new session on the relay's terminal.
    pub fn fork(mut command: Command, relay: Option<&Relay>) -> io::Result<Self> {
        let (mut report, mut reporter) = io::pipe()?;
        let (mut waiter, gate) = io::pipe()?;
        let gate_fd = gate.as_raw_fd();
        let own_session = relay.is_some();
        if let Some(relay) = relay {
            relay.connect(&mut command)?;
        }
        let hold = move || {
            // SAFETY: this is the child's own copy of the descriptor, and nothing in the child uses it.
            unsafe { libc::close(gate_fd) };
            if own_session {
                take_terminal()?;
            }
            reporter.write_all(&std::process::id().to_ne_bytes())?;
            if waiter.read_exact(&mut [0]).is_err() {
                // SAFETY: `_exit` runs none of the parent's clean-up.
                unsafe { libc::_exit(1) };
            }
            if own_session {
                anchor_group(waiter.as_raw_fd());
            }
            Ok(())
        };
        // SAFETY: `hold` makes only async-signal-safe calls, and allocates nothing.
        unsafe { command.pre_exec(hold) };
        // `spawn` returns only after the exec.
        let spawning = thread::Builder::new().spawn(move || command.spawn().map(drop))?;
        let mut pid = [0; 4];
        match report
            .read_exact(&mut pid)
            .ok()
            .and_then(|()| process::identify(u32::from_ne_bytes(pid)))
        {
            Some(process) => Ok(Self { process, gate, spawning }),
            None => Err(join(spawning)
                .err()
                .unwrap_or_else(|| io::Error::other("it was killed before it began"))),
        }
    }

    pub fn process(&self) -> Process {
        self.process
    }

    /// Lets the child exec. Keep the result until the agent has ended.
    pub fn release(mut self) -> io::Result<PipeWriter> {
        self.gate.write_all(&[1])?;
        join(self.spawning)?;
        Ok(self.gate)
    }
}

fn join(spawning: JoinHandle<io::Result<()>>) -> io::Result<()> {
    spawning.join().unwrap_or_else(|_| Err(io::Error::other("the child was lost")))
}

/// Makes standard input the controlling terminal of a new session.
fn take_terminal() -> io::Result<()> {
    nix::unistd::setsid()?;
    // SAFETY: TIOCSCTTY takes an integer, and touches no memory.
    Errno::result(unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCSCTTY as _, 0) })?;
    Ok(())
}

/// Lets Ctrl-Z stop the caller's process group.
///
/// The kernel drops SIGTSTP for a group in which no member has a parent elsewhere in the session, and
/// a session leader's group is such a one. So two idle processes stay behind: one in a group of its
/// own, and its child in the caller's. Neither is the caller's child, and both end when `life` does.
fn anchor_group(life: RawFd) {
    // SAFETY: the caller has one thread, and every call here is async-signal-safe.
    unsafe {
        let group = libc::getpgrp();
        let middle = libc::fork();
        if middle != 0 {
            if middle > 0 {
                libc::waitpid(middle, std::ptr::null_mut(), 0);
            }
            return;
        }
        let _ = SigSet::all().thread_block();
        for descriptor in (0..DESCRIPTORS).filter(|&descriptor| descriptor != life) {
            libc::close(descriptor);
        }
        if libc::fork() == 0 {
            libc::setpgid(0, 0);
            if libc::fork() == 0 {
                libc::setpgid(0, group);
            }
            libc::read(life, [0u8].as_mut_ptr().cast(), 1);
        }
        libc::_exit(0);
    }
}
