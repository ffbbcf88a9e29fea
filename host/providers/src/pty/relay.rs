//! Copies every byte between the person's terminal and the agent's.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, IsTerminal, PipeReader, PipeWriter};
use std::os::fd::AsFd;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, OFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::openpty;
use nix::sys::termios::{LocalFlags, SetArg, SpecialCharacterIndices, tcgetattr, tcsetattr};
use nix::unistd;
use peerage_host::Process;

use super::server::{self, Server};
use super::session::{Session, TICK};
use super::status::{SUPPORTED, StatusScanner};
use super::{REBIND, SOCKET_VARIABLE, console, socket_name};
use crate::launch::Condition;
use crate::tty::is_ready;

const CHUNK_BYTES: usize = 16 * 1024;

/// The most that is still copied after the agent's end, since an orphan could print for ever.
const LAST_CHUNKS: usize = 64;

/// With nothing piped in, how long a program has to show that it is interactive.
const END_OF_INPUT_DELAY: Duration = Duration::from_secs(2);

/// Dropping it copies the last output, and gives the person's terminal back as it was.
pub(crate) struct Relay {
    session: Arc<Session>,
    socket: PathBuf,
    listener: Cell<Option<UnixListener>>,
    /// A byte here ends the output thread.
    stop: (PipeReader, PipeWriter),
    output: Cell<Option<JoinHandle<()>>>,
    status: Cell<Option<Sender<String>>>,
}

impl Relay {
    /// Makes a terminal like the person's, and a socket for it. The person's is not touched yet.
    pub fn open(socket_folder: &Path) -> io::Result<Self> {
        let size = console::size();
        let pty = openpty(&size, tcgetattr(io::stdin()).ok().as_ref())?;
        for side in [&pty.master, &pty.slave] {
            fcntl(side, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
        }
        fcntl(&pty.master, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
        if !io::stdin().is_terminal() {
            let mut modes = tcgetattr(&pty.slave)?;
            modes.local_flags.remove(LocalFlags::ECHO);
            tcsetattr(&pty.slave, SetArg::TCSANOW, &modes)?;
        }
        let socket = std::path::absolute(socket_folder)?.join(socket_name(std::process::id()));
        SocketAddr::from_pathname(&socket).map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", socket.display()))
        })?;
        // On a full disk, say, the socket is made when the daemon first misses it.
        let listener = server::listen(&socket).ok();
        let session = Arc::new(Session::new(pty.master.into(), pty.slave.into(), size));
        Ok(Self {
            session,
            socket,
            listener: Cell::new(listener),
            stop: io::pipe()?,
            output: Cell::default(),
            status: Cell::default(),
        })
    }

    pub fn socket(&self) -> &Path {
        &self.socket
    }

    /// Points a command's standard streams at the agent's terminal.
    pub fn connect(&self, command: &mut Command) -> io::Result<()> {
        let tty = &self.session.tty.0;
        command.stdin(tty.try_clone()?).stdout(tty.try_clone()?);
        command.env(SOCKET_VARIABLE, &self.socket);
        if !console::errors_are_redirected() {
            command.stderr(tty.try_clone()?);
        }
        Ok(())
    }

    /// Starts answering on the socket.
    pub fn serve(&self, agent: Process) -> io::Result<()> {
        let listener = self.listener.take();
        let _ = self.session.agent.set(agent);
        let (rebind, signaller) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(REBIND as i32, signaller)?;
        let server =
            Server { session: Arc::clone(&self.session), agent, socket: self.socket.clone() };
        thread::Builder::new().spawn(move || server.serve(listener, rebind)).map(drop)
    }

    pub fn pass_status_to(&self, observer: Option<Sender<String>>) {
        self.status.set(observer);
    }

    pub fn hold_while(&self, is_resuming: Condition) {
        let _ = self.session.is_resuming.set(is_resuming);
    }

    /// Takes the person's terminal, and starts copying.
    pub fn start(&self) -> io::Result<()> {
        self.enter_terminal();
        let (session, stop) = (Arc::clone(&self.session), self.stop.0.try_clone()?);
        let status = self.status.take();
        let output = thread::Builder::new().spawn(move || copy_output(&session, &stop, status))?;
        self.output.set(Some(output));
        let (session, stop) = (Arc::clone(&self.session), self.stop.1.try_clone()?);
        thread::Builder::new().spawn(move || copy_input(&session, &stop)).map(drop)
    }

    /// False while a paste keeps the agent's shells stopped, and otherwise the answer of `check`.
    pub fn unless_pausing_shells(&self, check: impl FnOnce() -> bool) -> bool {
        let state = self.session.lock();
        !state.pausing_shells && check()
    }

