//! Replacing the daemon of an older build. Its agents find the new one by themselves.

use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use peerage_host::{Component, Problem, Process};
use peerage_providers::process;

use super::{Client, Connection};
use crate::build_id::BuildId;
use crate::compile;
use crate::wire::{CallerInfo, Operation};

/// A daemon takes up to five seconds to finish a write.
const EXIT_TIMEOUT: Duration = Duration::from_secs(10);

pub fn is_outdated(connection: &Connection) -> bool {
    let theirs = connection.greeting.build.as_ref();
    BuildId::own().is_some_and(|own| theirs.is_none_or(|theirs| own.is_newer_than(theirs)))
}

pub fn mismatch(connection: &Connection) -> Problem {
    let reason = format!(
        "the running daemon is peerage {}, which this command cannot talk to; run \
         `peerage daemon stop`, which loses nothing, and try again",
        connection.greeting.version()
    );
    Problem::new("version_mismatch", reason)
}

/// Says whether the process ended in time.
pub fn wait_for_exit(daemon: Process) -> bool {
    let began = Instant::now();
    while process::identify(daemon.pid) == Some(daemon) {
        if began.elapsed() > EXIT_TIMEOUT {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}

impl Client {
    /// A gateway is its host's to restart.
    pub(super) fn may_replace(&self, connection: &Connection) -> bool {
        is_outdated(connection) && !self.home.is_hosts()
    }

    /// An agent's call leaves the daemon alone for as long as it understands that call.
    pub(super) fn replace_if_operator(&self, connection: &mut Connection) -> Result<(), Problem> {
        let caller_info = self.ask_on::<CallerInfo>(connection, &Operation::DescribeCaller);
        if !caller_info.is_ok_and(|caller_info| caller_info.not_operator.is_none()) {
            return Ok(());
        }
        self.stop_outdated(false)
    }

    /// For a call that the daemon does not know, whoever makes it.
    pub(super) fn replace(&self) -> Result<(), Problem> {
        self.stop_outdated(true)?;
        self.reach(true).map(drop)
    }

    fn stop_outdated(&self, may_signal: bool) -> Result<(), Problem> {
        self.compile_first()?;
        // Another command may have replaced it meanwhile.
        let Some(mut connection) = self.find_daemon()?.filter(is_outdated) else { return Ok(()) };
        let Some(daemon) = process::identify(connection.peer_pid) else { return Ok(()) };
        let signal = || kill(Pid::from_raw(daemon.pid.cast_signed()), Signal::SIGTERM).is_ok();
        if self.ask_on::<()>(&mut connection, &Operation::Stop).is_ok() || (may_signal && signal())
        {
            wait_for_exit(daemon);
        }
        Ok(())
    }

    /// Fills the cache while the old daemon still serves, so that the gap is a few milliseconds.
    fn compile_first(&self) -> Result<Component, Problem> {
        if self.shows_progress { compile::bundled() } else { Ok(Component::bundled()?) }
    }
}
