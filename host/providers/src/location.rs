//! The stored form of `Binding::location`: a JSON object with a version.

use peerage_host::Binding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    place: T,
}

pub(crate) fn encode(place: &impl Serialize) -> Result<String, String> {
    serde_json::to_string(&Versioned { version: VERSION, place })
        .map_err(|error| format!("the terminal's location cannot be stored: {error}"))
}

pub(crate) fn decode<T: DeserializeOwned>(binding: &Binding) -> Result<T, String> {
    match serde_json::from_str(&binding.location) {
        Ok(Versioned { version: VERSION, place }) => Ok(place),
        _ => {
            Err("this release of peerage cannot read the binding's location; bind the agent again"
                .to_owned())
        }
    }
}
