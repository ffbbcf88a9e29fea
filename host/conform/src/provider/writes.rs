//! Checks of the bytes that reach the probe.

use peerage_host::{Action, Outcome, View};
use serde_json::json;

use super::patience::Patience;
use super::scene::Scene;
use super::trial::Trial;
use super::{Checked, ensure, expect, skip_unless, spelled};

/// What a shell, tmux or an encoding could take for something else.
const AWKWARD: &str = "-l #{pane_id} #(exit) %5 $HOME 'é' \"日本🙂\" \\ ;\n\tEnter ^c\n";

/// So many copies are more than a terminal's input holds at once.
const MANY: usize = 500;

#[derive(Clone, Copy)]
pub enum Stroke<'a> {
    Paste(&'a str),
    Enter,
}

impl Stroke<'_> {
    pub const BOTH: [Self; 2] = [Self::Paste("not wanted"), Self::Enter];

    pub fn action(self, trial: &Trial, allowed_by: &View) -> Action {
        match self {
            Self::Paste(text) => Action::Paste(trial.write_order(text, allowed_by)),
            Self::Enter => Action::Enter(trial.write_order("", allowed_by)),
        }
    }

    fn name(self) -> &'static str {
        if matches!(self, Self::Enter) { "Enter" } else { "a paste" }
    }

    fn bytes(self) -> String {
        match self {
            Self::Paste(text) => format!("\x1b[200~{text}\x1b[201~"),
            Self::Enter => "\r".to_owned(),
        }
    }
}

pub fn none_so_far(trial: &mut Trial) -> Checked {
    nothing_arrived(trial, "with no write")
}

pub fn paste(trial: &mut Trial) -> Checked {
    begin(trial)?;
    let texts = ["x", AWKWARD, " \n\nblanks at both ends \n", &AWKWARD.repeat(MANY)];
    texts.into_iter().try_for_each(|text| deliver(trial, Stroke::Paste(text)))
}

pub fn enter(trial: &mut Trial) -> Checked {
    begin(trial)?;
    deliver(trial, Stroke::Enter)
}

pub fn stale(trial: &mut Trial) -> Checked {
    let errors = &trial.subject.declaration.delivery_errors;
    skip_unless(errors.iter().any(|it| it == "stale"), "it does not declare `stale`")?;
    for stroke in Stroke::BOTH {
        let before = begin(trial)?;
        trial.draw(&Scene::of(&["Allow this?", "Yes or no"]))?;
        // No look comes between where it can be avoided: the write itself has to notice.
        if !trial.probe.answers_queries {
            trial.current_look()?;
        }
        refused(trial, stroke, &stroke.action(trial, &before), Outcome::Stale)?;
        nothing_arrived(trial, "from a stale write")?;
    }
    Ok(())
}

/// A key holds messages for a while, and so would hold the Enter after each paste.
pub fn are_no_keys(trial: &mut Trial) -> Checked {
    let view = trial.show(&Scene::prompt())?;
    if trial.subject.declaration.writes {
        trial.subject.perform(&Stroke::Enter.action(trial, &view))?;
    }
    trial.probe.take_input()?;
    let quiet_ms = trial.began.elapsed().as_millis();
    let age = trial.look()?.last_key_ms_ago;
    ensure(age.is_none_or(|age| u128::from(age) >= quiet_ms), || {
        format!("`last_key_ms_ago` is {}, and nobody has pressed a key", spelled(&age))
    })
}

/// Shows a prompt, and forgets any input that an earlier check has answered for.
fn begin(trial: &mut Trial) -> Checked<View> {
    skip_unless(trial.subject.declaration.writes, "it declares no writes")?;
    trial.probe.take_input()?;
    trial.show(&Scene::prompt())
}

/// Performs a write that must not happen, for this reason.
pub fn refused(trial: &mut Trial, stroke: Stroke, action: &Action, reason: Outcome) -> Checked {
    let outcome = trial.subject.perform(action)?;
    expect(stroke.name(), &reason, &outcome)?;
    declared(trial, &outcome)
}

fn declared(trial: &Trial, outcome: &Outcome) -> Checked {
    let errors = &trial.subject.declaration.delivery_errors;
    ensure(errors.iter().any(|word| json!(outcome) == **word), || {
        format!("a write gave {}, which is not among its `delivery_errors`", spelled(outcome))
    })
}

pub fn nothing_arrived(trial: &mut Trial, occasion: &str) -> Checked {
    let input = trial.probe.take_input()?;
    ensure(input.is_empty(), || format!("{occasion}, the probe got {}", excerpt(&input)))
}

fn deliver(trial: &mut Trial, stroke: Stroke) -> Checked {
    // As the component does, it looks again after `stale`.
    let mut patience = Patience::usual();
    let outcome = loop {
        let view = trial.look()?;
        match trial.subject.perform(&stroke.action(trial, &view))? {
            Outcome::Stale if patience.lasts() => declared(trial, &Outcome::Stale)?,
            outcome => break outcome,
        }
    };
    expect(&format!("{} at an unchanged screen", stroke.name()), Outcome::Done, outcome)?;
    let expected = stroke.bytes().into_bytes();
    await_input(trial, &expected)?;
    let got = trial.probe.take_input()?;
    ensure(got == expected, || {
        let same = expected.iter().zip(&got).take_while(|(one, other)| one == other).count();
        let [expected, got] = [&expected, &got].map(|bytes| excerpt(&bytes[same..]));
        format!("{}, from byte {same}: expected {expected}, got {got}", stroke.name())
    })
}

/// `done` may mean queued. Waits for as long as the right bytes keep coming.
fn await_input(trial: &mut Trial, expected: &[u8]) -> Checked {
    let (mut patience, mut arrived) = (Patience::usual(), 0);
    loop {
        let input = trial.probe.input()?;
        if input.len() > arrived {
            (patience, arrived) = (Patience::usual(), input.len());
        }
        if arrived >= expected.len() || !expected.starts_with(input) || !patience.lasts() {
            return Ok(());
        }
        // A try counts only if the provider has had a turn too.
        trial.subject.perform(&trial.look_action())?;
    }
}

fn excerpt(bytes: &[u8]) -> String {
    match bytes {
        [] => "nothing".to_owned(),
        _ => spelled(&String::from_utf8_lossy(&bytes[..bytes.len().min(40)])),
    }
}
