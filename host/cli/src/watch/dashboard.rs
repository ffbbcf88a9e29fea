//! The dashboard's state and keys. The daemon is asked from another thread, so keys never wait for it.

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;

use peerage_host::{ExcerptQuery, LogQuery, Problem, Receipt, Reply, Request};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::crossterm::execute;

use super::notices::Notifier;
use super::overview::Overview;
use super::{REFRESH, view};
use crate::call;
use crate::client::Client;
use crate::show::{counted, receipts};

#[derive(Default, PartialEq)]
pub enum Prompt {
    #[default]
    None,
    /// A message for the selected agent, as far as it is typed.
    Compose(String),
    ConfirmClear,
}

pub struct Dashboard {
    pub overview: Overview,
    pub log: Vec<Receipt>,
    /// An agent's name, so that it stays selected when the order changes.
    pub selected: String,
    pub excerpt: String,
    pub prompt: Prompt,
    /// The outcome of the last action, or why the daemon does not answer.
    pub news: String,
    /// What was last sent, to offer again if it is refused.
    unsent: String,
    orders: Sender<Order>,
}

enum Order {
    Select(String),
    Call(Box<Request>),
}

enum Update {
    Terminal(Event),
    Reading { overview: Box<Overview>, log: Vec<Receipt>, of: String, excerpt: String },
    Answer(Box<Result<Reply, Problem>>),
    Lost(Problem),
    Closed,
}

pub fn run(client: Client, overview: Overview, mut notifier: Notifier) -> io::Result<()> {
    let ((updates, inbox), (orders, ordered)) = (mpsc::channel(), mpsc::channel());
    let mut terminal = ratatui::try_init()?;
    execute!(io::stdout(), event::EnableBracketedPaste)?;
    let from_daemon = updates.clone();
    thread::spawn(move || serve(&client, &ordered, &from_daemon));
    thread::spawn(move || {
        while event::read().is_ok_and(|event| updates.send(Update::Terminal(event)).is_ok()) {}
        updates.send(Update::Closed)
    });
    let (log, selected, excerpt, prompt, news, unsent) = Default::default();
    let mut board = Dashboard { overview, log, selected, excerpt, prompt, news, unsent, orders };
    let mut show = || loop {
        board.move_selection(0);
        if !notifier.announce(&board.overview).is_empty() {
            io::stdout().write_all(b"\x07")?;
        }
        terminal.draw(|frame| view::draw(frame, &board))?;
        if !inbox.recv().is_ok_and(|update| board.take(update)) {
            return Ok(());
        }
    };
    let shown = show();
    let _ = execute!(io::stdout(), event::DisableBracketedPaste);
    ratatui::restore();
    shown
}

