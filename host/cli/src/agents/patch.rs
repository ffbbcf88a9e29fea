//! Putting a fitting into a file's text, or taking it out, and touching nothing else there.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::fittings::{Fitting, HOOK_END, NAME};

/// The new text; empty if the file is left with nothing. An error says why it cannot be edited.
pub fn apply(text: &str, fitting: &Fitting, wanted: bool) -> Result<String, String> {
    match fitting {
        Fitting::File(ours) => Ok(if wanted { ours.clone() } else { String::new() }),
        Fitting::TomlServer(server) => toml_server(text, wanted.then_some(server)),
        Fitting::Server(key, server) => within(text, key, wanted, |servers| {
            match servers.get(NAME) {
                Some(member) if !wanted => member.remove(),
                Some(member) => match member.object_value() {
                    Some(entry) => update(&entry, server),
                    None => member.set_value(input(server)),
                },
                None if wanted => drop(servers.append(NAME, input(server))),
                None => {}
            }
            Ok(())
        }),
        Fitting::Hooks(hooks) => within(text, "hooks", wanted, |events| {
            let is_ours = |entry: &CstNode| entry.to_string().contains(HOOK_END);
            hooks.iter().try_for_each(|(event, ours)| {
                set_entry(events, event, &is_ours, wanted.then_some(&ours[0]))
            })
        }),
        Fitting::Allowed(rule) => within(text, "permissions", wanted, |permissions| {
            let rule = Value::from(*rule);
            set_entry(permissions, "allow", &|entry| holds(entry, &rule), wanted.then_some(&rule))
        }),
    }
}

/// Edits one member of the outermost object, which goes if the edit leaves it empty.
fn within(
    text: &str,
    key: &str,
    wanted: bool,
    edit: impl FnOnce(&CstObject) -> Result<(), String>,
) -> Result<String, String> {
    let whole = if text.trim().is_empty() { "{\n}\n" } else { text };
    let root =
        CstRootNode::parse(whole, &ParseOptions::default()).map_err(|why| why.to_string())?;
    let outer = root.object_value_or_create().ok_or("it is not a JSON object")?;
    if !wanted && outer.get(key).is_none() {
        return Ok(text.to_owned());
    }
    let inner = outer.object_value_or_create(key).ok_or(format!("`{key}` is not an object"))?;
    let before = inner.to_string();
    edit(&inner)?;
    if inner.to_string() != before && is_bare(&inner.to_string()) {
        outer.get(key).into_iter().for_each(|member| member.remove());
    }
    let edited = root.to_string();
    Ok(if edited != whole && is_bare(&edited) { String::new() } else { edited })
}

/// It has neither members nor comments.
fn is_bare(json: &str) -> bool {
    json.chars().all(|glyph| glyph.is_whitespace() || "{}[]".contains(glyph))
}

fn set_entry(
    object: &CstObject,
    key: &str,
    is_ours: &dyn Fn(&CstNode) -> bool,
    wanted: Option<&Value>,
) -> Result<(), String> {
    if wanted.is_none() && object.get(key).is_none() {
        return Ok(());
    }
    let list = object.array_value_or_create(key).ok_or(format!("`{key}` is not a list"))?;
    let ours: Vec<_> = list.elements().into_iter().filter(is_ours).collect();
    if wanted.is_some_and(|wanted| ours.iter().any(|entry| holds(entry, wanted))) {
        return Ok(());
    }
    let removed = ours.into_iter().map(CstNode::remove).count();
    match wanted {
        Some(wanted) => drop(list.append(input(wanted))),
        None if removed > 0 && is_bare(&list.to_string()) => {
            object.get(key).into_iter().for_each(|member| member.remove());
        }
        None => {}
    }
    Ok(())
}

/// Sets our members, and keeps any that the user has added.
fn update(entry: &CstObject, ours: &Value) {
    for (key, value) in ours.as_object().into_iter().flatten() {
        match entry.get(key) {
            Some(member) if member.value().is_some_and(|found| holds(&found, value)) => {}
            Some(member) => member.set_value(input(value)),
            None => drop(entry.append(key, input(value))),
        }
    }
}

fn holds(node: &CstNode, value: &Value) -> bool {
    serde_json::from_str::<Value>(&node.to_string()).is_ok_and(|found| found == *value)
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(entries) => CstInputValue::Array(entries.iter().map(input).collect()),
        Value::Object(members) => CstInputValue::Object(
            members.iter().map(|(key, it)| (key.clone(), input(it))).collect(),
        ),
    }
}

/// A server's settings are text, lists and objects.
pub fn inline_toml(value: &Value) -> toml_edit::Value {
    match value {
        Value::Array(entries) => entries.iter().map(inline_toml).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key, inline_toml(it))).collect::<InlineTable>().into()
        }
        other => other.as_str().unwrap_or_default().into(),
    }
}

fn toml_server(text: &str, server: Option<&Value>) -> Result<String, String> {
    let mut document: DocumentMut =
        text.parse().map_err(|why: toml_edit::TomlError| why.to_string())?;
    let unedited = document.to_string();
    let mut parent = Table::new();
    parent.set_implicit(true);
    let servers = document.entry("mcp_servers").or_insert(Item::Table(parent));
    let servers = servers.as_table_like_mut().ok_or("`mcp_servers` is not a table")?;
    if let Some(server) = server {
        if !servers.contains_key(NAME) {
            servers.insert(NAME, toml_edit::table());
        }
        let entry = servers.get_mut(NAME).and_then(Item::as_table_like_mut);
        let entry = entry.ok_or("`mcp_servers.peerage` is not a table")?;
        for (key, value) in server.as_object().into_iter().flatten() {
            let found =
                entry.get(key).and_then(Item::as_value).map(|it| it.clone().decorated("", ""));
            if found.is_none_or(|found| found.to_string() != inline_toml(value).to_string()) {
                entry.insert(key, Item::Value(inline_toml(value)));
            }
        }
    } else if let Some(Item::Table(removed)) = servers.remove(NAME) {
        // A comment above our table may be about the settings before it.
        let above = removed.decor().prefix().and_then(|it| it.as_str()).unwrap_or_default();
        if above.contains('#') {
            let trailing = format!("{above}{}", document.trailing().as_str().unwrap_or_default());
            document.set_trailing(trailing);
        }
    }
    // toml_edit writes line feeds alone.
    Ok(match document.to_string() {
        edited if edited == unedited => text.to_owned(),
        edited if text.contains("\r\n") => edited.replace("\r\n", "\n").replace('\n', "\r\n"),
        edited => edited,
    })
}
