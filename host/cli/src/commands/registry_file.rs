//! Editing one of our own registries, and keeping the layout that a person gave it.

use std::path::PathBuf;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use peerage_daemon::goals;
use peerage_host::{Caller, Page, Peerage, Problem};
use serde_json::json;

use crate::files;
use crate::home::Home;
use crate::show::listing::Listing;

pub struct RegistryFile {
    pub path: PathBuf,
    pub goal: String,
    root: CstRootNode,
}

/// The one spelling of an agent's name, or why it cannot be registered. The component decides.
pub fn agent_id(peerage: &mut Peerage, name: &str) -> Result<String, Problem> {
    probe(peerage, "probe", &[name])?;
    let packet = peerage.directory(&Caller::operator(), &Page::default(), None, 0)?;
    Ok(Listing::parse(&packet)?.rows.into_iter().map(|row| row.agent_id).collect())
}

pub fn goal_id(peerage: &mut Peerage, name: &str) -> Result<String, Problem> {
    Ok(probe(peerage, name, &[])?.concat())
}

fn probe(peerage: &mut Peerage, goal: &str, agents: &[&str]) -> Result<Vec<String>, Problem> {
    let registry = json!({"version": 1, "goal": goal, "agents": agents}).to_string();
    peerage.load("", registry.as_bytes(), None, 0).map_err(|error| {
        let Problem { code, reason, .. } = error.into();
        // The line and the path in this made-up file would only confuse.
        let reason = reason.splitn(3, ": ").last().unwrap_or_default();
        Problem::new(if code == "registry_invalid" { "invalid_name" } else { &code }, reason)
    })
}

impl RegistryFile {
    pub fn new(home: &Home, goal: &str) -> Result<Self, Problem> {
        let text = format!(
            "{{\n  \"version\": 1,\n  \"goal\": {},\n  \"agents\": [\n  ]\n}}\n",
            json!(goal)
        );
        Self::parse(goals::file_of(&home.goals(), goal), goal, &text)
    }

    /// The goal's file, if it has one. A file with a fault is not edited.
    pub fn open(home: &Home, peerage: &mut Peerage, goal: &str) -> Result<Option<Self>, Problem> {
        let mut paths = files::list(&home.goals(), "json")?;
        let named = goals::file_of(&home.goals(), goal);
        paths.sort_by_key(|path| *path != named);
        for path in paths {
            match Self::read(path.clone(), peerage, Some(goal)) {
                Ok(file) => return Ok(Some(file)),
                Err(problem) if path == named => return Err(problem),
                Err(_) => {}
            }
        }
        Ok(None)
    }

    /// Every one of our own registries, or the first fault in one.
    pub fn all(home: &Home, peerage: &mut Peerage) -> Result<Vec<Self>, Problem> {
        let paths = files::list(&home.goals(), "json")?;
        paths.into_iter().map(|path| Self::read(path, peerage, None)).collect()
    }

    fn read(path: PathBuf, peerage: &mut Peerage, goal: Option<&str>) -> Result<Self, Problem> {
        let bytes = files::read_regular(&path, files::SNAPSHOT_BYTES)?;
        let goals = peerage.load("", &bytes, goal, 0).map_err(|why| files::located(&path, why))?;
        let text = files::decode(&path, bytes)?;
        Self::parse(path, &goals.concat(), &text)
    }

    fn parse(path: PathBuf, goal: &str, text: &str) -> Result<Self, Problem> {
        let root = CstRootNode::parse(text, &ParseOptions::default())
            .map_err(|error| files::invalid(&path, &error.to_string()))?;
        Ok(Self { path, goal: goal.to_owned(), root })
    }

    /// Writes the file, if the component takes it.
    pub fn save(&self, peerage: &mut Peerage) -> Result<(), Problem> {
        let text = self.root.to_string();
        peerage
            .load("", text.as_bytes(), None, 0)
            .map_err(|why| files::located(&self.path, why))?;
        files::replace_if_different(&self.path, text.as_bytes())
    }

    /// Adds agents that are not there yet, and says how many that were.
    pub fn register(&self, agents: &[String]) -> usize {
        let list = self.list("agents");
        let mut known: std::collections::HashSet<_> =
            list.elements().iter().map(|entry| text_of(entry, "id")).collect();
        let new: Vec<_> = agents.iter().filter(|agent| known.insert((*agent).clone())).collect();
        for agent in &new {
            list.append(agent.as_str().into());
        }
        new.len()
    }

    pub fn describe(&self, agent: &str, about: &str) {
        let fields = vec![("id".to_owned(), agent.into()), ("about".to_owned(), about.into())];
        match self.entry(agent) {
            Some(entry) => match (entry.as_string_lit(), entry.as_object()) {
                (Some(name), _) => drop(name.replace_with(CstInputValue::Object(fields))),
                (_, Some(object)) => match object.get(&spelling(&object, "about")) {
                    Some(member) => member.set_value(about.into()),
                    None => drop(object.append("about", about.into())),
                },
                _ => {}
            },
            None => drop(self.list("agents").append(CstInputValue::Object(fields))),
        }
    }

    /// Says whether it was registered.
    pub fn unregister(&self, agent: &str) -> bool {
        self.entry(agent).map(CstNode::remove).is_some()
    }

    /// Lists `goal/agent` under `stewards` or `delegations`.
    pub fn grant(&self, list: &str, holder: &str) {
        let list = self.list(list);
        if !list.elements().iter().any(|entry| self.holder(entry) == holder.to_lowercase()) {
            list.append(holder.into());
        }
    }

    /// Takes `goal/agent` off both lists, and says whether it was on one.
    pub fn revoke(&self, holder: &str) -> bool {
        let root = self.root.object_value_or_set();
        let lists =
            ["stewards", "delegations"].map(|name| root.array_value(&spelling(&root, name)));
        let entries = lists.iter().flatten().flat_map(CstArray::elements);
        let held: Vec<_> =
            entries.filter(|entry| self.holder(entry) == holder.to_lowercase()).collect();
        held.into_iter().map(CstNode::remove).count() > 0
    }

    fn list(&self, name: &str) -> CstArray {
        let root = self.root.object_value_or_set();
        root.array_value_or_set(&spelling(&root, name))
    }

    fn entry(&self, agent: &str) -> Option<CstNode> {
        self.list("agents").elements().into_iter().find(|entry| text_of(entry, "id") == agent)
    }

    fn holder(&self, entry: &CstNode) -> String {
        let agent = text_of(entry, "agent");
        let goal =
            entry.as_object().map(|_| text_of(entry, "goal")).filter(|goal| !goal.is_empty());
        match goal {
            _ if agent.contains('/') => agent.replace("-/", "/").replace("/-", "/"),
            Some(goal) => format!("{goal}/{agent}"),
            None => format!("{}/{agent}", self.goal.to_lowercase()),
        }
    }
}

/// A key as the file writes it.
fn spelling(object: &CstObject, key: &str) -> String {
    let mut keys = object.properties().into_iter().filter_map(|it| it.name()?.decoded_value().ok());
    keys.find(|written| written.trim().eq_ignore_ascii_case(key)).unwrap_or_else(|| key.to_owned())
}

/// The name that an entry is, or that it holds under `key`, in a form to compare.
fn text_of(entry: &CstNode, key: &str) -> String {
    let value = match entry.as_object() {
        Some(object) => object.get(&spelling(&object, key)).and_then(|member| member.value()),
        None => Some(entry.clone()),
    };
    let text = value.and_then(|value| value.as_string_lit()?.decoded_value().ok());
    text.unwrap_or_default().to_lowercase().split_whitespace().collect::<Vec<_>>().join("-")
}
