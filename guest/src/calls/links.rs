//! Making, changing and ending links, and the host's side of their frames (L). All is the operator's.

use std::rc::Rc;

use futures_util::future::join_all;

use super::wait::{Cancelled, within};
use crate::context::Context;
use crate::links::roster::{self, Membership, Node, Roster};
use crate::links::wire::Question;
use crate::links::{Link, Links, Peer, dispatch, not_linked, questions, receiving, sending};
use crate::registry::edits;
use crate::registry::text::echo;
use crate::scope::require_operator;
use crate::store::{Batch, keys, records};
use crate::wit::{self, Address, Caller, Detail, Frame, LinkNode, Member, Problem};

/// How long the owner has to answer, and its roster to come.
const OWNER_MS: u64 = 12_000;
/// How long a node that leaves waits for its messages to be settled, and then for each farewell.
const LEAVING_MS: u64 = 3_000;

fn linked(cx: &Context, caller: &Caller, goal: &str) -> Result<Rc<Link>, Problem> {
    require_operator(caller)?;
    cx.links.get(goal).ok_or_else(|| not_linked(goal))
}

fn callers_goal(cx: &Context, caller: &Caller) -> Result<String, Problem> {
    require_operator(caller)?;
    cx.registry.borrow().goal_of(caller)
}

fn owned(link: Rc<Link>) -> Result<Rc<Link>, Problem> {
    let membership = link.membership();
    match membership.roster.node(&membership.owner).filter(|_| !link.is_owned()) {
        Some(owner) => {
            let reason =
                format!("{} shares the goal {}; do that there", owner.member.name, link.goal);
            Err(Problem::new("not_link_owner", reason))
        }
        None => Ok(link),
    }
}

pub async fn introduce(cx: &Rc<Context>, caller: &Caller) -> Result<String, Problem> {
    require_operator(caller)?;
    let lock = cx.store.lock().await;
    if !cx.store.is_written() {
        cx.commit(&lock, Batch::default(), None).await?;
    }
    Ok(cx.store.node_id())
}

/// The goal's link, which is made with this membership if there is none.
async fn ensure(cx: &Rc<Context>, membership: Membership) -> Result<Rc<Link>, Problem> {
    let lock = cx.store.lock().await;
    if let Some(link) = cx.links.get(&membership.goal) {
        return Ok(link);
    }
    let others = vec![records::put(keys::of_link(&membership.goal), &membership)];
    cx.commit(&lock, Batch { others, ..Batch::default() }, None).await?;
    Ok(Links::begin(cx, membership))
}

fn membership(goal: String, owner: Member, via: Option<String>) -> Membership {
    let (id, nodes) =
        (owner.id.clone(), vec![Node { member: owner, via: None, is_revoked: false }]);
    let roster = Roster { nodes, ..Roster::default() };
    Membership { goal, owner: id, via, is_revoked: false, roster, at_ms: 0 }
}

pub async fn share(
    cx: &Rc<Context>,
    caller: &Caller,
    name: String,
    key: String,
) -> Result<wit::Link, Problem> {
    let (goal, own) = (callers_goal(cx, caller)?, Member { id: cx.store.node_id(), name, key });
    roster::check_member(&own)?;
    let link = owned(ensure(cx, membership(goal, own.clone(), None)).await?)?;
    roster::change(cx, &link, |roster| roster.put(own, None)).await?;
    Ok(status(cx, &link))
}

pub async fn admit_node(
    cx: &Rc<Context>,
    caller: &Caller,
    member: Member,
) -> Result<wit::Link, Problem> {
    let link = owned(linked(cx, caller, &callers_goal(cx, caller)?)?)?;
    roster::admit(cx, &link, member, None).await?;
    Ok(status(cx, &link))
}

pub async fn admit_guest(
    cx: &Rc<Context>,
    caller: &Caller,
    member: Member,
    own_name: String,
) -> Result<wit::Link, Problem> {
    let goal = callers_goal(cx, caller)?;
    roster::check_member(&member)?;
    if cx.links.get(&goal).is_none() {
        share(cx, caller, own_name, String::new()).await?;
    }
    let link = linked(cx, caller, &goal)?;
    let node = Node { member: member.clone(), via: Some(link.own.clone()), is_revoked: false };
    let is_admitted = || link.membership().roster.node(&node.member.id) == Some(&node);
    match link.is_owned() {
        true => roster::admit(cx, &link, member, node.via.clone()).await?,
        false => ask_owner(cx, &link, Question::AdmitGuest(member), is_admitted).await?,
    }
    Ok(status(cx, &link))
}

/// Asks the owner for a change, unless it is made already, and waits until it shows here.
async fn ask_owner(
    cx: &Context,
    link: &Link,
    question: Question,
    is_made: impl Fn() -> bool,
) -> Result<(), Problem> {
    link.trouble(cx).map_or(Ok(()), Err)?;
    let owner = link.peer(&link.membership().owner).ok_or_else(|| not_linked(&link.goal))?;
    let deadline = cx.runtime.after(OWNER_MS);
    if !is_made() {
        let timeout_ms = if questions::probe(cx, link, &owner).await { OWNER_MS } else { 0 };
        questions::ask_within(cx, (link, &owner), question, timeout_ms).await?;
    }
    while !is_made() {
        cx.runtime
            .before(deadline, cx.links.changed.listen())
            .await
            .ok_or_else(|| owner.absence())?
            .ok();
    }
    Ok(())
}

