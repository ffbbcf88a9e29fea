//! A child that exists, so that it can be bound, but has not yet become the agent.

#![expect(
    unsafe_code,
    reason = "the standard library has no safe way to act between fork and exec"
)]

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::thread::{self, JoinHandle};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;

use super::keeper;
use crate::pty::Relay;

/// Dropped without [`release`](Self::release), it exits and the command never runs.
pub(super) struct HeldChild {
    pub pid: u32,
    /// A byte lets the child go on, and the pipe's end stops it.
    gate: PipeWriter,
    reports: PipeReader,
    spawning: JoinHandle<io::Result<()>>,
}

impl HeldChild {
    /// Forks a keeper, and the child under it. With a relay, they are on the relay's terminal.
    pub fn fork(mut command: Command, relay: Option<&Relay>, daemon: PathBuf) -> io::Result<Self> {
        let (mut reports, mut reporter) = io::pipe()?;
        let (mut waiter, gate) = io::pipe()?;
        let gate_fd = gate.as_raw_fd();
        let own_terminal = relay.is_some();
        if let Some(relay) = relay {
            relay.connect(&mut command)?;
        }
        let hold = move || {
            // SAFETY: this is the child's own copy of the descriptor, and nothing in the child uses it.
            unsafe { libc::close(gate_fd) };
            keeper::split(own_terminal, &reporter, &daemon)?;
            reporter.write_all(&std::process::id().to_ne_bytes())?;
            if waiter.read_exact(&mut [0]).is_err() {
                // SAFETY: `_exit` runs none of the parent's clean-up.
                unsafe { libc::_exit(1) };
            }
            Ok(())
        };
        // SAFETY: `hold` takes no lock but the allocator's, which the C library resets in a fork.
        unsafe { command.pre_exec(hold) };
        // `spawn` returns only after the exec.
        let spawning = thread::Builder::new().spawn(move || command.spawn().map(drop))?;
        let mut pid = [0; 4];
        if reports.read_exact(&mut pid).is_err() {
            let killed = || io::Error::other("it was killed before it began");
            return Err(join(spawning).err().unwrap_or_else(killed));
        }
        fcntl(&reports, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        Ok(Self { pid: u32::from_ne_bytes(pid), gate, reports, spawning })
    }

    /// Lets the child exec, and gives the pipe on which its keeper reports.
    pub fn release(mut self) -> io::Result<PipeReader> {
        self.gate.write_all(&[1])?;
        join(self.spawning)?;
        Ok(self.reports)
    }
}

fn join(spawning: JoinHandle<io::Result<()>>) -> io::Result<()> {
    spawning.join().unwrap_or_else(|_| Err(io::Error::other("the child was lost")))
}
