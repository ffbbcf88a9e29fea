//! Reading the record: receipts, inboxes and the log.

use std::rc::Rc;

use super::Core;
use super::hold::{Hold, Input};
use super::ledger::Batch;
use super::records::{self, Message};
use crate::scope::{Actor, OPERATOR};
use crate::wit::{Address, Caller, Identity, LogQuery, Problem, Range, Receipt, Receipts, State};

const DEFAULT_LOG_LENGTH: u32 = 50;
const MAX_LOG_LENGTH: u32 = 1_000;

impl Core {
    /// Why a pending message has not gone out, by the last look.
    pub fn hold_of(&self, message: &Message) -> Hold {
        let target = &message.target;
        let seat = self.seats.running(target);
        let check = || {
            self.standing_hold(target, seat.as_deref())?;
            let seat = seat.as_deref().ok_or(Hold::NotRunning)?;
            let ahead = self.ledger.first(target, |other| !other.is_unconfirmed());
            let ahead = ahead.filter(|other| other.number < message.number);
            // While an earlier text is in the input, the screen says nothing about this one.
            if ahead.as_ref().is_some_and(|other| !other.is_untouched()) {
                return Err(Hold::BehindEarlier);
            }
            if !message.writing {
                let sight = seat.last_sight().ok_or(Hold::StaleReading)?;
                let pasted = self.profile_of(seat).filter(|_| message.state == State::NotSubmitted);
                let pasted = pasted.map(|profile| self.text_of(message, &profile));
                let input = pasted.as_deref().map_or(Input::Empty, Input::Only);
                self.shown_hold(seat, &sight, message.mode, input)?;
            }
            if let Some(cause) = seat.write_failure.borrow().clone() {
                return Err(Hold::WriteFailed(cause));
            }
            ahead.map_or(Ok(()), |_| Err(Hold::BehindEarlier))
        };
        check().err().unwrap_or(Hold::Delivering)
    }

    pub fn receipt_of(&self, message: &Message) -> Receipt {
        let (reason, explanation) = if message.is_pending() {
            let hold = self.hold_of(message);
            (Some(hold.code().to_owned()), Some(hold.explanation()))
        } else {
            message.note.clone().unzip()
        };
        Receipt {
            message_id: self.id_of(message),
            source: "agent_message".into(),
            state: message.state,
            sender: message.sender.clone(),
            by_operator: message.by_operator,
            target: message.target.clone(),
            mode: message.mode,
            body: message.body.clone(),
            reason,
            explanation,
            in_reply_to: message.in_reply_to.clone(),
            depth: message.depth,
            accepted_at_ms: message.accepted.wall_ms,
            updated_at_ms: message.updated.wall_ms,
            repeat: false,
            details: Vec::new(),
        }
    }

    pub fn receipts_of(&self, messages: &[Rc<Message>]) -> Vec<Receipt> {
        messages.iter().map(|message| self.receipt_of(message)).collect()
    }

    /// Memory is ahead of the store for a write that a crash interrupted.
    fn freshest(&self, stored: Message) -> Message {
        self.ledger.open_message(&stored.target, stored.number).map_or(stored, Rc::unwrap_or_clone)
    }

    pub async fn current(&self, number: u64) -> Result<Option<Message>, Problem> {
        Ok(self.fetch_messages(&[number]).await?.pop().map(|stored| self.freshest(stored)))
    }

    /// To an agent, another's message looks exactly like one that does not exist (A1).
    pub async fn find(&self, caller: &Caller, id: &str) -> Result<Message, Problem> {
        let actor = self.registry.borrow().actor(caller)?;
        let found = match self.ledger.head.get().number_of(id) {
            Some(number) => self.current(number).await?,
            None => None,
        };
        let visible = found.filter(|message| match &actor {
            Actor::Agent(agent) => [&message.sender, &message.target].contains(&agent),
            Actor::Operator => true,
        });
        visible.ok_or_else(|| {
            let reason = "no message that you can see has this id; `peerage log` lists those kept";
            Problem::new("message_not_found", reason)
        })
    }

    /// The agent whose inbox or log a caller means. An agent can mean only itself.
    fn owner(&self, caller: &Caller, name: Option<&str>) -> Result<Option<Address>, Problem> {
        let registry = self.registry.borrow();
        let actor = registry.actor(caller)?;
        let named = name.map(|name| registry.target(caller, name)).transpose()?;
        match actor {
            Actor::Operator => Ok(named),
            Actor::Agent(agent) if named.is_none_or(|named| named == agent) => Ok(Some(agent)),
            Actor::Agent(_) => {
                let reason = "only the operator may read another's messages; leave out the name";
                Err(Problem::new("operator_only", reason))
            }
        }
    }

    pub async fn inbox(
        self: &Rc<Self>,
        caller: &Caller,
        name: Option<&str>,
        mark_read: bool,
    ) -> Result<Receipts, Problem> {
        let owner = match self.owner(caller, name)? {
            Some(owner) => owner,
            None => self.registry.borrow().target(caller, OPERATOR)?,
        };
        if caller.identity == Identity::Operator && !(mark_read && owner.agent == OPERATOR) {
            let receipts = self.receipts_of(&self.ledger.messages(&owner, Message::is_pending));
            return Ok(Receipts { receipts, more: false });
        }
        let turn = self.ledger.turns.take().await;
        let waiting = self.ledger.messages(&owner, Message::is_untouched);
        let read: Vec<_> =
            waiting.iter().map(|message| self.moved(message, State::Read, None)).collect();
        let receipts = read.iter().map(|message| self.receipt_of(message)).collect();
        if let Some(deepest) = read.iter().max_by_key(|message| message.depth) {
            let chain = (owner.agent != OPERATOR).then(|| self.chain_after(deepest));
            self.commit(&turn, Batch { chain, ..read.into() }).await?;
        }
        Ok(Receipts { receipts, more: false })
    }

    pub async fn log(&self, caller: &Caller, query: LogQuery) -> Result<Receipts, Problem> {
        let index = match self.owner(caller, query.agent.as_deref())? {
            Some(party) => records::party_log(&party),
            None => records::goal_log(&self.registry.borrow().goal_of(caller)?),
        };
        let limit = query.limit.unwrap_or(DEFAULT_LOG_LENGTH);
        if !(1..=MAX_LOG_LENGTH).contains(&limit) {
            let reason = format!("a log shows 1 to {MAX_LOG_LENGTH} messages at a time");
            return Err(Problem::new("invalid_argument", reason).with("limit", MAX_LOG_LENGTH));
        }
        let mut range = Range { reverse: true, ..records::under(&index, limit + 1) };
        if let Some(id) = &query.before {
            range.end = records::numbered(&index, self.find(caller, id).await?.number);
        }
        let mut entries = self.scan(range).await?;
        let more = entries.len() > limit as usize;
        entries.truncate(limit as usize);
        let messages = self.indexed_messages(&entries).await?.into_iter();
        let receipts = messages.map(|stored| self.receipt_of(&self.freshest(stored))).collect();
        Ok(Receipts { receipts, more })
    }
}
