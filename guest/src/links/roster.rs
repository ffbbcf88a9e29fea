//! A link's nodes and registry, which its owner alone changes (L4).

use std::rc::Rc;

use serde::{Deserialize, Serialize};

use super::wire::{self, MAX_PARTS, PART_BYTES};
use super::{Link, questions};
use crate::context::Context;
use crate::registry::text::echo;
use crate::runtime::Guard;
use crate::store::{Batch, keys, records};
use crate::wit::{Member, Problem};

const MAX_NODES: usize = 256;
/// The latest revoked nodes stay listed, so that they can be told.
const REVOKED_KEPT: usize = 32;
const MAX_KEY_BYTES: usize = 256;
/// It must fit one list of items, with its quotes escaped.
const MAX_REGISTRY_BYTES: usize = PART_BYTES * MAX_PARTS / 2;

/// This is stored: a field is only ever added, with a default.
#[derive(Clone, Serialize, Deserialize)]
pub struct Membership {
    pub goal: String,
    pub owner: String,
    /// The node that this one is a guest of.
    pub via: Option<String>,
    pub is_revoked: bool,
    pub roster: Roster,
    /// When the roster came, by this node's wall clock.
    pub at_ms: i64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Roster {
    /// Grows with each change. 0 until the owner's first word.
    pub revision: u64,
    pub nodes: Vec<Node>,
    pub registry: String,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub member: Member,
    pub via: Option<String>,
    pub is_revoked: bool,
}

pub fn check_name(name: &str) -> Result<(), Problem> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=63).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    let reason = format!(
        "`{}` will not do: a machine's name is 1 to 63 letters, digits or . _ -",
        echo(name)
    );
    Err(Problem::new("invalid_name", reason))
}

pub fn check_member(Member { id, name, key }: &Member) -> Result<(), Problem> {
    if !keys::is_id(id) || key.len() > MAX_KEY_BYTES {
        let reason = format!(
            "give the id that the node's `introduce` gave, and a key of at most {MAX_KEY_BYTES} bytes"
        );
        return Err(Problem::new("invalid_argument", reason));
    }
    check_name(name)
}

impl Roster {
    pub fn node(&self, id: &str) -> Option<&Node> {
        self.nodes.iter().find(|node| node.member.id == id)
    }

    pub fn named(&self, name: &str) -> Option<&Node> {
        self.nodes.iter().find(|it| !it.is_revoked && it.member.name.eq_ignore_ascii_case(name))
    }

    /// Revokes a node and its guests.
    pub fn revoke(&mut self, id: &str) {
        let is_meant = |it: &&mut Node| it.member.id == id || it.via.as_deref() == Some(id);
        self.nodes.iter_mut().filter(is_meant).for_each(|node| node.is_revoked = true);
        let revoked = self.nodes.iter().filter(|node| node.is_revoked).count();
        let mut surplus = revoked.saturating_sub(REVOKED_KEPT);
        self.nodes.retain(|node| {
            let goes = node.is_revoked && surplus > 0;
            surplus -= usize::from(goes);
            !goes
        });
    }

    /// Drops a node that has left, and its guests.
    pub fn remove(&mut self, id: &str) {
        self.nodes.retain(|it| it.member.id != id && it.via.as_deref() != Some(id));
    }

    /// Adds a node, or changes it.
    pub fn put(&mut self, member: Member, via: Option<String>) -> Result<(), Problem> {
        if self.named(&member.name).is_some_and(|other| other.member.id != member.id) {
            let reason = format!(
                "a node named {} is on the link already; choose another name, or revoke that one",
                member.name
            );
            return Err(Problem::new("name_taken", reason));
        }
        let node = Node { member, via, is_revoked: false };
        let is_full = self.nodes.iter().filter(|it| !it.is_revoked).count() >= MAX_NODES;
        match self.nodes.iter_mut().find(|it| it.member.id == node.member.id) {
            Some(known) => *known = node,
            None if is_full => {
                let reason = format!("a link has at most {MAX_NODES} nodes; revoke one first");
                return Err(Problem::new("too_many_nodes", reason).with("limit", MAX_NODES));
            }
            None => self.nodes.push(node),
        }
        Ok(())
    }

    fn is_valid(&self) -> bool {
        self.nodes.len() <= MAX_NODES + REVOKED_KEPT
            && self.nodes.iter().all(|node| check_member(&node.member).is_ok())
    }
}

