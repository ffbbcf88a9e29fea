//! Process facts from `sysctl` and libproc.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use libproc::proc_pid::{kproc_info_raw, pidpath};
use libproc::processes::{ProcFilter, pids_by_type};
use nix::libc::{SSTOP, SZOMB};
use nix::sys::socket::{getsockopt, sockopt};
use peerage_host::Process;
use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use super::{Peer, Status};

const NO_DEVICE: i32 = -1;
const MINOR_BITS: i32 = 0xff_ffff;

fn inspect<T>(pid: u32, read: impl FnOnce(&sysinfo::Process) -> Option<T>) -> Option<T> {
    let pid = Pid::from_u32(pid);
    let always = UpdateKind::Always;
    let facts =
        ProcessRefreshKind::nothing().with_cmd(always).with_cwd(always).with_environ(always);
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[pid]), false, facts);
    read(system.process(pid)?)
}

pub(crate) fn status(pid: u32) -> Option<Status> {
    let info = kproc_info_raw(pid.try_into().ok()?).ok()?;
    let state = u32::try_from(info.kp_proc.p_stat).ok().filter(|&state| state != SZOMB)?;
    let start = &info.kp_proc.p_un;
    let device = info.kp_eproc.e_tdev;
    Some(Status {
        process: Process {
            pid,
            started: (start.tv_sec * 1_000_000 + i64::from(start.tv_usec)).cast_unsigned(),
        },
        parent: info.kp_eproc.e_ppid.cast_unsigned(),
        group: info.kp_eproc.e_pgid,
        stopped: state == SSTOP,
        terminal: (device != NO_DEVICE)
            .then(|| format!("/dev/ttys{:03}", device & MINOR_BITS).into()),
        foreground_group: info.kp_eproc.e_tpgid,
    })
}

pub(crate) fn children(pid: u32) -> Vec<u32> {
    pids_by_type(ProcFilter::ByParentProcess { ppid: pid }).unwrap_or_default()
}

pub(crate) fn variable(pid: u32, name: &str) -> Option<String> {
    inspect(pid, |process| {
        let mut entries = process.environ().iter().map(|entry| entry.to_string_lossy());
        entries.find_map(|entry| Some(entry.strip_prefix(name)?.strip_prefix('=')?.to_owned()))
    })
}

pub(crate) fn executable(pid: u32) -> Option<PathBuf> {
    pidpath(pid.try_into().ok()?).ok().map(PathBuf::from)
}

/// Open files are not traced here, so every process of the foreground group counts.
pub(crate) fn uses_terminal(_pid: u32, _terminal: &Path) -> bool {
    true
}

pub(super) fn folder(pid: u32) -> Option<PathBuf> {
    inspect(pid, |process| process.cwd().map(Path::to_owned))
}

pub(super) fn command(pid: u32) -> Vec<String> {
    inspect(pid, |process| {
        Some(process.cmd().iter().map(|word| word.to_string_lossy().into_owned()).collect())
    })
    .unwrap_or_default()
}

pub(super) fn socket_peer(stream: &UnixStream) -> io::Result<Peer> {
    let pid = getsockopt(stream, sockopt::LocalPeerPid)?;
    let uid = getsockopt(stream, sockopt::LocalPeerCred)?.uid();
    Ok(Peer { pid: pid.cast_unsigned(), uid })
}
