//! The last entry of an object or list between brackets: putting it in, and taking it out.

use std::ops::Range;

use serde_json::Value;

use super::{Document, Format, Node, Splice, line_start, newline};

const DEFAULT_INDENT: &str = "  ";

pub(super) fn insert(
    document: &Document,
    parent: &Node,
    key: Option<&str>,
    value: &Value,
) -> Vec<Splice> {
    let (text, format, inside) = (document.text(), document.format, parent.inside());
    let label = key.map(|key| format.label(key)).unwrap_or_default();
    let (newline, unit) = (newline(text), indent_unit(document));
    let outer = indent_at(text, parent.span.start);
    let on_own_lines = |indent: &str| {
        let lead = format!("{newline}{indent}");
        format!("{lead}{label}{}", pretty(format, value, &lead, unit))
    };
    if format == Format::Json && document.is_empty(parent) {
        return vec![(inside, on_own_lines(&[outer, unit].concat()) + newline + outer)];
    }

    let last = parent.children.iter().max_by_key(|child| child.end());
    let after = last.map_or(inside.start, Node::end);
    // Past any comments, so that they stay beside what they are about.
    let at = after + text[after..inside.end].trim_end().len();
    let mut entry = match last.filter(|last| starts_line(text, last.start)) {
        Some(last) => on_own_lines(indent_at(text, last.start)),
        None if text[after..inside.end].contains('\n') => on_own_lines(&[outer, unit].concat()),
        None => format!("{}{label}{}", if last.is_some() { " " } else { "" }, format.inline(value)),
    };
    let mut splices = Vec::new();
    if comma_after(text, after).is_some() {
        entry.push(',');
    } else if last.is_some() {
        splices.push((after..after, ",".to_owned()));
    }
    splices.push((at..at, entry));
    splices
}

pub(super) fn cut(text: &str, parent: &Node, node: &Node) -> Vec<Range<usize>> {
    let previous = parent.children.iter().map(Node::end).filter(|&end| end <= node.start).max();
    let own_comma = comma_after(text, node.span.end);
    let comma = own_comma.or_else(|| comma_after(text, previous?));
    let end = node.span.end + usize::from(own_comma == Some(node.span.end));
    let rest = text[end..].trim_start_matches([' ', '\t']);
    let is_followed = !rest.starts_with(['\r', '\n']);
    let start = text[..node.start].trim_end().len();
    // What follows on the line must not join a comment above, and takes the entry's place.
    let is_under_comment =
        ends_in_line_comment(&text[previous.unwrap_or(parent.inside().start)..start]);
    let is_first = previous.is_none() && parent.children.len() > 1;
    let entry = if is_followed && (is_under_comment || is_first) {
        node.start..text.len() - rest.len()
    } else {
        start..end
    };
    comma.map(|at| at..at + 1).into_iter().chain([entry]).collect()
}

/// The comma that follows a position, with only blanks and comments between.
fn comma_after(text: &str, at: usize) -> Option<usize> {
    let mut rest = text[at..].trim_start();
    while rest.starts_with(['/', '#']) {
        let block = rest.strip_prefix("/*");
        rest = block.map_or(rest.split_once('\n'), |it| it.split_once("*/"))?.1.trim_start();
    }
    rest.starts_with(',').then_some(text.len() - rest.len())
}

/// `gap` holds only blanks, comments and commas.
fn ends_in_line_comment(mut gap: &str) -> bool {
    while let Some(at) = gap.find(['/', '#']) {
        let block = gap[at..].strip_prefix("/*");
        match block.map_or(gap[at..].split_once('\n'), |it| it.split_once("*/")) {
            Some((_, rest)) => gap = rest,
            None => return true,
        }
    }
    false
}

/// A value over several lines, each of which starts with `lead`.
fn pretty(format: Format, value: &Value, lead: &str, unit: &str) -> String {
    let deeper = [lead, unit].concat();
    let line = |label: String, it| format!("{deeper}{label}{}", pretty(format, it, &deeper, unit));
    let (open, lines, close): (_, Vec<_>, _) = match value {
        Value::Object(members) if format == Format::Json => {
            ('{', members.iter().map(|(key, it)| line(format.label(key), it)).collect(), '}')
        }
        Value::Array(entries) if format == Format::Json && entries.iter().any(Value::is_object) => {
            ('[', entries.iter().map(|it| line(String::new(), it)).collect(), ']')
        }
        _ => return format.inline(value),
    };
    format!("{open}{}{lead}{close}", lines.join(","))
}

fn indent_unit(document: &Document) -> &str {
    let first = document.root.children.first();
    let indent = first.map(|member| indent_at(document.text(), member.start));
    indent.filter(|indent| !indent.is_empty()).unwrap_or(DEFAULT_INDENT)
}

fn indent_at(text: &str, at: usize) -> &str {
    let line = &text[line_start(text, at)..at];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

fn starts_line(text: &str, at: usize) -> bool {
    text[line_start(text, at)..at].trim().is_empty()
}
