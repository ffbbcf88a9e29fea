//! `events`: the history, and with `--follow` what comes next.

use std::thread;
use std::time::Duration;

use peerage_host::{HistoryPage, Problem, Request};
use serde_json::json;

use crate::arguments::{Events, Format};
use crate::client::Client;
use crate::report::{self, Report};
use crate::show::{self, events};

/// Each call also looks at the agents, which is how those with no hooks are followed.
const POLL: Duration = Duration::from_secs(1);

pub fn events(client: &Client, options: &Events, format: Format) -> Result<Report, Problem> {
    let since_ms = options.since.map(|time| time.as_millisecond());
    let fetch = |client: &Client, cursor: Option<&String>, timeout: Duration| {
        let (cursor, timeout_ms) = (cursor.cloned(), timeout.as_millis() as u64);
        client.query::<HistoryPage>(Request::Events { since_ms, cursor, timeout_ms })
    };
    let caller_info = client.caller_info()?;
    let is_one_goal = client.caller.goal.is_some() || caller_info.folders_goal.is_some();
    let names_goals = !is_one_goal && caller_info.goals.len() != 1;
    let (mut page, mut all) = (fetch(client, None, Duration::ZERO)?, Vec::new());
    let mut is_empty = true;
    loop {
        is_empty &= page.events.is_empty();
        let lines: Vec<_> = match format {
            Format::Text => page.events.iter().map(|it| events::line(it, names_goals)).collect(),
            Format::Json if options.follow => {
                page.events.iter().map(|it| show::json(&events::document(it))).collect()
            }
            Format::Json => {
                all.extend(page.events.iter().map(events::document));
                Vec::new()
            }
        };
        if report::say(&lines.join("\n")).is_err() {
            return Ok(Report::default());
        }
        page = match (page.more, options.follow) {
            (true, _) => fetch(client, Some(&page.cursor), Duration::ZERO)?,
            // A daemon that a person stops stays stopped, and the cursor holds across it.
            (false, true) => match fetch(&client.passive(), Some(&page.cursor), POLL) {
                Err(problem) if problem.code.starts_with("daemon_") => {
                    thread::sleep(POLL);
                    HistoryPage { events: Vec::new(), ..page }
                }
                next => next?,
            },
            (false, false) => {
                let text = if is_empty { "Nothing has happened." } else { "" };
                return Ok(Report::new(json!({"events": all}), text));
            }
        };
    }
}
