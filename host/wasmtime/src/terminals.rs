//! What the driver asks of a host's terminals.

use std::time::Duration;

use crate::values::*;

/// One effect on a terminal or a channel.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Job {
    /// A driver never uses one twice.
    pub id: u64,
    /// What to do.
    pub order: JobOrder,
}

/// A case for each method of [`Terminals`] that acts.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the methods describe them")]
pub enum JobOrder {
    Look(Binding),
    Read(ReadOrder),
    Paste(WriteOrder),
    Enter(WriteOrder),
    Submit(WriteOrder),
    HandOver(Handover),
}

/// How a [`Job`] went.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "it is short-lived")]
pub enum JobOutcome {
    /// Of an action of 1.0.0. `Failed` and `Uncertain` fit any job.
    Action(Outcome),
    /// Of a hand-over.
    HandOver(HandoverOutcome),
}

impl From<Outcome> for JobOutcome {
    fn from(outcome: Outcome) -> Self {
        Self::Action(outcome)
    }
}

impl From<HandoverOutcome> for JobOutcome {
    fn from(outcome: HandoverOutcome) -> Self {
        Self::HandOver(outcome)
    }
}

/// A host's terminals. Report facts and move bytes; the component decides when.
///
/// A write that panics, or returns an outcome of another action, may have happened, so it is never
/// made again.
pub trait Terminals {
    /// The providers that these terminals belong to.
    fn declarations(&self) -> Vec<Declaration>;

    /// Looks at an agent: [`Outcome::Seen`] or [`Outcome::Gone`].
    fn look(&mut self, binding: &Binding) -> Outcome;

    /// Writes the text as one bracketed paste: [`Outcome::Done`].
    fn paste(&mut self, order: &WriteOrder) -> Outcome;

    /// Writes one carriage return: [`Outcome::Done`].
    fn enter(&mut self, order: &WriteOrder) -> Outcome;

    /// Reads text: [`Outcome::Text`]. Only asked for the sources that are declared.
    fn read(&mut self, _order: &ReadOrder) -> Outcome {
        unsupported()
    }

    /// Uses the agent's own input channel. Only asked after a view with `channel_open`.
    fn submit(&mut self, _order: &WriteOrder) -> Outcome {
        unsupported()
    }

    /// Whether to ask for [`Terminals::hand_over`] in place of [`Terminals::submit`].
    fn hands_over(&self) -> bool {
        false
    }

    /// Uses the agent's own input channel, and says exactly how that went.
    fn hand_over(&mut self, _order: &Handover) -> HandoverOutcome {
        HandoverOutcome::Unavailable("this host cannot do that".into())
    }

    /// Starts jobs on other threads, so that a slow terminal delays nothing else. Returns those that
    /// it leaves to the methods above, which by default is all.
    fn start_jobs(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        jobs
    }

    /// The id and the outcome of a started job that has finished, or does so within this time.
    fn finished_job(&mut self, _within: Duration) -> Option<(u64, JobOutcome)> {
        None
    }
}

pub(crate) fn unsupported() -> Outcome {
    Outcome::Failed("this host cannot do that".into())
}

/// For a host with no terminals: messages wait in inboxes.
#[derive(Debug, Clone, Copy)]
pub struct NoTerminals;

impl Terminals for NoTerminals {
    fn declarations(&self) -> Vec<Declaration> {
        Vec::new()
    }

    fn look(&mut self, _: &Binding) -> Outcome {
        unsupported()
    }

    fn paste(&mut self, _: &WriteOrder) -> Outcome {
        unsupported()
    }

    fn enter(&mut self, _: &WriteOrder) -> Outcome {
        unsupported()
    }
}
