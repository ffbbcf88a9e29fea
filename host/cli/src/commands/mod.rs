//! Each command: its arguments in, a report out.

mod attend;
pub mod classify;
pub mod conform;
pub mod daemon;
pub mod directory;
pub mod doctor;
pub mod inbox;
pub mod manual;
pub mod messages;
pub mod presence;
mod recognise;
pub mod registry;
mod registry_file;
pub mod run;

pub use manual::COMPLETE_VARIABLE;
use peerage_host::{Peerage, Problem};

/// An instance in this process, for what needs no daemon.
fn local() -> Result<Peerage, Problem> {
    Ok(Peerage::new(&peerage_daemon::compile::bundled()?)?)
}
