//! Finds a pane: the one that this process is in, or one that a person names.

use std::env;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::api::{Api, Pane};
use super::{NAME, Place};
use crate::launch::{Placement, Site};
use crate::locate::in_pane;
use crate::{location, process};

/// The socket that Herdr's own command would use.
fn usual_socket() -> Option<PathBuf> {
    let given = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let of_session = || {
        let settings = given("XDG_CONFIG_HOME").or_else(|| Some(env::home_dir()?.join(".config")));
        let mut folder = settings?.join("herdr");
        if let Some(session) = given("HERDR_SESSION").filter(|name| name != Path::new("default")) {
            folder = folder.join("sessions").join(session);
        }
        Some(folder.join("herdr.sock"))
    };
    std::path::absolute(given("HERDR_SOCKET_PATH").or_else(of_session)?).ok()
}

fn site(socket: &Path, pane: &Pane, embedded: Option<&Path>) -> Result<Site, String> {
    let (terminal_id, embedded) = (pane.terminal_id.clone(), embedded.map(Path::to_owned));
    let session_ref = format!("{NAME}:{terminal_id}");
    let location = location::encode(&Place { socket: socket.to_owned(), terminal_id, embedded })?;
    Ok(Site { provider: NAME, location, session_ref })
}

/// Inside Herdr, starts this program again with the agent's kind in its environment. Herdr cannot
/// see an agent behind the embedded terminal, and reads that variable of the process in front.
///
/// It returns if there is no need, or if that fails.
pub(super) fn name_agent(kind: &str) {
    const VARIABLE: &str = "HERDR_AGENT";
    let is_needed = env::var_os("HERDR_PANE_ID").is_some() && env::var_os(VARIABLE).is_none();
    if let (true, Ok(program)) = (is_needed, env::current_exe()) {
        let mut words = env::args_os();
        let name = words.next().unwrap_or_default();
        let _ = Command::new(program).arg0(name).args(words).env(VARIABLE, kind).exec();
    }
}

/// Whether the pane's first process is on this terminal, and is `pid` or an ancestor of it.
pub(super) fn holds(api: Api, pane: &Pane, terminal: &Path, pid: u32) -> bool {
    let first = api.shell_pid(pane).ok().and_then(process::status);
    first.is_some_and(|it| {
        it.terminal.as_deref() == Some(terminal) && process::runs_under(pid, it.process.pid)
    })
}

/// The pane whose first process is above this one, on this `terminal`. Herdr believes any pane id
/// that it is given, so the inherited one only says where to look first.
pub(super) fn enclosing(terminal: &Path, embedded: Option<&Path>) -> Option<Site> {
    let variables = ["HERDR_SOCKET_PATH", "HERDR_SESSION", "HERDR_PANE_ID"];
    variables.into_iter().find_map(env::var_os)?;
    let (socket, hint) = (usual_socket()?, env::var("HERDR_PANE_ID").unwrap_or_default());
    let mut panes = Api(&socket).panes().ok()?;
    panes.sort_by_key(|pane| pane.pane_id != hint);
    let pane = panes.iter().find(|pane| holds(Api(&socket), pane, terminal, std::process::id()))?;
    site(&socket, pane, embedded).ok()
}

/// The agent in the pane with this id, or that Herdr knows by this name.
pub(super) fn locate(
    target: &str,
    socket: Option<&Path>,
    is_agent: &dyn Fn(&[String]) -> bool,
) -> Result<Placement, String> {
    let socket = socket.map(Path::to_owned).or_else(usual_socket).unwrap_or_default();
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
    in_pane(first, is_agent, |embedded| site(&socket, pane, embedded))
}
