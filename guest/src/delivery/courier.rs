//! One task for each agent with open messages. It alone writes to that agent: it looks, asks the
//! [`Attempt`] for the next step, and performs it.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::select;

use super::attempt::{Attempt, Facts, Step, Write};
use super::{Conditions, Event, Hold, Input, Message, Phase, Proof, expiry, standing_hold};
use crate::context::Context;
use crate::links::routing;
use crate::presence::{Look, Session};
use crate::runtime::{Notify, Refusal};
use crate::screen::Profile;
use crate::store::{STORE_RETRY_MS, Stamp};
use crate::wit::{Action, Address, Handover, Mode, Outcome, Problem, Process, WriteOrder};

/// A host must begin a write this soon, and is given up on after the second time.
const BEGIN_WITHIN_MS: u32 = 1_000;
const WRITE_TIMEOUT_MS: u64 = 10_000;
/// Another's look is enough to begin a claim if it is this recent, as the write has one of its own.
const LOOK_REUSE_MS: u64 = 100;
/// How often to ask about a hold that a change of registry, profile or provider could lift.
const RECHECK_MS: u64 = 2_000;
/// How often and for how long an unconfirmed message is watched for. Any later look still counts.
const WATCH_EVERY_MS: u64 = 500;
const WATCH_FOR_MS: u64 = 60_000;

/// The couriers that are running: one for each queue in the store.
#[derive(Default)]
pub struct Couriers(RefCell<BTreeMap<Address, Rc<Status>>>);

/// What a courier shares with the calls.
#[derive(Default)]
struct Status {
    /// Notified when the agent's messages, binding or hooks have changed.
    woken: Notify,
    /// Notified at those times too, and after each look or failed write.
    progressed: Notify,
    /// The cause of the last write's failure, until a write succeeds or nothing is pending.
    failure: RefCell<Option<String>>,
    /// What was typed for the message that is under way.
    text: RefCell<Option<Rc<str>>>,
    /// The input holds the text of an unconfirmed message, and nothing else.
    is_left_in_input: Cell<bool>,
    /// What has held the next message with nobody typing, if only a person can lift it, and since when.
    unattended: RefCell<Option<(Hold, Stamp)>>,
}

impl Couriers {
    /// Wakes an agent's courier, or starts one if it has messages.
    pub fn start(cx: &Rc<Context>, target: &Address) {
        if cx.couriers.status(target).is_none() {
            let status = Rc::<Status>::default();
            cx.couriers.0.borrow_mut().insert(target.clone(), Rc::clone(&status));
            let courier = Courier {
                cx: Rc::clone(cx),
                target: target.clone(),
                status,
                process: None,
                deliveries: BTreeMap::new(),
                last_written: None,
                last_look: None,
            };
            cx.runtime.spawn(courier.run());
        }
        cx.couriers.wake(target);
    }

    pub fn wake(&self, target: &Address) {
        self.status(target).inspect(|status| status.wake());
    }

    pub fn wake_all(&self) {
        self.0.borrow().values().for_each(|status| status.wake());
    }

    pub fn looked(&self, target: &Address) {
        self.status(target).inspect(|status| status.progressed.notify());
    }

    /// Ends when an agent's messages, or what holds them, may have changed.
    pub async fn progress(&self, target: &Address) {
        if let Some(progressed) = self.status(target).map(|status| status.progressed.listen()) {
            progressed.await.ok();
        }
    }

    /// Tells our own text, left in an agent's input, from a person's draft.
    pub fn sharpened(&self, target: &Address, hold: Hold) -> Hold {
        let is_ours = || self.status(target).is_some_and(|status| status.is_left_in_input.get());
        if hold == Hold::Draft && is_ours() { Hold::LeftInInput } else { hold }
    }

    /// What holds an agent's next message that only a person can lift, and since when nobody has typed there.
    pub fn unattended(&self, target: &Address) -> Option<(Hold, Stamp)> {
        self.status(target)?.unattended.borrow().clone()
    }

    fn status(&self, target: &Address) -> Option<Rc<Status>> {
        self.0.borrow().get(target).cloned()
    }
}

impl Status {
    fn wake(&self) {
        self.woken.notify();
        self.progressed.notify();
    }

    fn fail(&self, cause: &str) {
        self.failure.replace(Some(cause.to_owned()));
        self.progressed.notify();
    }
}

