//! tmux 3.3 and later.

mod client;
mod find;
mod panes;
mod protocol;
mod survey;
mod write;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use peerage_host::{Binding, Declaration, Outcome, Process, ReadOrder, Source, View, WriteOrder};
use serde::{Deserialize, Serialize};

use self::client::Client;
use self::survey::{MAX_PANES, Pane, survey};
use crate::launch::{Placement, Site};
use crate::panes::{NewPane, Occupant};
use crate::process::{self, Status};
use crate::pty::Embedded;
use crate::{Provider, Stroke, direct, foreground, location, text, unreachable};

const NAME: &str = "tmux";
const MAX_LINES: u32 = 2000;

pub(crate) struct Tmux;

/// One life of one pane on one server.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Place {
    #[serde(flatten)]
    client: Client,
    server: Process,
    /// The server's `start_time`.
    server_started: u64,
    pane: String,
    /// The pane's `pane_pid`, which changes when it is respawned.
    first_pid: u32,
    /// The socket of the embedded terminal underneath, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    embedded: Option<PathBuf>,
}

impl Place {
    fn of(binding: &Binding) -> Result<Self, Outcome> {
        let place: Self = location::decode(binding).map_err(|cause| unreachable(binding, cause))?;
        // The id goes into tmux commands.
        if place
            .pane
            .strip_prefix('%')
            .is_none_or(|number| !number.bytes().all(|byte| byte.is_ascii_digit()))
        {
            return Err(unreachable(
                binding,
                "the binding names no tmux pane; bind the agent again",
            ));
        }
        if process::is_alive(binding.process) { Ok(place) } else { Err(Outcome::Gone) }
    }
}

/// An agent, found in its own pane.
struct AgentPane {
    place: Place,
    pane: Pane,
    /// The process on the pane's terminal: the agent, or the `run` that holds an embedded one.
    occupant: Status,
}

impl AgentPane {
    /// The agent is checked after the survey, so that the screen is known to be from its lifetime.
    fn prove(
        binding: &Binding,
        place: Place,
        panes: &HashMap<String, Pane>,
    ) -> Result<Self, Outcome> {
        let agent = crate::occupant(binding, place.embedded.is_some()).ok_or(Outcome::Gone)?;
        let on_its_server = |pane: &&Pane| {
            pane.server_pid == place.server.pid && pane.server_started == place.server_started
        };
        let pane = panes.get(&place.pane).filter(on_its_server);
        match pane {
            Some(pane)
                if !pane.dead
                    && pane.first_pid == place.first_pid
                    && agent.terminal.as_ref() == Some(&pane.terminal) =>
            {
                Ok(Self { place, pane: pane.clone(), occupant: agent })
            }
            None if agent.terminal.is_some() && process::is_alive(place.server) => {
                Err(Outcome::Failed(format!(
                    "the server at {} does not show the pane",
                    place.client.socket.display()
                )))
            }
            _ => Err(Outcome::Gone),
        }
    }

    fn obstacles(&self) -> Vec<String> {
        let of_agent = || {
            let is_off = self.pane.brackets == Some(false);
            direct::obstacle(&self.occupant).or(is_off.then_some(foreground::NO_BRACKETED_PASTE))
        };
        let obstacles = [
            self.place.embedded.is_none().then(of_agent).flatten(),
            self.pane.in_mode.then_some(foreground::COPY_MODE),
            self.pane.input_off.then_some(foreground::INPUT_OFF),
        ];
        obstacles.into_iter().flatten().map(str::to_owned).collect()
    }

    fn stamp(&self) -> String {
        format!("{:x}-{}", text::digest(&self.pane.screen), self.pane.last_key.unwrap_or_default())
    }

    fn look(self, binding: &Binding) -> Outcome {
        match self.place.embedded.clone() {
            Some(socket) => Embedded(&socket).look_inside(binding, self.view()),
            None => Outcome::Seen(self.view()),
        }
    }

    fn view(self) -> View {
        // tmux gives whole seconds, so the key is taken to have come at the end of its second.
        let since = |second: u64| {
            epoch_time(SystemTime::now()).saturating_sub(Duration::from_secs(second + 1))
        };
        View {
            process: self.occupant.process,
            obstacles: self.obstacles(),
            provider_state: None,
            last_key_ms_ago: self.pane.last_key.map(|second| since(second).as_millis() as u64),
            channel_open: false,
            stamp: self.stamp(),
            details: Vec::new(),
            screen: self.pane.screen,
        }
    }
}

