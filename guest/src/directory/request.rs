//! What a request for a listing comes to: a page of rows, a scope gap or an error (A3, D4).

use crate::registry::text::{screened, squeeze};
use crate::registry::{Goal, Grant, Registry, Row};
use crate::scope::{Actor, NOT_AUTHORIZED};
use crate::wit::{Caller, Identity, Page, Problem};

const DEFAULT_PAGE_SIZE: u32 = 24;
const MAX_PAGE_SIZE: u32 = 1000;
const ECHO_LIMIT: usize = 160;
pub const OPERATOR_MEMBERSHIP: &str = "local_surface";

pub struct Listing<'a> {
    pub goal_id: Option<String>,
    pub caller_id: Option<String>,
    pub membership: &'static str,
    pub cursor: Option<String>,
    pub access: Access<'a>,
}

pub enum Access<'a> {
    Granted { goal: &'a Goal, rows: &'a [Row], more: bool },
    Gap { detail: &'static str, reason: String, leases_known: bool },
}

pub fn resolve<'a>(
    registry: &'a Registry,
    caller: &Caller,
    page: &Page,
) -> Result<Listing<'a>, Problem> {
    // As in LoopX, a blank --agent-id names no caller.
    let acting_as = caller.acting_as.clone().filter(|name| !name.trim().is_empty());
    let caller = &Caller { acting_as, ..caller.clone() };
    // Only the operator may learn that a goal exists without having scope over it (A4).
    let operators_goal = match caller.identity {
        Identity::Operator => match registry.goal_for(caller, &Actor::Operator, None) {
            Err(problem) if caller.goal.is_some() => return Err(problem),
            found => found.ok(),
        },
        _ => None,
    };
    let size = page_size(page)?;
    let actor = registry.actor(caller);
    let agent = match &actor {
        Ok(Actor::Agent(agent)) => Some(agent.clone()),
        _ => None,
    };
    match actor.and_then(|actor| registry.goal_for(caller, &actor, None)) {
        Ok(goal) => {
            let cursor = cursor(page, Some(goal))?;
            let after = cursor.as_deref().unwrap_or_default();
            let rest = &goal.rows[goal.rows.partition_point(|row| row.id.as_str() <= after)..];
            let rows = &rest[..size.min(rest.len())];
            let membership = match &agent {
                None => OPERATOR_MEMBERSHIP,
                Some(agent) if agent.goal == goal.id => "registered_agent",
                Some(agent) if goal.grant(agent) == Some(Grant::Steward) => "steward",
                Some(_) => "delegate",
            };
            Ok(Listing {
                goal_id: Some(goal.id.clone()),
                caller_id: agent.map(|a| match a.goal == goal.id {
                    true => a.agent,
                    false => format!("{}/{}", a.goal, a.agent),
                }),
                membership,
                cursor,
                access: Access::Granted { goal, rows, more: rows.len() < rest.len() },
            })
        }
        Err(problem) if problem.code == NOT_AUTHORIZED => {
            Ok(gap(caller, operators_goal, cursor(page, None)?, problem.reason))
        }
        Err(problem) => Err(problem),
    }
}

fn gap<'a>(
    caller: &Caller,
    goal: Option<&Goal>,
    cursor: Option<String>,
    reason: String,
) -> Listing<'a> {
    const NOT_A_MEMBER: (&str, &str) =
        ("unregistered_agent", "caller_agent_id_is_not_registered_for_this_goal");
    let (caller_id, own_goal, (membership, detail)) = match &caller.identity {
        Identity::Unproven(_) => (None, None, ("unproven", "caller_identity_could_not_be_proven")),
        Identity::Agent(own) => (Some(own.agent.clone()), Some(&own.goal), NOT_A_MEMBER),
        Identity::Operator => {
            let name = caller.acting_as.as_deref().and_then(|name| screened(name, ECHO_LIMIT));
            (name, goal.map(|goal| &goal.id), NOT_A_MEMBER)
        }
    };
    // The operator's reason repeats the name, which a packet must not if the name is private.
    let reason = match (&caller.identity, &caller_id) {
        (Identity::Operator, None) => "that is not an agent id; `peerage ls` lists them".to_owned(),
        _ => reason,
    };
    let leases_known = goal.is_some_and(|goal| goal.leases_known);
    Listing {
        goal_id: caller.goal.as_ref().or(own_goal).map(|id| id.trim().to_owned()),
        caller_id,
        membership,
        cursor,
        access: Access::Gap { detail, reason, leases_known },
    }
}

fn page_size(page: &Page) -> Result<usize, Problem> {
    match page.size.unwrap_or(DEFAULT_PAGE_SIZE) {
        size @ 1..=MAX_PAGE_SIZE => Ok(size as usize),
        size => {
            let reason =
                format!("a page of {size} rows cannot be listed; ask for 1 to {MAX_PAGE_SIZE}");
            Err(Problem::new("invalid_argument", reason).with("limit", MAX_PAGE_SIZE))
        }
    }
}

fn cursor(page: &Page, goal: Option<&Goal>) -> Result<Option<String>, Problem> {
    let Some(given) = page.cursor.as_deref().filter(|given| !given.is_empty()) else {
        return Ok(None);
    };
    // An id that looks like a secret is still a cursor that we handed out.
    let row = goal.and_then(|goal| goal.row(&squeeze(given)));
    let cursor = row.map(|row| row.id.clone()).or_else(|| screened(given, ECHO_LIMIT));
    cursor.map(Some).ok_or_else(|| {
        Problem::new(
            "agent_directory_collection_failed",
            "that is not a cursor; pass the `next_cursor` of the page before, or none",
        )
    })
}
