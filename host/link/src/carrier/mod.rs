//! Carries one link for as long as it lasts, on a thread of its own.

mod connection;
mod loops;
mod roster;

use std::sync::Arc;
use std::thread;

use peerage_host::{Frame, Link, Problem};
use serde::{Deserialize, Serialize};
use tokio::sync::{oneshot, watch};

use crate::session::{not_started, runtime};
use crate::{Applicant, Membership};

/// This machine's side of one link. Each method may block.
pub trait Node: Send + Sync + 'static {
    fn link(&self) -> Result<Link, Problem>;

    /// Waits a while for frames to send. The refusal `not_linked` ends the carrier.
    fn take_frames(&self) -> Result<Vec<Frame>, Problem>;

    /// Returns a mark that changes whenever the link's nodes may have.
    fn receive_frames(&self, sender: String, frames: Vec<String>) -> Result<String, Problem>;

    /// The applicant is told the refusal.
    fn admit(&self, applicant: &Applicant) -> Result<(), Problem>;

    fn log(&self, line: &str);
}

/// How a carrier is doing. The counts are since it started.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Condition {
    pub is_connected: bool,
    /// Why it is not connected. With neither, its first attempt is under way.
    pub trouble: Option<Problem>,
    /// Why nothing can wait on the server.
    pub mailbox_trouble: Option<Problem>,
    /// Those that did not open.
    pub bad_frames: u64,
    /// Those sealed with a key that no machine of the link has.
    pub stray_frames: u64,
    pub frames_sent: u64,
    pub frames_received: u64,
    pub bytes_sent: u64,
    pub bytes_received: u64,
}

/// The owner has taken this node off the link or has ended it, so there is nothing left to carry.
pub fn is_revoked(link: &Link) -> bool {
    link.trouble.as_ref().is_some_and(|trouble| trouble.code == "link_revoked")
}

/// Dropping it closes the connection.
pub struct Carrier {
    condition: watch::Receiver<Condition>,
    running: oneshot::Sender<()>,
}

impl Carrier {
    pub fn start(membership: Membership, node: impl Node) -> Result<Self, Problem> {
        let (report, condition) = watch::channel(Condition::default());
        let (running, dropped) = oneshot::channel();
        let runtime = runtime()?;
        let carry = move || {
            runtime.block_on(async {
                tokio::select! {
                    () = loops::carry(membership, Arc::new(node), report) => {}
                    _ = dropped => {}
                }
            });
            // A call may still be waiting for frames.
            runtime.shutdown_background();
        };
        thread::Builder::new().name("link".into()).spawn(carry).map_err(not_started)?;
        Ok(Self { condition, running })
    }

    pub fn condition(&self) -> Condition {
        self.condition.borrow().clone()
    }

    pub fn has_ended(&self) -> bool {
        self.running.is_closed()
    }
}
