//! What can go wrong between a host and the component.

use crate::{Detail, Problem};

/// A failed call into the component.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The component said no. The instance is unharmed.
    #[error("{}", .0.reason)]
    Problem(Problem),
    /// The bytes are not a peerage component, or lack part of its interface.
    #[error("the component cannot be loaded: {0}")]
    Load(String),
    /// The component ran out of memory or time, or failed. Make a new instance and open it on the
    /// same store: all that was answered is there.
    #[error("the component stopped: {0}")]
    Trap(String),
    /// A delivery method was called before [`Peerage::open`](crate::Peerage::open).
    #[error("the exchange is not open; call `open` first")]
    NotOpen,
}

impl Error {
    pub(crate) fn load(cause: wasmtime::Error) -> Self {
        Self::Load(format!("{cause:#}"))
    }

    pub(crate) fn trap(cause: wasmtime::Error) -> Self {
        Self::Trap(cause.root_cause().to_string())
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl Problem {
    /// A host's own refusal, in the same form as the component's.
    pub fn new(code: &str, reason: impl Into<String>) -> Self {
        Self { code: code.to_owned(), reason: reason.into(), details: Vec::new() }
    }

    /// Adds a fact that programs can read.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl ToString) -> Self {
        self.details.push(Detail { name: name.to_owned(), value: value.to_string() });
        self
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let code = match error {
            Error::Problem(problem) => return problem,
            Error::Load(_) => "component_not_loaded",
            Error::Trap(_) => "component_stopped",
            Error::NotOpen => "not_open",
        };
        Self::new(code, error.to_string())
    }
}
