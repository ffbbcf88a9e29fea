//! The WIT's types, and its calls as data, so that a host can queue or forward them. wasmtime checks
//! each type against the component.
#![allow(missing_docs, reason = "the WIT leaves out comments that would only repeat a name")]
#![allow(clippy::large_enum_variant, reason = "requests and replies are short-lived")]

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use crate::{Error, Peerage};

/// Fetches the typed result of the call with this ticket, once a step has answered it with `Done`
/// and before the next event.
pub type OutputReader = fn(&mut Peerage, u64) -> Result<Output, Error>;

include!(concat!(env!("OUT_DIR"), "/values.rs"));
include!(concat!(env!("OUT_DIR"), "/request.rs"));

impl Request {
    /// A send in `auto` mode, with no key.
    pub fn send(target: impl Into<String>, body: impl Into<String>) -> Self {
        let letter = Letter { body: body.into(), ..Letter::default() };
        Self::Send { target: target.into(), letter, mode: Mode::Auto }
    }
}
