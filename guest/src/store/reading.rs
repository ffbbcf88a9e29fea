//! Reads records from the host, never so many at once that one answer could be too large.

use std::rc::Rc;

use super::{Head, Store, failed, keys, records};
use crate::delivery::Message;
use crate::wit::{Action, Entry, Outcome, Problem, Range};

/// A record may hold a body of a megabyte.
pub const RECORDS_PER_READ: usize = 32;

impl Store {
    async fn entries(&self, action: Action) -> Result<Vec<Entry>, Problem> {
        match self.runtime.perform(action).await {
            Outcome::Entries(entries) => Ok(entries),
            Outcome::Failed(cause) | Outcome::Uncertain(cause) => Err(failed(&cause)),
            _ => Err(failed("it gave no entries")),
        }
    }

    pub async fn fetch(&self, keys: Vec<String>) -> Result<Vec<Entry>, Problem> {
        if keys.is_empty() { Ok(Vec::new()) } else { self.entries(Action::Fetch(keys)).await }
    }

    pub async fn scan(&self, range: Range) -> Result<Vec<Entry>, Problem> {
        self.entries(Action::Scan(range)).await
    }

    pub(super) async fn stored_head(&self) -> Result<Option<Head>, Problem> {
        self.fetch(vec![keys::HEAD.into()]).await?.first().map(records::read).transpose()
    }

    /// The messages that the entries of an index name, in its order, as far as they are stored.
    pub async fn indexed(&self, index: &[Entry]) -> Result<Vec<Message>, Problem> {
        let mut messages = Vec::with_capacity(index.len());
        for page in index.chunks(RECORDS_PER_READ) {
            let key = |entry| Ok(keys::numbered(keys::MESSAGES, keys::number_in(entry)?));
            let wanted = page.iter().map(key).collect::<Result<Vec<_>, Problem>>()?;
            let found = self.fetch(wanted.clone()).await?;
            for entry in wanted.iter().filter_map(|key| found.iter().find(|it| it.key == *key)) {
                messages.push(records::read(entry)?);
            }
        }
        Ok(messages)
    }

    /// Memory is ahead of the store during a write, and after a crash in one.
    pub fn freshest(&self, stored: Message) -> Rc<Message> {
        self.open_message(&stored.target, stored.number).unwrap_or_else(|| Rc::new(stored))
    }

    pub async fn message(&self, number: u64) -> Result<Option<Rc<Message>>, Problem> {
        let found = self.fetch(vec![keys::numbered(keys::MESSAGES, number)]).await?;
        found.first().map(|entry| Ok(self.freshest(records::read(entry)?))).transpose()
    }

    /// The whole of a message's body.
    pub async fn body(&self, message: &Message) -> Result<String, Problem> {
        if let Some(body) = message.whole_body() {
            return Ok(body.to_owned());
        }
        self.text(keys::numbered(keys::TEXTS, message.number)).await
    }

    /// The text that a request ended with.
    pub async fn final_text(&self, request: &Message) -> Result<String, Problem> {
        self.text(keys::numbered(keys::ANSWERS, request.number)).await
    }

    async fn text(&self, key: String) -> Result<String, Problem> {
        let found = self.fetch(vec![key.clone()]).await?;
        records::read(found.first().ok_or_else(|| records::damaged(&key, "it is missing"))?)
    }
}
