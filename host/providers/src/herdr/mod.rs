//! Herdr, over its socket.

mod api;
mod find;
mod panes;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use peerage_host::{
    Binding, Declaration, Detail, Outcome, ReadOrder, Screen, Source, View, WriteOrder,
};
use serde::{Deserialize, Serialize};

use self::api::{Agent, Api, Pane, Scroll};
use self::write::write;
use crate::launch::{Placement, Site};
use crate::panes::{NewPane, Occupant};
use crate::process::{self, Status};
use crate::pty::Embedded;
use crate::{Provider, Stroke, direct, foreground, location, text, unreachable};

const NAME: &str = "herdr";
const MAX_LINES: u32 = 1000;

pub(crate) struct Herdr;

/// A pane's id changes when it moves, and comes back after a restart. Its terminal's id does neither.
#[derive(Debug, Serialize, Deserialize)]
struct Place {
    socket: PathBuf,
    terminal_id: String,
    /// The socket of the embedded terminal underneath, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    embedded: Option<PathBuf>,
}

/// What one server says of all its panes.
struct Survey {
    socket: PathBuf,
    panes: Vec<Pane>,
    agents: Vec<Agent>,
}

impl Survey {
    fn of(binding: &Binding) -> Result<Self, String> {
        let Place { socket, .. } = location::decode(binding)?;
        let panes = Api(&socket).panes().map_err(|error| error.to_string())?;
        // Without its sequence, a write is still checked against the screen.
        Ok(Self { agents: Api(&socket).agents().unwrap_or_default(), socket, panes })
    }

    fn find(&self, binding: &Binding) -> Result<(&Pane, Scroll), Outcome> {
        let Place { terminal_id, embedded, .. } =
            location::decode(binding).map_err(Outcome::Failed)?;
        let occupant = crate::occupant(binding, embedded.is_some());
        let pane = self
            .with_id(&terminal_id)
            .or_else(|| self.handed_over(&terminal_id, occupant.as_ref()?));
        let pane = pane.ok_or_else(|| match occupant {
            Some(Status { terminal: Some(_), .. }) => {
                Outcome::Failed("Herdr does not show the pane".into())
            }
            _ => Outcome::Gone,
        })?;
        Ok((
            pane,
            pane.scroll.ok_or_else(|| unreachable(binding, "Herdr gives no size for the pane"))?,
        ))
    }

    fn with_id(&self, terminal_id: &str) -> Option<&Pane> {
        self.panes.iter().find(|pane| pane.terminal_id == terminal_id)
    }

    /// `herdr update --handoff` keeps every process and terminal, and gives the terminals new ids.
    fn handed_over(&self, old_id: &str, occupant: &Status) -> Option<&Pane> {
        static NEW_IDS: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
        let new_ids = || NEW_IDS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(pane) = new_ids().get(old_id).and_then(|id| self.with_id(id)) {
            return Some(pane);
        }
        let (terminal, pid) = (occupant.terminal.as_deref()?, occupant.process.pid);
        let pane =
            self.panes.iter().find(|it| find::holds(Api(&self.socket), it, terminal, pid))?;
        new_ids().insert(old_id.to_owned(), pane.terminal_id.clone());
        Some(pane)
    }

    /// What Herdr shows. An embedded terminal underneath has yet to add its part.
    fn look(&self, binding: &Binding) -> Result<(&Pane, View), Outcome> {
        let (pane, scroll) = self.find(binding)?;
        // `visible` would follow a person's scrolling, and `detection` has no styles.
        let read = Api(&self.socket).read(pane, "recent", scroll.viewport_rows.into());
        let ansi = read
            .map_err(|error| unreachable(binding, error.to_string()))?
            .text
            .replace("\r\n", "\n");
        // Checked after the read, so that the screen is known to be from the agent's lifetime.
        let is_embedded = embedded(binding).is_some();
        let agent = crate::occupant(binding, is_embedded).ok_or(Outcome::Gone)?;
        let columns = agent.tty().and_then(|tty| tty.columns()).ok_or(Outcome::Gone)?;
        let screen = Screen {
            columns,
            rows: scroll.viewport_rows,
            ansi: ansi.strip_suffix('\n').unwrap_or(&ansi).to_owned(),
            cursor: None,
            title: pane.terminal_title.clone().unwrap_or_default(),
            alternate: None,
        };
        let obstacles = [
            (!is_embedded).then(|| direct::obstacle(&agent)).flatten(),
            (scroll.offset_from_bottom > 0).then_some(foreground::COPY_MODE),
        ];
        let obstacles = obstacles.into_iter().flatten().map(str::to_owned).collect();
        let known = self.agents.iter().find(|agent| agent.terminal_id == pane.terminal_id);
        let sequence = known.and_then(|agent| agent.state_change_seq).map(|it| it.to_string());
        // Herdr, too, only reads the screen, and takes a quoted dialog for a real one.
        let guess = pane.agent.as_ref().map(|_| pane.agent_status.clone());
        let view = View {
            process: agent.process,
            obstacles,
            provider_state: None,
            last_key_ms_ago: None,
            channel_open: false,
            stamp: format!(
                "{:x}-{}",
                text::digest(&screen),
                sequence.as_deref().unwrap_or_default()
            ),
            details: [("sequence", sequence), ("provider_guess", guess)]
                .into_iter()
                .filter_map(|(name, value)| Some(Detail { name: name.into(), value: value? }))
                .collect(),
            screen,
        };
        Ok((pane, view))
    }
}

