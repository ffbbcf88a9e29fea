//! Who waits for which request (R4, R6). A restart forgets it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use crate::context::Context;
use crate::delivery::Message;
use crate::links::routing;
use crate::runtime::Notify;
use crate::scope::OPERATOR;
use crate::wit::{Address, Problem};

/// An asker still counts as waiting for this long, so that it can call again or reconnect.
pub const BETWEEN_CALLS_MS: u64 = 2_000;

#[derive(Default)]
pub struct Waiters {
    /// By asker, and then by the numbers of its requests.
    askers: RefCell<BTreeMap<Address, BTreeMap<u64, Wait>>>,
    /// For each request, tells any caller that waits for it of a change.
    changes: RefCell<BTreeMap<u64, Notify>>,
}

struct Wait {
    target: Address,
    /// The calls that wait for it now.
    calls: u32,
    /// Until when a call may yet come, and whether the asker has said that one will.
    expected_until: u64,
    is_announced: bool,
}

impl Wait {
    fn blocks(&self, now: u64) -> bool {
        self.calls > 0 || (self.is_announced && now < self.expected_until)
    }
}

impl Waiters {
    fn change(&self, request: &Message, now: u64, change: impl FnOnce(&mut Wait)) {
        let mut askers = self.askers.borrow_mut();
        let new = || Wait {
            target: request.target.clone(),
            calls: 0,
            expected_until: 0,
            is_announced: false,
        };
        let wait = askers
            .entry(request.sender.clone())
            .or_default()
            .entry(request.number)
            .or_insert_with(new);
        (wait.expected_until, wait.is_announced) = (now.saturating_add(BETWEEN_CALLS_MS), false);
        change(wait);
    }

    /// The asker has said that it will collect this next.
    pub fn announce(&self, request: &Message, now: u64) {
        self.change(request, now, |wait| wait.is_announced = true);
    }

    pub fn enter(&self, request: &Message, now: u64) {
        self.change(request, now, |wait| wait.calls += 1);
    }

    pub fn leave(&self, request: &Message, now: u64) {
        let is_known = |waits: &BTreeMap<u64, Wait>| waits.contains_key(&request.number);
        if self.askers.borrow().get(&request.sender).is_some_and(is_known) {
            self.change(request, now, |wait| wait.calls = wait.calls.saturating_sub(1));
        }
    }

    /// Drops what is known of a request whose asker has been told its ending.
    pub fn forget(&self, request: &Message) {
        let mut askers = self.askers.borrow_mut();
        if askers.get_mut(&request.sender).is_some_and(|waits| {
            waits.remove(&request.number);
            waits.is_empty()
        }) {
            askers.remove(&request.sender);
        }
    }

    /// For how much longer its asker counts as waiting for it. None while a call does.
    pub fn waits_ms(&self, request: &Message, now: u64) -> Option<u64> {
        match self.askers.borrow().get(&request.sender).and_then(|waits| waits.get(&request.number))
        {
            Some(wait) => (wait.calls == 0).then(|| wait.expected_until.saturating_sub(now)),
            None => Some(0),
        }
    }

    /// The askers of a goal that wait for one of its agents, each with that agent and the request's number.
    pub fn blocking(&self, goal: &str, now: u64) -> Vec<(String, String, u64)> {
        let is_agent = |it: &Address| it.goal == goal && it.agent != OPERATOR;
        let (askers, mut blocking) = (self.askers.borrow(), Vec::new());
        for (asker, waits) in askers.iter().filter(|(asker, _)| is_agent(asker)) {
            for (number, wait) in
                waits.iter().filter(|(_, it)| it.blocks(now) && is_agent(&it.target))
            {
                blocking.push((asker.agent.clone(), wait.target.agent.clone(), *number));
            }
        }
        blocking
    }

    /// Ends at the next `changed` of this request.
    pub fn listen(&self, number: u64) -> futures_channel::oneshot::Receiver<()> {
        self.changes.borrow_mut().entry(number).or_default().listen()
    }

    pub fn changed(&self, number: u64) {
        self.changes.borrow_mut().remove(&number);
    }
}

/// Refuses a wait of `asker` for `target`, if that one waits for it through any number of others.
pub fn check_circle(cx: &Context, asker: &Address, target: &Address) -> Result<(), Problem> {
    // A person can answer from another terminal.
    if [asker, target].iter().any(|party| party.agent == OPERATOR) {
        return Ok(());
    }
    let (askers, now) = (cx.waiters.askers.borrow(), cx.runtime.now());
    let elsewhere = routing::waits_elsewhere(cx, &target.goal);
    let (mut seen, mut next) = (BTreeSet::from([target]), vec![target]);
    while let Some(agent) = next.pop() {
        let here =
            askers.get(agent).into_iter().flat_map(BTreeMap::values).filter(|it| it.blocks(now));
        let there = elsewhere.iter().filter(|(waiting, _)| waiting == agent).map(|(_, it)| it);
        for awaited in here.map(|wait| &wait.target).chain(there) {
            if awaited == asker {
                let reason = format!(
                    "{} is waiting for you, so neither would go on; \
                     first reply to the request that you were sent, or end your turn",
                    target.agent
                );
                return Err(Problem::new("circular_wait", reason));
            }
            next.extend((awaited.agent != OPERATOR && seen.insert(awaited)).then_some(awaited));
        }
    }
    Ok(())
}
