//! Starting, stopping and finding agents. All of it is for the operator only.

mod focus;
mod handshake;
mod launches;
mod pane;
mod start;
mod stop;
mod worktree;

use peerage_host::{Explanation, Problem, Request};
use serde_json::json;

pub use self::focus::focus;
pub use self::handshake::Bound;
pub use self::launches::LastLaunch;
pub use self::launches::{forget_launch, forget_launches, rename_goal_launches, rename_launches};
pub use self::pane::in_pane;
pub use self::start::start;
pub use self::stop::stop;
use crate::client::Client;
use crate::commands::recipients::Recipients;
use crate::report::{Exit, Report};
use crate::show::{self, BAD, paint, safe};

pub fn explain(client: &Client, name: &str) -> Result<Explanation, Problem> {
    crate::call!(client, Request::Explain { agent: name.to_owned() } => Explanation)
}

/// Names with commas or spaces between them.
fn listed(words: &[String]) -> Result<Recipients, Problem> {
    Recipients::parse(&words.join(","))
}

/// One name's answer as it is, or a list's with a line for each name and the worst exit status.
fn together(
    names: &Recipients,
    mut answers: Vec<Result<Report, Problem>>,
) -> Result<Report, Problem> {
    if let Some(only) = answers.pop_if(|_| !names.is_list) {
        return only;
    }
    let (mut documents, mut lines, mut problems) = (Vec::new(), Vec::new(), Vec::new());
    for (name, answer) in names.names.iter().zip(answers) {
        match answer {
            Ok(report) => {
                documents.push(report.document);
                lines.push(report.text);
            }
            Err(problem) => {
                documents.push(show::merged(show::refusal(&problem), json!({"agent_id": name})));
                let label = paint(BAD, format_args!("error[{}]", safe(&problem.code)));
                let is_named = problem.reason.starts_with(&format!("{name} "));
                let reason = match is_named {
                    true => problem.reason.clone(),
                    false => format!("{name}: {}", problem.reason),
                };
                lines.push(format!("{label}: {}", safe(&reason)));
                problems.push(Problem { reason, ..problem });
            }
        }
    }
    let report = Report::new(json!({"agents": documents}), lines.join("\n"));
    Ok(match problems.iter().rev().max_by_key(|it| Exit::of(it) as u8) {
        Some(worst) => report.ending(Exit::of(worst), &worst.code, &worst.reason),
        None => report,
    })
}
