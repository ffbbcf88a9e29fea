//! What a packet says beyond the snapshot: presence and deliveries. None of it makes a row (D3).

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::registry::names;
use crate::wit::{ExitStatus, Liveness, Presence, PresenceReport, ProviderStatus};

/// A sighting older than this says nothing of the present (P3).
const PRESENCE_LIFE_MS: i64 = 10_000;

/// The running side of a goal.
pub trait Live {
    /// The providers that this goal's presence comes from.
    fn providers(&self, goal: &str) -> Vec<ProviderStatus>;
    fn row(&self, goal: &str, agent: &str) -> LiveRow;
    fn stalled(&self, goal: &str) -> Vec<Stalled>;
    fn held(&self, goal: &str) -> Vec<Held>;
    fn paused(&self) -> bool;
    /// The names under which a host reported sightings of its own.
    fn reported_names(&self) -> Vec<&str> {
        Vec::new()
    }
}

/// The running side of one agent. Other nodes are sent this: a field is only ever added.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveRow {
    pub presence: Option<Presence>,
    pub kind: Option<String>,
    pub folder: Option<String>,
    /// A person's unsent text is in its input.
    pub draft: bool,
    pub waiting: u32,
    pub held_reason: Option<String>,
    /// Messages that were written with no sign of a turn after them.
    pub unconfirmed: u32,
    /// Since when it has been in its state.
    pub state_since_ms: Option<i64>,
    /// What its dialog asks.
    pub dialog: Option<String>,
    #[serde(skip)]
    pub request: Option<Asked>,
    pub stopped: Option<Stopped>,
    /// In a goal with a link, the node that it runs on or last ran on.
    #[serde(skip)]
    pub machine: Option<String>,
    /// That node is not this one.
    #[serde(skip)]
    pub is_remote: bool,
    /// The other nodes that it was started on too.
    #[serde(skip)]
    pub also_on: Vec<String>,
}

impl LiveRow {
    /// Only the operator reads others' messages (A1).
    #[must_use]
    pub(crate) fn for_peers(self) -> Self {
        Self { request: None, ..self }
    }
}

/// The request that an agent works on.
#[derive(Clone, Debug)]
pub struct Asked {
    pub message_id: String,
    pub from: String,
    pub text: String,
}

/// How an agent's last process ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stopped {
    pub at_ms: i64,
    pub status: Option<ExitStatus>,
    pub how: String,
    pub is_crash: bool,
    pub kind: Option<String>,
    pub folder: Option<String>,
}

/// A message that was written and is not known to have been taken up.
#[derive(Clone, Debug)]
pub struct Stalled {
    pub agent: String,
    pub message_id: String,
    pub state: &'static str,
}

/// An agent whose messages cannot go out yet.
#[derive(Clone, Debug)]
pub struct Held {
    pub agent: String,
    pub waiting: u32,
    pub reason: String,
}

/// Presence that a host gathered by itself; it knows of no messages.
#[derive(Default)]
pub(super) struct Reported<'a> {
    providers: Vec<ProviderStatus>,
    newest: FxHashMap<Cow<'a, str>, &'a Presence>,
}

impl<'a> Reported<'a> {
    pub fn new(report: &'a PresenceReport) -> Self {
        let mut reported = Self { providers: report.providers.clone(), ..Self::default() };
        let mut named: FxHashSet<_> = report.providers.iter().map(|it| &it.name).collect();
        for sighting in &report.sightings {
            let seen = &sighting.presence;
            let written = Cow::from(sighting.agent.trim());
            let agent = names::agent_id(written.clone()).unwrap_or(written);
            let kept = reported.newest.entry(agent).or_insert(seen);
            if seen.observed_at_ms > kept.observed_at_ms {
                *kept = seen;
            }
            if named.insert(&seen.provider) {
                let name = seen.provider.clone();
                reported.providers.push(ProviderStatus { name, reachable: true });
            }
        }
        reported
    }
}

impl Live for Reported<'_> {
    fn providers(&self, _goal: &str) -> Vec<ProviderStatus> {
        self.providers.clone()
    }

    fn row(&self, _goal: &str, agent: &str) -> LiveRow {
        let mut presence = self.newest.get(agent).map(|&presence| presence.clone());
        if let Some(seen) = presence.as_mut().filter(|seen| is_down(&self.providers, seen)) {
            seen.liveness = Liveness::Unreachable;
        }
        LiveRow { presence, ..LiveRow::default() }
    }

    fn stalled(&self, _goal: &str) -> Vec<Stalled> {
        Vec::new()
    }

    fn held(&self, _goal: &str) -> Vec<Held> {
        Vec::new()
    }

    fn paused(&self) -> bool {
        false
    }

    fn reported_names(&self) -> Vec<&str> {
        self.newest.keys().map(|name| &**name).collect()
    }
}

fn is_down(providers: &[ProviderStatus], seen: &Presence) -> bool {
    providers.iter().any(|provider| !provider.reachable && provider.name == seen.provider)
}

/// P3: a sighting that cannot speak for the present becomes `unknown`, and every gap is named.
pub(super) fn age(seen: &mut Presence, providers: &[ProviderStatus], wall_ms: i64) {
    let unreachable = seen.liveness == Liveness::Unreachable;
    let gap = if unreachable && is_down(providers, seen) {
        // That the provider does not answer is known now, however old the last sighting is.
        "provider_unreachable"
    } else if wall_ms.saturating_sub(seen.observed_at_ms) > PRESENCE_LIFE_MS {
        seen.liveness = Liveness::Unknown;
        "presence_stale"
    } else if seen.observed_at_ms.div_euclid(1000) > wall_ms.div_euclid(1000) {
        seen.liveness = Liveness::Unknown;
        "presence_from_future"
    } else if seen.liveness == Liveness::Unknown && seen.observation_limits.is_empty() {
        "state_not_classified"
    } else {
        return;
    };
    if !seen.observation_limits.iter().any(|limit| limit == gap) {
        seen.observation_limits.push(gap.to_owned());
    }
}
