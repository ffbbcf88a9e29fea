//! Checks what a provider does against what it declares (V).

use std::os::unix::net::UnixListener;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use peerage_daemon::build_id::own_path;
use peerage_daemon::files;
use peerage_host::*;
use peerage_providers::Provider;
use serde_json::json;

use super::hosts::{Program, value};
use super::{Check, probe};

const PATIENCE: Duration = Duration::from_secs(20);
const TEXT: &str = "-l #{pane_id} #(exit) %5 $HOME 'é' \"日本\" \\ ;\n\tEnter ^c\n";

enum Subject {
    BuiltIn(Arc<dyn Provider>),
    Program(Program),
}

struct Trial<'a> {
    subject: Subject,
    declaration: Declaration,
    binding: Binding,
    folder: &'a Path,
    /// All that the probe should have received so far.
    written: String,
}

fn not_started(cause: impl std::fmt::Display) -> Problem {
    Problem::new("launch_failed", format!("the probe did not start: {cause}; check the command"))
}

fn eventually<T>(mut attempt: impl FnMut() -> Result<T, String>) -> Result<T, String> {
    let began = Instant::now();
    loop {
        match attempt() {
            Err(_) if began.elapsed() < PATIENCE => thread::sleep(Duration::from_millis(20)),
            result => return result,
        }
    }
}

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise()) }
}

pub fn check_provider(command: &str) -> Result<Vec<Check>, Problem> {
    let (folder, mut program) =
        (tempfile::tempdir().map_err(not_started)?, Program::start(command)?);
    let declaration = value(&mut program, "declaration", json!([])).map_err(not_started)?;
    let probe = json!([[own_path(), "probe", folder.path()]]);
    let binding = value(&mut program, "start", probe).map_err(not_started)?;
    Ok(Trial::run(Subject::Program(program), declaration, binding, folder.path()))
}

pub fn check_terminal(command: &str) -> Result<Vec<Check>, Problem> {
    let folder = tempfile::tempdir().map_err(not_started)?;
    // An embedded terminal answers whoever listens here.
    let _listener = UnixListener::bind(folder.path().join("daemon.sock")).map_err(not_started)?;
    let mut launcher = Command::new("/bin/sh");
    launcher
        .args(["-c", &format!("{command} \"$@\""), "sh"])
        .arg(own_path())
        .args(["probe", "--place"]);
    launcher.arg(folder.path()).stdin(Stdio::piped()).stdout(Stdio::null());
    let mut launcher = launcher.spawn().map_err(not_started)?;
    let written = || {
        files::read_json(&folder.path().join(probe::BINDING), "")
            .map_err(|_| "it gave no binding".into())
    };
    let checks = eventually(written).map_err(not_started).and_then(|binding: Binding| {
        let mut providers = peerage_providers::all().into_iter();
        let provider = providers.find(|it| it.declaration().name == binding.provider);
        let provider = provider.ok_or_else(|| not_started("its provider is unknown"))?;
        let declaration = provider.declaration();
        Ok(Trial::run(Subject::BuiltIn(provider), declaration, binding, folder.path()))
    });
    let _ = launcher.kill();
    let _ = launcher.wait();
    checks
}

