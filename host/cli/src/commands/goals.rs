//! `goals`: every goal, with its folder and what goes on there.

use peerage_daemon::goals::Origin;
use peerage_host::{Problem, Request, Summary};
use serde_json::json;

use super::renaming;
use crate::arguments::Goals;
use crate::client::Client;
use crate::files;
use crate::listings::whole_listing;
use crate::report::Report;
use crate::show::{Cell, FAINT, PLAIN, STRONG, Table, WARN, short_folder};

pub fn perform(client: &Client, order: Option<Goals>) -> Result<Report, Problem> {
    match order {
        None | Some(Goals::List) => list(client),
        Some(Goals::Rename { goal, renaming: new }) => {
            renaming::rename_goal(client, &goal, &new.to, new.resume)
        }
        Some(Goals::Remove { goal, force }) => renaming::remove_goal(client, &goal, force),
    }
}

fn list(client: &Client) -> Result<Report, Problem> {
    let caller_info = client.caller_info()?;
    if let (None, Some(unproven)) = (&caller_info.agent, &caller_info.not_operator) {
        return Err(unproven.clone());
    }
    let is_operator = caller_info.not_operator.is_none();
    let mut table = Table::new(&["", "GOAL", "AGENTS", "RUNNING", "WAITING", "FOLDER"], &[5]);
    let mut goals = Vec::new();
    for goal in &caller_info.goals {
        let client = client.for_goal(goal);
        let listing = whole_listing(&client)?;
        let running = listing.rows.iter().filter(|row| row.presence.is_some()).count();
        let waiting = match is_operator {
            true => client.query::<Summary>(Request::Overview)?.pending as usize,
            false => listing.rows.iter().map(|row| row.messages.waiting).sum(),
        };
        // An origin with a fault is among the daemon's warnings.
        let origin = Origin::of(&client.home, goal).ok().flatten().filter(|_| is_operator);
        let folder = origin.as_ref().map(|origin| files::name(&origin.folder));
        let follows = origin.and_then(|origin| origin.followed());
        let is_current = caller_info.goal.as_ref() == Ok(goal);
        let place = short_folder(folder.as_deref().unwrap_or_default())
            + &follows.as_ref().map(|it| format!(" (follows {it})")).unwrap_or_default();
        table.push(vec![
            Cell::new(if is_current { "*" } else { "" }, STRONG),
            Cell::new(goal, STRONG),
            Cell::new(listing.registered_agent_count.to_string(), PLAIN),
            Cell::new(running.to_string(), PLAIN),
            Cell::new(waiting.to_string(), if waiting > 0 { WARN } else { PLAIN }),
            Cell::new(place, FAINT),
        ]);
        goals.push(json!({
            "goal_id": goal,
            "current": is_current,
            "agents": listing.registered_agent_count,
            "running": running,
            "waiting": waiting,
            "folder": folder,
            "follows": follows,
        }));
    }
    let text = match goals.is_empty() {
        true => "There is no goal yet. `peerage run --register NAME -- COMMAND` makes one.".into(),
        false => table.render(),
    };
    Ok(Report::new(json!({"goals": goals}), text))
}
