//! Comparing an answer with what a vector expects of it.

use serde_json::Value;

/// An object expects the members that it names; anything else expects itself. `path` is for the error.
pub fn compare(expected: &Value, found: Option<&Value>, path: &str) -> Result<(), String> {
    let holds = |part: &Value| match (found, part) {
        (Some(Value::String(text)), Value::String(part)) => text.contains(part),
        (Some(Value::Array(entries)), _) => {
            entries.iter().any(|it| compare(part, Some(it), "").is_ok())
        }
        _ => false,
    };
    let listed = |key| expected[key].as_array().into_iter().flatten();
    let fits = match (expected, found) {
        (Value::String(word), _) if word == "$absent" => found.is_none(),
        (Value::String(word), _) if word == "$present" => found.is_some_and(|it| !it.is_null()),
        (Value::Object(members), Some(_))
            if members.contains_key("$has") || members.contains_key("$lacks") =>
        {
            listed("$has").all(holds) && !listed("$lacks").any(holds)
        }
        (Value::Object(members), Some(Value::Object(found))) => {
            return members
                .iter()
                .try_for_each(|(key, it)| compare(it, found.get(key), &format!("{path}.{key}")));
        }
        (Value::Array(entries), Some(Value::Array(found))) if entries.len() == found.len() => {
            let mut pairs = entries.iter().zip(found).enumerate();
            return pairs.try_for_each(|(at, (it, found))| {
                compare(it, Some(found), &format!("{path}[{at}]"))
            });
        }
        _ => Some(expected) == found,
    };
    let found =
        found.map_or("nothing".to_owned(), |found| found.to_string().chars().take(600).collect());
    if fits { Ok(()) } else { Err(format!("{path}: expected {expected}, found {found}")) }
}

/// Opens the JSON that a packet or a row holds as text, so that a vector can look inside.
pub fn unfolded(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    let unfold = |(key, value): (String, Value)| match (key.as_str(), &value) {
        ("json" | "row", Value::String(text)) => (key, serde_json::from_str(text).unwrap_or(value)),
        _ => (key, unfolded(value)),
    };
    Value::Object(members.into_iter().map(unfold).collect())
}

/// An object with these members in place of its own.
pub fn merged(mut object: Value, changes: Value) -> Value {
    if let (Some(members), Value::Object(changes)) = (object.as_object_mut(), changes) {
        members.extend(changes);
    }
    object
}
