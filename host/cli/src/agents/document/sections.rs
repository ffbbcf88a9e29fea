//! TOML's tables and their lines: putting them in, and taking them out.

use std::ops::Range;

use serde_json::{Map, Value};
use toml_edit::Key;

use super::tree::Shape;
use super::{END, Format, Node, Splice, line_start, newline};

/// The last `missing` keys of the path are not yet under `parent`.
pub(super) fn insert(
    text: &str,
    parent: &Node,
    path: &[&str],
    missing: usize,
    value: &Value,
) -> Splice {
    let newline = newline(text);
    let line = |lead: &str, key: &str, value: &Value| {
        format!("{newline}{lead}{}{}", Format::Toml.label(key), Format::Toml.inline(value))
    };
    let dotted = |keys: &[&str]| {
        keys.iter().map(|key| Key::new(*key).to_string()).collect::<Vec<_>>().join(".")
    };
    let lines = |members: &Map<String, Value>| -> String {
        members.iter().map(|(key, it)| line("", key, it)).collect()
    };
    let list = Value::Array(vec![value.clone()]);
    let table = match (path, value) {
        ([above @ .., END], Value::Object(members)) => {
            format!("[[{}]]{}", dotted(above), lines(members))
        }
        (_, Value::Object(members)) => format!("[{}]{}", dotted(path), lines(members)),
        ([above @ .., key, END] | [above @ .., key], _) => {
            let value = if path.last() == Some(&END) { &list } else { value };
            let last = parent.children.iter().filter(|it| it.is_value()).max_by_key(|it| it.end());
            let is_written = last.is_some() || parent.shape == Shape::Section;
            if is_written && above.len() + missing == path.len() {
                let at = line_end(text, last.map_or(parent.span.end, Node::end));
                // Its indent, and the first parts of a dotted key.
                let lead = last.map_or("", |it| &text[line_start(text, it.start)..it.start]);
                return (at..at, line(lead, key, value));
            }
            format!("[{}]{}", dotted(above), line("", key, value))
        }
        ([], _) => String::new(),
    };
    if text.is_empty() {
        return (0..0, table + newline);
    }
    let at = before_break(text, text.len());
    (at..at, format!("{newline}{newline}{table}"))
}

/// Each line goes with the line break before it, and a header with the blank line before it too.
pub(super) fn cut(text: &str, node: &Node) -> Vec<Range<usize>> {
    let start = before_break(text, line_start(text, node.span.start));
    let own = match node.shape {
        Shape::Scalar(_) | Shape::Object | Shape::List => {
            return std::iter::once(start..node.span.end).collect();
        }
        Shape::Section => Some(before_break(text, start)..node.span.end),
        Shape::Sections | Shape::Implied => None,
    };
    node.children.iter().flat_map(|child| cut(text, child)).chain(own).collect()
}

fn before_break(text: &str, at: usize) -> usize {
    let before = &text[..at];
    before.strip_suffix("\r\n").or(before.strip_suffix('\n')).map_or(at, str::len)
}

fn line_end(text: &str, at: usize) -> usize {
    text[at..].find(['\r', '\n']).map_or(text.len(), |found| at + found)
}
