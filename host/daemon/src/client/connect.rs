//! Reaching the daemon, and starting it if there is none.

use std::io::{self, BufReader, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr};
use nix::unistd::{Pid, geteuid};
use peerage_host::Problem;
use peerage_providers::process;

use super::{Client, upgrade};
use crate::build_id::own_path;
use crate::compile;
use crate::server::{self, Holder};
use crate::wire::{self, Greeting};

/// A slow, busy machine can take this long to compile the component and read the store.
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// How long a daemon that has started may stay silent. One that is stopping needs five seconds.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(7);
/// How long a command waits for an embedding host that may be restarting.
const HOST_PATIENCE: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_millis(10);
/// How often a silent daemon is looked at, to see whether it is suspended.
const CHECK_MS: u8 = 50;

/// A connection that has been greeted.
pub struct Connection {
    pub reader: BufReader<UnixStream>,
    pub greeting: Greeting,
    /// The daemon, as the kernel names it: 0 if it is outside this PID namespace.
    pub peer_pid: u32,
    pub(super) timed_out: bool,
}

/// One wait for a daemon that does not listen yet.
pub struct Waiting<'a> {
    client: &'a Client,
    began: Instant,
    last_seen_starting: Instant,
    has_shown_notice: bool,
    has_prompted: bool,
}

impl<'a> Waiting<'a> {
    pub fn new(client: &'a Client) -> Self {
        let (began, has_shown_notice) = (Instant::now(), !client.shows_progress);
        Self { client, began, last_seen_starting: began, has_shown_notice, has_prompted: false }
    }

    /// Fails once there is no point in waiting on.
    pub fn check(&mut self) -> Result<(), Problem> {
        let home = &self.client.home;
        let holder = Holder::of(home);
        match &holder {
            Some(holder) if process::is_stopped(holder.pid()) => {
                return Err(suspended(holder.pid()));
            }
            Some(holder) if holder.is_starting => {
                self.last_seen_starting = Instant::now();
                let is_slow = holder.is_compiling && self.began.elapsed() > compile::NOTICE_AFTER;
                if is_slow && !std::mem::replace(&mut self.has_shown_notice, true) {
                    compile::show_notice();
                }
            }
            // A daemon that cannot watch its home has yet to learn that its socket is gone.
            Some(holder) if !std::mem::replace(&mut self.has_prompted, true) => {
                let _ = kill(Pid::from_raw(holder.pid().cast_signed()), Signal::SIGURG);
            }
            _ => {}
        }
        if self.last_seen_starting.elapsed() < SILENCE_TIMEOUT
            && self.began.elapsed() < START_TIMEOUT
        {
            return Ok(());
        }
        let who =
            holder.map_or("a process".to_owned(), |it| format!("the daemon (pid {})", it.pid()));
        let reason = format!(
            "{who} holds {} and does not listen at {}; end it, which loses nothing, and try again",
            home.daemon_lock().display(),
            home.daemon_socket().display()
        );
        Err(Problem::new("daemon_unreachable", reason))
    }

    pub fn pause(&mut self) -> Result<(), Problem> {
        thread::sleep(RETRY);
        self.check()
    }
}

impl Client {
    /// A connection to a daemon that speaks this protocol. The operator's call replaces an older one.
    pub fn connect(&self) -> Result<Connection, Problem> {
        let mut connection = self.reach(self.starts_daemon)?;
        if connection.greeting.protocol != wire::PROTOCOL {
            return Err(upgrade::mismatch(&connection));
        }
        if self.starts_daemon && !self.caller.agents_only && self.may_replace(&connection) {
            self.replace_if_operator(&mut connection)?;
            return self.reach(true);
        }
        Ok(connection)
    }

    pub(super) fn reach(&self, may_start: bool) -> Result<Connection, Problem> {
        let mut waiting = Waiting::new(self);
        loop {
            if let Some(connection) = self.find_daemon()? {
                return Ok(connection);
            }
            if self.home.is_hosts() {
                if !may_start || waiting.began.elapsed() > HOST_PATIENCE {
                    return Err(self.home.host_not_running());
                }
                thread::sleep(RETRY);
                continue;
            }
            if !may_start {
                return Err(Problem::new("daemon_not_running", "the daemon is not running"));
            }
            // Whoever holds the lock is starting, stopping or making its socket again.
            if server::is_locked(&self.home) || !self.start_daemon(&mut waiting)? {
                waiting.pause()?;
            }
        }
    }