/// Stores a link's membership, and then goes by it.
pub async fn save(
    cx: &Rc<Context>,
    lock: &Guard,
    link: &Link,
    membership: Membership,
) -> Result<(), Problem> {
    let mut others = vec![records::put(keys::of_link(&link.goal), &membership)];
    let gone = link.all_peers().into_iter().filter(|it| membership.roster.node(&it.id).is_none());
    others.extend(gone.map(|peer| records::delete(keys::of_node(&link.goal, &peer.id))));
    cx.commit(lock, Batch { others, ..Batch::default() }, None).await?;
    link.set_membership(cx, membership);
    Ok(())
}

/// For the owner: makes a change to the roster, which also takes in the registry as it is now.
pub async fn change(
    cx: &Rc<Context>,
    link: &Link,
    edit: impl FnOnce(&mut Roster) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let lock = cx.store.lock().await;
    link.check_current()?;
    let before = link.membership();
    let mut roster = before.roster.clone();
    edit(&mut roster)?;
    let generation = cx.registry.borrow().generation(&link.goal);
    let registry = cx.registry.borrow().to_share(&link.goal);
    let is_too_large = registry.as_ref().is_some_and(|it| it.len() > MAX_REGISTRY_BYTES);
    roster.registry = registry.filter(|_| !is_too_large).unwrap_or(roster.registry);
    if (&roster.nodes, &roster.registry) != (&before.roster.nodes, &before.roster.registry) {
        // By the clock, so that a store from a backup does not begin below what others have.
        let at_ms = cx.runtime.wall_ms();
        roster.revision = roster.revision.saturating_add(1).max(at_ms.max(0) as u64);
        save(cx, &lock, link, Membership { roster, at_ms, ..Membership::clone(&before) }).await?;
    }
    link.generation.set(generation);
    link.fault.replace(is_too_large.then(|| {
        let reason =
            format!("a shared registry has at most {MAX_REGISTRY_BYTES} bytes; split the goal");
        Problem::new("registry_too_large", reason).with("limit", MAX_REGISTRY_BYTES)
    }));
    Ok(())
}

/// For the owner. A namesake that does not answer has lost its store, or is gone for good.
pub async fn admit(
    cx: &Rc<Context>,
    link: &Link,
    member: Member,
    via: Option<String>,
) -> Result<(), Problem> {
    check_member(&member)?;
    // An id is the applicant's own word. Only a guest may take a new name, at its own node.
    let is_others = |node: &Node| {
        !node.is_revoked && (node.via != via || (via.is_none() && node.member.name != member.name))
    };
    let membership = link.membership();
    if member.id == link.own || membership.roster.node(&member.id).is_some_and(is_others) {
        let reason =
            "a node with that id is on the link already; give each node a store of its own";
        return Err(Problem::new("node_conflict", reason));
    }
    let namesake = membership.roster.named(&member.name).filter(|it| it.via == via);
    let mut replaced =
        namesake.and_then(|it| link.peer(&it.member.id)).filter(|it| it.id != member.id);
    if let Some(peer) = &replaced
        && questions::probe(cx, link, peer).await
    {
        replaced = None;
    }
    let edit = |roster: &mut Roster| {
        replaced.inspect(|peer| roster.revoke(&peer.id));
        roster.put(member, via)
    };
    change(cx, link, edit).await
}

/// Takes in the owner's roster. Says whether it made sense.
pub async fn take(
    cx: &Rc<Context>,
    link: &Link,
    mut roster: Roster,
    is_latest: bool,
) -> Result<bool, Problem> {
    let Ok(mut registry) = serde_json::from_str(&roster.registry) else { return Ok(false) };
    wire::clean(&mut registry);
    roster.registry = registry.to_string();
    let lock = cx.store.lock().await;
    link.check_current()?;
    let before = link.membership();
    let is_listed = |id: &String| roster.node(id).is_some_and(|node| !node.is_revoked);
    if !roster.is_valid() || ![&link.own, &before.owner].into_iter().all(is_listed) {
        return Ok(false);
    }
    let known = before.roster.revision;
    if roster.revision > known || (is_latest && roster.revision != known) {
        let at_ms = cx.runtime.wall_ms();
        save(cx, &lock, link, Membership { roster, at_ms, ..Membership::clone(&before) }).await?;
    }
    Ok(true)
}

/// The owner has taken this node off the link, or ended it.
pub async fn take_revocation(cx: &Rc<Context>, link: &Link) -> Result<(), Problem> {
    let lock = cx.store.lock().await;
    link.check_current()?;
    save(cx, &lock, link, Membership { is_revoked: true, ..Membership::clone(&link.membership()) })
        .await
}
