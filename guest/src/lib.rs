//! The peerage component: every decision about directory, scope and delivery.
//!
//! It does no I/O and has no clock. Hosts do not link this crate: they load `peerage.wasm`, whose
//! interface is in `wit/`. Start with [`registry::Registry`] and [`exchange::Exchange`].

mod problem;

pub mod envelope;
pub mod screen;
pub mod wit;
