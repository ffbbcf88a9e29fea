//! Answering a request: who calls, and what for.

use std::thread;

use peerage_host::{Caller, CallerFacts, Error, Identity, Lineage, Problem, Request};

use super::connections::Incoming;
use super::engine::{Engine, Stop};
use super::log::{self, log};
use super::store;
use crate::wire::{CallerInfo, CallerOptions, Diagnosis, Operation};

const OUTSIDE_NAMESPACE: &str = "the daemon was started in a PID namespace, and cannot see callers \
                                 outside it; run `peerage daemon stop` in there, and try again";

/// Parts the component's refusal from its failure.
pub fn judged<T>(result: Result<T, Error>) -> Result<Result<T, Problem>, Error> {
    match result {
        Err(Error::Problem(problem)) => Ok(Err(problem)),
        other => other.map(Ok),
    }
}

impl Engine {
    pub(super) fn receive(&mut self, incoming: Incoming) -> Result<(), Error> {
        let Incoming { connection, request, lineage, mut responder } = incoming;
        let Some(lineage) = lineage else {
            responder.answer::<()>(Err(Problem::new("audience_not_authorized", OUTSIDE_NAMESPACE)));
            return Ok(());
        };
        self.sources.refresh(self.driver.peerage())?;
        let caller = self.caller(&lineage, request.caller.clone())?;
        let agent = match &caller.identity {
            Identity::Agent(agent) => Some(agent.clone()),
            _ => None,
        };
        let is_operator = judged(self.driver.peerage().require_operator(&caller))?;
        if is_operator.is_ok() {
            responder.warnings = self.sources.warnings();
        }
        match request.operation {
            Operation::Call(request) => {
                if !matches!(*request, Request::Signal { .. } | Request::Report { .. }) {
                    self.sources.fetch_if_old();
                }
                if let Request::Report { report } = &*request
                    && !self.admit_report(agent.as_ref(), &lineage, report)?
                {
                    responder.answer::<()>(Err(super::agents::not_bound()));
                    return Ok(());
                }
                return self.call(connection, responder, caller, *request);
            }
            Operation::DescribeCaller => responder.answer(Ok(CallerInfo {
                agent,
                goal: judged(self.driver.peerage().goal_of(&caller))?,
                goals: self.driver.peerage().goals(&caller)?,
                kinds: self.driver.peerage().kinds()?,
                folders_goal: caller.default_goal.filter(|_| is_operator.is_ok()),
                projects_goals: is_operator
                    .iter()
                    .flat_map(|()| self.sources.projects_goals(&request.caller))
                    .collect(),
                troubles: is_operator.iter().flat_map(|()| self.sources.troubles()).collect(),
                not_operator: is_operator.err(),
            })),
            Operation::GuessKinds(commands) => {
                let kinds =
                    commands.iter().map(|command| self.driver.peerage().guess_kind(command));
                responder.answer(Ok(kinds.collect::<Result<Vec<_>, _>>()?));
            }
            Operation::Capture(binding) => {
                let look = self.driver.terminals().workers.look_at(*binding);
                let _ = thread::Builder::new()
                    .spawn(move || responder.answer(is_operator.map(|()| look())));
            }
            Operation::Diagnose => {
                let (home, cache) = (self.home.clone(), self.cache_fault.clone());
                let diagnose = move |()| Diagnosis {
                    store: store::check_room(&home.store()).err(),
                    log: log::check(&home.log()).err(),
                    cache,
                };
                let _ = thread::Builder::new()
                    .spawn(move || responder.answer(is_operator.map(diagnose)));
            }
            Operation::Attend => {
                let Some(stream) = responder.keep_open() else { return Ok(()) };
                self.attendants.insert(connection, (agent.clone(), stream));
                let Some(agent) = agent else { return Ok(()) };
                let name = format!("{}/{}", agent.goal, agent.agent);
                log!("the `run` of {name} attends");
                // An earlier daemon bound it, and a look shows how.
                if !self.driver.terminals().bindings.has(&agent) {
                    self.own_call(&Request::Observe { agent: name, excerpt: None })?;
                }
            }
            Operation::OpenChannel => self.open_channel(agent, &lineage, None, responder)?,
            Operation::AttachChannel(role) => {
                self.open_channel(agent, &lineage, Some(role), responder)?;
            }
            Operation::Exited { process, status } => {
                self.take_exit(&lineage, process, &status, responder)?;
            }
            Operation::CarryLinks => responder.answer(match is_operator {
                Ok(()) => Ok(self.carry_links()?),
                Err(problem) => Err(problem),
            }),
            Operation::Stop => {
                if is_operator.is_ok() {
                    self.stop = Some(Stop::new(true));
                }
                responder.answer(is_operator);
            }
        }
        Ok(())
    }

    fn caller(&mut self, lineage: &Lineage, caller: CallerOptions) -> Result<Caller, Error> {
        let default_goal = self.sources.default_goal(&caller);
        let CallerOptions { acting_as, goal, agents_only, .. } = caller;
        let ancestor_was_bound = self.driver.terminals().bindings.covers(lineage);
        let facts = CallerFacts { ancestor_was_bound, agents_only };
        let identity = self.driver.peerage().identify_caller(lineage, &facts)?;
        Ok(Caller { identity, acting_as, goal, default_goal })
    }
}
