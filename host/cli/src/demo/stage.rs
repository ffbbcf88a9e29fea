//! The demo's scratch home, its terminals, and the commands that it shows.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::process::{Child, Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use peerage_host::Problem;
use peerage_providers::process::MARKER;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::arguments::Format;
use crate::home::{self, Home};
use crate::show::{FAINT, STRONG, paint};
use crate::{files, own_path, report};

const PATIENCE: Duration = Duration::from_secs(60);
const SIZE: Winsize = Winsize { ws_row: 40, ws_col: 120, ws_xpixel: 0, ws_ypixel: 0 };

pub struct Stage {
    folder: TempDir,
    format: Format,
    steps: Vec<Value>,
}

/// The person's side of an agent's terminal.
pub struct Terminal {
    keyboard: File,
    run: Child,
}

fn failed(cause: impl std::fmt::Display) -> Problem {
    Problem::new("demo_failed", format!("the demo stopped: {cause}; `peerage doctor` may say why"))
}

impl Terminal {
    pub fn press(&mut self, keys: &str) -> Result<(), Problem> {
        self.keyboard.write_all(keys.as_bytes()).map_err(failed)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = kill(Pid::from_raw(self.run.id().cast_signed()), Signal::SIGTERM);
        let _ = self.run.wait();
    }
}

impl Stage {
    pub fn new(format: Format) -> Result<Self, Problem> {
        let folder = tempfile::Builder::new().prefix("peerage-demo-").tempdir().map_err(failed)?;
        let profiles = Home::at(folder.path().into()).profiles();
        files::replace(
            &profiles.join("scripted.toml"),
            peerage_conform::SCRIPTED_PROFILE.as_bytes(),
        )?;
        Ok(Self { folder, format, steps: Vec::new() })
    }

    fn peerage(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(own_path());
        command.args(arguments).current_dir(self.folder.path()).stdin(Stdio::null());
        command.env(home::VARIABLE, self.folder.path()).env_remove(MARKER);
        command
    }

    fn say(&self, text: &str) {
        if self.format == Format::Text {
            let _ = report::say(text);
        }
    }

    pub fn scene(&self, title: &str) {
        self.say(&format!("\n{}", paint(STRONG, title)));
    }

    /// Runs a command in view, and checks its exit status.
    pub fn command(&mut self, arguments: &[&str], expected: i32) -> Result<(), Problem> {
        let quoted =
            |word: &&str| if word.contains(' ') { format!("'{word}'") } else { (*word).into() };
        let line =
            format!("peerage {}", arguments.iter().map(quoted).collect::<Vec<_>>().join(" "));
        self.say(&paint(FAINT, format_args!("$ {line}")));
        let mut command = self.peerage(arguments);
        command.envs(io::stdout().is_terminal().then_some(("CLICOLOR_FORCE", "1")));
        let Output { status, stdout, stderr } = command.output().map_err(failed)?;
        let output = String::from_utf8_lossy(&[stdout, stderr].concat()).into_owned();
        self.say(&output);
        let output = anstream::adapter::strip_str(&output).to_string();
        self.steps.push(json!({"command": line, "status": status.code(), "output": output}));
        if status.code() == Some(expected) {
            Ok(())
        } else {
            Err(failed(format!("`{line}` ended with {status}")))
        }
    }

    /// Runs a command out of view.
    pub fn ask(&self, arguments: &[&str]) -> Result<Value, Problem> {
        let output = self.peerage(arguments).args(["--format", "json"]).output().map_err(failed)?;
        serde_json::from_slice(&output.stdout).map_err(failed)
    }

    pub fn until(
        &self,
        arguments: &[&str],
        key: &str,
        value: impl Into<Value>,
    ) -> Result<(), Problem> {
        let (value, began) = (value.into(), Instant::now());
        while self.ask(arguments)?[key] != value {
            if began.elapsed() > PATIENCE {
                return Err(failed(format!("`{}` never gave {key} {value}", arguments.join(" "))));
            }
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    }

    /// Starts a scripted agent with `peerage run`, and waits until it is ready.
    pub fn start(&self, name: &str) -> Result<Terminal, Problem> {
        self.say(&paint(
            FAINT,
            format_args!("$ peerage run {name} -- AGENT    (in a terminal of its own)"),
        ));
        let open = || {
            let pty = openpty(&SIZE, None)?;
            for side in [&pty.master, &pty.slave] {
                fcntl(side, FcntlArg::F_SETFD(FdFlag::FD_CLOEXEC))?;
            }
            let mut command = self.peerage(&["run", name, "--kind", "scripted", "--"]);
            command.arg(own_path()).arg("scripted-agent");
            command.stdin(pty.slave.try_clone()?).stdout(pty.slave.try_clone()?).stderr(pty.slave);
            let keyboard = File::from(pty.master);
            let mut display = keyboard.try_clone()?;
            thread::spawn(move || io::copy(&mut display, &mut io::sink()));
            io::Result::Ok(Terminal { keyboard, run: command.spawn()? })
        };
        let terminal = open().map_err(failed)?;
        self.until(&["observe", name], "liveness", "idle").map(|()| terminal)
    }

    pub fn take_steps(&mut self) -> Vec<Value> {
        std::mem::take(&mut self.steps)
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        let _ = self.ask(&["daemon", "stop"]);
    }
}