fn serve(client: &Client, orders: &Receiver<Order>, updates: &Sender<Update>) {
    let mut selected = String::new();
    loop {
        match orders.recv_timeout(REFRESH) {
            Ok(Order::Select(agent)) => selected = agent,
            Ok(Order::Call(request)) => {
                let starting = Client { starts_daemon: true, ..client.clone() };
                let _ = updates.send(Update::Answer(Box::new(starting.call(*request))));
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return,
        }
        let _ = updates.send(read(client, &selected).unwrap_or_else(Update::Lost));
    }
}

fn read(client: &Client, agent: &str) -> Result<Update, Problem> {
    let overview = Box::new(Overview::fetch(client)?);
    let log = call!(client, Request::Log { query: LogQuery::default() } => Receipts)?.receipts;
    let excerpt = Some(ExcerptQuery { source: None, lines: Some(100) });
    let excerpt = match call!(client, Request::Observe { agent: agent.into(), excerpt } => Observation)
    {
        Ok(seen) => {
            seen.excerpt.map_or("Its terminal cannot be seen.".into(), |excerpt| excerpt.text)
        }
        Err(_) => String::new(),
    };
    Ok(Update::Reading { overview, log, of: agent.to_owned(), excerpt })
}

const LOST: &str = "Out of date: ";

impl Dashboard {
    pub fn position(&self) -> Option<usize> {
        self.overview.listing.rows.iter().position(|row| row.agent_id == self.selected)
    }

    fn move_selection(&mut self, by: isize) {
        let rows = &self.overview.listing.rows;
        let wanted = rows.get(self.position().map_or(0, |at| at.saturating_add_signed(by)));
        // A message that is being typed keeps its addressee.
        if let Some(row) =
            wanted.filter(|row| row.agent_id != self.selected && self.prompt == Prompt::None)
        {
            (self.selected, self.excerpt) = (row.agent_id.clone(), String::new());
            let _ = self.orders.send(Order::Select(self.selected.clone()));
        }
    }

    fn call(&self, request: Request) {
        let _ = self.orders.send(Order::Call(Box::new(request)));
    }

    /// Says whether to go on.
    fn take(&mut self, update: Update) -> bool {
        match update {
            Update::Terminal(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                return self.press(key);
            }
            Update::Terminal(Event::Paste(text)) => {
                if let Prompt::Compose(draft) = &mut self.prompt {
                    *draft += &text.replace("\r\n", "\n").replace('\r', "\n");
                }
            }
            Update::Terminal(_) => {}
            Update::Reading { overview, log, of, excerpt } => {
                (self.overview, self.log) = (*overview, log);
                if of == self.selected {
                    self.excerpt = excerpt;
                }
                if self.news.starts_with(LOST) {
                    self.news.clear();
                }
            }
            Update::Answer(answer) => self.news = self.told(*answer),
            Update::Lost(problem) => self.news = format!("{LOST}{}", problem.reason),
            Update::Closed => return false,
        }
        true
    }

    fn told(&mut self, answer: Result<Reply, Problem>) -> String {
        match answer {
            Ok(Reply::Receipt(receipt)) => {
                self.unsent.clear();
                format!("Stored as {} ({}).", receipt.message_id, receipts::route(&receipt))
            }
            Ok(Reply::Receipts(cleared)) => {
                format!("Cleared {}.", counted(cleared.receipts.len(), "message"))
            }
            Ok(_) => String::new(),
            Err(problem) => problem.reason,
        }
    }

    fn press(&mut self, key: KeyEvent) -> bool {
        let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
        self.news.clear();
        self.prompt = match (std::mem::take(&mut self.prompt), key.code) {
            (_, KeyCode::Char('c')) if has_control => return false,
            (Prompt::Compose(_), KeyCode::Esc) => {
                self.unsent.clear();
                Prompt::None
            }
            (Prompt::Compose(text), KeyCode::Enter) => {
                self.call(Request::send(&self.selected, &text));
                self.unsent = text;
                Prompt::None
            }
            (Prompt::Compose(mut text), code) => {
                match code {
                    KeyCode::Char('u') if has_control => text.clear(),
                    KeyCode::Char(glyph) if !has_control => text.push(glyph),
                    KeyCode::Backspace => drop(text.pop()),
                    _ => {}
                }
                Prompt::Compose(text)
            }
            (Prompt::ConfirmClear, code) => {
                if code == KeyCode::Char('y') {
                    self.call(Request::Clear { agent: self.selected.clone() });
                }
                Prompt::None
            }
            (Prompt::None, KeyCode::Char('q')) => return false,
            (Prompt::None, KeyCode::Char('s')) if !self.selected.is_empty() => {
                Prompt::Compose(self.unsent.clone())
            }
            (Prompt::None, KeyCode::Char('c')) if !self.selected.is_empty() => Prompt::ConfirmClear,
            (Prompt::None, code) => {
                match code {
                    KeyCode::Up | KeyCode::Char('k') => self.move_selection(-1),
                    KeyCode::Down | KeyCode::Char('j') => self.move_selection(1),
                    KeyCode::Char('p') => {
                        self.call(Request::SetPaused { paused: !self.overview.paused })
                    }
                    _ => {}
                }
                Prompt::None
            }
        };
        true
    }
}
