//! The names that other nodes ask the owner to register. Only its host can edit a registry (L4).

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures_channel::oneshot::{self, Sender};

use super::{Link, routing};
use crate::context::Context;
use crate::registry::edits;
use crate::runtime::Notify;
use crate::wit::{Address, Problem};

const HOST_MS: u64 = 8_000;
const MAX_WAITING: usize = 256;

#[derive(Default)]
pub struct Registrations {
    waiting: RefCell<BTreeMap<Address, Waiting>>,
    pub asked: Notify,
}

#[derive(Default)]
struct Waiting {
    is_taken: bool,
    askers: Vec<Sender<Option<Problem>>>,
}

impl Registrations {
    pub(super) async fn ask_host(
        &self,
        cx: &Context,
        link: &Link,
        name: &str,
    ) -> Result<(), Problem> {
        let agent = link.address(&edits::agent_id(name)?);
        if agent.agent.starts_with(&routing::operator_of("")) {
            return Err(Problem::new(
                "invalid_name",
                "that would pass for a machine's operator; choose another name",
            ));
        }
        let is_registered = || cx.registry.borrow().is_registered(&agent);
        let mut refusal = None;
        if !is_registered() && self.waiting.borrow().len() < MAX_WAITING {
            let (asker, answered) = oneshot::channel();
            self.waiting.borrow_mut().entry(agent.clone()).or_default().askers.push(asker);
            self.asked.notify();
            refusal = cx
                .runtime
                .before(cx.runtime.after(HOST_MS), answered)
                .await
                .and_then(|it| it.ok()?);
            self.waiting.borrow_mut().remove(&agent);
        }
        if is_registered() {
            return Ok(());
        }
        Err(refusal.unwrap_or_else(|| {
            let owner = link.name().unwrap_or_default();
            Problem::new("registry_not_ours", format!("{owner} did not register it; do so there"))
        }))
    }

    /// The names that the host has not been given.
    pub fn take(&self) -> Vec<Address> {
        let mut waiting = self.waiting.borrow_mut();
        let new = waiting.iter_mut().filter_map(|(agent, it)| {
            (!std::mem::replace(&mut it.is_taken, true)).then(|| agent.clone())
        });
        new.collect()
    }

    pub fn answer(&self, agent: &Address, refusal: Option<&Problem>) {
        for asker in self.waiting.borrow_mut().remove(agent).unwrap_or_default().askers {
            asker.send(refusal.map(|it| Problem::new(&it.code, &it.reason))).ok();
        }
    }
}
