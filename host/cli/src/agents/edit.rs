//! What peerage adds to an agent's settings, and how each addition is undone.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::document::{Document, END, Node, pointer};

/// The name of our MCP server.
pub const NAME: &str = "peerage";
/// Ends each hook's command: it marks the hook as ours, and keeps a failure from stopping the agent.
pub const HOOK_END: &str = " || true # peerage";
/// The members of a server that are kept current. The user's choice stands for all others.
const SERVER_COMMAND: [&str; 2] = ["command", "args"];

/// `at` is a dotted path.
pub enum Edit<'a> {
    /// The member `peerage` of an object.
    Server { at: &'a str, server: Value },
    /// A hook for each event, in Claude Code's layout, which Codex and Gemini CLI share.
    Hooks { at: &'a str, hooks: Vec<(&'a str, Value)> },
    /// An entry of a list.
    Entry { at: &'a str, value: Value },
}

/// What an undo cannot tell from the file. Places are JSON Pointers.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Undo {
    /// Where there was nothing.
    added: BTreeSet<String>,
    /// The text of empty objects and lists that were filled, and of values that were overwritten.
    replaced: BTreeMap<String, String>,
}

impl Undo {
    /// For a set-up that kept no record: whatever is left empty goes.
    pub fn everything() -> Self {
        Self { added: [String::new()].into(), ..Self::default() }
    }

    pub fn added(&self, path: &[&str]) -> bool {
        (0..=path.len()).any(|length| self.added.contains(&pointer(&path[..length])))
    }

    fn add(&mut self, document: &mut Document, path: &[&str], value: &Value) -> Result<(), String> {
        let depth = document.depth(path);
        match document.get(&path[..depth]).filter(|parent| document.is_empty(parent)) {
            Some(parent) if parent.has_brackets() => self.keep(document, &path[..depth]),
            Some(_) if depth == 0 => drop(self.added.insert(String::new())),
            _ => {}
        }
        self.added.extend(path.get(..=depth).map(pointer));
        document.add(path, value)
    }

    fn keep(&mut self, document: &Document, path: &[&str]) {
        if let Some(node) = document.get(path).filter(|_| !self.added(path)) {
            self.replaced.entry(pointer(path)).or_insert_with(|| document.source(node).to_owned());
        }
    }

    /// Deletes a value, and puts back what was around it if nothing else is left there.
    fn delete(&self, document: &mut Document, path: &[&str]) -> Result<(), String> {
        document.delete(path)?;
        let above = &path[..document.depth(&path[..path.len() - 1])];
        if !document.get(above).is_some_and(|parent| document.is_empty(parent)) {
            return Ok(());
        }
        match self.replaced.get(&pointer(above)) {
            Some(source) if document.get(above).is_some_and(Node::has_brackets) => {
                document.overwrite(above, source)
            }
            None if !above.is_empty() && self.added(above) => self.delete(document, above),
            _ => Ok(()),
        }
    }
}

impl Edit<'_> {
    pub fn apply(&self, document: &mut Document, undo: &mut Undo) -> Result<(), String> {
        match self {
            Self::Server { at, server } => add_server(document, undo, &path(at, &[NAME]), server),
            Self::Hooks { at, hooks } => {
                hooks.iter().try_for_each(|(event, hook)| add_hook(document, undo, at, event, hook))
            }
            Self::Entry { .. } if self.is_in(document) => Ok(()),
            Self::Entry { at, value } => {
                undo.added.insert(pointer(&path(at, &[&value.to_string()])));
                undo.add(document, &path(at, &[END]), value)
            }
        }
    }

    pub fn revert(&self, document: &mut Document, undo: &Undo) -> Result<(), String> {
        match self {
            Self::Server { at, .. } => remove_server(document, undo, &path(at, &[NAME])),
            Self::Hooks { at, .. } => remove_hooks(document, undo, at),
            Self::Entry { at, value } => match position(document, at, value) {
                Some(found) if undo.added(&path(at, &[&value.to_string()])) => {
                    undo.delete(document, &path(at, &[&found]))
                }
                _ => Ok(()),
            },
        }
    }

    pub fn is_in(&self, document: &Document) -> bool {
        match self {
            Self::Server { at, .. } => document.get(&path(at, &[NAME])).is_some(),
            Self::Hooks { at, .. } => !our_hooks(document, at).is_empty(),
            Self::Entry { at, value } => position(document, at, value).is_some(),
        }
    }

    /// Whether the user keeps this sort of setting in this file, given that it exists.
    pub fn belongs_in(&self, document: &Document) -> bool {
        match self {
            Self::Hooks { at, .. } => events(document, at).any(|event| !event.children.is_empty()),
            Self::Server { .. } | Self::Entry { .. } => true,
        }
    }
}

