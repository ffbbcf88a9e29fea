//! Moves the sessions and the open messages of a name, in the store and in memory.

use std::rc::Rc;

use super::Move;
use crate::context::Context;
use crate::delivery::{Event, Message, Phase};
use crate::history::{Fact, History, Record};
use crate::requests::{Ended, Followers};
use crate::runtime::Guard;
use crate::scope::OPERATOR;
use crate::store::records::{self, Bound};
use crate::store::{Batch, keys};
use crate::wit::{Address, Binding, Change, Ending, Problem};

pub struct Outcome {
    pub moved: u64,
    pub cleared: Vec<Rc<Message>>,
}

pub async fn move_live(cx: &Rc<Context>, lock: &Guard, moving: &Move) -> Result<Outcome, Problem> {
    let mut batch = Batch::default();
    let mut messages = cx.store.in_memory();
    messages.retain(|it| [&it.sender, &it.target].iter().any(|it| moving.apply(it).is_some()));
    for message in &messages {
        let message =
            if moving.is_removal { closed(cx, moving, message) } else { Message::clone(message) };
        moving.add(cx, message, &mut batch).await?;
    }
    let changes = messages.iter().zip(&batch.messages);
    let cleared =
        changes.filter(|(before, it)| before.phase().is_pending() && it.phase() == Phase::Cleared);
    let cleared = cleared.map(|(_, message)| Rc::new(message.clone())).collect();

    let mut sessions = Vec::new();
    for session in moving.sessions(cx) {
        let Some(agent) = moving.apply(session.agent()) else { continue };
        let key = |prefix| keys::of_agent(prefix, &agent);
        let old_keys = keys::OF_SESSION.map(|prefix| keys::of_agent(prefix, session.agent()));
        let stored = cx.store.fetch(old_keys.to_vec()).await?;
        batch.others.extend(old_keys.into_iter().map(records::delete));
        for prefix in [keys::SHARED, keys::TURNS] {
            let value =
                stored.iter().find(|it| it.key.starts_with(prefix)).map(|it| it.value.clone());
            batch.others.push(Change { key: key(prefix), value });
        }
        let binding = Binding { agent: agent.clone(), ..Binding::clone(&session.binding()) };
        batch.others.push(records::put(key(keys::BINDINGS), &Bound(binding)));
        let life = History::add_news(cx, &session, &mut batch);
        batch.others.push(records::put(key(keys::LIVES), &life));
        let mut chain = cx.chains.get(session.agent());
        if let Some(chain) = &mut chain {
            chain.agent = agent.clone();
            batch.others.push(records::put(key(keys::CHAINS), chain));
        }
        sessions.push((session, agent, life, chain));
    }
    batch.events.extend(event(cx, moving));
    cx.commit(lock, batch, None).await?;

    for message in &messages {
        if moving.apply(&message.target).is_some() {
            cx.store.forget(lock, &message.target);
            cx.couriers.wake(&message.target);
            Followers::wake(cx, &message.target);
        }
        if moving.apply(&message.sender).is_some() {
            cx.waiters.forget(message);
        }
    }
    for (session, agent, life, chain) in sessions {
        cx.history.take(session.agent());
        cx.history.set(&agent, life);
        cx.chains.remove(session.agent());
        chain.into_iter().for_each(|chain| cx.chains.set(chain));
        cx.sessions.rename(&session, agent.clone());
        Followers::wake(cx, &agent);
    }
    cx.journal.forget();
    Ok(Outcome { moved: messages.len() as u64, cleared })
}

/// A message of a goal that is removed: it waits no longer, and no asker there is owed an ending.
fn closed(cx: &Context, moving: &Move, message: &Message) -> Message {
    let now = cx.store.stamp();
    let ended = [Event::Cleared, Event::Dismissed].iter().find_map(|it| message.after(it, now));
    let ended = ended.filter(|_| message.target.goal == moving.goal);
    let mut message = ended.unwrap_or_else(|| message.clone());
    if let Some(request) = message.request.as_mut().filter(|_| message.sender.goal == moving.goal) {
        request.end(Ended::new(Ending::Dropped, "goal_removed", now));
        request.is_told = true;
    }
    message
}

fn event(cx: &Context, moving: &Move) -> Option<Record> {
    let name = moving.agent.clone().unwrap_or(OPERATOR.into());
    let agent = moving.apply(&Address { goal: moving.goal.clone(), agent: name })?;
    let former = moving.agent.as_ref().unwrap_or(&moving.goal).clone();
    let fact = Fact::Renamed { former, of_goal: moving.agent.is_none() };
    (!moving.is_removal).then(|| Record { at: cx.store.stamp(), agent, fact })
}
