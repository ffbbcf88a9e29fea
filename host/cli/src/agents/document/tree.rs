//! One tree for both formats, which says where each value stands in the text.

use std::ops::Range;

use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions, ast};
use serde_json::Value;
use toml_edit::{Item, Table, TableLike};

use super::Format;

#[derive(Debug, PartialEq)]
pub(super) enum Shape {
    Scalar(Value),
    /// Between brackets.
    Object,
    List,
    /// A TOML table under a header, which is its span.
    Section,
    /// A TOML array of tables.
    Sections,
    /// An object with no text of its own: a parent in a dotted key, or a file's top level.
    Implied,
}

#[derive(Debug)]
pub struct Node {
    pub key: String,
    pub children: Vec<Node>,
    pub(super) shape: Shape,
    /// Where its key starts, or its value if it has no key.
    pub(super) start: usize,
    pub(super) span: Range<usize>,
}

impl Node {
    fn new(shape: Shape, span: Range<usize>, children: Vec<Self>) -> Self {
        Self { key: String::new(), children, shape, start: span.start, span }
    }

    fn list(shape: Shape, span: Range<usize>, entries: impl Iterator<Item = Self>) -> Self {
        let numbered = entries.enumerate().map(|(at, it)| Self { key: at.to_string(), ..it });
        Self::new(shape, span, numbered.collect())
    }

    /// Of two members with one name the last counts, as in JavaScript.
    pub fn child(&self, key: &str) -> Option<&Self> {
        self.children.iter().rfind(|child| child.key == key)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Shape::Scalar(value) = &self.shape { value.as_str() } else { None }
    }

    pub fn value(&self) -> Value {
        match &self.shape {
            Shape::Scalar(value) => value.clone(),
            Shape::List | Shape::Sections => self.children.iter().map(Self::value).collect(),
            Shape::Object | Shape::Section | Shape::Implied => {
                self.children.iter().map(|child| (child.key.clone(), child.value())).collect()
            }
        }
    }

    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List | Shape::Sections)
    }

    pub fn is_object(&self) -> bool {
        matches!(self.shape, Shape::Object | Shape::Section | Shape::Implied)
    }

    pub fn has_brackets(&self) -> bool {
        matches!(self.shape, Shape::Object | Shape::List)
    }

    /// Its span holds all of it.
    pub(super) fn is_value(&self) -> bool {
        self.has_brackets() || matches!(self.shape, Shape::Scalar(_))
    }

    pub(super) fn inside(&self) -> Range<usize> {
        self.span.start + 1..self.span.end - 1
    }

    pub(super) fn end(&self) -> usize {
        self.children.iter().map(Self::end).fold(self.span.end, usize::max)
    }
}

pub(super) fn parse(format: Format, text: &str) -> Result<Node, String> {
    let root = match format {
        Format::Json => {
            let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
            let parsed = jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &options);
            let value = parsed.map_err(|why| why.to_string())?.value;
            value.map_or(Node::new(Shape::Implied, 0..0, Vec::new()), |it| from_json(text, &it))
        }
        Format::Toml => {
            let parsed = toml_edit::Document::parse(text).map_err(|why| {
                let before = &text[..why.span().map_or(0, |span| span.start)];
                format!("line {}: {}", 1 + before.matches('\n').count(), why.message())
            })?;
            Node::new(Shape::Implied, 0..0, members(text, parsed.as_table()))
        }
    };
    if root.is_object() { Ok(root) } else { Err("it is not a JSON object".into()) }
}

fn from_json(text: &str, value: &ast::Value) -> Node {
    let span = value.start()..value.end();
    match value {
        ast::Value::Object(object) => {
            let member = |it: &ast::ObjectProp| Node {
                key: it.name.as_str().to_owned(),
                start: it.range.start,
                ..from_json(text, &it.value)
            };
            Node::new(Shape::Object, span, object.properties.iter().map(member).collect())
        }
        ast::Value::Array(array) => {
            Node::list(Shape::List, span, array.elements.iter().map(|it| from_json(text, it)))
        }
        _ => scalar(text, span, value.as_string_lit().map(|it| &*it.value)),
    }
}

fn scalar(text: &str, span: Range<usize>, string: Option<&str>) -> Node {
    let other = || text[span.clone()].parse().unwrap_or_default();
    Node::new(Shape::Scalar(string.map_or_else(other, Value::from)), span, Vec::new())
}

fn members(text: &str, table: &dyn TableLike) -> Vec<Node> {
    let member = |(key, item): (&str, &Item)| {
        let node = match item {
            Item::Value(value) => from_toml(text, value),
            Item::Table(table) => section(text, table),
            Item::ArrayOfTables(tables) => {
                Node::list(Shape::Sections, 0..0, tables.iter().map(|it| section(text, it)))
            }
            Item::None => return None,
        };
        Some(Node { key: key.to_owned(), start: table.key(key)?.span()?.start, ..node })
    };
    table.iter().filter_map(member).collect()
}

fn section(text: &str, table: &Table) -> Node {
    match table.span().filter(|_| !table.is_implicit() && !table.is_dotted()) {
        Some(header) => Node::new(Shape::Section, header, members(text, table)),
        None => Node::new(Shape::Implied, 0..0, members(text, table)),
    }
}

fn from_toml(text: &str, value: &toml_edit::Value) -> Node {
    let span = value.span().unwrap_or_default();
    match value {
        toml_edit::Value::InlineTable(table) if table.is_dotted() => {
            Node::new(Shape::Implied, 0..0, members(text, table))
        }
        toml_edit::Value::InlineTable(table) => {
            Node::new(Shape::Object, span, members(text, table))
        }
        toml_edit::Value::Array(array) => {
            Node::list(Shape::List, span, array.iter().map(|it| from_toml(text, it)))
        }
        _ => scalar(text, span, value.as_str()),
    }
}