/// Why a pending message has not gone out, by the last look.
pub fn hold_of(cx: &Context, message: &Message) -> Hold {
    if let Some(hold) = routing::hold_of(cx, message) {
        return hold;
    }
    let (target, phase) = (&message.target, message.phase());
    let (session, status) = (cx.sessions.running(target), cx.couriers.status(target));
    let is_other =
        |other: Option<&Rc<Message>>| other.is_some_and(|it| it.number != message.number);
    let check = || {
        standing_hold(cx, target, session.as_deref())?;
        let (session, status) = session.zip(status).ok_or(Hold::NotRunning)?;
        // While another's text is in the input, the screen says nothing about this one.
        if cx.store.queue(target, |queue| is_other(queue.under_way())) {
            return Err(Hold::BehindEarlier);
        }
        if cx.offers.reserved_ms(message.number, cx.runtime.now()) > 0 {
            return Err(Hold::BeingRead);
        }
        let mut is_behind = false;
        if !phase.is_claimed() {
            let look = session.last_look().ok_or(Hold::StaleReading)?;
            let conditions = Conditions::of(cx, &session, &look);
            let text = status.text.borrow().clone();
            let input = match phase {
                Phase::Queued => conditions.input_to_begin(),
                _ => Input::Only(text.as_deref().ok_or(Hold::StaleReading)?),
            };
            conditions
                .shown_hold(message.mode, input)
                .map_err(|hold| cx.couriers.sharpened(target, hold))?;
            is_behind = phase == Phase::Queued
                && cx.store.queue(target, |it| is_other(it.next(conditions.takes_only_steers())));
        }
        if let Some(cause) = status.failure.borrow().clone() {
            return Err(Hold::WriteFailed(cause));
        }
        if is_behind { Err(Hold::BehindEarlier) } else { Ok(()) }
    };
    check().err().unwrap_or(Hold::Delivering)
}

/// One message on its way.
struct Delivery {
    attempt: Attempt,
    /// What is typed for it, and the profile that this was composed for.
    text: Option<(Rc<str>, Rc<Profile>)>,
}

struct Courier {
    cx: Rc<Context>,
    target: Address,
    status: Rc<Status>,
    /// The process that the fields below are about.
    process: Option<Process>,
    /// By the numbers of their messages.
    deliveries: BTreeMap<u64, Delivery>,
    last_written: Option<u64>,
    last_look: Option<Rc<Look>>,
}

impl Courier {
    async fn run(mut self) {
        let (cx, target) = (Rc::clone(&self.cx), self.target.clone());
        loop {
            if expiry::expire(&cx, &target).await.is_err() {
                cx.runtime.sleep(STORE_RETRY_MS).await;
                continue;
            }
            // Listening from here on, it misses nothing that happens during the step.
            let woken = self.status.woken.listen();
            let pause_ms = self.advance().await;
            if cx.store.queue(&target, |queue| !queue.has_open_here()) {
                break;
            }
            self.note_unattended();
            let wake_in = pause_ms.into_iter().chain(expiry::next_due_ms(&cx, &target)).min();
            let deadline = cx.runtime.after(wake_in.unwrap_or(RECHECK_MS));
            if pause_ms.is_some() {
                cx.runtime.before(deadline, woken).await;
            } else {
                cx.runtime.before(deadline, select(woken, self.status.progressed.listen())).await;
            }
        }
        cx.couriers.0.borrow_mut().remove(&target);
    }

    /// Takes one step. Returns when to take the next; with none, only when something happens.
    async fn advance(&mut self) -> Option<u64> {
        let (cx, target) = (Rc::clone(&self.cx), self.target.clone());
        let session = cx.sessions.running(&target);
        self.forget_the_past(session.as_deref());
        if let Some(message) = cx.store.queue(&target, |queue| queue.under_way().cloned()) {
            // A replacement never gets the rest of a write (W1).
            let Some(session) = session.filter(|it| message.was_written_to(it.process())) else {
                cx.record(&target, message.number, &Event::ProcessEnded).await;
                return Some(0);
            };
            self.last_written = self.last_written.or(Some(message.number));
            self.compose(&session, &message).await.ok();
            let look = self.look(&session).await;
            return self.step(&session, message.number, &look).await.or(Some(0));
        }

        let session = session?;
        let standing = standing_hold(&cx, &target, Some(&session));
        let has_queued = cx.store.queue(&target, |queue| queue.next(false).is_some());
        let may_deliver = has_queued && standing.is_ok();
        let unconfirmed = self.last_unconfirmed(&session);
        let is_recent = |it: &Rc<Message>| cx.store.age_ms(it.updated()) < WATCH_FOR_MS;
        let is_watched = unconfirmed.as_ref().is_some_and(is_recent);
        let may_lift = has_queued && standing.is_err_and(|hold| hold != Hold::Paused);
        let pause_ms = is_watched.then_some(WATCH_EVERY_MS).or(may_lift.then_some(RECHECK_MS));

        if let Some(message) = &unconfirmed {
            self.compose(&session, message).await.ok();
        }
        let look = match session.last_look() {
            _ if may_deliver || is_watched => self.recent_or_new_look(&session).await,
            Some(look) => look,
            None => return pause_ms,
        };
        if let Some(message) = unconfirmed
            && let Some(wait_ms) = self.step(&session, message.number, &look).await
        {
            return Some(wait_ms);
        }
        if !may_deliver {
            return pause_ms;
        }
        let steers_first = Conditions::of(&cx, &session, &look).takes_only_steers();
        let next = cx.store.queue(&target, |queue| queue.next(steers_first).map(|it| it.number));
        let Some(number) = next else { return Some(0) };
        match cx.offers.reserved_ms(number, cx.runtime.now()) {
            0 => self.step(&session, number, &look).await,
            reserved_ms => Some(reserved_ms),
        }
    }

