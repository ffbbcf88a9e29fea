#![doc = include_str!("../README.md")]

mod carrier;
mod envelope;
mod joining;
mod keys;
mod mailbox;
mod server;
mod session;
mod subjects;
mod token;

pub use carrier::{Carrier, Condition, Node, is_revoked};
pub use joining::Applicant;
pub use keys::{Digest, LinkId, PrivateKey, PublicKey, Secret};
use serde::{Deserialize, Serialize};
pub use server::Server;
pub use session::Session;
pub use token::Token;

/// All that one machine needs to take part in one link.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Membership {
    pub link: LinkId,
    pub key: PrivateKey,
    pub server: Server,
}
