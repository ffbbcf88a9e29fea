//! Which agents and messages a caller is told of, when it asks for all (H2, W4).

use crate::context::Context;
use crate::scope::Actor;
use crate::wit::{Address, Caller, Problem};

pub struct Audience<'a> {
    cx: &'a Context,
    actor: Actor,
    /// With none, all in the actor's scope.
    goal: Option<String>,
}

impl<'a> Audience<'a> {
    pub fn of(cx: &'a Context, caller: &Caller) -> Result<Self, Problem> {
        let actor = cx.registry.borrow().actor(caller)?;
        let is_narrowed =
            caller.goal.is_some() || (actor == Actor::Operator && caller.default_goal.is_some());
        let goal = is_narrowed.then(|| cx.registry.borrow().goal_of(caller)).transpose()?;
        Ok(Self { cx, actor, goal })
    }

    pub fn follows(&self, agent: &Address) -> bool {
        self.goal.as_ref().is_none_or(|goal| agent.goal == *goal)
            && self.cx.registry.borrow().in_scope(&self.actor, &agent.goal)
    }

    pub fn sees_message(&self, sender: &Address, target: &Address) -> bool {
        self.actor.may_see_message(sender, target) && (self.follows(sender) || self.follows(target))
    }
}
