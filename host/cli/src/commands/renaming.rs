//! `rename`, `goals rename` and `goals remove`. The files change first, and the store follows.

use std::fs;
use std::path::Path;

use peerage_daemon::goals::{self, Origin, OwnRegistry, edit_all};
use peerage_host::{Address, Moved, NameChange, Problem, Request};
use serde_json::json;

use super::registry::{Editor, addressed};
use super::{links, team};
use crate::client::Client;
use crate::files;
use crate::home::Home;
use crate::report::Report;
use crate::show::{counted, receipts, safe};

/// Makes a paged call to its end.
fn move_all(client: &Client, call: impl Fn(Option<String>) -> Request) -> Result<Moved, Problem> {
    let mut all: Moved = client.query(call(None))?;
    while let Some(cursor) = all.next_cursor.take() {
        let page: Moved = client.query(call(Some(cursor)))?;
        (all.messages, all.next_cursor) = (all.messages + page.messages, page.next_cursor);
    }
    Ok(all)
}

/// Moves the stored records, and returns how many messages there were.
fn follow(client: &Client, change: &NameChange) -> Result<usize, Problem> {
    let moved = move_all(client, |cursor| Request::Rename { change: change.clone(), cursor });
    moved.map(|it| it.messages as usize).map_err(|problem| {
        let reason = format!(
            "the name has changed, but not all its messages have followed: {}. \
             The same command with --resume moves the rest",
            problem.reason
        );
        Problem { reason, ..problem }
    })
}

fn report(change: &NameChange, messages: usize) -> Report {
    let NameChange { goal, agent, to } = change;
    let former = agent.as_ref().unwrap_or(goal);
    let text = format!("{former} is now {to}, and keeps its {}.", counted(messages, "message"));
    let (goal, agent) = if agent.is_some() { (goal, Some(to)) } else { (to, None) };
    let members = json!({"goal_id": goal, "agent_id": agent, "former_name": former, "messages_moved": messages});
    Report::new(members, safe(&text))
}

pub fn rename_agent(
    client: &Client,
    name: &str,
    to: &str,
    resumes: bool,
) -> Result<Report, Problem> {
    let (client, name) = addressed(client, name);
    let mut editor = Editor::new(&client)?;
    let (agent, to) = (editor.peerage.agent_id(name)?, editor.peerage.agent_id(to)?);
    let goal = editor.goal_of(if resumes { &to } else { &agent })?;
    let change = NameChange { goal: goal.clone(), agent: Some(agent.clone()), to };
    if !resumes {
        editor.existing_file(&goal)?;
        // The component names the nearest agents, if there is no such one.
        let known = team::explain(&client, &format!("{goal}/{agent}"))?;
        links::require_not_elsewhere(&known, "stop it there first")?;
        let edited =
            edit_all(&client.home, |files| editor.peerage.rename_in_registries(files, &change))?;
        edited.iter().try_for_each(OwnRegistry::save)?;
    }
    let messages = follow(&client, &change)?;
    let [from, to] = [&agent, &change.to].map(|name| Address::new(&goal, name));
    team::rename_launches(&client.home, &from, &to).map(|()| report(&change, messages))
}

pub fn rename_goal(
    client: &Client,
    goal: &str,
    to: &str,
    resumes: bool,
) -> Result<Report, Problem> {
    let (mut editor, home) = (Editor::new(client)?, &client.home);
    let (goal, to) = (editor.peerage.goal_id(goal)?, editor.peerage.goal_id(to)?);
    let change = NameChange { goal: goal.clone(), agent: None, to: to.clone() };
    if !resumes {
        links::require_unlinked(client, &goal)?;
        let path = editor.existing_file(&goal)?.path;
        let new_path = goals::file_of(&home.goals(), &to);
        if editor.caller_info.goals.contains(&to) || !files::is_absent(&new_path) {
            let reason = format!(
                "there is a goal {to} already, and goals are never merged; choose another id"
            );
            return Err(Problem::new("name_taken", reason));
        }
        let edited = edit_all(home, |files| editor.peerage.rename_in_registries(files, &change))?;
        edited.iter().try_for_each(OwnRegistry::save)?;
        fs::rename(&path, &new_path).map_err(|error| files::unwritable(&new_path, &error))?;
    }
    let messages = follow(client, &change)?;
    if let Some(mut origin) = Origin::of(home, &goal)? {
        origin.goal.clone_from(&to);
        origin.write(home)?;
    }
    team::rename_goal_launches(home, &goal, &to)?;
    remove_traces(home, &goal).map(|()| report(&change, messages))
}

/// Removes a goal's origin and its last good copies.
pub(super) fn remove_traces(home: &Home, goal: &str) -> Result<(), Problem> {
    let origin = goals::file_of(&home.origins(), goal);
    let remove = |path: &Path| match fs::remove_file(path) {
        Err(error) if !files::is_absent(path) => Err(files::unwritable(path, &error)),
        _ => Ok(()),
    };
    [&origin, &home.copy_of(&origin), &goals::file_of(&home.copies(), goal)]
        .into_iter()
        .try_for_each(|path| remove(path))
}

pub fn remove_goal(client: &Client, goal: &str, force: bool) -> Result<Report, Problem> {
    let mut client = client.clone();
    client.caller.goal = Some(goal.to_owned());
    let (mut editor, home) = (Editor::new(&client)?, &client.home);
    let goal = editor.caller_info.goal.clone()?;
    links::require_unlinked(&client, &goal)?;
    let own = OwnRegistry::open(home, &mut editor.peerage, &goal)?;
    let revoked = edit_all(home, |files| editor.peerage.revoke_goal(files, &goal))?;
    let retire = |clear| {
        move_all(&client, |cursor| Request::RetireGoal { goal: goal.clone(), clear, cursor })
    };
    let mut moved = retire(force)?;

    revoked.iter().try_for_each(OwnRegistry::save)?;
    let kept = own.map(|own| {
        let kept = own.path.with_extension("json.removed");
        fs::rename(&own.path, &kept).map_err(|error| files::unwritable(&kept, &error))?;
        Ok::<_, Problem>(files::name(&kept))
    });
    let kept = kept.transpose()?;
    remove_traces(home, &goal)?;
    team::forget_launches(home, &goal)?;
    // Until now it could still be sent to.
    moved.cleared.extend(retire(true)?.cleared);

    let mut text = format!("The goal {goal} is removed.");
    text.extend(kept.as_ref().map(|path| format!(" Its registry is kept as {path}")));
    text = safe(&text);
    if !moved.cleared.is_empty() {
        let cleared = counted(moved.cleared.len(), "waiting message");
        text += &format!("\nCleared {cleared}; `peerage receipt ID` still shows each:\n");
        text += &receipts::table(&moved.cleared);
    }
    let members = json!({"goal_id": goal, "cleared": receipts::documents(&moved.cleared), "registry_kept_as": kept});
    Ok(Report::new(members, text))
}
