//! `focus`: taking the operator to an agent's terminal.

use peerage_host::{Explanation, Problem};
use peerage_providers::panes;
use serde_json::json;

use crate::client::Client;
use crate::commands::links::require_not_elsewhere;
use crate::report::Report;
use crate::show::safe;

pub fn focus(client: &Client, name: &str) -> Result<Report, Problem> {
    client.as_operator()?;
    let known = super::explain(client, name)?;
    require_not_elsewhere(&known, &format!("run `peerage focus {name}` there"))?;
    let Explanation { agent, binding, .. } = known;
    let binding = binding.ok_or_else(|| {
        let reason =
            format!("{} is not running; start it with `peerage start {name}`", agent.agent);
        Problem::new("agent_not_running", reason)
    })?;
    panes::focus(&binding, &client.home.sockets()).map_err(|cause| {
        Problem::new("focus_failed", format!("{} cannot be shown: {cause}", agent.agent))
    })?;
    let members = json!({
        "goal_id": agent.goal,
        "agent_id": agent.agent,
        "provider": binding.provider,
        "provider_session_ref": binding.session_ref,
    });
    let text = format!("{} is in front, in {}.", agent.agent, binding.session_ref);
    Ok(Report::new(members, safe(&text)))
}
