//! Asks the host to look at agents. One look at an agent is under way at a time, and all share it.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use super::look::{FRAME_MS, Seen};
use super::{Look, News, Session, Sessions};
use crate::runtime::{Notify, poll_interval};
use crate::wit::{Action, Address, Outcome};

/// How long a provider may take over one look or read.
pub const LOOK_TIMEOUT_MS: u64 = 5_000;
/// How long a listing waits for a provider, and for one that did not answer last time.
const LISTING_TIMEOUT_MS: u64 = 1_500;
const LISTING_TIMEOUT_AFTER_FAILURE_MS: u64 = 100;
/// A listing reuses a look that is no older than this.
const LISTING_REUSE_MS: u64 = 250;

/// Where the looks at one session stand.
#[derive(Default)]
pub(super) struct Polling {
    asked: Cell<u64>,
    answered: Cell<u64>,
    asked_at: Cell<u64>,
    another_wanted: Cell<bool>,
    watch: Cell<Weak<Watch>>,
    pub looked: Notify,
    /// Notified when the last look is out of date.
    pub wanted: Notify,
}

impl Polling {
    fn is_looking(&self) -> bool {
        self.asked.get() > self.answered.get()
    }
}

/// A session is polled for as long as anyone holds this.
pub struct Watch {
    renewed_at: Cell<u64>,
    dropped: Notify,
}

impl Sessions {
    /// Waits for a look that is asked for after this call. There is none if the agent is gone,
    /// cannot be looked at, or its provider is silent until the deadline.
    pub async fn look_before(
        self: &Rc<Self>,
        session: &Rc<Session>,
        deadline: u64,
    ) -> Option<Rc<Look>> {
        let wanted = self.request_look(session)?;
        self.await_look(session, wanted, deadline).await
    }

    pub async fn look(self: &Rc<Self>, session: &Rc<Session>) -> Option<Rc<Look>> {
        self.look_before(session, self.runtime.after(2 * LOOK_TIMEOUT_MS)).await
    }

    /// An agent's session after a new look, if it is running.
    pub async fn freshly_seen(self: &Rc<Self>, agent: &Address) -> Option<Rc<Session>> {
        let session = self.running(agent)?;
        session.outdate();
        self.refresh(std::slice::from_ref(&session)).await;
        Some(session).filter(|session| !session.has_ended())
    }

    /// Brings presence up to date for a reader. A provider that hangs costs little, and only once.
    pub async fn refresh(self: &Rc<Self>, sessions: &[Rc<Session>]) {
        let mut awaited = Vec::new();
        for session in sessions {
            let polling = &session.polling;
            let recent = session.recent_look(LISTING_REUSE_MS, self.runtime.now());
            if recent.is_some() && !polling.is_looking() {
                continue;
            }
            if let Some(wanted) = self.request_look(session) {
                let failed = session.last_look().is_some_and(|look| look.seen.is_err());
                let timeout_ms =
                    if failed { LISTING_TIMEOUT_AFTER_FAILURE_MS } else { LISTING_TIMEOUT_MS };
                awaited.push((session, wanted, polling.asked_at.get().saturating_add(timeout_ms)));
            }
        }
        for (session, wanted, deadline) in awaited {
            let polling = &session.polling;
            let answered = polling.answered.get();
            self.await_look(session, wanted, deadline).await;
            if polling.answered.get() == answered && answered < wanted {
                session.set_look(&Rc::new(Look::unanswered(polling.asked_at.get())));
            }
        }
    }

    /// Asks for a look, and does not wait for it.
    pub fn request_look_unless_recent(self: &Rc<Self>, session: &Rc<Session>) {
        let recent = session.recent_look(LISTING_REUSE_MS, self.runtime.now());
        if recent.is_none() && !session.polling.is_looking() {
            self.request_look(session);
        }
    }

