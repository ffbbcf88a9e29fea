//! What calls give. A typed result cannot travel in a `step`, so it is kept for the host to fetch.

use rustc_hash::FxHashMap;

use crate::wit::*;

/// A reply of 1.0.0, or the value of an `x-result` function.
#[derive(Debug, Clone)]
#[allow(clippy::large_enum_variant, reason = "it is short-lived")]
pub enum Output {
    Reply(Reply),
    Summary(Summary),
    Verification(Verification),
    Reported(Reported),
    TurnList(TurnList),
    Collection(Collection),
    RequestStatus(RequestStatus),
    Names(Vec<String>),
    HistoryPage(HistoryPage),
    Moved(Moved),
    ChangePage(ChangePage),
    NodeId(String),
    Link(Link),
    Links(Vec<Link>),
    Frames(Vec<Frame>),
    Addresses(Vec<Address>),
}

/// Typed results by ticket: those whose answers wait for a poll, and those of the last poll.
#[derive(Default)]
pub struct Outputs {
    waiting: FxHashMap<u64, Output>,
    polled: FxHashMap<u64, Output>,
}

impl Outputs {
    /// Keeps a typed result, and returns the reply for the step.
    pub fn keep(&mut self, ticket: u64, output: Result<Output, Problem>) -> Reply {
        match output {
            Err(problem) => Reply::Refused(problem),
            Ok(Output::Reply(reply)) => reply,
            Ok(typed) => {
                self.waiting.insert(ticket, typed);
                Reply::Done(Vec::new())
            }
        }
    }

    pub fn poll(&mut self) {
        self.polled = std::mem::take(&mut self.waiting);
    }

    /// `select` gives back a result of another type, which then stays.
    pub fn take<T>(
        &mut self,
        ticket: u64,
        select: impl FnOnce(Output) -> Result<T, Output>,
    ) -> Result<T, Problem> {
        match self.polled.remove(&ticket).map(select) {
            Some(Ok(value)) => return Ok(value),
            Some(Err(other)) => drop(self.polled.insert(ticket, other)),
            None => {}
        }
        let reason = format!(
            "the last step has no such result for ticket {ticket}; fetch a result once, after its \
             call is answered with `done` and before the next poll"
        );
        Err(Problem::new("unknown_ticket", reason))
    }
}
