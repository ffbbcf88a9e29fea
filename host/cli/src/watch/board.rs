//! What the dashboard shows: a list of agents and mail, of which one is selected.

use std::cell::Cell;
use std::sync::mpsc::Sender;

use peerage_host::{Address, Receipt};

use super::overview::Overview;
use super::worker::{Order, Update};
use crate::show::listing::Row;

const LOST: &str = "Out of date: ";

#[derive(Clone, Copy)]
pub enum Entry<'a> {
    Agent(&'a Row),
    /// A message that waits for the person.
    Mail(&'a Receipt),
}

/// Names an entry, so that it stays selected when the order changes.
#[derive(Clone, PartialEq)]
pub struct Selection {
    /// The agent, or the mail's sender.
    pub agent: Address,
    pub message_id: Option<String>,
}

#[derive(Default, PartialEq)]
pub enum Prompt {
    #[default]
    None,
    /// A message for the selected agent or a reply to the selected mail, as far as it is typed.
    Compose(String),
    ConfirmClear,
}

pub struct Board {
    pub overview: Overview,
    pub log: Vec<Receipt>,
    pub selected: Option<Selection>,
    pub excerpt: String,
    pub prompt: Prompt,
    /// The outcome of the last action, or why the daemon does not answer.
    pub news: String,
    /// What was last sent, to offer again if it is refused.
    pub unsent: String,
    /// How many rows of the list, and of the mail, are scrolled off the top. Drawing bounds them.
    pub list_offset: Cell<usize>,
    pub mail_offset: Cell<usize>,
    /// How many rows a page key moves.
    pub page_rows: Cell<usize>,
    orders: Sender<Order>,
}

impl Entry<'_> {
    pub fn selection(self) -> Selection {
        match self {
            Self::Agent(row) => Selection { agent: row.address(), message_id: None },
            Self::Mail(mail) => {
                Selection { agent: mail.sender.clone(), message_id: Some(mail.message_id.clone()) }
            }
        }
    }
}

impl Board {
    pub fn new(overview: Overview, orders: Sender<Order>) -> Self {
        let (log, selected, excerpt, prompt, news, unsent) = Default::default();
        let (list_offset, mail_offset, page_rows) = Default::default();
        Self {
            overview,
            log,
            selected,
            excerpt,
            prompt,
            news,
            unsent,
            list_offset,
            mail_offset,
            page_rows,
            orders,
        }
    }

    /// The agents that are at a dialog, the mail, and the other agents.
    pub fn entries(&self) -> Vec<Entry<'_>> {
        let rows = &self.overview.rows;
        let (blocked, rest) = rows.split_at(rows.partition_point(|row| row.state() == "blocked"));
        let mail = self.overview.mail().map(Entry::Mail);
        blocked.iter().map(Entry::Agent).chain(mail).chain(rest.iter().map(Entry::Agent)).collect()
    }

    pub fn position(&self) -> Option<usize> {
        self.entries().iter().position(|entry| Some(entry.selection()) == self.selected)
    }

    pub fn entry(&self) -> Option<Entry<'_>> {
        Some(self.entries()[self.position()?])
    }

    pub fn move_selection(&mut self, by: isize) {
        let entries = self.entries();
        let at = self.position().map_or(0, |at| at.saturating_add_signed(by));
        let wanted = entries.get(at).or(entries.last()).map(|entry| entry.selection());
        // A message that is being typed keeps its addressee.
        if wanted != self.selected && self.prompt == Prompt::None {
            (self.selected, self.excerpt) = (wanted, String::new());
            self.mail_offset.set(0);
            self.order(Order::Select(self.selected.as_ref().map(|it| it.agent.clone())));
        }
    }

    pub fn order(&self, order: Order) {
        let _ = self.orders.send(order);
    }

    pub fn take(&mut self, update: Update) {
        match update {
            Update::Reading { overview, log, of, excerpt } => {
                (self.overview, self.log) = (*overview, log);
                if of.as_ref() == self.selected.as_ref().map(|it| &it.agent) {
                    self.excerpt = excerpt;
                }
                if self.news.starts_with(LOST) {
                    self.news.clear();
                }
            }
            Update::Sent(news) => (self.news, self.unsent) = (news, String::new()),
            Update::Told(news) => self.news = news,
            Update::Lost(problem) => self.news = format!("{LOST}{}", problem.reason),
        }
    }
}
