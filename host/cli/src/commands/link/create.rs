//! `link create`: sharing a goal from this machine.

use peerage_daemon::goals::LinkFile;
use peerage_host::{Link, Problem, Request};
use peerage_link::{LinkId, Membership, PrivateKey, Server, Session};
use serde_json::json;

use crate::client::Client;
use crate::commands::links;
use crate::commands::registry::Editor;
use crate::report::Report;
use crate::show::safe;

/// On a goal that is shared already, it changes the name and the server, and keeps the machines.
pub fn create(client: &Client, machine: &str, server: Server) -> Result<Report, Problem> {
    super::invitations::check_name(machine)?;
    let goal = Editor::new(client)?.goal_to_use()?;
    let membership = match earlier_file(client, &goal)? {
        Some(file) => Membership { server, ..file.membership },
        None => Membership { link: LinkId::generate()?, key: PrivateKey::generate()?, server },
    };
    // No lock is held while the network is waited for.
    Session::open(&membership)?.make_stream()?;
    share(client, &goal, machine, membership.clone())?;
    super::await_working(client, &goal)?;

    let url = membership.server.name();
    let text = safe(&format!("This machine, {machine}, shares the goal {goal} through {url}."))
        + "\nNext: peerage link invite NAME";
    Ok(Report::new(json!({"goal_id": goal, "machine": machine, "url": url}), text))
}

fn earlier_file(client: &Client, goal: &str) -> Result<Option<LinkFile>, Problem> {
    let Some(link) = links::of(client, goal)? else { return Ok(None) };
    links::require_owner(&link, "share it")?;
    LinkFile::of(&client.home, &link)
}

fn share(client: &Client, goal: &str, machine: &str, new: Membership) -> Result<(), Problem> {
    let mut editor = Editor::new(client)?;
    let key = new.key.public().to_string();
    let mut file = earlier_file(client, goal)?.unwrap_or_else(|| LinkFile::new(new.clone()));
    if file.membership.key != new.key {
        let reason = format!("another command has just shared {goal}; see `peerage link status`");
        return Err(Problem::new("already_linked", reason));
    }
    if !editor.caller_info.goals.iter().any(|it| it == goal) {
        editor.establish(goal, &[])?;
    }
    // The file comes first, since it counts for nothing until the link has its key.
    file.membership = new;
    file.write(&client.home, goal)?;
    client.for_goal(goal).query::<Link>(Request::ShareGoal { name: machine.into(), key }).map(drop)
}
