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

pub fn draw(frame: &mut Frame, board: &Dashboard) {
    let height = frame.area().height;
    let agents = (board.overview.listing.rows.len() as u16 + 1).min(height / 3);
    let messages = messages(board);
    let log = (messages.len() as u16 + 1).clamp(2, (height / 4).max(2));
    let footer = footer(board, frame.area().width);
    let footer_rows = 1 + u16::from(footer.width() > frame.area().width.into());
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
    let widths = [Length(3), Length(20), Length(26), Fill(1)];
    frame.render_widget(Table::new(messages, widths).block(section("messages".into())), log);
    frame.render_widget(Paragraph::new(footer).wrap(Wrap { trim: false }), bottom);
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
    let name_width = rows.iter().map(|row| row.agent_id.len()).max().unwrap_or(0).clamp(5, 24);
    let rows = rows.iter().map(|row| {
        let needs_person = notices.iter().any(|notice| notice.agent_id == row.agent_id);
        Row::new([
            coloured("blocked", if needs_person { "!" } else { "" }.into()).bold(),
            safe(&row.agent_id).bold(),
            safe(row.kind.as_deref().unwrap_or("-")).into(),
            coloured(
                row.state(),
                format!("{}{}", row.state(), if row.draft { " (draft)" } else { "" }),
            ),
            safe(&row.purpose()).into(),
            coloured("queued", row.mail()),
        ])
    });
    let widths = [Length(1), Length(name_width as u16), Length(8), Length(15), Fill(1), Fill(1)];
    let table = Table::new(rows, widths)
        .header(Row::new(["", "AGENT", "KIND", "STATE", "WORK", "MESSAGES"]).dim())
        .highlight_symbol("›");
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
fn messages(board: &Dashboard) -> Vec<Row<'static>> {
    let open = &board.overview.open;
    let past = board
        .log
        .iter()
        .rev()
        .filter(|past| open.iter().all(|it| it.message_id != past.message_id));
    let row = |receipt: &Receipt| {
        let state = show::name(receipt.state);
        let why =
            receipt.reason.as_deref().filter(|_| matches!(&*state, "queued" | "not_submitted"));
        let text = words(&state) + &why.map(|why| format!(": {}", words(why))).unwrap_or_default();
        Row::new([
            age(receipt.accepted_at_ms).dim(),
            receipts::route(receipt).into(),
            coloured(&state, text),
            safe(&receipt.body).into(),
        ])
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
