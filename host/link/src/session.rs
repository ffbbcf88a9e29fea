//! A command's own short connection: to try the server, to join, or to tidy up.

use async_nats::{Client, ConnectOptions};
use peerage_host::Problem;
use tokio::runtime::{Builder, Runtime};

use crate::mailbox::Mailbox;
use crate::{Membership, Token, joining};

pub struct Session<'a> {
    membership: &'a Membership,
    client: Client,
    runtime: Runtime,
}

pub(crate) fn runtime() -> Result<Runtime, Problem> {
    Builder::new_current_thread().enable_all().build().map_err(not_started)
}

pub(crate) fn not_started(error: std::io::Error) -> Problem {
    let reason = format!("the link cannot be started: {error}; check this user's limits");
    Problem::new("link_not_started", reason)
}

impl<'a> Session<'a> {
    pub fn open(membership: &'a Membership) -> Result<Self, Problem> {
        let runtime = runtime()?;
        let client = runtime.block_on(membership.server.connect(ConnectOptions::new()))?;
        Ok(Self { membership, client, runtime })
    }

    pub fn make_stream(&self) -> Result<(), Problem> {
        let Membership { link, key, .. } = self.membership;
        self.runtime.block_on(Mailbox::open(&self.client, *link, &key.public())).map(drop)
    }

    pub fn remove_stream(&self) -> Result<(), Problem> {
        self.runtime.block_on(Mailbox::remove_all(&self.client, self.membership.link))
    }

    /// Asks the token's owner to admit this node.
    pub fn apply(&self, token: &Token, node: &str) -> Result<(), Problem> {
        self.runtime.block_on(joining::apply(&self.client, token, &self.membership.key, node))
    }
}
