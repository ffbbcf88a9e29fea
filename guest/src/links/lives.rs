//! The starts and exits of agents on other nodes, as their placements tell of them (H5).

use super::wire::{Placement, local_time};
use super::{Link, Peer};
use crate::context::Context;
use crate::history::{Exit, Fact, Record};
use crate::wit::Address;

/// Puts a new placement's times on this node's clock, given what the other's showed when it was sent.
pub(super) fn convert_times(cx: &Context, peer: &Peer, placement: &mut Placement, sent_ms: i64) {
    let (known, _) = &*peer.placement.borrow();
    for (name, (process, exit)) in &mut placement.exits {
        let Some(exit) = exit else { continue };
        // A time that moved would make one crash look like two.
        exit.at_ms = match known.exit_of(name, *process) {
            Some(earlier) => earlier.at_ms,
            None => local_time(exit.at_ms, sent_ms, cx.runtime.wall_ms()),
        };
    }
}

/// What has happened since a node's last placement. Its first tells only of the past.
pub(super) fn events(cx: &Context, link: &Link, peer: &Peer, placement: &Placement) -> Vec<Record> {
    let (known, mark) = &*peer.placement.borrow();
    if *mark == 0 {
        return Vec::new();
    }
    let exits = placement
        .known_exits()
        .filter(|(name, process, _)| known.exit_of(name, *process).is_none());
    let exits = exits.map(|(name, _, exit)| (name, Fact::ExitedOn { machine: peer.name(), exit }));
    let starts =
        placement.running.iter().filter(|(name, it)| known.last_process(name) != Some(**it));
    let starts = starts.map(|(name, _)| (name, Fact::StartedOn { machine: peer.name() }));
    let at = cx.store.stamp();
    exits.chain(starts).map(|(name, fact)| Record { at, agent: link.address(name), fact }).collect()
}

/// The agents whose last process on some other node crashed, in one goal or in all.
pub fn crashed(cx: &Context, goal: Option<&str>) -> Vec<Address> {
    let mut agents = Vec::new();
    for link in cx.links.of(goal) {
        for peer in link.peers() {
            let (placement, _) = &*peer.placement.borrow();
            let crashes = placement.known_exits().filter(|(.., exit)| exit.is_crash());
            agents.extend(crashes.map(|(name, ..)| link.address(name)));
        }
    }
    agents
}

/// An agent's latest exit on any other node, with that node's name.
pub fn last_exit(cx: &Context, agent: &Address) -> Option<(Exit, String)> {
    let exits = cx.links.get(&agent.goal)?.peers().into_iter().filter_map(|peer| {
        let exit = peer.placement.borrow().0.exits.get(&agent.agent)?.1?;
        Some((exit, peer.name()))
    });
    exits.max_by_key(|(exit, _)| exit.at_ms)
}
