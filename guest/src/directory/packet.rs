//! The `peer_agent_directory_v0` document (D4 to D7, P4).

use super::json::Json;
use super::live::{Live, LiveRow};
use super::request::{Access, Listing};
use super::{live_row, row};
use crate::redact::plain;
use crate::registry::{Goal, NAMES_LISTED, Registry, Row, Tally};
use crate::scope::NOT_AUTHORIZED;
use crate::wit::{Liveness, Problem, ProviderStatus};

const SCHEMA: &str = r#""schema_version":"peer_agent_directory_v0""#;
const AUTHORITY: &str = r#""authority":{"observation_grants":[],"writes":false,"scheduler":false,"note":"Being listed, or reading this, grants no claim, lease, priority or rank."}"#;

pub fn error(problem: &Problem, goal: Option<&str>) -> String {
    let mut json = Json::new(256);
    json.flag("ok", false);
    json.literal(SCHEMA);
    json.text("error_code", &problem.code);
    json.nullable("goal_id", goal.map(str::trim));
    json.text("reason", &problem.reason);
    if !problem.details.is_empty() {
        json.list("details", &problem.details, |json, detail| {
            json.object("", |json| {
                json.text("name", &detail.name);
                json.text("value", &detail.value);
            });
        });
    }
    json.finish()
}

pub struct Writer<'a> {
    pub registry: &'a Registry,
    pub listing: &'a Listing<'a>,
    pub live: &'a dyn Live,
    /// The reader is the operator as itself, who may see local paths.
    pub for_operator: bool,
    pub wall_ms: i64,
}

