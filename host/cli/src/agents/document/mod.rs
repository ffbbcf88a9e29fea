//! A settings file in JSON (with comments) or TOML, edited as text.
//!
//! An addition only inserts text, and a deletion cuts exactly what the addition would have inserted.
//! So the user's layout comes back byte for byte, which printing a parsed tree cannot promise.

mod brackets;
mod sections;
mod tree;

use std::ops::Range;
use std::path::Path;

use serde_json::{Map, Value, json};

pub use self::tree::Node;
use self::tree::Shape;
use crate::files;

/// As the last key of a path, the place after a list's last entry.
pub const END: &str = "-";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Format {
    Json,
    Toml,
}

impl Format {
    pub fn of(path: &Path) -> Self {
        if path.extension().is_some_and(|it| it == "toml") { Self::Toml } else { Self::Json }
    }

    /// A value on one line.
    pub fn inline(self, value: &Value) -> String {
        let (open, parts, close): (_, Vec<_>, _) = match (value, self) {
            (Value::Array(entries), _) => {
                ("[", entries.iter().map(|it| self.inline(it)).collect(), "]")
            }
            (Value::Object(members), _) => {
                let member = |(key, it): (&String, _)| self.label(key) + &self.inline(it);
                ("{ ", members.iter().map(member).collect(), " }")
            }
            (Value::String(text), Self::Toml) => return toml_edit::Value::from(text).to_string(),
            _ => return value.to_string(),
        };
        format!("{open}{}{close}", parts.join(", "))
    }

    /// What stands before a member's value.
    fn label(self, key: &str) -> String {
        match self {
            Self::Json => format!("{}: ", json!(key)),
            Self::Toml => format!("{} = ", toml_edit::Key::new(key)),
        }
    }
}

/// A stretch of the text, and what takes its place.
type Splice = (Range<usize>, String);

/// Each error is a cause, in words for the user.
pub struct Document {
    format: Format,
    text: String,
    root: Node,
}

impl Document {
    pub fn parse(format: Format, text: String) -> Result<Self, String> {
        let root = tree::parse(format, &text)?;
        Ok(Self { format, text, root })
    }

