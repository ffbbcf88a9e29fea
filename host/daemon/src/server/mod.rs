//! The daemon: one for each home. It proves who calls, keeps the store, and does what the component asks.

pub(crate) mod agents;
mod bindings;
pub(crate) mod channels;
pub(crate) mod connections;
pub(crate) mod engine;
mod links;
pub(crate) mod listener;
mod lock;
pub(crate) mod log;
mod notices;
mod requests;
mod sources;
mod start;
mod store;
mod terminals;
mod upkeep;
mod watcher;

pub use self::bindings::runs_under_an_agent;
pub use self::lock::{Holder, is_locked};
pub use self::start::{detach, serve, start};
pub use self::store::check as check_store;
