//! Facts about processes, read one pid at a time.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod system;
#[cfg(target_os = "macos")]
#[path = "macos.rs"]
mod system;

pub mod embedded;
pub mod ending;

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::sys::signal::kill;
use nix::unistd::Pid;
use peerage_host::{Ancestor, Lineage, Process};
pub(crate) use system::{children, executable, open_file, status};

use crate::socket::Connection;
use crate::tty::Tty;

/// The variable that `run` gives its agent. It can narrow a caller's scope, and never widens it.
pub const MARKER: &str = "PEERAGE_AGENT";

/// The name of the process that adopts an agent's orphans, which its descendants cannot shed.
#[cfg(target_os = "linux")]
pub(crate) const KEEPER: &std::ffi::CStr = c"peerage-keeper";

const TRACE_ATTEMPTS: usize = 3;
const MAX_ANCESTORS: usize = 1024;

/// The process at the other end of a socket, as the kernel names it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Peer {
    pub pid: u32,
    pub uid: u32,
}

/// One reading of a live process.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Status {
    pub process: Process,
    pub parent: u32,
    pub group: i32,
    pub stopped: bool,
    /// Whether it is running, or about to, and not waiting for something.
    pub busy: bool,
    pub is_keeper: bool,
    /// Its controlling terminal, if that is a pseudo-terminal.
    pub terminal: Option<PathBuf>,
    /// The process group that has that terminal's keyboard.
    pub foreground_group: i32,
}

impl Status {
    pub fn tty(&self) -> Option<Tty> {
        Tty::open(self.terminal.as_deref()?).ok()
    }
}

/// The process that has this pid now. A zombie is none.
pub fn identify(pid: u32) -> Option<Process> {
    status(pid).map(|status| status.process)
}

/// Whether a signal has stopped the process that has this pid now.
pub fn is_stopped(pid: u32) -> bool {
    status(pid).is_some_and(|status| status.stopped)
}

/// Who is at the other end of a connection.
pub fn socket_peer(stream: &UnixStream) -> io::Result<Peer> {
    system::socket_peer(stream)
}

/// The pid that listens on a socket. It is 0 if that process is outside this PID namespace.
pub(crate) fn listener(socket: &Path) -> Option<u32> {
    Some(socket_peer(&Connection::open(socket).ok()?.stream).ok()?.pid)
}

/// The working folder of a process.
pub fn folder(pid: u32) -> Option<String> {
    system::folder(pid).map(|path| path.to_string_lossy().into_owned())
}

/// The command line of a process; empty if it cannot be read.
pub fn command(pid: u32) -> Vec<String> {
    system::command(pid)
}

/// A variable that a process was started with.
pub fn variable(pid: u32, name: &str) -> Option<String> {
    system::variable(pid, name)
}

/// Traces a process to the root of the process tree.
pub fn lineage(pid: u32) -> Lineage {
    let caller = identify(pid);
    let marked = variable(pid, MARKER).is_some();
    let mut lineage = Lineage { marked, ..Lineage::default() };
    // When an ancestor exits, its children get a new parent, which the next attempt finds.
    for _ in 0..TRACE_ATTEMPTS {
        let (chain, rooted) = chain(pid);
        lineage.marked |= chain.iter().any(|status| status.is_keeper)
            || embedded::is_marked(pid, chain.iter().skip(1).map(|it| it.process.pid));
        let chain: Vec<Process> = chain.into_iter().map(|status| status.process).collect();
        lineage.ancestors = chain
            .iter()
            .map(|&process| Ancestor { process, command: command(process.pid) })
            .collect();
        lineage.complete =
            rooted && chain.first() == caller.as_ref() && chain.iter().copied().all(is_alive);
        if lineage.complete {
            break;
        }
    }
    lineage
}

pub(crate) fn is_alive(process: Process) -> bool {
    status_of(process).is_some()
}

pub(crate) fn status_of(process: Process) -> Option<Status> {
    status(process.pid).filter(|status| status.process == process)
}

/// Whether a process is `ancestor`, or was started under it.
pub(crate) fn runs_under(pid: u32, ancestor: u32) -> bool {
    chain(pid).0.iter().any(|status| status.process.pid == ancestor)
}

/// The pids of a process and its ancestors, nearest first.
pub(crate) fn ancestry(pid: u32) -> Vec<u32> {
    chain(pid).0.iter().map(|status| status.process.pid).collect()
}

/// A variable of a process or, if it was started without it, of the nearest ancestor that has it.
pub(crate) fn inherited(pid: u32, name: &str) -> Option<String> {
    ancestry(pid).into_iter().find_map(|it| variable(it, name).filter(|value| !value.is_empty()))
}

/// The child of `server` that a process is, or runs under: the first process of its pane.
pub(crate) fn first_under(server: u32, pid: u32) -> Option<Status> {
    chain(pid).0.into_iter().find(|status| status.parent == server)
}

/// A process and its ancestors, and whether they reach the root.
fn chain(mut pid: u32) -> (Vec<Status>, bool) {
    let mut chain: Vec<Status> = Vec::new();
    while chain.len() < MAX_ANCESTORS {
        let Some(status) = status(pid) else {
            let rooted = !chain.is_empty() && belongs_to_another_user(pid);
            return (chain, rooted);
        };
        // A parent is older than its child, unless its pid was used again or, on macOS, the wall clock
        // was set back between them. Then the child still names it.
        let is_still_child = |child: &Status| {
            child.process.started >= status.process.started
                || status_of(child.process).is_some_and(|it| it.parent == pid)
        };
        if !chain.last().is_none_or(is_still_child) {
            break;
        }
        pid = status.parent;
        chain.push(status);
        if pid == 0 {
            return (chain, true);
        }
    }
    (chain, false)
}

/// Some systems hide other users' processes, and there the visible tree ends at one.
fn belongs_to_another_user(pid: u32) -> bool {
    kill(Pid::from_raw(pid.cast_signed()), None) == Err(Errno::EPERM)
}