fn embedded(binding: &Binding) -> Option<PathBuf> {
    location::decode::<Place>(binding).ok()?.embedded
}

fn survey(binding: &Binding) -> Result<Survey, Outcome> {
    Survey::of(binding).map_err(|cause| unreachable(binding, cause))
}

fn read(order: &ReadOrder) -> Result<Outcome, Outcome> {
    let survey = survey(&order.binding)?;
    let (pane, scroll) = survey.find(&order.binding)?;
    // Herdr does not tell when the alternate screen is on, and then has no history to add.
    let inner = embedded(&order.binding).map(|socket| Embedded(&socket).read(order));
    if let Some(Outcome::Text(text)) = inner
        && text.alternate
    {
        return Ok(Outcome::Text(text));
    }
    let (source, history) = match order.source {
        Source::Visible => ("visible", 0),
        Source::Detection => ("detection", 0),
        Source::Recent => ("recent", scroll.max_offset_from_bottom),
        Source::RecentUnwrapped => ("recent_unwrapped", scroll.max_offset_from_bottom),
    };
    // Blank rows count against `lines`. Asking for more than a pane has could make Herdr scroll it.
    let rows = u32::from(scroll.viewport_rows) + history.min(order.lines);
    let read = Api(&survey.socket).read(pane, source, rows.min(MAX_LINES));
    let read = read.map_err(|error| unreachable(&order.binding, error.to_string()))?;
    process::status_of(order.binding.process).ok_or(Outcome::Gone)?;
    let mut text = text::tail(text::unstyled(&read.text).lines(), order.lines, false);
    text.more |= read.truncated && history > 0;
    if source.starts_with("recent") && history == 0 {
        text.limits.push("history_may_be_missing".to_owned());
    }
    Ok(Outcome::Text(text))
}

impl Provider for Herdr {
    fn declaration(&self) -> Declaration {
        Declaration {
            name: NAME.to_owned(),
            caller_proof: "the pane's first process is among the caller's ancestors, on the same \
                terminal; HERDR_PANE_ID is only a hint"
                .to_owned(),
            identifiers:
                "the terminal id, with the agent's pid and start time; it survives a move, \
                and is new after a restart, which uses the pane ids again"
                    .to_owned(),
            states:
                "idle, working, blocked, done and unknown, by the same names; they can only make \
                the reading of the screen more careful"
                    .to_owned(),
            sources: text::ALL_SOURCES.to_vec(),
            max_lines: MAX_LINES,
            writes: true,
            delivery_errors: text::strings(&["gone", "stale", "failed", "uncertain"]),
            survives: "a detach, a move and a handoff; neither a server restart nor a reboot".to_owned(),
            pinned_waits: true,
            sequence:
                "`state_change_seq` guards each write through Herdr; waits count the changes that looks show"
                    .to_owned(),
            rollup: None,
            details: Vec::new(),
        }
    }

    fn server(&self, binding: &Binding) -> String {
        location::decode(binding)
            .map(|it: Place| it.socket.display().to_string())
            .unwrap_or_default()
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        let Some(survey) = bindings.first().map(Survey::of) else { return Vec::new() };
        let look = |binding| match &survey {
            Ok(survey) => match (survey.look(binding), embedded(binding)) {
                (Ok((_, view)), Some(socket)) => Embedded(&socket).look_inside(binding, view),
                (Ok((_, view)), None) => Outcome::Seen(view),
                (Err(outcome), _) => outcome,
            },
            Err(cause) => unreachable(binding, cause),
        };
        bindings.iter().map(look).collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        read(order).unwrap_or_else(|outcome| outcome)
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        write(order, Stroke::Paste).unwrap_or_else(|outcome| outcome)
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        write(order, Stroke::Enter).unwrap_or_else(|outcome| outcome)
    }

    fn before_launch(&self, kind: &str) {
        find::name_agent(kind);
    }

    fn detect(&self, terminal: &Path, embedded: Option<&Path>) -> Option<Site> {
        find::enclosing(terminal, embedded)
    }

    fn locate(
        &self,
        target: &str,
        socket: Option<&Path>,
        is_agent: &dyn Fn(&[String]) -> bool,
    ) -> Result<Placement, String> {
        find::locate(target, socket, is_agent)
    }

    fn variables(&self) -> &'static [&'static str] {
        &["HERDR_"]
    }

    fn ancestor_of(&self, pid: u32) -> Option<u32> {
        panes::around(pid).map(|found| found.first)
    }

    fn open(&self, pane: &NewPane) -> Result<(), String> {
        panes::open(pane)
    }

    fn focus(&self, occupant: &Occupant) -> Result<Option<u32>, String> {
        panes::focus(occupant).map(|()| None)
    }
}
