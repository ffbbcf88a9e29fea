//! Drawing the dashboard. It fits 80 by 24.

use peerage_host::Receipt;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Paragraph, Row, Table, TableState, Wrap};

use super::dashboard::{Dashboard, Prompt};
use crate::show::{self, age, receipts, safe, words};

const WIDEST_COLUMN: usize = 28;

pub fn draw(frame: &mut Frame, board: &Dashboard) {
    let height = frame.area().height;
    let agents = (board.overview.listing.rows.len() as u16 + 1).min(height / 3);
    let messages = messages(board);
    let log = (messages.len() as u16 + 1).clamp(2, (height / 4).max(2));
    let footer = footer(board, frame.area().width);
    let footer_rows = 1 + u16::from(footer.width() > usize::from(frame.area().width));
    let [top, agents, screen, log, bottom] =
        Layout::vertical([Length(1), Length(agents), Fill(1), Length(log), Length(footer_rows)])
            .areas(frame.area());

    let goal = safe(board.overview.listing.goal_id.as_deref().unwrap_or_default());
    let title = Line::from(vec![
        format!(" {goal} ").bold().reversed(),
        " ".into(),
        board.overview.counts().line().into(),
    ]);
    frame.render_widget(title, top);
    draw_agents(frame, board, agents);
    draw_screen(frame, board, screen);
    frame.render_widget(fitted(None, messages, 3).block(section("messages".into())), log);
    frame.render_widget(Paragraph::new(footer).wrap(Wrap { trim: false }), bottom);
}

/// Each column as wide as its text, and one that takes the room that is left.
fn fitted<const N: usize>(
    headings: Option<[&'static str; N]>,
    rows: Vec<[Span<'static>; N]>,
    elastic: usize,
) -> Table<'static> {
    let least = |column: usize| headings.map_or(0, |headings| headings[column].len());
    let widest =
        |column: usize| rows.iter().map(|row| row[column].width()).fold(least(column), usize::max);
    let width = |column| {
        if column == elastic { Fill(1) } else { Length(widest(column).min(WIDEST_COLUMN) as u16) }
    };
    let widths: [_; N] = std::array::from_fn(width);
    let table = Table::new(rows.into_iter().map(Row::new), widths).column_spacing(2);
    headings.into_iter().fold(table, |table, headings| table.header(Row::new(headings).dim()))
}

fn section(title: String) -> Block<'static> {
    Block::new()
        .borders(Borders::TOP)
        .border_style(Style::new().dim())
        .title(format!("── {title} "))
}

/// A state in the colour that it has in `ls`.
fn coloured(state: &str, text: String) -> Span<'static> {
    match show::style_of(state).get_fg_color() {
        Some(anstyle::Color::Ansi(colour)) => Span::from(text).fg(Color::Indexed(colour as u8)),
        _ => Span::from(text).dim(),
    }
}

fn draw_agents(frame: &mut Frame, board: &Dashboard, area: Rect) {
    let (rows, notices) = (&board.overview.listing.rows, board.overview.notices());
    let headings = ["", "AGENT", "KIND", "STATE", "WORK", "MESSAGES"];
    let rows = rows.iter().map(|row| {
        let needs_person = notices.iter().any(|notice| notice.agent_id == row.agent_id);
        [
            coloured("blocked", if needs_person { "!" } else { "" }.into()).bold(),
            safe(&row.agent_id).bold(),
            safe(row.kind.as_deref().unwrap_or("-")).into(),
            coloured(
                row.state(),
                format!("{}{}", row.state(), if row.draft { " (draft)" } else { "" }),
            ),
            safe(&row.purpose()).into(),
            coloured("queued", row.mail()),
        ]
    });
    let table = fitted(Some(headings), rows.collect(), 4).highlight_symbol("›");
    frame.render_stateful_widget(
        table,
        area,
        &mut TableState::new().with_selected(board.position()),
    );
}

fn draw_screen(frame: &mut Frame, board: &Dashboard, area: Rect) {
    let filled: Vec<_> = board.excerpt.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = &filled[filled.len().saturating_sub(area.height.saturating_sub(1).into())..];
    let lines: Vec<_> = last.iter().map(|line| Line::from(safe(line))).collect();
    let notice =
        board.overview.notices().into_iter().find(|notice| notice.agent_id == board.selected);
    let title = safe(&notice.map_or(board.selected.clone(), |notice| notice.text));
    frame.render_widget(Paragraph::new(lines).block(section(title)), area);
}

/// What is open, and then the rest, newest first.
fn messages(board: &Dashboard) -> Vec<[Span<'static>; 4]> {
    let open = &board.overview.open;
    let past = board
        .log
        .iter()
        .rev()
        .filter(|past| open.iter().all(|it| it.message_id != past.message_id));
    let row = |receipt: &Receipt| {
        // Once a request has arrived, what counts is how it ends.
        let ending = receipts::ending(receipt).filter(|it| *it != "open");
        let state = ending.map_or_else(|| show::name(receipt.state), str::to_owned);
        let why =
            receipt.reason.as_deref().filter(|_| matches!(&*state, "queued" | "not_submitted"));
        let text = words(&state) + &why.map(|why| format!(": {}", words(why))).unwrap_or_default();
        [
            age(receipt.accepted_at_ms).dim(),
            receipts::route(receipt).into(),
            coloured(&state, text),
            safe(&receipt.body).into(),
        ]
    };
    open.iter().chain(past).take(100).map(row).collect()
}

fn footer(board: &Dashboard, width: u16) -> Line<'static> {
    let agent = safe(&board.selected);
    match &board.prompt {
        Prompt::Compose(text) => {
            let hidden = text.chars().count().saturating_sub(width.into());
            let shown: String = safe(text).chars().skip(hidden).collect();
            Line::from(vec![
                format!("To {agent} (Enter sends, Esc drops): ").bold(),
                shown.into(),
                " ".reversed(),
            ])
        }
        Prompt::ConfirmClear => format!("Drop all that waits for {agent}? y/n").bold().into(),
        Prompt::None if !board.news.is_empty() => coloured("queued", safe(&board.news)).into(),
        Prompt::None => {
            let switch = if board.overview.paused { "resume" } else { "pause" };
            format!("↑↓ select   s send   p {switch}   c clear   q quit").dim().into()
        }
    }
}
