//! Stores what has become known of one agent's turns and requests.
//!
//! A turn's end, the endings that it brings and their notices are one commit, so a crash can
//! neither lose an ending nor tell it twice.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::ending::{self, Decision, Facts, Taker};
use super::{BETWEEN_CALLS_MS, Request, Stuck, notice};
use crate::context::Context;
use crate::delivery::{Event, Message, Phase, Proof};
use crate::history::History;
use crate::presence::Session;
use crate::runtime::Guard;
use crate::store::{Batch, MESSAGES_PER_COMMIT, keys, records};
use crate::turns::{Start, Turn};
use crate::wit::{Address, Liveness, Problem, Process, TurnEnding};

/// A screen may show a prompt this long before its hook reports it.
const LATE_REPORT_MS: u64 = 5_000;

/// Returns when to do so again, unless something happens first.
pub async fn bring_up_to_date(cx: &Rc<Context>, agent: &Address) -> Result<Option<u64>, Problem> {
    let lock = cx.store.lock().await;
    let session = cx.sessions.latest(agent);
    // An exit comes before the endings that it brings.
    if let Some(ended) = session.as_ref().filter(|session| session.has_ended()) {
        History::store_news(cx, &lock, ended).await?;
    }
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
        let Some(session) = self.session.filter(|it| !it.turns().is_stored()) else {
            return Ok(None);
        };
        let (agent, keeps_text) = (session.agent(), self.cx.limits.get().transcript_seconds > 0);
        let (revision, record) = (session.turns().revision(), session.turns().to_store(keeps_text));
        let turns: Vec<_> = session.turns().changed().cloned().collect();

        // A host that only signals has not asked for turns to be stored.
        let reported = || turns.iter().filter(|turn| turn.start != Start::Signalled);
        let (key, Process { pid, started }) =
            (keys::of_agent(keys::TURNS, agent), session.process());
        self.batch.others.extend(match record.filter(|_| !session.has_ended()) {
            Some(record) => Some(records::put(key, &((pid, started), record))),
            None => reported().next().map(|_| records::delete(key)),
        });
        let ended = reported().filter(|turn| keeps_text && turn.end.is_some());
        self.batch.others.extend(ended.map(|turn| records::put(keys::of_turn(agent, turn), turn)));
        for turn in &turns {
            self.add_proofs(session, turn).await?;
        }
        Ok(Some(revision))
    }

    /// A turn confirms the messages in its prompts or, if it was declined, stalls them.
    async fn add_proofs(&mut self, session: &Session, turn: &Turn) -> Result<(), Problem> {
        let (store, is_declined) = (&self.cx.store, turn.ending() == Some(TurnEnding::Declined));
        // A person may send a prompt again, and have it declined, long after it first ran.
        let ran_before = |it: &Message| {
            let earlier_by_ms =
                store.age_ms(it.updated()).saturating_sub(store.age_ms(turn.started));
            it.phase() == Phase::Active && earlier_by_ms > LATE_REPORT_MS
        };
        let is_meant = |it: &Rc<Message>| {
            it.target == *session.agent() && it.was_written_to(session.process()) && !ran_before(it)
        };
        for number in turn.messages.iter().filter(|_| is_declined || turn.has_run()) {
            let (message, event) = match is_declined {
                true => (store.message(*number).await?, Event::Declined),
                false => (store.open_message(session.agent(), *number), Event::Taken(Proof::Hook)),
            };
            message.filter(is_meant).inspect(|message| self.apply(message, &event));
        }
        Ok(())
    }

    async fn add_request(&mut self, stored: &Message) -> Result<(), Problem> {
        let mut message = self.changed.get(&stored.number).unwrap_or(stored).clone();
        let (has_just_ended, text) = self.end_if_due(&mut message);
        let stuck = notice::stuck_at(self.cx, &message).filter(|_| !message.has_ended());
        let Some(mut request) = message.request.clone() else { return Ok(()) };

        let told = request.stuck.map(|(stuck, _)| stuck);
        // After a restart, a dialog is not over merely because nobody has looked yet.
        let is_unseen =
            self.session.is_some_and(|it| !it.has_ended() && it.changes().current.is_none());
        let is_freed =
            stuck.is_none() && told.is_some_and(|told| !(told == Stuck::Dialog && is_unseen));
        let mut has_changed = has_just_ended || is_freed;
        if has_changed {
            request.stuck = None;
            let notice = request
                .notice
                .take()
                .and_then(|it| self.cx.store.open_message(&message.sender, it));
            notice.inspect(|notice| self.apply(notice, &Event::Outdated));
        }

        let news_in_ms = match stuck {
            Some((stuck, wait_ms)) => (told != Some(stuck)).then_some(wait_ms),
            None if request.ended().is_some() => Some(0),
            None => None,
        };
        match news_in_ms {
            Some(0) if message.inbound.is_some() || self.needs_notice(&message) => {
                let stuck = stuck.map(|(stuck, _)| stuck);
                // Another node's asker is told by that node.
                if message.inbound.is_none() {
                    request.notice = Some(self.add_notice(&message, stuck, text).await?);
                }
                request.stuck = stuck.map(|stuck| (stuck, self.cx.store.stamp()));
                (request.is_told, has_changed) = (message.has_ended(), true);
            }
            Some(0) | None => {}
            Some(wait_ms) => self.again_in(wait_ms),
        }
        if has_changed {
            message.request = Some(request);
            self.changed.insert(message.number, message);
        }
        Ok(())
    }

    /// Says whether the request has ended just now, and with which final text.
    fn end_if_due(&mut self, message: &mut Message) -> (bool, Option<String>) {
        match (!message.has_ended()).then(|| self.decide(message)) {
            Some(Decision::Ends(ended, text)) => {
                let (key, text) =
                    (keys::numbered(keys::ANSWERS, message.number), text.map(|it| it.text));
                self.batch.others.extend(text.as_ref().map(|text| records::put(key, text)));
                (message.request.as_mut().is_some_and(|request| request.end(ended)), text)
            }
            Some(Decision::Open(Some(wait_ms))) => {
                self.again_in(wait_ms);
                (false, None)
            }
            _ => (false, None),
        }
    }

    /// Whether news must go to the asker as a message. If it is waiting, its call is woken instead.
    fn needs_notice(&mut self, request: &Message) -> bool {
        let cx = self.cx;
        // Whoever waited for it before a restart is about to call again.
        let is_from_before = request.accepted.run != cx.store.stamp().run;
        let reconnects_ms = if is_from_before {
            BETWEEN_CALLS_MS.saturating_sub(cx.store.open_for_ms())
        } else {
            0
        };
        match cx.waiters.waits_ms(request, cx.runtime.now()).map(|ms| ms.max(reconnects_ms)) {
            Some(0) => return true,
            Some(waits_ms) => self.again_in(waits_ms),
            None => cx.waiters.changed(request.number),
        }
        false
    }

    /// Returns its number. A final text that is not given is read from the store.
    async fn add_notice(
        &mut self,
        request: &Message,
        stuck: Option<Stuck>,
        text: Option<String>,
    ) -> Result<u64, Problem> {
        let (cx, number) = (self.cx, self.next_number);
        let has_text =
            request.request.as_ref().and_then(Request::ended).is_some_and(|it| it.has_text);
        let text = match text {
            None if has_text => Some(cx.store.final_text(request).await?),
            text => text,
        };
        let body = notice::body(cx, request, stuck, text.as_deref());
        let notice =
            Message::notice(request, cx.store.id_of(request), body, number, cx.store.stamp());
        self.batch.others.extend(keys::in_logs(&notice).map(records::mark));
        self.changed.insert(number, notice);
        self.next_number += 1;
        Ok(number)
    }

    fn decide(&self, message: &Message) -> Decision {
        let cx = self.cx;
        // The node that has it says how it ends.
        if message.away().is_some() && !matches!(message.phase(), Phase::Cleared | Phase::Expired) {
            return Decision::Open(None);
        }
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
