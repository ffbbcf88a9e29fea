//! Process facts from `/proc`.

use std::fs::File;
use std::io::Read;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::{fs, io};

use nix::sys::socket::{getsockopt, sockopt};
use peerage_host::Process;
use procfs::FromRead;
use procfs::process::Stat;

use super::{KEEPER, Peer, Status};

const PTS_MAJOR: i32 = 136;

fn open(pid: u32) -> Option<procfs::process::Process> {
    procfs::process::Process::new(pid.try_into().ok()?).ok()
}

/// A file of a process, in two calls. Its size is given as 0, so `fs::read` would take many.
fn read(pid: u32, name: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(8 << 10);
    let file = File::open(format!("/proc/{pid}/{name}")).ok()?;
    file.take(u64::MAX).read_to_end(&mut bytes).ok().map(|_| bytes)
}

pub(crate) fn status(pid: u32) -> Option<Status> {
    let stat = Stat::from_read(String::from_utf8_lossy(&read(pid, "stat")?).as_bytes())
        .ok()
        .filter(|stat| !matches!(stat.state, 'Z' | 'X'))?;
    let (major, minor) = stat.tty_nr();
    Some(Status {
        process: Process { pid, started: stat.starttime },
        parent: stat.ppid.cast_unsigned(),
        group: stat.pgrp,
        stopped: stat.state == 'T',
        busy: matches!(stat.state, 'R' | 'D'),
        is_keeper: stat.comm.as_bytes() == KEEPER.to_bytes(),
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
    let environment = read(pid, "environ")?;
    let mut entries = environment.split(|&byte| byte == 0);
    let value =
        entries.find_map(|entry| entry.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?;
    Some(String::from_utf8_lossy(value).into_owned())
}

/// Its hard limit on file locks, if it has one.
pub(super) fn lock_limit(pid: u32) -> Option<u64> {
    let limits = String::from_utf8(read(pid, "limits")?).ok()?;
    let row = limits.lines().find_map(|row| row.strip_prefix("Max file locks"))?;
    row.split_whitespace().nth(1)?.parse().ok()
}

pub(crate) fn executable(pid: u32) -> Option<PathBuf> {
    open(pid)?.exe().ok()
}

/// What one of its descriptors is open on, unless that is hidden.
pub(crate) fn open_file(pid: u32, descriptor: i32) -> Option<PathBuf> {
    match fs::read_link(format!("/proc/{pid}/fd/{descriptor}")) {
        Err(error) if error.kind() == io::ErrorKind::PermissionDenied => None,
        path => Some(path.unwrap_or_default()),
    }
}

pub(super) fn folder(pid: u32) -> Option<PathBuf> {
    open(pid)?.cwd().ok()
}

pub(super) fn command(pid: u32) -> Vec<String> {
    // procfs refuses a command line that is not UTF-8.
    let bytes = read(pid, "cmdline").unwrap_or_default();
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
