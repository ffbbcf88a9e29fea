//! Bindings, and the callers that they prove (A2, G7).

use std::rc::Rc;

use super::Core;
use super::ledger::Batch;
use super::records::{self, Bound};
use super::seat::Seat;
use crate::scope::{OPERATOR, require_operator};
use crate::wit::{Binding, Caller, Identity, Lineage, Problem};

impl Core {
    pub fn identify(&self, lineage: &Lineage) -> Identity {
        let unproven = |why: &str| Identity::Unproven(why.to_owned());
        if !self.ledger.is_open() {
            return unproven("the store has not been read, so no binding is known");
        }
        for ancestor in &lineage.ancestors {
            match self.seats.of_process(ancestor.process) {
                Some(seat) if seat.ended.get() => {
                    return unproven("its agent has ended; start it again with `peerage run`");
                }
                Some(seat) => return Identity::Agent(seat.agent().clone()),
                None => {}
            }
            if let Some(remedy) = self.profiles.borrow().is_shared_process(&ancestor.command) {
                return Identity::Unproven(remedy);
            }
        }
        if lineage.marked {
            unproven(
                "it was started under `peerage run`, but cannot be traced to a running agent; \
                 call from the agent itself, or from a new terminal",
            )
        } else if !lineage.complete || lineage.ancestors.is_empty() {
            unproven("its parent processes cannot be traced; try again")
        } else {
            Identity::Operator
        }
    }

    pub async fn bind(
        self: &Rc<Self>,
        caller: &Caller,
        mut binding: Binding,
    ) -> Result<(), Problem> {
        require_operator(caller)?;
        let name = format!("{}/{}", binding.agent.goal, binding.agent.agent);
        binding.agent = self.registry.borrow().target(caller, &name)?;
        if binding.agent.agent == OPERATOR {
            let reason = "`operator` is the person at this machine; bind a registered agent";
            return Err(Problem::new("agent_not_registered", reason));
        }
        if self.provider(&binding.provider).is_none() {
            let reason =
                format!("the provider {:?} is not declared; declare it first", binding.provider);
            return Err(Problem::new("unknown_provider", reason));
        }
        for rival in self.rivals(&binding) {
            self.look(&rival).await;
        }

        let turn = self.ledger.turns.take().await;
        let rivals = self.rivals(&binding);
        if let Some(rival) = rivals.iter().find(|rival| !rival.ended.get() && self.can_look(rival))
        {
            return Err(taken(rival, &binding));
        }
        let key = |agent| records::of_agent(records::BINDINGS, agent);
        let displaced = rivals.iter().filter(|rival| *rival.agent() != binding.agent);
        let mut others: Vec<_> =
            displaced.map(|rival| records::delete(key(rival.agent()))).collect();
        others.push(records::put(key(&binding.agent), &Bound(binding.clone())));
        self.commit(&turn, Batch { others, ..Batch::default() }).await?;

        for rival in rivals {
            self.end(&rival);
            self.seats.remove(rival.agent());
        }
        let agent = binding.agent.clone();
        self.seats.insert(binding);
        self.attend(&agent);
        Ok(())
    }

    /// The seats that have this binding's agent or one of its processes, other than the binding itself.
    fn rivals(&self, binding: &Binding) -> Vec<Rc<Seat>> {
        let processes = [Some(binding.process), binding.keeper].into_iter().flatten();
        let by_process = processes.filter_map(|process| self.seats.of_process(process));
        let is_same =
            |seat: &Seat| *seat.agent() == binding.agent && seat.binding.process == binding.process;
        by_process.chain(self.seats.running(&binding.agent)).filter(|seat| !is_same(seat)).collect()
    }

    /// Takes in a lifecycle hook. It counts only from the agent itself.
    pub fn signal(
        self: &Rc<Self>,
        caller: &Caller,
        event: &str,
        prompt: Option<&str>,
    ) -> Result<(), Problem> {
        self.registry.borrow().actor(caller)?;
        let seat = match &caller.identity {
            Identity::Agent(agent) => self.seats.running(agent),
            _ => None,
        };
        let seat = seat.ok_or_else(|| {
            Problem::new("not_bound", "hooks count only from an agent started with `peerage run`")
        })?;
        self.hook(&seat, event);
        if let Some(prompt) = prompt.filter(|_| event == "turn_started") {
            self.accept_prompt(&seat, prompt);
        }
        Ok(())
    }
}

fn taken(rival: &Seat, wanted: &Binding) -> Problem {
    let Binding { agent, provider, process, .. } = &rival.binding;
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
