//! A running gateway. Threads move its lines, so that one that hangs never blocks the host.

use std::io::{self, BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use super::Gateway;
use super::protocol::{ForHost, Line, Opening, VERSION};
use crate::Problem;

/// Dropping it closes the gateway's input, which ends the gateway.
pub(crate) struct Pipe {
    outgoing: Sender<Vec<u8>>,
    incoming: Receiver<Line<ForHost>>,
}

#[allow(clippy::large_enum_variant, reason = "it is short-lived")]
pub(crate) enum Heard {
    Line(Line<ForHost>),
    Nothing,
    End,
}

impl Pipe {
    /// Returns once the gateway listens.
    pub fn open(gateway: &Gateway) -> Result<Self, Problem> {
        let failed = |error| gateway.not_run(&error);
        let mut command = gateway.command("serve")?;
        command.arg(format!("--protocol={VERSION}"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(failed)?;
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (mut input, output) = pipes.ok_or_else(|| failed(io::ErrorKind::BrokenPipe.into()))?;
        let mut lines = BufReader::new(output).split(b'\n').map_while(Result::ok);
        let opening = lines.next().and_then(|line| serde_json::from_slice::<Opening>(&line).ok());

        let (outgoing, queued) = mpsc::channel::<Vec<u8>>();
        let (heard, incoming) = mpsc::channel();
        let write = move || queued.iter().try_for_each(|line| input.write_all(&line));
        let read = move || {
            lines.filter_map(|line| Line::parse(&line)).for_each(|line| drop(heard.send(line)));
            child.wait()
        };
        thread::Builder::new().spawn(write).map_err(failed)?;
        thread::Builder::new().spawn(read).map_err(failed)?;
        match opening {
            Some(Opening { problem, .. }) => problem.map_or(Ok(Self { outgoing, incoming }), Err),
            None => Err(failed(io::Error::other("it is no gateway"))),
        }
    }

    /// If the gateway has ended, [`Pipe::hear`] says so.
    pub fn send(&self, line: Vec<u8>) {
        let _ = self.outgoing.send(line);
    }

    pub fn hear(&self, within: Duration) -> Heard {
        match self.incoming.recv_timeout(within) {
            Ok(line) => Heard::Line(line),
            Err(RecvTimeoutError::Timeout) => Heard::Nothing,
            Err(RecvTimeoutError::Disconnected) => Heard::End,
        }
    }
}
