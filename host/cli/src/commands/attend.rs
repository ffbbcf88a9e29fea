//! The part of `run` that looks after the daemon.

use std::thread;
use std::time::Duration;

use crate::client::Client;
use crate::wire::{self, Errand};

/// How soon a dead daemon is restarted, and how often one that is away is tried.
const RESTART_PAUSE: Duration = Duration::from_millis(100);
const AWAY_PAUSE: Duration = Duration::from_secs(2);

/// Keeps a daemon alive for as long as the agent runs, unless a person has stopped it.
pub fn attend(client: &Client) -> ! {
    let mut client = client.clone();
    loop {
        let attended = client.connect().and_then(|mut line| {
            client.ask_on::<()>(&mut line, &Errand::Attend)?;
            let _ = line.reader.get_ref().set_read_timeout(None);
            Ok(wire::receive::<()>(&mut line.reader, 64).is_ok())
        });
        match attended {
            Ok(was_stopped) => client.starts_daemon = !was_stopped,
            Err(_) => thread::sleep(AWAY_PAUSE),
        }
        thread::sleep(RESTART_PAUSE);
        // A home that was removed is not made again.
        client.starts_daemon &= client.home.daemon_lock().exists();
    }
}
