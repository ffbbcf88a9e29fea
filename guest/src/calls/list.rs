//! The live half of the directory, and `explain`.

use std::collections::BTreeMap;

use super::receipts::{self, MAX_LISTED};
use crate::context::Context;
use crate::delivery::{Conditions, Hold, Message, Phase, hold_of, standing_hold};
use crate::directory::{Asked, Held, Live, LiveRow, Stalled, Stopped};
use crate::history::{self, History};
use crate::presence::Session;
use crate::registry::text::shareable;
use crate::scope::{Actor, require_operator};
use crate::wit::{
    Address, Caller, Detail, Explanation, Liveness, Mode, Packet, Page, Problem, ProviderStatus,
};

/// How much of a request a row shows.
const REQUEST_CHARS: usize = 120;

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
        _ => match look.as_ref().map(|look| &look.seen) {
            Some(Err(cause)) => format!("no screen was read: {cause}"),
            _ => "no screen was read".to_owned(),
        },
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
        details: receipts::omitted("pending_omitted", count)
            .into_iter()
            .chain(conversation(cx, &agent))
            .collect(),
        agent,
    })
}

/// The main conversation that an agent is in, or was in last.
fn conversation(cx: &Context, agent: &Address) -> Option<Detail> {
    let session = cx.sessions.latest(agent)?;
    let reported = session.turns().last_conversation().map(str::to_owned);
    Some(Detail::new("conversation", reported.or(cx.history.stored(&session).conversation)?))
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

fn row_of(cx: &Context, session: &Session) -> LiveRow {
    let binding = session.binding();
    let (kind, folder) =
        (binding.kind.clone(), Some(binding.folder.clone()).filter(|it| !it.is_empty()));
    if session.has_ended() {
        let stopped = History::current(cx, session).exit.map(|exit| {
            let (how, is_crash) = (exit.in_words(), exit.is_crash());
            Stopped { at_ms: exit.at_ms, status: exit.status, how, is_crash, kind, folder }
        });
        return LiveRow { stopped, ..LiveRow::default() };
    }
    let presence = cx.providers.performs("look").then(|| cx.sessions.presence_of(session));
    let state = presence.as_ref().map(|presence| presence.liveness);
    LiveRow {
        presence,
        kind,
        folder,
        draft: session.last_look().is_some_and(|look| look.has_draft()),
        state_since_ms: state.and_then(|state| history::state_since(cx, session, state)),
        dialog: state
            .filter(|it| *it == Liveness::Blocked)
            .and_then(|_| history::question(session)),
        request: request_of(cx, session),
        ..LiveRow::default()
    }
}

fn request_of(cx: &Context, session: &Session) -> Option<Asked> {
    cx.store.requests(session.agent(), |requests| {
        let is_taken =
            |it: &Message| it.taker() == Some(session.process()) && !it.phase().is_unconfirmed();
        let request = requests.begun().find(|it| is_taken(it) && !it.has_ended())?;
        Some(Asked {
            message_id: cx.store.id_of(request),
            from: request.sender.agent.clone(),
            text: shareable(request.preview(), REQUEST_CHARS).unwrap_or_default(),
        })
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
        let mut row = self.sessions.latest(&agent).map(|it| row_of(self, &it)).unwrap_or_default();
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