fn epoch_time(time: SystemTime) -> Duration {
    time.duration_since(UNIX_EPOCH).unwrap_or_default()
}

fn inspect(binding: &Binding, capture_flags: &str) -> Result<AgentPane, Outcome> {
    let place = Place::of(binding)?;
    let panes = survey(&place.client, &[&place.pane], capture_flags);
    AgentPane::prove(
        binding,
        place,
        &panes.map_err(|error| unreachable(binding, error.to_string()))?,
    )
}

/// Surveys the places with as few calls as tmux allows. They share a server, so one failure stands for all.
fn survey_all(places: &[&Place]) -> Result<HashMap<String, Pane>, String> {
    let mut panes = HashMap::new();
    for batch in places.chunks(MAX_PANES) {
        let ids: Vec<&str> = batch.iter().map(|place| place.pane.as_str()).collect();
        panes.extend(survey(&batch[0].client, &ids, "-e").map_err(|error| error.to_string())?);
    }
    Ok(panes)
}

fn read(order: &ReadOrder) -> Result<Outcome, Outcome> {
    let lines = order.lines.min(MAX_LINES);
    let wants_history = matches!(order.source, Source::Recent | Source::RecentUnwrapped);
    let join = if order.source == Source::RecentUnwrapped { "-J" } else { "" };
    let mut pane = inspect(&order.binding, join)?.pane;
    let mut history = 0;
    // On the alternate screen, the history is the main screen's and has nothing to do with what shows.
    while wants_history
        && pane.screen.alternate == Some(false)
        && history < pane.history_rows.min(MAX_LINES * 8)
    {
        if history > 0 && text::tail(pane.screen.ansi.lines(), lines, false).more {
            break;
        }
        // Joined rows make fewer lines than were asked for, so ask again for more.
        history = (history * 4).max(lines + 1);
        pane = inspect(&order.binding, &format!("{join} -S -{history}"))?.pane;
    }
    let alternate = pane.screen.alternate == Some(true);
    let mut text = text::tail(pane.screen.ansi.lines(), lines, alternate);
    text.more |= wants_history && !alternate && history < pane.history_rows;
    Ok(Outcome::Text(text))
}

impl Provider for Tmux {
    fn declaration(&self) -> Declaration {
        Declaration {
            name: NAME.to_owned(),
            caller_proof: "the pane's terminal is the caller's, and the pane's first process is among its ancestors"
                .to_owned(),
            identifiers: "socket, server pid and start time, pane id and pane pid; all survive a move, a respawn \
                changes the pane pid, and a restarted server uses the pane ids again"
                .to_owned(),
            states: "none of its own: liveness is read from the screen".to_owned(),
            sources: text::ALL_SOURCES.to_vec(),
            max_lines: MAX_LINES,
            writes: true,
            delivery_errors: text::strings(&["gone", "stale", "failed", "uncertain"]),
            survives: "a detach; neither a server restart nor a reboot".to_owned(),
            pinned_waits: true,
            sequence: "none of its own: the component counts the changes that its looks show".to_owned(),
            rollup: None,
            details: Vec::new(),
        }
    }

    fn server(&self, binding: &Binding) -> String {
        let place = location::decode::<Place>(binding);
        place
            .map(|place| format!("{}:{}", place.client.socket.display(), place.server.pid))
            .unwrap_or_default()
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        let places: Vec<_> = bindings.iter().map(Place::of).collect();
        let panes = survey_all(&places.iter().flatten().collect::<Vec<_>>());
        let look = |(binding, place): (&Binding, Result<Place, Outcome>)| {
            let place = place?;
            let panes = panes.as_ref().map_err(|cause| unreachable(binding, cause))?;
            Ok(AgentPane::prove(binding, place, panes)?.look(binding))
        };
        bindings
            .iter()
            .zip(places)
            .map(|pair| look(pair).unwrap_or_else(|outcome| outcome))
            .collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        read(order).unwrap_or_else(|outcome| outcome)
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        write::write(order, Stroke::Paste)
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        write::write(order, Stroke::Enter)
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
        &["TMUX"]
    }

    fn ancestor_of(&self, pid: u32) -> Option<u32> {
        find::server_above(pid).map(|(server, _)| server)
    }

    fn open(&self, pane: &NewPane) -> Result<(), String> {
        panes::open(pane)
    }

    fn focus(&self, occupant: &Occupant) -> Result<Option<u32>, String> {
        panes::focus(occupant)
    }
}
