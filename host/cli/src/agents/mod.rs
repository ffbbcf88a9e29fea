//! Handing agents peerage's tools, hooks and skill: for one launch, or in their own settings.
//!
//! Nothing here knows any one agent. That knowledge is in its profile (docs/profiles.md).

mod context;
mod definition;
mod document;
mod edit;
mod hook;
mod keys;
mod kind;
mod launch;
mod setup;

pub use context::installed_path;
pub use definition::{Definition, Feature, built_in_kinds};
pub use hook::{Duties, Start, hook};
pub use keys::Keys;
pub use kind::KindParser;
pub use launch::{
    AwaitedTools, Conversation, Equipped, Recognised, Resumed, choose_conversation, equip,
};
pub use setup::{is_set_up, setup};

pub const SKILL: &str = include_str!("../../assets/SKILL.md");

/// For an agent that takes only a UUID as a name.
fn new_uuid() -> String {
    uuid::Builder::from_random_bytes(fastrand::u128(..).to_le_bytes()).into_uuid().to_string()
}
