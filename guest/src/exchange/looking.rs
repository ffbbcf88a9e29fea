//! Asks the host to look at agents, and takes in what it saw.

use std::rc::Rc;

use super::Core;
use super::seat::{Looks, Seat, Seen, Sight};
use crate::wit::{Action, Outcome, View};

/// How long a provider may take over one look or read.
pub const LOOK_PATIENCE_MS: u64 = 5_000;
/// How long a listing waits for a provider, and for one that did not answer last time.
const LISTING_PATIENCE_MS: u64 = 1_500;
const LISTING_PATIENCE_AFTER_FAILURE_MS: u64 = 100;
/// A listing reuses a look that is no older than this.
const LISTING_REUSE_MS: u64 = 250;

impl Core {
    pub fn can_look(&self, seat: &Seat) -> bool {
        self.performs("look") && self.provider(&seat.binding.provider).is_some()
    }

    /// Waits for a look that is asked for after this call. There is none if the agent is gone,
    /// cannot be looked at, or its provider is silent until the deadline.
    pub async fn look_before(self: &Rc<Self>, seat: &Rc<Seat>, deadline: u64) -> Option<Rc<Sight>> {
        let wanted = self.ask_for_look(seat)?;
        self.await_look(seat, wanted, deadline).await
    }

    pub async fn look(self: &Rc<Self>, seat: &Rc<Seat>) -> Option<Rc<Sight>> {
        self.look_before(seat, self.runtime.after(2 * LOOK_PATIENCE_MS)).await
    }

    /// Brings presence up to date for a reader. A provider that hangs costs little, and only once.
    pub async fn refresh(self: &Rc<Self>, seats: &[Rc<Seat>]) {
        let mut awaited = Vec::new();
        for seat in seats {
            let sight = seat.last_sight();
            let failed = sight.as_ref().is_some_and(|sight| sight.seen.is_err());
            let recent = |sight: Rc<Sight>| self.runtime.since(sight.asked_at) < LISTING_REUSE_MS;
            if sight.is_some_and(recent) && !seat.outdated.take() {
                continue;
            }
            if let Some(wanted) = self.ask_for_look(seat) {
                let patience =
                    if failed { LISTING_PATIENCE_AFTER_FAILURE_MS } else { LISTING_PATIENCE_MS };
                awaited.push((seat, wanted, seat.looks.get().asked_at.saturating_add(patience)));
            }
        }
        for (seat, wanted, deadline) in awaited {
            let answered = seat.looks.get().answered;
            self.await_look(seat, wanted, deadline).await;
            let looks = seat.looks.get();
            if looks.answered == answered && answered < wanted {
                let seen = Err("it has not answered yet".to_owned());
                seat.sight.replace(Some(Rc::new(Sight { asked_at: looks.asked_at, seen })));
            }
        }
    }

    /// Returns the count of answered looks at which this request is met.
    pub fn ask_for_look(self: &Rc<Self>, seat: &Rc<Seat>) -> Option<u64> {
        if seat.ended.get() || !self.can_look(seat) {
            return None;
        }
        let looks = seat.looks.get();
        if looks.asked > looks.answered {
            seat.looks.set(Looks { another_wanted: true, ..looks });
        } else {
            let (asked, asked_at) = (looks.asked + 1, self.runtime.now());
            seat.looks.set(Looks { asked, asked_at, another_wanted: false, ..looks });
            self.runtime.spawn(Rc::clone(self).perform_look(Rc::clone(seat)));
        }
        Some(looks.asked + 1)
    }

    async fn await_look(&self, seat: &Seat, wanted: u64, deadline: u64) -> Option<Rc<Sight>> {
        while seat.looks.get().answered < wanted && !seat.ended.get() {
            self.runtime.before(deadline, self.looked.listen(seat.agent())).await?.ok();
        }
        seat.last_sight().filter(|_| !seat.ended.get())
    }

    async fn perform_look(self: Rc<Self>, seat: Rc<Seat>) {
        let action = Action::Look(seat.binding.clone());
        let outcome = self.runtime.perform_within(action, LOOK_PATIENCE_MS).await;
        let looks = seat.looks.get();
        seat.looks.set(Looks { answered: looks.asked, ..looks });
        let seen = match outcome {
            Outcome::Seen(view) if view.process == seat.binding.process => {
                Ok(self.read(&seat, view))
            }
            Outcome::Failed(cause) | Outcome::Uncertain(cause) => Err(cause),
            _ => return self.end(&seat),
        };
        let sight = Sight { asked_at: looks.asked_at, seen };
        self.take_in(&seat, Rc::new(sight));
        self.looked.ring(seat.agent());
        if looks.another_wanted {
            self.ask_for_look(&seat);
        }
    }

    fn read(&self, seat: &Seat, view: View) -> Seen {
        let read = self.profile_of(seat).and_then(|profile| {
            let reading = profile.read(&view.screen).ok()?;
            Some((profile, reading))
        });
        Seen { view, read }
    }

    fn take_in(self: &Rc<Self>, seat: &Rc<Seat>, sight: Rc<Sight>) {
        let before = seat.sight.replace(Some(Rc::clone(&sight)));
        self.retire_hint(seat, &sight);
        self.follow_chain(seat, before.as_deref(), &sight);
        seat.note(self.judge(seat, &sight).liveness, self.runtime.now());
        self.accept_late_evidence(seat, &sight);
    }

    /// The seat's process is gone.
    pub fn end(&self, seat: &Seat) {
        seat.ended.set(true);
        self.looked.ring(seat.agent());
        self.news.ring(seat.agent());
    }
}
