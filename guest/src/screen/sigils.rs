//! Finding the characters of a paste that an agent would act on (S9).

use regex_lite::{Captures, Regex};
use regex_syntax::ast::Ast;
use rustc_hash::FxHashMap;

use super::pattern::{self, Budget, Pattern};

/// The offsets of the sigils, ascending.
///
/// Some patterns read to the end of the text for each match. When that has spent the budget, each
/// remaining character that could be a sigil counts as one: too many are harmless, too few are not.
pub(super) fn find(pattern: &Pattern, text: &str) -> Vec<usize> {
    let sigil = |found: &Captures| {
        found.iter().skip(1).flatten().next().or(found.get(0)).map_or(0, |group| group.start())
    };
    let after = |at: usize| at + text[at..].chars().next().map_or(1, char::len_utf8);
    let budget = Budget::default();
    let found = budget.matches(pattern, text, |found| after(sigil(found)));
    let mut sigils: Vec<_> = found.map(|it| sigil(&it)).filter(|&at| at < text.len()).collect();
    if budget.is_spent() {
        let from = sigils.last().map_or(0, |&last| after(last));
        let (candidates, mut known) = (candidates(pattern), FxHashMap::default());
        for (at, glyph) in text.char_indices().skip_while(|&(at, _)| at < from) {
            let fits = || candidates.as_ref().is_none_or(|it| it.is_match(&text[at..after(at)]));
            if *known.entry(glyph).or_insert_with(fits) {
                sigils.push(at);
            }
        }
    }
    sigils
}

/// Matches each character that a sigil can be, whatever surrounds it. `None` stands for any.
fn candidates(pattern: &Pattern) -> Option<Regex> {
    let tree = pattern::syntax(pattern)?;
    let mut starts = Vec::new();
    if !first_groups(&tree, &mut starts) {
        starts.push(&tree);
    }
    let mut leaves = Vec::new();
    if !starts.into_iter().all(|start| first_leaves(start, &mut leaves)) {
        return None;
    }
    let sources = leaves.iter().map(|leaf| leaf.span());
    let sources = sources.map(|span| &pattern.as_str()[span.start.offset..span.end.offset]);
    // With and without the flags that the pattern may have set.
    Regex::new(&format!("{0}|(?is:{0})", sources.collect::<Vec<_>>().join("|"))).ok()
}

/// Collects the groups that can be the first to capture, and says whether one always does.
fn first_groups<'a>(tree: &'a Ast, groups: &mut Vec<&'a Ast>) -> bool {
    match tree {
        Ast::Group(group) if group.is_capturing() => {
            groups.push(&group.ast);
            true
        }
        _ => in_first_parts(tree, groups, first_groups).unwrap_or(false),
    }
}

/// Collects the literals and classes that can match first, and says whether one always does.
fn first_leaves<'a>(tree: &'a Ast, leaves: &mut Vec<&'a Ast>) -> bool {
    match tree {
        Ast::Empty(_) | Ast::Flags(_) | Ast::Assertion(_) => false,
        _ => in_first_parts(tree, leaves, first_leaves).unwrap_or_else(|| {
            leaves.push(tree);
            true
        }),
    }
}

/// Searches the parts of a tree up to the first in which `search` is sure to succeed, and says
/// whether there is such a part. `None` for a tree with no parts.
fn in_first_parts<'a>(
    tree: &'a Ast,
    found: &mut Vec<&'a Ast>,
    search: fn(&'a Ast, &mut Vec<&'a Ast>) -> bool,
) -> Option<bool> {
    Some(match tree {
        Ast::Group(group) => search(&group.ast, found),
        Ast::Concat(concat) => concat.asts.iter().any(|part| search(part, found)),
        Ast::Alternation(choice) => {
            choice.asts.iter().filter(|part| search(part, found)).count() == choice.asts.len()
        }
        Ast::Repetition(it) => search(&it.ast, found) && pattern::repeats(it).0 > 0,
        _ => return None,
    })
}
