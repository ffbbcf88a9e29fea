//! `setup`: works out every change, shows it, and only then writes.

use std::fs;
use std::path::{Path, PathBuf};

use peerage_host::Problem;
use serde_json::json;
use similar::TextDiff;

use super::{Kind, patch};
use crate::client::Client;
use crate::files;
use crate::report::Report;
use crate::show::{BAD, FAINT, GOOD, counted, paint, safe};

const BYTE_ORDER_MARK: &str = "\u{feff}";

struct Change {
    path: PathBuf,
    mark: &'static str,
    old: String,
    /// Empty when the file goes.
    new: String,
}

impl Change {
    fn of(path: &Path) -> Result<Self, Problem> {
        let bytes = if path.exists() { files::read_start(path, u64::MAX)? } else { Vec::new() };
        let mark = if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) { BYTE_ORDER_MARK } else { "" };
        let old = files::decode(path, bytes)?;
        Ok(Self { path: path.to_owned(), mark, new: old.clone(), old })
    }

    /// With no lines of context, since those may hold the user's keys.
    fn diff(&self) -> String {
        let name = files::name(&self.path);
        let diff = TextDiff::from_lines(&self.old, &self.new);
        diff.unified_diff().context_radius(0).header(&name, &name).to_string()
    }

    fn write(&self) -> Result<(), Problem> {
        if !self.new.is_empty() {
            return files::replace(&self.path, [self.mark, &self.new].concat().as_bytes());
        }
        fs::remove_file(&self.path).map_err(|error| files::unwritable(&self.path, &error))?;
        if let Some(folder) = self.path.parent().filter(|folder| folder.ends_with("skills/peerage"))
        {
            let _ = fs::remove_dir(folder);
        }
        Ok(())
    }
}

fn changes(kind: Kind, wanted: bool) -> Result<Vec<Change>, Problem> {
    let mut changes: Vec<Change> = Vec::new();
    for (path, fitting) in kind.fittings() {
        let mut change =
            changes.pop_if(|last| last.path == path).map_or_else(|| Change::of(&path), Ok)?;
        change.new = patch::apply(&change.new, &fitting, wanted).map_err(|cause| {
            files::invalid(
                &path,
                &format!("{}; nothing was changed. Correct it and run this again", cause.trim()),
            )
        })?;
        changes.push(change);
    }
    changes.retain(|change| change.new != change.old);
    Ok(changes)
}

/// Whether `setup` would change nothing, or `None` if it was never run.
pub fn is_set_up(kind: Kind) -> Result<Option<bool>, Problem> {
    let is_there = !changes(kind, false)?.is_empty();
    Ok(is_there.then_some(changes(kind, true)?.is_empty()))
}

pub fn setup(client: &Client, kind: Kind, remove: bool, dry_run: bool) -> Result<Report, Problem> {
    // With no daemon no agent is bound, and none is started just to say so.
    match client.passive().as_operator() {
        Err(problem) if problem.code != "daemon_not_running" => return Err(problem),
        _ => {}
    }
    let changes = changes(kind, !remove)?;
    if !dry_run {
        changes.iter().try_for_each(Change::write)?;
    }
    let mut text = String::new();
    for line in changes.iter().map(Change::diff).collect::<String>().lines() {
        let style = match line.as_bytes() {
            [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', b' ', ..] => FAINT,
            [b'+', ..] => GOOD,
            [b'-', ..] => BAD,
            _ => FAINT,
        };
        text += &(paint(style, safe(line)) + "\n");
    }
    let (name, count) = (kind.name(), counted(changes.len(), "file"));
    text += &match (changes.is_empty(), dry_run) {
        (true, _) => format!("Nothing to change for {name}."),
        (_, true) => format!("{count} would change."),
        _ if remove => format!("Changed {count}."),
        _ => format!("Changed {count}. Start it with `peerage run NAME -- {name}`."),
    };
    if kind == Kind::Codex && !remove && !changes.is_empty() {
        text += " Codex asks once whether to trust the new hooks.";
    }
    let listed = changes.iter().map(|it| json!({"path": files::name(&it.path), "diff": it.diff()}));
    let members = json!({"kind": name, "written": !dry_run, "changes": listed.collect::<Vec<_>>()});
    Ok(Report::new(members, text))
}
