//! Captured screens: making one, and reading one with a profile.

use std::path::Path;

use peerage_host::{Cursor, Outcome, Problem, Request, Screen};
use serde::Deserialize;
use serde_json::json;

use crate::client::Client;
use crate::home::Home;
use crate::report::Report;
use crate::show::{self, FAINT, paint, safe, style_of};
use crate::wire::Operation;
use crate::{call, files};

/// docs/profiles.md describes the file. Its names are tmux's.
#[derive(Deserialize)]
struct Capture {
    cols: u16,
    rows: u16,
    ansi: Option<String>,
    text: Option<String>,
    cursor_x: Option<u16>,
    cursor_y: Option<u16>,
    cursor_visible: Option<bool>,
    #[serde(default)]
    title: String,
    alternate_on: Option<bool>,
}

pub fn screen_in(file: &Path) -> Result<Screen, Problem> {
    let capture: Capture =
        files::read_json(file, "as `peerage explain AGENT --capture` prints it")?;
    let ansi = capture.ansi.or(capture.text);
    let ansi =
        ansi.ok_or_else(|| files::invalid(file, "it has no screen; add `ansi` or `text`"))?;
    let visible = capture.cursor_visible.unwrap_or(true);
    Ok(Screen {
        columns: capture.cols,
        rows: capture.rows,
        ansi,
        cursor: capture.cursor_x.zip(capture.cursor_y).map(|(column, row)| Cursor {
            column,
            row,
            visible,
        }),
        title: capture.title,
        alternate: capture.alternate_on,
    })
}

pub fn classify(
    home: &Home,
    file: &Path,
    kind: Option<String>,
    profile: Option<&Path>,
) -> Result<Report, Problem> {
    let screen = screen_in(file)?;
    let mut peerage = super::local()?;
    let mut add = |path: &Path, profile: Vec<u8>| {
        peerage.add_profile(&profile).map_err(|error| files::located(path, error))
    };
    let faults: Vec<_> = match files::list(&home.profiles(), "toml") {
        Ok(installed) => (installed.iter())
            .filter_map(|path| {
                files::read_regular(path, files::PROFILE_BYTES).and_then(|it| add(path, it)).err()
            })
            .collect(),
        Err(problem) => vec![problem],
    };
    let tried = profile.map(|path| add(path, files::read_start(path, files::PROFILE_BYTES)?));
    let tried = tried.transpose()?;
    let kind = kind.or(tried).unwrap_or_default();
    let read = peerage.classify(&kind, &screen).map_err(Problem::from).map_err(|problem| {
        // The missing kind is most likely the one whose file has a fault.
        faults.into_iter().next().filter(|_| problem.code == "unknown_kind").unwrap_or(problem)
    })?;

    let state = show::name(read.liveness);
    let draft = if read.draft { ", with a draft" } else { "" };
    let mut text = format!("{}{draft}: {}\n", paint(style_of(&state), &state), safe(&read.cue));
    for detail in &read.details {
        text += &format!(
            "{} {}\n",
            paint(FAINT, format_args!("{}:", detail.name)),
            safe(&detail.value)
        );
    }
    let members = json!({"kind": kind, "liveness": state, "draft": read.draft, "cue": read.cue, "details": read.details});
    Ok(Report::new(members, text))
}

pub fn capture(client: &Client, agent: String) -> Result<Report, Problem> {
    let not_running =
        || Problem::new("not_running", "it is not running; start it with `peerage run`");
    let binding = call!(client, Request::Explain { agent } => Explanation)?
        .binding
        .ok_or_else(not_running)?;
    let screen = match client.ask(Operation::Capture(Box::new(binding)))? {
        Outcome::Seen(view) => view.screen,
        Outcome::Failed(cause) | Outcome::Uncertain(cause) => {
            return Err(Problem::new("provider_unreachable", cause));
        }
        _ => return Err(not_running()),
    };
    let mut report = Report::new(
        json!({
            "cols": screen.columns,
            "rows": screen.rows,
            "cursor_x": screen.cursor.map(|cursor| cursor.column),
            "cursor_y": screen.cursor.map(|cursor| cursor.row),
            "cursor_visible": screen.cursor.map(|cursor| cursor.visible),
            "title": screen.title,
            "alternate_on": screen.alternate,
            "ansi": screen.ansi,
        }),
        "",
    );
    report.text = show::json(&report.document);
    Ok(report)
}
