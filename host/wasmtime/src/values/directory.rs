//! The value types of `wit/directory.wit`.

use serde::{Deserialize, Serialize};
use wasmtime::component::{ComponentType, Lift, Lower};

use super::Presence;

/// Which rows to list (D4).
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct Page {
    /// The `next_cursor` of the page before.
    pub cursor: Option<String>,
    /// At most this many rows, from 1 to 1,000. The default is 24.
    pub size: Option<u32>,
}

/// The answer to a listing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Packet {
    /// The packet's own `ok`. A scope gap is a packet with `ok: true` and no rows (A3).
    pub ok: bool,
    /// A `peer_agent_directory_v0` document (D7).
    pub json: String,
}

/// Whether one provider answered.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct ProviderStatus {
    pub name: String,
    pub reachable: bool,
}

/// The presence of one agent of the goal that is listed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower)]
#[component(record)]
pub struct Sighting {
    pub agent: String,
    pub presence: Presence,
}

/// Presence that the host gathered by itself. A sighting never makes a row (D3).
#[derive(
    Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ComponentType, Lift, Lower,
)]
#[component(record)]
pub struct PresenceReport {
    pub providers: Vec<ProviderStatus>,
    pub sightings: Vec<Sighting>,
}
