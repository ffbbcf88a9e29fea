//! The presence of agents on other nodes. It is asked for when a call needs it, so an idle link polls nobody.

use std::collections::BTreeMap;
use std::rc::Rc;

use futures_util::future::join_all;

use super::questions::{self, LOOK_MS};
use super::wire::{Answer, Question, local_time, mark_of};
use super::{Link, Peer, routing};
use crate::calls::list;
use crate::context::Context;
use crate::directory::LiveRow;
use crate::wit::{Address, Liveness, Presence, Problem, Process};

/// A sighting this young is not asked for again.
const REUSE_MS: u64 = 250;
/// And one this young still shows that an agent is at a gate.
const GATE_MS: u64 = 2_000;

pub struct Sighting {
    at: u64,
    /// What the other node's wall clock showed then.
    wall_ms: i64,
    row: LiveRow,
}

/// Tells one process from the next, and nothing else about it.
pub fn number_of(process: Process) -> u64 {
    mark_of(&(process.pid, process.started))
}

/// This node's answer to a look.
pub(super) async fn rows(cx: &Context, link: &Link, agents: Vec<String>) -> Answer {
    let addresses = agents.iter().map(|agent| link.address(agent));
    let registered = addresses.filter(|agent| cx.registry.borrow().is_registered(agent));
    let sessions: Vec<_> = registered.filter_map(|agent| cx.sessions.latest(&agent)).collect();
    let running: Vec<_> = sessions.iter().filter(|it| !it.has_ended()).cloned().collect();
    cx.sessions.refresh(&running).await;
    let row = |agent: &Address| (agent.agent.clone(), list::row_here(cx, agent).for_peers());
    Answer::Rows {
        wall_ms: cx.runtime.wall_ms(),
        rows: sessions.iter().map(|it| row(it.agent())).collect(),
    }
}

/// Asks each node for those of these agents that it has.
pub async fn refresh(cx: &Context, agents: &[Address]) {
    let mut by_goal = BTreeMap::<_, Vec<_>>::new();
    agents.iter().for_each(|it| by_goal.entry(&it.goal).or_default().push(&it.agent));
    let mut looks = Vec::new();
    for (link, names) in
        by_goal.iter().filter_map(|(goal, names)| Some((cx.links.get(goal)?, names)))
    {
        for peer in link.peers() {
            let is_old = |name: &str| {
                peer.sightings
                    .borrow()
                    .get(name)
                    .is_none_or(|it| cx.runtime.since(it.at) >= REUSE_MS)
            };
            let wanted: Vec<_> = names
                .iter()
                .filter(|it| peer.has_run(it) && is_old(it))
                .map(|it| (*it).clone())
                .collect();
            // One that has yet to be heard may have other agents by now.
            if !wanted.is_empty() || !peer.is_live(cx.runtime.now()) {
                looks.push(look(cx, Rc::clone(&link), peer, wanted));
            }
        }
    }
    join_all(looks).await;
}

async fn look(cx: &Context, link: Rc<Link>, peer: Rc<Peer>, agents: Vec<String>) {
    let timeout_ms = questions::patience_ms(cx, &link, &peer, LOOK_MS);
    if timeout_ms == 0 {
        peer.outbox.borrow_mut().prompt(REUSE_MS);
        return link.to_send.notify();
    }
    let answer =
        questions::ask_within(cx, (&link, &peer), Question::Look(agents), timeout_ms).await;
    let Ok(Answer::Rows { wall_ms, rows }) = answer else { return };
    // A node is believed only about its own agents.
    for (name, row) in rows.into_iter().filter(|(name, _)| peer.has_run(name)) {
        cx.journal.touch_agent(&link.address(&name));
        peer.sightings.borrow_mut().insert(name, Sighting { at: cx.runtime.now(), wall_ms, row });
    }
}

/// The registered agents that run on other nodes, in one goal or in all.
pub fn running(cx: &Context, goal: Option<&str>) -> Vec<Address> {
    let mut agents = Vec::new();
    for link in cx.links.of(goal) {
        for peer in link.peers() {
            agents.extend(peer.placement.borrow().0.running.keys().map(|name| link.address(name)));
        }
    }
    agents.sort();
    agents.dedup();
    agents.retain(|agent| cx.registry.borrow().is_registered(agent));
    agents
}

