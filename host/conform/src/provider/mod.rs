//! Checks what a provider does against what it declares (V).

mod cells;
mod patience;
mod process;
mod reads;
mod remote;
mod scene;
mod screens;
mod subject;
mod trial;
mod writes;

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use peerage_host::Problem;

use self::remote::Remote;
use self::subject::Subject;
use self::trial::Trial;

/// How a provider did.
pub struct Assessment {
    /// `V:` and the provider's name.
    pub rule: String,
    pub parts: Vec<Part>,
}

/// One check of a provider.
pub struct Part {
    pub id: &'static str,
    pub name: &'static str,
    pub verdict: Verdict,
}

pub enum Verdict {
    Passed,
    Failed(String),
    /// It is about something that the provider does not offer, or an earlier failure prevents it.
    Skipped(String),
}

/// An error ends a check early, with its verdict.
type Checked<T = ()> = Result<T, Verdict>;

type Procedure = fn(&mut Trial) -> Checked;

/// The last two leave no probe to go on with.
const CHECKS: [(&str, &str, Procedure); 23] = [
    ("declaration", "the declaration answers every question", declares),
    ("look", "a look shows the screen and the process", process::is_seen),
    ("size", "a screen has the terminal's size", screens::size),
    ("text", "every character is in its row and column", screens::text),
    ("wide", "a wide character is given once, and a mark takes no cell", screens::wide),
    ("attributes", "bold, dim, italic and reverse are kept", screens::attributes),
    ("colours", "a colour is kept as the program gave it", screens::colours),
    ("cursor", "the cursor is where it is, and hidden when it is", screens::cursor),
    ("title", "the title is the last that was set", screens::title),
    ("alternate", "a look follows the alternate screen", screens::alternate),
    ("fresh", "a look shows all that the terminal has taken in", screens::fresh),
    ("sources", "each declared source is read within its bound", reads::sources),
    ("no-history", "a read says whether the alternate screen is on", reads::alternate),
    ("quiet", "looks and reads send nothing", writes::none_so_far),
    ("pinned", "another process in the same place gets nothing", process::is_pinned),
    ("paste", "a paste arrives whole and bracketed", writes::paste),
    ("enter", "Enter is one carriage return", writes::enter),
    ("stale", "a write after a change of the screen is stale", writes::stale),
    ("keys", "neither a write nor the terminal's answer is a person's key", writes::are_no_keys),
    ("paste-mode", "bracketed paste being off is an obstacle", process::paste_mode),
    ("foreground", "another job in the foreground is an obstacle", process::foreground),
    ("stopped", "a stopped process is an obstacle", process::stopped),
    ("gone", "an ended process is gone", process::gone),
];

/// Checks the program that this shell command starts, which speaks the provider protocol.
pub fn check_provider(command: &str) -> Result<Assessment, Problem> {
    assess(|folder| Subject::program(command, folder))
}

/// Checks the built-in provider of the terminal that this shell command runs its arguments in.
pub fn check_terminal(command: &str) -> Result<Assessment, Problem> {
    assess(|folder| Subject::built_in(command, folder))
}

fn assess(start: impl FnOnce(&Path) -> Result<Subject, Problem>) -> Result<Assessment, Problem> {
    let folder = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir();
    let folder = folder.map_err(not_started)?;
    let listener = remote::listen(folder.path()).map_err(not_started)?;
    let subject = start(folder.path())?;
    let probe = Remote::accept(&listener, folder.path()).map_err(not_started)?;
    let rule = format!("V:{}", subject.declaration.name);
    let mut trial = Trial::new(subject, probe);
    let parts = CHECKS.map(|(id, name, check)| Part { id, name, verdict: trial.run(check) });
    Ok(Assessment { rule, parts: parts.into() })
}

fn declares(trial: &mut Trial) -> Checked {
    let Subject { declaration: it, binding, .. } = &trial.subject;
    let answers = [
        ("name", &it.name),
        ("caller_proof", &it.caller_proof),
        ("identifiers", &it.identifiers),
        ("states", &it.states),
        ("survives", &it.survives),
        ("sequence", &it.sequence),
    ];
    for (question, answer) in answers {
        ensure(!answer.trim().is_empty(), || format!("`{question}` is empty"))?;
    }
    ensure(it.sources.is_empty() || it.max_lines > 0, || {
        "it has sources, and `max_lines` is 0".into()
    })?;
    expect("the binding's provider", &it.name, &binding.provider)
}

impl From<String> for Verdict {
    fn from(cause: String) -> Self {
        Self::Failed(cause)
    }
}

fn not_started(cause: impl std::fmt::Display) -> Problem {
    Problem::new("launch_failed", format!("the probe did not start: {cause}; check the command"))
}

fn ensure(holds: bool, otherwise: impl FnOnce() -> String) -> Checked {
    if holds { Ok(()) } else { Err(otherwise().into()) }
}

fn skip_unless(applies: bool, otherwise: &str) -> Checked {
    if applies { Ok(()) } else { Err(Verdict::Skipped(otherwise.to_owned())) }
}

fn expect<T: PartialEq + serde::Serialize>(what: &str, expected: T, got: T) -> Checked {
    ensure(expected == got, || {
        format!("{what}: expected {}, got {}", spelled(&expected), spelled(&got))
    })
}

/// The start of a value, as the protocol spells it.
fn spelled(value: &impl serde::Serialize) -> String {
    format!("{:.200}", serde_json::to_string(value).unwrap_or_default())
}
