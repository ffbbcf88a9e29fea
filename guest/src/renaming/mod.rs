//! Moves what is stored under one name to another (E4, E5).
//!
//! What is [`live`] moves in one commit. The [`past`] follows in pages, since it has no bound.

mod live;
mod past;

use std::rc::Rc;

pub use self::live::move_live;
pub use self::past::move_past;
use crate::context::Context;
use crate::delivery::Message;
use crate::presence::Session;
use crate::scope::OPERATOR;
use crate::store::{Batch, keys, records};
use crate::wit::{Address, Problem};

pub struct Move {
    pub goal: String,
    /// With none, the whole goal moves.
    pub agent: Option<String>,
    pub to: String,
    /// Nobody will read its messages, or wait for its requests.
    pub is_removal: bool,
}

impl Move {
    /// What an address becomes, if it changes.
    pub fn apply(&self, address: &Address) -> Option<Address> {
        let (goal, agent) = match &self.agent {
            _ if address.goal != self.goal => return None,
            None => (&self.to, &address.agent),
            Some(agent) if *agent == address.agent => (&self.goal, &self.to),
            Some(_) => return None,
        };
        Some(Address { goal: goal.clone(), agent: agent.clone() })
    }

    pub fn sessions(&self, cx: &Context) -> Vec<Rc<Session>> {
        let of_goal = cx.sessions.latest_in(&self.goal).into_iter();
        of_goal.filter(|session| self.apply(session.agent()).is_some()).collect()
    }

    /// Adds a message to a batch under its new names, with the indexes that follow from them.
    async fn add(
        &self,
        cx: &Context,
        mut message: Message,
        batch: &mut Batch,
    ) -> Result<(), Problem> {
        let (body, mut stale) = cx.store.body_keys(&message).await?;
        let is_repeatable = !stale.is_empty();
        let earlier_logs = keys::in_logs(&message);
        if let Some(sender) = self.apply(&message.sender) {
            // Only a digest of an agent's name and key is stored, so the key cannot follow.
            if sender.agent != OPERATOR {
                stale.append(&mut message.keys);
            }
            message.sender = sender;
        }
        message.target = self.apply(&message.target).unwrap_or(message.target);

        let logs = keys::in_logs(&message);
        stale.extend(earlier_logs.into_iter().filter(|key| !logs.contains(key)));
        batch.others.extend(stale.into_iter().map(records::delete));
        batch.others.extend(logs.map(records::mark));
        let Message { sender, target, in_reply_to, .. } = &message;
        let body_key = match message.request {
            Some(_) => keys::of_request(sender, target, &body),
            None => keys::of_body(sender, target, &body, in_reply_to.as_deref()),
        };
        batch.others.extend(is_repeatable.then(|| records::put(body_key, &message.number)));
        batch.messages.push(message);
        Ok(())
    }
}
