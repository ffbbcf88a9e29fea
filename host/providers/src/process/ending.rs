//! Ends one known process.

use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use peerage_host::Process;

use super::{is_alive, runs_under, status_of};

/// Each signal, and how long it is given. An interactive shell ignores the first.
const STEPS: [(Signal, Duration); 3] = [
    (Signal::SIGTERM, Duration::from_secs(3)),
    (Signal::SIGHUP, Duration::from_secs(3)),
    (Signal::SIGKILL, Duration::from_secs(10)),
];
const CHECK: Duration = Duration::from_millis(10);

/// Ends an agent, with the job that it leads, if it still runs under the `run` that started it.
pub fn end(agent: Process, run: Process) -> Result<(), String> {
    if is_alive(agent) && is_alive(run) && !runs_under(agent.pid, run.pid) {
        return Err(format!("process {} is not the one that peerage started", agent.pid));
    }
    for (signal, patience) in STEPS {
        // Its pid is checked before each signal, since another process may have it by now.
        let Some(status) = status_of(agent) else { return Ok(()) };
        let pid = Pid::from_raw(agent.pid.cast_signed());
        let leads = status.group == pid.as_raw();
        let send = |signal| if leads { killpg(pid, signal) } else { kill(pid, signal) };
        match send(signal).and_then(|()| send(Signal::SIGCONT)) {
            Ok(()) | Err(Errno::ESRCH) => {}
            Err(errno) => return Err(format!("process {pid} takes no signal: {}", errno.desc())),
        }
        if ends_within(agent, patience) {
            return Ok(());
        }
    }
    Err(format!("process {} is still there after SIGKILL", agent.pid))
}

/// Whether a process is gone within this time.
pub fn ends_within(process: Process, patience: Duration) -> bool {
    let deadline = Instant::now() + patience;
    while is_alive(process) && Instant::now() < deadline {
        thread::sleep(CHECK);
    }
    !is_alive(process)
}
