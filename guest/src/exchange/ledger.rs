//! The store, and its copy in memory.
//!
//! Whoever changes a record first takes the [`Turn`]. Memory changes only after the commit is
//! durable, so a store that fails leaves nothing to roll back.

use std::cell::{Cell, RefCell};
use std::collections::BinaryHeap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::Core;
use super::records::{self, Bound, Chain, Head, Message, Stamp};
use super::runtime::{Turn, Turns};
use crate::wit::{Action, Address, Change, Entry, Outcome, Problem, Range, State};

/// How long to wait before asking a failing store again.
pub const STORE_RETRY_MS: u64 = 1_000;

#[derive(Default)]
pub struct Ledger {
    pub turns: Turns,
    pub head: Cell<Head>,
    /// When the store was read. Until then nothing else here is valid.
    opened: Cell<Option<Stamp>>,
    /// Each target's open messages, by number.
    open: RefCell<FxHashMap<Address, Vec<Rc<Message>>>>,
}

impl Ledger {
    pub fn is_open(&self) -> bool {
        self.opened.get().is_some()
    }

    pub fn open_message(&self, target: &Address, number: u64) -> Option<Rc<Message>> {
        let open = self.open.borrow();
        let queue = open.get(target)?;
        queue.get(place_in(queue, number).ok()?).cloned()
    }

    /// A target's open messages that pass the test, oldest first.
    pub fn messages(&self, target: &Address, test: impl Fn(&Message) -> bool) -> Vec<Rc<Message>> {
        let open = self.open.borrow();
        let all = open.get(target).into_iter().flatten();
        all.filter(|message| test(message)).cloned().collect()
    }

    /// The oldest of them.
    pub fn first(&self, target: &Address, test: impl Fn(&Message) -> bool) -> Option<Rc<Message>> {
        self.open.borrow().get(target)?.iter().find(|message| test(message)).cloned()
    }

    /// The agents that have open messages, in one goal or in all, sorted.
    pub fn targets(&self, goal: Option<&str>) -> Vec<Address> {
        let open = self.open.borrow();
        let targets = open.keys().filter(|target| goal.is_none_or(|goal| target.goal == goal));
        targets.cloned().collect::<BinaryHeap<_>>().into_sorted_vec()
    }

    fn remember(&self, message: &Rc<Message>) {
        let mut open = self.open.borrow_mut();
        let queue = open.entry(message.target.clone()).or_default();
        match (place_in(queue, message.number), message.is_open()) {
            (Ok(place), true) => queue[place] = Rc::clone(message),
            (Ok(place), false) => drop(queue.remove(place)),
            (Err(place), true) => queue.insert(place, Rc::clone(message)),
            (Err(_), false) => {}
        }
        if queue.is_empty() {
            open.remove(&message.target);
        }
    }
}

fn place_in(queue: &[Rc<Message>], number: u64) -> Result<usize, usize> {
    queue.binary_search_by_key(&number, |message| message.number)
}

/// Changes that are stored together or not at all.
#[derive(Default)]
pub struct Batch {
    pub messages: Vec<Message>,
    pub chain: Option<Chain>,
    pub paused: Option<bool>,
    pub others: Vec<Change>,
}

impl From<Vec<Message>> for Batch {
    fn from(messages: Vec<Message>) -> Self {
        Self { messages, ..Self::default() }
    }
}

fn store_failed(cause: &str) -> Problem {
    let reason = format!("the store failed ({cause}); nothing was changed. Mend it and try again");
    Problem::new("store_failed", reason)
}

impl Core {
    pub fn stamp(&self) -> Stamp {
        let run = self.ledger.head.get().run;
        Stamp { run, monotonic_ms: self.runtime.now(), wall_ms: self.runtime.wall_ms() }
    }

    /// The wall clock is trusted only for the time between two runs.
    pub fn age_ms(&self, then: Stamp) -> u64 {
        match self.ledger.opened.get().filter(|opened| opened.run != then.run) {
            Some(opened) => {
                let between = opened.wall_ms.saturating_sub(then.wall_ms).max(0) as u64;
                between.saturating_add(self.runtime.since(opened.monotonic_ms))
            }
            None => self.runtime.since(then.monotonic_ms),
        }
    }

    pub fn id_of(&self, message: &Message) -> String {
        self.ledger.head.get().id_of(message.number)
    }

    /// A copy of a message in a new state, with no write under way.
    pub fn moved(&self, message: &Message, state: State, note: Option<(&str, String)>) -> Message {
        let note = note.map(|(code, text)| (code.to_owned(), text));
        let updated = if state == message.state { message.updated } else { self.stamp() };
        Message { state, note, updated, writing: false, ..message.clone() }
    }

    async fn entries(&self, action: Action) -> Result<Vec<Entry>, Problem> {
        match self.runtime.perform(action).await {
            Outcome::Entries(entries) => Ok(entries),
            Outcome::Failed(cause) | Outcome::Uncertain(cause) => Err(store_failed(&cause)),
            _ => Err(store_failed("it gave no entries")),
        }
    }

    pub async fn fetch(&self, keys: Vec<String>) -> Result<Vec<Entry>, Problem> {
        if keys.is_empty() { Ok(Vec::new()) } else { self.entries(Action::Fetch(keys)).await }
    }

    pub async fn scan(&self, range: Range) -> Result<Vec<Entry>, Problem> {
        self.entries(Action::Scan(range)).await
    }

