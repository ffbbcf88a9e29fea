//! Fetching goals' listings from the daemon.

use peerage_host::{Page, Problem, Request};

use crate::call;
use crate::client::Client;
use crate::show::listing::Listing;

const MAX_PAGE_ROWS: u32 = 1000;

pub fn listing_of(client: &Client, size: Option<u32>) -> Result<Listing, Problem> {
    Listing::parse(
        &call!(client, Request::Directory { page: Page { cursor: None, size } } => Packet)?,
    )
}

/// As much of the client's goal as one page holds.
pub fn whole_listing(client: &Client) -> Result<Listing, Problem> {
    listing_of(client, Some(MAX_PAGE_ROWS))
}

/// That of the caller's goal or, where nothing settles which that is, those of all.
pub fn listings_here(client: &Client) -> Result<Vec<Listing>, Problem> {
    match whole_listing(client) {
        Err(problem) if problem.code == "goal_ambiguous" => client
            .caller_info()?
            .goals
            .iter()
            .map(|goal| whole_listing(&client.for_goal(goal)))
            .collect(),
        listing => Ok(vec![listing?]),
    }
}
