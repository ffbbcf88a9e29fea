//! Finds an agent that is running already, for `peerage bind`.

use std::path::Path;

use crate::launch::{Placement, Site};
use crate::tmux::Tmux;
use crate::{Provider, foreground, pty};

/// The agent that has the keyboard of the pane whose first process is `first`. `site` gives the
/// pane's site, for the embedded terminal's socket if a `run` has put one underneath.
pub(crate) fn in_pane(
    first: u32,
    is_agent: &dyn Fn(&[String]) -> bool,
    site: impl FnOnce(Option<&Path>) -> Result<Site, String>,
) -> Result<Placement, String> {
    let candidates = foreground::job_under(first).ok_or("its program has ended")?;
    match candidates.iter().find_map(|&run| Some((run, pty::behind(run)?))) {
        Some((run, (agent, socket))) => Ok(site(Some(&socket))?.holding(agent, Some(run))),
        None => Ok(site(None)?.holding(foreground::agent_among(&candidates, is_agent)?, None)),
    }
}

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
