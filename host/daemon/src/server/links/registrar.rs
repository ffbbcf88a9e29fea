//! Registers the names that other nodes ask for, in the registries that are this machine's own.

use std::thread;
use std::time::Duration;

use peerage_host::{Address, Component, Peerage, Problem, Request};

use super::calls::Calls;
use crate::goals::{Origin, OwnRegistry};
use crate::home::Home;
use crate::server::engine::Event;
use crate::server::log::log;

const TAKE_TIMEOUT_MS: u64 = 600_000;
const RETRY_PAUSE: Duration = Duration::from_secs(1);

/// Serves one batch of names, and tells the engine, which starts another while it owns a link.
pub fn start(home: &Home, component: &Component, calls: &Calls) -> bool {
    let (home, component, calls) = (home.clone(), component.clone(), calls.clone());
    let serve = move || {
        let take = Request::TakeRegistrations { timeout_ms: TAKE_TIMEOUT_MS };
        let asked = calls.query::<Vec<Address>>(None, take);
        for agent in asked.inspect_err(|_| thread::sleep(RETRY_PAUSE)).unwrap_or_default() {
            let refusal = register(&home, &component, &agent).err().map(|it| for_asker(&agent, it));
            let _ = calls.call(None, Request::AnswerRegistration { agent, refusal });
        }
        calls.tell(Event::RegistrarEnded);
    };
    let started = thread::Builder::new().spawn(serve);
    started.inspect_err(|error| log!("other nodes cannot register names: {error}")).is_ok()
}

fn register(home: &Home, component: &Component, address: &Address) -> Result<(), Problem> {
    let Address { goal, agent } = address;
    // Opening a registry loads it, which the daemon's own instance must not see.
    let mut peerage = Peerage::new(component)?;
    let _lock = home.lock_for_editing()?;
    Origin::require_own_registry(home, goal)?;
    let mut file = OwnRegistry::open(home, &mut peerage, goal)?
        .ok_or_else(|| Problem::new("goal_not_registered", "it has no registry"))?;
    file.edit(|text| peerage.add_agents(text, std::slice::from_ref(agent)))?;
    file.save()
}

/// The cause names paths of this machine, so it goes to the log alone.
fn for_asker(Address { goal, agent }: &Address, problem: Problem) -> Problem {
    log!("{goal}/{agent} is not registered for another node: {}", problem.reason);
    let reason = match problem.code.as_str() {
        "registry_not_ours" => {
            format!(
                "the goal {goal} follows a registry that peerage never changes; add {agent} there"
            )
        }
        _ => format!(
            "the machine that shares {goal} cannot edit its registry; run `peerage register {agent}` there"
        ),
    };
    Problem::new(&problem.code, reason)
}
