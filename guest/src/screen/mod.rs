//! What a terminal's screen says about the agent in it.
//!
//! All knowledge of agents is in profiles (`guest/profiles`, docs/profiles.md). A screen becomes a
//! grid of styled cells, the profile finds the input box in it, and its cues name the state.

mod command;
mod cue;
mod echo;
mod grid;
mod input;
mod pattern;
mod profile;
mod reading;
mod sigils;
mod style;

use std::cell::OnceCell;
use std::rc::Rc;

pub use profile::Profile;
pub use reading::Reading;

use crate::wit::{Classification, Problem, Screen};

/// The kind and text of each file in `profiles`, sorted by kind.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/profiles.rs"));

const MAX_ADDED: usize = 256;

/// The built-in profiles, each parsed when first wanted, and those that the user added.
#[derive(Default)]
pub struct Profiles {
    built_in: [OnceCell<Option<Rc<Profile>>>; BUILT_IN.len()],
    /// Sorted by kind.
    added: Vec<Rc<Profile>>,
}

impl Profiles {
    /// Adds a profile in place of any of the same kind, and returns its kind.
    pub fn add(&mut self, file: &[u8]) -> Result<String, Problem> {
        let profile = Profile::parse(file)?;
        let kind = profile.kind.clone();
        self.added.retain(|other| other.kind != kind);
        if self.added.len() >= MAX_ADDED {
            let reason = format!("There are {MAX_ADDED} profiles already. Remove one.");
            return Err(Problem::new("too_many_profiles", reason).with("limit", MAX_ADDED));
        }
        self.added.insert(self.added.partition_point(|other| other.kind < kind), Rc::new(profile));
        Ok(kind)
    }

    /// Removes every profile that was added.
    pub fn clear(&mut self) {
        self.added.clear();
    }

    /// The kinds that have a profile, sorted.
    pub fn kinds(&self) -> Vec<String> {
        let built_in = BUILT_IN.iter().map(|(kind, _)| (*kind).to_owned());
        let mut kinds: Vec<_> = built_in.filter(|kind| self.added(kind).is_none()).collect();
        for kind in self.added.iter().map(|profile| &profile.kind) {
            kinds.insert(kinds.partition_point(|other| other < kind), kind.clone());
        }
        kinds
    }

    /// The profile of this kind.
    pub fn get(&self, kind: &str) -> Option<Rc<Profile>> {
        self.added(kind).cloned().or_else(|| self.built_in(kind))
    }

    /// The kind of agent that this command line starts, if a profile names it.
    pub fn guess_kind(&self, command: &[String]) -> Option<String> {
        let program = command::program(command)?;
        let named = |program| self.all().find(|profile| profile.names(program));
        let profile = named(program).or_else(|| named(command::python_script(command, program)?));
        profile.map(|profile| profile.kind.clone())
    }

    /// The remedy, if this is the command line of a process that several agents share.
    pub fn is_shared_process(&self, command: &[String]) -> Option<String> {
        let program = command::program(command)?;
        // A user's profile cannot make a shared process trusted by leaving the entry out.
        let replaced = self.added.iter().filter_map(|profile| self.built_in(&profile.kind));
        let mut owners = self.all().chain(replaced).filter(|profile| profile.names(program));
        owners.find_map(|profile| profile.shared_remedy(command).map(str::to_owned))
    }

    /// Reads one screen, with the details that a profile's author wants.
    pub fn classify(&self, kind: &str, screen: &Screen) -> Result<Classification, Problem> {
        let profile = self.get(kind).ok_or_else(|| {
            let known = self.kinds().join(", ");
            let reason = format!("No profile has the kind {kind:?}. The kinds are: {known}.");
            Problem::new("unknown_kind", reason).with("kinds", known)
        })?;
        Ok(profile.read(screen)?.into())
    }

    fn added(&self, kind: &str) -> Option<&Rc<Profile>> {
        self.added.iter().find(|profile| profile.kind == kind)
    }

    fn built_in(&self, kind: &str) -> Option<Rc<Profile>> {
        let ((_, file), parsed) =
            BUILT_IN.iter().zip(&self.built_in).find(|((name, _), _)| *name == kind)?;
        parsed.get_or_init(|| Profile::parse(file.as_bytes()).ok().map(Rc::new)).clone()
    }

    /// Every profile in force, the user's first.
    fn all(&self) -> impl Iterator<Item = Rc<Profile>> {
        let kept = BUILT_IN.iter().filter(|(kind, _)| self.added(kind).is_none());
        self.added.iter().cloned().chain(kept.filter_map(|(kind, _)| self.built_in(kind)))
    }
}
