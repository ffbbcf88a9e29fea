//! Asks the daemon for the dashboard, on a thread of its own, so that keys never wait for it.

use std::sync::mpsc::{Receiver, RecvTimeoutError};

use peerage_host::{Address, ExcerptQuery, LogQuery, Problem, Receipt, Reply, Request};

use super::REFRESH;
use super::overview::Overview;
use crate::call;
use crate::client::Client;
use crate::commands::team;
use crate::show::{self, counted, receipts};

pub enum Order {
    /// Read this agent's screen from now on.
    Select(Option<Address>),
    Call(Box<Request>),
    Focus(Address),
    MarkRead {
        goal: String,
        message_id: String,
    },
}

pub enum Update {
    Reading {
        overview: Box<Overview>,
        log: Vec<Receipt>,
        of: Option<Address>,
        excerpt: String,
    },
    /// A message was stored, and this says so.
    Sent(String),
    /// How any other order went.
    Told(String),
    Lost(Problem),
}

impl Order {
    pub fn call(request: Request) -> Self {
        Self::Call(Box::new(request))
    }
}

pub fn full_name(Address { goal, agent }: &Address) -> String {
    format!("{goal}/{agent}")
}

pub fn serve(client: &Client, orders: &Receiver<Order>, tell: impl Fn(Update)) {
    let (mut selected, starting) = (None, Client { starts_daemon: true, ..client.clone() });
    loop {
        let first = match orders.recv_timeout(REFRESH) {
            Err(RecvTimeoutError::Disconnected) => return,
            first => first.ok(),
        };
        // A key that is held down costs one reading.
        for order in first.into_iter().chain(orders.try_iter()) {
            let outcome = match order {
                Order::Select(agent) => {
                    selected = agent;
                    continue;
                }
                Order::Call(request) => starting.call(*request).map(told),
                Order::Focus(agent) => {
                    team::focus(&starting, &full_name(&agent)).map(|_| Update::Told(String::new()))
                }
                Order::MarkRead { goal, message_id } => {
                    mark_read(&starting.for_goal(&goal), &message_id).map(told)
                }
            };
            tell(outcome.unwrap_or_else(|problem| Update::Told(problem.reason)));
        }
        tell(read(client, selected.as_ref()).unwrap_or_else(Update::Lost));
    }
}

fn told(reply: Reply) -> Update {
    match reply {
        Reply::Receipt(receipt) => Update::Sent(format!(
            "Stored as {} ({}).",
            receipt.message_id,
            receipts::route(&receipt)
        )),
        Reply::Receipts(cleared) => {
            Update::Told(format!("Cleared {}.", counted(cleared.receipts.len(), "message")))
        }
        _ => Update::Told(String::new()),
    }
}

fn mark_read(client: &Client, message_id: &str) -> Result<Reply, Problem> {
    let offer =
        call!(client, Request::OfferInbox { max_bytes: u64::MAX, split: false } => Receipts)?;
    let own = offer.receipts.iter().filter(|it| it.message_id == message_id);
    let tokens =
        own.filter_map(|it| Some(show::detail(&it.details, "token")?.to_owned())).collect();
    client.call(Request::ConfirmRead { tokens })
}

fn read(client: &Client, agent: Option<&Address>) -> Result<Update, Problem> {
    let overview = Box::new(Overview::fetch(client)?);
    let mut log = Vec::new();
    for goal in &overview.goals {
        let (client, query) = (client.for_goal(goal), LogQuery::default());
        log.extend(call!(client, Request::Log { query } => Receipts)?.receipts);
    }
    // A message between two goals is in the logs of both.
    log.sort_by(|a, b| (a.accepted_at_ms, &a.message_id).cmp(&(b.accepted_at_ms, &b.message_id)));
    log.dedup_by(|a, b| a.message_id == b.message_id);

    let observe = |agent| {
        let excerpt = Some(ExcerptQuery { source: None, lines: Some(100) });
        let seen =
            call!(client, Request::Observe { agent: full_name(agent), excerpt } => Observation);
        Some(seen.ok()?.excerpt.map_or("Its terminal cannot be seen.".into(), |it| it.text))
    };
    let excerpt = agent.and_then(observe).unwrap_or_default();
    Ok(Update::Reading { overview, log, of: agent.cloned(), excerpt })
}
