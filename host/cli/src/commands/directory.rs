//! `directory`, from the daemon or from one snapshot.

use std::path::Path;

use jiff::Timestamp;
use peerage_host::{
    Caller, Liveness, Packet, Page, Presence, PresenceReport, Problem, ProviderStatus, Request,
    Sighting,
};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::arguments::{Directory, Format};
use crate::client::Client;
use crate::listings::listing_of;
use crate::report::{Exit, Report};
use crate::show::listing::{self, Listing};
use crate::show::refusal;
use crate::{call, files, git, show};

/// docs/commands.md describes the file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PresenceFile {
    version: Option<u32>,
    #[serde(default)]
    providers: Vec<ProviderStatus>,
    #[serde(default)]
    sightings: Vec<Seen>,
}

#[derive(Deserialize)]
struct Seen {
    agent_id: String,
    provider: String,
    #[serde(default)]
    provider_session_ref: String,
    liveness: Liveness,
    observed_at: String,
    basis: Option<String>,
    #[serde(default)]
    observation_limits: Vec<String>,
}

pub fn list(client: &Client, options: Directory, format: Format) -> Result<Report, Problem> {
    let page = Page { cursor: options.cursor.clone(), size: options.limit };
    let packet = match &options.registry {
        Some(registry) => of_snapshot(client, registry, &page, &options),
        None => call!(client, Request::Directory { page } => Packet),
    };
    if format == Format::Text {
        let text = match Listing::parse(&packet?) {
            Err(problem) if problem.code == "goal_ambiguous" && options.may_list_all() => {
                let goals = client.caller_info()?.goals;
                let text =
                    |goal: &String| Ok(listing_of(&client.for_goal(goal), options.limit)?.text());
                goals.iter().map(text).collect::<Result<Vec<_>, Problem>>()?.join("\n")
            }
            listing => listing?.text(),
        };
        return Ok(Report { text, ..Report::default() });
    }
    let (mut document, ok): (Value, _) = match packet {
        Ok(packet) => (listing::parse(&packet.json)?, packet.ok),
        Err(problem) => {
            let frame =
                json!({"schema_version": "peer_agent_directory_v0", "goal_id": client.caller.goal});
            (show::merged(refusal(&problem), frame), false)
        }
    };
    for row in document.get_mut("rows").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(folder) = row["folder"].as_str().filter(|_| row["remote"] != true) {
            row["branch"] = git::branch(folder).into();
        }
    }
    Ok(Report {
        document,
        exit: if ok { Exit::Answered } else { Exit::Failed },
        ..Report::default()
    })
}

fn of_snapshot(
    client: &Client,
    registry: &Path,
    page: &Page,
    options: &Directory,
) -> Result<Packet, Problem> {
    let snapshot = files::read_start(registry, files::SNAPSHOT_BYTES)?;
    let presence = options.presence.as_deref().map(read_presence).transpose()?;
    let now = options.now.unwrap_or_else(Timestamp::now).as_millisecond();
    let mut peerage = super::local()?;
    let loaded = peerage.load(&files::name(registry), &snapshot, None, now);
    loaded.map_err(|error| files::located(registry, error))?;
    let caller = client.caller.clone();
    let caller = Caller { acting_as: caller.acting_as, goal: caller.goal, ..Caller::operator() };
    Ok(peerage.directory(&caller, page, presence.as_ref(), now)?)
}

fn read_presence(path: &Path) -> Result<PresenceReport, Problem> {
    let file: PresenceFile = files::read_json(path, "an object of `providers` and `sightings`")?;
    if file.version.is_some_and(|version| version != 1) {
        return Err(files::invalid(path, "this peerage reads version 1 only; upgrade it"));
    }
    let sighting = |seen: Seen| {
        let at: Timestamp = seen.observed_at.trim().parse().map_err(|_| {
            let advice = "write the year first and give a zone: 2026-03-10T12:00:00Z";
            files::invalid(path, &format!("{:?} is not a clear time; {advice}", seen.observed_at))
        })?;
        let presence = Presence {
            provider: seen.provider,
            provider_session_ref: seen.provider_session_ref,
            liveness: seen.liveness,
            observed_at_ms: at.as_millisecond(),
            basis: seen.basis.unwrap_or_else(|| "provider".into()),
            observation_limits: seen.observation_limits,
        };
        Ok(Sighting { agent: seen.agent_id, presence })
    };
    let sightings = file.sightings.into_iter().map(sighting).collect::<Result<_, Problem>>()?;
    Ok(PresenceReport { providers: file.providers, sightings })
}
