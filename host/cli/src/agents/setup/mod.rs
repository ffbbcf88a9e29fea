//! `setup`: works out every change, shows it, and only then writes.

mod file;
mod plan;
mod record;

use peerage_host::Problem;
use serde_json::json;

use self::plan::Plan;
pub(super) use self::plan::{has_hooks, has_tools};
use super::context::Context;
use super::definition::Definition;
use crate::client::Client;
use crate::files;
use crate::home::Home;
use crate::report::Report;
use crate::show::{BAD, FAINT, GOOD, counted, paint, safe};

/// Whether `setup` would change nothing, or `None` if it was never run.
pub fn is_set_up(home: &Home, definition: &Definition) -> Result<Option<bool>, Problem> {
    let context = Context::new(home, definition, Vec::new());
    let is_settled = |wanted| Plan::new(&context, wanted).map(|it| it.changes().next().is_none());
    let is_there = !is_settled(false)?;
    Ok(is_there.then_some(is_settled(true)?))
}

pub fn setup(client: &Client, kind: &str, remove: bool, dry_run: bool) -> Result<Report, Problem> {
    // With no daemon no agent is bound, and none is started just to say so.
    match client.passive().as_operator() {
        Err(problem) if problem.code != "daemon_not_running" => return Err(problem),
        _ => {}
    }
    let definition = Definition::find(&client.home, kind)?.unwrap_or_default();
    if definition.setup.is_empty() {
        let reason = format!(
            "{kind} has no settings that peerage can edit; `peerage run` gives it all that it can take"
        );
        return Err(Problem::new("nothing_to_set_up", reason));
    }
    let plan = Plan::new(&Context::new(&client.home, &definition, Vec::new()), !remove)?;
    if !dry_run {
        plan.carry_out()?;
    }
    let diffs: Vec<_> = plan.changes().map(|it| (files::name(&it.path), it.diff())).collect();
    let mut text = String::new();
    for line in diffs.iter().flat_map(|(_, diff)| diff.lines()) {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', b' ', ..] => FAINT,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            _ => FAINT,
        };
        text += &(paint(style, safe(line)) + "\n");
    }
    let count = counted(diffs.len(), "file");
    text += &match (diffs.is_empty(), dry_run) {
        (true, _) => format!("Nothing to change for {kind}."),
        (_, true) => format!("{count} would change."),
        _ if remove => format!("Changed {count}."),
        _ => format!("Changed {count}. Start it with `peerage run NAME -- {kind}`."),
    };
    text.extend(plan.notes.iter().map(|note| format!(" {}", safe(note))));
    let changes: Vec<_> =
        diffs.iter().map(|(path, diff)| json!({"path": path, "diff": diff})).collect();
    let members =
        json!({"kind": kind, "written": !dry_run, "changes": changes, "notes": plan.notes});
    Ok(Report::new(members, text))
}
