//! The selected entry: the foot of an agent's screen, or the whole of a message.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::Paragraph;

use super::parts::section;
use crate::show::listing::Row;
use crate::show::{counted, receipts, safe, safe_lines};
use crate::watch::board::{Board, Entry};

/// With its title, however long the list is.
const LEAST_ROWS: usize = 5;

#[derive(Default)]
pub struct Detail {
    title: String,
    /// What stays at its top, or for mail, scrolls.
    text: Vec<String>,
    screen: Vec<String>,
    is_mail: bool,
    /// The person is here to read it.
    is_urgent: bool,
}

fn wrapped(text: &str, width: u16) -> Vec<String> {
    let text = safe_lines(text, "");
    textwrap::wrap(text.trim_end(), usize::from(width).max(1))
        .into_iter()
        .map(String::from)
        .collect()
}

impl Detail {
    pub fn of(board: &Board, width: u16) -> Self {
        match board.entry() {
            None => Self::default(),
            Some(Entry::Agent(row)) => Self::of_agent(board, row, width),
            Some(Entry::Mail(mail)) => {
                let (id, mut text) = (&mail.message_id, wrapped(&mail.body, width));
                text.extend(
                    receipts::cut(mail).map(|_| format!("(The rest: peerage receipt {id})")),
                );
                let title = format!("from {}, {id}", receipts::sender(mail));
                Self { title, text, screen: Vec::new(), is_mail: true, is_urgent: true }
            }
        }
    }

    fn of_agent(board: &Board, row: &Row, width: u16) -> Self {
        let (name, notice) =
            (board.overview.name(&row.address()), board.overview.notice_about(row));
        let words = [Some(row.activity()), row.decision.clone()].into_iter().flatten();
        let filled =
            board.excerpt.lines().filter(|line| !line.trim().is_empty() && row.presence.is_some());
        let title = notice.map_or(name, |notice| notice.text.clone());
        Self {
            text: words
                .filter(|it| !title.contains(it))
                .flat_map(|it| wrapped(&it, width))
                .collect(),
            title,
            screen: filled.map(safe).collect(),
            is_mail: false,
            is_urgent: row.state() == "blocked",
        }
    }

    pub fn least_rows(&self, room: usize) -> usize {
        let whole = 1 + self.text.len() + self.screen.len();
        if self.is_urgent { whole.min(room / 2).max(LEAST_ROWS) } else { LEAST_ROWS }
    }

    pub fn draw(self, frame: &mut Frame, board: &Board, area: Rect) {
        let (rows, mut block) =
            (usize::from(area.height.saturating_sub(1)), section(safe(&self.title)));
        let mut lines: Vec<_> = self.text.into_iter().map(Line::from).collect();
        if self.is_mail {
            let first = board.mail_offset.get().min(lines.len().saturating_sub(rows));
            board.mail_offset.set(first);
            board.page_rows.set(rows);
            block = match lines.len().saturating_sub(first + rows) {
                0 if first == 0 => block,
                0 => block.title(Line::from(" PgUp goes back ").right_aligned()),
                below => block.title(
                    Line::from(format!(" PgDn: {} ", counted(below, "more line"))).right_aligned(),
                ),
            };
            lines.drain(..first);
        } else {
            lines = lines.into_iter().map(Stylize::bold).collect();
            let hidden = self.screen.len().saturating_sub(rows.saturating_sub(lines.len()));
            lines.extend(self.screen.into_iter().skip(hidden).map(Line::from));
        }
        frame.render_widget(Paragraph::new(lines).block(block), area);
    }
}