    pub fn resize(&self) {
        self.session.lock().resize();
    }

    pub fn enter_terminal(&self) {
        attach(&self.session);
    }

    /// Shows what the agent has printed so far, and restores the terminal's modes for the shell.
    pub fn leave_terminal(&self) {
        self.session.flush_output();
        let mut state = self.session.lock();
        (state.attached, state.in_background) = (false, false);
        state.console.leave();
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.socket);
        if let Some(output) = self.output.take() {
            let _ = unistd::write(&self.stop.1, &[0]);
            let _ = output.join();
            self.leave_terminal();
        }
    }
}

fn attach(session: &Session) {
    let mut state = session.lock();
    state.attached = state.console.enter();
    state.in_background = !state.attached;
    state.resize();
    session.announce_change();
}

fn copy_output(session: &Session, stop: &PipeReader, status: Option<Sender<String>>) {
    let Some(master) = session.lock().master.clone() else { return };
    let mut buffer = vec![0; CHUNK_BYTES];
    // The answer is the question, so a program that echoes its input would be answered for ever.
    let (mut scanner, mut answer) = (StatusScanner::default(), Some(SUPPORTED));
    let mut copy = || {
        session.pass_output(&master, &mut buffer, |output| {
            let Some(observer) = &status else { return show(output) };
            for body in scanner.feed(output) {
                // Before the person's terminal has the question, so that ours is the first answer.
                if body == "?" {
                    answer.take().into_iter().for_each(|it| session.answer(it))
                } else {
                    drop(observer.send(body))
                }
            }
            show(output)
        })
    };
    loop {
        let mut waits =
            [master.as_fd(), stop.as_fd()].map(|file| PollFd::new(file, PollFlags::POLLIN));
        let _ = poll(&mut waits, PollTimeout::NONE);
        if waits[1].any() == Some(true) {
            break;
        }
        match copy() {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // Nobody reads the output any more, so the agent's terminal hangs up.
            Ok(0) | Err(_) => return session.lock().master = None,
            Ok(_) => {}
        }
    }
    for _ in 0..LAST_CHUNKS {
        if !matches!(copy(), Ok(1..)) {
            break;
        }
    }
}

/// Writes to standard output, which another program may have left non-blocking.
fn show(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        match unistd::write(io::stdout(), bytes) {
            Ok(count) => bytes = &bytes[count..],
            Err(Errno::EAGAIN | Errno::EINTR) => {
                is_ready(io::stdout(), PollFlags::POLLOUT, TICK);
            }
            Err(errno) => return Err(errno.into()),
        }
    }
    Ok(())
}

fn copy_input(session: &Session, stop: &PipeWriter) {
    let is_terminal = io::stdin().is_terminal();
    let mut buffer = vec![0; CHUNK_BYTES];
    let mut last_byte = None;
    loop {
        if !session.lock_once(|state| state.attached || state.in_background).attached {
            // A shell's `fg` sends no signal to a job that is running.
            thread::sleep(TICK);
            if session.lock().in_background {
                attach(session);
            }
            continue;
        }
        if !is_ready(io::stdin(), PollFlags::POLLIN, Duration::MAX) || !session.lock().attached {
            continue;
        }
        match unistd::read(io::stdin(), &mut buffer) {
            Err(Errno::EAGAIN | Errno::EINTR) => {}
            Ok(0) | Err(_) => break,
            Ok(count) => {
                last_byte = Some(buffer[count - 1]);
                session.type_in(&buffer[..count]);
            }
        }
    }
    if is_terminal {
        // The person's terminal has hung up, so the agent's does: it closes with the output thread.
        session.lock().master = None;
        let _ = unistd::write(stop, &[0]);
    } else {
        end_input(session, last_byte);
    }
}

/// Passes the end of a pipe on to a program that reads lines. To an interactive one it would be a key.
fn end_input(session: &Session, last_byte: Option<u8>) {
    if last_byte.is_none() {
        thread::sleep(END_OF_INPUT_DELAY);
    }
    let master: Option<Arc<File>> = session.lock().master.clone();
    let modes = master.and_then(|master| tcgetattr(master).ok());
    if let Some(modes) = modes.filter(|modes| modes.local_flags.contains(LocalFlags::ICANON)) {
        // The first one only ends an unfinished line.
        let count = if last_byte.is_none_or(|byte| byte == b'\n') { 1 } else { 2 };
        session.type_in(&vec![modes.control_chars[SpecialCharacterIndices::VEOF as usize]; count]);
    }
}
