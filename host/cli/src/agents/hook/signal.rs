//! `hook EVENT` and `hook channel` with no kind, as the first release's hooks and plugins run them.

use std::io::{self, IsTerminal};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{process, thread};

use peerage_host::Request;
use serde::Deserialize;

use super::PATIENCE;
use crate::client::Client;
use crate::files;
use crate::wire::Operation;

const RECONNECT_PAUSE: Duration = Duration::from_secs(1);
/// A message is known by its last line, so the end of a prompt is enough.
const PROMPT_BYTES: usize = 256 << 10;

#[derive(Deserialize)]
struct Input {
    prompt: Option<String>,
}

pub fn send(client: &Client, event: &str) {
    let mut client = client.passive();
    client.caller.agents_only = true;
    if event == "channel" {
        carry(&client);
    }
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        process::exit(0)
    });
    let input = (!io::stdin().is_terminal()).then(|| files::read_json::<Input>(Path::new("-"), ""));
    let prompt = input.and_then(|input| input.ok()?.prompt).map(|prompt| {
        prompt[prompt.ceil_char_boundary(prompt.len().saturating_sub(PROMPT_BYTES))..].to_owned()
    });
    let _ = client.call(Request::Signal { event: event.to_owned(), prompt });
}

/// Passes prompts from the daemon to standard output, and the agent's answers back, until the agent ends.
fn carry(client: &Client) -> ! {
    let daemon: Arc<Mutex<Option<UnixStream>>> = Arc::default();
    let current = Arc::clone(&daemon);
    thread::spawn(move || {
        for answer in io::stdin().lines().map_while(Result::ok) {
            if let Some(stream) = current.lock().ok().as_deref().and_then(Option::as_ref) {
                let _ = crate::wire::send(stream, &(answer == "true"));
            }
        }
        process::exit(0)
    });
    loop {
        if let Ok(mut line) = client.connect()
            && client.ask_on::<()>(&mut line, &Operation::OpenChannel).is_ok()
        {
            let _ = line.reader.get_ref().set_read_timeout(None);
            let _ =
                daemon.lock().map(|mut daemon| *daemon = line.reader.get_ref().try_clone().ok());
            // A line that a dying daemon cut short is not passed on.
            while let Ok(prompt) =
                crate::wire::receive::<serde_json::Value>(&mut line.reader, u64::MAX)
            {
                let _ = crate::wire::send(io::stdout(), &prompt);
            }
            let _ = line.reader.get_ref().shutdown(Shutdown::Both);
        }
        thread::sleep(RECONNECT_PAUSE);
    }
}
