//! An agent's own words, made fit for others to read (O1, O3, O4).

use serde::{Deserialize, Serialize};

use crate::redact;

/// The bound on a final text.
pub const ANSWER_BYTES: usize = 256 << 10;
/// Far enough past any bound that a credential which the bound would cut is still recognised.
const CONTEXT_BYTES: usize = 64 << 10;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub text: String,
    pub is_cut: bool,
    pub has_withheld: bool,
}

impl Text {
    /// None if it is blank.
    pub fn clean(raw: &str, max_bytes: usize) -> Option<Self> {
        let plain = redact::plain(raw);
        let read = plain.trim();
        let end = read.floor_char_boundary(max_bytes + CONTEXT_BYTES);
        let (text, has_withheld) = redact::withhold_credentials(&read[..end]);
        let clean = Self { text, is_cut: end < read.len(), has_withheld }.cut(max_bytes);
        (!clean.text.is_empty()).then_some(clean)
    }

    #[must_use]
    pub fn cut(mut self, max_bytes: usize) -> Self {
        self.is_cut |= self.text.len() > max_bytes;
        self.text.truncate(self.text.floor_char_boundary(max_bytes));
        self
    }

    /// The codes for what it lacks. `cut` is the one for having been cut.
    pub fn limitations(&self, cut: &str) -> impl Iterator<Item = String> {
        let codes = [(self.is_cut, cut), (self.has_withheld, "credentials_withheld")];
        codes.into_iter().filter(|(applies, _)| *applies).map(|(_, code)| code.to_owned())
    }
}
