//! One step of a vector.

use std::collections::BTreeMap;

use peerage_host::Mode;
use serde::Deserialize;
use serde_json::{Map, Value};

/// docs/conformance.md describes each member. They take effect in this order.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct VectorStep {
    pub repeat: u64,
    pub steps: Vec<Value>,
    pub cut: Option<Vec<String>>,
    pub on: Option<String>,
    pub registry: Option<Value>,
    pub source: Option<String>,
    pub declare: Option<Value>,
    pub limits: Option<BTreeMap<String, u64>>,
    pub run: Vec<String>,
    pub terminals: Map<String, Value>,
    pub exit: Map<String, Value>,
    pub store_fails: Option<bool>,
    pub damage: Vec<String>,
    pub wall_jump: i64,
    pub restart: bool,
    #[serde(rename = "as")]
    pub caller: Option<String>,
    pub acting_as: Option<String>,
    pub goal: Option<String>,
    pub send: Option<(String, String)>,
    pub reply: Option<(String, String)>,
    pub mode: Option<Mode>,
    pub key: Option<String>,
    pub again: bool,
    pub call: Option<Vec<Value>>,
    pub name: Option<String>,
    pub cancel: Option<String>,
    pub direct: Option<Vec<Value>>,
    pub advance: u64,
    pub expect: Option<Value>,
    pub answers: Map<String, Value>,
    pub writes: Option<Value>,
    pub pasted: Option<Value>,
    pub handed: Option<Value>,
    pub stored: BTreeMap<String, usize>,
    pub most_commits: Option<u64>,
    pub sleeps: bool,
}
