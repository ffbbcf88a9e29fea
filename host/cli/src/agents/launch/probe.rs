//! Asking an agent's program whether it takes an option, before its start depends on that.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, setsid};
use peerage_providers::process::MARKER;

use super::invocation::Invocation;
use crate::agents::context::Context;
use crate::agents::definition::Addition;

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

struct Answer {
    succeeded: bool,
    output: String,
}

/// For each addition, whether the program refuses it. With no clear answer, it does not.
pub fn refused(context: &Context, invocation: &Invocation, additions: &[&Addition]) -> Vec<bool> {
    let ask = |additions: &[&Addition]| {
        let given = additions.iter().filter(|it| !it.plain_help);
        let words = given.flat_map(|it| &it.arguments).map(|word| context.fill(word));
        help(invocation, &words.chain(["--help".to_owned()]).collect::<Vec<_>>())
    };
    let doubtful: Vec<_> = additions.iter().copied().filter(|it| it.probe).collect();
    let together = if doubtful.is_empty() { None } else { ask(&doubtful) };
    let is_refused = |addition: &&Addition| {
        let option = addition.option().filter(|_| addition.probe)?;
        Some(match together.as_ref()? {
            Answer { succeeded: true, output } => is_help(output) && !output.contains(option),
            Answer { succeeded: false, .. } => {
                let Answer { succeeded, output } = ask(&[addition])?;
                !succeeded && output.contains(option)
            }
        })
    };
    additions.iter().map(|addition| is_refused(addition).unwrap_or(false)).collect()
}

fn is_help(output: &str) -> bool {
    output.to_lowercase().contains("usage:")
}

fn help(invocation: &Invocation, arguments: &[String]) -> Option<Answer> {
    let words = invocation.with_only(arguments);
    let (program, words) = words.split_first()?;
    let (reader, writer) = std::io::pipe().ok()?;
    let mut command = Command::new(program);
    command.args(words).env(MARKER, "probe");
    command.stdin(Stdio::null()).stdout(writer.try_clone().ok()?).stderr(writer);
    #[expect(unsafe_code, reason = "the standard library cannot start a session yet")]
    // SAFETY: setsid is async-signal-safe. Without it an interactive shell would take the terminal.
    unsafe {
        command.pre_exec(|| Ok(setsid().map(drop)?))
    };
    let mut child = command.spawn().ok()?;
    drop(command);
    let (group, (done, answer)) = (Pid::from_raw(child.id().cast_signed()), mpsc::channel());
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = reader.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
        let output = String::from_utf8_lossy(&bytes).into_owned();
        done.send(child.wait().map(|status| Answer { succeeded: status.success(), output }))
    });
    answer.recv_timeout(PATIENCE).inspect_err(|_| _ = killpg(group, Signal::SIGKILL)).ok()?.ok()
}
