//! Finds other nodes' messages, which keep the ids that they were given there.

use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use super::{Store, keys, records};
use crate::delivery::Message;
use crate::runtime::Guard;
use crate::wit::{Change, Problem};

/// A hook may name a message that has just left memory.
const RECENT: usize = 1_024;

#[derive(Default)]
pub(super) struct InboundIds {
    /// Each with whether its message is in memory.
    numbers: BTreeMap<String, (u64, bool)>,
    left: VecDeque<String>,
}

impl InboundIds {
    pub(super) fn update(&mut self, message: &Message) {
        let Some(inbound) = &message.inbound else { return };
        if self.numbers.get(&inbound.id).is_some_and(|(later, _)| *later > message.number) {
            return;
        }
        self.numbers.insert(inbound.id.clone(), (message.number, message.is_in_memory()));
        self.left.extend((!message.is_in_memory()).then(|| inbound.id.clone()));
        if self.left.len() > RECENT
            && let Some(oldest) = self.left.pop_front()
            && self.numbers.get(&oldest).is_some_and(|(_, is_in_memory)| !is_in_memory)
        {
            self.numbers.remove(&oldest);
        }
    }
}

impl Store {
    pub fn number_of_inbound(&self, id: &str) -> Option<u64> {
        self.inbound_ids.borrow().numbers.get(id).map(|(number, _)| *number)
    }

    /// The changes that remove a message which was handed back, but for the record of its id.
    pub async fn removal_of(&self, message: &Message) -> Result<Vec<Change>, Problem> {
        let mut all = self.keys_of(message).await?;
        all.push(keys::numbered(keys::OPEN, message.number));
        Ok(all.into_iter().map(records::delete).collect())
    }

    /// Drops such a message from memory.
    pub fn forget_inbound(&self, lock: &Guard, message: &Message) {
        let mut settled = message.clone();
        settled.inbound.iter_mut().for_each(|inbound| inbound.is_settled = true);
        self.remember(lock, settled);
    }

    /// Whether this is the id of one of this node's own messages.
    pub fn has_given(&self, id: &str) -> bool {
        let head = self.head.get();
        head.number_of(id).is_some_and(|number| number <= head.last_number)
    }

    pub async fn inbound(&self, id: &str) -> Result<Option<Rc<Message>>, Problem> {
        match self.fetch(vec![keys::of_inbound(id)]).await?.first() {
            Some(entry) => self.message(records::read(entry)?).await,
            None => Ok(None),
        }
    }

    /// The message of any node that has this id, which may end in `@` and that node's id.
    pub async fn find(&self, id: &str) -> Result<Option<Rc<Message>>, Problem> {
        if let Some(number) = self.head.get().number_of(id).filter(|_| self.has_given(id)) {
            return Ok(self.message(number).await?.filter(|message| message.inbound.is_none()));
        }
        let (id, node) =
            id.trim().split_once('@').map_or((id.trim(), None), |(id, node)| (id, Some(node)));
        if !id.strip_prefix("msg_").is_some_and(keys::is_id) {
            return Ok(None);
        }
        let is_from = |it: &Rc<Message>| {
            node.is_none_or(|node| it.inbound.as_ref().is_some_and(|it| it.node == node))
        };
        Ok(self.inbound(id).await?.filter(is_from))
    }
}
