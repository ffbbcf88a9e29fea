//! Handing agents peerage's tools, hooks and skill: for one launch, or in their own settings.

mod fittings;
mod hook;
mod launch;
mod patch;
mod setup;

use clap::ValueEnum;
pub use hook::hook;
pub use launch::equip;
pub use setup::{is_set_up, setup};

use crate::own_path;

pub const SKILL: &str = include_str!("../../assets/SKILL.md");

/// The agents whose settings are known. Their screens are the component's to know.
#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Kind {
    Codex,
    Claude,
    Gemini,
    Opencode,
    Pi,
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        Self::from_str(name, false).ok()
    }

    pub fn name(self) -> String {
        self.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
    }
}

fn program() -> String {
    own_path().to_string_lossy().into_owned()
}
