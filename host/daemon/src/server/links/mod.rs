//! The daemon's part in links: a carrier for each that reaches other machines, and a registrar while
//! it owns any. Both work on threads of their own, so no local call ever waits for the network.

mod admission;
mod calls;
mod node;
mod registrar;

use std::collections::{BTreeMap, HashMap};
use std::sync::mpsc::Sender;

use peerage_host::{Caller, Component, Error, Link, Problem, Request};
use peerage_link::{Carrier, Condition, Membership, is_revoked};

use self::calls::Calls;
pub use self::calls::{LinkCall, Waiter};
use self::node::LinkedGoal;
use super::engine::{Engine, Event};
use super::log::log;
use super::requests::judged;
use crate::goals::LinkFile;
use crate::home::Home;

pub struct Links {
    calls: Calls,
    component: Component,
    /// By goal, each with what it was started from.
    carriers: HashMap<String, (Membership, Carrier)>,
    pub has_registrar: bool,
    /// The calls that the component has yet to answer, by ticket.
    pub waiters: HashMap<u64, Waiter>,
}

impl Links {
    pub fn new(component: &Component, events: Sender<Event>) -> Self {
        let (carriers, waiters) = Default::default();
        let (calls, component) = (Calls::new(events), component.clone());
        Self { calls, component, carriers, has_registrar: false, waiters }
    }

    /// Has the engine look at its links again, once it is done with the event at hand.
    pub fn note_change(&self) {
        self.calls.tell(Event::LinksChanged);
    }

    /// None if the link needs no carrier.
    fn carry(&mut self, home: &Home, link: &Link) -> Result<Option<Condition>, Problem> {
        let running = self.carriers.remove(&link.goal);
        if is_revoked(link) {
            return Ok(None);
        }
        let Some(LinkFile { membership, .. }) = LinkFile::of(home, link)? else { return Ok(None) };
        let carrier = match running {
            Some((same, carrier)) if same == membership && !carrier.has_ended() => carrier,
            _ => {
                let (home, goal, calls) = (home.clone(), link.goal.clone(), self.calls.clone());
                Carrier::start(membership.clone(), LinkedGoal { home, goal, calls })?
            }
        };
        let condition = carrier.condition();
        self.carriers.insert(link.goal.clone(), (membership, carrier));
        Ok(Some(condition))
    }
}

impl Engine {
    /// Starts and ends carriers to match the links and their files. Says how each is, by goal.
    pub(super) fn carry_links(&mut self) -> Result<BTreeMap<String, Condition>, Error> {
        let listed = self.driver.query(&Caller::operator(), &Request::ListLinks { probe: false });
        let all: Vec<Link> = judged(listed)?.unwrap_or_default();
        let links = &mut self.links;
        links.carriers.retain(|goal, _| all.iter().any(|link| link.goal == *goal));
        if !links.has_registrar && all.iter().any(|link| link.owner == link.node) {
            links.has_registrar = registrar::start(&self.home, &links.component, &links.calls);
        }
        let carried = all.into_iter().filter_map(|link| {
            let condition = links.carry(&self.home, &link).unwrap_or_else(|problem| {
                log!("the link of {} is not carried: {}", link.goal, problem.reason);
                Some(Condition { trouble: Some(problem), ..Condition::default() })
            });
            Some((link.goal, condition?))
        });
        Ok(carried.collect())
    }

    pub(super) fn take_link_call(&mut self, call: LinkCall) -> Result<(), Error> {
        let LinkCall { goal, request, waiter } = call;
        if matches!(request, Request::AnswerRegistration { .. }) {
            self.sources.refresh(self.driver.peerage())?;
        }
        let ticket = self.driver.queue_call(Caller { goal, ..Caller::operator() }, &request)?;
        self.links.waiters.insert(ticket, waiter);
        Ok(())
    }
}
