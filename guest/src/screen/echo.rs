//! Recognising a pasted text in what an input shows of it (S8).
//!
//! Wrapping changes blanks. Agents normalise Unicode. Terminals and agents drop the characters that
//! they do not know, or draw a substitute. So the texts are compared by their letters, and between
//! two letters there may be no more symbols than the paste accounts for.

use rustc_hash::FxHashSet;
use unicode_normalization::UnicodeNormalization;
use unicode_width::UnicodeWidthChar;

/// A tail shorter than both this and the paste's last line could be anyone's.
const SHORTEST_TAIL: usize = 24;
/// The same for a part from the middle, which nobody's typing can have added to.
const SHORTEST_PART: usize = 12;
/// What is drawn for an unknown character where there is only ASCII.
const ASCII_SUBSTITUTES: [char; 2] = ['?', '_'];

/// A letter, and what lies between it and the one before.
#[derive(Default)]
struct Letter {
    glyph: char,
    /// How many symbols there are or, of a paste, may be drawn.
    symbols: usize,
    /// How many of them are [`ASCII_SUBSTITUTES`].
    ascii_symbols: usize,
}

/// Whether `shown` is all of `pasted` or its end, and nothing else.
pub(super) fn is_all_or_tail(shown: &str, pasted: &str) -> bool {
    let drawn: FxHashSet<char> = shown.nfd().filter(|glyph| !glyph.is_ascii()).collect();
    let (seen, whole) = (letters(shown, &drawn), letters(pasted, &drawn));
    let Some(hidden) = whole.len().checked_sub(seen.len()) else { return false };
    let last_line = pasted.trim_end().rsplit('\n').next().unwrap_or_default();
    let starts_well = if hidden == 0 {
        shown.chars().find(is_visible) == pasted.chars().find(is_visible)
    } else {
        seen.len() > (letters(last_line, &drawn).len() - 1).clamp(1, SHORTEST_TAIL)
    };
    let fits = |(index, (seen, ours)): (usize, (&Letter, &Letter))| {
        let is_cut = index == 0 && hidden > 0;
        seen.glyph == ours.glyph
            && seen.symbols <= ours.symbols
            && (is_cut || seen.ascii_symbols >= ours.ascii_symbols)
    };
    starts_well
        && seen.iter().zip(&whole[hidden..]).enumerate().all(fits)
        && shown.chars().rfind(is_visible) == pasted.chars().rfind(is_visible)
}

/// Whether `shown` is some stretch of `pasted`, and nothing else.
pub(super) fn is_part(shown: &str, pasted: &str) -> bool {
    let drawn: FxHashSet<char> = shown.nfd().filter(|glyph| !glyph.is_ascii()).collect();
    let spelt = |text| letters(text, &drawn).iter().map(|it| it.glyph).collect::<String>();
    let seen = spelt(shown);
    let seen = seen.trim_end_matches('\0');
    seen.chars().count() >= SHORTEST_PART && spelt(pasted).contains(seen)
}

/// How many characters an agent may take out before it counts the length of a paste.
pub(super) fn invisible_count(pasted: &str) -> usize {
    pasted.chars().filter(|glyph| !glyph.is_ascii() && glyph.width().unwrap_or(0) == 0).count()
}

fn is_visible(glyph: &char) -> bool {
    !glyph.is_whitespace() && glyph.width().unwrap_or(0) > 0
}

/// The letters of a text, and a last one that stands for its end. A rare letter counts only if it
/// is among the `drawn` ones, since a terminal that knows it shows it every time.
fn letters(text: &str, drawn: &FxHashSet<char>) -> Vec<Letter> {
    let (mut letters, mut next) = (Vec::new(), Letter::default());
    for glyph in text.nfd().filter(|&glyph| !glyph.is_whitespace() && !is_decoration(glyph)) {
        let is_known = glyph.is_ascii() || is_common_letter(glyph) || drawn.contains(&glyph);
        if ASCII_SUBSTITUTES.contains(&glyph) {
            next.symbols += 1;
            next.ascii_symbols += 1;
        } else if !is_known || !is_visible(&glyph) {
            // A substitute may be drawn in each column. The marks of a letter that is shown have none.
            next.symbols +=
                if drawn.contains(&glyph) { 0 } else { glyph.width().unwrap_or(0).max(1) };
        } else if glyph.is_ascii() || glyph.is_alphanumeric() {
            letters.push(Letter { glyph, ..std::mem::take(&mut next) });
        } else {
            next.symbols += 1;
        }
    }
    letters.push(next);
    letters
}

/// Arrows, lines and blocks, with which agents mark wrapping and scrolling.
fn is_decoration(glyph: char) -> bool {
    matches!(glyph, '\u{2190}'..='\u{21ff}' | '\u{2500}'..='\u{25bf}')
}

/// Letters that every terminal has known for decades: Latin, Greek, Cyrillic, Hebrew, Arabic,
/// Devanagari, Thai, Hangul, kana and the first Han characters.
fn is_common_letter(glyph: char) -> bool {
    glyph.is_alphanumeric()
        && matches!(glyph, '\u{c0}'..='\u{17f}' | '\u{391}'..='\u{3c9}' | '\u{400}'..='\u{45f}'
            | '\u{5d0}'..='\u{5ea}' | '\u{621}'..='\u{63a}' | '\u{641}'..='\u{64a}'
            | '\u{905}'..='\u{939}' | '\u{e01}'..='\u{e2e}' | '\u{1100}'..='\u{1112}'
            | '\u{3041}'..='\u{3093}' | '\u{30a1}'..='\u{30f6}' | '\u{4e00}'..='\u{9fa5}')
}
