//! The names that a shell offers for an argument.

use std::ffi::OsStr;

use clap_complete::CompletionCandidate;

use crate::client::Client;
use crate::home::Home;
use crate::listings::listings_here;
use crate::show::safe;

/// A key press must not make a home.
fn client() -> Option<Client> {
    Some(Client::new(Home::find().ok().filter(|home| home.path().exists())?, None))
}

pub fn agent_names() -> Vec<CompletionCandidate> {
    let listing = client().and_then(|client| listings_here(&client).ok());
    let rows =
        listing.into_iter().flatten().flat_map(|listing| listing.rows).filter(|row| row.registered);
    rows.map(|row| CompletionCandidate::new(&row.agent_id).help(Some(safe(row.state()).into())))
        .collect()
}

/// The same for the last name of a list such as `api,do`.
pub fn agent_lists(typed: &OsStr) -> Vec<CompletionCandidate> {
    let typed = typed.to_string_lossy();
    let (before, last) = typed.split_at(typed.rfind(',').map_or(0, |comma| comma + 1));
    let fits = |candidate: &CompletionCandidate| {
        let name = candidate.get_value().to_string_lossy();
        name.starts_with(last) && !before.split(',').any(|earlier| earlier == name)
    };
    agent_names().into_iter().filter(fits).map(|name| name.add_prefix(before)).collect()
}

pub fn goal_names() -> Vec<CompletionCandidate> {
    let caller_info = client().and_then(|client| client.caller_info().ok());
    caller_info
        .into_iter()
        .flat_map(|caller_info| caller_info.goals)
        .map(CompletionCandidate::new)
        .collect()
}