    fn note_unattended(&self) {
        let cx = &self.cx;
        let next = cx.store.queue(&self.target, |queue| queue.pending_here().next().cloned());
        let hold = next.map(|message| hold_of(cx, &message));
        let needs_person = |hold: &Hold| {
            matches!(
                hold,
                Hold::Draft | Hold::LeftInInput | Hold::UnknownScreen | Hold::SideConversation
            )
        };
        let is_untouched = |since: &Stamp| {
            let has_key =
                |look: &Rc<Look>| look.has_key_within(cx.store.age_ms(*since), cx.runtime.now());
            !self.last_look.as_ref().is_some_and(has_key)
        };
        let since = self.status.unattended.take().map(|(_, since)| since).filter(is_untouched);
        let held = hold.filter(needs_person).map(|hold| (hold, since.unwrap_or(cx.store.stamp())));
        self.status.unattended.replace(held);
    }

    /// Drops what is known of another process, and of messages that have ended.
    fn forget_the_past(&mut self, session: Option<&Session>) {
        let process = session.map(Session::process);
        if std::mem::replace(&mut self.process, process) != process {
            (self.deliveries, self.last_written, self.last_look) = Default::default();
            self.status.failure.take();
        }
        self.cx.store.queue(&self.target, |queue| {
            self.deliveries.retain(|number, _| {
                let is_superseded = |message: &Rc<Message>| {
                    message.phase().is_unconfirmed()
                        && self.last_written.is_some_and(|last| last != *number)
                };
                queue.get(*number).is_some_and(|message| !is_superseded(message))
            });
            if queue.pending_here().next().is_none() {
                self.status.failure.take();
            }
            if !self.deliveries.values().any(|delivery| delivery.attempt.is_alone) {
                self.status.is_left_in_input.set(false);
            }
        });
    }

    /// The last message that was written here, if it is unconfirmed. The screen says nothing of others.
    fn last_unconfirmed(&self, session: &Session) -> Option<Rc<Message>> {
        self.cx.store.queue(&self.target, |queue| {
            let written = queue.unconfirmed().filter(|it| it.was_written_to(session.process()));
            let last = written.max_by_key(|it| (it.claimed().run, it.claimed().monotonic_ms));
            last.filter(|it| self.last_written.is_none_or(|number| number == it.number)).cloned()
        })
    }

    async fn look(&mut self, session: &Rc<Session>) -> Rc<Look> {
        let asked_at = self.cx.runtime.now();
        let look = self.cx.sessions.look(session).await;
        Rc::clone(self.last_look.insert(look.unwrap_or_else(|| Look::unanswered(asked_at).into())))
    }

    async fn recent_or_new_look(&mut self, session: &Rc<Session>) -> Rc<Look> {
        let is_used =
            |look: &Rc<Look>| self.last_look.as_ref().is_some_and(|it| Rc::ptr_eq(it, look));
        match session.recent_look(LOOK_REUSE_MS, self.cx.runtime.now()) {
            Some(look) if !is_used(&look) => Rc::clone(self.last_look.insert(look)),
            _ => self.look(session).await,
        }
    }

    fn delivery(&mut self, message: &Message) -> &mut Delivery {
        let new = || Delivery { attempt: Attempt::new(message, self.cx.runtime.now()), text: None };
        self.deliveries.entry(message.number).or_insert_with(new)
    }

    /// Makes a message's text, unless that is done. Until it is pasted, a new profile counts.
    async fn compose(&mut self, session: &Session, message: &Message) -> Result<(), Problem> {
        let cx = Rc::clone(&self.cx);
        let Some(profile) = cx.sessions.profile_of(session) else { return Ok(()) };
        let is_unwritten = matches!(message.phase(), Phase::Queued | Phase::Pasting);
        let text = &mut self.delivery(message).text;
        text.take_if(|(_, used)| is_unwritten && !Rc::ptr_eq(used, &profile));
        if text.is_none() {
            let body = cx.store.body(message).await?;
            *text = Some((message.text(&cx.store.id_of(message), &body, &profile).into(), profile));
        }
        let text = text.as_ref().map(|(text, _)| Rc::clone(text));
        self.status.text.replace(text);
        Ok(())
    }

