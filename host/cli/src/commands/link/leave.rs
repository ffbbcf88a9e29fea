//! `link leave`.

use peerage_daemon::goals::LinkFile;
use peerage_host::{Problem, Request};
use peerage_link::Session;
use serde_json::json;

use crate::call;
use crate::client::Client;
use crate::commands::links;
use crate::commands::renaming::remove_traces;
use crate::report::Report;
use crate::show::{self, safe};

pub fn leave(client: &Client) -> Result<Report, Problem> {
    let (link, home) = (super::chosen(client)?, &client.home);
    let (goal, is_owner) = (&link.goal, link.owner == link.node);
    let file = LinkFile::of(home, &link).ok().flatten();
    let details = call!(client, Request::LeaveLink { goal: goal.clone() } => Done)?;
    let untold = show::detail(&details, "untold").unwrap_or_default().split(',').map(str::trim);
    let untold: Vec<_> = untold.filter(|name| !name.is_empty()).collect();

    let lock = home.lock_for_editing()?;
    LinkFile::remove(home, goal)?;
    if !is_owner && !client.caller_info()?.goals.contains(goal) {
        remove_traces(home, goal)?;
    }
    drop(lock);
    links::conditions(client)?;
    // The stream may hold the news for a machine that is away. What is in it expires by itself.
    if let Some(file) = file.filter(|_| is_owner && untold.is_empty()) {
        let _ = Session::open(&file.membership).and_then(|session| session.remove_stream());
    }

    let mut text = match is_owner {
        true => format!("The goal {goal} is no longer shared, and goes on here."),
        false => format!("This machine has left the goal {goal}."),
    };
    if !untold.is_empty() {
        let remedy = match is_owner {
            true => "run `peerage link leave` there",
            false => "revoke this machine on the one that shares the goal",
        };
        text += &format!(" {} could not be told; {remedy}.", untold.join(", "));
    }
    Ok(Report::new(json!({"goal_id": goal, "untold": untold}), safe(&text)))
}
