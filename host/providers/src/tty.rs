//! The agent's side of a terminal: its modes, and the input that waits there.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::Path;
use std::time::Duration;

use nix::fcntl::{OFlag, open};
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::stat::Mode;
use nix::sys::termios::{FlushArg, LocalFlags, SpecialCharacterIndices, tcflush, tcgetattr};

/// No more than this is ever waiting in a terminal's input queue.
const QUEUE_BYTES: usize = 4096;

pub(crate) struct Tty(pub File);

/// Waits until `file` is ready, and says whether it is.
pub(crate) fn is_ready(file: impl AsFd, events: PollFlags, within: Duration) -> bool {
    let timeout = PollTimeout::try_from(within).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(file.as_fd(), events)], timeout).is_ok_and(|count| count > 0)
}

impl From<OwnedFd> for Tty {
    fn from(descriptor: OwnedFd) -> Self {
        Self(descriptor.into())
    }
}

impl Tty {
    /// Opens it without making it this process's own. Reads do not wait.
    pub fn open(path: &Path) -> io::Result<Self> {
        let flags = OFlag::O_NOCTTY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        Ok(open(path, flags, Mode::empty())?.into())
    }

    pub fn columns(&self) -> Option<u16> {
        Some(crate::pty::measure(&self.0)?.ws_col)
    }

    /// In canonical mode the kernel hands over each line by itself, and cuts long ones.
    pub fn reads_whole_lines(&self) -> bool {
        tcgetattr(&self.0).is_ok_and(|modes| modes.local_flags.contains(LocalFlags::ICANON))
    }

    /// Whether the kernel would turn one of these keys into a signal.
    pub fn would_signal(&self, keys: &[u8]) -> bool {
        use SpecialCharacterIndices::{VINTR, VQUIT, VSUSP};
        let Ok(modes) = tcgetattr(&self.0) else { return false };
        let signals = [VINTR, VQUIT, VSUSP].map(|index| modes.control_chars[index as usize]);
        modes.local_flags.contains(LocalFlags::ISIG) && keys.iter().any(|key| signals.contains(key))
    }

    #[expect(unsafe_code, reason = "the length of the input queue is an ioctl")]
    pub fn has_unread(&self) -> bool {
        // Linux queues input on a thread of its own, and a poll waits for that to finish.
        is_ready(&self.0, PollFlags::POLLIN, Duration::ZERO);
        let mut count: libc::c_int = 0;
        // SAFETY: FIONREAD fills one integer.
        unsafe { libc::ioctl(self.0.as_raw_fd(), libc::FIONREAD, &raw mut count) };
        count > 0
    }

    pub fn read(&self) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; QUEUE_BYTES];
        let count = (&self.0).read(&mut bytes)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    pub fn discard_unread(&self) {
        let _ = tcflush(&self.0, FlushArg::TCIFLUSH);
    }
}
