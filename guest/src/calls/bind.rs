//! Ties an agent to a process (G7).

use std::rc::Rc;

use crate::context::Context;
use crate::history::History;
use crate::links::sightings;
use crate::presence::Session;
use crate::requests::Followers;
use crate::scope::{OPERATOR, require_operator};
use crate::store::records::{self, Bound};
use crate::store::{Batch, keys};
use crate::wit::{Binding, Caller, Problem};

pub async fn bind(cx: &Rc<Context>, caller: &Caller, mut binding: Binding) -> Result<(), Problem> {
    require_operator(caller)?;
    let name = format!("{}/{}", binding.agent.goal, binding.agent.agent);
    binding.agent = cx.registry.borrow().target(caller, &name)?;
    if binding.agent.agent == OPERATOR {
        let reason = "`operator` is the person at this machine; bind a registered agent";
        return Err(Problem::new("agent_not_registered", reason));
    }
    if cx.providers.get(&binding.provider).is_none() {
        let reason =
            format!("the provider {:?} is not declared; declare it first", binding.provider);
        return Err(Problem::new("unknown_provider", reason));
    }
    sightings::check_not_running(cx, &binding.agent).await?;
    for rival in cx.sessions.rivals(&binding) {
        cx.sessions.look(&rival).await;
    }

    let lock = cx.store.lock().await;
    let rivals = cx.sessions.rivals(&binding);
    let is_running = |it: &&Rc<Session>| !it.has_ended() && cx.providers.can_look(&it.binding());
    if let Some(rival) = rivals.iter().find(is_running) {
        return Err(taken(&rival.binding(), &binding));
    }
    let displaced = rivals.iter().filter(|rival| *rival.agent() != binding.agent);
    let records_of = |it: &Rc<Session>| {
        [keys::BINDINGS, keys::LIVES].map(|prefix| keys::of_agent(prefix, it.agent()))
    };
    let mut others: Vec<_> = displaced.flat_map(records_of).map(records::delete).collect();
    let key = keys::of_agent(keys::BINDINGS, &binding.agent);
    others.push(records::put(key, &Bound(binding.clone())));
    others.push(records::delete(keys::of_agent(keys::SHARED, &binding.agent)));
    let mut batch = Batch { others, ..Batch::default() };
    let life = History::add_start(cx, &binding, &mut batch);
    batch.others.push(records::put(keys::of_agent(keys::LIVES, &binding.agent), &life));
    cx.commit(&lock, batch, None).await?;

    for rival in rivals {
        cx.history.take(rival.agent());
        cx.sessions.remove(rival.agent());
        cx.couriers.wake(rival.agent());
        cx.journal.touch_agent(rival.agent());
        Followers::wake(cx, rival.agent());
    }
    cx.history.set(&binding.agent, life);
    cx.couriers.wake(&binding.agent);
    cx.journal.touch_agent(&binding.agent);
    cx.links.touch(&binding.agent);
    cx.sessions.bind(binding);
    Ok(())
}

fn taken(rival: &Binding, wanted: &Binding) -> Problem {
    let Binding { agent, provider, process, .. } = rival;
    let (name, pid) = (&agent.agent, process.pid);
    let problem = if *agent == wanted.agent {
        let reason = format!(
            "{name} is running already (process {pid}, in {provider}); end it first, or use another name"
        );
        Problem::new("agent_already_running", reason)
    } else {
        let reason = format!("process {pid} is bound already, as {name}; choose another");
        Problem::new("process_already_bound", reason)
    };
    problem.with("pid", pid)
}
