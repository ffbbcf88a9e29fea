//! `daemon status`, `stop` and `serve`.

use std::thread;
use std::time::{Duration, Instant};

use peerage_host::{Component, Problem};
use peerage_providers::process;
use serde_json::json;

use crate::arguments::Daemon;
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::daemon;
use crate::report::Report;
use crate::show::safe;
use crate::wire::{Errand, Greeting};

const STOP_PATIENCE: Duration = Duration::from_secs(30);

pub fn perform(client: &Client, order: Daemon) -> Result<Report, Problem> {
    match order {
        Daemon::Status => status(client),
        Daemon::Stop => stop(client),
        Daemon::Serve { cache, detach, report } => {
            match (detach, report) {
                (true, _) => daemon::detach(&client.home, cache.as_deref())?,
                (_, true) => daemon::serve(&client.home, cache.as_deref(), true)?,
                _ => daemon::serve(&client.home, Component::default_cache().as_deref(), false)?,
            }
            Ok(Report::default())
        }
    }
}

fn status(client: &Client) -> Result<Report, Problem> {
    let greeting = client.find_daemon()?.map(|line| line.greeting);
    let home = client.home.path().to_string_lossy();
    let text = match &greeting {
        Some(Greeting { release, pid }) => {
            format!("The daemon is running: pid {pid}, peerage {release}, home {home}")
        }
        None => "The daemon is not running. It starts by itself when it is needed.".to_owned(),
    };
    let members = json!({
        "running": greeting.is_some(),
        "pid": greeting.as_ref().map(|greeting| greeting.pid),
        "version": greeting.map(|greeting| greeting.release),
        "home": home,
        "socket": client.home.daemon_socket().to_string_lossy(),
        "store": client.home.store().to_string_lossy(),
    });
    Ok(Report::new(members, safe(&text)))
}

fn stop(client: &Client) -> Result<Report, Problem> {
    let deadline = Instant::now() + STOP_PATIENCE;
    let mut stopping = None;
    loop {
        // One that holds the lock and does not answer yet is starting.
        if stopping.is_none()
            && let Some(mut line) = client.find_daemon()?
        {
            stopping = process::identify(line.greeting.pid);
            match client.ask_on::<()>(&mut line, &Errand::Stop) {
                Err(problem) if problem.code != OUTCOME_UNKNOWN => return Err(problem),
                _ => {}
            }
        }
        let has_ended = stopping.is_some_and(|it| process::identify(it.pid) != Some(it));
        if has_ended || !daemon::is_locked(&client.home) {
            let text = if stopping.is_some() {
                "The daemon has stopped."
            } else {
                "The daemon was not running."
            };
            return Ok(Report::new(json!({"running": false, "stopped": stopping.is_some()}), text));
        }
        if Instant::now() > deadline {
            let reason =
                "the daemon has not ended; `peerage daemon status` gives its pid, to kill it";
            return Err(Problem::new("daemon_unreachable", reason));
        }
        thread::sleep(Duration::from_millis(2));
    }
}
