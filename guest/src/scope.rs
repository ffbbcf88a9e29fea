//! Who calls, which goals are theirs to see, and whom a name means (A1 to A4, G1, G7).

use crate::registry::text::{echo, squeeze};
use crate::registry::{Goal, Registry, names};
use crate::wit::{Address, Caller, CallerFacts, Identity, Problem};

/// The reserved name of the person at this machine.
pub const OPERATOR: &str = "operator";
pub(crate) const NOT_AUTHORIZED: &str = "audience_not_authorized";

/// Whom a call is judged as.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Actor {
    Operator,
    Agent(Address),
}

impl Actor {
    /// Of messages, an agent sees only its own (A1).
    pub fn may_see_message(&self, sender: &Address, target: &Address) -> bool {
        match self {
            Self::Agent(own) => own == sender || own == target,
            Self::Operator => true,
        }
    }
}

/// Refuses everyone but the operator (G7).
pub fn require_operator(caller: &Caller) -> Result<(), Problem> {
    match &caller.identity {
        Identity::Operator => Ok(()),
        Identity::Agent(_) => Err(Problem::new(
            "operator_only",
            "only the operator may do this; ask the person at this machine",
        )),
        Identity::Unproven(why) => Err(unproven(why)),
    }
}

/// A caller that would pass for the operator is unproven if its host has cause to doubt that (A2).
pub fn narrowed(identity: Identity, facts: CallerFacts) -> Identity {
    let why = match identity {
        Identity::Operator if facts.ancestor_was_bound => {
            "it runs under an agent that the store no longer has; register that agent again, or \
             start it anew with `peerage run`"
        }
        Identity::Operator if facts.agents_only => {
            "this agent is not bound to a name; start it with `peerage run NAME -- …`, or have the \
             operator run `peerage bind`"
        }
        identity => return identity,
    };
    Identity::Unproven(why.to_owned())
}

impl Registry {
    /// Whom the call is judged as: the proven caller, or the agent that the operator acts as (A2).
    pub fn actor(&self, caller: &Caller) -> Result<Actor, Problem> {
        let acting_as = caller.acting_as.as_deref().map(squeeze);
        match (&caller.identity, acting_as.as_deref()) {
            (Identity::Unproven(why), _) => Err(unproven(why)),
            (Identity::Operator, None | Some(OPERATOR)) => Ok(Actor::Operator),
            (Identity::Operator, Some(name)) => self.acted_agent(caller, name).map(Actor::Agent),
            (Identity::Agent(own), Some(name)) if !names_itself(own, name) => Err(Problem::new(
                "operator_only",
                "only the operator may act as another agent; leave out --from and --agent-id",
            )),
            (Identity::Agent(own), _) if self.is_registered(own) => Ok(Actor::Agent(own.clone())),
            (Identity::Agent(_), _) => Err(Problem::new(
                NOT_AUTHORIZED,
                "you are not a registered agent; ask the operator to run `peerage register`",
            )),
        }
    }

    /// The goal that a bare name is looked up in, if it is in the caller's scope.
    pub fn goal_of(&self, caller: &Caller) -> Result<String, Problem> {
        Ok(self.goal_for(caller, &self.actor(caller)?, None)?.id.clone())
    }

    /// The ids of the goals in the caller's scope, sorted.
    pub fn goals(&self, caller: &Caller) -> Vec<String> {
        let Ok(actor) = self.actor(caller) else { return Vec::new() };
        let ids = self.all_goals().map(|goal| &goal.id);
        ids.filter(|id| self.in_scope(&actor, id)).cloned().collect()
    }

    /// A1. An agent has scope only while it is registered on its own goal.
    pub fn in_scope(&self, actor: &Actor, goal: &str) -> bool {
        match actor {
            Actor::Operator => true,
            Actor::Agent(agent) => {
                self.is_registered(agent) && self.goal(goal).is_some_and(|goal| admits(goal, agent))
            }
        }
    }

    /// The agent that `agent` or `goal/agent` means to this caller. Only an exact name matches.
    pub fn target(&self, caller: &Caller, name: &str) -> Result<Address, Problem> {
        let actor = self.actor(caller)?;
        let (goal, agent) = split(name.trim());
        if names::is_broadcast(agent) || goal == Some("*") {
            return Err(Problem::new(
                "broadcast_not_allowed",
                "there is no broadcast; name one agent, as `peerage ls` lists them",
            ));
        }
        let is_open = actor == Actor::Operator && goal.is_none() && caller.goal.is_none();
        let chosen = self.goal_for(caller, &actor, goal);
        let lacks_it = !chosen.as_ref().is_ok_and(|goal| goal.can_address(agent));
        // A goal whose file is broken may have the name too.
        let elsewhere = (is_open && lacks_it && self.failed_source().is_none())
            .then(|| self.only_goal_of(agent));
        let goal = elsewhere.flatten().map_or(chosen, Ok)?;
        if agent == OPERATOR || goal.can_address(agent) {
            Ok(Address { goal: goal.id.clone(), agent: agent.to_owned() })
        } else if caller.identity == Identity::Operator {
            Err(self.unknown_agent("agent_not_registered", goal, agent))
        } else {
            Err(out_of_scope())
        }
    }

