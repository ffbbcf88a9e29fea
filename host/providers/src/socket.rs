//! Unix sockets that cannot keep their caller waiting.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// How long any terminal has to answer one call.
pub(crate) const PATIENCE: Duration = Duration::from_secs(3);

const MAX_LINE_BYTES: u64 = 32 << 20;

/// A connection on which all reads and writes together take no longer than [`PATIENCE`].
pub(crate) struct Connection {
    pub stream: UnixStream,
    deadline: Instant,
}

impl Connection {
    /// Connects without waiting: the standard call blocks once a frozen server's backlog is full.
    pub fn open(path: &Path) -> io::Result<Self> {
        let stream = UnixStream::from(socket::socket(
            AddressFamily::Unix,
            SockType::Stream,
            SockFlag::empty(),
            None,
        )?);
        fcntl(&stream, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        stream.set_nonblocking(true)?;
        socket::connect(stream.as_raw_fd(), &UnixAddr::new(path)?)?;
        stream.set_nonblocking(false)?;
        Ok(Self::over(stream))
    }

    pub fn over(stream: UnixStream) -> Self {
        Self { stream, deadline: Instant::now() + PATIENCE }
    }

    /// Sends one line of JSON, in one piece.
    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        self.write_all(&line)
    }

    /// Receives the connection's only line of JSON.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        let mut line = Vec::new();
        if BufReader::new(self.take(MAX_LINE_BYTES)).read_until(b'\n', &mut line)? == 0 {
            return Err(io::Error::new(
                io::ErrorKind::UnexpectedEof,
                "the connection closed with no answer",
            ));
        }
        Ok(serde_json::from_slice(&line)?)
    }

    fn in_time<T>(
        &mut self,
        transfer: impl FnOnce(&mut UnixStream) -> io::Result<T>,
    ) -> io::Result<T> {
        let left =
            self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1));
        // macOS refuses these once the peer has closed, and then nothing can block.
        let _ =
            self.stream.set_read_timeout(Some(left)).and(self.stream.set_write_timeout(Some(left)));
        transfer(&mut self.stream).map_err(|error| match error.kind() {
            io::ErrorKind::WouldBlock => timed_out(),
            _ => error,
        })
    }
}

pub(crate) fn timed_out() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer within {} s", PATIENCE.as_secs()))
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.in_time(|stream| stream.read(buffer))
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.in_time(|stream| stream.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
