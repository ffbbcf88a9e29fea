//! Decides whether a send becomes a message (S1, S4, G2 to G5, G8).

use std::rc::Rc;

use super::Core;
use super::ledger::Batch;
use super::records::{self, Message};
use super::runtime::Turn;
use crate::scope::{Actor, OPERATOR};
use crate::wit::{Address, Caller, Identity, Letter, Liveness, Mode, Problem, Receipt, State};

/// A target whose provider is silent for this long is not known to be at a gate, so the message waits.
const LOOK_PATIENCE_MS: u64 = 3_000;
const MAX_KEY_CHARS: usize = 256;
/// How many keys one message answers to, when its body is repeated under new ones.
const MAX_KEYS: usize = 64;

struct Sending {
    sender: Address,
    target: Address,
    by_operator: bool,
    mode: Mode,
    letter: Letter,
    /// The number of the message that this one answers.
    answers: Option<u64>,
}

impl Core {
    pub async fn send(
        self: &Rc<Self>,
        caller: &Caller,
        target: &str,
        letter: Letter,
        mode: Mode,
    ) -> Result<Receipt, Problem> {
        let actor = self.registry.borrow().actor(caller)?;
        let target = self.registry.borrow().target(caller, target)?;
        let sender = match actor {
            Actor::Agent(agent) => agent,
            Actor::Operator => Address { goal: target.goal.clone(), agent: OPERATOR.into() },
        };
        let by_operator = caller.identity == Identity::Operator;
        self.admit(Sending { sender, target, by_operator, mode, letter, answers: None }).await
    }

    /// Whoever may send a message may be answered, even from a goal that cannot name it.
    pub async fn reply_to(
        self: &Rc<Self>,
        caller: &Caller,
        message_id: &str,
        letter: Letter,
    ) -> Result<Receipt, Problem> {
        let actor = self.registry.borrow().actor(caller)?;
        let original = self.find(caller, message_id).await?;
        let (sender, target) = (original.target, original.sender);
        let is_recipient = match &actor {
            Actor::Agent(agent) => *agent == sender,
            Actor::Operator => sender.agent == OPERATOR,
        };
        if !is_recipient {
            let name = &sender.agent;
            let reason =
                format!("that message went to {name}, and only {name} can answer it; use send");
            return Err(Problem::new("not_recipient", reason));
        }
        if target.agent != OPERATOR && !self.registry.borrow().is_registered(&target) {
            let reason = format!("its sender {} is no longer registered", target.agent);
            return Err(Problem::new("agent_not_registered", reason));
        }
        let by_operator = caller.identity == Identity::Operator;
        let (mode, answers) = (Mode::FollowUp, Some(original.number));
        self.admit(Sending { sender, target, by_operator, mode, letter, answers }).await
    }

    async fn admit(self: &Rc<Self>, mut sending: Sending) -> Result<Receipt, Problem> {
        sending.letter.body = sending.letter.body.trim().to_owned();
        self.check_form(&sending)?;
        let at_gate = self.look_at_parties(&sending).await;

        let turn = self.ledger.turns.take().await;
        let Sending { sender, target, letter, .. } = &sending;
        let key = letter.key.as_ref().map(|key| records::key_record(sender, key));
        let body_record = records::body_record(sender, target, &letter.body);
        if let Some(first) = self.repeated(&turn, &sending, key.as_ref(), &body_record).await? {
            return Ok(Receipt { repeat: true, ..self.receipt_of(&first) });
        }
        let original = self.fetch_messages(sending.answers.as_slice()).await?.pop();
        let depth = self.depth_of(&sending, original.as_ref());
        self.check_rails(&sending, depth, at_gate)?;

        let (head, now) = (self.ledger.head.get(), self.stamp());
        let message = Message {
            number: head.last_number.saturating_add(1),
            sender: sending.sender,
            target: sending.target,
            by_operator: sending.by_operator,
            mode: sending.mode,
            body: sending.letter.body,
            in_reply_to: sending.answers.map(|number| head.id_of(number)),
            depth,
            keys: Vec::from_iter(key),
            state: State::Queued,
            writing: false,
            written_to: None,
            note: None,
            dismissed: false,
            accepted: now,
            updated: now,
        };
        let mut batch = Batch::from(vec![message.clone()]);
        let repeats = message.keys.iter().cloned().chain([body_record]);
        batch.others.extend(repeats.map(|key| records::put(key, &message.number)));
        batch.others.extend(message.log_keys().map(records::mark));
        // An answer from the recipient itself shows that the original arrived.
        let in_person = !message.by_operator || message.sender.agent == OPERATOR;
        if let Some(original) = original.filter(|_| in_person) {
            batch.messages.extend(self.answered(&original));
        }
        self.commit(&turn, batch).await?;

        let limits = self.limits.get();
        self.buckets.borrow_mut().spend(
            &message.sender,
            &message.target,
            now.monotonic_ms,
            &limits,
        );
        self.sweep_when_due();
        Ok(self.receipt_of(&message))
    }

