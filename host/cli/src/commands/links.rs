//! What commands need to know of links.

use std::collections::BTreeMap;

use peerage_host::{Explanation, Link, LinkNode, Problem, Request};
use peerage_link::Condition;

use crate::client::Client;
use crate::show;
use crate::wire::Operation;

pub fn all(client: &Client) -> Result<Vec<Link>, Problem> {
    client.query(Request::ListLinks { probe: false })
}

pub fn of(client: &Client, goal: &str) -> Result<Option<Link>, Problem> {
    Ok(all(client)?.into_iter().find(|link| link.goal == goal))
}

/// The goal's link, if another machine shares the goal.
pub fn joined(client: &Client, goal: &str) -> Result<Option<Link>, Problem> {
    Ok(of(client, goal)?.filter(|link| link.owner != link.node))
}

/// Has the daemon read the links' files, and says how it carries each.
pub fn conditions(client: &Client) -> Result<BTreeMap<String, Condition>, Problem> {
    client.ask(Operation::CarryLinks)
}

pub fn node<'a>(link: &'a Link, id: &str) -> Option<&'a LinkNode> {
    link.nodes.iter().find(|node| node.member.id == id)
}

pub fn name<'a>(link: &'a Link, id: &'a str) -> &'a str {
    node(link, id).map_or(id, |node| &node.member.name)
}

/// `deed` completes "only it can …".
pub fn require_owner(link: &Link, deed: &str) -> Result<(), Problem> {
    if link.owner == link.node {
        return Ok(());
    }
    let (goal, owner) = (&link.goal, name(link, &link.owner));
    let reason = format!(
        "{owner} shares the goal {goal}, and only it can {deed}; do that there, or run `peerage \
         link leave` here"
    );
    Err(Problem::new("not_link_owner", reason))
}

pub fn require_unlinked(client: &Client, goal: &str) -> Result<(), Problem> {
    of(client, goal)?.map_or(Ok(()), |_| {
        let reason = format!(
            "the goal {goal} has a link; end it first with `peerage link leave --goal-id {goal}`"
        );
        Err(Problem::new("goal_linked", reason))
    })
}

/// A link never starts, stops or shows anything on another machine. `remedy` is the next step.
pub fn require_not_elsewhere(known: &Explanation, remedy: &str) -> Result<(), Problem> {
    let machine = show::detail(&known.details, "machine");
    match machine.filter(|_| known.binding.is_none() && known.presence.is_some()) {
        None => Ok(()),
        Some(machine) => {
            let reason = format!("{} runs on {machine}; {remedy}", known.agent.agent);
            Err(Problem::new("agent_on_other_machine", reason).with("machine", machine))
        }
    }
}
