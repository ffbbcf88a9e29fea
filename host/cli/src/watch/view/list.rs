//! The list of agents and mail. It scrolls, and says how many rows are hidden.

use peerage_host::Address;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};

use super::parts::{coloured, fitted};
use crate::show::{age, receipts, safe};
use crate::watch::board::{Board, Entry};

const HEADINGS: [&str; 7] = ["   AGENT", "MACHINE", "KIND", "STATE", "WORK", "BRANCH", "MESSAGES"];
const WORK_COLUMN: usize = 4;

pub fn draw(frame: &mut Frame, board: &Board, area: Rect) {
    let (entries, selected) = (board.entries(), board.position());
    let is_cut = entries.len() + board.overview.omitted >= usize::from(area.height);
    let [table, hint] = Layout::vertical([Fill(1), Length(is_cut.into())]).areas(area);
    let (rows, at) = (usize::from(table.height.saturating_sub(1)).max(1), selected.unwrap_or(0));
    let first = board.list_offset.get().clamp((at + 1).saturating_sub(rows), at);
    let first = first.min(entries.len().saturating_sub(rows));
    board.list_offset.set(first);
    board.page_rows.set(rows);

    let shown = entries.iter().enumerate().skip(first).take(rows);
    let cells = shown.map(|(place, entry)| cells(board, *entry, selected == Some(place)));
    frame.render_widget(fitted(Some(&HEADINGS), cells.collect(), WORK_COLUMN, area.width), table);
    let below = entries.len().saturating_sub(first + rows) + board.overview.omitted;
    let hidden = [("↑", first, "above"), ("↓", below, "below")].into_iter().filter(|it| it.1 > 0);
    let hidden = hidden.map(|(arrow, count, side)| format!("   {arrow} {count} more {side}"));
    frame.render_widget(Line::from(hidden.collect::<String>()).dim(), hint);
}

fn cells(board: &Board, entry: Entry, is_selected: bool) -> Vec<Span<'static>> {
    let named = |agent: &Address, needs_person: bool| {
        let marks = (if is_selected { '›' } else { ' ' }, if needs_person { '!' } else { ' ' });
        let text = format!("{}{} {}", marks.0, marks.1, safe(&board.overview.name(agent)));
        if needs_person { coloured("blocked", text) } else { Span::from(text) }.bold()
    };
    match entry {
        Entry::Agent(row) => {
            let (state, like) = row.state_in_words();
            vec![
                named(&row.address(), board.overview.notice_about(row).is_some()),
                safe(&row.machines()).into(),
                safe(row.last_kind()).into(),
                coloured(like, state),
                safe(&row.activity()).into(),
                safe(row.branch.as_deref().unwrap_or_default()).dim(),
                coloured("queued", row.mail()),
            ]
        }
        Entry::Mail(mail) => vec![
            named(&mail.sender, true),
            Span::default(),
            if receipts::is_notice(mail) { "news" } else { "mail" }.into(),
            coloured("queued", format!("for you {}", age(mail.accepted_at_ms))),
            safe(&mail.body).into(),
            Span::default(),
            Span::default(),
        ],
    }
}
