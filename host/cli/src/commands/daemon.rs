//! `daemon status`, `stop` and `serve`.

use std::time::{Duration, Instant};

use peerage_daemon::server;
use peerage_host::{Component, Problem};
use peerage_providers::process;
use serde_json::json;

use crate::arguments::Daemon;
use crate::client::{self, Client, Connection, OUTCOME_UNKNOWN, Waiting};
use crate::report::Report;
use crate::show::safe;
use crate::wire::{self, Greeting, Operation};

/// How long a stop keeps asking a daemon that has no room for its connection.
const CROWDED_TIMEOUT: Duration = Duration::from_secs(5);

pub fn perform(client: &Client, order: Daemon) -> Result<Report, Problem> {
    match order {
        Daemon::Status => status(client),
        Daemon::Stop => stop(client),
        Daemon::Serve { cache, detach, report } => {
            match (detach, report) {
                (true, _) => server::detach(&client.home, cache.as_deref())?,
                (_, true) => server::serve(&client.home, cache.as_deref(), true)?,
                _ => server::serve(&client.home, Component::default_cache().as_deref(), false)?,
            }
            Ok(Report::default())
        }
    }
}

/// The daemon, if there is one. One that holds the lock and does not listen yet is waited for.
fn running(client: &Client) -> Result<Option<Connection>, Problem> {
    let mut waiting = Waiting::new(client);
    loop {
        match client.find_daemon()? {
            None if server::is_locked(&client.home) => waiting.pause()?,
            found => return Ok(found),
        }
    }
}

fn status(client: &Client) -> Result<Report, Problem> {
    let greeting = running(client)?.map(|connection| connection.greeting);
    let home = client.home.path().to_string_lossy();
    let text = match &greeting {
        Some(greeting @ Greeting { pid, .. }) => {
            format!("The daemon is running: pid {pid}, peerage {}, home {home}", greeting.version())
        }
        None => "The daemon is not running. It starts by itself when it is needed.".to_owned(),
    };
    let members = json!({
        "running": greeting.is_some(),
        "pid": greeting.as_ref().map(|greeting| greeting.pid),
        "version": greeting.as_ref().map(Greeting::version),
        "home": home,
        "socket": client.home.daemon_socket().to_string_lossy(),
        "log": client.home.log().to_string_lossy(),
        "store": client.home.store().to_string_lossy(),
    });
    Ok(Report::new(members, safe(&text)))
}

fn stop(client: &Client) -> Result<Report, Problem> {
    let began = Instant::now();
    let mut stopped = false;
    while !stopped && let Some(mut connection) = running(client)? {
        let pid = connection.peer_pid;
        let daemon = process::identify(pid);
        if let Err(problem) = client.ask_on::<()>(&mut connection, &Operation::Stop) {
            match problem.code.as_str() {
                OUTCOME_UNKNOWN | wire::DAEMON_ENDING => {}
                wire::TOO_MANY_CONNECTIONS if began.elapsed() < CROWDED_TIMEOUT => continue,
                _ => return Err(problem),
            }
        }
        if daemon.is_some_and(|daemon| !client::wait_for_exit(daemon)) {
            let reason = format!("the daemon has not ended; `kill -KILL {pid}` loses nothing");
            return Err(Problem::new("daemon_unreachable", reason));
        }
        stopped = true;
    }
    let text = if stopped { "The daemon has stopped." } else { "The daemon was not running." };
    Ok(Report::new(json!({"running": false, "stopped": stopped}), text))
}
