//! The loop breaker (G8).
//!
//! Whatever an agent sends counts as caused by the messages that it has had, so `send` and `reply`
//! deepen a chain alike. Only a person's input or a long rest ends the chain. Nothing here asks for
//! a look: it learns from those that are made anyway, and takes an agent that was not seen for busy.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::delivery::Message;
use crate::presence::{Look, Session};
use crate::store::records::{self, StoredAddress};
use crate::store::{Batch, Stamp, keys};
use crate::wit::{Address, Liveness};

/// A turn that starts after this long a rest was not caused by a message.
const UNPROMPTED_MS: u64 = 5_000;
/// How long our own text may linger on a screen.
const LINGER_MS: u64 = 1_000;

/// How deep in a chain of messages an agent stands.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Chain {
    #[serde(with = "StoredAddress")]
    pub agent: Address,
    pub depth: u32,
    /// When it last got a message.
    reached: Stamp,
    /// When it was last known not to be idle.
    busy: Stamp,
    /// It has been known to be idle since.
    #[serde(skip)]
    rested: bool,
}

#[derive(Default)]
pub struct Chains(RefCell<FxHashMap<Address, Chain>>);

impl Chains {
    pub fn get(&self, agent: &Address) -> Option<Chain> {
        self.0.borrow().get(agent).cloned()
    }

    pub fn remove(&self, agent: &Address) {
        self.0.borrow_mut().remove(agent);
    }

    pub fn set(&self, chain: Chain) {
        self.0.borrow_mut().insert(chain.agent.clone(), chain);
    }
}

fn live(cx: &Context, agent: &Address) -> Option<Chain> {
    let has_lapsed = |chain: &Chain| {
        let can_be_seen = |session: Rc<Session>| cx.sessions.profile_of(&session).is_some();
        cx.store.age_ms(chain.busy) >= cx.limits.get().chain_idle_seconds * 1000
            && (chain.rested || !cx.sessions.running(agent).is_some_and(can_be_seen))
    };
    cx.chains.0.borrow().get(agent).filter(|chain| !has_lapsed(chain)).cloned()
}

pub fn depth(cx: &Context, agent: &Address) -> u32 {
    live(cx, agent).map_or(0, |chain| chain.depth)
}

/// The target's chain once it has this message. The operator's message is a person's input.
pub fn after(cx: &Context, message: &Message) -> Chain {
    let before = if message.by_operator { 0 } else { depth(cx, &message.target) };
    let (agent, now) = (message.target.clone(), cx.store.stamp());
    Chain {
        agent,
        depth: before.max(message.chain_depth()),
        reached: now,
        busy: now,
        rested: false,
    }
}

/// A hook shows that the agent was busy until now. It never ends a chain: an agent could forge one.
pub fn follow_hook(cx: &Context, agent: &Address, liveness: Liveness) {
    if let Some(chain) = live(cx, agent) {
        cx.chains.set(Chain {
            busy: cx.store.stamp(),
            rested: liveness == Liveness::Idle,
            ..chain
        });
    }
}

/// Ends an agent's chain if a look shows a person's hand, and keeps it alive while it is busy.
pub fn follow_look(cx: &Rc<Context>, session: &Session, before: Option<&Look>, look: &Look) {
    let agent = session.agent();
    let (Some(view), Some(chain)) = (look.view(), live(cx, agent)) else { return };
    let since_message =
        cx.store.age_ms(chain.reached).saturating_sub(cx.runtime.since(look.asked_at));
    let (shown, changes) = (look.reading().map(|reading| reading.liveness), session.changes());

    let pressed_key = view.last_key_ms_ago.is_some_and(|ago| ago < since_message);
    let could_be_ours = since_message < LINGER_MS
        || cx.store.queue(agent, |it| it.under_way().is_some() || it.unconfirmed().len() > 0);
    let began_draft = look.has_draft() && before.is_some_and(|before| !before.has_draft());
    let began_turn = shown == Some(Liveness::Working)
        && chain.rested
        && changes.current == Some(Liveness::Idle)
        && cx.runtime.since(changes.at).min(since_message) >= UNPROMPTED_MS;

    if pressed_key || (!could_be_ours && (began_draft || began_turn)) {
        end(cx, agent);
    } else if matches!(shown, Some(Liveness::Working | Liveness::Blocked)) {
        cx.chains.set(Chain { busy: cx.store.stamp(), rested: false, ..chain });
    } else if shown == Some(Liveness::Idle) && since_message >= LINGER_MS {
        cx.chains.set(Chain { rested: true, ..chain });
    }
}

fn end(cx: &Rc<Context>, agent: &Address) {
    cx.chains.remove(agent);
    let (task_cx, agent) = (Rc::clone(cx), agent.clone());
    cx.runtime.spawn(async move {
        let (cx, lock) = (&task_cx, task_cx.store.lock().await);
        if !cx.chains.0.borrow().contains_key(&agent) {
            let others = vec![records::delete(keys::of_agent(keys::CHAINS, &agent))];
            // If this fails, a restart brings the chain back, which errs on the safe side.
            cx.commit(&lock, Batch { others, ..Batch::default() }, None).await.ok();
        }
    });
}
