//! The runner's hold on the probe.

use std::io::{self, BufRead, BufReader};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use peerage_daemon::wire;
use peerage_providers::process;

use super::patience::{self, Patience};
use crate::probe::{self, Order, Report, Size};

/// Asks where the cursor is. A terminal answers once it has taken in all that came before.
pub const QUERY: &str = "\x1b[6n";

/// How long a terminal that answers no query is given instead.
pub const GRACE: Duration = Duration::from_millis(100);

/// The scenes need this much room.
const SMALLEST: Size = Size { columns: 20, rows: 6 };

pub struct Remote {
    socket: BufReader<UnixStream>,
    folder: PathBuf,
    pub pid: u32,
    pub size: Size,
    pub answers_queries: bool,
    pub is_lost: bool,
    /// What the probe has read, without the answers to its queries.
    input: Vec<u8>,
    unanswered: usize,
}

pub fn listen(folder: &Path) -> io::Result<UnixListener> {
    let listener = UnixListener::bind(folder.join(probe::SOCKET))?;
    listener.set_nonblocking(true).map(|()| listener)
}

impl Remote {
    pub fn accept(listener: &UnixListener, folder: &Path) -> Result<Self, String> {
        let mut patience = Patience::longest();
        let socket = loop {
            match listener.accept() {
                Ok((socket, _)) => break socket,
                Err(_) if patience.lasts() => {}
                Err(_) => return Err("nothing was heard from it".to_owned()),
            }
        };
        let blocking = socket.set_nonblocking(false);
        let limited = blocking.and_then(|()| socket.set_read_timeout(Some(patience::LONGEST)));
        limited.map_err(|error| error.to_string())?;
        let mut remote = Self {
            socket: BufReader::new(socket),
            folder: folder.to_owned(),
            pid: 0,
            size: Size::default(),
            answers_queries: false,
            is_lost: false,
            input: Vec::new(),
            unanswered: 0,
        };
        remote.order(&Order::Report).map_err(|_| "it has no terminal".to_owned())?;
        remote.answers_queries = remote.query(Patience::usual())?;
        let Size { columns, rows } = remote.size;
        if columns < SMALLEST.columns || rows < SMALLEST.rows {
            return Err(format!(
                "its terminal has {columns} columns and {rows} rows, and it needs {} and {}",
                SMALLEST.columns, SMALLEST.rows
            ));
        }
        Ok(remote)
    }

    pub fn order(&mut self, order: &Order) -> Result<(), String> {
        let Ok(Report { pid, size, input, error }) = self.exchange(order) else {
            self.is_lost = true;
            return Err("the probe has ended, or its terminal takes no output".to_owned());
        };
        (self.pid, self.size) = (pid, size);
        self.input.extend(input);
        while self.unanswered > 0 && remove_answer(&mut self.input) {
            self.unanswered -= 1;
        }
        error.map_or(Ok(()), Err)
    }

    fn exchange(&mut self, order: &Order) -> io::Result<Report> {
        wire::send(self.socket.get_mut(), order)?;
        let mut line = String::new();
        self.socket.read_line(&mut line)?;
        Ok(serde_json::from_str(&line)?)
    }

    /// Says whether the terminal answered.
    fn query(&mut self, mut patience: Patience) -> Result<bool, String> {
        self.unanswered += 1;
        self.order(&Order::Print(QUERY.to_owned()))?;
        while self.unanswered > 0 && patience.lasts() {
            self.order(&Order::Report)?;
        }
        Ok(self.unanswered == 0)
    }

    /// Waits until the terminal has taken in what the probe printed, and the probe what the
    /// terminal sent. Only an answer makes that certain.
    pub fn catch_up(&mut self) -> Result<(), String> {
        if !self.answers_queries {
            thread::sleep(GRACE);
            return self.order(&Order::Report);
        }
        if !self.query(Patience::longest())? {
            self.is_lost = true;
            return Err("the terminal no longer answers the query for the cursor".to_owned());
        }
        Ok(())
    }

    /// What the probe has read since the last `take_input`.
    pub fn input(&mut self) -> Result<&[u8], String> {
        self.order(&Order::Report).map(|()| &self.input[..])
    }

    /// The same, with whatever was still on its way.
    pub fn take_input(&mut self) -> Result<Vec<u8>, String> {
        self.catch_up().map(|()| std::mem::take(&mut self.input))
    }

    /// Only while it is still the probe: its pid may have gone to another process.
    pub fn signal(&self, signal: Signal) {
        if process::command(self.pid).iter().any(|word| Path::new(word) == self.folder) {
            let _ = kill(Pid::from_raw(self.pid.cast_signed()), signal);
        }
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        self.signal(Signal::SIGKILL);
    }
}

/// Removes the first `ESC [ row ; column R`, and says whether there was one.
fn remove_answer(input: &mut Vec<u8>) -> bool {
    let answer = (0..input.len()).find_map(|start| {
        let rest = input[start..].strip_prefix(b"\x1b[")?;
        let length = rest.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b';'))?;
        (rest[length] == b'R').then_some(start..start + length + 3)
    });
    answer.map(|range| input.drain(range)).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_answer_is_removed_from_the_input() {
        let mut input = b"\x1b[200~R\x1b[12;3R\x1b[201~\x1b[4;".to_vec();
        assert!(remove_answer(&mut input));
        assert!(!remove_answer(&mut input));
        assert_eq!(input, b"\x1b[200~R\x1b[201~\x1b[4;");
    }
}
