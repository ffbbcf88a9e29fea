//! The parts of an exchange, and the few paths by which one part's news reaches another.
//!
//! Each part keeps its state to itself. No borrow of any is held across an `await`.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use crate::admission::{Chain, Chains, Rates, chain};
use crate::calls::{Journal, Offers};
use crate::delivery::{Couriers, Event, Message};
use crate::history::{History, Life, Record};
use crate::housekeeping::{self, Housekeeping};
use crate::limits::Limits;
use crate::links::Links;
use crate::presence::{News, Providers, Session, Sessions};
use crate::registry::Registry;
use crate::requests::{Followers, Waiters};
use crate::runtime::{Guard, Runtime};
use crate::screen::Profiles;
use crate::store::{Batch, Queue, STORE_RETRY_MS, Store, keys, records};
use crate::turns::TurnRecord;
use crate::wit::{Address, Options, Problem};

pub struct Context {
    pub runtime: Rc<Runtime>,
    pub registry: Rc<RefCell<Registry>>,
    pub limits: Cell<Limits>,
    pub providers: Rc<Providers>,
    pub store: Store,
    pub sessions: Rc<Sessions>,
    pub couriers: Couriers,
    pub chains: Chains,
    pub rates: Rates,
    pub offers: Offers,
    pub followers: Followers,
    pub waiters: Waiters,
    pub history: History,
    pub journal: Journal,
    pub housekeeping: Housekeeping,
    pub links: Links,
}

impl Context {
    pub fn new(
        registry: Rc<RefCell<Registry>>,
        profiles: Rc<RefCell<Profiles>>,
        options: Options,
    ) -> Rc<Self> {
        let runtime = Rc::<Runtime>::default();
        let providers = Rc::new(Providers::new(options.actions));
        Rc::new_cyclic(|cx: &Weak<Self>| {
            let cx = cx.clone();
            let listener = Box::new(move |session: &Session, news: News| {
                cx.upgrade().inspect(|cx| cx.pass_on(session, news));
            });
            let sessions = Sessions::new(runtime.clone(), providers.clone(), profiles, listener);
            Self {
                store: Store::new(runtime.clone(), options.seed),
                sessions: Rc::new(sessions),
                runtime,
                registry,
                providers,
                limits: Cell::default(),
                couriers: Couriers::default(),
                chains: Chains::default(),
                rates: Rates::default(),
                offers: Offers::default(),
                followers: Followers::default(),
                waiters: Waiters::default(),
                history: History::default(),
                journal: Journal::default(),
                housekeeping: Housekeeping::default(),
                links: Links::default(),
            }
        })
    }

    fn pass_on(self: &Rc<Self>, session: &Session, news: News) {
        self.journal.touch_agent(session.agent());
        if session.has_ended() || !self.store.queue(session.agent(), Queue::is_empty) {
            self.links.touch(session.agent());
        }
        match news {
            News::Looked { before, look } => {
                if !session.is_shared() && look.reading().is_some_and(|reading| reading.shared) {
                    session.set_shared();
                    self.runtime.spawn(Rc::clone(self).store_shared(session.agent().clone()));
                }
                session.observe_turn(look, self.store.stamp());
                Followers::wake(self, session.agent());
                chain::follow_look(self, session, before, look);
                self.couriers.looked(session.agent());
            }
            News::Judged => History::note(self, session),
            News::Ended => {
                History::note(self, session);
                session.turns_mut().abort(self.store.stamp());
                Followers::wake(self, session.agent());
                self.couriers.wake(session.agent());
                housekeeping::forget_if_unregistered(self, session.agent());
            }
        }
    }

    /// Reads the store, unless that is done. After a failure, the next call tries again.
    pub async fn ensure_open(self: &Rc<Self>) -> Result<(), Problem> {
        if self.store.is_open() {
            return Ok(());
        }
        let lock = self.store.lock().await;
        if self.store.is_open() {
            return Ok(());
        }
        let restored = self.store.open(&lock).await?;
        // First, since a joined goal's agents are registered only by its link.
        Links::restore(self, restored.links, &restored.placements);
        // A chain that cannot be read is no reason to stop: the next message writes it anew.
        restored.chains.iter().flat_map(records::read).for_each(|chain| self.chains.set(chain));
        for (binding, is_shared) in restored.bindings {
            let session = self.sessions.bind(binding);
            if is_shared {
                session.set_shared();
            }
            let (agent, process) = (session.agent(), session.process());
            // Without its record, an agent's next report starts one anew.
            let turns = records::find(&restored.turns, &keys::of_agent(keys::TURNS, agent));
            if let Some((_, record)) = turns
                .filter(|(of, _): &((u32, u64), TurnRecord)| *of == (process.pid, process.started))
            {
                *session.turns_mut() = record.resumed(self.runtime.now());
            }
            let life = records::find(&restored.lives, &keys::of_agent(keys::LIVES, agent));
            if let Some(life) = life.filter(|life: &Life| life.is_of(process)) {
                let status = life.exit.and_then(|exit| exit.status);
                self.history.set(agent, life);
                status.inspect(|status| self.sessions.exited(process, *status));
            }
        }
        self.store.asked().iter().for_each(|target| Followers::wake(self, target));
        self.store.targets(None).iter().for_each(|target| Couriers::start(self, target));
        housekeeping::run_when_due(self);
        // The store says as much already, so this may come after the first answers.
        for message in restored.interrupted {
            self.runtime.spawn(Rc::clone(self).store_again(message));
        }
        Ok(())
    }

