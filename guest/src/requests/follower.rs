//! One task for each agent with open requests or turns that are not stored yet.
//!
//! A turn's end, the endings that it brings and their notices are one commit, so a crash can
//! neither lose an ending nor tell it twice.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::ending::{self, Decision, Facts, Taker};
use super::waiters::BETWEEN_CALLS_MS;
use super::{Stuck, notice};
use crate::context::Context;
use crate::delivery::{Event, Message, Phase, Proof};
use crate::presence::Session;
use crate::runtime::{Guard, Notify};
use crate::store::{Batch, MESSAGES_PER_COMMIT, STORE_RETRY_MS, keys, records};
use crate::turns::{Start, Turn};
use crate::wit::{Address, Liveness, Problem, TurnEnding};

/// A screen may show a prompt this long before its hook reports it.
const LATE_REPORT_MS: u64 = 5_000;

/// The followers that are running, and what wakes each.
#[derive(Default)]
pub struct Followers(RefCell<BTreeMap<Address, Rc<Notify>>>);

impl Followers {
    /// Wakes an agent's follower, or starts one if there is anything to follow.
    pub fn wake(cx: &Rc<Context>, agent: &Address) {
        let mut followers = cx.followers.0.borrow_mut();
        match followers.get(agent) {
            Some(woken) => woken.notify(),
            None if has_work(cx, agent) => {
                let woken = Rc::<Notify>::default();
                followers.insert(agent.clone(), Rc::clone(&woken));
                cx.runtime.spawn(follow(Rc::clone(cx), agent.clone(), woken));
            }
            None => {}
        }
    }
}

fn has_work(cx: &Context, agent: &Address) -> bool {
    let has_news = |session: Rc<Session>| !session.turns().is_stored() || is_disputed(&session);
    cx.store.requests(agent, |requests| !requests.is_empty())
        || cx.sessions.latest(agent).is_some_and(has_news)
}

fn is_disputed(session: &Session) -> bool {
    let is_seen = session.last_look().is_some_and(|look| look.known_reading().is_some());
    !session.has_ended() && is_seen && session.turns().is_disputed()
}

async fn follow(cx: Rc<Context>, agent: Address, woken: Rc<Notify>) {
    let mut watch = None;
    loop {
        let news = woken.listen();
        let wait_ms = bring_up_to_date(&cx, &agent).await.unwrap_or(Some(STORE_RETRY_MS));
        if !has_work(&cx, &agent) {
            break;
        }
        // A queued request needs no looks of ours: its courier looks.
        let is_awaited =
            cx.store.requests(&agent, |requests| requests.begun().any(|it| !it.has_ended()));
        let session = cx.sessions.running(&agent).filter(|it| is_awaited || is_disputed(it));
        watch.take_if(|(watched, _)| session.as_ref().is_none_or(|it| !Rc::ptr_eq(it, watched)));
        watch = watch
            .or_else(|| session.map(|session| (Rc::clone(&session), cx.sessions.watch(&session))));
        match wait_ms {
            Some(wait_ms) => drop(cx.runtime.before(cx.runtime.after(wait_ms), news).await),
            None => drop(news.await),
        }
    }
    cx.followers.0.borrow_mut().remove(&agent);
}

/// Stores what has become known of an agent's turns and requests. Returns when to do so again,
/// unless something happens first.
pub async fn bring_up_to_date(cx: &Rc<Context>, agent: &Address) -> Result<Option<u64>, Problem> {
    let lock = cx.store.lock().await;
    let session = cx.sessions.latest(agent);
    let mut update = Update {
        cx,
        session: session.as_deref(),
        changed: BTreeMap::new(),
        batch: Batch::default(),
        next_number: cx.store.next_number(&lock),
        wait_ms: None,
    };
    let revision = update.add_turns().await?;
    let requests: Vec<_> =
        cx.store.requests(agent, |requests| requests.to_follow().cloned().collect());
    for request in requests {
        if update.changed.len() >= MESSAGES_PER_COMMIT {
            update.again_in(0);
            break;
        }
        update.add_request(&request).await?;
    }
    let wait_ms = update.commit(&lock).await?;
    session.zip(revision).inspect(|(session, revision)| session.turns_mut().set_stored(*revision));
    Ok(wait_ms)
}

