//! Drawing the dashboard. It fits 80 by 24.

mod detail;
mod list;
mod parts;

use peerage_host::Receipt;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use self::detail::Detail;
use self::parts::{coloured, fitted, section};
use super::board::{Board, Entry, Prompt};
use crate::show::{self, age, counted, receipts, safe, words};

/// The messages keep this many rows, with their title, however long the list is.
const LEAST_LOG_ROWS: usize = 3;

pub fn draw(frame: &mut Frame, board: &Board) {
    let area = frame.area();
    let footer = footer(board, area.width);
    let footer_rows = 1 + u16::from(footer.width() > usize::from(area.width));
    let [top, middle, bottom] =
        Layout::vertical([Length(1), Fill(1), Length(footer_rows)]).areas(area);

    let (detail, messages) = (Detail::of(board, area.width), messages(board));
    let (room, wanted_log) = (usize::from(middle.height), messages.len() + messages.len().min(1));
    let others = detail.least_rows(room) + wanted_log.min(LEAST_LOG_ROWS);
    let list = (board.entries().len() + 1).min(room.saturating_sub(others).max(room / 4));
    let log = wanted_log.min(room / 4 + 1).min(room.saturating_sub(list + detail.least_rows(room)));
    let [list, details, log] =
        Layout::vertical([Length(list as u16), Fill(1), Length(log as u16)]).areas(middle);

    frame.render_widget(title(board), top);
    list::draw(frame, board, list);
    detail.draw(frame, board, details);
    draw_messages(frame, messages, log);
    frame.render_widget(Paragraph::new(footer).wrap(Wrap { trim: false }), bottom);
}

fn title(board: &Board) -> Line<'static> {
    let name = match &board.overview.goals[..] {
        [only] => safe(only),
        goals => counted(goals.len(), "goal"),
    };
    Line::from(vec![
        format!(" {name} ").bold().reversed(),
        " ".into(),
        board.overview.counts().line().into(),
    ])
}

fn draw_messages(frame: &mut Frame, mut messages: Vec<Vec<Span<'static>>>, area: Rect) {
    let shown = usize::from(area.height.saturating_sub(1));
    let title =
        if messages.len() > shown { "messages (more in `peerage log`)" } else { "messages" };
    messages.truncate(shown);
    frame.render_widget(fitted(None, messages, 3, area.width).block(section(title.into())), area);
}

/// What is open, and then the rest, newest first.
fn messages(board: &Board) -> Vec<Vec<Span<'static>>> {
    let open = &board.overview.open;
    let is_past = |past: &&Receipt| open.iter().all(|it| it.message_id != past.message_id);
    let row = |receipt: &Receipt| {
        // Once a request has ended, what counts is how.
        let ending = receipts::ending(receipt).filter(|it| *it != "open");
        let state = ending.map_or_else(|| show::name(receipt.state), str::to_owned);
        let why =
            receipt.reason.as_deref().filter(|_| matches!(&*state, "queued" | "not_submitted"));
        let text = words(&state) + &why.map(|why| format!(": {}", words(why))).unwrap_or_default();
        let target = board.overview.name(&receipt.target) + &receipts::place(receipt);
        let route = format!("{} → {target}", receipts::sender(receipt));
        vec![
            age(receipt.accepted_at_ms).dim(),
            safe(&route).into(),
            coloured(&state, text),
            safe(&receipt.body).into(),
        ]
    };
    open.iter().chain(board.log.iter().rev().filter(is_past)).take(100).map(row).collect()
}

fn footer(board: &Board, width: u16) -> Line<'static> {
    let selected = board.selected.as_ref();
    let agent = selected.map(|it| safe(&board.overview.name(&it.agent))).unwrap_or_default();
    match &board.prompt {
        Prompt::Compose(text) => {
            let hidden = text.chars().count().saturating_sub(width.into());
            let shown: String = safe(text).chars().skip(hidden).collect();
            let verb =
                if selected.is_some_and(|it| it.message_id.is_some()) { "Reply to" } else { "To" };
            Line::from(vec![
                format!("{verb} {agent} (Enter sends, Esc drops): ").bold(),
                shown.into(),
                " ".reversed(),
            ])
        }
        Prompt::ConfirmClear => format!("Drop all that waits for {agent}? y/n").bold().into(),
        Prompt::None if !board.news.is_empty() => coloured("queued", safe(&board.news)).into(),
        Prompt::None => {
            let switch = if board.overview.paused { "resume" } else { "pause" };
            let keys = match board.entry() {
                Some(Entry::Mail(_)) => "r reply   d mark read",
                _ => "s send   c clear",
            };
            format!("↑↓ select   Enter go to pane   {keys}   p {switch}   q quit").dim().into()
        }
    }
}
