//! A profile's regular expression, and the budget that bounds the time spent matching.

use std::cell::Cell;
use std::ops::Deref;

use regex_lite::{Captures, Match, Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, RepetitionKind, RepetitionRange};
use serde::Deserialize;

const MAX_BYTES: usize = 500;
/// Matching costs the compiled size times the text's length, and a count such as `{900}` multiplies it.
const MAX_COMPILED_BYTES: usize = 16 << 10;
/// For one screen or one message. A step is one state of a pattern at one character, and the built-in
/// profiles need under a hundredth of this on an ordinary screen.
const MAX_STEPS: usize = 50_000_000;

/// `^` and `$` match at the ends of a row, `\A` and `\z` at the ends of the whole text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern {
    regex: Regex,
    size: Size,
}

#[derive(Clone, Copy, Debug)]
struct Size {
    /// The most steps that one character of the text can take.
    states: usize,
    /// The characters of the longest match, or `usize::MAX`.
    longest: usize,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("a pattern may have at most {MAX_BYTES} bytes"));
        }
        let compiled =
            RegexBuilder::new(&source).multi_line(true).size_limit(MAX_COMPILED_BYTES).build();
        let regex =
            compiled.map_err(|error| format!("the pattern {source:?} is not valid: {error}"))?;
        let largest = Size { states: MAX_COMPILED_BYTES / 16, longest: usize::MAX };
        Ok(Self { size: syntax(&regex).map_or(largest, |tree| Size::of(&tree)), regex })
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.regex
    }
}

/// The pattern's syntax tree, which regex-lite keeps to itself.
pub(super) fn syntax(regex: &Regex) -> Option<Ast> {
    ast::parse::Parser::new().parse(regex.as_str()).ok()
}

/// The least and, if there is one, the greatest number of repeats.
pub(super) fn repeats(repetition: &ast::Repetition) -> (usize, Option<usize>) {
    match repetition.op.kind {
        RepetitionKind::ZeroOrOne => (0, Some(1)),
        RepetitionKind::ZeroOrMore => (0, None),
        RepetitionKind::OneOrMore => (1, None),
        RepetitionKind::Range(RepetitionRange::Exactly(n)) => (n as usize, Some(n as usize)),
        RepetitionKind::Range(RepetitionRange::AtLeast(n)) => (n as usize, None),
        RepetitionKind::Range(RepetitionRange::Bounded(n, m)) => (n as usize, Some(m as usize)),
    }
}

impl Size {
    fn of(tree: &Ast) -> Self {
        let joined = |parts: &[Ast], longest: fn(usize, usize) -> usize| {
            parts.iter().map(Self::of).fold(Self { states: 0, longest: 0 }, |sum, part| Self {
                states: sum.states.saturating_add(part.states),
                longest: longest(sum.longest, part.longest),
            })
        };
        match tree {
            Ast::Empty(_) | Ast::Flags(_) | Ast::Assertion(_) => Self { states: 1, longest: 0 },
            Ast::Concat(concat) => joined(&concat.asts, usize::saturating_add),
            Ast::Alternation(alternation) => joined(&alternation.asts, usize::max),
            Ast::Group(group) => {
                let inner = Self::of(&group.ast);
                Self { states: inner.states.saturating_add(2), ..inner }
            }
            Ast::Repetition(repetition) => {
                let (inner, (least, most)) = (Self::of(&repetition.ast), repeats(repetition));
                let copies = most.unwrap_or(least).max(1);
                Self {
                    states: inner
                        .states
                        .saturating_mul(copies)
                        .saturating_add(copies - least.min(copies)),
                    longest: inner.longest.saturating_mul(most.unwrap_or(usize::MAX)),
                }
            }
            // A class is searched range by range.
            _ => Self {
                states: 1 + (tree.span().end.offset - tree.span().start.offset) / 16,
                longest: 1,
            },
        }
    }
}

/// The steps that are left. Each search is charged its worst case, and one that cannot be paid for
/// finds nothing, so whoever uses a budget must ask [`Self::is_spent`] before trusting a result.
pub(super) struct Budget(Cell<Option<usize>>);

impl Default for Budget {
    fn default() -> Self {
        Self(Cell::new(Some(MAX_STEPS)))
    }
}

impl Budget {
    pub fn is_spent(&self) -> bool {
        self.0.get().is_none()
    }

    /// Whether there were this many steps left.
    pub fn spend(&self, steps: usize) -> bool {
        self.0.set(self.0.get().and_then(|left| left.checked_sub(steps)));
        !self.is_spent()
    }

    pub fn is_match(&self, pattern: &Pattern, text: &str) -> bool {
        self.spend(pattern.steps(text.chars().count())) && pattern.regex.is_match(text)
    }

    pub fn find<'t>(&self, pattern: &Pattern, text: &'t str) -> Option<Match<'t>> {
        self.spend(pattern.steps(text.chars().count())).then(|| pattern.regex.find(text))?
    }

    /// The matches in order. After each, the search goes on from the offset that `resume` gives.
    pub fn matches<'t>(
        &self,
        pattern: &Pattern,
        text: &'t str,
        resume: impl Fn(&Captures) -> usize,
    ) -> impl Iterator<Item = Captures<'t>> {
        let (mut from, mut left) = (0, text.chars().count());
        std::iter::from_fn(move || {
            let rest = text.get(from..)?;
            let before = self.0.get()?;
            let found =
                self.spend(pattern.steps(left)).then(|| pattern.captures_at(text, from))??;
            // A search may read far past its match, unless the pattern's matches have a bound.
            let skipped = text[from..found.get(0)?.start()].chars().count();
            let read = skipped.saturating_add(pattern.size.longest).min(left);
            self.0.set(Some(before - pattern.steps(read)));
            let next = resume(&found).max(from + rest.chars().next().map_or(1, char::len_utf8));
            left -= text.get(from..next).map_or(0, |passed| passed.chars().count());
            from = next;
            Some(found)
        })
    }

    /// The matches that do not overlap, in order.
    pub fn find_all<'t>(
        &self,
        pattern: &Pattern,
        text: &'t str,
    ) -> impl Iterator<Item = Match<'t>> {
        let end = |found: &Captures| found.get(0).map_or(0, |whole| whole.end());
        self.matches(pattern, text, end).filter_map(|found| found.get(0))
    }
}

impl Pattern {
    fn steps(&self, characters: usize) -> usize {
        self.size.states.saturating_add(2).saturating_mul(characters + 1)
    }
}
