//! The `editing` interface: names, and what each edit does to a registry (E1 to E5).

use rustc_hash::FxHashSet;

use super::editor::{Editor, List, quoted};
use super::names::{self, Unfit};
use super::text::echo;
use crate::wit::{Address, Edited, NameChange, Problem, RegistryFile, Role};

/// The most characters that a suggested goal id takes from its folder.
const MAX_STEM_CHARS: usize = 30;

fn refusal(name: &str, unfit: &Unfit) -> Problem {
    let name = echo(&quoted(name));
    Problem::new(unfit.code().unwrap_or("invalid_name"), format!("{name} {}", unfit.predicate()))
}

pub fn agent_id(name: &str) -> Result<String, Problem> {
    let id = names::registrable_agent(name.trim().into());
    id.map(String::from).map_err(|unfit| refusal(name, &unfit))
}

pub fn goal_id(name: &str) -> Result<String, Problem> {
    match name.trim() {
        id if names::is_goal_id(id) => Ok(id.to_owned()),
        _ => Err(refusal(name, &Unfit::Goal)),
    }
}

pub fn suggest_goal_id(folder_name: &str, taken: &[String]) -> String {
    let words = folder_name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let stem: String = words.collect::<Vec<_>>().join("-").chars().take(MAX_STEM_CHARS).collect();
    let stem = if stem.is_empty() { "goal".to_owned() } else { stem };
    let taken: FxHashSet<_> = taken.iter().collect();
    let numbered = (2_u64..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.clone()).chain(numbered).find(|id| !taken.contains(id)).unwrap_or_default()
}

pub fn empty_registry(goal: &str) -> Result<String, Problem> {
    let goal = goal_id(goal)?;
    Ok(format!("{{\n  \"version\": 1,\n  \"goal\": \"{goal}\",\n  \"agents\": [\n  ]\n}}\n"))
}

fn edit(text: &str, change: impl FnOnce(&mut Editor)) -> Result<Edited, Problem> {
    let reason = "this is LoopX's status, which peerage never changes; edit the goal in LoopX";
    let mut editor =
        Editor::open(text)?.ok_or_else(|| Problem::new("registry_not_ours", reason))?;
    change(&mut editor);
    editor.finish()
}

pub fn add_agents(text: &str, agents: &[String]) -> Result<Edited, Problem> {
    let agents = agents.iter().map(|name| agent_id(name)).collect::<Result<_, _>>()?;
    edit(text, |editor| editor.add(List::Agents, agents))
}

pub fn describe_agent(text: &str, agent: &str, about: &str) -> Result<Edited, Problem> {
    let agent = agent_id(agent)?;
    edit(text, |editor| {
        editor.add(List::Agents, vec![agent.clone()]);
        editor.describe(&agent, about);
    })
}

fn spelled(address: &Address) -> Result<Address, Problem> {
    Ok(Address { goal: goal_id(&address.goal)?, agent: agent_id(&address.agent)? })
}

fn entry_for(holder: &Address) -> String {
    format!("{}/{}", holder.goal, holder.agent)
}

pub fn add_grant(text: &str, holder: &Address, role: Role) -> Result<Edited, Problem> {
    let list = match role {
        Role::Steward => List::Stewards,
        Role::Delegate => List::Delegations,
    };
    let holder = entry_for(&spelled(holder)?);
    edit(text, |editor| editor.add(list, vec![holder]))
}

fn revoke(editor: &mut Editor, holder: &Address) {
    editor.remove(List::Stewards, &entry_for(holder));
    editor.remove(List::Delegations, &entry_for(holder));
}

pub fn revoke_grants(text: &str, holder: &Address) -> Result<Edited, Problem> {
    let holder = spelled(holder)?;
    edit(text, |editor| revoke(editor, &holder))
}

pub fn remove_agent(
    files: Vec<RegistryFile>,
    agent: &Address,
) -> Result<Vec<RegistryFile>, Problem> {
    let agent = spelled(agent)?;
    edit_all(files, &agent.goal, &format!("{} stays registered", entry_for(&agent)), |editor| {
        revoke(editor, &agent);
        if editor.goal == agent.goal {
            editor.remove(List::Agents, &agent.agent);
        }
        Ok(())
    })
}

pub fn revoke_goal(files: Vec<RegistryFile>, goal: &str) -> Result<Vec<RegistryFile>, Problem> {
    let goal = goal_id(goal)?;
    let is_of_goal = |holder: &str| holder.split_once('/').is_some_and(|(own, _)| own == goal);
    edit_all(files, &goal, &format!("{goal} stays"), |editor| {
        if editor.goal != goal {
            editor.remove_where(List::Stewards, is_of_goal);
            editor.remove_where(List::Delegations, is_of_goal);
        }
        Ok(())
    })
}

pub(crate) fn spelled_change(change: &NameChange) -> Result<NameChange, Problem> {
    let agent = change.agent.as_deref().map(agent_id).transpose()?;
    let to = if agent.is_some() { agent_id(&change.to) } else { goal_id(&change.to) }?;
    Ok(NameChange { goal: goal_id(&change.goal)?, agent, to })
}

pub fn rename(files: Vec<RegistryFile>, change: &NameChange) -> Result<Vec<RegistryFile>, Problem> {
    let change = spelled_change(change)?;
    let NameChange { goal, agent, to } = &change;
    let outcome = format!("{} keeps its name", agent.as_ref().unwrap_or(goal));
    edit_all(files, goal, &outcome, |editor| {
        let is_taken = match agent {
            Some(_) => editor.goal == *goal && editor.lists(List::Agents, to),
            None => editor.goal == *to,
        };
        if is_taken {
            return Err(Problem::new(
                "name_taken",
                format!("{to} exists already; choose another name"),
            ));
        }
        editor.rename(&change)
    })
}

/// Edits every registry of ours, and gives those that changed, with the goal's own last. A later
/// namesake must not inherit a grant, so a file that cannot be checked stops it, with this outcome.
fn edit_all(
    files: Vec<RegistryFile>,
    goal: &str,
    outcome: &str,
    change: impl Fn(&mut Editor) -> Result<(), Problem>,
) -> Result<Vec<RegistryFile>, Problem> {
    let stops = |problem: Problem| {
        let reason =
            format!("{outcome}, as a file with a fault may grant it something: {}", problem.reason);
        Problem { reason, ..problem }
    };
    let (mut others, mut own) = (Vec::new(), Vec::new());
    for RegistryFile { source, text, fault } in files {
        fault.map_or(Ok(()), |fault| Err(stops(fault)))?;
        let located =
            |it: Problem| stops(Problem { reason: format!("{source}: {}", it.reason), ..it });
        let Some(mut editor) = Editor::open(&text).map_err(located)? else { continue };
        let changed = if editor.goal == goal { &mut own } else { &mut others };
        change(&mut editor)?;
        if let Edited { text, changes: 1.. } = editor.finish().map_err(located)? {
            changed.push(RegistryFile { source, text, fault: None });
        }
    }
    others.append(&mut own);
    Ok(others)
}
