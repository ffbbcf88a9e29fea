//! Who has come, and what for.

use std::time::Instant;

use peerage_host::{Caller, Error, Identity, Lineage, Problem, Request};

use super::connections::Visit;
use super::engine::Engine;
use crate::wire::{Errand, Standing, Viewpoint};

const NOT_BOUND: &str = "this agent is not bound to a name; start it with `peerage run NAME -- …`, \
                         or have the operator run `peerage bind`";

/// Parts the component's refusal from its failure.
pub fn judged<T>(result: Result<T, Error>) -> Result<Result<T, Problem>, Error> {
    match result {
        Err(Error::Problem(problem)) => Ok(Err(problem)),
        other => other.map(Ok),
    }
}

impl Engine {
    pub(super) fn receive(&mut self, visit: Visit) -> Result<(), Error> {
        let Visit { ticket, order, lineage, stream, mut responder } = visit;
        self.sources.refresh(&mut self.peerage)?;
        let caller = self.caller(&lineage, order.viewpoint)?;
        let agent = match &caller.identity {
            Identity::Agent(agent) => Some(agent.clone()),
            _ => None,
        };
        let is_operator = judged(self.peerage.require_operator(&caller))?;
        if is_operator.is_ok() {
            responder.warnings = self.sources.warnings();
        }
        match order.errand {
            Errand::Call(request) => {
                if !matches!(*request, Request::Signal { .. }) {
                    self.sources.fetch_if_old();
                }
                self.waiting.insert(ticket, responder);
                return self.call(ticket, caller, &request);
            }
            Errand::Standing => responder.answer(Ok(Standing {
                agent,
                goal: judged(self.peerage.goal_of(&caller))?,
                goals: self.peerage.goals(&caller)?,
                kinds: self.peerage.kinds()?,
                folders_goal: caller.default_goal.filter(|_| is_operator.is_ok()),
                troubles: is_operator.iter().flat_map(|()| self.sources.troubles()).collect(),
                not_operator: is_operator.err(),
            })),
            Errand::GuessKinds(commands) => {
                let kinds = commands.iter().map(|command| self.peerage.guess_kind(command));
                responder.answer(Ok(kinds.collect::<Result<Vec<_>, _>>()?));
            }
            Errand::Capture(binding) => {
                let look = self.terminals.look_at(*binding);
                std::thread::spawn(move || responder.answer(is_operator.map(|()| look())));
            }
            Errand::Attend => {
                self.attendants.insert(ticket, (agent, stream));
                responder.answer(Ok(()));
            }
            Errand::OpenChannel => {
                let opened = agent.map(|agent| self.channels.open(agent, &lineage, stream));
                responder.answer(opened.ok_or_else(|| Problem::new("not_bound", NOT_BOUND)));
            }
            Errand::Stop => {
                self.stop_asked = self.stop_asked.or(is_operator.is_ok().then(Instant::now));
                responder.answer(is_operator);
            }
        }
        Ok(())
    }

    fn caller(&mut self, lineage: &Lineage, viewpoint: Viewpoint) -> Result<Caller, Error> {
        let Viewpoint { acting_as, goal, folder, agents_only } = viewpoint;
        let identity = match self.peerage.identify(lineage)? {
            Identity::Operator if agents_only => Identity::Unproven(NOT_BOUND.into()),
            identity => identity,
        };
        let default_goal = folder.and_then(|folder| self.sources.goal_in(&folder));
        Ok(Caller { identity, acting_as, goal, default_goal })
    }
}
