//! Finds a pane: the one that this process is in, or one that a person names.

use std::env;
use std::path::{Path, PathBuf};

use nix::unistd::getuid;

use super::client::Client;
use super::{NAME, Place, protocol};
use crate::launch::{Placement, Site, find_program};
use crate::locate::in_pane;
use crate::{location, process};

const FORMAT: &str = "#{pid}\t#{start_time}\t#{pane_id}\t#{pane_pid}\t#{pane_tty}\t#{pane_index}\t#{pane_active}\t\
    #{window_id}\t#{window_index}\t#{window_active}\t#{s/[\t\n]/?/:window_name}\t\
    #{session_id}\t#{s/[\t\n]/?/:session_name}\t#{version}";

struct Listed {
    place: Place,
    terminal: PathBuf,
    /// Every target that names exactly this pane.
    names: Vec<String>,
}

impl Listed {
    fn site(&self, embedded: Option<&Path>) -> Result<Site, String> {
        let place = Place { embedded: embedded.map(Path::to_owned), ..self.place.clone() };
        let session_ref = format!("{NAME}:{}", self.place.pane);
        Ok(Site { provider: NAME, location: location::encode(&place)?, session_ref })
    }
}

/// The pane that this process runs in, if `terminal` is a pane's own.
pub(super) fn enclosing(terminal: &Path, embedded: Option<&Path>) -> Option<Site> {
    let panes = list(&inherited_socket()?).ok()?;
    let is_ours = |pane: &Listed| {
        pane.terminal == terminal && process::runs_under(std::process::id(), pane.place.first_pid)
    };
    panes.into_iter().find(is_ours)?.site(embedded).ok()
}

/// The agent in the pane that `target` names. tmux itself would also take a prefix, and so a stranger.
pub(super) fn locate(
    target: &str,
    socket: Option<&Path>,
    is_agent: &dyn Fn(&[String]) -> bool,
) -> Result<Placement, String> {
    let socket =
        socket.map(Path::to_owned).or_else(inherited_socket).unwrap_or_else(default_socket);
    let mut panes = list(&socket)
        .map_err(|cause| format!("{cause}; to name another server, add @/PATH/OF/SOCKET"))?;
    panes.retain(|pane| pane.names.iter().any(|name| name == target.trim_start_matches('=')));
    // Grouped sessions list a pane once each.
    panes.sort_by(|a, b| a.place.pane.cmp(&b.place.pane));
    panes.dedup_by(|a, b| a.place.pane == b.place.pane);
    match &panes[..] {
        [pane] => in_pane(pane.place.first_pid, is_agent, |embedded| pane.site(embedded)),
        [] => Err(format!(
            "tmux at {} has no pane of just that name; see `tmux list-panes -a`",
            socket.display()
        )),
        _ => Err("several panes have that name; give a pane id, such as %3".to_owned()),
    }
}

/// The pid and the socket of the server that a process runs under.
pub(super) fn server_above(pid: u32) -> Option<(u32, PathBuf)> {
    let socket = socket_in(&process::inherited(pid, "TMUX")?)?;
    let server = process::listener(&socket)?;
    process::first_under(server, pid).map(|_| (server, socket))
}

/// A client for the server that a process runs under, and its pane. A popup or a key's command has none.
pub(super) fn around(pid: u32) -> Result<(Client, Option<String>), String> {
    let (server, socket) = server_above(pid).ok_or("its tmux server does not answer")?;
    let (panes, first) = (list(&socket)?, process::first_under(server, pid));
    let client = panes.first().ok_or("tmux shows no pane")?.place.client.clone();
    let is_own =
        |it: &Listed| first.as_ref().is_some_and(|first| first.process.pid == it.place.first_pid);
    Ok((client, panes.into_iter().find(is_own).map(|it| it.place.pane)))
}

fn inherited_socket() -> Option<PathBuf> {
    socket_in(&env::var("TMUX").ok()?)
}

/// `TMUX` holds `socket,server pid,session`, and the socket's path may hold commas too.
fn socket_in(variable: &str) -> Option<PathBuf> {
    variable.rsplitn(3, ',').last().filter(|path| !path.is_empty()).map(PathBuf::from)
}

fn default_socket() -> PathBuf {
    let folder = env::var_os("TMUX_TMPDIR")
        .filter(|folder| !folder.is_empty())
        .unwrap_or_else(|| "/tmp".into());
    Path::new(&folder).join(format!("tmux-{}/default", getuid()))
}

/// Lists all panes with the tmux on the path or, since an old client cannot talk to a new server, with the server's own.
fn list(socket: &Path) -> Result<Vec<Listed>, String> {
    let connection = crate::socket::Connection::open(socket)
        .map_err(|error| format!("no tmux server answers at {}: {error}", socket.display()))?;
    let server = process::socket_peer(&connection.stream).ok();
    drop(connection);
    // A server started with `tmux -S RELATIVE` passes that path on, and the daemon lives in another folder.
    let socket = std::path::absolute(socket).map_err(|error| error.to_string())?;
    let on_path = find_program("tmux".as_ref(), env::var_os("PATH").as_deref());
    let servers_own = server.and_then(|server| process::executable(server.pid));
    let servers_own =
        servers_own.filter(|path| path.file_name().is_some_and(|name| name == "tmux"));
    let mut cause = "tmux is not on the PATH".to_owned();
    for program in on_path.into_iter().chain(servers_own.clone()) {
        // Another program, such as a wrapper, may be there for a reason.
        let is_plain = servers_own.is_some() && program.canonicalize().ok() == servers_own;
        let client = Client { program, socket: socket.clone(), direct: None };
        match client.call(&[vec!["list-panes", "-a", "-F", FORMAT]], "") {
            Ok(output) => {
                let own_pid = output.split('\t').next().and_then(|pid| pid.parse::<u32>().ok());
                if own_pid.zip(server).is_some_and(|(own, seen)| own != seen.pid) {
                    return Err(
                        "that tmux is in another PID namespace, so its agents cannot be traced"
                            .to_owned(),
                    );
                }
                return Ok(output
                    .lines()
                    .filter_map(|row| parse(row, &client, is_plain))
                    .collect());
            }
            Err(error) => cause = error.to_string(),
        }
    }
    Err(cause)
}

fn parse(row: &str, client: &Client, is_plain: bool) -> Option<Listed> {
    let fields: Vec<&str> = row.split('\t').collect();
    let (&[server, started, id, first, terminal, index, active], window_and_session) =
        fields.split_first_chunk()?;
    let &[window_id, window_index, window_active, window_name, session_id, session_name, version] =
        window_and_session
    else {
        return None;
    };
    let mut windows = vec![window_id.to_owned()];
    for session in [session_id, session_name] {
        windows.extend(
            [window_id, window_index, window_name].map(|window| format!("{session}:{window}")),
        );
        if window_active == "1" {
            windows.extend([session.to_owned(), format!("{session}:")]);
        }
    }
    let mut names = vec![id.to_owned()];
    names.extend(
        windows.iter().flat_map(|window| [format!("{window}.{index}"), format!("{window}.{id}")]),
    );
    if active == "1" {
        names.extend(windows);
    }
    let server = process::identify(server.parse().ok()?)?;
    let direct = (is_plain && protocol::is_spoken_by(version)).then_some(server);
    let place = Place {
        client: Client { direct, ..client.clone() },
        server,
        server_started: started.parse().ok()?,
        pane: id.to_owned(),
        first_pid: first.parse().ok()?,
        embedded: None,
    };
    Some(Listed { place, terminal: terminal.into(), names })
}
