//! Building refusals, and the details that they and other answers carry.

use crate::wit::{Detail, Problem};

impl Detail {
    pub fn new(name: &str, value: impl ToString) -> Self {
        Self { name: name.to_owned(), value: value.to_string() }
    }
}

impl Problem {
    /// A problem with a stable code, and a reason that names the cause and the next step.
    pub fn new(code: &str, reason: impl Into<String>) -> Self {
        Self { code: code.to_owned(), reason: reason.into(), details: Vec::new() }
    }

    /// Adds a fact that programs can read.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.details.push(Detail::new(name, value));
        self
    }
}
