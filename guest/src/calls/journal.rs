//! The recent changes of presence and receipts, in memory. Nothing is kept until somebody watches.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;

use super::receipts;
use crate::context::Context;
use crate::delivery::Message;
use crate::links::sightings;
use crate::runtime::Notify;
use crate::wit::{Address, Detail, Liveness, State};

const MAX_CHANGES: usize = 10_000;

#[derive(Clone)]
pub enum Subject {
    Agent(Address),
    Message(Rc<Message>),
}

#[derive(Default)]
pub struct Journal {
    log: RefCell<Option<Log>>,
    logs_begun: Cell<u64>,
    /// Notified when something may have changed.
    pub touched: Notify,
}

#[derive(Default)]
struct Log {
    /// Tells its cursors from those of an earlier log.
    epoch: String,
    changes: VecDeque<Subject>,
    /// How many changes came before those.
    dropped: u64,
    touched: Touched,
    presences: BTreeMap<Address, (u64, Liveness)>,
    receipts: BTreeMap<u64, (State, Option<String>, Vec<Detail>)>,
}

/// What has yet to be compared with what was last noted of it.
#[derive(Default)]
struct Touched {
    everyone: bool,
    agents: BTreeSet<Address>,
    messages: BTreeMap<u64, Rc<Message>>,
}

impl Journal {
    /// An agent's presence, or what holds its messages, may have changed.
    pub fn touch_agent(&self, agent: &Address) {
        self.touch(|touched| touched.agents.extend([agent.clone()]));
    }

    pub fn touch_everyone(&self) {
        self.touch(|touched| touched.everyone = true);
    }

    pub fn touch_message(&self, message: &Rc<Message>) {
        self.touch(|touched| {
            touched.agents.insert(message.target.clone());
            touched.messages.insert(message.number, Rc::clone(message));
        });
    }

    /// Makes every watcher begin again with a snapshot.
    pub fn forget(&self) {
        self.log.take();
        self.touched.notify();
    }

    fn touch(&self, mark: impl FnOnce(&mut Touched)) {
        let mut log = self.log.borrow_mut();
        let Some(Log { touched, .. }) = &mut *log else { return };
        mark(touched);
        // Its watchers have gone.
        if touched.messages.len() > MAX_CHANGES {
            *log = None;
        }
        self.touched.notify();
    }

    /// The cursor of the present, and what has changed since `cursor` if that is still known.
    pub fn read(cx: &Context, cursor: Option<&str>) -> (String, Option<Vec<Subject>>) {
        let mut log = cx.journal.log.take().unwrap_or_else(|| Log::new(cx));
        log.catch_up(cx);
        let read = (log.cursor(), cursor.and_then(|cursor| log.since(cursor)));
        cx.journal.log.replace(Some(log));
        read
    }
}

impl Log {
    fn new(cx: &Context) -> Self {
        let (now, count) = (cx.store.stamp(), cx.journal.logs_begun.get());
        cx.journal.logs_begun.set(count + 1);
        let epoch = format!("chg_{:x}_{:x}_{count:x}_", now.run, now.wall_ms);
        Self { epoch, touched: Touched { everyone: true, ..Touched::default() }, ..Self::default() }
    }

    fn cursor(&self) -> String {
        format!("{}{}", self.epoch, self.dropped + self.changes.len() as u64)
    }

    fn since(&self, cursor: &str) -> Option<Vec<Subject>> {
        let position: u64 = cursor.strip_prefix(&self.epoch)?.parse().ok()?;
        let first = usize::try_from(position.checked_sub(self.dropped)?).ok()?;
        (first <= self.changes.len()).then(|| self.changes.range(first..).cloned().collect())
    }

    fn catch_up(&mut self, cx: &Context) {
        let Touched { everyone, mut agents, mut messages } = std::mem::take(&mut self.touched);
        if everyone {
            agents.extend(self.presences.keys().cloned());
            agents.extend(cx.sessions.select(|_| true).iter().map(|it| it.agent().clone()));
            agents.extend(sightings::running(cx, None));
            messages.extend(cx.store.in_memory().into_iter().map(|it| (it.number, it)));
        }
        for agent in agents {
            cx.store.queue(&agent, |queue| {
                messages.extend(queue.pending().map(|it| (it.number, Rc::clone(it))));
            });
            self.note_presence(cx, agent);
        }
        messages.into_values().for_each(|message| self.note_receipt(cx, message));
        let surplus = self.changes.len().saturating_sub(MAX_CHANGES);
        self.changes.drain(..surplus);
        self.dropped += surplus as u64;
    }

    fn note_presence(&mut self, cx: &Context, agent: Address) {
        let has_changed = match cx.sessions.running(&agent) {
            // Until its first look it would pass for unreachable.
            Some(it) if it.last_look().is_none() && cx.sessions.request_look(&it).is_some() => {
                false
            }
            Some(session) => {
                let now = (
                    sightings::number_of(session.process()),
                    cx.sessions.presence_of(&session).liveness,
                );
                self.presences.insert(agent.clone(), now) != Some(now)
            }
            None if let Some((process, presence)) = sightings::presence(cx, &agent) => {
                let now = (process, presence.liveness);
                self.presences.insert(agent.clone(), now) != Some(now)
            }
            None => self.presences.remove(&agent).is_some(),
        };
        self.changes.extend(has_changed.then_some(Subject::Agent(agent)));
    }

    fn note_receipt(&mut self, cx: &Context, message: Rc<Message>) {
        let receipt = receipts::with_body(cx, &message, String::new());
        let now = (receipt.state, receipt.reason, receipt.details);
        let has_changed = self.receipts.remove(&message.number).as_ref() != Some(&now);
        self.receipts.extend(message.is_in_memory().then_some((message.number, now)));
        self.changes.extend(has_changed.then_some(Subject::Message(message)));
    }
}
