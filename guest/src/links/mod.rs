//! One goal on several nodes (L).
//!
//! Nodes keep no connection or stream. Each tells the others how things stand, in [`wire`]'s items, until
//! they acknowledge it, so frames may be lost, repeated and reordered.
//!
//! | Module | Does |
//! | --- | --- |
//! | [`sending`], [`receiving`] | make and take frames, when the host asks |
//! | [`roster`], [`contact`] | who is on the link, and who is there |
//! | [`routing`], [`dispatch`] | decide which node a message belongs with, and store that |
//! | [`offers`], [`reports`] | a message's way there, and its receipt's way back |
//! | [`questions`], [`serving`], [`sightings`] | looks, observations and waits on another node |
//! | [`lives`] | other nodes' starts and exits, for the history |

mod contact;
pub mod dispatch;
pub mod lives;
mod offers;
mod outbox;
mod parts;
mod peer;
pub mod questions;
pub mod receiving;
mod registrations;
mod reports;
pub mod roster;
pub mod routing;
pub mod sending;
mod serving;
pub mod sightings;
pub mod wire;

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

pub use self::peer::Peer;
pub use self::registrations::Registrations;
use self::roster::Membership;
use self::wire::{Moment, Placement};
use crate::context::Context;
use crate::runtime::{Mutex, Notify};
use crate::store::{keys, records};
use crate::wit::{Address, Entry, Problem};

/// For how long an offer that has waited on its way is still taken, by the two wall clocks.
pub const OFFER_LIFE_MS: u64 = 86_400_000;

#[derive(Default)]
pub struct Links {
    by_goal: RefCell<BTreeMap<String, Rc<Link>>>,
    pub registrations: Registrations,
    /// Notified when a link's roster or messages may have changed.
    pub changed: Notify,
}

pub struct Link {
    pub goal: String,
    /// This node's id.
    pub own: String,
    /// Tells this run's frames from another's.
    run: u64,
    began_at: u64,
    membership: RefCell<Rc<Membership>>,
    /// Every other node of the roster, by id.
    peers: RefCell<BTreeMap<String, Rc<Peer>>>,
    /// For the owner, the load of the registry that the roster has.
    generation: Cell<Option<u64>>,
    /// Why the roster's registry and this node's differ.
    fault: RefCell<Option<Problem>>,
    pub is_leaving: Cell<bool>,
    has_ended: Cell<bool>,
    /// Counts frames and questions.
    count: Cell<u64>,
    pub stray_frames: Cell<u64>,
    /// The agents whose messages are to be gone through again. With None, all.
    touched: RefCell<Option<BTreeSet<Address>>>,
    to_dispatch: Notify,
    to_send: Notify,
    /// Notified when frames have been taken.
    sent: Notify,
    /// Keeps frames in the order in which they came.
    receiving: Mutex,
}

pub fn not_linked(goal: &str) -> Problem {
    let goal = crate::registry::text::echo(goal);
    Problem::new(
        "not_linked",
        format!("the goal {goal} has no link; `peerage link create` makes one"),
    )
}

impl Links {
    pub fn get(&self, goal: &str) -> Option<Rc<Link>> {
        self.by_goal.borrow().get(goal).cloned()
    }

    pub fn all(&self) -> Vec<Rc<Link>> {
        self.by_goal.borrow().values().cloned().collect()
    }

    /// That of one goal, or all.
    fn of(&self, goal: Option<&str>) -> Vec<Rc<Link>> {
        goal.map_or_else(|| self.all(), |goal| Vec::from_iter(self.get(goal)))
    }

    /// Begins the links that an earlier run left.
    pub fn restore(cx: &Rc<Context>, memberships: Vec<Membership>, placements: &[Entry]) {
        for membership in memberships {
            let link = Self::begin(cx, membership);
            for peer in link.all_peers() {
                let stored = records::find(placements, &keys::of_node(&link.goal, &peer.id));
                peer.placement.replace(stored.unwrap_or_default());
            }
        }
    }

    pub fn begin(cx: &Rc<Context>, membership: Membership) -> Rc<Link> {
        let run = wire::mark_of(&(cx.store.seed(), cx.store.stamp(), &membership.goal));
        let (peers, generation, fault, is_leaving, has_ended, stray_frames) = Default::default();
        let (touched, to_dispatch, to_send, sent, receiving) = Default::default();
        let link = Rc::new(Link {
            goal: membership.goal.clone(),
            own: cx.store.node_id(),
            run,
            began_at: cx.runtime.now(),
            membership: RefCell::new(Rc::new(membership.clone())),
            // No answer to an earlier run's question can then pass for one to this run's.
            count: Cell::new(run),
            peers,
            generation,
            fault,
            is_leaving,
            has_ended,
            stray_frames,
            touched,
            to_dispatch,
            to_send,
            sent,
            receiving,
        });
        link.set_membership(cx, membership);
        cx.links.by_goal.borrow_mut().insert(link.goal.clone(), Rc::clone(&link));
        cx.runtime.spawn(dispatch::run(Rc::clone(cx), Rc::clone(&link)));
        link
    }

    pub fn end(cx: &Context, link: &Link) {
        cx.links.by_goal.borrow_mut().remove(&link.goal);
        cx.registry.borrow_mut().disown(&link.goal);
        link.has_ended.set(true);
        link.touch_all(cx);
    }

