//! The loop breaker (G8).
//!
//! Whatever an agent sends counts as caused by the messages that it has had, so `send` and `reply`
//! deepen a chain alike. Only a person's input or a long rest ends the chain; a hook never does.

use std::rc::Rc;

use super::Core;
use super::ledger::Batch;
use super::records::{self, Chain, Message};
use super::seat::{Seat, Sight};
use crate::wit::{Address, Liveness};

/// From this depth on, an agent is watched for a person's input though nothing waits for it.
const WATCHED_DEPTH: u32 = 3;
/// A turn that starts after this long a rest was not caused by a message.
const UNPROMPTED_MS: u64 = 5_000;
/// How long our own text may linger on a screen.
const LINGER_MS: u64 = 1_000;

impl Core {
    fn live_chain(&self, agent: &Address) -> Option<Chain> {
        let idle_ms = self.limits.get().chain_idle_seconds * 1000;
        self.chains.borrow().get(agent).filter(|chain| self.age_ms(chain.busy) < idle_ms).cloned()
    }

    pub fn chain_depth(&self, agent: &Address) -> u32 {
        self.live_chain(agent).map_or(0, |chain| chain.depth)
    }

    pub fn is_deep_in_chain(&self, agent: &Address) -> bool {
        self.chain_depth(agent) >= WATCHED_DEPTH
    }

    /// The target's chain once it has this message. The operator's message is a person's input.
    pub fn chain_after(&self, message: &Message) -> Chain {
        let before = if message.by_operator { 0 } else { self.chain_depth(&message.target) };
        let (agent, now) = (message.target.clone(), self.stamp());
        Chain { agent, depth: before.max(message.depth), reached: now, busy: now }
    }

    /// Ends an agent's chain if a look shows a person's hand, and keeps it alive while it is busy.
    pub fn follow_chain(self: &Rc<Self>, seat: &Seat, before: Option<&Sight>, sight: &Sight) {
        let agent = seat.agent();
        let (Some(chain), Ok(seen)) = (self.live_chain(agent), &sight.seen) else { return };
        let since_message =
            self.age_ms(chain.reached).saturating_sub(self.runtime.since(sight.asked_at));
        let shown = sight.reading().map(|reading| reading.liveness);
        let changes = seat.changes.get();

        let pressed_key = seen.view.last_key_ms_ago.is_some_and(|ago| ago < since_message);
        let could_be_ours = since_message < LINGER_MS
            || self.ledger.first(agent, |message| !message.is_untouched()).is_some();
        let began_draft = sight.has_draft() && before.is_some_and(|before| !before.has_draft());
        let began_turn = shown == Some(Liveness::Working)
            && changes.current == Some(Liveness::Idle)
            && self.runtime.since(changes.at).min(since_message) >= UNPROMPTED_MS;

        if pressed_key || (!could_be_ours && (began_draft || began_turn)) {
            self.end_chain(agent);
        } else if matches!(shown, Some(Liveness::Working | Liveness::Blocked)) {
            self.chains.borrow_mut().insert(agent.clone(), Chain { busy: self.stamp(), ..chain });
        }
    }

    fn end_chain(self: &Rc<Self>, agent: &Address) {
        self.chains.borrow_mut().remove(agent);
        let (core, agent) = (Rc::clone(self), agent.clone());
        self.runtime.spawn(async move {
            let turn = core.ledger.turns.take().await;
            if !core.chains.borrow().contains_key(&agent) {
                let others = vec![records::delete(records::of_agent(records::CHAINS, &agent))];
                // If this fails, a restart brings the chain back, which errs on the safe side.
                core.commit(&turn, Batch { others, ..Batch::default() }).await.ok();
            }
        });
    }
}
