//! Finds an agent that is running already, for `peerage bind`.

use std::path::Path;

use crate::launch::Placement;
use crate::{herdr, tmux};

/// Finds the agent in the foreground of a terminal.
///
/// `location` is `[PROVIDER:]TARGET[@/SOCKET]`, and the provider is `tmux` unless another is named.
/// `is_agent` says whether a command line starts an agent.
pub fn locate(location: &str, is_agent: &dyn Fn(&[String]) -> bool) -> Result<Placement, String> {
    let (place, socket) = match location.find("@/") {
        Some(at) => (&location[..at], Some(Path::new(&location[at + 1..]))),
        None => (location, None),
    };
    let found = match place.split_once(':') {
        Some(("tmux", target)) => tmux::locate(target, socket, is_agent),
        Some(("herdr", target)) => herdr::locate(target, socket, is_agent),
        Some(("pty" | "neovim", _)) => {
            Err("a safe write there needs the terminal that `peerage run` makes; start the agent with it".to_owned())
        }
        _ => tmux::locate(place, socket, is_agent),
    };
    found.map_err(|cause| format!("cannot bind {location:?}: {cause}"))
}
