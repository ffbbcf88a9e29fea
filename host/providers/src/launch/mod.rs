//! Starts an agent in the current terminal, and stays until it ends.

mod child;
mod keeper;
mod site;
mod supervise;

use std::ffi::{OsStr, OsString};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::sync::mpsc::Sender;
use std::{env, io};

use nix::unistd::{AccessFlags, access};
use peerage_host::{Address, Binding, Process};

use self::child::HeldChild;
use self::site::PreparedTerminal;
pub use self::site::Site;
use crate::process::MARKER;
use crate::pty::DAEMON_SOCKET;

/// What to start.
#[derive(Debug, Clone)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// Variables to set on top of the inherited ones.
    pub environment: Vec<(OsString, OsString)>,
    /// A private folder with a short path. An embedded terminal puts its socket there, and answers
    /// only the process that listens on `daemon.sock` beside it.
    pub socket_folder: PathBuf,
}

/// Where an agent is: a binding, but for the agent's name and kind.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Placement {
    pub provider: String,
    pub location: String,
    pub session_ref: String,
    pub process: Process,
    pub keeper: Option<Process>,
    pub folder: String,
}

/// Something that is asked at each look.
pub type Condition = Box<dyn Fn() -> bool + Send + Sync>;

/// Who is told what the agent does.
pub struct Observers<'a> {
    /// Takes the body of each report of its status (OSC 7501). With one, the embedded terminal tells
    /// a program that asks that it takes them.
    pub status: Option<Sender<String>>,
    /// Called as soon as it has ended.
    pub exit: &'a dyn Fn(Process, ExitStatus),
    /// While this holds, looks at the embedded terminal have the obstacle `resuming`.
    pub is_resuming: Option<Condition>,
}

/// Why an agent did not run.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    /// No such program exists.
    #[error("{0}: command not found; check its spelling and your PATH")]
    NotFound(String),
    /// `bind` refused, with this reason.
    #[error("{0}")]
    Refused(String),
    /// The program or its terminal could not be started.
    #[error("cannot start {program}: {cause}")]
    Failed { program: String, cause: io::Error },
}

impl Placement {
    /// The binding of this agent here.
    pub fn binding(self, agent: Address, kind: Option<String>) -> Binding {
        let Self { provider, location, session_ref, process, keeper, folder } = self;
        Binding { agent, kind, provider, location, session_ref, process, keeper, folder }
    }
}

/// Runs the command to its end, in the innermost provider that this process is in.
///
/// The command starts only once `bind` has accepted its placement. From then on this call handles the
/// process's signals and reaps all its children, so call it once, from the main thread.
pub fn run(
    launch: Launch,
    bind: impl FnOnce(Placement) -> Result<(), String>,
) -> Result<ExitStatus, LaunchError> {
    run_reporting(launch, bind, |_| {})
}

/// As [`run`]. If the agent has to start without the embedded terminal, `warn` is told why.
pub fn run_reporting(
    launch: Launch,
    bind: impl FnOnce(Placement) -> Result<(), String>,
    warn: impl FnOnce(&str),
) -> Result<ExitStatus, LaunchError> {
    run_observed(
        launch,
        bind,
        warn,
        Observers { status: None, exit: &|_, _| {}, is_resuming: None },
    )
}

/// As [`run_reporting`], with observers.
pub fn run_observed(
    launch: Launch,
    bind: impl FnOnce(Placement) -> Result<(), String>,
    warn: impl FnOnce(&str),
    observers: Observers,
) -> Result<ExitStatus, LaunchError> {
    let program =
        launch.command.first().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
    let command = command(&launch).ok_or_else(|| LaunchError::NotFound(program.clone()))?;
    let failed = |cause| LaunchError::Failed { program: program.clone(), cause };

    let prepared = PreparedTerminal::prepare(&launch.socket_folder, warn)
        .map_err(io::Error::other)
        .map_err(failed)?;
    let relay = prepared.relay.as_ref();
    let daemon = launch.socket_folder.join(DAEMON_SOCKET);
    let child = HeldChild::fork(command, relay, daemon).map_err(failed)?;
    let placement = prepared.placement(child.pid).map_err(failed)?;
    if let Some(relay) = relay {
        observers.is_resuming.into_iter().for_each(|condition| relay.hold_while(condition));
        relay.serve(placement.process).map_err(failed)?;
        relay.pass_status_to(observers.status);
    }
    let process = placement.process;
    bind(placement).map_err(LaunchError::Refused)?;
    let status = supervise::to_the_end(child, relay).map_err(failed)?;
    (observers.exit)(process, status);
    Ok(status)
}

/// Ends this process as the agent ended: with its exit code, or by its signal.
pub fn exit_like(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal() {
        let _ = signal_hook::low_level::emulate_default_handler(signal);
        std::process::exit(128 + signal);
    }
    std::process::exit(status.code().unwrap_or(1))
}

/// The command to run, if its program exists.
fn command(launch: &Launch) -> Option<Command> {
    let (program, arguments) = launch.command.split_first()?;
    let given_path =
        launch.environment.iter().rfind(|(name, _)| name == "PATH").map(|(_, path)| path.clone());
    let path = given_path.or_else(|| env::var_os("PATH"));
    if program.as_encoded_bytes().contains(&b'/') {
        Path::new(program).exists().then_some(())?;
    } else {
        find_program(program, path.as_deref())?;
    }
    let mut command = Command::new(program);
    command.args(arguments).env(MARKER, "1").envs(launch.environment.iter().cloned());
    Some(command)
}

/// The absolute path of the program that a search path gives for a name.
pub fn find_program(name: &OsStr, path: Option<&OsStr>) -> Option<PathBuf> {
    let mut candidates =
        env::split_paths(path.unwrap_or("/usr/bin:/bin".as_ref())).map(|folder| folder.join(name));
    std::path::absolute(
        candidates.find(|file| file.is_file() && access(file, AccessFlags::X_OK).is_ok())?,
    )
    .ok()
}
