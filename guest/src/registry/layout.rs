//! Rewrites a JSON list or object, and keeps the white space that a person gave it.

use std::ops::Range;

/// Where `part`, which is a slice of `text`, lies in it.
pub(super) fn span(text: &str, part: &str) -> Range<usize> {
    let start = part.as_ptr().addr().saturating_sub(text.as_ptr().addr());
    start..start + part.len()
}

/// The white space before an entry, if that starts a line.
fn line_break<'a>(whole: &'a str, entry: &Range<usize>) -> Option<&'a str> {
    let before = &whole[..entry.start];
    Some(&before[before.trim_end().len()..]).filter(|gap| gap.contains('\n'))
}

/// `whole` with more entries after those at `entries`, set out as they are.
pub(super) fn appended(whole: &str, entries: &[Range<usize>], new: &[String]) -> String {
    let (at, first, later) = match entries.last() {
        Some(last) => {
            let separator = format!(",{}", line_break(whole, last).unwrap_or(" "));
            (last.end, separator.clone(), separator)
        }
        // A closing bracket on a line of its own is one level deep, and the entries are two.
        None => match whole[1..whole.len() - 1].rsplit_once('\n') {
            Some((before, indent)) => {
                let newline = if before.ends_with('\r') { "\r\n" } else { "\n" };
                let gap = [newline, indent, indent].concat();
                (1, gap.clone(), format!(",{gap}"))
            }
            None => (1, String::new(), ", ".to_owned()),
        },
    };
    [&whole[..at], &first, &new.join(&later), &whole[at..]].concat()
}

/// `whole` with only those of its entries whose index `keeps` takes.
pub(super) fn filtered(
    whole: &str,
    entries: &[Range<usize>],
    keeps: impl Fn(usize) -> bool,
) -> String {
    let (Some(first), Some(last)) = (entries.first(), entries.last()) else {
        return whole.to_owned();
    };
    let mut text = whole[..1].to_owned();
    for (kept, index) in (0..entries.len()).filter(|&index| keeps(index)).enumerate() {
        let gap =
            if kept == 0 { 1..first.start } else { entries[index - 1].end..entries[index].start };
        text.extend([&whole[gap], &whole[entries[index].clone()]]);
    }
    text + &whole[last.end..]
}