    /// None for a file that is missing or has a fault, which the agent itself will report.
    pub fn read(path: &Path) -> Option<Self> {
        let text = files::decode(path, files::read_regular(path, u64::MAX).ok()?).ok()?;
        Self::parse(Format::of(path), text).ok()
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn root(&self) -> &Node {
        &self.root
    }

    /// A list's entries have their positions as keys.
    pub fn get(&self, path: &[&str]) -> Option<&Node> {
        path.iter().try_fold(&self.root, |node, key| node.child(key))
    }

    /// How many keys of a path lead to something.
    pub fn depth(&self, path: &[&str]) -> usize {
        (1..=path.len()).take_while(|&length| self.get(&path[..length]).is_some()).count()
    }

    pub fn source(&self, node: &Node) -> &str {
        &self.text[node.span.clone()]
    }

    /// It is an object or list with neither entries nor comments.
    pub fn is_empty(&self, node: &Node) -> bool {
        match node.shape {
            Shape::Object | Shape::List => self.text[node.inside()].trim().is_empty(),
            Shape::Section | Shape::Sections | Shape::Implied => node.children.is_empty(),
            Shape::Scalar(_) => false,
        }
    }

    /// Puts a value where there is none yet, with the objects that lead to it.
    pub fn add(&mut self, path: &[&str], value: &Value) -> Result<(), String> {
        if self.format == Format::Json && self.root.shape == Shape::Implied {
            let newline = newline(&self.text);
            let lead = if self.text.is_empty() || self.text.ends_with('\n') { "" } else { newline };
            *self = Self::parse(self.format, format!("{}{lead}{{}}{newline}", self.text))?;
        }
        let (known, missing) = path.split_at(self.depth(path));
        let (Some(parent), Some((&key, inner))) = (self.get(known), missing.split_first()) else {
            return Err(format!("`{}` is there already", path.join(".")));
        };
        if (key == END && !parent.is_list()) || (key != END && !parent.is_object()) {
            let wanted = if key == END { "a list" } else { "an object" };
            return Err(format!("`{}` is not {wanted}", known.join(".")));
        }
        let wrap =
            |value, &key: &&str| if key == END { json!([value]) } else { json!({key: value}) };
        let nested = inner.iter().rev().fold(value.clone(), wrap);
        let splices = if parent.has_brackets() {
            brackets::insert(self, parent, (key != END).then_some(key), &nested)
        } else {
            vec![sections::insert(&self.text, parent, path, missing.len(), value)]
        };
        self.change(splices, known, |parent| match parent {
            Value::Array(entries) => entries.push(nested),
            other => other[key] = nested,
        })
    }

    pub fn delete(&mut self, path: &[&str]) -> Result<(), String> {
        let Some((&key, above)) = path.split_last() else { return Ok(()) };
        let (Some(parent), Some(node)) = (self.get(above), self.get(path)) else { return Ok(()) };
        let cuts = if parent.has_brackets() {
            brackets::cut(&self.text, parent, node)
        } else {
            sections::cut(&self.text, node)
        };
        let splices = cuts.into_iter().map(|range| (range, String::new())).collect();
        self.change(splices, above, |parent| match (parent, key.parse()) {
            (Value::Array(entries), Ok(position)) => drop(entries.remove(position)),
            (other, _) => drop(other.as_object_mut().map(|members| members.shift_remove(key))),
        })
    }

    /// Writes other text in place of a value's.
    pub fn overwrite(&mut self, path: &[&str], source: &str) -> Result<(), String> {
        let Some(node) = self.get(path).filter(|node| node.is_value()) else {
            return Err(unsupported(path));
        };
        *self = self.spliced(vec![(node.span.clone(), source.to_owned())])?;
        Ok(())
    }

    pub fn set(&mut self, path: &[&str], value: &Value) -> Result<(), String> {
        self.overwrite(path, &self.format.inline(value))
    }

    /// What is left of the text without an outermost object that holds nothing.
    pub fn without_empty_root(&self) -> Option<String> {
        let span = &self.root.span;
        self.is_empty(&self.root)
            .then(|| [&self.text[..span.start], &self.text[span.end..]].concat())
    }

    /// Makes the splices only if they mean what `edit` does to the value at `path`, and no more.
    fn change(
        &mut self,
        splices: Vec<Splice>,
        path: &[&str],
        edit: impl FnOnce(&mut Value),
    ) -> Result<(), String> {
        let mut expected = self.root.value();
        expected.pointer_mut(&pointer(path)).map(edit);
        let edited = self.spliced(splices).ok();
        let expected = without_empties(expected);
        *self = edited
            .filter(|edited| without_empties(edited.root.value()) == expected)
            .ok_or_else(|| unsupported(path))?;
        Ok(())
    }

    fn spliced(&self, mut splices: Vec<Splice>) -> Result<Self, String> {
        splices.sort_by_key(|(range, _)| range.start);
        let (mut text, mut done) = (String::new(), 0);
        for (range, new) in splices {
            text.extend([&self.text[done..range.start.max(done)], &new]);
            done = range.end.max(done);
        }
        Self::parse(self.format, text + &self.text[done..])
    }
}

/// A path as a JSON Pointer.
pub fn pointer(path: &[&str]) -> String {
    path.iter().map(|key| format!("/{}", key.replace('~', "~0").replace('/', "~1"))).collect()
}

fn unsupported(path: &[&str]) -> String {
    format!("`{}` is written in a form that cannot be edited safely", path.join("."))
}

/// A TOML table with no header of its own ends with its last member.
fn without_empties(value: Value) -> Option<Value> {
    match value {
        Value::Array(entries) => {
            let kept: Vec<_> = entries.into_iter().filter_map(without_empties).collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        Value::Object(members) => {
            let kept: Map<_, _> = members
                .into_iter()
                .filter_map(|(key, it)| Some((key, without_empties(it)?)))
                .collect();
            (!kept.is_empty()).then(|| kept.into())
        }
        scalar => Some(scalar),
    }
}

fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |found| found + 1)
}
