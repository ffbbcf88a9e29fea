//! Which node a message belongs with, and why it waits (L2, L6).

use std::rc::Rc;

use super::{Link, Peer};
use crate::context::Context;
use crate::delivery::{Hold, Message, Phase};
use crate::scope::{NOT_AUTHORIZED, OPERATOR};
use crate::wit::{Address, Problem};

/// Where messages for a name go.
pub enum Place {
    Here,
    Node(Rc<Peer>),
    /// It runs on several other nodes, and none is to be preferred.
    Several(Vec<Rc<Peer>>),
    Nowhere,
}

/// What another node's operator is called here.
pub fn operator_of(machine: &str) -> String {
    format!("{OPERATOR}@{machine}")
}

/// The node whose operator a name means. A registered agent keeps its name.
pub fn node_of_operator(cx: &Context, address: &Address) -> Option<Rc<Peer>> {
    let machine = address.agent.strip_prefix(OPERATOR)?.strip_prefix('@')?;
    let link =
        cx.links.get(&address.goal).filter(|_| !cx.registry.borrow().is_registered(address))?;
    link.peer(&link.membership().roster.named(machine)?.member.id)
}

/// The other nodes that run an agent: those that are there or, if none is, the silent ones.
pub fn nodes_running(cx: &Context, link: &Link, agent: &str) -> Vec<Rc<Peer>> {
    let mut nodes = link.peers();
    nodes.retain(|peer| peer.process_of(agent).is_some());
    if nodes.iter().any(|peer| peer.is_live(cx.runtime.now())) {
        nodes.retain(|peer| peer.is_live(cx.runtime.now()));
    }
    nodes
}

pub fn place_of(cx: &Context, link: &Link, target: &Address) -> Place {
    if target.agent == OPERATOR || cx.sessions.running(target).is_some() {
        return Place::Here;
    }
    match node_of_operator(cx, target)
        .map_or_else(|| nodes_running(cx, link, &target.agent), |it| vec![it])
    {
        nodes if nodes.len() > 1 => Place::Several(nodes),
        mut nodes => nodes.pop().map_or(Place::Nowhere, Place::Node),
    }
}

/// The one other node that an agent runs on, unless it runs here.
pub fn elsewhere(cx: &Context, agent: &Address) -> Option<(Rc<Link>, Rc<Peer>)> {
    let link = cx.links.get(&agent.goal)?;
    match place_of(cx, &link, agent) {
        Place::Node(peer) => Some((link, peer)),
        Place::Several(mut peers) => Some((link, peers.swap_remove(0))),
        Place::Here | Place::Nowhere => None,
    }
}

/// A steward's or a delegate's reach ends at this node (L4).
pub fn check_crossing(cx: &Context, caller: &Address, target: &Address) -> Result<(), Problem> {
    match elsewhere(cx, target).filter(|_| caller.goal != target.goal) {
        Some((_, peer)) => {
            let reason = format!(
                "{} runs on {}, and a grant from another goal holds on this machine only; ask an agent of {}",
                target.agent,
                peer.name(),
                target.goal
            );
            Err(Problem::new(NOT_AUTHORIZED, reason))
        }
        None => Ok(()),
    }
}

/// Whether a queued message of this node's own may go to another now, as far as order is not concerned.
pub fn may_leave(cx: &Context, link: &Link, message: &Message) -> bool {
    let is_addressed = cx.registry.borrow().is_registered(&message.target)
        || node_of_operator(cx, &message.target).is_some();
    is_addressed
        && message.inbound.is_none()
        && message.sender.goal == link.goal
        && !cx.store.is_paused()
        && !link.is_leaving.get()
        && cx.offers.reserved_ms(message.number, cx.runtime.now()) == 0
        && link.trouble(cx).is_none()
}