/// The group that holds one hook.
pub fn hook_group(hook: &Value) -> Value {
    json!({"hooks": [hook]})
}

pub fn path<'a>(dotted: &'a str, further: &[&'a str]) -> Vec<&'a str> {
    dotted.split_terminator('.').chain(further.iter().copied()).collect()
}

fn position(document: &Document, at: &str, value: &Value) -> Option<String> {
    let list = document.get(&path(at, &[])).filter(|list| list.is_list())?;
    list.children.iter().find(|entry| entry.value() == *value).map(|entry| entry.key.clone())
}

fn add_server(
    document: &mut Document,
    undo: &mut Undo,
    entry: &[&str],
    server: &Value,
) -> Result<(), String> {
    let Some(found) = document.get(entry) else { return undo.add(document, entry, server) };
    // The user reaches peerage in some other way, or has only switched it off.
    if found.child("command").is_none() {
        return Ok(());
    }
    for (key, value) in server.as_object().into_iter().flatten() {
        let member = [entry, &[key]].concat();
        match document.get(&member).map(Node::value) {
            None => undo.add(document, &member, value)?,
            Some(found) if found != *value && SERVER_COMMAND.contains(&key.as_str()) => {
                undo.keep(document, &member);
                document.set(&member, value)?;
            }
            Some(_) => {}
        }
    }
    Ok(())
}

fn remove_server(document: &mut Document, undo: &Undo, entry: &[&str]) -> Result<(), String> {
    let Some(found) = document.get(entry) else { return Ok(()) };
    // Options that the user gave our server go with it: without a command they would be an error.
    if undo.added(entry) {
        return undo.delete(document, entry);
    }
    let keys: Vec<_> = found.children.iter().rev().map(|member| member.key.clone()).collect();
    for key in &keys {
        let member = [entry, &[key]].concat();
        if undo.added(&member) {
            undo.delete(document, &member)?;
        } else if let Some(source) = undo.replaced.get(&pointer(&member)) {
            document.overwrite(&member, source)?;
        }
    }
    Ok(())
}

fn events<'a>(document: &'a Document, at: &str) -> impl Iterator<Item = &'a Node> + use<'a> {
    let members = document.get(&path(at, &[])).into_iter().flat_map(|hooks| &hooks.children);
    members.filter(|member| member.is_list())
}

/// The event, the group and the position in it of each hook of ours.
fn our_hooks(document: &Document, at: &str) -> Vec<[String; 3]> {
    let mut found = Vec::new();
    for event in events(document, at) {
        for group in &event.children {
            for hook in group.child("hooks").iter().flat_map(|hooks| &hooks.children) {
                let command = hook.child("command").and_then(Node::as_str);
                if command.is_some_and(|command| command.ends_with(HOOK_END)) {
                    found.push([event, group, hook].map(|node| node.key.clone()));
                }
            }
        }
    }
    found
}

fn add_hook(
    document: &mut Document,
    undo: &mut Undo,
    at: &str,
    event: &str,
    wanted: &Value,
) -> Result<(), String> {
    let ours = our_hooks(document, at);
    let Some([_, group, hook]) = ours.iter().find(|[found, ..]| found == event) else {
        return undo.add(document, &path(at, &[event, END]), &hook_group(wanted));
    };
    let member = path(at, &[event, group, "hooks", hook, "command"]);
    if document.get(&member).and_then(Node::as_str) == wanted["command"].as_str() {
        return Ok(());
    }
    document.set(&member, &wanted["command"])
}

fn remove_hooks(document: &mut Document, undo: &Undo, at: &str) -> Result<(), String> {
    // From the last, so that the positions of the others hold.
    for [event, group, hook] in our_hooks(document, at).iter().rev() {
        let hooks = document.get(&path(at, &[event, group, "hooks"]));
        if hooks.is_some_and(|hooks| hooks.children.len() == 1) {
            undo.delete(document, &path(at, &[event, group]))?;
        } else {
            document.delete(&path(at, &[event, group, "hooks", hook]))?;
        }
    }
    Ok(())
}
