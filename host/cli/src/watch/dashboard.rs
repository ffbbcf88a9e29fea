//! The dashboard's loop: it draws, and takes in keys and readings.

use std::io::{self, Write};
use std::sync::mpsc;
use std::thread;

use ratatui::crossterm::event::{self, Event, KeyEventKind};
use ratatui::crossterm::execute;

use super::board::Board;
use super::notices::Notifier;
use super::overview::Overview;
use super::worker::{self, Update};
use super::{keys, view};
use crate::client::Client;

enum Input {
    Terminal(Event),
    Worker(Update),
    Closed,
}

pub fn run(client: Client, overview: Overview, mut notifier: Notifier) -> io::Result<()> {
    let ((inputs, inbox), (orders, ordered)) = (mpsc::channel(), mpsc::channel());
    let mut terminal = ratatui::try_init()?;
    execute!(io::stdout(), event::EnableBracketedPaste)?;
    let from_worker = inputs.clone();
    let tell = move |update| drop(from_worker.send(Input::Worker(update)));
    thread::spawn(move || worker::serve(&client, &ordered, tell));
    thread::spawn(move || {
        while event::read().is_ok_and(|event| inputs.send(Input::Terminal(event)).is_ok()) {}
        drop(inputs.send(Input::Closed));
    });
    let mut board = Board::new(overview, orders);
    let mut show = || loop {
        board.move_selection(0);
        if !notifier.announce(&board.overview).is_empty() {
            io::stdout().write_all(b"\x07")?;
        }
        terminal.draw(|frame| view::draw(frame, &board))?;
        match inbox.recv() {
            Ok(Input::Terminal(Event::Key(key))) if key.kind != KeyEventKind::Release => {
                if keys::press(&mut board, key).is_break() {
                    return Ok(());
                }
            }
            Ok(Input::Terminal(Event::Paste(text))) => keys::paste(&mut board, &text),
            Ok(Input::Terminal(_)) => {}
            Ok(Input::Worker(update)) => board.take(update),
            Ok(Input::Closed) | Err(_) => return Ok(()),
        }
    };
    let shown = show();
    let _ = execute!(io::stdout(), event::DisableBracketedPaste);
    ratatui::restore();
    shown
}
