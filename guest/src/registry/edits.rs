//! The `editing` interface: names, and what each edit does to a registry (E1 to E3).

use rustc_hash::FxHashSet;

use super::editor::{Editor, List, quoted};
use super::names::{self, Unfit};
use super::text::echo;
use crate::wit::{Address, Edited, Problem, RegistryFile, Role};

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

/// A later agent of the same name must not inherit a grant, so a file that cannot be checked stops it.
pub fn remove_agent(
    files: Vec<RegistryFile>,
    agent: &Address,
) -> Result<Vec<RegistryFile>, Problem> {
    let agent = spelled(agent)?;
    let stays = |problem: Problem| {
        let reason = format!(
            "{} stays registered, as a file with a fault may grant it something: {}",
            entry_for(&agent),
            problem.reason
        );
        Problem { reason, ..problem }
    };
    let (mut others, mut own) = (Vec::new(), Vec::new());
    for RegistryFile { source, text, fault } in files {
        fault.map_or(Ok(()), |fault| Err(stays(fault)))?;
        let located =
            |it: Problem| stays(Problem { reason: format!("{source}: {}", it.reason), ..it });
        let Some(mut editor) = Editor::open(&text).map_err(located)? else { continue };
        revoke(&mut editor, &agent);
        let is_own = editor.goal == agent.goal;
        if is_own {
            editor.remove(List::Agents, &agent.agent);
        }
        if let Edited { text, changes: 1.. } = editor.finish().map_err(located)? {
            if is_own { &mut own } else { &mut others }.push(RegistryFile {
                source,
                text,
                fault: None,
            });
        }
    }
    others.append(&mut own);
    Ok(others)
}
