//! Process facts from `sysctl` and libproc.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};

use libproc::proc_pid::{kproc_info_raw, pidpath};
use libproc::processes::{ProcFilter, pids_by_type};
use nix::errno::Errno;
use nix::libc::{self, SSTOP, SZOMB};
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
        // This call gives a sleeping process as running, and no process here adopts orphans.
        busy: false,
        is_keeper: false,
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

/// `vnode_fdinfowithpath` of `sys/proc_info.h`.
#[repr(C)]
struct OpenFile {
    /// `proc_fileinfo`, which is of no use here.
    file: [u64; 3],
    vnode: libc::vnode_info_path,
}

/// What one of its descriptors is open on, unless that is hidden. A pipe or socket has an empty path.
#[expect(unsafe_code, reason = "libproc's crate does not wrap this form of the call")]
pub(crate) fn open_file(pid: u32, descriptor: i32) -> Option<PathBuf> {
    const PROC_PIDFDVNODEPATHINFO: i32 = 2;
    let size = size_of::<OpenFile>() as i32;
    // SAFETY: it holds only integers.
    let mut info: OpenFile = unsafe { std::mem::zeroed() };
    let (pid, buffer) = (pid.try_into().ok()?, (&raw mut info).cast());
    // SAFETY: the call writes at most `size` bytes.
    if unsafe { libc::proc_pidfdinfo(pid, descriptor, PROC_PIDFDVNODEPATHINFO, buffer, size) }
        < size
    {
        return (Errno::last() != Errno::EPERM).then(PathBuf::new);
    }
    let path = info.vnode.vip_path.iter().flatten().map(|byte| byte.cast_unsigned());
    Some(OsString::from_vec(path.take_while(|&byte| byte != 0).collect()).into())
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
