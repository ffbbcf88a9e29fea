//! Records each start, dialog and exit once (H1). It polls nobody, and learns from the looks that are made.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::{Exit, Fact, Life, Record, question};
use crate::context::Context;
use crate::presence::{STATUS_MS, Session};
use crate::redact::plain;
use crate::runtime::{Guard, Notify};
use crate::store::{Batch, STORE_RETRY_MS, keys, records};
use crate::wit::{Address, Binding, Liveness, Problem};

/// How long an agent may take to draw a dialog that it has reported.
const DRAWING_MS: u64 = 300;

#[derive(Default)]
pub struct History {
    /// What is stored of each agent's latest process.
    lives: RefCell<BTreeMap<Address, Life>>,
    /// The agents whose news a task is about to store.
    recording: RefCell<BTreeSet<Address>>,
    /// Notified after each commit that has events.
    pub appended: Notify,
}

impl History {
    pub fn set(&self, agent: &Address, life: Life) {
        self.lives.borrow_mut().insert(agent.clone(), life);
    }

    pub fn take(&self, agent: &Address) -> Option<Life> {
        self.lives.borrow_mut().remove(agent)
    }

    pub fn stored(&self, session: &Session) -> Life {
        let own = self.lives.borrow().get(session.agent()).cloned();
        own.filter(|life| life.is_of(session.process())).unwrap_or(Life::of(session.process()))
    }

    /// The agents whose latest process crashed, in one goal or in all.
    pub fn crashed(&self, goal: Option<&str>) -> Vec<Address> {
        let first = Address { goal: goal.unwrap_or_default().to_owned(), agent: String::new() };
        let lives = self.lives.borrow();
        let of_goal =
            lives.range(first..).take_while(|(it, _)| goal.is_none_or(|id| it.goal == id));
        let crashed = of_goal.filter(|(_, life)| life.exit.is_some_and(|exit| exit.is_crash()));
        crashed.map(|(agent, _)| agent.clone()).collect()
    }

    /// A session's life as it is now, which the store may be behind.
    pub fn current(cx: &Context, session: &Session) -> Life {
        let (mut life, now_ms) = (cx.history.stored(session), cx.runtime.wall_ms());
        if session.has_ended() {
            let (for_ms, status) = cx.sessions.exit_of(session.process());
            let at_ms = now_ms.saturating_sub(i64::try_from(for_ms).unwrap_or_default());
            let exit = life.exit.unwrap_or(Exit { at_ms, status, was_stopped: life.is_stopping });
            life.exit = Some(Exit { status: exit.status.or(status), ..exit });
            life.blocked_ms = None;
            life.conversation =
                session.turns().last_conversation().map(str::to_owned).or(life.conversation);
            return life;
        }
        // After a restart, only a look shows that a process was wrongly taken for gone. A hook may be late.
        life.exit = life.exit.filter(|_| session.last_look().is_none_or(|it| it.view().is_none()));
        if let Some(state) = session.changes().current.filter(|_| life.exit.is_none()) {
            life.blocked_ms =
                life.blocked_ms.or(Some(now_ms)).filter(|_| state == Liveness::Blocked);
        }
        life
    }

    /// Adds to a batch what has not been recorded of a session. Returns its life after that commit.
    pub fn add_news(cx: &Context, session: &Session, batch: &mut Batch) -> Life {
        let (stored, life) = (cx.history.stored(session), Self::current(cx, session));
        let fact = match (stored.blocked_ms, life.blocked_ms) {
            _ if life.exit.is_some() => {
                life.exit.filter(|_| stored.exit.is_none()).map(Fact::Exited)
            }
            (None, Some(_)) => Some(Fact::Blocked { question: question(session) }),
            (Some(_), None) => Some(Fact::Unblocked),
            _ => None,
        };
        let (at, agent) = (cx.store.stamp(), session.agent());
        batch.events.extend(fact.map(|fact| Record { at, agent: agent.clone(), fact }));
        life
    }

    /// Adds to a batch that a process is bound, after the end of the one before. Returns its life.
    pub fn add_start(cx: &Context, binding: &Binding, batch: &mut Batch) -> Life {
        let mut life = Life::of(binding.process);
        if let Some(earlier) = cx.sessions.latest(&binding.agent) {
            let last = Self::add_news(cx, &earlier, batch);
            if earlier.process() == binding.process && !earlier.has_ended() {
                return last;
            }
            let is_alike =
                |it: &Binding| (&it.kind, &it.folder) == (&binding.kind, &binding.folder);
            life.conversation = last.conversation.filter(|_| is_alike(&earlier.binding()));
        }
        let (kind, folder) = (binding.kind.as_deref().map(plain), plain(&binding.folder));
        let (at, agent) = (cx.store.stamp(), binding.agent.clone());
        batch.events.push(Record { at, agent, fact: Fact::Started { kind, folder } });
        life.started_ms = Some(at.wall_ms);
        life
    }

    /// Stores a session's news, unless it has none or its exit status may yet come.
    pub async fn store_news(
        cx: &Rc<Context>,
        lock: &Guard,
        session: &Session,
    ) -> Result<(), Problem> {
        if has_news(cx, session) && status_due_ms(cx, session) == 0 {
            let mut batch = Batch::default();
            let mut life = Self::add_news(cx, session, &mut batch);
            batch.others.push(records::put(keys::of_agent(keys::LIVES, session.agent()), &life));
            cx.commit(lock, batch, None).await?;
            // A stop may have been announced during the commit.
            life.is_stopping = cx.history.stored(session).is_stopping;
            cx.history.set(session.agent(), life);
            cx.links.wake(&session.agent().goal);
        }
        Ok(())
    }

    /// Has a session's news stored, if it has any.
    pub fn note(cx: &Rc<Context>, session: &Session) {
        if has_news(cx, session)
            && cx.history.recording.borrow_mut().insert(session.agent().clone())
        {
            cx.runtime.spawn(record(Rc::clone(cx), session.agent().clone()));
        }
    }
}

fn has_news(cx: &Context, session: &Session) -> bool {
    History::current(cx, session) != cx.history.stored(session)
}

/// How much longer to wait for the exit status of a process that a look has found gone.
fn status_due_ms(cx: &Context, session: &Session) -> u64 {
    match cx.sessions.exit_of(session.process()) {
        (for_ms, None) if session.binding().keeper.is_some() => STATUS_MS.saturating_sub(for_ms),
        _ => 0,
    }
}

/// It has reported a dialog with no question, and its screen has yet to show one.
fn is_dialog_undrawn(cx: &Context, session: &Session) -> bool {
    let shown = session.last_look().and_then(|look| Some(look.reading()?.liveness));
    session.changes().current == Some(Liveness::Blocked)
        && cx.history.stored(session).blocked_ms.is_none()
        && shown != Some(Liveness::Blocked)
        && question(session).is_none()
}

async fn record(cx: Rc<Context>, agent: Address) {
    if let Some(session) = cx.sessions.running(&agent).filter(|it| is_dialog_undrawn(&cx, it)) {
        cx.runtime.sleep(DRAWING_MS).await;
        cx.sessions.look(&session).await;
    }
    loop {
        let lock = cx.store.lock().await;
        let Some(session) = cx.sessions.latest(&agent).filter(|it| has_news(&cx, it)) else {
            break;
        };
        let stored = History::store_news(&cx, &lock, &session).await;
        let pause_ms = stored.map_or(STORE_RETRY_MS, |()| status_due_ms(&cx, &session));
        drop(lock);
        cx.runtime.before(cx.runtime.after(pause_ms), session.changed.listen()).await;
    }
    cx.history.recording.borrow_mut().remove(&agent);
}