    async fn store_shared(self: Rc<Self>, agent: Address) {
        let lock = self.store.lock().await;
        if self.sessions.running(&agent).is_some_and(|session| session.is_shared()) {
            let others = vec![records::mark(keys::of_agent(keys::SHARED, &agent))];
            // If this fails, memory still knows.
            self.commit(&lock, Batch { others, ..Batch::default() }, None).await.ok();
        }
    }

    /// Brings the store in step with memory for one message.
    async fn store_again(self: Rc<Self>, message: Rc<Message>) {
        loop {
            let lock = self.store.lock().await;
            let current = self.store.open_message(&message.target, message.number);
            let unchanged = current.filter(|current| Rc::ptr_eq(current, &message));
            let Some(message) = unchanged.map(Rc::unwrap_or_clone) else { return };
            if self.commit(&lock, vec![message].into(), None).await.is_ok() {
                return;
            }
            drop(lock);
            self.runtime.sleep(STORE_RETRY_MS).await;
        }
    }

    /// Stores a batch, with an agent's new chain if there is one, and tells whom that concerns.
    pub async fn commit(
        self: &Rc<Self>,
        lock: &Guard,
        mut batch: Batch,
        chain: Option<Chain>,
    ) -> Result<(), Problem> {
        let record =
            |chain: &Chain| records::put(keys::of_agent(keys::CHAINS, &chain.agent), chain);
        batch.others.extend(chain.as_ref().map(record));
        // An agent that has dealt with a request is not flooded by it (R5).
        let was_open = |it: &Message| {
            self.store.followed(&it.target, it.number).is_some_and(|it| !it.has_ended())
        };
        let dealt_with = batch.messages.iter().filter(|it| it.is_dealt_with() && was_open(it));
        let refunds: Vec<_> = dealt_with.map(|it| (it.sender.clone(), it.target.clone())).collect();
        let is_new = |it: &&Message| {
            it.number >= self.store.next_number(lock) && !it.is_notice() && !it.is_turned_away()
        };
        batch.events.extend(batch.messages.iter().filter(is_new).map(Record::of_new));
        batch
            .events
            .extend(batch.messages.iter().filter(|it| was_open(it)).filter_map(Record::of_ended));
        for Message { inbound, target, .. } in &mut batch.messages {
            let Some(inbound) = inbound else { continue };
            let origin = self.links.get(&target.goal).and_then(|link| link.peer(&inbound.node));
            (inbound.revision, inbound.is_settled) = (inbound.revision + 1, origin.is_none());
        }
        let has_events = !batch.events.is_empty();
        let changed = self.store.commit(lock, batch).await?;
        if has_events {
            self.history.appended.notify();
        }
        refunds
            .iter()
            .for_each(|(sender, target)| self.rates.refund(sender, target, &self.limits.get()));
        chain.into_iter().for_each(|chain| self.chains.set(chain));
        for message in changed {
            self.journal.touch_message(&message);
            self.links.touch(&message.target);
            self.offers.forget_unless_queued(&message);
            Couriers::start(self, &message.target);
            if message.request.is_some() {
                self.waiters.changed(message.number);
                if !message.is_followed() {
                    self.waiters.forget(&message);
                    self.links.wake(&message.sender.goal);
                }
                Followers::wake(self, &message.target);
            }
        }
        Ok(())
    }

    /// Applies an event to an open message, if its phase allows that, and says whether it did.
    pub async fn apply(
        self: &Rc<Self>,
        target: &Address,
        number: u64,
        event: &Event,
    ) -> Result<bool, Problem> {
        let lock = self.store.lock().await;
        let current = self.store.open_message(target, number);
        let changed = current.and_then(|message| message.after(event, self.store.stamp()));
        let Some(changed) = changed else { return Ok(false) };
        let mut chain = None;
        match event {
            // The claim in the store covers it, and a commit here would only delay the Enter.
            Event::Pasted => {
                self.store.remember(&lock, changed);
                return Ok(true);
            }
            Event::Claimed(_) if self.offers.reserved_ms(number, self.runtime.now()) > 0 => {
                return Ok(false);
            }
            // The agent may answer the moment that it has the text, so its chain grows beforehand.
            Event::Claimed(_) => chain = Some(chain::after(self, &changed)),
            _ => {}
        }
        self.commit(&lock, vec![changed].into(), chain).await.map(|()| true)
    }

    /// The same for a fact that must not be lost: it tries until the store takes it.
    pub async fn record(self: &Rc<Self>, target: &Address, number: u64, event: &Event) {
        while self.apply(target, number, event).await.is_err() {
            self.runtime.sleep(STORE_RETRY_MS).await;
        }
    }
}
