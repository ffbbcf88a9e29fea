//! The provider under trial, with the probe started in one of its terminals.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::time::Duration;
use std::{slice, thread};

use peerage_daemon::build_id::own_path;
use peerage_daemon::files;
use peerage_host::{Action, Binding, Declaration, Outcome, Problem};
use peerage_providers::Provider;
use serde_json::json;

use super::not_started;
use super::patience::Patience;
use super::remote::QUERY;
use crate::hosts::{Program, value};
use crate::probe;

/// The component gives up on an action sooner than this.
const ACTION_PATIENCE: Duration = Duration::from_secs(10);

pub struct Subject {
    pub declaration: Declaration,
    pub binding: Binding,
    performer: Performer,
}

enum Performer {
    Program(Program),
    BuiltIn { provider: Arc<dyn Provider>, _launcher: Launcher },
}

impl Subject {
    pub fn program(command: &str, folder: &Path) -> Result<Self, Problem> {
        let mut program = Program::start(command)?;
        let declaration = value(&mut program, "declaration", json!([])).map_err(not_started)?;
        let probe = json!([[own_path(), "probe", folder]]);
        let binding = value(&mut program, "start", probe).map_err(not_started)?;
        program.patience = ACTION_PATIENCE;
        Ok(Self { declaration, binding, performer: Performer::Program(program) })
    }

    pub fn built_in(command: &str, folder: &Path) -> Result<Self, Problem> {
        let launcher = Launcher::start(command, folder).map_err(not_started)?;
        let mut patience = Patience::longest();
        let binding: Binding = loop {
            match files::read_json(&folder.join(probe::BINDING), "") {
                Ok(binding) => break binding,
                Err(_) if patience.lasts() => {}
                Err(_) => return Err(not_started("it gave no binding")),
            }
        };
        let mut providers = peerage_providers::all().into_iter();
        let provider = providers.find(|it| it.declaration().name == binding.provider);
        let provider = provider.ok_or_else(|| not_started("its provider is unknown"))?;
        let declaration = provider.declaration();
        let performer = Performer::BuiltIn { provider, _launcher: launcher };
        Ok(Self { declaration, binding, performer })
    }

    /// An error says why there is no outcome.
    pub fn perform(&mut self, action: &Action) -> Result<Outcome, String> {
        let provider = match &mut self.performer {
            Performer::Program(program) => return value(program, "perform", json!([action])),
            Performer::BuiltIn { provider, .. } => provider,
        };
        let outcome = match action {
            Action::Look(binding) => provider.look(slice::from_ref(binding)).pop(),
            Action::Read(order) => Some(provider.read(order)),
            Action::Paste(order) => Some(provider.paste(order)),
            Action::Enter(order) => Some(provider.enter(order)),
            _ => None,
        };
        outcome.ok_or_else(|| "it gave no outcome".to_owned())
    }

    pub fn is_lost(&self) -> bool {
        matches!(&self.performer, Performer::Program(program) if program.is_lost())
    }
}

/// The command that puts the probe in a terminal.
struct Launcher {
    child: Child,
    /// An embedded terminal answers whoever listens here.
    _daemon_socket: UnixListener,
}

impl Launcher {
    fn start(command: &str, folder: &Path) -> io::Result<Self> {
        let daemon_socket = UnixListener::bind(folder.join("daemon.sock"))?;
        let mut child = Command::new("/bin/sh")
            .args(["-c", &format!("{command} \"$@\""), "sh"])
            .arg(own_path())
            .args(["probe", "--place"])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        if let (Some(input), Some(output)) = (child.stdin.take(), child.stdout.take()) {
            thread::spawn(move || answer_queries(output, input));
        }
        Ok(Self { child, _daemon_socket: daemon_socket })
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Plays the outer terminal for a command that opens none, such as `exec`. Only the moment of an
/// answer matters, and not the position in it.
fn answer_queries(output: ChildStdout, mut input: ChildStdin) -> io::Result<()> {
    let (mut output, mut piece) = (BufReader::new(output), Vec::new());
    while output.read_until(b'n', &mut piece)? > 0 {
        if piece.ends_with(QUERY.as_bytes()) {
            input.write_all(b"\x1b[2;1R")?;
        }
        piece.clear();
    }
    Ok(())
}
