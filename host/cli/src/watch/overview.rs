//! One reading of a goal, with whoever needs the person first.

use peerage_daemon::notify::Notice;
use peerage_host::{Page, Problem, Receipt, Request, Summary};
use serde::Serialize;
use serde_json::{Value, json};

use crate::call;
use crate::client::Client;
use crate::show::listing::{Listing, Row};
use crate::show::{self, receipts};

const OPERATOR: &str = "operator";

pub struct Overview {
    pub listing: Listing,
    /// The goal's unconfirmed messages, and then its waiting ones.
    pub open: Vec<Receipt>,
    pub paused: bool,
    /// The component's notices of what holds a message.
    holds: Vec<Notice>,
}

fn listing(client: &Client) -> Result<Listing, Problem> {
    let page = Page { cursor: None, size: Some(1000) };
    Listing::parse(&call!(client, Request::Directory { page } => Packet)?)
}

impl Overview {
    pub fn fetch(client: &Client) -> Result<Self, Problem> {
        let status = call!(client, Request::Status => Status)?;
        let listing = listing(client)?;
        let mut open = [status.unconfirmed, status.pending].concat();
        open.retain(|receipt| Some(&receipt.target.goal) == listing.goal_id.as_ref());
        let summary: Summary = client.query(Request::Overview)?;
        // A dialog has its notice from the agent's row.
        let holds = summary.notices.iter().filter(|it| it.code != "dialog").map(Notice::from);
        let holds = holds.filter(|it| Some(&it.goal_id) == listing.goal_id.as_ref()).collect();
        let mut overview = Self { listing, open, paused: status.paused, holds };
        let needy: Vec<_> = overview.notices().into_iter().map(|notice| notice.agent_id).collect();
        overview.listing.rows.sort_by_cached_key(|row| {
            (
                row.state() != "blocked",
                !needy.contains(&row.agent_id),
                row.messages.waiting == 0,
                row.presence.is_none(),
            )
        });
        Ok(overview)
    }

    pub fn notices(&self) -> Vec<Notice> {
        let goal_id = self.listing.goal_id.clone().unwrap_or_default();
        let notice = |agent: &str, reason: &str, text: &str| Notice {
            goal_id: goal_id.clone(),
            agent_id: agent.to_owned(),
            reason: reason.to_owned(),
            text: format!("{agent} {text}"),
        };
        let of_row = |row: &Row| match row.state() {
            "blocked" => Some(notice(&row.agent_id, "blocked", "is at a dialog or menu")),
            "unreachable" => Some(notice(&row.agent_id, "unreachable", "cannot be reached")),
            _ => None,
        };
        let of_message = |message: &Receipt| match show::name(message.state).as_str() {
            _ if message.target.agent == OPERATOR && receipts::is_notice(message) => Some(notice(
                &message.sender.agent,
                "request",
                &format!("was asked, and there is news of it ({})", message.message_id),
            )),
            _ if message.target.agent == OPERATOR => Some(notice(
                &message.sender.agent,
                "message",
                &format!("has written to you ({})", message.message_id),
            )),
            "stalled" | "in_doubt" => Some(notice(
                &message.target.agent,
                "unconfirmed",
                &format!("may have missed {}", message.message_id),
            )),
            _ => None,
        };
        let deciding = self.listing.named("needs_decision").into_iter();
        let deciding =
            deciding.map(|agent| notice(agent, "needs_decision", "has work that needs a decision"));
        let of_rows = self.listing.rows.iter().filter_map(of_row);
        let of_messages = self.open.iter().filter_map(of_message);
        of_rows.chain(self.holds.iter().cloned()).chain(of_messages).chain(deciding).collect()
    }

    pub fn counts(&self) -> Counts {
        let mut counts = Counts::default();
        let for_you = self.open.iter().filter(|it| it.target.agent == OPERATOR).count();
        counts.add(&self.listing, for_you, self.paused);
        counts
    }

    pub fn document(&self) -> Value {
        let agent = |row: &Row| json!({"agent_id": row.agent_id, "kind": row.kind, "state": row.state(), "work": row.purpose()});
        json!({
            "goal_id": self.listing.goal_id,
            "counts": self.counts(),
            "notices": self.notices(),
            "agents": self.listing.rows.iter().map(agent).collect::<Vec<_>>(),
            "messages": receipts::documents(&self.open),
        })
    }
}

#[derive(Default, Serialize)]
pub struct Counts {
    blocked: usize,
    working: usize,
    idle: usize,
    unknown: usize,
    held: usize,
    unconfirmed: usize,
    for_you: usize,
    paused: bool,
}

impl Counts {
    /// Adds the client's goal. It fetches no message, so a backlog costs nothing.
    pub fn fetch(&mut self, client: &Client) -> Result<(), Problem> {
        let summary: Summary = client.query(Request::Overview)?;
        self.add(&listing(client)?, summary.for_operator as usize, summary.paused);
        Ok(())
    }

    fn add(&mut self, listing: &Listing, for_you: usize, paused: bool) {
        for row in &listing.rows {
            match row.state() {
                "blocked" => self.blocked += 1,
                "working" => self.working += 1,
                "idle" | "done" => self.idle += 1,
                "unknown" | "unreachable" => self.unknown += 1,
                _ => {}
            }
            self.held += row.messages.waiting;
            self.unconfirmed += row.messages.unconfirmed;
        }
        self.for_you += for_you;
        self.paused |= paused;
    }

    /// Numbers and our own words, so that nothing in it means anything to tmux.
    pub fn line(&self) -> String {
        let counts = [
            (self.blocked, "blocked"),
            (self.for_you, "for you"),
            (self.unconfirmed, "unconfirmed"),
            (self.working, "working"),
            (self.idle, "idle"),
            (self.unknown, "unknown"),
            (self.held, "held"),
        ];
        let parts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, word)| format!("{count} {word}"));
        self.paused
            .then(|| "paused".to_owned())
            .into_iter()
            .chain(parts)
            .collect::<Vec<_>>()
            .join(", ")
    }
}
