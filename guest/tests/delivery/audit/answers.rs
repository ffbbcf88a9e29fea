//! What must hold of the answers to calls.

use peerage_guest::exchange::Request;
use peerage_guest::wit::{Caller, Identity, Letter, Receipt, Reply, State, Verdict};

use super::Audit;

impl Audit {
    pub fn asked(&mut self, caller: &Caller, request: &Request) {
        if let Request::Send { letter, .. }
        | Request::Ask { letter, .. }
        | Request::ReplyTo { letter, .. } = request
        {
            *self.unrefused.entry(letter.body.clone()).or_default() += 1;
        }
        if let Request::ReplyTo { message_id, .. } = request {
            let is_person = caller.identity == Identity::Operator;
            let truth = self.truth(message_id);
            truth.answered = true;
            // A person answers what their inbox shows them.
            truth.handed_over = if is_person { usize::MAX } else { truth.handed_over };
        }
    }

    /// The released `inbox` hands over, in its answer, all that it marks.
    pub fn inbox_read(&mut self, agent: &str) {
        for (id, _) in self.stored.iter().filter(|(_, it)| it.target == agent) {
            self.truths.get_mut(id).unwrap().handed_over = usize::MAX;
        }
    }

    /// An agent has been handed a body, or a part of one.
    pub fn handed_over(&mut self, part: &Receipt) {
        let offset = part.details.iter().find(|detail| detail.name == "offset");
        let offset: usize = offset.map_or(0, |detail| detail.value.parse().unwrap());
        let truth = self.truth(&part.message_id);
        if offset <= truth.handed_over {
            truth.handed_over = truth.handed_over.max(offset + part.body.len());
        }
    }

    pub fn answered(&mut self, caller: &Caller, request: &Request, reply: &Reply) {
        match (request, reply) {
            (
                Request::Send { letter, .. }
                | Request::Ask { letter, .. }
                | Request::ReplyTo { letter, .. },
                Reply::Refused(_),
            ) => {
                *self.unrefused.get_mut(&letter.body).unwrap() -= 1;
            }
            (
                Request::Send { letter, mode, .. } | Request::Ask { letter, mode, .. },
                Reply::Receipt(receipt),
            ) => {
                let is_own =
                    receipt.in_reply_to.is_none() && (receipt.repeat || receipt.mode == *mode);
                invariant!(self, "the receipt is this message's", is_own);
                self.sent(caller, letter, receipt);
            }
            (Request::ReplyTo { message_id, letter }, Reply::Receipt(receipt)) => {
                let is_own = receipt.in_reply_to.as_ref() == Some(message_id);
                invariant!(self, "each message gets its own reply", is_own);
                self.sent(caller, letter, receipt);
            }
            (Request::SetPaused(_), Reply::Status(status)) => self.paused = status.paused,
            (_, Reply::Settlement(settled)) => {
                let has_arrived = matches!(settled.receipt.state, State::Active | State::Read);
                let is_said = settled.verdict == Verdict::Arrived;
                invariant!(self, "a verdict is its receipt's", has_arrived == is_said);
            }
            _ => {}
        }
    }

    fn sent(&mut self, caller: &Caller, letter: &Letter, receipt: &Receipt) {
        match &caller.identity {
            Identity::Agent(agent) => {
                invariant!(self, "the sender is the caller", receipt.sender == *agent);
                invariant!(self, "nothing crosses scope", receipt.target.goal == agent.goal);
            }
            identity => invariant!(self, "nothing crosses scope", *identity == Identity::Operator),
        }
        invariant!(self, "the receipt is this message's", receipt.body == letter.body);
        match &letter.key {
            Some(key) => {
                let id = &receipt.message_id;
                let key = (receipt.sender.clone(), key.clone());
                let is_first = *self.keys.entry(key).or_insert(id.clone()) == *id;
                invariant!(self, "a key names one message", is_first);
            }
            None => {
                let is_dropped = matches!(receipt.state, State::Cleared | State::Expired);
                invariant!(self, "what was dropped can be sent again", !is_dropped);
            }
        }
        if !receipt.repeat {
            let is_new = self.accepted.iter().all(|it| it.message_id != receipt.message_id);
            invariant!(self, "an id is given once", is_new);
            self.accepted.push(receipt.clone());
        }
    }
}
