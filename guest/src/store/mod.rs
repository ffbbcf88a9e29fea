//! The host's store, and the copy in memory of its open messages. It wakes nobody.
//!
//! Whoever changes a record first takes the lock. Memory changes only after the commit is durable,
//! so a store that fails leaves nothing to roll back.

mod events;
mod head;
mod inbound;
pub mod keys;
mod opening;
mod queue;
mod reading;
pub mod records;
mod requests;
mod transcripts;
mod upkeep;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

pub use self::events::EVENTS_PER_READ;
pub use self::head::Head;
use self::inbound::InboundIds;
pub use self::queue::Queue;
pub use self::reading::RECORDS_PER_READ;
pub use self::records::Stamp;
pub use self::requests::Requests;
use crate::delivery::Message;
use crate::history::Record;
use crate::runtime::{Guard, Mutex, Runtime};
use crate::wit::{Action, Address, Change, Outcome, Problem};

/// How long to wait before asking a failing store again.
pub const STORE_RETRY_MS: u64 = 1_000;
/// The most messages that one commit should change, so that it keeps nobody waiting for long.
pub const MESSAGES_PER_COMMIT: usize = 1_000;

pub struct Store {
    runtime: Rc<Runtime>,
    seed: u64,
    lock: Mutex,
    head: Cell<Head>,
    /// When the store was read. Until then nothing else here is valid.
    opened: Cell<Option<Stamp>>,
    /// The queues that are not empty.
    queues: RefCell<BTreeMap<Address, Queue>>,
    no_queue: Queue,
    /// By their targets, where there are any.
    requests: RefCell<BTreeMap<Address, Requests>>,
    inbound_ids: RefCell<InboundIds>,
}

/// Changes that are stored together or not at all.
#[derive(Default)]
pub struct Batch {
    pub messages: Vec<Message>,
    pub paused: Option<bool>,
    pub events: Vec<Record>,
    pub others: Vec<Change>,
}

impl From<Vec<Message>> for Batch {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }
}

fn failed(cause: &str) -> Problem {
    let reason = format!("the store failed ({cause}); nothing was changed. Mend it and try again");
    Problem::new("store_failed", reason)
}

impl Store {
    pub fn new(runtime: Rc<Runtime>, seed: u64) -> Self {
        let (lock, head, opened, queues, no_queue, requests, inbound_ids) = Default::default();
        Self { runtime, seed, lock, head, opened, queues, no_queue, requests, inbound_ids }
    }

    /// Random, and new with each run.
    pub fn seed(&self) -> u64 {
        self.seed
    }

    pub async fn lock(&self) -> Guard {
        self.lock.lock().await
    }

    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    /// Until its first commit, a new store has the salt of whichever exchange opens it.
    pub fn is_written(&self) -> bool {
        self.head.get().revision > 0
    }

    pub fn node_id(&self) -> String {
        self.head.get().node_id()
    }

    pub fn is_paused(&self) -> bool {
        self.head.get().paused
    }

    pub fn next_number(&self, _: &Guard) -> u64 {
        self.head.get().last_number.saturating_add(1)
    }

    pub fn id_of(&self, message: &Message) -> String {
        let given = message.inbound.as_ref().map(|inbound| inbound.id.clone());
        given.unwrap_or_else(|| self.id_of_number(message.number))
    }

    pub fn id_of_number(&self, number: u64) -> String {
        self.head.get().id_of(number)
    }

    /// Of another node's messages it knows only those in memory, and the last to have left it.
    pub fn number_of(&self, id: &str) -> Option<u64> {
        self.number_of_inbound(id).or_else(|| self.head.get().number_of(id))
    }

    pub fn stamp(&self) -> Stamp {
        let run = self.head.get().run;
        Stamp { run, monotonic_ms: self.runtime.now(), wall_ms: self.runtime.wall_ms() }
    }

    /// The wall clock is trusted only for the time between two runs.
    pub fn age_ms(&self, then: Stamp) -> u64 {
        match self.opened.get().filter(|opened| opened.run != then.run) {
            Some(opened) => {
                let between = opened.wall_ms.saturating_sub(then.wall_ms).max(0) as u64;
                between.saturating_add(self.runtime.since(opened.monotonic_ms))
            }
            None => self.runtime.since(then.monotonic_ms),
        }
    }

    /// How long ago the store was read.
    pub fn open_for_ms(&self) -> u64 {
        self.opened.get().map_or(0, |opened| self.runtime.since(opened.monotonic_ms))
    }