impl Trial<'_> {
    fn run(
        subject: Subject,
        declaration: Declaration,
        binding: Binding,
        folder: &Path,
    ) -> Vec<Check> {
        type Part<'a> = (&'static str, fn(&mut Trial<'a>) -> Result<(), String>);
        let parts: [Part; 7] = [
            ("the declaration answers every question", Trial::declares),
            ("a look shows the screen and the process", |trial| trial.settled().map(drop)),
            ("each declared source is read within its bound", Trial::reads),
            ("another process in the same place gets nothing", Trial::pins),
            ("a paste arrives whole and bracketed, and Enter is one key", Trial::writes),
            ("a write after a change of the screen is stale", Trial::refuses_stale),
            ("a stopped process is an obstacle, and an ended one is gone", Trial::follows_process),
        ];
        let mut trial = Trial { subject, declaration, binding, folder, written: String::new() };
        let rules = vec![format!("V:{}", trial.declaration.name)];
        let checks = parts.map(|(name, part)| Check {
            name: name.into(),
            rules: rules.clone(),
            failure: part(&mut trial).err(),
        });
        trial.signal(Signal::SIGKILL);
        checks.into()
    }

    fn perform(&mut self, action: Action) -> Result<Outcome, String> {
        let outcome = match (&mut self.subject, &action) {
            (Subject::Program(program), _) => value(program, "perform", json!([action]))?,
            (Subject::BuiltIn(it), Action::Look(binding)) => {
                it.look(std::slice::from_ref(binding)).pop().ok_or("no outcome")?
            }
            (Subject::BuiltIn(it), Action::Read(order)) => it.read(order),
            (Subject::BuiltIn(it), Action::Paste(order)) => it.paste(order),
            (Subject::BuiltIn(it), Action::Enter(order)) => it.enter(order),
            _ => return Err("that is not a provider's action".into()),
        };
        let is_undeclared = matches!(action, Action::Paste(_) | Action::Enter(_))
            && matches!(outcome, Outcome::Gone | Outcome::Stale)
            && !self.declaration.delivery_errors.iter().any(|name| json!(outcome) == **name);
        ensure(!is_undeclared, || format!("{outcome:?} is not among its delivery errors"))?;
        Ok(outcome)
    }

    /// Only while it is still the probe: its pid may have gone to another process.
    fn signal(&self, signal: Signal) {
        let pid = self.binding.process.pid;
        if peerage_providers::process::command(pid)
            .iter()
            .any(|word| Path::new(word) == self.folder)
        {
            let _ = kill(Pid::from_raw(pid.cast_signed()), signal);
        }
    }

    /// A look that shows that the probe has taken all that was written.
    fn settled(&mut self) -> Result<View, String> {
        let count = if self.written.is_empty() {
            String::new()
        } else {
            format!(" {};", self.written.len())
        };
        let view = eventually(|| match self.perform(Action::Look(self.binding.clone()))? {
            Outcome::Seen(view)
                if view.screen.ansi.contains(&format!("{}{count}", probe::LAST_LINE)) =>
            {
                Ok(view)
            }
            _ => Err(format!("no look shows that the probe got {} bytes", self.written.len())),
        });
        let received = fs::read(self.folder.join(probe::RECEIVED)).unwrap_or_default();
        ensure(received == self.written.as_bytes(), || {
            format!("the probe got {:.200}", format!("{:?}", String::from_utf8_lossy(&received)))
        })?;
        let view = view?;
        ensure(view.process == self.binding.process, || "the look names another process".into())?;
        ensure(view.obstacles.is_empty(), || format!("it reports {:?}", view.obstacles))
            .map(|()| view)
    }

    fn order(&self, text: &str, view: &View) -> WriteOrder {
        let (binding, stamp) = (self.binding.clone(), view.stamp.clone());
        WriteOrder { binding, text: text.to_owned(), stamp, steer: false, within_ms: 5_000 }
    }

    fn declares(&mut self) -> Result<(), String> {
        let it = &self.declaration;
        let answers =
            [&it.name, &it.caller_proof, &it.identifiers, &it.states, &it.survives, &it.sequence];
        ensure(answers.iter().all(|answer| !answer.is_empty()), || "one is empty".into())?;
        ensure(it.name == self.binding.provider, || "its binding names another provider".into())
    }

    fn reads(&mut self) -> Result<(), String> {
        for source in self.declaration.sources.clone() {
            let has_history = matches!(source, Source::Recent | Source::RecentUnwrapped);
            let lines =
                if has_history { probe::LINES - 10 } else { 3 }.min(self.declaration.max_lines);
            let earlier =
                (probe::LINES + 1 - lines..probe::LINES).map(|number| format!("line {number}\n"));
            let expected = earlier.collect::<String>() + probe::LAST_LINE;
            match self.perform(Action::Read(ReadOrder {
                binding: self.binding.clone(),
                source,
                lines,
            }))? {
                Outcome::Text(read) if read.text.trim_end() == expected && read.more => {}
                other => {
                    return Err(format!(
                        "{lines} lines of {source:?} gave {:.300}",
                        format!("{other:?}")
                    ));
                }
            }
        }
        self.settled().map(drop)
    }

    fn pins(&mut self) -> Result<(), String> {
        let view = self.settled()?;
        let mut order = self.order("for its predecessor", &view);
        order.binding.process.started ^= 1;
        let look = self.perform(Action::Look(order.binding.clone()))?;
        let is_told = look == Outcome::Gone
            || matches!(look, Outcome::Seen(it) if it.process != order.binding.process);
        ensure(is_told, || "a look takes it for the same process".into())?;
        if self.declaration.writes {
            let outcome = self.perform(Action::Paste(order))?;
            ensure(outcome == Outcome::Gone, || format!("the paste gave {outcome:?}"))?;
        }
        self.settled().map(drop)
    }

    fn write(&mut self, action: Action, bytes: &str) -> Result<(), String> {
        let outcome = self.perform(action)?;
        self.written += bytes;
        ensure(outcome == Outcome::Done, || format!("the write gave {outcome:?}"))
    }

    fn writes(&mut self) -> Result<(), String> {
        let sizes = if self.declaration.writes { &[1, 500][..] } else { &[] };
        for text in sizes.iter().map(|&times| TEXT.repeat(times)) {
            let view = self.settled()?;
            self.write(
                Action::Paste(self.order(&text, &view)),
                &format!("\x1b[200~{text}\x1b[201~"),
            )?;
            let view = self.settled()?;
            self.write(Action::Enter(self.order("", &view)), "\r")?;
        }
        self.settled().map(drop)
    }

    fn refuses_stale(&mut self) -> Result<(), String> {
        if self.declaration.delivery_errors.iter().any(|error| error == "stale") {
            let old = self.settled()?;
            self.write(Action::Enter(self.order("", &old)), "\r")?;
            self.settled()?;
            let outcome = self.perform(Action::Enter(self.order("", &old)))?;
            ensure(outcome == Outcome::Stale, || format!("the write gave {outcome:?}"))?;
        }
        self.settled().map(drop)
    }

    fn follows_process(&mut self) -> Result<(), String> {
        let look = Action::Look(self.binding.clone());
        self.signal(Signal::SIGSTOP);
        eventually(|| match self.perform(look.clone())? {
            Outcome::Seen(view) if !view.obstacles.is_empty() => Ok(()),
            _ => Err("a stopped process shows no obstacle".into()),
        })?;
        self.signal(Signal::SIGKILL);
        eventually(|| {
            ensure(self.perform(look.clone())? == Outcome::Gone, || {
                "an ended process is not gone".into()
            })
        })
    }
}
