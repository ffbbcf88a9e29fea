//! Changes the lists of one registry, and nothing around them.
//!
//! The reader says whom each entry names, so an edit and a load can never differ on that.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::document::{Document, Format};
use super::field::Field;
use super::layout::{self, span};
use super::native::Form;
use super::{loopx, native};
use crate::wit::{Edited, NameChange, Problem};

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
    text: String,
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
        Ok(Some(Self { goal, text: text.to_owned(), names, changes: 0 }))
    }

    /// Appends those of the names that the list lacks.
    pub fn add(&mut self, list: List, names: Vec<String>) {
        let mut known: FxHashSet<_> = self.names[list as usize].iter().cloned().collect();
        let new: Vec<_> = names.into_iter().filter(|name| known.insert(name.clone())).collect();
        if new.is_empty() {
            return;
        }
        let entries: Vec<_> = new.iter().map(|name| quoted(name)).collect();
        self.rewrite(list, |whole, spans| layout::appended(whole, spans, &entries));
        self.changes += new.len() as u32;
        self.names[list as usize].extend(new);
    }

    pub fn lists(&self, list: List, name: &str) -> bool {
        self.names[list as usize].iter().any(|listed| listed == name)
    }

    pub fn remove(&mut self, list: List, name: &str) {
        self.remove_where(list, |listed| listed == name);
    }

    pub fn remove_where(&mut self, list: List, goes: impl Fn(&str) -> bool) {
        let names = std::mem::take(&mut self.names[list as usize]);
        let count = names.iter().filter(|listed| goes(listed)).count();
        if count > 0 {
            self.rewrite(list, |whole, spans| {
                layout::filtered(whole, spans, |at| !goes(&names[at]))
            });
        }
        self.changes += count as u32;
        self.names[list as usize] = names.into_iter().filter(|listed| !goes(listed)).collect();
    }

    /// Rewrites each value that names the goal or the agent. It must be the last edit.
    pub fn rename(&mut self, NameChange { goal, agent, to }: &NameChange) -> Result<(), Problem> {
        let document = Document::open(self.text.as_bytes())?;
        let (mut text, mut copied) = (String::new(), 0);
        for mention in native::mentions(&document, &self.goal)? {
            let is_meant = mention.goal == *goal && (agent.is_none() || mention.agent == *agent);
            let name = match (mention.form, agent) {
                _ if !is_meant => continue,
                (Form::Goal, None) | (Form::Agent, Some(_)) => to.clone(),
                (Form::Both, None) => format!("{to}/{}", mention.agent.unwrap_or_default()),
                (Form::Both, Some(_)) => format!("{goal}/{to}"),
                _ => continue,
            };
            let Range { start, end } = span(&self.text, mention.value.0);
            text.extend([&self.text[copied..start], &quoted(&name)]);
            (copied, self.changes) = (end, self.changes + 1);
        }
        self.text = text + &self.text[copied..];
        Ok(())
    }

    /// Sets the `about` of an agent that is listed.
    pub fn describe(&mut self, agent: &str, about: &str) {
        let agents = &self.names[List::Agents as usize];
        let Some(index) = agents.iter().position(|listed| listed == agent) else { return };
        self.rewrite(List::Agents, |whole, spans| {
            let entry = &whole[spans[index].clone()];
            let described = match entry.starts_with('{') {
                true => with_member(entry, "about", |_| quoted(about)),
                false => format!(r#"{{ "id": {entry}, "about": {} }}"#, quoted(about)),
            };
            replaced(whole, entry, &described)
        });
        self.changes = 1;
    }

    /// The new text, if it is one that loads: an edit may have passed a limit.
    pub fn finish(self) -> Result<Edited, Problem> {
        if self.changes > 0 {
            native::read(&Document::open(self.text.as_bytes())?)?;
        }
        Ok(Edited { text: self.text, changes: self.changes })
    }

    /// Gives `change` the text of a list, and where its entries lie. A list that is missing is empty.
    fn rewrite(&mut self, list: List, change: impl FnOnce(&str, &[Range<usize>]) -> String) {
        let root = self.text.trim_start_matches('\u{feff}').trim();
        let changed = with_member(root, list.key(), |value| {
            let whole = if value.is_null() { Field("[]") } else { value };
            let spans: Vec<_> = whole.entries().iter().map(|it| span(whole.0, it.0)).collect();
            change(whole.0, &spans)
        });
        self.text = replaced(&self.text, root, &changed);
    }
}

pub(super) fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// `part` is a slice of `text`.
fn replaced(text: &str, part: &str, new: &str) -> String {
    let Range { start, end } = span(text, part);
    [&text[..start], new, &text[end..]].concat()
}

/// An object with a new value for a key, which it may spell in any case or lack.
fn with_member(object: &str, key: &str, value: impl FnOnce(Field) -> String) -> String {
    let members = Field(object).object().unwrap_or_default().0;
    if let Some(&(_, old)) = members.iter().find(|(it, _)| it.trimmed().eq_ignore_ascii_case(key)) {
        return replaced(object, old.0, &value(old));
    }
    let whole =
        |(key, value): &(Field, Field)| span(object, key.0).start..span(object, value.0).end;
    let member = format!("{}: {}", quoted(key), value(Field::default()));
    layout::appended(object, &members.iter().map(whole).collect::<Vec<_>>(), &[member])
}
