//! What each key does in the dashboard.

use std::ops::ControlFlow;

use peerage_host::{Letter, Request};
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::board::{Board, Entry, Prompt};
use super::worker::{Order, full_name};

pub fn paste(board: &mut Board, text: &str) {
    if let Prompt::Compose(draft) = &mut board.prompt {
        *draft += &text.replace("\r\n", "\n").replace('\r', "\n");
    }
}

pub fn press(board: &mut Board, key: KeyEvent) -> ControlFlow<()> {
    let has_control = key.modifiers.contains(KeyModifiers::CONTROL);
    board.news.clear();
    board.prompt = match (std::mem::take(&mut board.prompt), key.code) {
        (_, KeyCode::Char('c')) if has_control => return ControlFlow::Break(()),
        (Prompt::None, KeyCode::Char('q')) => return ControlFlow::Break(()),
        (Prompt::None, code) => command(board, code),
        (Prompt::Compose(_), KeyCode::Esc) => {
            board.unsent.clear();
            Prompt::None
        }
        (Prompt::Compose(text), KeyCode::Enter) => {
            send(board, &text);
            board.unsent = text;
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
            if let Some(selected) = board.selected.as_ref().filter(|_| code == KeyCode::Char('y')) {
                board.order(Order::call(Request::Clear { agent: full_name(&selected.agent) }));
            }
            Prompt::None
        }
    };
    ControlFlow::Continue(())
}

fn send(board: &Board, text: &str) {
    let Some(selected) = &board.selected else { return };
    let letter = Letter { body: text.to_owned(), ..Letter::default() };
    board.order(Order::call(match selected.message_id.clone() {
        Some(message_id) => Request::ReplyTo { message_id, letter },
        None => Request::send(full_name(&selected.agent), text),
    }));
}

/// A key with nothing being typed. Returns the prompt that it opens.
fn command(board: &mut Board, code: KeyCode) -> Prompt {
    let page = board.page_rows.get().max(1);
    match (code, board.entry()) {
        (KeyCode::Char('s'), Some(_)) | (KeyCode::Char('r'), Some(Entry::Mail(_))) => {
            return Prompt::Compose(board.unsent.clone());
        }
        (KeyCode::Char('c'), Some(Entry::Agent(_))) => return Prompt::ConfirmClear,
        (KeyCode::Char('d'), Some(Entry::Mail(mail))) => {
            let (goal, message_id) = (mail.target.goal.clone(), mail.message_id.clone());
            board.order(Order::MarkRead { goal, message_id });
        }
        (KeyCode::Char('p'), _) => {
            board.order(Order::call(Request::SetPaused { paused: !board.overview.paused }));
        }
        (KeyCode::Enter, Some(entry)) => board.order(Order::Focus(entry.selection().agent)),
        (KeyCode::PageDown | KeyCode::Char(' '), Some(Entry::Mail(_))) => {
            board.mail_offset.update(|offset| offset + page);
        }
        (KeyCode::PageUp | KeyCode::Char('b'), Some(Entry::Mail(_))) => {
            board.mail_offset.update(|offset| offset.saturating_sub(page));
        }
        (KeyCode::PageDown | KeyCode::Char(' '), _) => board.move_selection(page.cast_signed()),
        (KeyCode::PageUp | KeyCode::Char('b'), _) => board.move_selection(-page.cast_signed()),
        (KeyCode::Down | KeyCode::Char('j'), _) => board.move_selection(1),
        (KeyCode::Up | KeyCode::Char('k'), _) => board.move_selection(-1),
        (KeyCode::End | KeyCode::Char('G'), _) => board.move_selection(isize::MAX),
        (KeyCode::Home | KeyCode::Char('g'), _) => board.move_selection(isize::MIN),
        _ => {}
    }
    Prompt::None
}