pub async fn join(
    cx: &Rc<Context>,
    caller: &Caller,
    goal: &str,
    owner: Member,
    via: Option<String>,
) -> Result<wit::Link, Problem> {
    require_operator(caller)?;
    let goal = edits::goal_id(goal)?;
    roster::check_member(&owner)?;
    if owner.id == cx.store.node_id() {
        let reason = "this is the machine that shares the goal; join from another";
        return Err(Problem::new("node_conflict", reason));
    }
    cx.registry.borrow().check_adoptable(&goal)?;
    let link = ensure(cx, membership(goal, owner.clone(), via.clone())).await?;
    let lock = cx.store.lock().await;
    link.check_current()?;
    let mut known = Membership::clone(&link.membership());
    if known.owner != owner.id {
        let reason =
            format!("the goal {} has another link here; run `peerage link leave` first", link.goal);
        return Err(Problem::new("goal_conflict", reason));
    }
    if known.is_revoked || known.via != via {
        known = membership(known.goal, owner, via);
        roster::save(cx, &lock, &link, known).await?;
    }
    Ok(status(cx, &link))
}

pub async fn revoke(cx: &Rc<Context>, caller: &Caller, name: &str) -> Result<wit::Link, Problem> {
    let link = owned(linked(cx, caller, &callers_goal(cx, caller)?)?)?;
    let edit = |roster: &mut Roster| match roster.named(name).map(|node| node.member.id.clone()) {
        Some(id) if id == link.own => Err(Problem::new(
            "invalid_argument",
            "that is this machine; `peerage link leave` ends the link",
        )),
        Some(id) => {
            roster.revoke(&id);
            Ok(())
        }
        None => {
            let reason = format!(
                "no machine of the link is named `{}`; `peerage link status` lists them",
                echo(name)
            );
            Err(Problem::new("node_not_found", reason))
        }
    };
    roster::change(cx, &link, edit).await?;
    bring_up_to_date(cx, &link).await?;
    Ok(status(cx, &link))
}

async fn bring_up_to_date(cx: &Rc<Context>, link: &Link) -> Result<(), Problem> {
    for target in cx.store.targets(Some(&link.goal)) {
        dispatch::bring_up_to_date(cx, link, &target).await?;
    }
    Ok(())
}

pub async fn leave(cx: &Rc<Context>, caller: &Caller, goal: &str) -> Result<Vec<Detail>, Problem> {
    let link = linked(cx, caller, goal)?;
    link.is_leaving.set(true);
    link.touch_all(cx);
    let left = part(cx, &link).await;
    link.is_leaving.set(false);
    link.touch_all(cx);
    left
}

async fn part(cx: &Rc<Context>, link: &Link) -> Result<Vec<Detail>, Problem> {
    bring_up_to_date(cx, link).await?;
    let is_owed = |peer: &Rc<Peer>| {
        peer.is_live(cx.runtime.now()) && !peer.outbox.borrow().messages.is_empty()
    };
    let settled = async {
        while link.peers().iter().any(is_owed) {
            cx.links.changed.listen().await.ok();
        }
    };
    cx.runtime.before(cx.runtime.after(LEAVING_MS), settled).await;

    let membership = link.membership();
    let mut told = link.peers();
    told.retain(|peer| {
        link.is_owned() || (peer.id == membership.owner && membership.roster.revision > 0)
    });
    let tell = async |peer: &Rc<Peer>| {
        questions::ask_within(cx, (link, peer), Question::Leave, LEAVING_MS)
            .await
            .err()
            .map(|_| peer.name())
    };
    let untold: Vec<_> = join_all(told.iter().map(tell)).await.into_iter().flatten().collect();

    // With no node left, every message between nodes comes to an end.
    roster::take_revocation(cx, link).await?;
    bring_up_to_date(cx, link).await?;
    let lock = cx.store.lock().await;
    link.check_current()?;
    let nodes = link.all_peers().into_iter().map(|peer| keys::of_node(&link.goal, &peer.id));
    let others = nodes.chain([keys::of_link(&link.goal)]).map(records::delete).collect();
    cx.commit(&lock, Batch { others, ..Batch::default() }, None).await?;
    Links::end(cx, link);
    Ok(Vec::from_iter((!untold.is_empty()).then(|| Detail::new("untold", untold.join(", ")))))
}

pub async fn list(cx: &Context, caller: &Caller, probe: bool) -> Result<Vec<wit::Link>, Problem> {
    require_operator(caller)?;
    let links = cx.links.all();
    let peers =
        links.iter().flat_map(|link| link.peers().into_iter().map(move |peer| (link, peer)));
    join_all(
        peers.filter(|_| probe).map(async |(link, peer)| questions::probe(cx, link, &peer).await),
    )
    .await;
    Ok(links.iter().map(|link| status(cx, link)).collect())
}

