//! One pass of the server over some panes: their state, their screens, and who types there.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;

use peerage_host::{Cursor, Screen};

use super::client::{CallError, Client};

/// tmux refuses a command line of about 16 KB, and a pane takes under 150 bytes of it.
pub(super) const MAX_PANES: usize = 64;

/// What a write checks again in the server. No value of it can hold a character that a format would act on.
pub(super) const GUARD: &str = "#{pid} #{start_time} #{pane_id} #{pane_pid} \
    #{pane_dead} #{pane_in_mode} #{pane_input_off} #{cursor_x} #{cursor_y} #{cursor_flag} #{alternate_on} \
    #{pane_width} #{pane_height} #{s/[^A-Za-z0-9]/_/:pane_current_command}";

/// A tmux that lacks `bracket_paste_flag` expands it to nothing.
const EXTRAS: &str = "#{pane_tty}\t#{history_size}\t#{bracket_paste_flag}\t#{?pane_synchronized,#{window_id},}\t\
    #{s/[\t\n]/ /:pane_title}";

const CLIENT: &str = "client\t#{client_control_mode}#{client_readonly}\t#{client_activity}\t#{pane_id}\t\
    #{?pane_synchronized,#{window_id},}";

#[derive(Debug, Clone)]
pub(super) struct Pane {
    /// [`GUARD`], as it expanded.
    pub guard: String,
    pub id: String,
    pub server_pid: u32,
    pub server_started: u64,
    pub first_pid: u32,
    pub terminal: PathBuf,
    pub dead: bool,
    pub in_mode: bool,
    pub input_off: bool,
    /// Whether its program has asked for bracketed paste, if this tmux tells.
    pub brackets: Option<bool>,
    pub history_rows: u32,
    /// Its `ansi` is whatever the capture gave.
    pub screen: Screen,
    /// The second, since the epoch, of the last key that a person pressed in it.
    pub last_key: Option<u64>,
    /// Its window, if keys typed in one pane there reach all.
    synchronized_window: String,
}

/// A word that no pane can guess.
pub(super) fn unique_word() -> String {
    format!("peerage-{:016x}", RandomState::new().hash_one(std::process::id()))
}

/// Surveys those of the panes that exist, capturing each with `capture_flags`.
pub(super) fn survey(
    client: &Client,
    ids: &[&str],
    capture_flags: &str,
) -> Result<HashMap<String, Pane>, CallError> {
    let separator = unique_word();
    let filter = format!("#{{m:* #{{pane_id}} *, {} }}", ids.join(" "));
    let format = format!("pane\t{GUARD}\t{EXTRAS}");
    // A capture of a missing pane would end the whole call, so each has its own condition.
    let captures = ids.iter().map(|id| {
        let capture = format!(
            "display-message -p {separator}{} ; capture-pane -p {capture_flags} -t {id}",
            &id[1..]
        );
        (id, format!("#{{==:#{{pane_id}},{id}}}"), capture)
    });
    let captures: Vec<_> = captures.collect();
    let mut commands = vec![
        vec!["list-panes", "-a", "-f", &filter, "-F", &format],
        vec!["list-clients", "-F", CLIENT],
    ];
    commands.extend(
        captures
            .iter()
            .map(|(id, exists, capture)| vec!["if-shell", "-F", "-t", id, exists, capture]),
    );
    Ok(parse(&client.call(&commands, "")?, &separator))
}

fn parse(output: &str, separator: &str) -> HashMap<String, Pane> {
    let mut sections = output.split(separator);
    let listing = sections.next().unwrap_or_default();
    let rows = |kind| listing.lines().filter_map(move |line: &str| line.strip_prefix(kind));
    let captures: HashMap<&str, &str> =
        sections.filter_map(|section| section.split_once('\n')).collect();
    let panes = rows("pane\t").filter_map(parse_pane).filter_map(|mut pane| {
        let capture = captures.get(pane.id.strip_prefix('%')?)?;
        pane.screen.ansi = capture.strip_suffix('\n').unwrap_or(capture).to_owned();
        // Control-mode and read-only clients press no keys.
        pane.last_key = rows("client\t00\t").filter_map(|client| last_key(client, &pane)).max();
        Some((pane.id.clone(), pane))
    });
    panes.collect()
}

fn last_key(client: &str, pane: &Pane) -> Option<u64> {
    let [second, id, window] = client.split('\t').collect::<Vec<_>>()[..] else { return None };
    let reaches_pane = id == pane.id || (!window.is_empty() && window == pane.synchronized_window);
    second.parse().ok().filter(|_| reaches_pane)
}

fn parse_pane(row: &str) -> Option<Pane> {
    let [guard, terminal, history, brackets, window, title] =
        row.splitn(6, '\t').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let [
        server,
        started,
        id,
        first,
        dead,
        mode,
        off,
        x,
        y,
        visible,
        alternate,
        width,
        height,
        _command,
    ] = guard.split(' ').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    Some(Pane {
        guard: guard.to_owned(),
        id: id.to_owned(),
        server_pid: server.parse().ok()?,
        server_started: started.parse().ok()?,
        first_pid: first.parse().unwrap_or_default(),
        terminal: terminal.into(),
        dead: dead != "0",
        in_mode: mode != "0",
        input_off: off != "0",
        brackets: (!brackets.is_empty()).then(|| brackets != "0"),
        history_rows: history.parse().ok()?,
        screen: Screen {
            columns: width.parse().ok()?,
            rows: height.parse().ok()?,
            ansi: String::new(),
            cursor: Some(Cursor {
                column: x.parse().ok()?,
                row: y.parse().ok()?,
                visible: visible == "1",
            }),
            title: title.to_owned(),
            alternate: Some(alternate == "1"),
        },
        last_key: None,
        synchronized_window: window.to_owned(),
    })
}
