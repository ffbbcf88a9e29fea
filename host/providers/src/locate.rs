//! Finds an agent that is running already, for `peerage bind`.

use std::path::Path;

use crate::Provider;
use crate::launch::Placement;
use crate::tmux::Tmux;

/// Finds the agent in the foreground of a terminal.
///
/// `location` is `[PROVIDER:]TARGET[@/SOCKET]`, and the provider is `tmux` unless another is named.
/// `is_agent` says whether a command line starts an agent.
pub fn locate(location: &str, is_agent: &dyn Fn(&[String]) -> bool) -> Result<Placement, String> {
    let (place, socket) = match location.find("@/") {
        Some(at) => (&location[..at], Some(Path::new(&location[at + 1..]))),
        None => (location, None),
    };
    let named = place.split_once(':').and_then(|(name, target)| {
        Some((crate::all().into_iter().find(|it| it.declaration().name == name)?, target))
    });
    let found = match named {
        Some((provider, target)) => provider.locate(target, socket, is_agent),
        None => Tmux.locate(place, socket, is_agent),
    };
    found.map_err(|cause| format!("cannot bind {location:?}: {cause}"))
}