    /// It is `false` if another got there first.
    fn start_daemon(&self, waiting: &mut Waiting) -> Result<bool, Problem> {
        let report = server::start(&self.home, &self.program())?;
        while !is_readable(&report) {
            waiting.check()?;
        }
        // With no report it was killed, and the caller tries again.
        wire::receive(BufReader::new(report), 1 << 20).unwrap_or(Ok(false))
    }

    /// An upgrade may have removed the file that this process was started from.
    fn program(&self) -> PathBuf {
        let known = self.daemon_program.as_deref().into_iter().chain([own_path()]);
        let on_path = || crate::on_path("peerage");
        let found = known.map(Path::to_owned).find(|path| path.is_file()).or_else(on_path);
        found.unwrap_or_else(|| own_path().to_owned())
    }

    /// A connection to the daemon that is listening, of whichever release.
    pub fn find_daemon(&self) -> Result<Option<Connection>, Problem> {
        let socket = self.home.daemon_socket();
        let greet = || {
            let stream = connect_without_waiting(&socket)?;
            let peer = process::socket_peer(&stream)?;
            if peer.uid != geteuid().as_raw() {
                return Err(io::Error::other("another user listens there"));
            }
            let began = Instant::now();
            while !is_readable(&stream) {
                if process::is_stopped(peer.pid) {
                    return Ok(Err(suspended(peer.pid)));
                }
                if began.elapsed() > SILENCE_TIMEOUT {
                    return Err(io::Error::other(format!(
                        "process {} sends no greeting",
                        peer.pid
                    )));
                }
            }
            // macOS refuses these once the peer has closed, and then nothing can block.
            let _ = stream.set_read_timeout(Some(SILENCE_TIMEOUT));
            let _ = stream.set_write_timeout(Some(SILENCE_TIMEOUT));
            let mut reader = BufReader::new(stream);
            let greeting = wire::receive(&mut reader, 16 << 10)?;
            Ok(Ok(Connection { greeting, reader, peer_pid: peer.pid, timed_out: false }))
        };
        match greet() {
            Ok(connection) => connection.map(Some),
            Err(error) if is_absence(&error) => Ok(None),
            Err(error) => Err(match Holder::of(&self.home).map(|holder| holder.pid()) {
                Some(pid) if process::is_stopped(pid) => suspended(pid),
                _ => unreachable(&socket, &error),
            }),
        }
    }
}

/// The standard call blocks once a frozen daemon's backlog is full.
fn connect_without_waiting(path: &Path) -> io::Result<UnixStream> {
    let socket = socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::empty(), None)?;
    let stream = UnixStream::from(socket);
    fcntl(&stream, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
    stream.set_nonblocking(true)?;
    socket::connect(stream.as_raw_fd(), &UnixAddr::new(path)?)?;
    stream.set_nonblocking(false)?;
    Ok(stream)
}

fn is_readable(source: &impl AsFd) -> bool {
    let mut sources = [PollFd::new(source.as_fd(), PollFlags::POLLIN)];
    poll(&mut sources, PollTimeout::from(CHECK_MS)).is_ok_and(|ready| ready > 0)
}

fn suspended(pid: u32) -> Problem {
    let reason = format!("the daemon (pid {pid}) is suspended; resume it with `kill -CONT {pid}`");
    Problem::new("daemon_unreachable", reason)
}

fn unreachable(socket: &Path, error: &io::Error) -> Problem {
    let advice = match error.kind() {
        ErrorKind::PermissionDenied => {
            "inside an agent's sandbox, use peerage's MCP tools and not its command"
        }
        _ => "end it, which loses nothing, and the next command starts another",
    };
    let reason = format!("the daemon at {} does not answer: {error}; {advice}", socket.display());
    Problem::new("daemon_unreachable", reason)
}

/// Nobody listens at the path. If something else is there, a start says so.
fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::*;
    let errno = error.raw_os_error().map(Errno::from_raw);
    matches!(errno, Some(Errno::ELOOP | Errno::ENOTSOCK))
        || matches!(
            error.kind(),
            NotFound
                | NotADirectory
                | ConnectionRefused
                | ConnectionReset
                | NotConnected
                | UnexpectedEof
        )
}
