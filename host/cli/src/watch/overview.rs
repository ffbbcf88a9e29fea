//! One reading of a goal, or of all, with whoever needs the person first.

use std::collections::HashSet;

use peerage_daemon::notify::Notice;
use peerage_host::{Address, Problem, Receipt, Request, Summary};
use serde_json::{Value, json};

use super::counts::Counts;
use crate::call;
use crate::client::Client;
use crate::listings::listings_here;
use crate::show::listing::{Listing, Row};
use crate::show::{self, receipts};

const OPERATOR: &str = "operator";

pub struct Overview {
    pub goals: Vec<String>,
    pub rows: Vec<Row>,
    /// The rows past the first page of each goal.
    pub omitted: usize,
    /// The unconfirmed messages, and then the waiting ones.
    pub open: Vec<Receipt>,
    pub paused: bool,
    pub notices: Vec<Notice>,
}

fn notice(agent: &Address, reason: &str, text: &str) -> Notice {
    Notice {
        goal_id: agent.goal.clone(),
        agent_id: agent.agent.clone(),
        reason: reason.to_owned(),
        text: format!("{} {text}", agent.agent),
    }
}

fn notice_of_row(row: &Row) -> Option<Notice> {
    match row.state() {
        "blocked" => Some(notice(&row.address(), "blocked", "is at a dialog or menu")),
        "unreachable" => Some(notice(&row.address(), "unreachable", "cannot be reached")),
        _ => None,
    }
}

fn notice_of_message(message: &Receipt) -> Option<Notice> {
    let Receipt { sender, target, message_id: id, .. } = message;
    let (agent, reason, text) = match show::name(message.state).as_str() {
        _ if is_mail(message) && receipts::is_notice(message) => {
            (sender, "request", format!("was asked, and there is news of it ({id})"))
        }
        _ if is_mail(message) => (sender, "message", format!("has written to you ({id})")),
        "stalled" | "in_doubt" => (target, "unconfirmed", format!("may have missed {id}")),
        _ => return None,
    };
    Some(notice(agent, reason, &text))
}

fn notices_of_decisions(listing: &Listing) -> impl Iterator<Item = Notice> {
    listing.named("needs_decision").into_iter().map(|agent| {
        let agent = Address::new(listing.goal_id.as_deref().unwrap_or_default(), agent);
        notice(&agent, "needs_decision", "has work that needs a decision")
    })
}

fn is_mail(message: &Receipt) -> bool {
    message.target.agent == OPERATOR
}

impl Overview {
    pub fn fetch(client: &Client) -> Result<Self, Problem> {
        let status = call!(client, Request::Status => Status)?;
        let listings = listings_here(client)?;
        let goals: Vec<_> = listings.iter().filter_map(|it| it.goal_id.clone()).collect();
        let mut open = [status.unconfirmed, status.pending].concat();
        open.retain(|receipt| goals.contains(&receipt.target.goal));

        let summary: Summary = client.query(Request::Overview)?;
        // A dialog has its notice from the agent's row.
        let is_new =
            |it: &&peerage_host::Notice| it.code != "dialog" && goals.contains(&it.agent.goal);
        let mut notices: Vec<_> =
            listings.iter().flat_map(|it| &it.rows).filter_map(notice_of_row).collect();
        notices.extend(summary.notices.iter().filter(is_new).map(Notice::from));
        notices.extend(open.iter().filter_map(notice_of_message));
        notices.extend(listings.iter().flat_map(notices_of_decisions));

        let omitted = listings.iter().map(|it| it.omitted_row_count).sum();
        let mut rows: Vec<_> = listings.into_iter().flat_map(|it| it.rows).collect();
        let needy: HashSet<_> =
            notices.iter().map(|it| Address::new(&it.goal_id, &it.agent_id)).collect();
        rows.sort_by_cached_key(|row| {
            (
                row.state() != "blocked",
                !needy.contains(&row.address()),
                row.messages.waiting == 0,
                row.presence.is_none(),
            )
        });
        Ok(Self { goals, rows, omitted, open, paused: status.paused, notices })
    }

    /// The messages that wait for the person, oldest first.
    pub fn mail(&self) -> impl Iterator<Item = &Receipt> {
        self.open.iter().filter(|it| is_mail(it))
    }

    pub fn notice_about(&self, row: &Row) -> Option<&Notice> {
        self.notices.iter().find(|it| (&it.goal_id, &it.agent_id) == (&row.goal_id, &row.agent_id))
    }

    /// With its goal, where several are shown.
    pub fn name(&self, Address { goal, agent }: &Address) -> String {
        if self.goals == [goal.as_str()] { agent.clone() } else { format!("{goal}/{agent}") }
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        counts.add(&self.rows, self.mail().count(), self.paused);
        counts
    }

    pub fn document(&self) -> Value {
        let agent = |row: &Row| {
            json!({
                "goal_id": row.goal_id,
                "agent_id": row.agent_id,
                "machine": row.machine,
                "kind": row.kind,
                "state": row.state(),
                "state_since": row.state_since,
                "work": row.purpose(),
                "branch": row.branch,
                "dialog": row.dialog,
                "decision": row.decision,
                "request": row.request,
                "stopped": row.stopped,
            })
        };
        json!({
            "goal_id": self.goals.first().filter(|_| self.goals.len() == 1),
            "counts": self.counts(),
            "notices": self.notices,
            "agents": self.rows.iter().map(agent).collect::<Vec<_>>(),
            "messages": receipts::documents(&self.open),
        })
    }
}
