//! Short ways to name agents and callers.

use crate::{Address, Caller, Identity};

impl Address {
    /// An agent of a goal.
    pub fn new(goal: impl Into<String>, agent: impl Into<String>) -> Self {
        Self { goal: goal.into(), agent: agent.into() }
    }
}

impl From<Identity> for Caller {
    fn from(identity: Identity) -> Self {
        Self { identity, acting_as: None, goal: None, default_goal: None }
    }
}

impl Caller {
    /// The person at this machine.
    pub fn operator() -> Self {
        Identity::Operator.into()
    }

    /// An agent that the host has proven to be the caller.
    pub fn agent(goal: impl Into<String>, agent: impl Into<String>) -> Self {
        Identity::Agent(Address::new(goal, agent)).into()
    }
}
