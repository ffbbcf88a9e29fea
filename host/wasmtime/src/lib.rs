//! Embeds the peerage component with wasmtime.
//!
//! The component makes every decision about directory, scope and delivery. This library loads it
//! ([`Component`]), gives its interface as Rust methods ([`Peerage`]), and has the loop that
//! performs its effects ([`Driver`]), so that a host writes only what is its own: [`Terminals`] and
//! a [`Store`].
//!
//! ```
//! use peerage_host::*;
//!
//! # fn main() -> Result<(), Error> {
//! let mut peerage = Peerage::new(&Component::bundled()?)?;
//! let registry = br#"{"version": 1, "goal": "demo", "agents": ["api", "docs"]}"#;
//! peerage.load("demo.json", registry, None, 0)?;
//!
//! // Listing needs no store and no terminal.
//! let packet = peerage.directory(&Caller::operator(), &Page::default(), None, 0)?;
//! assert!(packet.json.contains(r#""registered_agent_count":2"#));
//!
//! // With no terminals, a message waits in its target's inbox.
//! let mut driver = Driver::open(peerage, MemoryStore::default(), NoTerminals)?;
//! let api = Caller::agent("demo", "api");
//! let receipt = driver.send(&api, "docs", "The endpoint has changed.")?;
//! assert_eq!(receipt.state, State::Queued);
//! # Ok(())
//! # }
//! ```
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
