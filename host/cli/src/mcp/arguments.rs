//! Each tool's arguments, from which its schema is derived.

use std::sync::Arc;

use clap::ValueEnum;
use peerage_host::{Mode, Problem};
use rmcp::model::JsonObject;
use rmcp::schemars::generate::SchemaSettings;
use rmcp::schemars::transform::RecursiveTransform;
use rmcp::schemars::{self, JsonSchema, Schema};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

/// An attempt to name the sender is refused, so that no model believes that it worked.
const SENDER_NAMES: [&str; 12] = [
    "from",
    "from_agent",
    "from_goal_id",
    "sender",
    "sender_id",
    "as",
    "acting_as",
    "agent_id",
    "caller",
    "on_behalf_of",
    "by_operator",
    "source",
];
/// What clients add to every tool's arguments for their own use.
const ADDED_BY_CLIENTS: [&str; 1] = ["wait_for_previous"];

#[derive(Deserialize, JsonSchema)]
pub struct ListAgents {
    pub goal: Option<String>,
    pub cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Observe {
    #[serde(alias = "agent")]
    pub target: String,
    pub lines: Option<u32>,
    #[schemars(extend("enum" = ["visible", "recent", "recent-unwrapped", "detection"]))]
    pub source: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Transcript {
    #[serde(alias = "agent")]
    pub target: String,
    pub turns: Option<u32>,
    pub offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Ask {
    /// One name, or several as a,b
    #[serde(alias = "agent", alias = "to", alias = "targets", deserialize_with = "names")]
    pub target: String,
    #[serde(alias = "text", alias = "question")]
    pub message: String,
    /// follow_up also waits behind a dialog; steer enters a running turn
    #[schemars(with = "Option<String>", extend("enum" = [Mode::Auto, Mode::FollowUp, Mode::Steer]))]
    pub mode: Option<Mode>,
    /// 0 returns at once
    pub timeout_seconds: Option<f64>,
    /// A retry with the same key asks nothing new
    pub key: Option<String>,
    /// Repeat an open request on purpose
    pub again: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Collect {
    #[serde(alias = "message_id", alias = "ids", alias = "id", deserialize_with = "ids")]
    pub message_ids: Vec<String>,
    /// Return once one has ended
    pub any: Option<bool>,
    pub timeout_seconds: Option<f64>,
    /// An answer's next_offset
    pub offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Cancel {
    #[serde(alias = "id")]
    pub message_id: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct Message {
    #[serde(alias = "agent", alias = "to", alias = "targets", deserialize_with = "names")]
    pub target: String,
    #[serde(alias = "text")]
    pub message: String,
    #[schemars(with = "Option<String>", extend("enum" = [Mode::Auto, Mode::FollowUp, Mode::Steer]))]
    pub mode: Option<Mode>,
    /// A retry with the same key sends nothing
    pub key: Option<String>,
    /// Repeat the same text on purpose
    pub again: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Reply {
    #[serde(alias = "id")]
    pub message_id: String,
    #[serde(alias = "text")]
    pub message: String,
    /// A retry with the same key sends nothing
    pub key: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Wait {
    #[serde(alias = "agent")]
    pub target: Option<String>,
    #[schemars(extend("enum" = ["idle", "working", "blocked"]))]
    pub until: Option<String>,
    pub message_id: Option<String>,
    pub timeout_seconds: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Inbox {}

/// Models write a list as an array or with commas, whatever the schema says.
fn names<'de, D: Deserializer<'de>>(given: D) -> Result<String, D::Error> {
    match Value::deserialize(given)? {
        Value::Array(names) => {
            let names = Vec::<String>::deserialize(Value::Array(names)).map_err(Error::custom)?;
            Ok(names.join(",") + ",")
        }
        name => String::deserialize(name).map_err(Error::custom),
    }
}

fn ids<'de, D: Deserializer<'de>>(given: D) -> Result<Vec<String>, D::Error> {
    let ids = names(given)?;
    Ok(ids.split([',', ' ']).filter(|id| !id.is_empty()).map(str::to_owned).collect())
}

/// A schema in the subset that every model's API takes: one type for each member, and no formats.
pub fn schema<T: JsonSchema>() -> Arc<JsonObject> {
    let simplify = RecursiveTransform(|schema: &mut Schema| {
        if let Some(Value::Array(types)) = schema.get("type") {
            schema.insert("type".into(), types.first().cloned().unwrap_or_default());
        }
        for keyword in ["title", "format", "minimum"] {
            schema.remove(keyword);
        }
    });
    let settings =
        SchemaSettings::default().with(|it| it.meta_schema = None).with_transform(simplify);
    let mut schema = settings.into_generator().into_root_schema_for::<T>().ensure_object().clone();
    schema.entry("properties").or_insert(JsonObject::new().into());
    schema.entry("required").or_insert(Value::Array(Vec::new()));
    Arc::new(schema)
}

/// A tool's arguments, and the names of those that it does not have.
pub fn parse<T: DeserializeOwned>(mut given: JsonObject) -> Result<(T, Vec<String>), Problem> {
    #[derive(Deserialize)]
    struct Split<T> {
        #[serde(flatten)]
        known: T,
        #[serde(flatten)]
        others: JsonObject,
    }
    // Some models fill every optional argument with an empty text.
    given.retain(|key, value| {
        (*value != "" || key == "message") && !ADDED_BY_CLIENTS.contains(&key.as_str())
    });
    let Split { known, others } = serde_json::from_value(given.into()).map_err(invalid)?;
    let names_sender =
        |key: &&String| SENDER_NAMES.contains(&key.to_lowercase().replace('-', "_").as_str());
    if let Some(key) = others.keys().find(names_sender) {
        return Err(invalid(format!(
            "no tool takes a sender, since it is proven; leave out `{key}`"
        )));
    }
    Ok((known, others.into_iter().map(|(key, _)| key).collect()))
}

pub fn invalid(why: impl ToString) -> Problem {
    Problem::new("invalid_argument", why.to_string())
}

/// One of the words that the command line takes for the same thing, in any case.
pub fn word<T: ValueEnum>(given: Option<&str>) -> Result<Option<T>, Problem> {
    given.map(|word| T::from_str(word, true).map_err(invalid)).transpose()
}
