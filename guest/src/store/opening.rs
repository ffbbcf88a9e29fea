//! Reads what an earlier run left. It needs only the open messages, so it does not grow with the history.

use std::rc::Rc;

use super::records::{self, Bound};
use super::{Head, Store, keys};
use crate::delivery::{Doubt, Event, Message};
use crate::links::roster::Membership;
use crate::runtime::Guard;
use crate::wit::{Binding, Entry, Problem};

pub struct Restored {
    /// Each with whether its session has moved to a shared process.
    pub bindings: Vec<(Binding, bool)>,
    pub chains: Vec<Entry>,
    pub turns: Vec<Entry>,
    pub lives: Vec<Entry>,
    pub links: Vec<Membership>,
    pub placements: Vec<Entry>,
    /// The messages that were being written, as they are now: in doubt.
    pub interrupted: Vec<Rc<Message>>,
}

impl Store {
    pub async fn open(&self, lock: &Guard) -> Result<Restored, Problem> {
        let all = |prefix| self.scan(keys::under(prefix, u32::MAX));
        let mut head = match self.stored_head().await? {
            Some(head) => head,
            None if self.scan(keys::under(keys::MESSAGES, 1)).await?.is_empty() => {
                Head { salt: self.seed, ..Head::default() }
            }
            None => return Err(records::damaged(keys::HEAD, "it is missing")),
        };
        let index = all(keys::OPEN).await?;
        let messages = self.indexed(&index).await?;
        if messages.len() != index.len() {
            return Err(records::damaged(keys::OPEN, "it names a message that is missing"));
        }
        let shared = all(keys::SHARED).await?;
        let read = |entry| {
            let Bound(binding) = records::read(entry)?;
            let key = keys::of_agent(keys::SHARED, &binding.agent);
            Ok::<_, Problem>((binding, shared.iter().any(|entry| entry.key == key)))
        };
        let stored = all(keys::BINDINGS).await?;
        let bindings = stored.iter().map(read).collect::<Result<_, _>>()?;
        let (chains, turns) = (all(keys::CHAINS).await?, all(keys::TURNS).await?);
        let lives = all(keys::LIVES).await?;
        let links: Vec<_> =
            all(keys::LINKS).await?.iter().map(records::read).collect::<Result<_, _>>()?;
        let placements = if links.is_empty() { Vec::new() } else { all(keys::NODES).await? };

        head.run = head.run.wrapping_add(1);
        self.head.set(head);
        self.opened.set(Some(self.stamp()));
        let mut interrupted = Vec::new();
        for message in messages {
            match message.after(&Event::Doubted(Doubt::Interrupted), self.stamp()) {
                Some(doubted) => interrupted.push(self.remember(lock, doubted)),
                None => drop(self.remember(lock, message)),
            }
        }
        Ok(Restored { bindings, chains, turns, lives, links, placements, interrupted })
    }
}
