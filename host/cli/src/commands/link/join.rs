//! `link join`: taking part in a goal that another machine shares.

use std::path::Path;

use peerage_daemon::goals::LinkFile;
use peerage_host::{Link, Problem, Request};
use peerage_link::{Membership, PrivateKey, Session, Token};
use serde_json::json;

use crate::arguments::Access;
use crate::client::Client;
use crate::commands::links;
use crate::commands::registry::Editor;
use crate::files;
use crate::report::Report;
use crate::show::safe;

const MAX_TOKEN_BYTES: u64 = 64 << 10;

pub fn join(
    client: &Client,
    invitation: &str,
    url: Option<String>,
    access: Access,
) -> Result<Report, Problem> {
    let token = read_token(invitation)?;
    let Token { goal, machine, owner, .. } = &token;
    if let Some(given) = client.caller.goal.as_ref().filter(|it| !it.eq_ignore_ascii_case(goal)) {
        let reason = format!("the token is for the goal {goal}, not {given}; leave out --goal-id");
        return Err(Problem::new("goal_conflict", reason));
    }
    let earlier = links::of(client, goal)?;
    earlier.as_ref().map(require_ended).transpose()?;
    let server = super::server(&url.unwrap_or_else(|| token.urls.join(",")), access)?;
    let membership = Membership { link: token.link, key: PrivateKey::generate()?, server };

    let session = Session::open(&membership).map_err(|problem| match problem.code.as_str() {
        "server_unreachable" => {
            Problem { reason: format!("{}, or give another --url", problem.reason), ..problem }
        }
        _ => problem,
    })?;
    let node: String = client.query(Request::Introduce)?;
    let enter = || {
        client.query::<Link>(Request::JoinGoal {
            goal: goal.clone(),
            owner: owner.clone(),
            via: None,
        })
    };
    let leave = || client.call(Request::LeaveLink { goal: goal.clone() });
    if earlier.is_none() {
        // The token is not spent on a goal that cannot be had here.
        enter()?;
        session.apply(&token, &node).inspect_err(|_| drop(leave()))?;
    } else {
        // Nor is anything given up for a token that does not work.
        session.apply(&token, &node)?;
        leave().and_then(|_| enter())?;
    }
    record(client, goal, membership.clone())?;
    super::await_working(client, goal)?;

    let text = format!("This machine, {machine}, has joined {} on the goal {goal}.", owner.name);
    let text = safe(&text) + "\nNext: peerage run --register NAME -- COMMAND";
    let url = membership.server.name();
    let members = json!({"goal_id": goal, "machine": machine, "owner": owner.name, "url": url});
    Ok(Report::new(members, text))
}

fn read_token(argument: &str) -> Result<Token, Problem> {
    if argument != "-" {
        return Token::decode(argument);
    }
    Token::decode(&String::from_utf8_lossy(&files::read_start(Path::new("-"), MAX_TOKEN_BYTES)?))
}

/// Only a link that was revoked, or that never began, gives way to a new one.
fn require_ended(link: &Link) -> Result<(), Problem> {
    match link.trouble.as_ref().map(|it| it.code.as_str()) {
        Some("link_revoked" | "link_not_admitted") => Ok(()),
        _ => {
            let reason = format!(
                "this machine is on the link of {} already; use the token on another, or run \
                 `peerage link leave` first",
                link.goal
            );
            Err(Problem::new("already_linked", reason))
        }
    }
}

fn record(client: &Client, goal: &str, membership: Membership) -> Result<(), Problem> {
    let editor = Editor::new(client)?;
    LinkFile::new(membership).write(&client.home, goal)?;
    editor.make_default_here(goal)
}