/// One commit in the making.
struct Update<'a> {
    cx: &'a Rc<Context>,
    session: Option<&'a Session>,
    changed: BTreeMap<u64, Message>,
    batch: Batch,
    next_number: u64,
    wait_ms: Option<u64>,
}

impl Update<'_> {
    fn again_in(&mut self, wait_ms: u64) {
        self.wait_ms = Some(self.wait_ms.map_or(wait_ms, |other| other.min(wait_ms)));
    }

    /// Applies an event to a message, if its phase allows that.
    fn apply(&mut self, message: &Message, event: &Event) {
        let current = self.changed.get(&message.number).unwrap_or(message);
        self.changed.extend(current.after(event, self.cx.store.stamp()).map(|it| (it.number, it)));
    }

    /// Adds the turns that have changed, and what they prove. Returns the revision of their record.
    async fn add_turns(&mut self) -> Result<Option<u64>, Problem> {
        let cx = self.cx;
        let Some(session) = self.session.filter(|it| !it.turns().is_stored()) else {
            return Ok(None);
        };
        let (agent, keeps_text) = (session.agent(), cx.limits.get().transcript_seconds > 0);
        let (revision, record, turns) = {
            let record = session.turns();
            (
                record.revision(),
                record.to_store(keeps_text),
                record.changed().cloned().collect::<Vec<_>>(),
            )
        };
        let is_reported = |turn: &&Turn| turn.start != Start::Signalled;
        let (key, process) = (keys::of_agent(keys::TURNS, agent), session.process());
        match record.filter(|_| !session.has_ended()) {
            Some(record) => {
                self.batch.others.push(records::put(key, &((process.pid, process.started), record)))
            }
            None if turns.iter().any(|turn| is_reported(&turn)) => {
                self.batch.others.push(records::delete(key))
            }
            None => {}
        }
        let ended =
            turns.iter().filter(is_reported).filter(|turn| keeps_text && turn.end.is_some());
        self.batch.others.extend(ended.map(|turn| records::put(keys::of_turn(agent, turn), turn)));

        for turn in &turns {
            let is_declined = turn.ending() == Some(TurnEnding::Declined);
            for number in turn.messages.iter().filter(|_| is_declined || turn.has_run()) {
                let (message, event) = match is_declined {
                    true => (cx.store.message(*number).await?, Event::Declined),
                    false => (cx.store.open_message(agent, *number), Event::Taken(Proof::Hook)),
                };
                // A person may send a prompt again, and have it declined, long after it first ran.
                let is_ours = |it: &Rc<Message>| {
                    let ran_before = it.phase() == Phase::Active
                        && cx.store.age_ms(it.updated())
                            > cx.store.age_ms(turn.started).saturating_add(LATE_REPORT_MS);
                    it.target == *agent && it.was_written_to(process) && !ran_before
                };
                message.filter(is_ours).inspect(|message| self.apply(message, &event));
            }
        }
        Ok(Some(revision))
    }

    async fn add_request(&mut self, stored: &Message) -> Result<(), Problem> {
        let cx = self.cx;
        let mut message = self.changed.get(&stored.number).unwrap_or(stored).clone();
        let Some(mut request) = message.request.clone() else { return Ok(()) };
        let (mut text, mut has_changed) = (None, false);
        if request.ended().is_none() {
            match self.decide(&message) {
                Decision::Open(wait_ms) => wait_ms.into_iter().for_each(|ms| self.again_in(ms)),
                Decision::Ends(ended, last_words) => {
                    has_changed = request.end(ended);
                    text = last_words.map(|it| it.text);
                    let key = keys::numbered(keys::ANSWERS, message.number);
                    self.batch.others.extend(text.as_ref().map(|text| records::put(key, text)));
                }
            }
        }

        let told = request.stuck.map(|(stuck, _)| stuck);
        let stuck = notice::stuck_at(cx, &message).filter(|_| request.ended().is_none());
        // After a restart, a dialog is not over merely because nobody has looked yet.
        let is_seen =
            self.session.is_none_or(|it| it.has_ended() || it.changes().current.is_some());
        if told.is_some() && stuck.is_none() && (is_seen || told != Some(Stuck::Dialog)) {
            (request.stuck, has_changed) = (None, true);
        }
        let is_stale = has_changed && request.stuck.is_none();
        if let Some(number) = request.notice.take_if(|_| is_stale) {
            let outdated = cx.store.open_message(&message.sender, number);
            outdated.inspect(|notice| self.apply(notice, &Event::Outdated));
        }

        let news = match stuck {
            Some((stuck, wait_ms)) => (told != Some(stuck)).then_some((Some(stuck), wait_ms)),
            None => request.ended().map(|_| (None, 0)),
        };
        if let Some((stuck, wait_ms)) = news {
            let reconnects_ms = BETWEEN_CALLS_MS.saturating_sub(cx.store.open_for_ms());
            let reconnects_ms =
                if message.accepted.run == cx.store.stamp().run { 0 } else { reconnects_ms };
            let waits_ms =
                cx.waiters.waits_ms(&message, cx.runtime.now()).map(|ms| ms.max(reconnects_ms));
            match (wait_ms, waits_ms) {
                (0, Some(0)) => {
                    let ended = request.ended();
                    if text.is_none() && ended.is_some_and(|ended| ended.has_text) {
                        text = Some(cx.store.final_text(&message).await?);
                    }
                    (request.is_told, has_changed) = (ended.is_some(), true);
                    request.stuck = stuck.map(|stuck| (stuck, cx.store.stamp()));
                    message.request = Some(request.clone());
                    request.notice = Some(self.add_notice(&message, stuck, text.as_deref()));
                }
                (0, waits_ms) => {
                    cx.waiters.changed(message.number);
                    waits_ms.into_iter().for_each(|ms| self.again_in(ms));
                }
                _ => self.again_in(wait_ms),
            }
        }
        if has_changed {
            message.request = Some(request);
            self.changed.insert(message.number, message);
        }
        Ok(())
    }

    fn add_notice(&mut self, request: &Message, stuck: Option<Stuck>, text: Option<&str>) -> u64 {
        let (cx, number) = (self.cx, self.next_number);
        self.next_number += 1;
        let body = notice::body(cx, request, stuck, text);
        let notice =
            Message::notice(request, cx.store.id_of(request), body, number, cx.store.stamp());
        self.batch.others.extend(keys::in_logs(&notice).map(records::mark));
        self.changed.insert(number, notice);
        number
    }

    fn decide(&self, message: &Message) -> Decision {
        let cx = self.cx;
        let session = self.session.filter(|session| Some(session.process()) == message.taker());
        let turns = session.map(Session::turns);
        let age_ms = cx.store.age_ms(message.updated());
        let taker = match (message.taker(), session.zip(turns.as_deref())) {
            (_, Some((session, turns))) if !session.has_ended() => {
                let (changes, look) = (session.changes(), session.last_look());
                let liveness = look.as_ref().map(|look| session.judge(look).liveness);
                // Counted up to the last look, since only looks show that it has stayed idle.
                let idle_ms = look
                    .filter(|_| matches!(liveness, Some(Liveness::Idle | Liveness::Done)))
                    .map(|look| {
                        cx.runtime
                            .since(changes.at)
                            .min(age_ms)
                            .saturating_sub(cx.runtime.since(look.asked_at))
                    });
                let is_busy = matches!(liveness, Some(Liveness::Working | Liveness::Blocked));
                Taker::Running { turns, idle_ms, is_busy }
            }
            (Some(process), _) => {
                let (for_ms, status) = cx.sessions.exit_of(process);
                Taker::Gone { for_ms, status }
            }
            (None, _) => Taker::Nobody,
        };
        let left_ms = (cx.limits.get().expiry_seconds * 1000).saturating_sub(age_ms);
        ending::decide(
            message,
            &Facts { now: cx.store.stamp(), taker, last_turns: turns.as_deref(), left_ms },
        )
    }

    async fn commit(mut self, lock: &Guard) -> Result<Option<u64>, Problem> {
        self.batch.messages = self.changed.into_values().collect();
        if !self.batch.messages.is_empty() || !self.batch.others.is_empty() {
            self.cx.commit(lock, self.batch, None).await?;
        }
        Ok(self.wait_ms)
    }
}
