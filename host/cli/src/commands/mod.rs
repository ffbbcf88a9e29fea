//! Each command: its arguments in, a report out.

pub mod ask;
mod attend;
pub mod classify;
pub mod conform;
pub mod daemon;
pub mod directory;
pub mod doctor;
pub mod events;
pub mod goals;
pub mod host;
pub mod inbox;
pub mod link;
mod links;
pub mod manual;
pub mod messages;
pub mod presence;
pub mod profile;
pub mod recipients;
mod recognise;
pub mod registry;
pub mod renaming;
pub mod requests;
pub mod run;
pub mod team;
pub mod transcript;

pub use manual::COMPLETE_VARIABLE;
use peerage_host::{Peerage, Problem};

/// An instance in this process, for what needs no daemon.
fn local() -> Result<Peerage, Problem> {
    Ok(Peerage::new(&peerage_daemon::compile::bundled()?)?)
}
