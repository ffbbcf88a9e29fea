//! What only a person can clear, so that no hold or crash is silent (S13, H3).

use std::collections::BTreeSet;

use crate::context::Context;
use crate::history::Exit;
use crate::links::{lives, routing, sightings};
use crate::requests::{self, Stuck};
use crate::wit::{Address, Notice};

pub fn notices(cx: &Context, goal: Option<&str>) -> Vec<Notice> {
    let held = cx.store.targets(goal).into_iter().filter_map(|agent| held(cx, agent));
    let asked =
        cx.store.asked().into_iter().filter(|agent| goal.is_none_or(|goal| agent.goal == goal));
    let crashed = cx.history.crashed(goal).into_iter().chain(lives::crashed(cx, goal));
    let crashes = BTreeSet::from_iter(crashed).into_iter().filter_map(|agent| crash(cx, agent));
    let doubles = sightings::running(cx, goal).into_iter().filter_map(|agent| double(cx, agent));
    held.chain(asked.filter_map(|agent| dialog(cx, agent))).chain(crashes).chain(doubles).collect()
}

fn double(cx: &Context, agent: Address) -> Option<Notice> {
    let link = cx.links.get(&agent.goal)?;
    let machines = sightings::started_twice(cx, &link, &agent)?.join(" and ");
    let explanation = format!("{} runs on both {machines}; end one of them", agent.agent);
    let (code, since_ms) = ("started_twice".to_owned(), link.membership().at_ms);
    Some(Notice { agent, code, explanation, message_id: String::new(), since_ms })
}

/// How an agent last ended on any node, and on which if not on this one. None while it runs.
fn last_exit(cx: &Context, agent: &Address) -> Option<(Exit, Option<String>)> {
    let here = match cx.sessions.latest(agent) {
        Some(session) => Some((cx.history.stored(&session).exit?, None)),
        None => None,
    };
    let there = lives::last_exit(cx, agent).map(|(exit, machine)| (exit, Some(machine)));
    let last = there.into_iter().chain(here).max_by_key(|(exit, _)| exit.at_ms);
    last.filter(|_| routing::elsewhere(cx, agent).is_none())
}

/// It is news for as long as a message would wait for the agent.
fn crash(cx: &Context, agent: Address) -> Option<Notice> {
    let (exit, machine) = last_exit(cx, &agent).filter(|(exit, _)| exit.is_crash())?;
    let age_seconds = cx.runtime.wall_ms().saturating_sub(exit.at_ms).max(0) as u64 / 1000;
    let Address { goal, agent: name } = &agent;
    let (how, start) = (exit.in_words(), format!("`peerage start {goal}/{name}`"));
    let explanation = match machine {
        Some(machine) => format!("{name}, on {machine}, {how}; {start} there starts it again"),
        None => format!("{name} {how}; {start} starts it again"),
    };
    let (code, message_id) = ("crashed".to_owned(), String::new());
    (age_seconds < cx.limits.get().expiry_seconds && cx.registry.borrow().is_registered(&agent))
        .then_some(Notice { agent, code, explanation, message_id, since_ms: exit.at_ms })
}

fn held(cx: &Context, agent: Address) -> Option<Notice> {
    let seconds = cx.limits.get().notice_seconds;
    let (hold, since) = cx
        .couriers
        .unattended(&agent)
        .filter(|(_, since)| cx.store.age_ms(*since) >= seconds * 1000)?;
    let message_id =
        cx.store.queue(&agent, |queue| queue.pending().next().map(|it| cx.store.id_of(it)))?;
    let Address { goal, agent: name } = &agent;
    let explanation = format!(
        "a message to {name} has waited for over {seconds} s: {}; `peerage explain {goal}/{name}` shows why",
        hold.explanation()
    );
    Some(Notice {
        code: hold.code().to_owned(),
        explanation,
        message_id,
        since_ms: since.wall_ms,
        agent,
    })
}

fn dialog(cx: &Context, agent: Address) -> Option<Notice> {
    let (message, since) = cx.store.requests(&agent, |requests| {
        requests.to_follow().find_map(|message| match message.request.as_ref()?.stuck? {
            (Stuck::Dialog, since) => Some((message.clone(), since)),
            _ => None,
        })
    })?;
    let explanation = requests::explanation(cx, &message, Some(Stuck::Dialog))?;
    let (code, message_id) = (Stuck::Dialog.code().to_owned(), cx.store.id_of(&message));
    Some(Notice { agent, code, explanation, message_id, since_ms: since.wall_ms })
}
