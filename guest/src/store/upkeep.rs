//! Goes through the stored messages: to remove the old ones, and to find the damaged ones.

use super::{Batch, RECORDS_PER_READ, Store, keys, records};
use crate::delivery::Message;
use crate::links::OFFER_LIFE_MS;
use crate::wit::{Entry, Problem, Range};

/// A page of `verify` ends at either.
const VERIFIED_RECORDS: usize = 2_048;
const VERIFIED_BYTES: usize = 8 << 20;

impl Store {
    /// Removes the finished messages that are older than this. A damaged one stays for a person to see.
    pub async fn sweep(&self, retention_ms: u64) -> Result<(), Problem> {
        let is_old = |stamp| self.age_ms(stamp) >= retention_ms;
        // One message tells whether there is anything to do, which is the usual case.
        let mut range = keys::under(keys::MESSAGES, 1);
        loop {
            let lock = self.lock().await;
            let entries = self.scan(range.clone()).await?;
            let Some(last) = entries.last() else { return Ok(()) };
            let messages: Vec<Message> = entries.iter().flat_map(records::read).collect();
            let mut doomed = Vec::new();
            // Its record is what makes a late offer a repeat.
            let may_be_offered =
                |it: &Message| it.inbound.is_some() && self.age_ms(it.accepted) < 2 * OFFER_LIFE_MS;
            let is_done = |it: &&Message| !it.is_in_memory() && !may_be_offered(it);
            for message in messages.iter().filter(is_done).filter(|it| is_old(it.last_changed())) {
                doomed.extend(self.keys_of(message).await?);
                doomed.extend(message.inbound.as_ref().map(|it| keys::of_inbound(&it.id)));
            }
            if !doomed.is_empty() {
                let others = doomed.into_iter().map(records::delete).collect();
                self.commit(&lock, Batch { others, ..Batch::default() }).await?;
            }
            if messages.last().is_some_and(|message| !is_old(message.accepted)) {
                return Ok(());
            }
            range =
                Range { start: keys::after(&last.key), limit: RECORDS_PER_READ as u32, ..range };
        }
    }

    /// Every key that exists for this message's sake.
    pub(super) async fn keys_of(&self, message: &Message) -> Result<Vec<String>, Problem> {
        let (_, bodies) = self.body_keys(message).await?;
        let own = [keys::MESSAGES, keys::TEXTS, keys::ANSWERS]
            .map(|it| keys::numbered(it, message.number));
        let own = own.into_iter().chain(keys::in_logs(message));
        Ok(own.chain(bodies).chain(message.keys.clone()).collect())
    }

    /// A message's body, and the `body/` keys by which a repeat finds it.
    pub async fn body_keys(&self, message: &Message) -> Result<(String, Vec<String>), Problem> {
        let body = match self.body(message).await {
            Err(problem) if problem.code == "store_damaged" => String::new(),
            body => body?,
        };
        let of_body = |answers| keys::of_body(&message.sender, &message.target, &body, answers);
        // The first release kept a reply's body like any other.
        let mut bodies = vec![of_body(None)];
        bodies.extend(message.in_reply_to.as_deref().map(|id| of_body(Some(id))));
        bodies.extend(
            message
                .request
                .as_ref()
                .map(|_| keys::of_request(&message.sender, &message.target, &body)),
        );
        // A later message with the same body may have taken the record over.
        let is_own = |entry: &Entry| records::read(entry) == Ok(message.number);
        let bodies = self.fetch(bodies).await?.into_iter().filter(is_own).map(|entry| entry.key);
        Ok((body, bodies.collect()))
    }

    /// The keys of the damaged records in one page of messages, and where the next page starts.
    pub async fn verify(
        &self,
        cursor: Option<String>,
    ) -> Result<(Vec<String>, Option<String>), Problem> {
        let mut range = keys::under(keys::MESSAGES, RECORDS_PER_READ as u32);
        range.start = range.start.max(cursor.unwrap_or_default());
        let (mut damaged, mut count, mut bytes) = (Vec::new(), 0, 0);
        while range.start < range.end {
            if count >= VERIFIED_RECORDS || bytes >= VERIFIED_BYTES {
                return Ok((damaged, Some(range.start)));
            }
            let entries = self.scan(range.clone()).await?;
            for entry in &entries {
                count += 1;
                let Ok(message) = records::read::<Message>(entry) else {
                    damaged.push(entry.key.clone());
                    continue;
                };
                bytes += message.body_bytes();
                match self.body(&message).await {
                    Err(problem) if problem.code == "store_failed" => return Err(problem),
                    Err(_) => damaged.push(keys::numbered(keys::TEXTS, message.number)),
                    Ok(_) => {}
                }
            }
            range.start =
                entries.last().map_or_else(|| range.end.clone(), |it| keys::after(&it.key));
        }
        Ok((damaged, None))
    }
}