    fn check_form(&self, Sending { sender, target, letter, .. }: &Sending) -> Result<(), Problem> {
        if sender == target {
            return Err(Problem::new(
                "self_send",
                "sender and target are the same; name another agent",
            ));
        }
        let (length, limit) = (letter.body.chars().count(), self.limits.get().max_message_chars);
        if length == 0 {
            return Err(Problem::new("message_empty", "the message is empty; give it some text"));
        }
        if length as u64 > limit {
            let reason = format!(
                "the message has {length} characters and the limit is {limit}; \
                 put the text in a file and send its path"
            );
            return Err(Problem::new("message_too_long", reason).with("limit", limit));
        }
        if letter
            .key
            .as_ref()
            .is_some_and(|key| !(1..=MAX_KEY_CHARS).contains(&key.chars().count()))
        {
            let reason = format!("a key has 1 to {MAX_KEY_CHARS} characters; choose another");
            return Err(Problem::new("invalid_key", reason).with("limit", MAX_KEY_CHARS));
        }
        Ok(())
    }

    /// Says whether a fresh look shows the target at a gate. A look at the sender may end its chain.
    async fn look_at_parties(self: &Rc<Self>, sending: &Sending) -> bool {
        let deadline = self.runtime.after(LOOK_PATIENCE_MS);
        let look = async |agent| {
            let seat = self.seats.running(agent)?;
            let sight = self.look_before(&seat, deadline).await?;
            Some(self.judge(&seat, &sight).liveness)
        };
        let at_sender = async {
            if !sending.by_operator && self.chain_depth(&sending.sender) > 0 {
                look(&sending.sender).await;
            }
        };
        let (liveness, ()) = futures_util::future::join(look(&sending.target), at_sender).await;
        liveness == Some(Liveness::Blocked)
    }

    /// The earlier message that this send repeats, if it does (S4).
    async fn repeated(
        self: &Rc<Self>,
        turn: &Turn,
        sending: &Sending,
        key: Option<&String>,
        body_record: &str,
    ) -> Result<Option<Message>, Problem> {
        let by_body = (!sending.letter.again).then(|| body_record.to_owned());
        let found = self.fetch(key.cloned().into_iter().chain(by_body).collect()).await?;
        let by_key = found.iter().find(|entry| Some(&entry.key) == key);
        let Some(entry) = by_key.or(found.first()) else { return Ok(None) };
        let Some(mut first) = self.current(records::read(entry)?).await? else { return Ok(None) };

        if by_key.is_some() {
            if first.body == sending.letter.body && first.target == sending.target {
                return Ok(Some(first));
            }
            let id = self.id_of(&first);
            let reason =
                format!("that key names {id}, which has another body or target; use a new key");
            return Err(Problem::new("idempotency_conflict", reason).with("message_id", id));
        }
        let limits = self.limits.get();
        let window_seconds = if first.is_unconfirmed() {
            limits.unconfirmed_repeat_window_seconds
        } else {
            limits.repeat_window_seconds
        };
        if !first.is_pending() && self.age_ms(first.updated) >= window_seconds * 1000 {
            return Ok(None);
        }
        // A retry under the new key must get this answer too, after the window as well.
        if let Some(key) = key.filter(|_| first.keys.len() < MAX_KEYS) {
            first.keys.push(key.clone());
            let others = vec![records::put(key.clone(), &first.number)];
            self.commit(turn, Batch { others, ..vec![first.clone()].into() }).await?;
        }
        Ok(Some(first))
    }

    fn depth_of(&self, sending: &Sending, original: Option<&Message>) -> u32 {
        let cause = match original {
            _ if sending.sender.agent == OPERATOR => 0,
            Some(original) if sending.by_operator => original.depth,
            None if sending.by_operator => 0,
            // It has not been delivered, so the sender's chain does not count it yet.
            Some(original) if original.is_untouched() => self.chain_after(original).depth,
            _ => self.chain_depth(&sending.sender),
        };
        cause.saturating_add(1)
    }

    fn check_rails(&self, sending: &Sending, depth: u32, at_gate: bool) -> Result<(), Problem> {
        let Sending { sender, target, .. } = sending;
        let (limits, name) = (self.limits.get(), &target.agent);
        if self.ledger.head.get().paused {
            let reason = "messaging is paused; the operator can run `peerage messages resume`";
            return Err(Problem::new("messaging_paused", reason));
        }
        // An agent in a loop must still be able to tell the person.
        let limit = limits.max_chain_depth;
        if u64::from(depth) > limit && name != OPERATOR {
            let reason = format!(
                "{limit} messages in a row have caused one another with no input from a person; \
                 stop here, and tell the operator what is left"
            );
            return Err(Problem::new("loop_limit", reason).with("limit", limit));
        }
        let limit = limits.max_pending_per_target;
        if self.ledger.messages(target, Message::is_pending).len() as u64 >= limit {
            let reason = format!(
                "{limit} messages wait for {name} already; send again once they are read or cleared"
            );
            return Err(Problem::new("target_queue_full", reason).with("limit", limit));
        }
        if at_gate && sending.mode != Mode::FollowUp {
            let reason = format!(
                "{name} is at a dialog or menu, so nothing was written; \
                 send again once a person has answered it, or use follow-up mode to wait behind it"
            );
            return Err(Problem::new("agent_blocked", reason));
        }
        let wait_ms = self.buckets.borrow().wait_ms(sender, target, self.runtime.now(), &limits);
        if wait_ms > 0 {
            let reason = format!("too many messages to {name}; send again in {wait_ms} ms");
            return Err(Problem::new("rate_limited", reason).with("retry_after_ms", wait_ms));
        }
        Ok(())
    }

    fn answered(&self, original: &Message) -> Option<Message> {
        let state = match original.state {
            _ if original.is_untouched() => State::Read,
            State::Submitted | State::Stalled | State::InDoubt => State::Active,
            _ => return None,
        };
        Some(self.moved(original, state, Some(("answered", "its target has answered it".into()))))
    }
}
