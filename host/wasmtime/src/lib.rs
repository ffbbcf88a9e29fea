#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod caller;
mod clock;
mod component;
mod driver;
mod error;
mod instance;
mod request;
mod store;
#[allow(missing_docs, reason = "the WIT leaves out comments that would only repeat a name")]
mod values;
mod watchdog;

pub use clock::Clock;
pub use component::{Component, WASM, WASM_SHA256};
pub use driver::{Driver, NoTerminals, Terminals};
pub use error::Error;
pub use instance::{Budget, Peerage};
pub use request::Request;
pub use store::{MemoryStore, Store};
pub use values::*;
