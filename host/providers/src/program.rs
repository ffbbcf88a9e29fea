//! Runs a terminal's own command, for a bounded time.

use std::io::{self, Read};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::launch::find_program;
use crate::process;

/// Longer than a socket gets, since a program has to start first.
const PATIENCE: Duration = Duration::from_secs(20);

/// The program of a running server, which is sure to be understood by it, or else the one on the path.
pub(crate) fn of_server(server: u32, name: &str) -> Result<PathBuf, String> {
    let own = process::executable(server).filter(|it| it.ends_with(name) && it.is_file());
    own.or_else(|| find_program(name.as_ref(), env::var_os("PATH").as_deref()))
        .ok_or_else(|| format!("{name} is not on the PATH"))
}

/// What the command prints. The error has the last line of its complaint.
pub(crate) fn output(name: &str, command: &mut Command) -> Result<String, String> {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| format!("{name} cannot be run: {error}"))?;
    let deadline = Instant::now() + PATIENCE;
    let texts = [collect(child.stdout.take()), collect(child.stderr.take())]
        .map(|text| text.recv_timeout(deadline.saturating_duration_since(Instant::now())));
    let [Ok(output), Ok(errors)] = texts else {
        let _ = child.kill().and_then(|()| child.wait());
        return Err(format!("{name} gave no answer within {} s", PATIENCE.as_secs()));
    };
    if child.wait().is_ok_and(|status| status.success()) {
        return Ok(output);
    }
    let complaint = errors.trim().lines().next_back().unwrap_or("it gave no reason");
    Err(format!("{name} failed: {complaint}"))
}

fn collect(stream: Option<impl Read + Send + 'static>) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let read = move || {
        let mut bytes = Vec::new();
        stream.map(|mut it| it.read_to_end(&mut bytes));
        sender.send(String::from_utf8_lossy(&bytes).into_owned())
    };
    let _: io::Result<_> = thread::Builder::new().spawn(read);
    receiver
}
