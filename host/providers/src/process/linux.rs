//! Process facts from `/proc`.

use std::ffi::OsStr;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::sys::socket::{getsockopt, sockopt};
use peerage_host::Process;
use procfs::FromRead;
use procfs::process::Stat;

use super::{Peer, Status};

const PTS_MAJOR: i32 = 136;

fn open(pid: u32) -> Option<procfs::process::Process> {
    procfs::process::Process::new(pid.try_into().ok()?).ok()
}

pub(crate) fn status(pid: u32) -> Option<Status> {
    let stat = Stat::from_file(format!("/proc/{pid}/stat"))
        .ok()
        .filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
    let (major, minor) = stat.tty_nr();
    Some(Status {
        process: Process { pid, started: stat.starttime },
        parent: stat.ppid.cast_unsigned(),
        group: stat.pgrp,
        stopped: stat.state == 'T',
        terminal: (major == PTS_MAJOR).then(|| format!("/dev/pts/{minor}").into()),
        foreground_group: stat.tpgid,
    })
}

pub(crate) fn children(pid: u32) -> Vec<u32> {
    let threads =
        open(pid).and_then(|process| process.tasks().ok()).into_iter().flatten().flatten();
    threads.flat_map(|thread| thread.children().unwrap_or_default()).collect()
}

pub(crate) fn variable(pid: u32, name: &str) -> Option<String> {
    Some(open(pid)?.environ().ok()?.get(OsStr::new(name))?.to_string_lossy().into_owned())
}

pub(crate) fn executable(pid: u32) -> Option<PathBuf> {
    open(pid)?.exe().ok()
}

/// Whether its standard input or output is this terminal.
pub(crate) fn uses_terminal(pid: u32, terminal: &Path) -> bool {
    let mut streams = (0..2).filter_map(|fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")).ok());
    streams.any(|path| path == terminal || path == Path::new("/dev/tty"))
}

pub(super) fn folder(pid: u32) -> Option<PathBuf> {
    open(pid)?.cwd().ok()
}

pub(super) fn command(pid: u32) -> Vec<String> {
    // procfs refuses a command line that is not UTF-8.
    let bytes = fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default();
    String::from_utf8_lossy(&bytes)
        .trim_end_matches('\0')
        .split_terminator('\0')
        .map(str::to_owned)
        .collect()
}

pub(super) fn socket_peer(stream: &UnixStream) -> io::Result<Peer> {
    let credentials = getsockopt(stream, sockopt::PeerCredentials)?;
    Ok(Peer { pid: credentials.pid().cast_unsigned(), uid: credentials.uid() })
}
