//! `stop`: ending an agent that `run` or `start` began.

use std::time::Duration;

use peerage_host::{Binding, Explanation, Problem, Request};
use peerage_providers::process::ending;
use serde_json::json;

use super::LastLaunch;
use crate::arguments::Stop;
use crate::client::Client;
use crate::commands::links::require_not_elsewhere;
use crate::report::Report;
use crate::show::safe;

/// How long its `run` is given to tell the daemon, and to hand the terminal back.
const RUN_PATIENCE: Duration = Duration::from_secs(2);

pub fn stop(client: &Client, options: Stop) -> Result<Report, Problem> {
    client.as_operator()?;
    let names = super::listed(&options.names)?;
    super::together(&names, names.names.iter().map(|name| stop_one(client, name)).collect())
}

fn stop_one(client: &Client, name: &str) -> Result<Report, Problem> {
    let known = super::explain(client, name)?;
    require_not_elsewhere(&known, &format!("run `peerage stop {name}` there"))?;
    let Explanation { agent, binding, .. } = known;
    match &binding {
        Some(binding) => end(client, binding, LastLaunch::read(&client.home, &agent)?)?,
        None => LastLaunch::clear_pane(&client.home, &agent),
    }
    let pid = binding.map(|binding| binding.process.pid);
    let text = match pid {
        Some(_) => format!("{} has stopped. `peerage start {name}` brings it back.", agent.agent),
        None => format!("{} is not running.", agent.agent),
    };
    let members = json!({
        "goal_id": agent.goal,
        "agent_id": agent.agent,
        "stopped": pid.is_some(),
        "pid": pid,
    });
    Ok(Report::new(members, safe(&text)))
}

fn end(client: &Client, binding: &Binding, last: Option<LastLaunch>) -> Result<(), Problem> {
    let Binding { agent, process, session_ref, .. } = binding;
    let name = &agent.agent;
    let Some((last, run)) = last.filter(|it| it.process == *process).zip(binding.keeper) else {
        let reason = format!(
            "{name} is left running: peerage has no record of starting process {}; end it yourself \
             in {session_ref}, where `peerage focus {name}` takes you",
            process.pid
        );
        return Err(Problem::new("not_started_by_peerage", reason));
    };
    client.call(Request::ExpectExit { agent: format!("{}/{name}", agent.goal) })?;
    last.dismiss(&client.home, agent);
    ending::end(*process, run).map_err(|cause| {
        Problem::new("stop_failed", format!("{name} has not stopped: {cause}; see {session_ref}"))
    })?;
    ending::ends_within(run, RUN_PATIENCE);
    Ok(())
}
