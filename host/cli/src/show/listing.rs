//! A directory packet, for people.

use jiff::Timestamp;
use peerage_host::{Address, Packet, Problem};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Cell, FAINT, PLAIN, STRONG, Table, WARN, age, counted, paint, safe, short_folder, style_of,
    words,
};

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
    /// The packet's.
    pub goal_id: String,
    pub agent_id: String,
    pub registered: bool,
    pub about: Option<String>,
    pub work: Option<Work>,
    pub kind: Option<String>,
    /// Where it runs or last ran, on a goal that has a link.
    pub machine: Option<String>,
    pub remote: bool,
    /// The other machines on which its name was started too.
    also_on: Vec<String>,
    pub folder: Option<String>,
    pub branch: Option<String>,
    pub presence: Option<Presence>,
    pub observation_limits: Vec<String>,
    pub draft: bool,
    pub messages: Messages,
    pub state_since: Option<Timestamp>,
    pub dialog: Option<String>,
    pub decision: Option<String>,
    pub request: Option<Asked>,
    pub stopped: Option<Stopped>,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Asked {
    message_id: String,
    from: String,
    text: String,
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Stopped {
    pub at: Option<Timestamp>,
    pub how: String,
    pub crashed: bool,
    exit_code: Option<i32>,
    signal: Option<i32>,
    kind: Option<String>,
    folder: Option<String>,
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
    pub fn address(&self) -> Address {
        Address::new(&self.goal_id, &self.agent_id)
    }

    pub fn machines(&self) -> String {
        self.machine.iter().chain(&self.also_on).cloned().collect::<Vec<_>>().join(", ")
    }

    pub fn state(&self) -> &str {
        match &self.presence {
            Some(presence) => &presence.liveness,
            None if self.registered => NOT_RUNNING,
            None => "unregistered",
        }
    }

    /// Of its process, also after that has ended.
    pub fn last_kind(&self) -> &str {
        let last = self.stopped.as_ref().and_then(|stopped| stopped.kind.as_deref());
        self.kind.as_deref().or(last).unwrap_or("-")
    }

    pub fn has_crashed(&self) -> bool {
        self.stopped.as_ref().is_some_and(|stopped| stopped.crashed)
    }

    /// Its state and for how long it has lasted, and the state whose colour that has.
    pub fn state_in_words(&self) -> (String, &str) {
        let since = self.state_since.or(self.stopped.as_ref().and_then(|stopped| stopped.at));
        let since = since.map(|at| format!(" {}", age(at.as_millisecond()))).unwrap_or_default();
        let text = format!("{}{since}{}", self.state(), if self.draft { " (draft)" } else { "" });
        (text, if self.has_crashed() { "crashed" } else { self.state() })
    }

    /// What a person would want to know first: its dialog, its end, its request, or else its purpose.
    pub fn activity(&self) -> String {
        let purpose = self.purpose();
        let how = self.stopped.as_ref().map(|stopped| match purpose.is_empty() {
            true => stopped.how.clone(),
            false => format!("{}; {purpose}", stopped.how),
        });
        let asked = self.request.as_ref().map(|it| format!("for {}: {}", it.from, it.text));
        self.dialog.clone().or(how).or(asked).unwrap_or(purpose)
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

    fn last_folder(&self) -> String {
        let last = self.stopped.as_ref().and_then(|stopped| stopped.folder.as_deref());
        short_folder(self.folder.as_deref().or(last).unwrap_or_default())
    }
}

impl Listing {
    pub fn parse(packet: &Packet) -> Result<Self, Problem> {
        if !packet.ok {
            return Err(problem_in(&parse(&packet.json)?));
        }
        let mut listing: Self = parse(&packet.json)?;
        for row in &mut listing.rows {
            row.goal_id = listing.goal_id.clone().unwrap_or_default();
            let folder = row.folder.as_deref().filter(|_| !row.remote);
            row.branch = folder.and_then(crate::git::branch);
        }
        Ok(listing)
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
            return text + "Start one with `peerage run --register NAME -- COMMAND`.\n";
        }
        let has_branches = self.rows.iter().any(|row| row.branch.is_some());
        let has_machines = self.rows.iter().any(|row| row.machine.is_some());
        let mut headings =
            vec!["AGENT", "MACHINE", "KIND", "STATE", "WORK", "FOLDER", "BRANCH", "MESSAGES"];
        headings.retain(|heading| has_branches || *heading != "BRANCH");
        headings.retain(|heading| has_machines || *heading != "MACHINE");
        let elastic: &[usize] = if has_machines { &[4, 5, 6] } else { &[3, 4, 5] };
        let mut table = Table::new(&headings, elastic).with_optional(elastic[1]);
        for row in &self.rows {
            let (state, like) = match row.state() {
                NOT_RUNNING if self.has("presence_provider_unavailable") => ("not seen".into(), ""),
                _ => row.state_in_words(),
            };
            let mut cells = vec![
                Cell::new(&row.agent_id, STRONG),
                Cell::new(row.last_kind(), PLAIN),
                Cell::new(state, style_of(like)),
                Cell::new(row.activity(), PLAIN),
                Cell::new(row.last_folder(), FAINT).cut_at_start(),
            ];
            if has_machines {
                cells.insert(1, Cell::new(row.machines(), PLAIN));
            }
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
                "a provider or a machine does not answer: see `peerage doctor`",
            ),
            self.staleness(),
        ];
        notes.into_iter().flatten().chain(self.questions()).collect()
    }

    /// Each question that the table has no room for, once, with those who wait on it.
    fn questions(&self) -> Vec<String> {
        let mut asked: Vec<(&String, Vec<&str>)> = Vec::new();
        for row in &self.rows {
            for question in row.dialog.iter().chain(&row.decision) {
                match asked.iter_mut().find(|(known, _)| *known == question) {
                    Some((_, agents)) => agents.push(&row.agent_id),
                    None => asked.push((question, vec![&row.agent_id])),
                }
            }
        }
        asked
            .iter()
            .map(|(question, agents)| format!("question of {}: {question}", agents.join(", ")))
            .collect()
    }
}
