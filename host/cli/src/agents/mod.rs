//! Handing agents peerage's tools, hooks and skill: for one launch, or in their own settings.
//!
//! Nothing here knows any one agent. That knowledge is in its profile (docs/profiles.md).

mod context;
mod definition;
mod document;
mod edit;
mod hook;
mod kind;
mod launch;
mod setup;

pub use definition::{Definition, Feature, built_in_kinds};
pub use hook::hook;
pub use kind::KindParser;
pub use launch::{AwaitedTools, Recognised, equip};
pub use setup::{is_set_up, setup};

pub const SKILL: &str = include_str!("../../assets/SKILL.md");
