//! A profile's regular expression.

use std::ops::Deref;

use regex_lite::{Regex, RegexBuilder};
use serde::Deserialize;

const MAX_BYTES: usize = 500;
/// Matching costs the compiled size times the text's length, and a count such as `{900}` multiplies it.
const MAX_COMPILED_BYTES: usize = 16 << 10;

/// `^` and `$` match at the ends of a row, `\A` and `\z` at the ends of the whole text.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        if source.len() > MAX_BYTES {
            return Err(format!("a pattern may have at most {MAX_BYTES} bytes"));
        }
        let compiled =
            RegexBuilder::new(&source).multi_line(true).size_limit(MAX_COMPILED_BYTES).build();
        compiled.map(Self).map_err(|error| format!("the pattern {source:?} is not valid: {error}"))
    }
}

impl Deref for Pattern {
    type Target = Regex;

    fn deref(&self) -> &Regex {
        &self.0
    }
}