impl Writer<'_> {
    pub fn write(&self) -> String {
        let (goal, rows, more) = match self.listing.access {
            Access::Granted { goal, rows, more } => (Some(goal), rows, more),
            Access::Gap { .. } => (None, &[][..], false),
        };
        let providers = goal.map(|goal| self.live.providers(&goal.id)).unwrap_or_default();
        let running =
            |row| goal.map(|goal| live_row(goal, row, self.live, &providers, self.wall_ms));
        let shown = |row: LiveRow| if self.for_operator { row } else { row.for_peers() };
        let running: Vec<LiveRow> = rows.iter().filter_map(running).map(shown).collect();

        let mut json = Json::new(2048 + 768 * rows.len());
        json.flag("ok", true);
        json.literal(SCHEMA);
        json.nullable("goal_id", self.listing.goal_id.as_deref());
        json.time("collected_at", self.wall_ms);
        json.object("scope", |json| self.scope(json));
        json.list("rows", rows.iter().zip(&running), |json, (row, live)| {
            json.object("", |json| row::write(json, row, live, self.now_seconds()));
        });
        json.count("row_count", rows.len());
        json.count("omitted_row_count", goal.map_or(0, |goal| goal.rows.len() - rows.len()));
        if let Some(goal) = goal {
            json.count("registered_agent_count", goal.registered_count);
            if goal.rows.len() > goal.registered_count {
                json.count("diagnostic_agent_count", goal.rows.len() - goal.registered_count);
            }
        }
        json.nullable("cursor", self.listing.cursor.as_deref());
        json.nullable("next_cursor", rows.last().filter(|_| more).map(|row| &*row.id));
        let is_stranger = |name: &&str| goal.is_some_and(|goal| !goal.can_address(name));
        let unmatched = self.live.reported_names().into_iter().filter(is_stranger).count();
        json.object("presence_coverage", |json| coverage(json, &providers, unmatched));
        json.literal(AUTHORITY);
        json.texts("limitations", &self.limitations(goal, rows, &running, &providers, unmatched));
        if let Some(goal) = goal {
            if !rows.is_empty() {
                json.object("rollup", |json| self.rollup(json, goal));
            }
            json.object("registry", |json| self.copy(json, goal));
        }
        json.finish()
    }

    fn now_seconds(&self) -> i64 {
        self.wall_ms.div_euclid(1000)
    }

    fn trouble(&self, goal: &Goal) -> Option<&Problem> {
        self.registry.trouble(&self.registry.loaded(&goal.id)?.source)
    }

    fn scope(&self, json: &mut Json) {
        let caller_id = self.listing.caller_id.as_deref();
        json.literal(r#""mode":"goal_registered_agents""#);
        json.nullable("caller_agent_id", caller_id);
        json.text("caller_membership", self.listing.membership);
        json.literal(r#""scope_basis":"goal_registry""#);
        let gap = match &self.listing.access {
            Access::Gap { detail, reason, .. } => Some((detail, reason)),
            Access::Granted { .. } => None,
        };
        json.list("gaps", gap, |json, (detail, reason)| {
            json.object("", |json| {
                json.text("kind", NOT_AUTHORIZED);
                json.text("detail", detail);
                json.nullable("caller_agent_id", caller_id);
                json.text("reason", reason);
            });
        });
    }

    /// LoopX's codes in LoopX's order, then ours.
    fn limitations(
        &self,
        goal: Option<&Goal>,
        rows: &[Row],
        running: &[LiveRow],
        providers: &[ProviderStatus],
        unmatched_sightings: usize,
    ) -> Vec<&'static str> {
        let of_goal = |test: &dyn Fn(&Goal) -> bool| goal.is_some_and(test);
        let of_row = |test: fn(&Row) -> bool| rows.iter().any(test);
        let leases_known = match self.listing.access {
            Access::Granted { goal, .. } => goal.leases_known && !of_row(|row| !row.lease_known),
            Access::Gap { leases_known, .. } => leases_known,
        };
        let mut sightings = running.iter().filter_map(|row| row.presence.as_ref());
        let limitations = [
            ("presence_provider_unavailable", providers.is_empty()),
            ("presence_is_advisory", true),
            ("lease_state_not_projected", !leases_known),
            ("caller_identity_not_supplied", self.for_operator),
            ("rows_truncated_at_cap", of_goal(&|goal| goal.rows.len() > rows.len())),
            ("route_candidate_withheld", of_row(|row| row.routes.withheld > 0)),
            (
                "route_candidates_truncated",
                of_row(|row| row.routes.count > row.routes.withheld + row.routes.shown.len()),
            ),
            ("work_state_unavailable", of_goal(&|goal| !goal.work_known)),
            ("presence_coverage_partial", providers.iter().any(|provider| !provider.reachable)),
            ("presence_sighting_unmatched", unmatched_sightings > 0),
            ("liveness_unknown", sightings.any(|seen| seen.liveness == Liveness::Unknown)),
            (
                "reserved_name_not_addressable",
                of_row(|row| row.registered && !row.is_addressable()),
            ),
            ("registry_stale", of_goal(&|goal| self.trouble(goal).is_some())),
            ("messaging_paused", goal.is_some() && self.live.paused()),
            ("agent_started_twice", running.iter().any(|row| !row.also_on.is_empty())),
        ];
        limitations.iter().filter(|(_, applies)| *applies).map(|&(code, _)| code).collect()
    }

    fn rollup(&self, json: &mut Json, goal: &Goal) {
        let lists: [(&str, Tally); 3] = [
            ("needs_decision", goal.rollup.needs_decision),
            ("stale_claims", goal.rollup.stale_claims(self.now_seconds())),
            ("without_claim", goal.rollup.without_claim),
        ];
        let (stalled, held) = (self.live.stalled(&goal.id), self.live.held(&goal.id));
        json.literal(r#""basis":"typed_work_state_only","assigns_work":false"#);
        for (name, tally) in &lists {
            json.list(name, tally.first_rows(), |json, index| json.text("", &goal.rows[index].id));
        }
        json.list("stalled_deliveries", stalled.iter().take(NAMES_LISTED), |json, stalled| {
            json.object("", |json| {
                json.text("agent_id", &stalled.agent);
                json.text("message_id", &stalled.message_id);
                json.text("state", stalled.state);
            });
        });
        json.list("held_deliveries", held.iter().take(NAMES_LISTED), |json, held| {
            json.object("", |json| {
                json.text("agent_id", &held.agent);
                json.count("waiting", held.waiting as usize);
                json.text("reason", &held.reason);
            });
        });
        json.object("counts", |json| {
            for (name, tally) in &lists {
                json.count(name, tally.count);
            }
            json.count("stalled_deliveries", stalled.len());
            json.count("held_deliveries", held.len());
        });
    }

    /// How old the snapshot in use is, and why a newer one is not.
    fn copy(&self, json: &mut Json, goal: &Goal) {
        let Some(loaded) = self.registry.loaded(&goal.id) else { return };
        let age_seconds = self.wall_ms.saturating_sub(loaded.at_ms) / 1000;
        let trouble = self.trouble(goal);
        json.time("loaded_at", loaded.at_ms);
        json.count("age_seconds", age_seconds.clamp(0, i32::MAX.into()) as usize);
        json.flag("stale", trouble.is_some());
        let Some(trouble) = trouble else { return };
        json.text("error_code", &trouble.code);
        if self.for_operator {
            json.text("source", &plain(&loaded.source));
            json.text("reason", &plain(&trouble.reason));
        } else {
            // The cause can quote the file or name a path, neither of which is a peer's to see.
            let reason = "the registry's newest copy could not be used, so this is the last good \
                          one; the operator's `peerage ls` says why";
            json.text("reason", reason);
        }
    }
}

fn coverage(json: &mut Json, providers: &[ProviderStatus], unmatched_sightings: usize) {
    let (state, note) = if providers.is_empty() {
        ("unavailable", "No provider reports presence, so any agent here may be running unseen.")
    } else if providers.iter().all(|provider| provider.reachable) {
        ("complete", "Every provider answered: an agent with no presence is not running in one.")
    } else {
        ("partial", "A provider did not answer, so its agents cannot be seen and may be running.")
    };
    let provider = match providers {
        [] => None,
        [only] => Some(plain(&only.name)),
        _ => Some("multiple".to_owned()),
    };
    json.nullable("provider", provider.as_deref());
    json.text("state", state);
    json.list("providers", providers, |json, provider| {
        json.object("", |json| {
            json.text("name", &plain(&provider.name));
            json.flag("reachable", provider.reachable);
        });
    });
    if unmatched_sightings > 0 {
        json.count("unmatched_sighting_count", unmatched_sightings);
    }
    json.text("note", note);
}
