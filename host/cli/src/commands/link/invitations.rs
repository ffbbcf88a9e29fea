//! `link invite` and `link revoke`: who may be on a goal that this machine shares.

use std::io::{self, IsTerminal};
use std::time::Duration;

use jiff::Timestamp;
use peerage_daemon::goals::{Invitation, LinkFile};
use peerage_host::{Link, LinkNode, Problem, Request};
use peerage_link::{Secret, Token};
use serde_json::json;

use crate::client::Client;
use crate::commands::links;
use crate::report::{self, Report, USAGE};
use crate::show::{self, FAINT, paint, safe};

const MAX_NAME_BYTES: usize = 63;
const MAX_LIFETIME: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// The component refuses the same names, but only once the token has been carried to its machine.
pub fn check_name(name: &str) -> Result<(), Problem> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(is_allowed) {
        return Ok(());
    }
    let reason = format!(
        "a machine cannot be called {name:?}; use 1 to {MAX_NAME_BYTES} letters, digits, `.`, `_` or `-`"
    );
    Err(Problem::new("invalid_name", reason))
}

fn is_named(node: &LinkNode, name: &str) -> bool {
    node.member.name.eq_ignore_ascii_case(name)
}

pub fn invite(client: &Client, name: &str, lifetime: Duration) -> Result<Report, Problem> {
    check_name(name)?;
    if lifetime.is_zero() || lifetime > MAX_LIFETIME {
        return Err(Problem::new(USAGE, "a token works for up to 30 days; change --expires"));
    }
    let _lock = client.home.lock_for_editing()?;
    let link = super::chosen(client)?;
    links::require_owner(&link, "invite")?;
    let file = LinkFile::of(&client.home, &link)?;
    let (mut file, owner) = file.zip(links::node(&link, &link.node)).ok_or_else(|| {
        let reason = format!("the goal {} has no NATS server; {}", link.goal, super::HOW_TO_LINK);
        Problem::new("not_linked", reason)
    })?;
    let is_there = |standing: &str| matches!(standing, "this" | "reachable");
    if link.nodes.iter().any(|it| is_named(it, name) && is_there(&it.standing)) {
        let reason = format!("{name} is on the goal {} already; choose another name", link.goal);
        return Err(Problem::new("name_taken", reason));
    }

    let (secret, machine) = (Secret::generate()?, name.to_owned());
    let expires_at_ms = Timestamp::now().as_millisecond() + lifetime.as_millis() as i64;
    let digest = secret.digest();
    file.invitations.push(Invitation { machine, digest, expires_at_ms, used_by: None });
    file.write(&client.home, &link.goal)?;
    let token = Token {
        goal: link.goal.clone(),
        link: file.membership.link,
        urls: file.membership.server.urls,
        owner: owner.member.clone(),
        machine: name.to_owned(),
        secret,
    };
    let (token, expires_at) = (token.encode(), show::time(expires_at_ms));
    let members =
        json!({"goal_id": link.goal, "machine": name, "token": token, "expires_at": expires_at});
    // Standard output is the token alone, for a pipe.
    if io::stdout().is_terminal() {
        let hint =
            format!("Keep this secret. It works once: on {name}, run `peerage link join TOKEN`.");
        report::note(&paint(FAINT, hint));
    }
    Ok(Report::new(members, token))
}

pub fn revoke(client: &Client, name: &str) -> Result<Report, Problem> {
    let _lock = client.home.lock_for_editing()?;
    let link = super::chosen(client)?;
    // Neither half may keep the other from being done.
    let withdrawn = withdraw_invitations(client, &link, name);
    let revoked =
        client.for_goal(&link.goal).query::<Link>(Request::RevokeNode { name: name.into() });
    let (withdrawn, goal) = (withdrawn?, &link.goal);
    let was_member = link.nodes.iter().any(|it| is_named(it, name));
    let text = match revoked {
        Ok(_) => {
            format!("{name} is off the goal {goal}: it can send nothing, and learns nothing new.")
        }
        Err(_) if withdrawn > 0 && !was_member => format!("{name} can no longer join {goal}."),
        Err(problem) => return Err(problem),
    };
    let members = json!({"goal_id": goal, "machine": name, "tokens_withdrawn": withdrawn});
    Ok(Report::new(members, safe(&text)))
}

fn withdraw_invitations(client: &Client, link: &Link, name: &str) -> Result<usize, Problem> {
    let Some(mut file) = LinkFile::of(&client.home, link)? else { return Ok(0) };
    let count = file
        .invitations
        .extract_if(.., |it| it.machine.eq_ignore_ascii_case(name) && it.is_open())
        .count();
    if count > 0 {
        file.write(&client.home, &link.goal)?;
    }
    Ok(count)
}
