//! Changes the lists of one registry, and keeps the layout that a person gave it.
//!
//! The reader says whom each entry names, so an edit and a load can never differ on that.

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use rustc_hash::FxHashSet;

use super::document::{Document, Format};
use super::{loopx, native};
use crate::wit::{Edited, Problem};

const BYTE_ORDER_MARK: &str = "\u{feff}";

#[derive(Clone, Copy)]
pub(super) enum List {
    Agents,
    Stewards,
    Delegations,
}

impl List {
    fn key(self) -> &'static str {
        ["agents", "stewards", "delegations"][self as usize]
    }
}

pub(super) struct Editor {
    pub goal: String,
    mark: &'static str,
    root: CstRootNode,
    /// Whom each entry of each [`List`] names.
    names: [Vec<String>; 3],
    changes: u32,
}

impl Editor {
    /// `None` for a sound snapshot of another format.
    pub fn open(text: &str) -> Result<Option<Self>, Problem> {
        let document = Document::open(text.as_bytes())?;
        if let Format::LoopX = document.format()? {
            return loopx::read(&document).map(|_| None);
        }
        let goal = native::read(&document)?.id;
        let names = native::names_listed(&document, &goal)?;
        let root = CstRootNode::parse(document.text, &ParseOptions::default())
            .map_err(|error| Problem::new("registry_invalid", error.to_string()))?;
        let mark = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK } else { "" };
        Ok(Some(Self { goal, mark, root, names, changes: 0 }))
    }

    /// Appends those of the names that the list lacks.
    pub fn add(&mut self, list: List, names: Vec<String>) {
        let mut known: FxHashSet<_> = self.names[list as usize].iter().cloned().collect();
        let new: Vec<_> = names.into_iter().filter(|name| known.insert(name.clone())).collect();
        if new.is_empty() {
            return;
        }
        let array = self.array(list);
        new.iter().for_each(|name| drop(array.append(name.as_str().into())));
        self.changes += new.len() as u32;
        self.names[list as usize].extend(new);
    }

    pub fn remove(&mut self, list: List, name: &str) {
        for entry in self.entries(list, name) {
            entry.remove();
            self.changes += 1;
        }
        self.names[list as usize].retain(|listed| listed != name);
    }

    /// Sets the `about` of an agent that is listed.
    pub fn describe(&mut self, agent: &str, about: &str) {
        for entry in self.entries(List::Agents, agent) {
            if let Some(object) = entry.as_object() {
                match object.get(&spelling(&object, "about")) {
                    Some(member) => member.set_value(about.into()),
                    None => drop(object.append("about", about.into())),
                }
            } else if let Some(name) = entry.as_string_lit() {
                let members = vec![("id".into(), agent.into()), ("about".into(), about.into())];
                name.replace_with(CstInputValue::Object(members));
            }
            self.changes = 1;
        }
    }

    /// The new text, if it is one that loads: an edit may have passed a limit.
    pub fn finish(self) -> Result<Edited, Problem> {
        let text = format!("{}{}", self.mark, self.root);
        if self.changes > 0 {
            native::read(&Document::open(text.as_bytes())?)?;
        }
        Ok(Edited { text, changes: self.changes })
    }

    fn entries(&self, list: List, name: &str) -> Vec<CstNode> {
        let names = &self.names[list as usize];
        if !names.iter().any(|listed| listed == name) {
            return Vec::new();
        }
        let entries = self.array(list).elements().into_iter().zip(names);
        entries.filter(|(_, listed)| *listed == name).map(|(entry, _)| entry).collect()
    }

    /// Makes the list if the file has none.
    fn array(&self, list: List) -> CstArray {
        let root = self.root.object_value_or_set();
        root.array_value_or_set(&spelling(&root, list.key()))
    }
}

/// A key as the file writes it.
fn spelling(object: &CstObject, key: &str) -> String {
    let mut keys = object.properties().into_iter().filter_map(|it| it.name()?.decoded_value().ok());
    keys.find(|written| written.trim().eq_ignore_ascii_case(key)).unwrap_or_else(|| key.to_owned())
}
