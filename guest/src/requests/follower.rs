//! One task for each agent with open requests or turns that are not stored yet. It keeps
//! the agent in view, and brings the store up to date whenever anything changes.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::bring_up_to_date;
use crate::context::Context;
use crate::presence::Session;
use crate::runtime::Notify;
use crate::store::STORE_RETRY_MS;
use crate::wit::Address;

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
