//! Starting a daemon, from both sides: the command's and the daemon's.

use std::fs::{self, File};
use std::path::Path;
use std::process::{ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::{io, thread};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use peerage_host::{Component, Problem, WASM};
use signal_hook::consts::{SIGTERM, SIGURG, SIGXFSZ};
use signal_hook::iterator::Signals;

use super::engine::{Engine, Event, STOP_TIMEOUT};
use super::lock::{Lock, Phase};
use super::log::{self, log};
use crate::build_id::{BuildId, own_path};
use crate::home::{self, Home};
use crate::wire;

/// Starts a daemon with nothing of this process. It reports a `Result<bool, Problem>` once it
/// serves, which is `false` if another got there first.
pub fn start(home: &Home, program: &Path) -> Result<ChildStdout, Problem> {
    home.prepare()?;
    let mut command = serve_command(program, home, Component::default_cache().as_deref());
    let mut parent = command.arg("--detach").stdout(Stdio::piped()).spawn().map_err(not_started)?;
    let _ = parent.wait();
    parent.stdout.ok_or_else(|| not_started(io::ErrorKind::BrokenPipe.into()))
}

/// An earlier release's `run` starts a later daemon with these same arguments.
fn serve_command(program: &Path, home: &Home, cache: Option<&Path>) -> Command {
    let mut command = Command::new(program);
    command.args(["daemon", "serve"]).env_clear().env(home::VARIABLE, home.path()).current_dir("/");
    command.args(cache.into_iter().flat_map(|cache| [Path::new("--cache"), cache]));
    command.stdin(Stdio::null()).stderr(Stdio::null());
    command
}

pub(super) fn not_started(error: io::Error) -> Problem {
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
    serve_command(own_path(), home, cache).arg("--report").spawn().map(drop).map_err(not_started)
}

/// Serves until it is stopped. With `report`, how the start went is written on standard output.
pub fn serve(home: &Home, cache: Option<&Path>, report: bool) -> Result<(), Problem> {
    let opened = open(home, cache).inspect_err(|problem| log!("not started: {}", problem.reason));
    if report {
        let _ = wire::send(io::stdout(), &opened.as_ref().map(Option::is_some));
        let _ = File::create("/dev/null").map(nix::unistd::dup2_stdout);
    }
    let reason = "a daemon is running for this home already; `peerage daemon stop` ends it";
    opened?.ok_or_else(|| Problem::new("daemon_already_running", reason))?.run()
}

fn open(home: &Home, cache: Option<&Path>) -> Result<Option<Engine>, Problem> {
    let build = BuildId::own().unwrap_or_default();
    umask(Mode::from_bits_truncate(0o077));
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        let _ = setrlimit(Resource::RLIMIT_NOFILE, most.min(8192), most);
    }
    // With a handler, a write past a quota fails and does not end the process.
    let _ = signal_hook::flag::register(SIGXFSZ, Arc::default());
    home.prepare()?;
    let Some(lock) = Lock::take(home)? else { return Ok(None) };
    log::begin(home.log());

    let mut cache_fault = None;
    let component = Component::load_with(WASM, cache, |fault| {
        lock.announce(Phase::Compiling);
        cache_fault = fault.inspect(|fault| log!("{}", fault.reason));
    })?;
    lock.announce(Phase::Opening);
    let (events, inbox) = mpsc::channel();
    let mut engine = Engine::open(home, &component, lock, build.clone(), events.clone(), inbox)?;
    engine.cache_fault = cache_fault;
    forward_signals(events).map_err(not_started)?;
    log!("started: peerage {build}, pid {}", std::process::id());
    Ok(Some(engine))
}

fn forward_signals(events: Sender<Event>) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGURG])?;
    let forward = move || {
        for signal in &mut signals {
            if signal == SIGURG {
                let _ = events.send(Event::FilesChanged);
                continue;
            }
            let _ = events.send(Event::Terminate);
            // The signal must end even a daemon that is stuck.
            thread::sleep(STOP_TIMEOUT + STOP_TIMEOUT / 5);
            std::process::exit(1);
        }
    };
    thread::Builder::new().spawn(forward).map(drop)
}