    /// An agent's messages, or what holds them, may have changed.
    pub fn touch(&self, agent: &Address) {
        if let Some(link) = self.get(&agent.goal) {
            link.touched.borrow_mut().iter_mut().for_each(|it| it.extend([agent.clone()]));
            link.to_dispatch.notify();
            self.changed.notify();
        }
    }

    /// Other nodes may have to be told something of this goal.
    pub fn wake(&self, goal: &str) {
        self.get(goal).inspect(|link| link.to_send.notify());
    }

    /// The registry gives no word of a load, so each call looks for one.
    pub fn notice_loads(cx: &Context) {
        let links = cx.links.by_goal.borrow();
        links.values().filter(|it| it.has_new_registry(cx)).for_each(|it| it.to_send.notify());
    }
}

impl Link {
    pub fn membership(&self) -> Rc<Membership> {
        self.membership.borrow().clone()
    }

    fn set_membership(&self, cx: &Context, membership: Membership) {
        let mut before = self.peers.take();
        for node in membership.roster.nodes.iter().filter(|it| it.member.id != self.own) {
            let known = before.remove(&node.member.id);
            let peer = known.unwrap_or_else(|| Rc::new(Peer::new(node.clone())));
            if peer.node.replace(node.clone()) != *node || membership.owner != self.own {
                peer.outbox.borrow_mut().prompt(0);
            }
            self.peers.borrow_mut().insert(peer.id.clone(), peer);
        }
        if membership.owner != self.own && membership.roster.revision > 0 {
            let Membership { roster, at_ms, .. } = &membership;
            self.fault.replace(
                cx.registry.borrow_mut().adopt(&self.goal, &roster.registry, *at_ms).err(),
            );
        }
        self.membership.replace(Rc::new(membership));
        self.touch_all(cx);
    }

    pub fn is_owned(&self) -> bool {
        self.membership.borrow().owner == self.own
    }

    fn has_new_registry(&self, cx: &Context) -> bool {
        self.is_owned() && self.generation.get() != cx.registry.borrow().generation(&self.goal)
    }

    pub fn check_current(&self) -> Result<(), Problem> {
        if self.has_ended.get() { Err(not_linked(&self.goal)) } else { Ok(()) }
    }

    /// This node's name, once it has one.
    pub fn name(&self) -> Option<String> {
        Some(self.membership().roster.node(&self.own)?.member.name.clone())
    }

    /// Why it carries no messages.
    pub fn trouble(&self, cx: &Context) -> Option<Problem> {
        let (goal, membership) = (&self.goal, self.membership());
        if membership.is_revoked {
            let reason = format!(
                "the owner of {goal} has revoked this machine, or ended the link; run `peerage link leave`"
            );
            return Some(Problem::new("link_revoked", reason));
        }
        if membership.roster.revision == 0 {
            let reason = format!("the owner of {goal} has not answered yet; check that it runs");
            return Some(Problem::new("link_not_admitted", reason));
        }
        let is_missing = cx.registry.borrow().goal(goal).is_none();
        self.fault.borrow().clone().or(is_missing.then(|| {
            let reason =
                format!("the goal {goal} is not loaded; mend its registry, or leave the link");
            Problem::new("goal_not_registered", reason)
        }))
    }

    pub fn all_peers(&self) -> Vec<Rc<Peer>> {
        self.peers.borrow().values().cloned().collect()
    }

    fn deals_with(&self, peer: &Peer) -> bool {
        !peer.is_revoked() && !self.membership.borrow().is_revoked
    }

    /// The nodes that this one deals with.
    pub fn peers(&self) -> Vec<Rc<Peer>> {
        self.peers.borrow().values().filter(|peer| self.deals_with(peer)).cloned().collect()
    }

    pub fn peer(&self, id: &str) -> Option<Rc<Peer>> {
        self.peers.borrow().get(id).filter(|peer| self.deals_with(peer)).cloned()
    }

    /// The node that frames for this one are given to, and come from.
    fn hop_to(&self, peer: &Peer) -> String {
        let gateway = || peer.node.borrow().via.clone().filter(|via| *via != self.own);
        self.membership.borrow().via.clone().or_else(gateway).unwrap_or_else(|| peer.id.clone())
    }

    pub fn address(&self, agent: &str) -> Address {
        Address { goal: self.goal.clone(), agent: agent.to_owned() }
    }

    fn next_count(&self) -> u64 {
        self.count.replace(self.count.get() + 1)
    }

    fn moment(&self, cx: &Context) -> Moment {
        Moment(self.run, cx.runtime.now())
    }

    /// Who runs here, as others are told it.
    fn placement(&self, cx: &Context) -> Placement {
        let mut placement = Placement::default();
        for session in cx.sessions.latest_in(&self.goal) {
            let agent = session.agent().agent.clone();
            let process = sightings::number_of(session.process());
            // After a restart, the record stands until a look says otherwise.
            let exit = cx.history.stored(&session).exit;
            if exit.is_some() || session.has_ended() || self.is_leaving.get() {
                placement.exits.insert(agent.clone(), (process, exit));
                placement.stopped.insert(agent);
            } else {
                placement.running.insert(agent, process);
            }
        }
        placement
    }

    pub fn touch_all(&self, cx: &Context) {
        self.touched.take();
        self.to_dispatch.notify();
        self.to_send.notify();
        cx.links.changed.notify();
        cx.journal.touch_everyone();
    }
}
