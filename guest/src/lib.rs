//! The peerage component: every decision about directory, scope and delivery.
//!
//! It does no I/O and has no clock. Hosts do not link this crate: they load `peerage.wasm`, whose
//! interface is in `wit/`. Start with [`registry::Registry`] and [`exchange::Exchange`].

mod problem;

pub mod directory;
pub mod envelope;
pub mod redact;
pub mod registry;
pub mod scope;
pub mod screen;
pub mod wit;
