//! The part of `run` that looks after the daemon.

use std::os::unix::process::ExitStatusExt;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use peerage_host::{Binding, ExitStatus, Problem, Process, Request};

use crate::client::Client;
use crate::wire::{self, Operation};

/// How soon a dead daemon is restarted, and how often one that is away is tried.
const RESTART_PAUSE: Duration = Duration::from_millis(100);
const AWAY_PAUSE: Duration = Duration::from_secs(2);
/// How long the person's shell may be kept waiting for the daemon to hear of an exit.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

/// Tells the daemon how the agent ended. Without this it learns only that it has gone.
pub fn report_exit(client: &Client, process: Process, status: std::process::ExitStatus) {
    let code = ExitStatus::Code(status.code().unwrap_or_default());
    let exited =
        Operation::Exited { process, status: status.signal().map_or(code, ExitStatus::Signal) };
    let (client, (done, told)) = (client.passive(), mpsc::channel());
    thread::spawn(move || {
        let is_starting = |problem: Problem| {
            problem.code == "daemon_not_running" && peerage_daemon::server::is_locked(&client.home)
        };
        while client.ask::<()>(exited.clone()).is_err_and(is_starting) {
            thread::sleep(RESTART_PAUSE);
        }
        done.send(())
    });
    let _ = told.recv_timeout(EXIT_PATIENCE);
}

/// Keeps a daemon alive for as long as the agent runs, unless a person has stopped it.
pub fn attend(client: &Client, binding: &Binding) -> ! {
    let mut client = client.clone();
    // The terminal is the agent's now.
    client.shows_progress = false;
    let (mut is_bound, mut must_not_start) = (true, false);
    loop {
        let bound = if is_bound { Ok(()) } else { bind_if_unknown(&client, binding) };
        match bound.and_then(|()| stay_until_it_ends(&mut client)) {
            Ok(is_left_to_others) => must_not_start = is_left_to_others,
            Err(_) => thread::sleep(AWAY_PAUSE),
        }
        thread::sleep(RESTART_PAUSE);
        is_bound = false;
        // A home that was removed is not made again.
        let has_home = client.home.daemon_lock().exists() || client.home.store().exists();
        client.starts_daemon = has_home && !must_not_start;
    }
}

/// A daemon in a home that was made anew has never heard of this agent.
fn bind_if_unknown(client: &Client, binding: &Binding) -> Result<(), Problem> {
    let caller_info = client.caller_info()?;
    if caller_info.agent.is_none() && caller_info.not_operator.is_none() {
        client.call(Request::Bind { binding: binding.clone() })?;
    }
    Ok(())
}

/// Says whether another daemon is for somebody else to start.
fn stay_until_it_ends(client: &mut Client) -> Result<bool, Problem> {
    let mut connection = client.connect()?;
    client.ask_on::<()>(&mut connection, &Operation::Attend)?;
    // After a crash the same build comes back, even if it is newer than this one.
    client.daemon_program = connection.greeting.build.map(|build| build.program.into());
    let _ = connection.reader.get_ref().set_read_timeout(None);
    let was_stopped = wire::receive::<()>(&mut connection.reader, 64).is_ok();
    // One that is started inside a PID namespace could not see the callers outside.
    Ok(was_stopped || connection.peer_pid == 0)
}
