//! `watch` and `summary`: goals as a person follows them.

mod board;
mod counts;
mod dashboard;
mod keys;
mod notices;
mod overview;
mod view;
mod worker;

use std::io::{self, IsTerminal};
use std::thread;
use std::time::Duration;

use peerage_host::Problem;
use serde_json::json;

use self::notices::Notifier;
use self::overview::Overview;
use crate::arguments::Format;
use crate::client::Client;
use crate::report::{self, Report};
use crate::settings::Settings;
use crate::show::{self, safe};

const REFRESH: Duration = Duration::from_secs(1);

pub fn watch(
    client: &Client,
    notify: Option<String>,
    notices: bool,
    format: Format,
) -> Result<Report, Problem> {
    let first = Overview::fetch(client)?;
    if format == Format::Json && !notices {
        return Ok(Report::new(first.document(), ""));
    }
    let command = notify
        .map_or_else(|| Settings::in_force(&client.home).map(|it| it.notify), |it| Ok(Some(it)))?;
    let mut notifier = Notifier::new(&client.home, command);
    // From here on a daemon that a person stops stays stopped.
    let client = client.passive();
    if !notices {
        if !io::stdout().is_terminal() {
            let reason = "the dashboard needs a terminal; use --notices or --format json";
            return Err(Problem::new("no_terminal", reason));
        }
        let shown = dashboard::run(client, first, notifier);
        return shown
            .map(|()| Report::default())
            .map_err(|why| Problem::new("no_terminal", why.to_string()));
    }
    let mut overview = Ok(first);
    loop {
        for notice in overview.iter().flat_map(|overview| notifier.announce(overview)) {
            let line = if format == Format::Json {
                show::json(&json!(notice))
            } else {
                safe(&notice.text)
            };
            if report::say(&line).is_err() {
                return Ok(Report::default());
            }
        }
        thread::sleep(REFRESH);
        overview = Overview::fetch(&client);
    }
}

/// A status bar has no room for an error, so with nothing to say it is empty.
pub fn summary(client: &Client) -> Result<Report, Problem> {
    let mut client = client.passive();
    let caller_info = match client.caller_info() {
        Err(problem) if problem.code == "daemon_not_running" => None,
        caller_info => Some(caller_info?),
    };
    // A status bar runs in no particular folder, so it counts every goal unless one is named.
    let named = client.caller.goal.clone().map(|goal| vec![goal]);
    let mut counts = counts::Counts::default();
    for goal in
        caller_info.map(|caller_info| named.unwrap_or(caller_info.goals)).unwrap_or_default()
    {
        client.caller.goal = Some(goal);
        counts.fetch(&client)?;
    }
    Ok(Report::new(show::merged(json!(counts), json!({"line": counts.line()})), counts.line()))
}
