//! The peerage component: every decision about directory, scope and delivery.
//!
//! It does no I/O and has no clock. Hosts do not link this crate: they load `peerage.wasm`, whose
//! interface is in `wit/`. Start with [`registry::Registry`] and [`exchange::Exchange`].

mod admission;
mod calendar;
mod calls;
mod context;
mod delivery;
#[cfg_attr(not(target_arch = "wasm32"), allow(dead_code, reason = "only the component exports"))]
mod exports;
mod history;
mod housekeeping;
mod limits;
mod links;
mod presence;
mod problem;
mod renaming;
mod requests;
mod runtime;
mod store;
mod turns;

pub mod directory;
pub mod envelope;
pub mod exchange;
pub mod redact;
pub mod registry;
pub mod scope;
pub mod screen;
pub mod wit;