    pub fn requests<T>(&self, target: &Address, read: impl FnOnce(&Requests) -> T) -> T {
        read(self.requests.borrow().get(target).unwrap_or(&Requests::default()))
    }

    /// A request whose asker has yet to be told its ending.
    pub fn followed(&self, target: &Address, number: u64) -> Option<Rc<Message>> {
        self.requests(target, |requests| requests.get(number).cloned())
    }

    /// The agents that have such requests, sorted.
    pub fn asked(&self) -> Vec<Address> {
        self.requests.borrow().keys().cloned().collect()
    }

    pub fn queue<T>(&self, target: &Address, read: impl FnOnce(&Queue) -> T) -> T {
        read(self.queues.borrow().get(target).unwrap_or(&self.no_queue))
    }

    pub fn open_message(&self, target: &Address, number: u64) -> Option<Rc<Message>> {
        self.queue(target, |queue| queue.get(number).cloned())
    }

    /// The agents that have open messages, in one goal or in all, sorted.
    pub fn targets(&self, goal: Option<&str>) -> Vec<Address> {
        let first = Address { goal: goal.unwrap_or_default().to_owned(), agent: String::new() };
        let queues = self.queues.borrow();
        let targets = queues.range(first..).map(|(target, _)| target);
        targets.take_while(|target| goal.is_none_or(|goal| target.goal == goal)).cloned().collect()
    }

    /// Changes a message in memory alone.
    pub fn remember(&self, _: &Guard, message: Message) -> Rc<Message> {
        let (message, mut queues) = (Rc::new(message), self.queues.borrow_mut());
        self.inbound_ids.borrow_mut().update(&message);
        let queue = queues.entry(message.target.clone()).or_default();
        queue.update(&message);
        if queue.is_empty() {
            queues.remove(&message.target);
        }
        if message.request.is_some() {
            let mut all = self.requests.borrow_mut();
            let requests = all.entry(message.target.clone()).or_default();
            requests.update(&message);
            if requests.is_empty() {
                all.remove(&message.target);
            }
        }
        message
    }

    /// The messages in memory.
    pub fn in_memory(&self) -> Vec<Rc<Message>> {
        let (queues, requests) = (self.queues.borrow(), self.requests.borrow());
        let all =
            queues.values().flat_map(Queue::all).chain(requests.values().flat_map(Requests::all));
        let by_number: BTreeMap<_, _> = all.map(|message| (message.number, message)).collect();
        by_number.into_values().cloned().collect()
    }

    /// Drops a target's lists from memory, once its messages are stored under another.
    pub fn forget(&self, _: &Guard, target: &Address) {
        self.queues.borrow_mut().remove(target);
        self.requests.borrow_mut().remove(target);
    }

    /// Returns the messages that it changed.
    pub async fn commit(&self, lock: &Guard, batch: Batch) -> Result<Vec<Rc<Message>>, Problem> {
        let Batch { mut messages, paused, events, others: mut changes } = batch;
        let mut head = self.head.get();
        head.revision = head.revision.wrapping_add(1);
        head.paused = paused.unwrap_or(head.paused);
        for message in &mut messages {
            let number = message.number;
            let key = |prefix| keys::numbered(prefix, number);
            head.last_number = head.last_number.max(number);
            changes.extend(message.take_long_body().map(|it| records::put(key(keys::TEXTS), &it)));
            changes.push(records::put_message(key(keys::MESSAGES), message));
            let index = if message.is_in_memory() { records::mark } else { records::delete };
            changes.push(index(key(keys::OPEN)));
        }
        for event in &events {
            head.last_event = keys::position_at(event.at.wall_ms).max(head.last_event + 1);
            changes.push(records::put(keys::of_event(head.last_event), event));
        }
        changes.push(records::put(keys::HEAD.into(), &head));

        match self.runtime.perform(Action::Commit(changes)).await {
            Outcome::Failed(cause) => return Err(failed(&cause)),
            Outcome::Uncertain(cause) if !self.was_committed(head).await => {
                return Err(failed(&cause));
            }
            _ => {}
        }
        self.head.set(head);
        Ok(messages.into_iter().map(|message| self.remember(lock, message)).collect())
    }

    /// Nothing can go on until this is known, so it asks until the store answers.
    async fn was_committed(&self, head: Head) -> bool {
        loop {
            match self.stored_head().await {
                Ok(stored) => return stored == Some(head),
                Err(_) => self.runtime.sleep(STORE_RETRY_MS).await,
            }
        }
    }
}
