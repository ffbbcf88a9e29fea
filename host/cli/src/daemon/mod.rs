//! The daemon: one for each home. It proves who calls, keeps the store, and does what the component asks.

mod channels;
mod connections;
mod engine;
mod errands;
mod sources;
mod store;
mod terminals;

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, mpsc};
use std::thread;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use peerage_host::{Component, Problem, WASM};

use self::engine::Engine;
pub use self::store::check as check_store;
use crate::home::{self, Home};
use crate::{files, wire};

/// Starts a daemon with nothing of this process, and waits until it serves.
/// It is `false` if another got there first.
pub fn start(home: &Home) -> Result<bool, Problem> {
    home.prepare()?;
    let mut command = own_command(home, Component::default_cache().as_deref());
    let mut parent = command.arg("--detach").stdout(Stdio::piped()).spawn().map_err(not_started)?;
    let report = parent.stdout.take().map(|output| wire::receive(BufReader::new(output), 1 << 20));
    let _ = parent.wait();
    // With no report it was killed, and the caller tries again.
    report.and_then(Result::ok).unwrap_or(Ok(false))
}

fn own_command(home: &Home, cache: Option<&Path>) -> Command {
    let mut command = Command::new(crate::own_path());
    command.args(["daemon", "serve"]).env_clear().env(home::VARIABLE, home.path()).current_dir("/");
    command.args(cache.into_iter().flat_map(|cache| [Path::new("--cache"), cache]));
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

fn not_started(error: io::Error) -> Problem {
    let reason =
        format!("the daemon cannot be started: {error}; run `peerage daemon serve` to see why");
    Problem::new("daemon_not_started", reason)
}

/// Leaves the daemon as an orphan, so that it is no child of whoever needed it.
pub fn detach(home: &Home, cache: Option<&Path>) -> Result<(), Problem> {
    // The caller's pipes would otherwise stay open for as long as the daemon lives.
    let open = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> =
        open.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in open.into_iter().filter(|&descriptor| descriptor > 2) {
        let _ = nix::unistd::close(descriptor);
    }
    let _ = nix::unistd::setsid();
    own_command(home, cache).arg("--report").spawn().map(drop).map_err(not_started)
}

pub fn is_locked(home: &Home) -> bool {
    let lock = File::open(home.daemon_lock());
    lock.is_ok_and(|file| matches!(file.try_lock_shared(), Err(fs::TryLockError::WouldBlock)))
}

/// Held for the daemon's whole life.
struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    fn take(home: &Home) -> Result<Option<Self>, Problem> {
        let path = home.daemon_lock();
        let file = File::options().append(true).create(true).open(&path);
        let file = file.map_err(|error| files::unwritable(&path, &error))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { file, path })),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(fs::TryLockError::Error(error)) => Err(files::unwritable(&path, &error)),
        }
    }

    /// The home was removed or replaced, and may have a new daemon.
    fn is_orphaned(&self) -> bool {
        let inode = |found: fs::Metadata| found.ino();
        match fs::metadata(&self.path) {
            Ok(found) => self.file.metadata().map(inode).ok() != Some(inode(found)),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }
}

/// Serves until it is stopped. With `report`, how the start went is written on standard output.
pub fn serve(home: &Home, cache: Option<&Path>, report: bool) -> Result<(), Problem> {
    let opened = open(home, cache);
    if report {
        let _ = wire::send(io::stdout(), &opened.as_ref().map(Option::is_some));
        let _ = File::create("/dev/null").map(nix::unistd::dup2_stdout);
    }
    let reason = "a daemon is running for this home already; `peerage daemon stop` ends it";
    opened?.ok_or_else(|| Problem::new("daemon_already_running", reason))?.run()
}

fn open(home: &Home, cache: Option<&Path>) -> Result<Option<Engine>, Problem> {
    umask(Mode::from_bits_truncate(0o077));
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, most.min(8192), most);
    }
    // With a handler, a write past a quota fails and does not end the process.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Arc::default());
    home.prepare()?;
    let Some(lock) = Lock::take(home)?.map(Arc::new) else { return Ok(None) };

    let (events, inbox) = mpsc::channel();
    let component = Component::load(WASM, cache)?;
    let engine = Engine::open(home, &component, Arc::clone(&lock), events.clone(), inbox)?;
    let socket = home.daemon_socket();
    let _ = fs::remove_file(&socket);
    let listener =
        UnixListener::bind(&socket).map_err(|error| files::unwritable(&socket, &error))?;
    thread::Builder::new()
        .spawn(move || connections::accept(&listener, &lock, &events))
        .map_err(not_started)?;
    Ok(Some(engine))
}