    /// Performs the step that a look calls for. Returns when to look again, unless the message rests.
    async fn step(&mut self, session: &Session, number: u64, look: &Rc<Look>) -> Option<u64> {
        let cx = Rc::clone(&self.cx);
        // A hook, an answer or the operator may have changed it during the look.
        let message = cx.store.open_message(&self.target, number).filter(|_| !session.has_ended());
        let Some(message) = message else { return Some(0) };
        let Delivery { attempt, text } = self.delivery(&message);
        let text = text.as_ref().map(|(text, _)| Rc::clone(text));
        let facts = Facts {
            look,
            conditions: Conditions::of(&cx, session, look),
            message_id: &cx.store.id_of(&message),
            text: text.as_deref(),
            age_ms: cx.store.age_ms(message.updated()),
            claim_age_ms: cx.store.age_ms(message.claimed()),
            awaits_turn: message.phase() == Phase::Submitted,
            prompted_at: session.prompted_at(),
            activity_window_ms: cx.limits.get().activity_window_seconds * 1000,
            has_channel: cx.providers.performs("submit")
                && !cx.providers.performs("hand-over")
                && look.view().is_some_and(|view| view.channel_open),
            is_offered: session
                .turns()
                .turns()
                .any(|turn| !turn.has_run() && turn.messages.contains(&number)),
        };
        let (step, is_alone) = (attempt.next(&message, &facts), attempt.is_alone);
        if message.phase().is_unconfirmed() {
            self.status.is_left_in_input.set(is_alone);
        }
        let event = match step {
            Step::Rest => return None,
            Step::Wait(ms) => return Some(ms),
            Step::Claim => return Some(self.claim(session, &message).await),
            Step::Write(write) => self.write(session, &message, write, &facts).await,
            Step::Record(event) => Some(event),
        };
        if event == Some(Event::Taken(Proof::InTranscript)) && facts.awaits_turn {
            session.expect_turn(cx.runtime.now());
        }
        if let Some(event) = event {
            cx.record(&self.target, number, &event).await;
        }
        Some(0)
    }

    async fn claim(&mut self, session: &Session, message: &Message) -> u64 {
        let claimed = async {
            self.compose(session, message).await?;
            self.cx.apply(&self.target, message.number, &Event::Claimed(session.process())).await
        };
        let Err(problem) = claimed.await else { return 0 };
        self.status.fail(&problem.reason);
        STORE_RETRY_MS
    }

    async fn write(
        &mut self,
        session: &Session,
        message: &Message,
        write: Write,
        facts: &Facts<'_>,
    ) -> Option<Event> {
        let order = WriteOrder {
            binding: session.binding().as_ref().clone(),
            text: facts.text.filter(|_| write != Write::Enter).unwrap_or_default().to_owned(),
            stamp: facts.look.view().map(|view| view.stamp.clone()).unwrap_or_default(),
            steer: message.mode == Mode::Steer,
            within_ms: BEGIN_WITHIN_MS,
        };
        let action = match write {
            Write::Paste => Action::Paste(order),
            Write::Enter => Action::Enter(order),
            Write::Submit | Write::HandOver => Action::Submit(order),
        };
        let outcome = match action {
            Action::Submit(WriteOrder { binding, text, steer, .. }) if write == Write::HandOver => {
                let conversation = session.turns().conversation().map(str::to_owned);
                let handover = Handover { binding, text, conversation, steer };
                match self.cx.runtime.hand_over(handover, WRITE_TIMEOUT_MS).await {
                    Ok(outcome) => outcome,
                    Err(Refusal(cause)) => return Some(Event::Refused(cause)),
                }
            }
            action => self.cx.runtime.perform_within(action, WRITE_TIMEOUT_MS).await,
        };
        session.outdate();
        match &outcome {
            Outcome::Failed(_) if write == Write::HandOver => {
                session.channel_failed(self.cx.runtime.now())
            }
            Outcome::Gone => self.cx.sessions.end(session),
            Outcome::Stale => {}
            Outcome::Failed(cause) => self.status.fail(cause),
            _ => {
                self.status.failure.take();
                self.last_written = Some(message.number);
                session.turns_mut().written_to();
            }
        }
        let (now, allowed_by) = (self.cx.runtime.now(), (facts.look, facts.conditions.liveness));
        self.delivery(message).attempt.wrote(write, allowed_by, outcome, now)
    }
}
