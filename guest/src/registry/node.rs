//! Strict reading of hand-written JSON: each fault names its line, its path and what to write.

use std::borrow::Cow;
use std::fmt;

use super::document::Document;
use super::field::{Field, Object};
use super::names;
use super::text::echo;
use crate::wit::Problem;

/// A value, with its place in the file.
#[derive(Clone, Copy)]
pub(super) struct Node<'p, 'a> {
    document: &'p Document<'a>,
    pub value: Field<'a>,
    /// Its key; empty for the root and for a list's entry.
    name: &'static str,
    /// What holds it, and its index there if that is a list.
    parent: Option<(&'p Node<'p, 'a>, usize)>,
}

impl<'p, 'a> Node<'p, 'a> {
    pub fn root(document: &'p Document<'a>) -> Self {
        Self { document, value: Field(document.text.trim()), name: "", parent: None }
    }

    pub fn member(&self, name: &'static str, value: Field<'a>) -> Node<'_, 'a> {
        Node { document: self.document, value, name, parent: Some((self, 0)) }
    }

    pub fn none(self) -> Self {
        Self { value: Field::default(), ..self }
    }

    pub fn is_object(self) -> bool {
        self.value.0.starts_with('{')
    }

    pub fn fault(self, cause: &str) -> Problem {
        let holder = self.parent.filter(|_| self.value.is_absent());
        let place = holder.map_or(self.value, |(parent, _)| parent.value);
        match self.to_string().trim_start_matches('.') {
            "" => self.document.fault_at(place.0, cause),
            path => self.document.fault_at(place.0, &format!("{path}: {cause}")).with("path", path),
        }
    }

    /// A fault whose sentence starts with the value.
    pub fn refuse(self, predicate: &str) -> Problem {
        self.fault(&format!("{} {predicate}", echo(self.value.0)))
    }

    pub fn optional_text(self) -> Result<Option<Cow<'a, str>>, Problem> {
        let text = self.value.trimmed();
        if !text.is_empty() {
            Ok(Some(text))
        } else if self.value.is_null() || self.value.text().is_some() {
            Ok(None)
        } else {
            Err(self.refuse("should be text, in double quotes"))
        }
    }

    pub fn text(self) -> Result<Cow<'a, str>, Problem> {
        self.optional_text()?.ok_or_else(|| self.fault("is missing or empty; fill it in"))
    }

    pub fn one_of(self, words: &[&'static str]) -> Result<Option<&'static str>, Problem> {
        let Some(text) = self.optional_text()? else { return Ok(None) };
        match words.iter().find(|word| word.eq_ignore_ascii_case(&text)) {
            Some(word) => Ok(Some(word)),
            None => Err(self.refuse(&format!("should be one of {}", words.join(", ")))),
        }
    }

    pub fn each(
        &self,
        visit: &mut dyn FnMut(Node<'_, 'a>) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        if self.value.is_null() {
            return Ok(());
        }
        let entries = self.value.list().ok_or_else(|| self.refuse("should be a list, in [ ]"))?;
        entries.into_iter().enumerate().try_for_each(|(index, value)| {
            visit(Node { value, name: "", parent: Some((self, index)), ..*self })
        })
    }

    pub fn members<const N: usize>(
        &self,
        names: [&'static str; N],
    ) -> Result<[Node<'_, 'a>; N], Problem> {
        let object =
            self.value.object().ok_or_else(|| self.refuse("should be an object, in { }"))?;
        self.members_of(&object, names)
    }

    pub fn members_of<const N: usize>(
        &self,
        object: &Object<'a>,
        names: [&'static str; N],
    ) -> Result<[Node<'_, 'a>; N], Problem> {
        let mut nodes = names.map(|name| self.member(name, Field::default()));
        self.assign(object, &mut nodes)?;
        Ok(nodes)
    }

    fn assign(self, object: &Object<'a>, nodes: &mut [Node<'_, 'a>]) -> Result<(), Problem> {
        for &(key, value) in &object.0 {
            let (name, at_key) = (key.trimmed(), Node { value: key, ..self });
            match nodes.iter_mut().find(|node| node.name.eq_ignore_ascii_case(&name)) {
                Some(node) if node.value.is_absent() => node.value = value,
                Some(_) => return Err(at_key.refuse("is given twice; remove one")),
                // Left for people's notes and for editors, as JSON has no comments.
                None if name.starts_with(['_', '$']) => {}
                None => {
                    let mut known = nodes.iter().map(|node| node.name);
                    let advice = match names::nearest(&name, &mut known.clone()).first() {
                        Some(near) => format!("did you mean \"{near}\"?"),
                        None => format!("use one of {}", names::listed(&mut known)),
                    };
                    return Err(at_key.refuse(&format!("is not a field here; {advice}")));
                }
            }
        }
        Ok(())
    }
}

/// The JSON path, such as `.agents[2].id`.
impl fmt::Display for Node<'_, '_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.parent, self.name) {
            (None, name) => formatter.write_str(name),
            (Some((list, index)), "") => write!(formatter, "{list}[{index}]"),
            (Some((object, _)), name) => write!(formatter, "{object}.{name}"),
        }
    }
}
