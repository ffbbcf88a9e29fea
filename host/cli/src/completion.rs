//! The names that a shell offers for an argument.

use clap_complete::CompletionCandidate;
use peerage_host::{Page, Request};

use crate::call;
use crate::client::Client;
use crate::home::Home;
use crate::show::listing::Listing;
use crate::show::safe;

/// A key press must not make a home.
fn client() -> Option<Client> {
    Some(Client::new(Home::find().ok().filter(|home| home.path().exists())?, None))
}

pub fn agent_names() -> Vec<CompletionCandidate> {
    let listing = client().and_then(|client| {
        let page = Page { cursor: None, size: Some(1000) };
        Listing::parse(&call!(client, Request::Directory { page } => Packet).ok()?).ok()
    });
    let rows = listing.into_iter().flat_map(|listing| listing.rows).filter(|row| row.registered);
    rows.map(|row| CompletionCandidate::new(&row.agent_id).help(Some(safe(row.state()).into())))
        .collect()
}

pub fn goal_names() -> Vec<CompletionCandidate> {
    let caller_info = client().and_then(|client| client.caller_info().ok());
    caller_info
        .into_iter()
        .flat_map(|caller_info| caller_info.goals)
        .map(CompletionCandidate::new)
        .collect()
}
