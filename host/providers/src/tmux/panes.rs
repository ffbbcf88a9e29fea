//! Opens a pane, and goes to one.

use super::client::Client;
use super::{Place, find};
use crate::panes::{NewPane, Occupant};

/// The least that a split may leave to each half. With less room, the agent gets a window.
const MIN_COLUMNS: u32 = 70;
const MIN_ROWS: u32 = 18;
/// A pane option on those that were opened here. Of the person's own, only the caller's is split.
const OPENED: &str = "@peerage-agent";

/// Where the next pane goes.
enum Room {
    /// A pane, and the flag for the direction.
    Split(String, &'static str),
    /// A session.
    Window(String),
}

fn call(client: &Client, commands: &[Vec<&str>]) -> Result<String, String> {
    client.call(commands, "").map_err(|error| error.to_string())
}

/// The rows that a command prints with these variables as its format.
fn table<const N: usize>(
    client: &Client,
    command: &[&str],
    variables: [&str; N],
) -> Result<Vec<[String; N]>, String> {
    let format = variables.map(|name| format!("#{{{name}}}")).join("\t");
    let output = call(client, &[[command, &["-F", &format]].concat()])?;
    let fields = |row: &str| row.split('\t').map(str::to_owned).collect::<Vec<_>>().try_into().ok();
    Ok(output.lines().filter_map(fields).collect())
}

/// An attached client.
struct Viewer {
    name: String,
    pid: Option<u32>,
    session: String,
    pane: String,
}

/// The one that a person used last comes first.
fn viewers(client: &Client) -> Result<Vec<Viewer>, String> {
    let variables = ["client_activity", "client_name", "client_pid", "session_id", "pane_id"];
    let mut rows = table(client, &["list-clients"], variables)?;
    rows.sort_by_key(|[second, ..]| std::cmp::Reverse(second.parse::<u64>().ok()));
    let viewer = |[_, name, pid, session, pane]: [String; 5]| Viewer {
        name,
        pid: pid.parse().ok(),
        session,
        pane,
    };
    Ok(rows.into_iter().map(viewer).collect())
}

fn room_beside(client: &Client, own: &str) -> Result<Room, String> {
    let variables =
        ["pane_id", "pane_width", "pane_height", OPENED, "window_zoomed_flag", "session_id"];
    let panes = table(client, &["list-panes", "-t", own], variables)?;
    let splits = panes.iter().filter_map(|[id, columns, rows, opened, zoomed, _]| {
        let (columns, rows): (u32, u32) = (columns.parse().ok()?, rows.parse().ok()?);
        let direction = match (columns > 2 * MIN_COLUMNS, rows > 2 * MIN_ROWS) {
            _ if zoomed == "1" || (id != own && opened.is_empty()) => None,
            (true, _) if rows >= MIN_ROWS => Some("-h"),
            (_, true) if columns >= MIN_COLUMNS => Some("-v"),
            _ => None,
        };
        // Of two that are alike but for a border, the caller's is left whole.
        let size = (columns + u32::from(id != own)) * (rows + u32::from(id != own));
        Some((size, Room::Split(id.clone(), direction?)))
    });
    let window = || panes.first().map(|[.., session]| Room::Window(format!("{session}:")));
    let largest = splits.max_by_key(|(size, _)| *size).map(|(_, room)| room);
    largest.or_else(window).ok_or_else(|| "tmux does not show this pane".to_owned())
}

/// A word that ends in a semicolon would end its command.
fn literal(word: &str) -> String {
    word.strip_suffix(';').map_or_else(|| word.to_owned(), |start| format!("{start}\\;"))
}

pub(super) fn open(new: &NewPane) -> Result<(), String> {
    let (client, own) = find::around(std::process::id())?;
    let own = own.or_else(|| Some(viewers(&client).ok()?.into_iter().next()?.pane));
    let room = room_beside(&client, &own.ok_or("tmux shows no pane to open one beside")?)?;
    // Names and titles are formats.
    let title = literal(&new.title.replace('#', "##"));
    let mut words = match &room {
        Room::Split(pane, direction) => vec!["split-window", direction, "-t", pane],
        Room::Window(session) => vec!["new-window", "-n", &title, "-t", session],
    };
    // tmux gives a command to a shell only if it is one word.
    let command: Vec<_> = new.command.iter().map(|word| literal(word)).collect();
    words.extend(["-dPF", "#{pane_id}", "--"]);
    words.extend(command.iter().map(String::as_str));
    let opened = call(&client, &[words])?;
    let mark = vec!["set-option", "-pt", opened.trim(), OPENED, "1"];
    // The pane is open, whether or not it takes these.
    let _ = call(&client, &[mark, vec!["select-pane", "-t", opened.trim(), "-T", &title]]);
    Ok(())
}

pub(super) fn focus(occupant: &Occupant) -> Result<Option<u32>, String> {
    let (client, pane) = match occupant.binding {
        Some(binding) => Place::of(binding).map(|it| (it.client, it.pane)).ok(),
        None => find::around(occupant.pid).map(|(client, pane)| Some((client, pane?)))?,
    }
    .ok_or("its pane is not known")?;
    let viewers = viewers(&client)?;
    let places = table(&client, &["list-panes", "-a"], ["pane_id", "session_id", "window_id"])?;
    let place_of = |pane: &str, session: Option<&str>| {
        places.iter().find(|[id, own, _]| id == pane && session.is_none_or(|it| it == own))
    };
    let shows = |viewer: &&Viewer, pane: &str| place_of(pane, Some(&viewer.session)).is_some();
    let caller = find::around(std::process::id()).ok().filter(|it| it.0.socket == client.socket);
    // The caller's own client moves, and otherwise one that is in the right session already.
    let viewer = match caller.as_ref().map(|(_, own)| own) {
        Some(Some(own)) => viewers.iter().find(|it| shows(it, own)),
        Some(None) => None,
        None => viewers.iter().find(|it| shows(it, &pane)),
    };
    let viewer = viewer.or(viewers.first());
    let place = viewer.and_then(|it| place_of(&pane, Some(&it.session))).or(place_of(&pane, None));
    let [_, session, window] = place.ok_or("tmux does not show its pane")?;

    let target = format!("{session}:{window}");
    let mut commands = vec![vec!["select-window", "-t", &target], vec!["select-pane", "-t", &pane]];
    let elsewhere = viewer.filter(|it| it.session != *session);
    commands.extend(elsewhere.map(|it| vec!["switch-client", "-c", &it.name, "-t", session]));
    call(&client, &commands)?;
    let viewer = viewer.ok_or_else(|| {
        let socket = client.socket.display();
        format!("no terminal is attached to its tmux; run `tmux -S {socket} attach -t {pane}`")
    })?;
    Ok(viewer.pid.filter(|_| caller.is_none()))
}
