//! What an agent has said, as JSON, and the profile's tests and templates on it.

use std::env;

use serde::Deserialize;
use serde_json::{Map, Value};

/// Members, by their dotted paths, and the value that each must have. In a text, `*` is any run of
/// characters, and alone it is any value.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Test(Map<String, Value>);

/// Texts with placeholders. The first whose members are all there counts.
#[derive(Debug, Clone, Deserialize)]
#[serde(untagged, expecting = "a text or a list of texts")]
pub enum Template {
    One(String),
    FirstOf(Vec<String>),
}

impl Test {
    pub fn holds(&self, facts: &Value) -> bool {
        self.0.iter().all(|(path, wanted)| {
            members(facts, path).into_iter().any(|found| match (wanted.as_str(), found.as_str()) {
                (Some("*"), _) => true,
                (Some(pattern), Some(text)) => is_like(pattern, text),
                _ => found == wanted,
            })
        })
    }
}

impl Template {
    pub fn choices(&self) -> &[String] {
        match self {
            Self::One(text) => std::slice::from_ref(text),
            Self::FirstOf(texts) => texts,
        }
    }

    pub fn fill(&self, facts: &Value) -> Option<String> {
        self.choices().iter().find_map(|text| fill(text, facts, str::to_owned))
    }
}

/// Replaces each `{dotted.path}` and `{$VARIABLE}`. It is none if one of them has no value.
pub fn fill(template: &str, facts: &Value, escape: fn(&str) -> String) -> Option<String> {
    let mut parts = template.split('{');
    let mut filled = parts.next()?.to_owned();
    for part in parts {
        let (name, rest) = part.split_once('}')?;
        let value = match name.strip_prefix('$') {
            Some(variable) => env::var(variable).ok().filter(|value| !value.is_empty()),
            None => match name.strip_suffix(":undashed") {
                Some(name) => text_of(&members(facts, name)).map(|id| id.replace('-', "")),
                None => text_of(&members(facts, name)),
            },
        };
        filled.extend([&escape(&value?), rest]);
    }
    Some(filled)
}

/// Fills each text in a JSON value.
pub fn fill_value(template: &Value, facts: &Value) -> Option<Value> {
    match template {
        Value::String(text) => fill(text, facts, str::to_owned).map(Value::from),
        Value::Array(entries) => entries.iter().map(|it| fill_value(it, facts)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| Some((key.clone(), fill_value(it, facts)?))).collect()
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => Some(template.clone()),
    }
}

/// In a list, `*` is every entry, `0` the first and `last` the last. A null is no member.
fn members<'a>(facts: &'a Value, path: &str) -> Vec<&'a Value> {
    let step = |value: &'a Value, name: &str| match (value, name) {
        (Value::Array(entries), "*") => entries.iter().collect(),
        (Value::Array(entries), "last") => Vec::from_iter(entries.last()),
        (Value::Array(entries), _) => {
            Vec::from_iter(name.parse().ok().and_then(|place: usize| entries.get(place)))
        }
        _ => Vec::from_iter(value.get(name)),
    };
    path.split('.').fold(vec![facts], |found, name| {
        found.into_iter().flat_map(|it| step(it, name)).filter(|it| !it.is_null()).collect()
    })
}

fn text_of(values: &[&Value]) -> Option<String> {
    let text = |value: &&Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    (!values.is_empty()).then(|| values.iter().map(text).collect::<Vec<_>>().join("\n"))
}

fn is_like(pattern: &str, text: &str) -> bool {
    let mut parts = pattern.split('*');
    let Some(rest) = text.strip_prefix(parts.next().unwrap_or_default()) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    let rest = parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1));
    rest.is_some_and(|rest| rest.ends_with(last))
}

/// JavaScript writes half of a surrogate pair where it has cut a text, and Rust takes no such text.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    let text = String::from_utf8_lossy(bytes);
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&well_formed(text))).ok()
}

fn well_formed(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    while let Some(at) = json.find('\\') {
        let (before, escape) = json.split_at(at);
        mended += before;
        let (length, stands) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, true),
            (Some(0xd800..0xe000), _) => (6, false),
            _ => (1 + usize::from(escape.starts_with(r"\\")), true),
        };
        mended += if stands { &escape[..length] } else { "\u{fffd}" };
        json = &escape[length..];
    }
    mended + json
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_test_holds_if_each_member_fits() {
        let facts = json!({"a": {"b": "one two"}, "list": [{"n": 1}, {"n": 2}], "none": null});
        for (test, holds) in [
            (json!({}), true),
            (json!({"a.b": "one two", "list.last.n": 2}), true),
            (json!({"a.b": "one"}), false),
            (json!({"a.b": "one*"}), true),
            (json!({"a.b": "*e*e*"}), false),
            (json!({"a.b": "o*e t*o"}), true),
            (json!({"list.*.n": 1, "a": "*"}), true),
            (json!({"none": "*"}), false),
        ] {
            assert_eq!(Test::deserialize(&test).unwrap().holds(&facts), holds, "{test}");
        }
    }

    #[test]
    fn the_first_template_with_all_its_members_counts_and_values_stay_text() {
        let facts = json!({"name": "{parts}", "parts": [{"text": "a"}, {}, {"text": "b"}]});
        let template = Template::deserialize(json!(["{absent}!", "{name}: {parts.*.text}"]));
        assert_eq!(template.unwrap().fill(&facts).unwrap(), "{parts}: a\nb");
    }

    #[test]
    fn half_a_surrogate_pair_costs_one_character() {
        let parsed = parse(br#""\ud83d\ude00 \\ud83d \ud83d\n\ude00""#);
        assert_eq!(parsed.unwrap(), "😀 \\ud83d \u{fffd}\n\u{fffd}");
    }
}
