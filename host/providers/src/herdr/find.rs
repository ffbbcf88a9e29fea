//! Finds a pane: the one that this process is in, or one that a person names.

use std::env;
use std::path::{Path, PathBuf};

use super::api::{Api, Pane};
use super::{NAME, Place};
use crate::launch::{Placement, Site};
use crate::{foreground, location, process};

fn inherited_socket() -> Option<PathBuf> {
    std::path::absolute(env::var_os("HERDR_SOCKET_PATH")?).ok()
}

fn site(socket: &Path, pane: &Pane) -> Result<Site, String> {
    let place = Place { socket: socket.to_owned(), terminal_id: pane.terminal_id.clone() };
    let session_ref = format!("{NAME}:{}", pane.terminal_id);
    Ok(Site { provider: NAME, location: location::encode(&place)?, session_ref })
}

/// The pane whose first process is above this one, on this `terminal`. Herdr believes any pane id
/// that it is given, so the inherited one only says where to look first.
pub(crate) fn enclosing(terminal: &Path) -> Option<Site> {
    let (socket, hint) = (inherited_socket()?, env::var("HERDR_PANE_ID").unwrap_or_default());
    let mut panes = Api(&socket).panes().ok()?;
    panes.sort_by_key(|pane| pane.pane_id != hint);
    let holds_us = |pane: &&Pane| {
        let first = Api(&socket).shell_pid(pane).ok().and_then(process::status);
        first.is_some_and(|it| {
            it.terminal.as_deref() == Some(terminal) && process::runs_under(it.process.pid)
        })
    };
    site(&socket, panes.iter().find(holds_us)?).ok()
}

/// The agent in the pane with this id, or that Herdr knows by this name.
pub(crate) fn locate(
    target: &str,
    socket: Option<&Path>,
    is_agent: &dyn Fn(&[String]) -> bool,
) -> Result<Placement, String> {
    let settings = env::var_os("XDG_CONFIG_HOME").map(PathBuf::from);
    let default = || {
        settings
            .unwrap_or(env::home_dir().unwrap_or_default().join(".config"))
            .join("herdr/herdr.sock")
    };
    let socket = socket.map(Path::to_owned).or_else(inherited_socket).unwrap_or_else(default);
    let api = Api(&socket);
    let panes = api
        .panes()
        .map_err(|cause| format!("{cause}; to name another server, add @/PATH/OF/SOCKET"))?;
    let named =
        api.agents().into_iter().flatten().find(|agent| agent.name.as_deref() == Some(target));
    let terminal = named.as_ref().map_or(target, |agent| &agent.terminal_id);
    let pane = panes.iter().find(|pane| pane.pane_id == target || pane.terminal_id == terminal);
    let pane = pane.ok_or("Herdr has no pane with just that id or name; see `herdr pane list`")?;
    let first = api.shell_pid(pane).map_err(|cause| cause.to_string())?;
    Ok(site(&socket, pane)?.holding(foreground::agent_under(first, is_agent)?, None))
}
