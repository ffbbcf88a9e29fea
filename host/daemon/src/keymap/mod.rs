//! The key that submits an agent's input, by its profile and its user's key bindings.
//!
//! `run` and `bind` store a [`Keymap`] in the binding's location, where the daemon finds it.

mod bindings;
mod key;
mod provider;
#[cfg(test)]
mod tests;

use std::path::Path;

use peerage_host::Binding;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::bindings::{Action, Bindings, Format};
use self::key::Key;
pub use self::provider::providers;
use crate::files;

/// The member of a location. It has the location's version.
const MEMBER: &str = "submit_key";
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A profile's `[keys]` table.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Keymap {
    format: Format,
    pub at: String,
    /// Later ones override earlier ones. Of each list, the first file that exists counts.
    pub files: Vec<Vec<String>>,
    /// Options whose value is a line of TOML that overrides the files.
    pub options: Vec<String>,
    /// The values that the agent's command line gives them.
    pub overrides: Vec<String>,
    /// The agent reads JSON with comments.
    comments: bool,
    csi_u: bool,
    reload: Reload,
    #[serde(rename = "action")]
    actions: Vec<Action>,
}

/// When a running agent takes up a change to its files.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Reload {
    #[default]
    Never,
    OnSave,
    /// At a command, which peerage does not see.
    OnRequest,
}

/// What a binding's location holds.
#[derive(Serialize, Deserialize)]
struct Stored {
    /// The bytes of each key that submitted at the start, the best first.
    at_start: Vec<String>,
    /// Absent if the agent never reads its files again.
    keymap: Option<Keymap>,
}

impl Keymap {
    /// Adds this to a binding's location. Returns why no key can be pressed, if none can.
    pub fn attach(self, location: &mut String) -> Option<String> {
        let found = self.submit_keys();
        let at_start = found.clone().unwrap_or_default();
        let keymap = Some(self).filter(|it| it.reload != Reload::Never);
        let mut members: serde_json::Map<_, _> = serde_json::from_str(location).ok()?;
        members.insert(MEMBER.to_owned(), json!(Stored { at_start, keymap }));
        *location = Value::Object(members).to_string();
        found.err()
    }

    /// The bytes of each key that submits, Enter's first, or why there is none.
    fn submit_keys(&self) -> Result<Vec<String>, String> {
        let mut bindings = Bindings::defaults(&self.actions);
        for choices in &self.files {
            let present = choices.iter().map(Path::new).find(|path| path.exists());
            if let Some(path) = present {
                bindings.apply(self.format, &self.at, &self.read(path)?);
            }
        }
        for line in &self.overrides {
            let quoted =
                || line.split_once('=').map(|(key, text)| format!("{key}={}", json!(text)));
            let table = toml::from_str(line).ok().or_else(|| toml::from_str(&quoted()?).ok());
            bindings.apply(self.format, &self.at, &table.unwrap_or_default());
        }
        let mut keys: Vec<&Key> = bindings.submitting().collect();
        keys.sort_by_key(|key| !key.is_enter());
        let sendable: Vec<_> = keys.iter().filter_map(|key| key.bytes(self.csi_u)).collect();
        match keys.first() {
            None => Err("its key bindings leave no key that only submits".to_owned()),
            Some(key) if sendable.is_empty() => Err(format!("peerage does not press `{key}`")),
            Some(_) => Ok(sendable),
        }
    }

    /// A file that the agent cannot parse binds nothing, there as here.
    fn read(&self, path: &Path) -> Result<Value, String> {
        let bytes = files::read_regular(path, MAX_FILE_BYTES + 1).map_err(|it| it.reason)?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(format!("{} has more than {MAX_FILE_BYTES} bytes", path.display()));
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = text.trim_start_matches('\u{feff}');
        let parsed = if path.extension().is_some_and(|it| it == "toml") {
            toml::from_str(text).ok()
        } else if self.comments {
            let options = jsonc_parser::ParseOptions {
                allow_missing_commas: false,
                allow_loose_object_property_names: false,
                ..Default::default()
            };
            jsonc_parser::parse_to_serde_value(text, &options).ok()
        } else {
            serde_json::from_str(text).ok()
        };
        Ok(parsed.unwrap_or_default())
    }
}

/// The bytes that submit this agent's input now, if they are known.
fn submit_key(binding: &Binding) -> Option<String> {
    let location: Value = serde_json::from_str(&binding.location).unwrap_or_default();
    let Some(stored) = location.get(MEMBER) else { return Some("\r".to_owned()) };
    let Stored { at_start, keymap } = Stored::deserialize(stored).ok()?;
    let Some(keymap) = keymap else { return at_start.into_iter().next() };
    // Where either set of bindings may be in force, the key must submit in both.
    let is_sure = |key: &String| keymap.reload == Reload::OnSave || at_start.contains(key);
    keymap.submit_keys().ok()?.into_iter().find(is_sure)
}
