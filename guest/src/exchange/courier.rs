//! One task for each agent with open messages. It alone writes to that agent, oldest message first.

use std::rc::Rc;

use super::Core;
use super::hold::Hold;
use super::ledger::STORE_RETRY_MS;
use super::records::Message;
use super::write::Attempt;
use crate::wit::{Address, State};

/// How often to ask about a hold that a change of registry, profile or provider could lift.
const RECHECK_MS: u64 = 2_000;
/// How often to look at an agent that has no message waiting, but may still show something.
const WATCH_MS: u64 = 500;
/// For how long an unconfirmed message is watched for. Any later look still counts.
const WATCH_UNCONFIRMED_MS: u64 = 60_000;

/// The pause between looks: short at first, and longer the longer nothing happens.
pub fn pace(waited_ms: u64, least_ms: u64, most_ms: u64) -> u64 {
    (waited_ms / 16).clamp(least_ms, most_ms)
}

impl Core {
    /// Wakes an agent's courier and its waiting senders, and starts the courier if there is none.
    pub fn attend(self: &Rc<Self>, target: &Address) {
        self.news.ring(target);
        if self.couriers.borrow_mut().insert(target.clone()) {
            self.runtime.spawn(Rc::clone(self).courier(target.clone()));
        }
    }

    async fn courier(self: Rc<Self>, target: Address) {
        let mut attempt: Option<Attempt> = None;
        loop {
            if self.expire(&target).await.is_err() {
                self.runtime.sleep(STORE_RETRY_MS).await;
                continue;
            }
            let news = self.news.listen(&target);
            let pause_ms = match self.ledger.first(&target, |message| !message.is_unconfirmed()) {
                Some(next) => {
                    attempt.take_if(|attempt| attempt.number != next.number);
                    let attempt = attempt.get_or_insert_with(|| Attempt::new(&self, &next));
                    self.advance(&next, attempt).await
                }
                None => self.watch(&target),
            };
            let wake_in = pause_ms.into_iter().chain(self.next_expiry_ms(&target)).min();
            let Some(wake_in) = wake_in else { break };
            // News that came meanwhile ends this at once, so none is missed.
            self.runtime.before(self.runtime.after(wake_in), news).await;
        }
        self.couriers.borrow_mut().remove(&target);
    }

    /// Takes a message as far as it can go now. Returns when to try again; with none, only on news.
    async fn advance(self: &Rc<Self>, message: &Message, attempt: &mut Attempt) -> Option<u64> {
        let seat = self.seats.running(&message.target);
        if message.state != State::Queued {
            let pinned = seat.filter(|seat| message.was_written_to(seat.binding.process));
            return Some(match pinned {
                Some(seat) if message.state == State::NotSubmitted => {
                    self.finish_paste(&seat, message, attempt).await
                }
                Some(seat) => self.confirm(&seat, message, attempt).await,
                None => self.give_up_on_process(message).await,
            });
        }
        match self.standing_hold(&message.target, seat.as_deref()) {
            Ok(()) => Some(self.deliver(&seat?, message, attempt).await),
            Err(Hold::Paused | Hold::NotRunning | Hold::OperatorInbox) => None,
            Err(_) => seat.map(|_| RECHECK_MS),
        }
    }

    /// With nothing to deliver, looks on for late evidence and for a person's input.
    fn watch(self: &Rc<Self>, target: &Address) -> Option<u64> {
        let seat = self.seats.running(target)?;
        seat.write_failure.take();
        let is_recent = |message: &Message| self.age_ms(message.updated) < WATCH_UNCONFIRMED_MS;
        if self.ledger.first(target, is_recent).is_none() && !self.is_deep_in_chain(target) {
            return None;
        }
        if seat.last_sight().is_none_or(|sight| self.runtime.since(sight.asked_at) >= WATCH_MS / 2)
        {
            self.ask_for_look(&seat)?;
        }
        Some(WATCH_MS)
    }

    /// How long a message has left. An unconfirmed one is shown for as long again.
    fn time_left_ms(&self, message: &Message) -> u64 {
        let since = if message.is_pending() { message.accepted } else { message.updated };
        (self.limits.get().expiry_seconds * 1000).saturating_sub(self.age_ms(since))
    }

    fn next_expiry_ms(&self, target: &Address) -> Option<u64> {
        let oldest = [Message::is_pending, Message::is_unconfirmed]
            .map(|test| self.ledger.first(target, test));
        oldest.iter().flatten().map(|message| self.time_left_ms(message)).min()
    }

    /// Expires what is due (S5), and stops showing unconfirmed messages that are old or too many.
    async fn expire(self: &Rc<Self>, target: &Address) -> Result<(), crate::wit::Problem> {
        let due = || {
            let unconfirmed = self.ledger.messages(target, Message::is_unconfirmed);
            let most = self.limits.get().max_pending_per_target as usize;
            let surplus = unconfirmed.len().saturating_sub(most);
            let dismissed = (unconfirmed.iter().enumerate())
                .filter(|(place, message)| *place < surplus || self.time_left_ms(message) == 0)
                .map(|(_, message)| Message { dismissed: true, ..Message::clone(message) });
            let is_due =
                |message: &Message| message.is_pending() && self.time_left_ms(message) == 0;
            let expired = self.ledger.messages(target, is_due);
            let expired = expired.iter().map(|message| self.dropped(message, State::Expired));
            dismissed.chain(expired).collect::<Vec<_>>()
        };
        if due().is_empty() {
            return Ok(());
        }
        let turn = self.ledger.turns.take().await;
        self.commit(&turn, due().into()).await
    }

    /// A pending message that will not be delivered after all.
    pub fn dropped(&self, message: &Message, state: State) -> Message {
        let note = (message.state == State::NotSubmitted).then(|| {
            ("left_in_input", "its text may still be in the agent's input, unsubmitted".to_owned())
        });
        self.moved(message, state, note)
    }
}
