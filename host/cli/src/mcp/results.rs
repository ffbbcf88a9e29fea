//! Keeping a result short: a model pays for each word, and clients cut a long one without a sign.

use serde_json::{Map, Value, json};

/// pi cuts a result at 20 KB, the least of the clients that are known.
const MAX_BYTES: usize = 19_500;
/// What a tool leaves free for `ignored_arguments`.
const RESERVED_BYTES: usize = 1_000;
/// The most that a tool's own members may take.
pub const ROOM: usize = MAX_BYTES - RESERVED_BYTES;

pub fn size(document: &Value) -> usize {
    document.to_string().len()
}

/// These members, where they say something.
pub fn only(document: &Value, keys: &[&str]) -> Value {
    let says = |value: &Value| {
        !matches!(value, Value::Null | Value::Bool(false)) && *value != "" && *value != json!([])
    };
    let members = keys.iter().map(|key| ((*key).to_owned(), document[key].clone()));
    members.filter(|(_, value)| says(value)).collect::<Map<_, _>>().into()
}

pub fn receipt(document: &Value) -> Value {
    only(
        document,
        &[
            "message_id",
            "state",
            "source",
            "from",
            "to",
            "machine",
            "explanation",
            "repeat",
            "outcome",
            "ending",
            "advice",
        ],
    )
}

/// Names a few of the arguments that had no effect, so that a slip does not pass unseen.
pub fn note_ignored(document: &mut Value, arguments: &[String]) {
    let short = arguments.iter().take(4).map(|name| name.chars().take(32).collect::<String>());
    if !arguments.is_empty() {
        document["ignored_arguments"] = short.collect();
    }
}

/// The text of a result. Tools page what they can; of what is still too long, such as an error that
/// quotes its argument, the longest member is cut, and the result says so.
pub fn text(mut document: Value) -> String {
    while size(&document) > MAX_BYTES {
        let members = document.as_object_mut().into_iter().flat_map(Map::values_mut);
        let Some(longest) = members.max_by_key(|member| size(member)) else { break };
        let whole = longest.as_str().map_or_else(|| longest.to_string(), str::to_owned);
        *longest =
            format!("{}…", &whole[..whole.floor_char_boundary((whole.len() / 2).min(1_000))])
                .into();
        document["truncated"] = true.into();
    }
    document.to_string()
}
