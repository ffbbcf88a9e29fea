//! The live half of the directory, and `explain`.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures_util::future::join;

use super::receipts::{self, MAX_LISTED};
use crate::context::Context;
use crate::delivery::{Conditions, Hold, Message, Phase, hold_of, standing_hold};
use crate::directory::{Asked, Held, Live, LiveRow, Stalled, Stopped};
use crate::history::{self, History};
use crate::links::{Link, routing, sightings};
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
    join(cx.sessions.refresh(&running), sightings::refresh(cx, &listed)).await;
    cx.registry.borrow().packet(caller, page, cx, cx.runtime.wall_ms())
}

pub async fn explain(cx: &Context, caller: &Caller, name: &str) -> Result<Explanation, Problem> {
    require_operator(caller)?;
    let agent = cx.registry.borrow().target(caller, name)?;
    let session = cx.sessions.freshly_seen(&agent).await;
    if session.is_none() {
        sightings::refresh(cx, std::slice::from_ref(&agent)).await;
    }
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
    let mut explanation = Explanation {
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
    };
    explain_elsewhere(cx, &mut explanation);
    Ok(explanation)
}

/// Only the node that runs an agent knows its screen.
fn explain_elsewhere(cx: &Context, explanation: &mut Explanation) {
    let Some((_, peer)) = routing::elsewhere(cx, &explanation.agent) else { return };
    let row = sightings::row_on(cx, &peer, &explanation.agent.agent);
    let hold = (!peer.is_live(cx.runtime.now())).then(|| peer.absence());
    (explanation.hold, explanation.hold_explanation) = hold.map(|it| (it.code, it.reason)).unzip();
    (explanation.presence, explanation.draft) = (row.presence, row.draft);
    explanation.cue = format!("it runs on {}; `peerage explain` there says more", peer.name());
    explanation.details.push(Detail::new("machine", peer.name()));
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
    let running: BTreeSet<_> = running.chain(sightings::running(cx, Some(&goal))).collect();
    let others = running.into_iter().filter(|agent| {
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

/// What this node knows by itself.
pub fn row_here(cx: &Context, agent: &Address) -> LiveRow {
    let mut row = cx.sessions.latest(agent).map(|it| row_of(cx, &it)).unwrap_or_default();
    if let Some(held) = held_for(cx, agent) {
        (row.waiting, row.held_reason) = (held.waiting, Some(held.reason));
    }
    row.unconfirmed = cx.store.queue(agent, |queue| queue.unconfirmed().len()) as u32;
    row
}

fn row_among_nodes(cx: &Context, link: &Link, agent: &Address, here: LiveRow) -> LiveRow {
    let mut row = match routing::elsewhere(cx, agent) {
        Some((_, peer)) => {
            let there = sightings::row_on(cx, &peer, &agent.agent);
            // Both count what that node has stored of ours.
            let is_stored =
                |it: &&Rc<Message>| it.waits_away() && it.away().is_some_and(|it| it.revision > 0);
            let stored =
                cx.store.queue(agent, |queue| queue.away().filter(is_stored).count()) as u32;
            let waiting = here.waiting.saturating_add(there.waiting.saturating_sub(stored));
            let unconfirmed = here.unconfirmed.saturating_add(there.unconfirmed);
            LiveRow {
                waiting,
                unconfirmed,
                held_reason: here.held_reason.or(there.held_reason),
                ..there
            }
        }
        None if cx.sessions.running(agent).is_some() => LiveRow { machine: link.name(), ..here },
        None => {
            let stopped_at = |row: &LiveRow| row.stopped.as_ref().map(|stopped| stopped.at_ms);
            match sightings::stopped(cx, link, &agent.agent)
                .filter(|it| stopped_at(it) > stopped_at(&here))
            {
                Some(LiveRow { stopped, machine, .. }) => {
                    LiveRow { stopped, machine, is_remote: true, ..here }
                }
                None => {
                    LiveRow { machine: here.stopped.as_ref().and_then(|_| link.name()), ..here }
                }
            }
        }
    };
    row.also_on = sightings::started_twice(cx, link, agent).unwrap_or_default();
    row.also_on.retain(|machine| Some(machine) != row.machine.as_ref());
    row
}

impl Live for Context {
    fn providers(&self, goal: &str) -> Vec<ProviderStatus> {
        let peers = self.links.get(goal).into_iter().flat_map(|link| link.peers());
        let nodes = peers.map(|it| (format!("node:{}", it.name()), it.is_live(self.runtime.now())));
        let status = |(name, reachable)| ProviderStatus { name, reachable };
        if !self.providers.performs("look") {
            return nodes.map(status).collect();
        }
        let declared = self.providers.names().into_iter().map(|name| (name, true));
        let mut reachable: BTreeMap<_, _> = declared.collect();
        for session in self.sessions.running_in(goal) {
            let has_failed = session.last_look().is_some_and(|look| look.seen.is_err());
            if has_failed || !self.providers.can_look(&session.binding()) {
                reachable.insert(session.binding().provider.clone(), false);
            }
        }
        reachable.into_iter().chain(nodes).map(status).collect()
    }

    fn row(&self, goal: &str, agent: &str) -> LiveRow {
        let agent = Address { goal: goal.to_owned(), agent: agent.to_owned() };
        let row = row_here(self, &agent);
        match self.links.get(goal) {
            Some(link) => row_among_nodes(self, &link, &agent, row),
            None => row,
        }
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
