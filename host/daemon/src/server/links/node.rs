//! One goal of this daemon, as its carrier sees it.

use peerage_host::{Frame, Link, Problem, Reply, Request};
use peerage_link::{Applicant, Node};

use super::admission;
use super::calls::Calls;
use crate::client::unexpected_answer;
use crate::home::Home;
use crate::server::log::log;

const TAKE_TIMEOUT_MS: u64 = 60_000;

pub struct LinkedGoal {
    pub home: Home,
    pub goal: String,
    pub calls: Calls,
}

impl Node for LinkedGoal {
    fn link(&self) -> Result<Link, Problem> {
        let links: Vec<Link> = self.calls.query(None, Request::ListLinks { probe: false })?;
        links.into_iter().find(|link| link.goal == self.goal).ok_or_else(|| {
            Problem::new("not_linked", "the goal is no longer shared; ask for a new token")
        })
    }

    fn take_frames(&self) -> Result<Vec<Frame>, Problem> {
        let (goal, timeout_ms) = (self.goal.clone(), TAKE_TIMEOUT_MS);
        self.calls.query(None, Request::TakeFrames { goal, guest: None, timeout_ms })
    }

    fn receive_frames(&self, sender: String, frames: Vec<String>) -> Result<String, Problem> {
        let request = Request::ReceiveFrames { goal: self.goal.clone(), sender, frames };
        let Reply::Done(details) = self.calls.call(None, request)? else {
            return Err(unexpected_answer());
        };
        Ok(details
            .into_iter()
            .find(|it| it.name == "roster")
            .map(|it| it.value)
            .unwrap_or_default())
    }

    fn admit(&self, applicant: &Applicant) -> Result<(), Problem> {
        admission::admit(self, applicant).inspect_err(|problem| {
            self.log(&format!("a machine is not admitted: {}", problem.code))
        })
    }

    fn log(&self, line: &str) {
        log!("the link of {}: {line}", self.goal);
    }
}
