//! The WIT's value types. wasmtime checks each against the component when it is loaded.

mod common;
mod delivery;
mod directory;
mod effects;
mod messages;
mod screens;

pub use common::*;
pub use delivery::*;
pub use directory::*;
pub use effects::*;
pub use messages::*;
pub use screens::*;