    /// Polls a session until the last result of this call is dropped. Any number of waits cost one poll.
    pub fn watch(self: &Rc<Self>, session: &Rc<Session>) -> Rc<Watch> {
        let watch = session.polling.watch.take().upgrade().unwrap_or_else(|| {
            let watch = Rc::new(Watch { renewed_at: Cell::default(), dropped: Notify::default() });
            self.runtime.spawn(Rc::clone(self).poll(Rc::clone(session), Rc::downgrade(&watch)));
            watch
        });
        watch.renewed_at.set(self.runtime.now());
        session.polling.watch.set(Rc::downgrade(&watch));
        watch
    }

    async fn poll(self: Rc<Self>, session: Rc<Session>, watch: Weak<Watch>) {
        let state = |watch: Rc<Watch>| (watch.renewed_at.get(), watch.dropped.listen());
        let mut outdated = session.polling.wanted.listen();
        while let Some((renewed_at, dropped)) = watch.upgrade().map(state) {
            let next = self.runtime.after(poll_interval(self.runtime.since(renewed_at), 50, 250));
            self.runtime.before(next, futures_util::future::select(outdated, dropped)).await;
            outdated = session.polling.wanted.listen();
            if watch.strong_count() > 0 {
                self.look(&session).await;
            }
        }
    }

    /// Ends when the next look at a session has come in, or the session has ended.
    pub async fn next_look(&self, session: &Session) {
        session.polling.looked.listen().await.ok();
    }

    /// Returns the count of answered looks at which this request is met.
    pub fn request_look(self: &Rc<Self>, session: &Rc<Session>) -> Option<u64> {
        if session.has_ended() || !self.providers.can_look(&session.binding()) {
            return None;
        }
        let polling = &session.polling;
        let (wanted, is_looking) = (polling.asked.get() + 1, polling.is_looking());
        polling.another_wanted.set(is_looking);
        if !is_looking {
            polling.asked.set(wanted);
            polling.asked_at.set(self.runtime.now());
            session.begin_look();
            self.runtime.spawn(Rc::clone(self).perform_look(Rc::clone(session)));
        }
        Some(wanted)
    }

    async fn await_look(&self, session: &Session, wanted: u64, deadline: u64) -> Option<Rc<Look>> {
        while session.polling.answered.get() < wanted && !session.has_ended() {
            self.runtime.before(deadline, self.next_look(session)).await?;
        }
        session.last_look().filter(|_| !session.has_ended())
    }

    /// None if its process is gone.
    async fn see(&self, session: &Session) -> Option<Result<Seen, String>> {
        let action = Action::Look(session.binding().as_ref().clone());
        match self.runtime.perform_within(action, LOOK_TIMEOUT_MS).await {
            Outcome::Seen(view) if view.process == session.process() => {
                let (now, last) = (self.runtime.now(), session.last_look());
                let last = last.as_ref().and_then(|look| look.seen.as_ref().ok());
                let same = last.filter(|last| last.view.screen == view.screen);
                let still_since = same.map_or(now, |last| last.still_since);
                let read = self.profile_of(session).and_then(|profile| {
                    let reading = profile.read_view(&view, now.saturating_sub(still_since)).ok()?;
                    Some((profile, reading))
                });
                Some(Ok(Seen { view, still_since, read }))
            }
            Outcome::Failed(cause) | Outcome::Uncertain(cause) => Some(Err(cause)),
            _ => None,
        }
    }

    async fn perform_look(self: Rc<Self>, session: Rc<Session>) {
        let mut seen = self.see(&session).await;
        let was_known = session.last_look().is_some_and(|look| look.known_reading().is_some());
        if was_known && matches!(&seen, Some(Ok(seen)) if seen.may_be_torn()) {
            self.runtime.sleep(FRAME_MS).await;
            seen = self.see(&session).await;
        }
        let polling = &session.polling;
        polling.answered.set(polling.asked.get());
        let Some(seen) = seen else { return self.end(&session) };
        let now = self.runtime.now();
        let look = Rc::new(Look { asked_at: polling.asked_at.get(), answered_at: now, seen });
        let before = session.set_look(&look);
        (self.listener)(&session, News::Looked { before: before.as_deref(), look: &look });
        session.note(session.judge(&look).liveness, now);
        (self.listener)(&session, News::Judged);
        polling.looked.notify();
        if polling.another_wanted.get() {
            self.request_look(&session);
        }
    }
}
