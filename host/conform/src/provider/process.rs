//! Checks of what a provider says of the process, and of what keeps a write from it.

use nix::sys::signal::Signal;
use peerage_host::{Action, Outcome, View};
use peerage_providers::process::is_stopped;

use super::scene::Scene;
use super::trial::Trial;
use super::writes::{self, Stroke};
use super::{Checked, ensure, expect, reads, skip_unless, spelled};
use crate::probe::Order;

/// It scrolls first, so that every later check has a history to confuse with the screen.
pub fn is_seen(trial: &mut Trial) -> Checked {
    reads::print(trial, &reads::listing(trial))?;
    let view = trial.show(&Scene::prompt())?;
    let process = trial.subject.binding.process;
    expect("the binding's pid", trial.probe.pid, process.pid)?;
    expect("the look's process", process, view.process)?;
    trial.eventually(|trial| expect("the obstacles", Vec::new(), trial.look()?.obstacles))
}

pub fn is_pinned(trial: &mut Trial) -> Checked {
    trial.probe.take_input()?;
    let view = trial.show(&Scene::prompt())?;
    let own = trial.subject.binding.process;
    trial.subject.binding.process.started ^= 1;
    let result = trial.observe(&trial.look_action()).and_then(|look| {
        let is_told =
            look == Outcome::Gone || matches!(look, Outcome::Seen(it) if it.process == own);
        ensure(is_told, || "a look takes it for the process with the same pid".into())?;
        reads_and_writes_are_gone(trial, &view)
    });
    trial.subject.binding.process = own;
    result.and_then(|()| writes::nothing_arrived(trial, "from a write to another process"))
}

pub fn paste_mode(trial: &mut Trial) -> Checked {
    skip_unless(trial.subject.declaration.writes, "it declares no writes")?;
    for takes_paste in [false, true] {
        let scene = Scene { takes_paste, ..Scene::prompt() };
        trial.judge(&scene, |_, view| names(view, "no_bracketed_paste", !takes_paste))?;
    }
    Ok(())
}

pub fn foreground(trial: &mut Trial) -> Checked {
    trial.show(&Scene::prompt())?;
    trial.probe.order(&Order::GiveKeyboardAway).map_err(|cause| {
        format!("the probe cannot start a job; is that its controlling terminal? {cause}")
    })?;
    let displaced = trial.look();
    trial.probe.order(&Order::TakeKeyboardBack)?;
    names(&displaced?, "not_foreground", true)?;
    names(&trial.look()?, "not_foreground", false)
}

/// The probe is not resumed, since a shell around it may have taken the terminal.
pub fn stopped(trial: &mut Trial) -> Checked {
    trial.probe.signal(Signal::SIGSTOP);
    trial.eventually(|it| ensure(is_stopped(it.probe.pid), || "the probe does not stop".into()))?;
    names(&trial.look()?, "stopped", true)
}

pub fn gone(trial: &mut Trial) -> Checked {
    let view = trial.look()?;
    trial.probe.signal(Signal::SIGKILL);
    trial
        .eventually(|it| expect("a look", Outcome::Gone, it.subject.perform(&it.look_action())?))?;
    reads_and_writes_are_gone(trial, &view)
}

fn reads_and_writes_are_gone(trial: &mut Trial, view: &View) -> Checked {
    if let Some(&source) = trial.subject.declaration.sources.first() {
        let read = Action::Read(trial.read_order(source, 1));
        expect("a read", Outcome::Gone, trial.observe(&read)?)?;
    }
    if trial.subject.declaration.writes {
        for stroke in Stroke::BOTH {
            writes::refused(trial, stroke, &stroke.action(trial, view), Outcome::Gone)?;
        }
    }
    Ok(())
}

fn names(view: &View, obstacle: &str, applies: bool) -> Checked {
    ensure(view.obstacles.iter().any(|it| it == obstacle) == applies, || {
        let expected = if applies { "expected" } else { "no longer expected" };
        format!("{expected} {obstacle:?} among the obstacles, got {}", spelled(&view.obstacles))
    })
}