    /// Those of the messages that the store has, oldest first.
    pub async fn fetch_messages(&self, numbers: &[u64]) -> Result<Vec<Message>, Problem> {
        let keys = numbers.iter().map(|number| records::numbered(records::MESSAGES, *number));
        let found = self.fetch(keys.collect()).await?;
        let by_key = found.iter().enumerate().map(|(place, entry)| (entry.key.as_str(), place));
        let sorted = by_key.collect::<BinaryHeap<_>>().into_sorted_vec();
        sorted.into_iter().map(|(_, place)| records::read(&found[place])).collect()
    }

    /// The messages that the entries of an index name.
    pub async fn indexed_messages(&self, index: &[Entry]) -> Result<Vec<Message>, Problem> {
        let numbers = index.iter().map(records::number_in).collect::<Result<Vec<_>, _>>()?;
        self.fetch_messages(&numbers).await
    }

    async fn stored_head(&self) -> Result<Option<Head>, Problem> {
        self.fetch(vec![records::HEAD.into()]).await?.first().map(records::read).transpose()
    }

    pub async fn commit(self: &Rc<Self>, _: &Turn, batch: Batch) -> Result<(), Problem> {
        let Batch { messages, chain, paused, others: mut changes } = batch;
        let mut head = self.ledger.head.get();
        head.revision = head.revision.wrapping_add(1);
        head.paused = paused.unwrap_or(head.paused);
        for message in &messages {
            head.last_number = head.last_number.max(message.number);
            let key = |prefix| records::numbered(prefix, message.number);
            changes.push(records::put(key(records::MESSAGES), message));
            let index = if message.is_open() { records::mark } else { records::delete };
            changes.push(index(key(records::OPEN)));
        }
        if let Some(chain) = &chain {
            changes.push(records::put(records::of_agent(records::CHAINS, &chain.agent), chain));
        }
        changes.push(records::put(records::HEAD.into(), &head));

        match self.runtime.perform(Action::Commit(changes)).await {
            Outcome::Failed(cause) => return Err(store_failed(&cause)),
            Outcome::Uncertain(cause) if !self.was_committed(head).await => {
                return Err(store_failed(&cause));
            }
            _ => {}
        }

        self.ledger.head.set(head);
        self.chains.borrow_mut().extend(chain.map(|chain| (chain.agent.clone(), chain)));
        for message in messages.into_iter().map(Rc::new) {
            self.ledger.remember(&message);
            self.attend(&message.target);
        }
        Ok(())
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

    /// Reads the store, unless that is done. After a failure, the next call tries again.
    pub async fn ensure_open(self: &Rc<Self>) -> Result<(), Problem> {
        if self.ledger.is_open() {
            return Ok(());
        }
        let _turn = self.ledger.turns.take().await;
        if self.ledger.is_open() { Ok(()) } else { self.restore().await }
    }

    async fn restore(self: &Rc<Self>) -> Result<(), Problem> {
        let all = |prefix| self.scan(records::under(prefix, u32::MAX));
        let mut head = match self.stored_head().await? {
            Some(head) => head,
            None if self.scan(records::under(records::MESSAGES, 1)).await?.is_empty() => {
                Head { salt: self.options.seed, ..Head::default() }
            }
            None => return Err(records::damaged(records::HEAD, "it is missing")),
        };
        let index = all(records::OPEN).await?;
        let messages = self.indexed_messages(&index).await?;
        if messages.len() != index.len() {
            return Err(records::damaged(records::OPEN, "it names a message that is missing"));
        }
        let bindings: Vec<Bound> = read_all(&all(records::BINDINGS).await?)?;
        let chains: Vec<Chain> = read_all(&all(records::CHAINS).await?)?;

        head.run = head.run.wrapping_add(1);
        self.ledger.head.set(head);
        self.ledger.opened.set(Some(self.stamp()));
        self.chains
            .borrow_mut()
            .extend(chains.into_iter().map(|chain| (chain.agent.clone(), chain)));
        for Bound(binding) in bindings {
            self.seats.insert(binding);
        }
        let mut interrupted = Vec::new();
        for mut message in messages {
            if message.writing {
                let note = "peerage stopped in the middle of the write".to_owned();
                message = self.moved(&message, State::InDoubt, Some(("interrupted", note)));
                interrupted.push((message.target.clone(), message.number));
            }
            self.attend(&message.target);
            self.ledger.remember(&Rc::new(message));
        }
        // The store says as much already, so this may come after the first answers.
        for (target, number) in interrupted {
            let core = Rc::clone(self);
            self.runtime.spawn(async move {
                core.record(&target, number, |message| Some(message.clone())).await;
            });
        }
        self.sweep_when_due();
        Ok(())
    }

    /// Changes an open message, if `change` still wants to once it is its turn. Says whether it did.
    pub async fn amend(
        self: &Rc<Self>,
        target: &Address,
        number: u64,
        change: &dyn Fn(&Message) -> Option<Message>,
    ) -> Result<bool, Problem> {
        let turn = self.ledger.turns.take().await;
        let current = self.ledger.open_message(target, number);
        let Some(changed) = current.and_then(|message| change(&message)) else { return Ok(false) };
        // The agent may answer the moment that it has the text, so its chain grows beforehand.
        let chain = changed.writing.then(|| self.chain_after(&changed));
        self.commit(&turn, Batch { chain, ..vec![changed].into() }).await.map(|()| true)
    }

    /// The same for a fact that must not be lost: it tries until the store takes it.
    pub async fn record(
        self: &Rc<Self>,
        target: &Address,
        number: u64,
        change: impl Fn(&Message) -> Option<Message>,
    ) {
        while self.amend(target, number, &change).await.is_err() {
            self.runtime.sleep(STORE_RETRY_MS).await;
        }
    }
}

fn read_all<T: serde::de::DeserializeOwned>(entries: &[Entry]) -> Result<Vec<T>, Problem> {
    entries.iter().map(records::read).collect()
}
