#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod caller;
mod clock;
mod component;
mod driver;
mod error;
pub mod gateway;
mod guest;
mod instance;
mod store;
mod terminals;
mod values;
mod watchdog;

pub use clock::Clock;
pub use component::{Component, WASM, WASM_SHA256};
pub use driver::{Driver, Threaded};
pub use error::Error;
pub use instance::{Budget, Peerage};
pub use store::{MemoryStore, Store};
pub use terminals::{Job, JobOrder, JobOutcome, NoTerminals, Terminals};
pub use values::*;
