//! The person's own terminal, on the outer side of the relay.

use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd};

use nix::libc;
use nix::pty::Winsize;
use nix::sys::termios::{SetArg, Termios, cfmakeraw, tcgetattr, tcsetattr};
use nix::unistd::{getpgrp, tcgetpgrp};

const DEFAULT_SIZE: Winsize = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };

/// Standard input's modes, while the relay has made it raw.
#[derive(Default)]
pub(super) struct Console {
    saved: Option<Termios>,
}

impl Console {
    /// Takes the keyboard, unless a shell has it. Says whether standard input may be read.
    pub fn enter(&mut self) -> bool {
        if is_in_background() {
            return false;
        }
        if let Ok(mut modes) = tcgetattr(io::stdin()) {
            self.saved.get_or_insert_with(|| modes.clone());
            cfmakeraw(&mut modes);
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &modes);
        }
        true
    }

    pub fn leave(&mut self) {
        if let Some(modes) = self.saved.take().filter(|_| !is_in_background()) {
            let _ = tcsetattr(io::stdin(), SetArg::TCSANOW, &modes);
        }
    }
}

pub(super) fn is_in_background() -> bool {
    tcgetpgrp(io::stdin()).is_ok_and(|group| group.as_raw() > 0 && group != getpgrp())
}

/// Whether errors were sent elsewhere, as by `2>log`, and so must not go through the terminal.
pub(super) fn errors_are_redirected() -> bool {
    io::stdout().is_terminal() && !io::stderr().is_terminal()
}

pub(super) fn size() -> Winsize {
    measure(io::stdin()).or_else(|| measure(io::stdout())).unwrap_or(DEFAULT_SIZE)
}

/// The size of a terminal, if it has been given one.
#[expect(unsafe_code, reason = "a terminal's size is an ioctl")]
pub fn measure(terminal: impl AsFd) -> Option<Winsize> {
    let mut size = DEFAULT_SIZE;
    // SAFETY: TIOCGWINSZ fills one `winsize`.
    let result =
        unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCGWINSZ, &raw mut size) };
    (result == 0 && size.ws_row > 0 && size.ws_col > 0).then_some(size)
}

#[expect(unsafe_code, reason = "a terminal's size is an ioctl")]
pub(super) fn set_size(terminal: impl AsFd, size: Winsize) {
    // SAFETY: TIOCSWINSZ reads one `winsize`.
    unsafe { libc::ioctl(terminal.as_fd().as_raw_fd(), libc::TIOCSWINSZ, &raw const size) };
}
