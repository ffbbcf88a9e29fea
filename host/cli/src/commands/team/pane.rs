//! The life of a pane that `start` opens: it becomes a `peerage run`, and stays if its agent fails.

use std::io::{self, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use peerage_host::{Problem, Process};
use peerage_providers::panes::describes_terminal;

use super::LastLaunch;
use super::handshake::{self, Bound, Order, pane_failed};
use crate::agents::{Conversation, installed_path};
use crate::arguments::{InPane, Starter};
use crate::home::Home;
use crate::report::Report;
use crate::show::{BAD, paint, safe};

/// How often the pane of an agent that failed sees whether it is still wanted.
const CHECK: Duration = Duration::from_millis(250);

impl Starter {
    pub fn conversation(&self) -> Conversation<'_> {
        match &self.resume {
            Some(id) => Conversation::Resumed(id),
            None if self.fresh => Conversation::Fresh,
            None => Conversation::AsCommanded,
        }
    }

    pub fn tell(&self, outcome: Result<&Bound, &Problem>) {
        self.report_to.iter().for_each(|socket| handshake::answer(socket, outcome));
    }

    /// Returns if there is no need to stay. A pane that closed would take the agent's error with it.
    pub fn stay_if_failed(&self, home: &Home, name: &str, agent: Process, status: ExitStatus) {
        if self.report_to.is_none() || status.success() {
            return;
        }
        let how = match status.signal() {
            Some(signal) => format!("was killed by signal {signal}"),
            None => format!("ended with status {}", status.code().unwrap_or_default()),
        };
        let name = name.rsplit('/').next().unwrap_or(name);
        let words = format!("{name} {how}. `peerage start {name}` starts it again.");
        // As a new program, it no longer attends to the daemon in the agent's name.
        let mut command = Command::new(installed_path());
        command.args(["in-pane", "stay", &agent.pid.to_string(), &agent.started.to_string()]);
        let _ = command.arg(words).env(crate::home::VARIABLE, home.path()).exec();
    }
}

pub fn in_pane(home: &Home, step: InPane) -> Result<Report, Problem> {
    match step {
        InPane::Begin { socket } => Err(begin(&socket)),
        InPane::Stay { pid, started, words } => {
            stay(home, Process { pid, started }, &words);
            Ok(Report::default())
        }
    }
}

/// The agent gets the caller's environment, but for what describes the terminal.
fn begin(socket: &Path) -> Problem {
    let Ok(Order { arguments, folder, environment }) = handshake::fetch_order(socket) else {
        return pane_failed("the `peerage start` that opened this pane has gone; run it again");
    };
    let callers = environment.into_iter().filter(|(name, _)| !describes_terminal(name));
    let own = env::vars_os().filter(|(name, _)| describes_terminal(name));
    let mut command = Command::new(installed_path());
    command.args(arguments).env_clear().envs(callers).envs(own);
    let error = command.env("PWD", &folder).current_dir(&folder).exec();
    let reason = format!("nothing can start in {}: {error}; check the folder", folder.display());
    let problem = Problem::new("launch_failed", reason);
    handshake::answer(socket, Err(&problem));
    problem
}

/// Until Enter is pressed, or the agent is started again or stopped.
fn stay(home: &Home, agent: Process, words: &str) {
    if !LastLaunch::stands(home, agent) {
        return;
    }
    // Straight after its last words, in place of what it drew below them.
    let _ = writeln!(
        io::stdout(),
        "\n\x1b[J{}\nPress Enter to close this pane.",
        paint(BAD, safe(words))
    );
    let (pressed, key) = mpsc::channel();
    thread::spawn(move || pressed.send(io::stdin().read_line(&mut String::new()).is_ok()));
    while key.recv_timeout(CHECK) == Err(RecvTimeoutError::Timeout)
        && LastLaunch::stands(home, agent)
    {}
}
