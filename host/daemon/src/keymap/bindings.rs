//! Which keys an agent's actions have, once its user's files are laid over its defaults.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::key::Key;

/// How a file binds keys.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// A table of actions, each with the keys that replace its own.
    #[default]
    Actions,
    /// A list of `{context, bindings}`, in which a key names the action that it now has.
    Contexts,
    /// A list of `{command, key, keys}`, which add keys, or with `-command` take them away.
    Rules,
}

/// One of a profile's `[[keys.action]]` tables.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Action {
    /// What files call it. A later name overrides an earlier one.
    pub names: Vec<String>,
    pub keys: Vec<String>,
    pub submits: bool,
}

/// A key belongs to the first action that has it.
pub struct Bindings<'a>(Vec<(&'a Action, Vec<Key>)>);

impl<'a> Bindings<'a> {
    pub fn defaults(actions: &'a [Action]) -> Self {
        let keys = |action: &Action| action.keys.iter().map(|it| Key::parse(it)).collect();
        Self(actions.iter().map(|action| (action, keys(action))).collect())
    }

    /// `at` is the dotted path of the table, or the names of the contexts.
    pub fn apply(&mut self, format: Format, at: &str, file: &Value) {
        match format {
            Format::Actions => self.replace(member(file, at).unwrap_or(&Value::Null)),
            Format::Contexts => {
                let counts = |block: &&Value| at.split(' ').any(|name| block["context"] == name);
                let blocks = entries(&file["bindings"]).iter().filter(counts);
                for (key, name) in blocks.filter_map(|it| it["bindings"].as_object()).flatten() {
                    self.reassign(&Key::parse(key), name.as_str().unwrap_or_default());
                }
            }
            Format::Rules => entries(file).iter().for_each(|rule| self.amend(rule)),
        }
    }

    /// The keys that submit and do nothing else.
    pub fn submitting(&self) -> impl Iterator<Item = &Key> {
        let ranked = self.0.iter().enumerate().filter(|(_, (action, _))| action.submits);
        ranked.flat_map(|(rank, (_, keys))| {
            let rivals = self.0[..rank].iter().filter(|(action, _)| !action.submits);
            let rivals = rivals.flat_map(|(_, keys)| keys);
            keys.iter().filter(move |key| !rivals.clone().any(|rival| key.collides_with(rival)))
        })
    }

    fn replace(&mut self, table: &Value) {
        for (action, keys) in &mut self.0 {
            if let Some(value) = action.names.iter().rev().find_map(|name| member(table, name)) {
                *keys = listed(value).map(Key::parse).collect();
            }
        }
    }

    fn reassign(&mut self, key: &Key, name: &str) {
        for (action, keys) in &mut self.0 {
            keys.retain(|it| it != key);
            if action.names.iter().any(|it| it == name) {
                keys.push(key.clone());
            }
        }
    }

    fn amend(&mut self, rule: &Value) {
        let command = rule["command"].as_str().unwrap_or_default();
        let name = command.trim_start_matches('-');
        let named = self.0.iter_mut().find(|(action, _)| action.names.iter().any(|it| it == name));
        let Some((_, keys)) = named else { return };
        for text in listed(&rule["key"]).chain(listed(&rule["keys"])) {
            // In this format, as in VS Code's, `meta` is not Alt.
            let key = Key::parse(&text.to_lowercase().replace("meta+", "cmd+"));
            keys.retain(|it| *it != key);
            keys.extend((name == command).then_some(key));
        }
    }
}

/// A name may have dots in it, or be a dotted path.
fn member<'a>(table: &'a Value, name: &str) -> Option<&'a Value> {
    let nested = || name.split_terminator('.').try_fold(table, |table, part| table.get(part));
    table.get(name).or_else(nested).filter(|value| !value.is_null())
}

fn entries(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The keys in `"a,b"`, `{key: "a"}` or a list of those.
fn listed(value: &Value) -> impl Iterator<Item = &str> {
    let all = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = all.iter().filter_map(|it| it.get("key").unwrap_or(it).as_str());
    texts.flat_map(|text| text.split(',')).filter(|text| !matches!(text.trim(), "" | "none"))
}