fn status(cx: &Context, link: &Link) -> wit::Link {
    let (membership, peers) = (link.membership(), link.all_peers());
    let node = |node: &Node| {
        let peer = peers.iter().find(|peer| peer.id == node.member.id);
        let (standing, explanation) = match peer {
            None => ("this", None),
            Some(_) if node.is_revoked => ("revoked", None),
            Some(peer) if peer.is_live(cx.runtime.now()) => ("reachable", None),
            Some(peer) if peer.contact.get().needs.is_some() => {
                ("incompatible", Some(peer.absence().reason))
            }
            Some(_) => {
                ("silent", Some("it does not answer; its messages wait until it does".to_owned()))
            }
        };
        let agents = match peer {
            Some(_) if node.is_revoked => Vec::new(),
            Some(peer) => peer.placement.borrow().0.running.keys().cloned().collect(),
            None => cx
                .sessions
                .running_in(&link.goal)
                .iter()
                .map(|it| it.agent().agent.clone())
                .collect(),
        };
        let is_unstored = |target: &Address, number: u64| {
            cx.store
                .open_message(target, number)
                .is_some_and(|it| it.away().is_some_and(|it| it.revision == 0))
        };
        let unacknowledged = peer.map_or(0, |peer| {
            peer.outbox
                .borrow()
                .messages
                .iter()
                .filter(|(number, (target, _))| is_unstored(target, **number))
                .count()
        });
        LinkNode {
            member: node.member.clone(),
            via: node.via.clone(),
            standing: standing.into(),
            explanation,
            heard_ms_ago: peer
                .and_then(|it| it.contact.get().heard_at())
                .map(|at| cx.runtime.since(at)),
            agents,
            unacknowledged: unacknowledged as u32,
            bad_frames: peer.map_or(0, |peer| peer.bad_frames.get()),
            details: Vec::new(),
        }
    };
    wit::Link {
        goal: link.goal.clone(),
        node: link.own.clone(),
        owner: membership.owner.clone(),
        nodes: membership.roster.nodes.iter().map(node).collect(),
        trouble: link.trouble(cx),
        stray_frames: link.stray_frames.get(),
        details: Vec::new(),
    }
}

pub async fn take_frames(
    cx: &Rc<Context>,
    caller: &Caller,
    (goal, guest): (&str, Option<&str>),
    timeout_ms: u64,
    mut gone: Cancelled,
) -> Result<Vec<Frame>, Problem> {
    let (link, deadline) = (linked(cx, caller, goal)?, cx.runtime.after(timeout_ms));
    loop {
        link.check_current()?;
        if guest.is_some_and(|id| link.membership().roster.node(id).is_none()) {
            return Err(Problem::new("not_linked", "that node is not on the link; join it again"));
        }
        let next = sending::next_due(cx, &link, guest);
        let frames = sending::due(cx, &link, guest).await;
        let left_ms = deadline.saturating_sub(cx.runtime.now());
        if !frames.is_empty()
            || left_ms == 0
            || within(cx, left_ms, &mut gone, next).await.is_none()
        {
            return Ok(frames);
        }
    }
}

pub async fn receive_frames(
    cx: &Rc<Context>,
    caller: &Caller,
    (goal, sender): (&str, &str),
    frames: Vec<String>,
) -> Result<Vec<Detail>, Problem> {
    let link = linked(cx, caller, goal)?;
    receiving::receive(cx, &link, sender, frames).await;
    Ok(vec![Detail::new("roster", link.membership().roster.revision)])
}

pub async fn ask_to_register(cx: &Context, caller: &Caller, name: &str) -> Result<(), Problem> {
    let link = linked(cx, caller, &callers_goal(cx, caller)?)?;
    let agent = link.address(&edits::agent_id(name)?);
    if link.is_owned() {
        return Err(Problem::new("invalid_argument", "this node owns the goal; edit its registry"));
    }
    let is_registered = || cx.registry.borrow().is_registered(&agent);
    ask_owner(cx, &link, Question::Register(agent.agent.clone()), is_registered).await
}

pub async fn take_registrations(
    cx: &Context,
    caller: &Caller,
    timeout_ms: u64,
    gone: Cancelled,
) -> Result<Vec<Address>, Problem> {
    require_operator(caller)?;
    let asked = async {
        loop {
            match cx.links.registrations.take() {
                names if names.is_empty() => drop(cx.links.registrations.asked.listen().await),
                names => return names,
            }
        }
    };
    Ok(within(cx, timeout_ms, gone, asked).await.unwrap_or_default())
}

pub fn answer_registration(
    cx: &Context,
    caller: &Caller,
    agent: &Address,
    refusal: Option<&Problem>,
) -> Result<(), Problem> {
    require_operator(caller).map(|()| cx.links.registrations.answer(agent, refusal))
}
