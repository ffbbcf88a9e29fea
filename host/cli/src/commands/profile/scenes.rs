//! The states that an agent is captured in, and what a profile must make of each.

use std::path::Path;

use peerage_host::{Classification, Liveness, Peerage, Problem, Screen};

use crate::commands::classify;
use crate::files;

/// What the person is asked to type, and to paste after it, so that it can be found again.
pub const TYPED: &str = "hello peerage";
pub const PASTED: &str = "second line";

pub struct Scene {
    /// What the names of its captures start with.
    pub name: &'static str,
    pub request: &'static str,
    pub is_needed: bool,
    liveness: Liveness,
    has_draft: bool,
}

pub static SCENES: [Scene; 6] = [
    Scene {
        name: "idle",
        request: "In the agent's terminal, answer any question until it waits with an empty input.",
        is_needed: true,
        liveness: Liveness::Idle,
        has_draft: false,
    },
    Scene {
        name: "draft",
        request: "Type `hello peerage` there, and do not submit it.",
        is_needed: true,
        liveness: Liveness::Idle,
        has_draft: true,
    },
    Scene {
        name: "pasted",
        request: "Delete that, paste these two lines, and do not submit them:\nhello peerage\nsecond line",
        is_needed: false,
        liveness: Liveness::Idle,
        has_draft: true,
    },
    Scene {
        name: "working",
        request: "Delete that, and give it a task that takes a while. It must still be working.",
        is_needed: false,
        liveness: Liveness::Working,
        has_draft: false,
    },
    Scene {
        name: "blocked",
        request: "Have it ask for a permission, and leave the question open.",
        is_needed: false,
        liveness: Liveness::Blocked,
        has_draft: false,
    },
    Scene {
        name: "rested",
        request: "Answer it, and wait until it has finished and its input is empty.",
        is_needed: false,
        liveness: Liveness::Idle,
        has_draft: false,
    },
];

/// A capture, which its file's name labels.
pub struct Sample {
    pub name: String,
    pub scene: &'static Scene,
    pub screen: Screen,
}

impl Sample {
    pub fn all_in(folder: &Path) -> Result<Vec<Self>, Problem> {
        let mut samples = Vec::new();
        for path in files::with_extension(folder, "json") {
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let scene =
                SCENES.iter().find(|scene| name.starts_with(scene.name)).ok_or_else(|| {
                    let names: Vec<_> = SCENES.iter().map(|scene| scene.name).collect();
                    files::invalid(
                        &path,
                        &format!("start its name with one of {}", names.join(", ")),
                    )
                })?;
            samples.push(Self { name, scene, screen: classify::screen_in(&path)? });
        }
        let is_lacking =
            |it: &&Scene| it.is_needed && samples.iter().all(|sample| sample.scene.name != it.name);
        match SCENES.iter().find(is_lacking) {
            Some(Scene { name, .. }) => Err(files::invalid(
                folder,
                &format!("it has no {name}.json; `peerage profile new` captures the screens"),
            )),
            None => Ok(samples),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Right,
    /// Not named rightly, but a message would wait, as it should.
    Held,
    /// A message would wait, or stay in the input, for no reason.
    Missed,
    /// A message would be typed there.
    Unsafe,
}

/// The component, with the profile that is being tried.
pub struct Judge {
    peerage: Peerage,
    kind: String,
}

impl Judge {
    pub fn new() -> Result<Self, Problem> {
        Ok(Self { peerage: crate::commands::local()?, kind: String::new() })
    }

    /// Returns its kind.
    pub fn load(&mut self, profile: &str) -> Result<String, Problem> {
        self.kind = self.peerage.add_profile(profile.as_bytes())?;
        Ok(self.kind.clone())
    }

    pub fn verdict(&mut self, sample: &Sample) -> Result<(Verdict, Classification), Problem> {
        let read = self.peerage.classify(&self.kind, &sample.screen)?;
        let Scene { liveness, has_draft, .. } = *sample.scene;
        let verdict = match (read.liveness, read.draft) {
            (found, draft)
                if found == liveness && (draft == has_draft || found != Liveness::Idle) =>
            {
                Verdict::Right
            }
            (Liveness::Idle, false) => Verdict::Unsafe,
            _ if liveness == Liveness::Idle => Verdict::Missed,
            _ => Verdict::Held,
        };
        Ok((verdict, read))
    }
}
