//! `link`: one goal on several machines. All of it is for the operator only.

mod create;
mod invitations;
mod join;
mod leave;
mod status;

use std::path::{self, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use peerage_host::{Link, Problem};
use peerage_link::Server;

pub use self::status::findings;
use super::links;
use crate::arguments::{self, Access};
use crate::client::Client;
use crate::files;
use crate::report::Report;

/// How long a link that this command has just tried may take to work for the daemon too.
const START_PATIENCE: Duration = Duration::from_secs(30);
const START_POLL: Duration = Duration::from_millis(20);

pub fn perform(client: &Client, order: arguments::Link) -> Result<Report, Problem> {
    client.as_operator()?;
    match order {
        arguments::Link::Create { url, machine, access } => {
            create::create(client, &machine, server(&url, access)?)
        }
        arguments::Link::Invite { name, expires } => invitations::invite(client, &name, expires),
        arguments::Link::Join { invitation, url, access } => {
            join::join(client, &invitation, url, access)
        }
        arguments::Link::Status => status::status(client),
        arguments::Link::Revoke { name } => invitations::revoke(client, &name),
        arguments::Link::Leave => leave::leave(client),
    }
}

fn server(urls: &str, access: Access) -> Result<Server, Problem> {
    let Access { creds, nkey, user, password, token, tlsca, tlscert, tlskey, tlsfirst } = access;
    // The daemon reads these, from another folder.
    let absolute = |file: Option<PathBuf>| {
        file.map(|it| path::absolute(&it).map_err(|error| files::unreadable(&it, &error)))
            .transpose()
    };
    let given = |word: Option<String>| word.filter(|it| !it.is_empty());
    let server = Server {
        urls: Vec::new(),
        user: given(user),
        password: given(password),
        token: given(token),
        creds: absolute(creds)?,
        nkey: absolute(nkey)?,
        tls_ca: absolute(tlsca)?,
        tls_cert: absolute(tlscert)?,
        tls_key: absolute(tlskey)?,
        tls_first: tlsfirst,
    };
    server.at(urls)
}

/// The link of the caller's goal or, where nothing settles the goal, the only one.
fn chosen(client: &Client) -> Result<Link, Problem> {
    let mut all = links::all(client)?;
    let goal = match (client.caller_info()?.goal, &client.caller.goal) {
        (Ok(goal), _) => goal,
        // A goal that is joined appears only with its owner's first word.
        (Err(_), Some(given)) => given.clone(),
        (Err(_), None) if all.len() == 1 => return Ok(all.remove(0)),
        (Err(_), None) if all.is_empty() => {
            return Err(Problem::new("not_linked", format!("no goal has a link; {HOW_TO_LINK}")));
        }
        (Err(problem), None) => return Err(problem),
    };
    let advice = match &all[..] {
        [] => HOW_TO_LINK.to_owned(),
        [first, ..] => format!("for one that has, add --goal-id {}", first.goal),
    };
    all.into_iter()
        .find(|link| link.goal == goal)
        .ok_or_else(|| Problem::new("not_linked", format!("the goal {goal} has no link; {advice}")))
}

const HOW_TO_LINK: &str = "share one with `peerage link create NATS_URL --machine NAME`";

/// Has the daemon carry a goal's link, and waits until it is connected and the link has no trouble.
fn await_working(client: &Client, goal: &str) -> Result<Link, Problem> {
    let deadline = Instant::now() + START_PATIENCE;
    loop {
        let condition = links::conditions(client)?.remove(goal).unwrap_or_default();
        let link = links::of(client, goal)?;
        let trouble = condition.trouble.or(link.as_ref().and_then(|it| it.trouble.clone()));
        match link {
            Some(link) if condition.is_connected && trouble.is_none() => return Ok(link),
            _ if Instant::now() < deadline => thread::sleep(START_POLL),
            _ => {
                let cause = trouble.map_or("it has not connected".into(), |it| it.reason);
                let reason = format!(
                    "the link of {goal} is set up but does not work yet: {cause}. The daemon keeps \
                     trying; see `peerage link status`"
                );
                return Err(Problem::new("link_not_ready", reason));
            }
        }
    }
}