/// With its times by this node's clock.
fn sighted(cx: &Context, peer: &Peer, agent: &str) -> Option<LiveRow> {
    let sightings = peer.sightings.borrow();
    let Sighting { at, wall_ms, row } = sightings.get(agent)?;
    let then_ms = cx.runtime.wall_ms().saturating_sub_unsigned(cx.runtime.since(*at));
    let mut row =
        LiveRow { machine: Some(peer.name()), is_remote: true, ..row.clone().for_peers() };
    let times = row.presence.iter_mut().map(|it| &mut it.observed_at_ms);
    for time in
        times.chain(&mut row.state_since_ms).chain(row.stopped.iter_mut().map(|it| &mut it.at_ms))
    {
        *time = local_time(*time, *wall_ms, then_ms);
    }
    Some(row)
}

/// The row of an agent that runs on this node of a link.
pub fn row_on(cx: &Context, peer: &Peer, agent: &str) -> LiveRow {
    let is_live = peer.is_live(cx.runtime.now());
    let last = sighted(cx, peer, agent).unwrap_or_default();
    if is_live && last.presence.is_some() {
        return last;
    }
    let presence = Presence {
        provider: format!("node:{}", peer.name()),
        provider_session_ref: String::new(),
        liveness: if is_live { Liveness::Unknown } else { Liveness::Unreachable },
        observed_at_ms: cx.runtime.wall_ms(),
        basis: "link".into(),
        observation_limits: vec![if is_live { "not_seen_yet".into() } else { peer.absence().code }],
    };
    LiveRow {
        presence: Some(presence),
        machine: Some(peer.name()),
        is_remote: true,
        kind: last.kind,
        folder: last.folder,
        ..LiveRow::default()
    }
}

/// The latest stop of an agent on any other node.
pub fn stopped(cx: &Context, link: &Link, agent: &str) -> Option<LiveRow> {
    let rows = link.peers().into_iter().filter_map(|peer| sighted(cx, &peer, agent));
    let stops = rows.filter_map(|row| Some((row.stopped?, row.machine)));
    let (stopped, machine) = stops.max_by_key(|(stopped, _)| stopped.at_ms)?;
    Some(LiveRow { stopped: Some(stopped), machine, is_remote: true, ..LiveRow::default() })
}

/// The process and the presence of an agent that runs on another node.
pub fn presence(cx: &Context, agent: &Address) -> Option<(u64, Presence)> {
    let (_, peer) = routing::elsewhere(cx, agent)?;
    peer.process_of(&agent.agent).zip(row_on(cx, &peer, &agent.agent).presence)
}

/// A send never waits for the network, so it goes by what was last seen.
pub fn is_at_gate(cx: &Context, agent: &Address) -> bool {
    presence(cx, agent).is_some_and(|(_, presence)| {
        presence.liveness == Liveness::Blocked
            && presence.observed_at_ms.abs_diff(cx.runtime.wall_ms()) <= GATE_MS
    })
}

/// The nodes that are there and run an agent, this one first, if they are several (L6).
pub fn started_twice(cx: &Context, link: &Link, agent: &Address) -> Option<Vec<String>> {
    let others = routing::nodes_running(cx, link, &agent.agent);
    let others =
        others.iter().filter(|peer| peer.is_live(cx.runtime.now())).map(|peer| peer.name());
    let names: Vec<_> =
        cx.sessions.running(agent).and_then(|_| link.name()).into_iter().chain(others).collect();
    (names.len() > 1).then_some(names)
}

/// Refuses to start an agent that another node says, just now, that it runs.
pub async fn check_not_running(cx: &Context, agent: &Address) -> Result<(), Problem> {
    if routing::elsewhere(cx, agent).is_some() {
        refresh(cx, std::slice::from_ref(agent)).await;
    }
    match routing::elsewhere(cx, agent).filter(|(_, peer)| peer.is_live(cx.runtime.now())) {
        Some((_, peer)) => {
            let (name, machine) = (&agent.agent, peer.name());
            let reason = format!(
                "{name} is running already, on {machine}; end it there first, or use another name"
            );
            Err(Problem::new("agent_already_running", reason).with("machine", machine))
        }
        None => Ok(()),
    }
}
