//! What must hold of requests (R).

use peerage_guest::wit::{Collection, Ending};
use serde::Deserialize;

use super::{Audit, Stored};

#[derive(Deserialize)]
pub struct StoredRequest {
    pub ended: Option<Ended>,
    is_told: bool,
    reader: Option<(u32, u64)>,
}

#[derive(Deserialize, PartialEq)]
pub struct Ended {
    ending: String,
    reason: String,
}

impl Stored {
    pub fn ending(&self) -> Option<&str> {
        Some(&self.request.as_ref()?.ended.as_ref()?.ending)
    }

    /// It is a request that an agent has, and whose asker has not been told an ending.
    pub fn is_awaited(&self) -> bool {
        // Where nobody was bound when it was read, no turn is known.
        let is_taken = |it: &StoredRequest| self.state == "active" || it.reader.is_some();
        self.request.as_ref().is_some_and(|it| !it.is_told && (is_taken(it) || it.ended.is_some()))
    }

    fn tells_ending_of(&self, id: &str) -> bool {
        let is_last = self.news.as_deref() == Some("reply") || self.body.contains("has ended");
        self.news.is_some() && is_last && self.in_reply_to.as_deref() == Some(id)
    }
}

impl Audit {
    pub(super) fn check_request(&self, id: &str, message: &Stored) {
        let Some(request) = &message.request else { return };
        let truth = &self.truths[id];
        if let Some(before) = self.stored.get(id).and_then(|it| it.request.as_ref()?.ended.as_ref())
        {
            return invariant!(self, "a request ends once", request.ended.as_ref() == Some(before));
        }
        match message.ending() {
            Some("answered") => invariant!(self, "answered has a reply", truth.answered),
            Some("finished" | "interrupted") => {
                let has_arrived = ["active", "read"].contains(&&*message.state);
                invariant!(self, "only what arrived ends with a turn", has_arrived);
            }
            Some("exited") => {
                let taker = request.reader.or(message.written_to).unwrap();
                invariant!(self, "exited lost its process", self.ended_processes.contains(&taker));
            }
            Some(_) => {
                let has_expired = request.ended.as_ref().unwrap().reason == "never_seen_to_end";
                invariant!(self, "dropped never ran", message.state != "active" || has_expired);
            }
            None => {}
        }
    }

    pub(super) fn check_final_text(&self, id: &str, text: &str) {
        // These agents read their inbox at any time, and not only in a turn.
        let is_own = self.stored[id].state == "read"
            || self.truths[id].turns.iter().any(|turn| turn == text);
        invariant!(self, "a request never gets another turn's text", is_own || self.reports_lost);
    }

    /// A collect hands over the replies of those that it names, once they are marked.
    pub fn collecting(&mut self, ids: &[String]) {
        let replies = self
            .stored
            .iter()
            .filter(|(_, it)| it.in_reply_to.as_ref().is_some_and(|id| ids.contains(id)));
        for (id, _) in replies {
            self.truths.get_mut(id).unwrap().handed_over = usize::MAX;
        }
        ids.iter().for_each(|id| self.truth(id).was_collected = true);
    }

    pub fn collected(&self, collection: &Collection) {
        for request in &collection.requests {
            let stored = &self.stored[&request.receipt.message_id];
            invariant!(
                self,
                "an ending is stored before it is told",
                request.ending.is_none() || stored.ending().is_some()
            );
            if let (Some(Ending::Finished), Some(text)) = (request.ending, &request.answer) {
                self.check_final_text(&request.receipt.message_id, text);
            }
        }
    }

    /// Checks every request, once all turns have ended.
    pub(super) fn conclude_requests(&self) {
        for (id, message) in &self.stored {
            invariant!(self, "a request whose turn ends is told an ending", !message.is_awaited());
            let told = self.stored.values().filter(|it| it.tells_ending_of(id)).count();
            let is_told = message.request.as_ref().is_some_and(|request| request.is_told);
            invariant!(self, "an ending is told once", told <= usize::from(is_told));
            invariant!(
                self,
                "an ending is told",
                !is_told || told == 1 || self.truths[id].was_collected
            );
        }
    }
}
