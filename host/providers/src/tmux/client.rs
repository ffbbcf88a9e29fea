//! Gives tmux commands, for a bounded time: over its socket if possible, or else through its program.

use std::fmt;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use peerage_host::Process;
use serde::{Deserialize, Serialize};

use super::protocol::{self, Answer};
use crate::process;
use crate::socket::{Connection, PATIENCE, timed_out};

/// A tmux program, and the socket to point it at.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Client {
    pub program: PathBuf,
    pub socket: PathBuf,
    /// A server that needs no program, for as long as it is the one that answers on the socket.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub direct: Option<Process>,
}

#[derive(Debug)]
pub(super) enum CallError {
    /// The client did not run, so the server was told nothing.
    NotStarted(io::Error),
    /// The client failed, with these words.
    Refused(String),
    /// The server may or may not have acted.
    NoAnswer(io::Error),
}

impl fmt::Display for CallError {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotStarted(error) => write!(out, "tmux cannot be run: {error}"),
            Self::Refused(words) => write!(out, "tmux failed: {words}"),
            Self::NoAnswer(error) => write!(out, "tmux: {error}"),
        }
    }
}

impl Client {
    /// Runs the commands, in order, and gives their output. `input` is the client's standard input.
    pub fn call(&self, commands: &[Vec<&str>], input: &str) -> Result<String, CallError> {
        let words = commands.join(&";");
        let answer = match protocol::request(&words).and_then(|it| Some((self.connect()?, it))) {
            Some((server, request)) => protocol::converse(server, &request, input.as_bytes())
                .map_err(CallError::NoAnswer)?,
            None => self.run(&words, input)?,
        };
        if answer.succeeded {
            Ok(String::from_utf8_lossy(&answer.output).into_owned())
        } else {
            Err(CallError::Refused(String::from_utf8_lossy(&answer.errors).trim().to_owned()))
        }
    }

    fn connect(&self) -> Option<Connection> {
        let server = self.direct?;
        let connection = Connection::open(&self.socket).ok()?;
        let peer = process::socket_peer(&connection.stream).ok()?;
        (process::identify(peer.pid) == Some(server)).then_some(connection)
    }

    fn run(&self, words: &[&str], input: &str) -> Result<Answer, CallError> {
        let (mut child, streams) = self.start(words).map_err(CallError::NotStarted)?;
        let answer = converse(streams, input.as_bytes());
        if answer.is_err() {
            // A frozen server that wakes up then finds nobody to load a buffer from.
            let _ = child.kill();
        }
        let status = child.wait();
        let [output, errors] = answer.map_err(CallError::NoAnswer)?;
        // The status is lost in a process that reaps all its children, as `run` does.
        let succeeded = status.map_or(errors.is_empty(), |status| status.success());
        Ok(Answer { output, errors, succeeded })
    }

    fn start(&self, words: &[&str]) -> io::Result<(Child, [UnixStream; 3])> {
        let pair = || {
            let (ours, theirs) = UnixStream::pair()?;
            ours.set_nonblocking(true)?;
            io::Result::Ok((ours, Stdio::from(OwnedFd::from(theirs))))
        };
        let (input, output, errors) = (pair()?, pair()?, pair()?);
        let mut command = Command::new(&self.program);
        // Without -u, and with no locale, tmux turns tabs and non-ASCII text in formats into `_`.
        command.arg("-u").arg("-S").arg(&self.socket).args(words);
        command.env_remove("TMUX").env_remove("TMUX_PANE");
        let child = command.stdin(input.1).stdout(output.1).stderr(errors.1).spawn()?;
        Ok((child, [input.0, output.0, errors.0]))
    }
}

/// Feeds a client and collects its output and errors.
fn converse(
    [mut stdin, mut stdout, mut stderr]: [UnixStream; 3],
    mut input: &[u8],
) -> io::Result<[Vec<u8>; 2]> {
    let deadline = Instant::now() + PATIENCE;
    let (mut output, mut errors) = (Vec::new(), Vec::new());
    let (mut input_open, mut output_open) = (true, true);
    loop {
        if input_open {
            match stdin.write(input) {
                Ok(count) => input = &input[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Err(_) => input = &[],
            }
            if input.is_empty() {
                input_open = false;
                let _ = stdin.shutdown(std::net::Shutdown::Write);
            }
        }
        // The server is handed the client's input and output, so only the errors end with the client.
        let ended = stderr.read_to_end(&mut errors).is_ok();
        output_open = output_open && stdout.read_to_end(&mut output).is_err();
        if ended {
            return Ok([output, errors]);
        }
        let mut waits = vec![PollFd::new(stderr.as_fd(), PollFlags::POLLIN)];
        waits.extend(output_open.then(|| PollFd::new(stdout.as_fd(), PollFlags::POLLIN)));
        waits.extend(input_open.then(|| PollFd::new(stdin.as_fd(), PollFlags::POLLOUT)));
        let left = deadline.checked_duration_since(Instant::now()).ok_or_else(timed_out)?;
        match poll(&mut waits, PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX)) {
            Ok(0) => return Err(timed_out()),
            Ok(_) | Err(Errno::EINTR) => {}
            Err(errno) => return Err(errno.into()),
        }
    }
}
