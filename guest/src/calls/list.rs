//! The live half of the directory, and `explain`.

use std::collections::BTreeMap;

use super::receipts::{self, MAX_LISTED};
use crate::context::Context;
use crate::delivery::{Conditions, Hold, Phase, hold_of, standing_hold};
use crate::directory::{Held, Live, LiveRow, Stalled};
use crate::scope::{Actor, require_operator};
use crate::wit::{Address, Caller, Explanation, Mode, Packet, Page, Problem, ProviderStatus};

pub async fn directory(cx: &Context, caller: &Caller, page: &Page) -> Packet {
    let listed = cx.registry.borrow().page_agents(caller, page);
    let running: Vec<_> = listed.iter().filter_map(|agent| cx.sessions.running(agent)).collect();
    cx.sessions.refresh(&running).await;
    cx.registry.borrow().packet(caller, page, cx, cx.runtime.wall_ms())
}

pub async fn explain(cx: &Context, caller: &Caller, name: &str) -> Result<Explanation, Problem> {
    require_operator(caller)?;
    let agent = cx.registry.borrow().target(caller, name)?;
    let session = cx.sessions.freshly_seen(&agent).await;
    let look = session.as_ref().and_then(|session| session.last_look());
    let shown = || match session.as_ref().zip(look.as_ref()) {
        Some((session, look)) => {
            let conditions = Conditions::of(cx, session, look);
            conditions.shown_hold(Mode::Auto, conditions.input_to_begin())
        }
        None => Err(Hold::StaleReading),
    };
    let hold = standing_hold(cx, &agent, session.as_deref()).and_then(|()| shown()).err();
    let hold = hold.map(|hold| cx.couriers.sharpened(&agent, hold));
    let presence = session.as_ref().map(|session| cx.sessions.presence_of(session));
    let on_screen = look.as_ref().and_then(|look| look.reading()).map(|reading| &reading.cue);
    let cue = match (on_screen, presence.as_ref().map(|presence| presence.basis.as_str())) {
        (Some(cue), Some("screen")) => cue.clone(),
        (Some(cue), Some(basis)) => format!("the state rests on the {basis}; on screen: {cue}"),
        _ => "no screen was read".to_owned(),
    };
    let (pending, count): (Vec<_>, _) = cx.store.queue(&agent, |queue| {
        (queue.pending().take(MAX_LISTED).cloned().collect(), queue.pending_count())
    });
    Ok(Explanation {
        binding: session.map(|session| session.binding().as_ref().clone()),
        presence,
        draft: look.is_some_and(|look| look.has_draft()),
        cue,
        hold_explanation: hold.as_ref().map(Hold::explanation),
        hold: hold.map(|hold| hold.code().to_owned()),
        pending: receipts::listed(cx, &pending).await,
        agent,
        details: Vec::from_iter(receipts::omitted("pending_omitted", count)),
    })
}

/// The names that `--everyone` stands for (G1).
pub async fn everyone(cx: &Context, caller: &Caller) -> Result<Vec<String>, Problem> {
    require_operator(caller)?;
    let (goal, actor) =
        (cx.registry.borrow().goal_of(caller)?, cx.registry.borrow().actor(caller)?);
    cx.sessions.refresh(&cx.sessions.running_in(&goal)).await;
    let running = cx.sessions.running_in(&goal).into_iter().map(|session| session.agent().clone());
    let others = running.filter(|agent| {
        cx.registry.borrow().is_registered(agent) && actor != Actor::Agent(agent.clone())
    });
    Ok(others.map(|agent| agent.agent).collect())
}

fn held_for(cx: &Context, agent: &Address) -> Option<Held> {
    cx.store.queue(agent, |queue| {
        let reason = hold_of(cx, queue.pending().next()?).code().to_owned();
        Some(Held { agent: agent.agent.clone(), waiting: queue.pending_count() as u32, reason })
    })
}

impl Live for Context {
    fn providers(&self, goal: &str) -> Vec<ProviderStatus> {
        if !self.providers.performs("look") {
            return Vec::new();
        }
        let declared = self.providers.names().into_iter().map(|name| (name, true));
        let mut reachable: BTreeMap<_, _> = declared.collect();
        for session in self.sessions.running_in(goal) {
            let has_failed = session.last_look().is_some_and(|look| look.seen.is_err());
            if has_failed || !self.providers.can_look(&session.binding()) {
                reachable.insert(session.binding().provider.clone(), false);
            }
        }
        reachable.into_iter().map(|(name, reachable)| ProviderStatus { name, reachable }).collect()
    }

    fn row(&self, goal: &str, agent: &str) -> LiveRow {
        let agent = Address { goal: goal.to_owned(), agent: agent.to_owned() };
        let mut row = LiveRow::default();
        if let Some(session) = self.sessions.running(&agent) {
            let (binding, looks) = (session.binding(), self.providers.performs("look"));
            row.presence = looks.then(|| self.sessions.presence_of(&session));
            row.kind = binding.kind.clone();
            row.folder = Some(binding.folder.clone()).filter(|folder| !folder.is_empty());
            row.draft = session.last_look().is_some_and(|look| look.has_draft());
        }
        if let Some(held) = held_for(self, &agent) {
            (row.waiting, row.held_reason) = (held.waiting, Some(held.reason));
        }
        row.unconfirmed = self.store.queue(&agent, |queue| queue.unconfirmed().len()) as u32;
        row
    }

    fn stalled(&self, goal: &str) -> Vec<Stalled> {
        let mut stalled = Vec::new();
        for target in self.store.targets(Some(goal)) {
            self.store.queue(&target, |queue| {
                stalled.extend(queue.unconfirmed().map(|message| Stalled {
                    agent: target.agent.clone(),
                    message_id: self.store.id_of(message),
                    state: if message.phase() == Phase::Stalled { "stalled" } else { "in_doubt" },
                }));
            });
        }
        stalled
    }

    fn held(&self, goal: &str) -> Vec<Held> {
        self.store.targets(Some(goal)).iter().filter_map(|agent| held_for(self, agent)).collect()
    }

    fn paused(&self) -> bool {
        self.store.is_paused()
    }
}
