//! Agents' settings as people write them, made from a seed.

use fastrand::Rng;
use serde_json::{Map, Value, json};

pub fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

/// An object with some of the members that `setup` edits, each full, empty or absent.
fn settings(random: &mut Rng) -> Value {
    let group = json!({"matcher": "", "hooks": [{"type": "command", "command": "beep # ]}"}]});
    let other = json!({"other": {"command": "y", "args": ["a", "b"]}});
    let own = json!({"peerage": {"command": "/opt/mine", "args": ["mcp"], "env": {"A": "é"}}});
    let servers = [json!({}), other, own, json!({"peerage": {"enabled": false}})];
    let rules = [json!([]), json!(["Bash(ls)", "Read"]), json!(["mcp__peerage"])];
    let permissions = [json!({}), json!({"deny": []}), json!({"allow": pick(random, &rules)})];
    let hooks = [
        json!({}),
        json!({"Stop": [], "AfterAgent": []}),
        json!({"Stop": [group], "BeforeAgent": [group, group]}),
        json!({"PreToolUse": [group]}),
    ];
    let mut members = vec![
        ("theme", json!("dark // not a comment")),
        ("hooks", pick(random, &hooks)),
        ("permissions", pick(random, &permissions)),
        ("mcpServers", pick(random, &servers)),
        ("mcp_servers", pick(random, &servers)),
        ("mcp", pick(random, &servers)),
    ];
    random.shuffle(&mut members);
    members.truncate(random.usize(..=members.len()));
    members.into_iter().collect()
}

pub fn json_text(random: &mut Rng) -> String {
    let value = settings(random);
    let text = match random.u8(..8) {
        0 => value.to_string(),
        1 | 2 => serde_json::to_string_pretty(&value).unwrap(),
        3 => pick(random, &["", " ", "// nothing yet"]).to_owned(),
        _ => gap(random) + &ragged(random, &value),
    };
    saved(random, text)
}

fn gap(random: &mut Rng) -> String {
    let gaps = ["", "", " ", "\n", "\n  ", "\n\t\t", "  \n\n    ", " // a, b \n  ", " /* ,} */ "];
    pick(random, &gaps).to_owned()
}

fn ragged(random: &mut Rng, value: &Value) -> String {
    let (brackets, entries): (_, Vec<_>) = match value {
        Value::Array(entries) => ("[]", entries.iter().map(|it| (String::new(), it)).collect()),
        Value::Object(members) => {
            ("{}", members.iter().map(|(key, it)| (format!("\"{key}\":"), it)).collect())
        }
        scalar => return scalar.to_string(),
    };
    let mut text = brackets[..1].to_owned();
    for (at, (label, entry)) in entries.iter().enumerate() {
        text.extend([gap(random), label.clone(), ragged(random, entry), gap(random)]);
        if at + 1 < entries.len() || random.u8(..4) == 0 {
            text.push(',');
        }
    }
    text + &gap(random) + &brackets[1..]
}

pub fn toml_text(random: &mut Rng) -> String {
    let mut text = pick(random, &["", "# mine\n", "\n\nmodel = 'x' # too\n"]).to_owned();
    let value = settings(random);
    text += &toml_members(random, "", value.as_object().unwrap());
    text += pick(random, &["", "\n", "# the end"]);
    let text = text.strip_suffix('\n').unwrap_or(&text).to_owned();
    saved(random, text)
}

/// Each member inline, under dotted keys, or under a header.
fn toml_members(random: &mut Rng, above: &str, members: &Map<String, Value>) -> String {
    let (mut lines, mut tables) = (String::new(), String::new());
    for (key, value) in members {
        let path = format!("{above}{key}");
        let lead = pick(random, &["", "\n", "\n# about it\n", "\n\n  "]);
        match (value, random.u8(..4)) {
            (Value::Object(inner), 0 | 1) => {
                let body = toml_members(random, &format!("{path}."), inner);
                tables += &format!("{lead}[{path}] # head\n{body}");
            }
            (Value::Object(inner), 2) => {
                lines.extend(
                    inner.iter().map(|(it, value)| format!("{key}.{it}={}\n", inline(value))),
                );
            }
            (Value::Array(entries), 0 | 1) if entries.iter().any(Value::is_object) => {
                for entry in entries {
                    let body =
                        toml_members(random, &format!("{path}."), entry.as_object().unwrap());
                    tables += &format!("{lead}[[{path}]]\n{body}");
                }
            }
            (Value::Array(entries), 2) => {
                let entries = entries.iter().map(|it| format!("  {}, # one\n", inline(it)));
                lines += &format!("{key} = [\n{}]\n", entries.collect::<String>());
            }
            _ => lines += &format!("{key} = {}{}\n", inline(value), pick(random, &["", " # why"])),
        }
    }
    lines + &tables
}

fn inline(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match value {
        Value::Array(entries) => format!("[{}]", joined(entries.iter().map(inline).collect())),
        Value::Object(members) => {
            let members = members.iter().map(|(key, it)| format!(" {key} = {}", inline(it)));
            format!("{{{}}}", joined(members.collect()))
        }
        scalar => scalar.to_string(),
    }
}

/// As one editor or another saves it.
fn saved(random: &mut Rng, text: String) -> String {
    let text = text + pick(random, &["", "\n", "\n", "\n\n"]);
    let text = match random.u8(..4) {
        0 => text.replace('\n', "\r\n"),
        1 => text.replacen('\n', "\r\n", 2),
        _ => text,
    };
    pick(random, &["", "", "", "\u{feff}"]).to_owned() + &text
}
