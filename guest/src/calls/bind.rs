//! Ties an agent to a process (G7), and takes in that process's hooks.

use std::rc::Rc;

use crate::admission::chain;
use crate::context::Context;
use crate::delivery::{Event, Proof};
use crate::envelope;
use crate::presence::Session;
use crate::scope::{OPERATOR, require_operator};
use crate::store::records::{self, Bound};
use crate::store::{Batch, keys};
use crate::wit::{Binding, Caller, Identity, Liveness, Problem};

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
    for rival in cx.sessions.rivals(&binding) {
        cx.sessions.look(&rival).await;
    }

    let lock = cx.store.lock().await;
    let rivals = cx.sessions.rivals(&binding);
    let is_running = |it: &&Rc<Session>| !it.has_ended() && cx.providers.can_look(&it.binding());
    if let Some(rival) = rivals.iter().find(is_running) {
        return Err(taken(&rival.binding(), &binding));
    }
    let key = |agent| keys::of_agent(keys::BINDINGS, agent);
    let displaced = rivals.iter().filter(|rival| *rival.agent() != binding.agent);
    let mut others: Vec<_> = displaced.map(|rival| records::delete(key(rival.agent()))).collect();
    others.push(records::put(key(&binding.agent), &Bound(binding.clone())));
    others.push(records::delete(keys::of_agent(keys::SHARED, &binding.agent)));
    cx.commit(&lock, Batch { others, ..Batch::default() }, None).await?;

    for rival in rivals {
        cx.sessions.remove(rival.agent());
        cx.couriers.wake(rival.agent());
    }
    cx.couriers.wake(&binding.agent);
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

/// Takes in a lifecycle hook. It counts only from the agent itself.
pub fn signal(
    cx: &Rc<Context>,
    caller: &Caller,
    event: &str,
    prompt: Option<&str>,
) -> Result<(), Problem> {
    cx.registry.borrow().actor(caller)?;
    let session = match &caller.identity {
        Identity::Agent(agent) => cx.sessions.running(agent),
        _ => None,
    };
    let session = session.ok_or_else(|| {
        Problem::new("not_bound", "hooks count only from an agent started with `peerage run`")
    })?;
    let liveness = match event {
        "turn_started" | "gate_closed" => Liveness::Working,
        "gate_opened" => Liveness::Blocked,
        "turn_ended" => Liveness::Idle,
        _ => return Ok(()),
    };
    if let Some(prompt) = prompt.filter(|_| event == "turn_started") {
        accept_prompt(cx, &session, prompt);
    }
    session.hook(liveness, cx.runtime.now());
    chain::follow_hook(cx, session.agent(), liveness);
    cx.couriers.wake(session.agent());
    Ok(())
}

/// A prompt confirms the messages whose trailers it holds.
fn accept_prompt(cx: &Rc<Context>, session: &Session, prompt: &str) {
    let held: Vec<_> = envelope::ids_in_trailers(prompt)
        .filter_map(|id| cx.store.open_message(session.agent(), cx.store.number_of(id)?))
        .filter(|message| message.was_written_to(session.process()))
        .collect();
    if held.is_empty() {
        return session.prompted(cx.runtime.now());
    }
    let task_cx = Rc::clone(cx);
    cx.runtime.spawn(async move {
        for message in held {
            task_cx.record(&message.target, message.number, &Event::Taken(Proof::Hook)).await;
        }
    });
}