    /// The goal that was named, or else the one that the caller and the actor settle.
    pub(crate) fn goal_for(
        &self,
        caller: &Caller,
        actor: &Actor,
        named: Option<&str>,
    ) -> Result<&Goal, Problem> {
        let named = named.or(caller.goal.as_deref()).map(str::trim);
        match actor {
            Actor::Operator => self.operators_goal(caller, named),
            Actor::Agent(agent) => self
                .goal(named.unwrap_or(&agent.goal))
                .filter(|goal| admits(goal, agent))
                .ok_or_else(out_of_scope),
        }
    }

    fn operators_goal(&self, caller: &Caller, named: Option<&str>) -> Result<&Goal, Problem> {
        if let Some(id) = named {
            return self.goal(id).ok_or_else(|| self.unknown_goal(Some(id)));
        }
        if let Some(id) = &caller.default_goal {
            // A goal whose file is broken must not silently give way to another.
            match self.goal(id) {
                Some(goal) => return Ok(goal),
                None if self.failed_source().is_some() => return Err(self.unknown_goal(Some(id))),
                None => {}
            }
        }
        let mut goals = self.all_goals();
        match (goals.next(), goals.next()) {
            (Some(only), None) => Ok(only),
            (None, _) => Err(self.unknown_goal(None)),
            _ => {
                let choices = names::listed(self.goal_ids());
                let reason =
                    format!("there are several goals ({choices}); choose one with --goal-id");
                Err(Problem::new("goal_ambiguous", reason).with("goals", choices))
            }
        }
    }

    fn acted_agent(&self, caller: &Caller, name: &str) -> Result<Address, Problem> {
        let (named, agent) = split(name);
        let address = |goal: &Goal| Address { goal: goal.id.clone(), agent: agent.to_owned() };
        let chosen = self.goal_for(caller, &Actor::Operator, named);
        if let Some(goal) = chosen.as_ref().ok().filter(|goal| goal.can_address(agent)) {
            return Ok(address(goal));
        }
        match self.only_goal_of(agent).filter(|_| named.is_none()) {
            Some(only) => Ok(address(only)),
            None => Err(self.unknown_agent(NOT_AUTHORIZED, chosen?, agent)),
        }
    }

    /// The goal that has an agent of this name, if just one has.
    fn only_goal_of(&self, agent: &str) -> Option<&Goal> {
        let mut homes = self.all_goals().filter(|goal| goal.can_address(agent));
        homes.next().filter(|_| homes.next().is_none())
    }

    fn goal_ids(&self) -> impl Iterator<Item = &str> {
        self.all_goals().map(|goal| goal.id.as_str())
    }

    /// For the operator's eyes only, like [`Self::unknown_agent`].
    fn unknown_goal(&self, id: Option<&str>) -> Problem {
        let near = names::nearest(id.unwrap_or_default(), &mut self.goal_ids());
        let subject =
            id.map_or("there is no goal".into(), |id| format!("there is no goal `{}`", echo(id)));
        let advice = if let Some((source, trouble)) = self.failed_source() {
            format!("{source} could not be loaded: {}", trouble.reason)
        } else if !near.is_empty() {
            format!("did you mean {}?", near.join(" or "))
        } else if self.all_goals().next().is_some() {
            format!("pass --goal-id with one of {}", names::listed(self.goal_ids()))
        } else {
            "run `peerage init --goal-id GOAL AGENT...` to make one".to_owned()
        };
        suggesting(Problem::new("goal_not_registered", format!("{subject}; {advice}")), &near)
    }

    fn unknown_agent(&self, code: &str, goal: &Goal, agent: &str) -> Problem {
        let registered = || goal.rows.iter().filter(|row| row.is_addressable()).map(|row| &*row.id);
        let near = names::nearest(agent, &mut registered());
        let elsewhere = self.all_goals().find(|other| other.can_address(agent));
        let advice = if let Some(other) = elsewhere {
            format!("for the one of that name on another goal, write {}/{agent}", other.id)
        } else if !near.is_empty() {
            format!("did you mean {}?", near.join(" or "))
        } else if goal.registered_count > 0 {
            let known = names::listed(registered());
            format!("its agents are {known}, and `peerage register` adds one")
        } else {
            "add it with `peerage register`".to_owned()
        };
        let reason =
            format!("`{}` is not a registered agent of {}; {advice}", echo(agent), goal.id);
        suggesting(Problem::new(code, reason), &near)
    }
}

fn admits(goal: &Goal, agent: &Address) -> bool {
    goal.id == agent.goal || goal.grant(agent).is_some()
}

fn split(name: &str) -> (Option<&str>, &str) {
    match name.split_once('/') {
        Some((goal, agent)) if goal == "*" || names::is_goal_id(goal) => (Some(goal), agent),
        _ => (None, name),
    }
}

fn names_itself(own: &Address, name: &str) -> bool {
    let (goal, agent) = split(name);
    agent == own.agent && goal.is_none_or(|goal| goal == own.goal)
}

fn suggesting(problem: Problem, near: &[&str]) -> Problem {
    if near.is_empty() { problem } else { problem.with("did_you_mean", near.join(", ")) }
}

fn unproven(why: &str) -> Problem {
    Problem::new(NOT_AUTHORIZED, why)
}

/// One answer for what is out of scope and for what does not exist (A4).
fn out_of_scope() -> Problem {
    Problem::new(
        NOT_AUTHORIZED,
        "there is no such agent or goal in your scope; `peerage ls` lists whom you can reach",
    )
}
