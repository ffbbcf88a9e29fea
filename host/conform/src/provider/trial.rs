//! What the checks share: having the probe draw, and asking the provider about it.

use std::time::Instant;

use peerage_host::{Action, Outcome, ReadOrder, Source, View, WriteOrder};

use super::cells::{Aspect, Cells};
use super::patience::Patience;
use super::remote::Remote;
use super::scene::Scene;
use super::subject::Subject;
use super::{Checked, Procedure, Verdict, ensure, spelled};
use crate::probe::Order;

/// After so many frames in a row that no look showed, further checks would only wait.
const MAX_MISSED_FRAMES: u32 = 2;
const MAX_RESIZES: u32 = 3;
const WRITE_WITHIN_MS: u32 = 5_000;

pub struct Trial {
    /// First, so that the probe is ended before its provider.
    pub probe: Remote,
    pub subject: Subject,
    pub began: Instant,
    frame: u32,
    missed_frames: u32,
    is_alternate: bool,
}

impl Trial {
    pub fn new(subject: Subject, probe: Remote) -> Self {
        Self {
            probe,
            subject,
            began: Instant::now(),
            frame: 0,
            missed_frames: 0,
            is_alternate: false,
        }
    }

    pub fn run(&mut self, check: Procedure) -> Verdict {
        if let Some(cause) = self.dead_end() {
            return Verdict::Skipped(cause.to_owned());
        }
        let mut resizes = 0;
        loop {
            let size = self.probe.size;
            let Err(verdict) = check(self) else { return Verdict::Passed };
            // A new pane may get its final size late, which moves what was drawn.
            if self.probe.size == size || resizes == MAX_RESIZES {
                return verdict;
            }
            resizes += 1;
        }
    }

    fn dead_end(&self) -> Option<&'static str> {
        let causes = [
            (self.subject.is_lost(), "the provider no longer answers"),
            (self.probe.is_lost, "the probe or its terminal no longer answers"),
            (self.missed_frames >= MAX_MISSED_FRAMES, "looks do not show what the probe draws"),
        ];
        causes.into_iter().find_map(|(applies, cause)| applies.then_some(cause))
    }

    /// Tries until it holds, or patience ends.
    pub fn eventually<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let mut patience = Patience::usual();
        loop {
            match attempt(self) {
                Err(Verdict::Failed(_)) if self.dead_end().is_none() && patience.lasts() => {}
                result => return result,
            }
        }
    }

    /// Judges what the probe has printed: at once if the terminal is known to have taken it in.
    pub fn once_printed<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let result =
            if self.probe.answers_queries { attempt(self) } else { self.eventually(attempt) };
        // A failure may come of a resize, which the next report tells.
        if result.is_err() {
            self.probe.order(&Order::Report)?;
        }
        result
    }

    /// The text that tells the latest frame from all before it.
    pub fn marker(&self) -> String {
        format!("frame-{}.", self.frame)
    }

    /// Prints a new frame, which `output` makes from its marker.
    pub fn print(&mut self, alternate: bool, output: impl FnOnce(&str) -> String) -> Checked {
        self.frame += 1;
        let switch = match (std::mem::replace(&mut self.is_alternate, alternate), alternate) {
            (false, true) => "\x1b[?1049h",
            (true, false) => "\x1b[?1049l",
            _ => "",
        };
        self.probe.order(&Order::Print(switch.to_owned() + &output(&self.marker())))?;
        if self.probe.answers_queries {
            self.probe.catch_up()?;
        }
        Ok(())
    }

    pub fn draw(&mut self, scene: &Scene) -> Checked {
        self.print(scene.alternate, |marker| scene.output(marker))
    }

    pub fn is_current(&self, view: &View) -> bool {
        let marker = self.marker();
        Cells::parse(&view.screen.ansi).lines().iter().any(|line| line.contains(&marker))
    }

    /// A look that shows the latest frame. That the first one does is a check of its own.
    pub fn current_look(&mut self) -> Checked<View> {
        let view = self.eventually(|trial| {
            let view = trial.look_once()?;
            ensure(trial.is_current(&view), || {
                let lines = spelled(&Cells::parse(&view.screen.ansi).lines());
                format!("no look shows {:?}, which the probe drew; got {lines}", trial.marker())
            })?;
            Ok(view)
        });
        self.missed_frames = if view.is_ok() { 0 } else { self.missed_frames + 1 };
        view
    }

    pub fn show(&mut self, scene: &Scene) -> Checked<View> {
        self.draw(scene)?;
        self.current_look()
    }

    /// Draws a scene, and judges a look at it.
    pub fn judge(
        &mut self,
        scene: &Scene,
        judge: impl Fn(&Self, &View) -> Checked,
    ) -> Checked<View> {
        let mut first = Some(self.show(scene)?);
        self.once_printed(|trial| {
            let view = first.take().map_or_else(|| trial.look(), Ok)?;
            judge(trial, &view).map(|()| view)
        })
    }

    pub fn compare(&mut self, scene: &Scene, aspect: Aspect) -> Checked<View> {
        self.judge(scene, |trial, view| {
            let (expected, got) = (scene.cells(&trial.marker()), Cells::parse(&view.screen.ansi));
            expected.difference(&got, aspect).map_or(Ok(()), |cause| Err(cause.into()))
        })
    }

    /// Performs a look or a read, again if it fails: a loaded machine may cause that.
    pub fn observe(&mut self, action: &Action) -> Checked<Outcome> {
        let mut patience = Patience::usual();
        loop {
            match self.subject.perform(action)? {
                Outcome::Failed(_) if patience.lasts() => {}
                outcome => return Ok(outcome),
            }
        }
    }

    pub fn look(&mut self) -> Checked<View> {
        seen(self.observe(&self.look_action())?)
    }

    fn look_once(&mut self) -> Checked<View> {
        seen(self.subject.perform(&self.look_action())?)
    }

    pub fn look_action(&self) -> Action {
        Action::Look(self.subject.binding.clone())
    }

    pub fn read_order(&self, source: Source, lines: u32) -> ReadOrder {
        ReadOrder { binding: self.subject.binding.clone(), source, lines }
    }

    pub fn write_order(&self, text: &str, allowed_by: &View) -> WriteOrder {
        WriteOrder {
            binding: self.subject.binding.clone(),
            text: text.to_owned(),
            stamp: allowed_by.stamp.clone(),
            steer: false,
            within_ms: WRITE_WITHIN_MS,
        }
    }
}

fn seen(outcome: Outcome) -> Checked<View> {
    match outcome {
        Outcome::Seen(view) => Ok(view),
        other => Err(format!("a look gave {}", spelled(&other)).into()),
    }
}
