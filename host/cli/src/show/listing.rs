//! A directory packet, for people.

use std::path::Path;

use peerage_host::{Packet, Problem};
use serde::Deserialize;
use serde_json::Value;

use super::{Cell, FAINT, PLAIN, STRONG, Table, WARN, counted, paint, safe, style_of, words};

pub const NOT_RUNNING: &str = "not running";

/// The parts of a packet that are shown.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Listing {
    pub goal_id: Option<String>,
    pub rows: Vec<Row>,
    pub registered_agent_count: usize,
    pub omitted_row_count: usize,
    pub next_cursor: Option<String>,
    pub limitations: Vec<String>,
    pub scope: Value,
    rollup: Value,
    registry: Value,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Row {
    pub agent_id: String,
    pub registered: bool,
    pub about: Option<String>,
    pub work: Option<Work>,
    pub kind: Option<String>,
    pub folder: Option<String>,
    pub branch: Option<String>,
    pub presence: Option<Presence>,
    pub observation_limits: Vec<String>,
    pub draft: bool,
    pub messages: Messages,
}

#[derive(Debug, Deserialize)]
pub struct Work {
    todo_id: String,
    todo_status: String,
    title: Option<String>,
}

#[derive(Debug, Deserialize)]
pub struct Presence {
    pub liveness: String,
    pub provider: String,
    pub basis: String,
}

#[derive(Debug, Default, Deserialize)]
pub struct Messages {
    pub waiting: usize,
    pub held_reason: Option<String>,
    pub unconfirmed: usize,
}

pub fn parse<T: serde::de::DeserializeOwned>(json: &str) -> Result<T, Problem> {
    serde_json::from_str(json).map_err(|error| {
        Problem::new("component_stopped", format!("the component's packet cannot be read: {error}"))
    })
}

/// The error that a packet holds.
pub fn problem_in(packet: &Value) -> Problem {
    let text = |key| packet[key].as_str().unwrap_or_default();
    Problem::new(text("error_code"), text("reason"))
}

impl Row {
    pub fn state(&self) -> &str {
        match &self.presence {
            Some(presence) => &presence.liveness,
            None if self.registered => NOT_RUNNING,
            None => "unregistered",
        }
    }

    /// Its work, or else what it is for.
    pub fn purpose(&self) -> String {
        let Some(work) = &self.work else { return self.about.clone().unwrap_or_default() };
        let title = work.title.as_ref().unwrap_or(&work.todo_id);
        match work.todo_status.as_str() {
            "open" => title.clone(),
            status => format!("[{status}] {title}"),
        }
    }

    pub fn mail(&self) -> String {
        let Messages { waiting, held_reason, unconfirmed } = &self.messages;
        let held =
            held_reason.as_ref().map(|reason| format!("{waiting} waiting: {}", words(reason)));
        let unconfirmed = (*unconfirmed > 0).then(|| format!("{unconfirmed} unconfirmed"));
        held.into_iter().chain(unconfirmed).collect::<Vec<_>>().join(", ")
    }

    fn short_folder(&self) -> String {
        let folder = Path::new(self.folder.as_deref().unwrap_or_default());
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        match home.and_then(|home| folder.strip_prefix(home).ok()) {
            Some(rest) => format!("~/{}", rest.display()).trim_end_matches('/').to_owned(),
            None => folder.display().to_string(),
        }
    }
}

impl Listing {
    pub fn parse(packet: &Packet) -> Result<Self, Problem> {
        if packet.ok { parse(&packet.json) } else { Err(problem_in(&parse(&packet.json)?)) }
    }

    pub fn add_branches(&mut self) {
        for row in &mut self.rows {
            row.branch = row.folder.as_deref().and_then(crate::git::branch);
        }
    }

    pub fn has(&self, limitation: &str) -> bool {
        self.limitations.iter().any(|code| code == limitation)
    }

    /// Why the caller may see nothing, if it may not.
    pub fn gap(&self) -> Option<Problem> {
        let gap = &self.scope["gaps"][0];
        Some(Problem::new(gap["kind"].as_str()?, gap["reason"].as_str()?))
    }

    /// The first names on one of the rollup's lists.
    pub fn named(&self, list: &str) -> Vec<&str> {
        self.rollup[list].as_array().into_iter().flatten().filter_map(Value::as_str).collect()
    }

    /// Why the registry in use is not the newest.
    pub fn staleness(&self) -> Option<String> {
        let reason = self.registry["reason"].as_str()?;
        let source = self.registry["source"].as_str().map(|source| format!("{source}: "));
        Some(format!("the last good registry is in use. {}{reason}", source.unwrap_or_default()))
    }

    pub fn text(&self) -> String {
        if let Some(gap) = self.gap() {
            return format!("{}: {}", paint(WARN, safe(&gap.code)), safe(&gap.reason));
        }
        let goal = paint(STRONG, safe(self.goal_id.as_deref().unwrap_or_default()));
        let mut text = format!("{goal}: {}\n", counted(self.registered_agent_count, "agent"));
        if self.rows.is_empty() && self.omitted_row_count == 0 {
            return text + "Start one with `peerage run --register NAME -- COMMAND`.";
        }
        let has_branches = self.rows.iter().any(|row| row.branch.is_some());
        let mut headings = vec!["AGENT", "KIND", "STATE", "WORK", "FOLDER", "BRANCH", "MESSAGES"];
        headings.retain(|heading| has_branches || *heading != "BRANCH");
        let mut table = Table::new(&headings, &[3, 4]);
        for row in &self.rows {
            let state = match row.state() {
                NOT_RUNNING if self.has("presence_provider_unavailable") => "not seen",
                state => state,
            };
            let mut cells = vec![
                Cell::new(&row.agent_id, STRONG),
                Cell::new(row.kind.as_deref().unwrap_or("-"), PLAIN),
                Cell::new(
                    format!("{state}{}", if row.draft { " (draft)" } else { "" }),
                    style_of(state),
                ),
                Cell::new(row.purpose(), PLAIN),
                Cell::new(row.short_folder(), FAINT),
            ];
            cells.extend(
                has_branches.then(|| Cell::new(row.branch.as_deref().unwrap_or_default(), FAINT)),
            );
            cells.push(Cell::new(row.mail(), WARN));
            table.push(cells);
        }
        text += &table.render();
        self.notes().iter().fold(text, |text, note| text + &paint(WARN, safe(note)) + "\n")
    }

    fn notes(&self) -> Vec<String> {
        let list = |key: &str, label: &str| {
            let names = self.named(key);
            let more = self.rollup["counts"][key].as_u64()? > names.len() as u64;
            let names = names.join(", ") + if more { " and more" } else { "" };
            (!names.is_empty()).then(|| format!("{label}: {names}"))
        };
        let limited = |code, note: &str| self.has(code).then(|| note.to_owned());
        let next = self.next_cursor.as_ref().map(|cursor| {
            let omitted = counted(self.omitted_row_count, "row");
            format!("{omitted} not shown: go on with --cursor {cursor}, or raise --limit")
        });
        let notes = [
            next,
            list("needs_decision", "needs a decision"),
            list("stale_claims", "stale claims"),
            limited("messaging_paused", "messaging is paused: `peerage messages resume` ends that"),
            limited(
                "presence_coverage_partial",
                "a provider does not answer: see `peerage doctor`",
            ),
            self.staleness(),
        ];
        notes.into_iter().flatten().collect()
    }
}