/// A new message as it is to be stored: bound for its node at once, if nothing must go before it.
pub fn routed(cx: &Context, message: Message) -> Message {
    let Some(link) = cx.links.get(&message.target.goal) else { return message };
    let Place::Node(peer) = place_of(cx, &link, &message.target) else { return message };
    let is_first = cx.store.queue(&message.target, |queue| {
        queue.pending_here().all(|other| other.sender != message.sender)
            && queue.earlier_away(&message).all(|(_, away)| away.node == peer.id)
    });
    match is_first && !peer.has_news(cx.runtime.now()) && may_leave(cx, &link, &message) {
        true => message.sent_to(&peer.id, &peer.name()),
        false => message,
    }
}

fn hold(code: &str, explanation: String) -> Hold {
    Hold::Linked(code.to_owned(), explanation)
}

fn names_of(nodes: &[Rc<Peer>]) -> String {
    nodes.iter().map(|peer| peer.name()).collect::<Vec<_>>().join(" and ")
}

/// Why a pending message waits, if the link is the cause.
pub fn hold_of(cx: &Context, message: &Message) -> Option<Hold> {
    let (target, link) = (&message.target, cx.links.get(&message.target.goal)?);
    let in_transit = |machine: &str| hold("in_transit", format!("it is on its way to {machine}"));
    if let Some(away) = message.away() {
        let peer = link.peer(&away.node);
        if let Some(peer) = peer.as_ref().filter(|peer| !peer.is_live(cx.runtime.now())) {
            let Problem { code, reason, .. } = peer.absence();
            return Some(Hold::Linked(code, reason));
        }
        let reported = peer.and_then(|peer| peer.holds.borrow().get(&message.number).cloned());
        return Some(
            reported.map_or_else(|| in_transit(&away.machine), |it| Hold::Linked(it.0, it.1)),
        );
    }
    if message.inbound.is_some() || message.phase() != Phase::Queued || cx.store.is_paused() {
        return None;
    }
    let place = place_of(cx, &link, target);
    let is_there = |node: &str| matches!(&place, Place::Node(peer) if peer.id == node);
    let behind = cx.store.queue(target, |queue| {
        queue
            .earlier_away(message)
            .find(|(_, it)| !is_there(&it.node))
            .map(|(_, it)| it.machine.clone())
    });
    Some(match (&place, behind) {
        (Place::Several(nodes), _) => hold(
            "started_twice",
            format!("{} runs on both {}; end one of them", target.agent, names_of(nodes)),
        ),
        (Place::Nowhere, _) | (Place::Here, None) => return None,
        (_, Some(machine)) => hold(
            Hold::BehindEarlier.code(),
            format!("an earlier message waits on {machine}; it goes first, unless it is cancelled"),
        ),
        (Place::Node(_), None)
            if let Err(problem) = check_crossing(cx, &message.sender, target) =>
        {
            hold("grant_not_linked", problem.reason)
        }
        (Place::Node(_), None) if let Some(Problem { code, reason, .. }) = link.trouble(cx) => {
            Hold::Linked(code, reason)
        }
        (Place::Node(_), None) if !may_leave(cx, &link, message) => return None,
        (Place::Node(peer), None) => in_transit(&peer.name()),
    })
}

/// Who waits for whom on the other nodes, as askers and their targets.
pub fn waits_elsewhere(cx: &Context, goal: &str) -> Vec<(Address, Address)> {
    let Some(link) = cx.links.get(goal) else { return Vec::new() };
    let mut waits = Vec::new();
    for peer in link.peers().iter().filter(|peer| peer.is_live(cx.runtime.now())) {
        for wait in peer.waits.borrow().iter() {
            let target = link.address(&wait.target);
            // The node that has a request is the first to know that it has ended.
            let number = cx.store.number_of_inbound(&wait.request);
            let is_open =
                |number| cx.store.followed(&target, number).is_some_and(|it| !it.has_ended());
            if number.is_none_or(is_open) {
                waits.push((link.address(&wait.asker), target));
            }
        }
    }
    waits
}
