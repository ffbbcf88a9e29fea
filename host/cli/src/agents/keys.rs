//! Finding the files in which an agent's user binds its keys.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use peerage_daemon::keymap::Keymap;
use peerage_providers::launch::Placement;
use peerage_providers::process;

use super::context::Context;
use super::launch::Invocation;
use super::{Definition, Recognised};
use crate::home::Home;

/// An agent's profile, with what its start says about its key bindings.
#[derive(Clone)]
pub struct Keys {
    home: Home,
    definition: Definition,
    variables: Vec<(String, String)>,
    arguments: Vec<String>,
}

impl Keys {
    /// For the agent that this command will start.
    pub fn of_command(home: &Home, agent: &Recognised, command: &[OsString]) -> Option<Self> {
        let definition = Definition::find(home, &agent.kind).ok()??;
        let invocation = Invocation::new(command, agent);
        let arguments = invocation.own_words().map(str::to_owned).collect();
        Some(Self {
            home: home.clone(),
            definition,
            variables: invocation.assignments(),
            arguments,
        })
    }

    /// For an agent that is running, whose variables may not be ours.
    pub fn of_process(home: &Home, kind: &str, pid: u32) -> Option<Self> {
        let definition = Definition::find(home, kind).ok()??;
        let templates = definition.keys.iter().flat_map(|keys| keys.files.iter().flatten());
        let names = (templates.chain(&definition.integration.folder))
            .filter_map(|template| template.strip_prefix('$')?.split('/').next());
        let value =
            |name: &str| (name.to_owned(), process::variable(pid, name).unwrap_or_default());
        let variables = names.chain(["HOME"]).map(value).collect();
        Some(Self { home: home.clone(), definition, variables, arguments: process::command(pid) })
    }

    /// Stores them with the agent's place. Returns a warning if nothing can be typed there.
    pub fn attach(&self, placement: &mut Placement) -> Option<String> {
        let cause = self.keymap(Path::new(&placement.folder))?.attach(&mut placement.location)?;
        Some(format!("{}: no message can be typed into it, since {cause}", self.definition.kind))
    }

    fn keymap(&self, folder: &Path) -> Option<Keymap> {
        let mut keymap = self.definition.keys.clone()?;
        let context = Context::new(&self.home, &self.definition, self.variables.clone());
        let expand = |choices: &[String], base: &Path| {
            let path = |template: &String| context.path(&self.with_option(template)?);
            let text = |path: PathBuf| base.join(path).to_string_lossy().replace("/**/", "/");
            choices.iter().filter_map(path).map(text).collect::<Vec<_>>()
        };
        let mut files = Vec::new();
        for choices in &keymap.files {
            let climbs = choices.iter().any(|template| template.starts_with("**/"));
            let bases: Vec<_> =
                folder.ancestors().take(if climbs { usize::MAX } else { 1 }).collect();
            files.extend(bases.into_iter().rev().map(|base| expand(choices, base)));
        }
        keymap.files = files;
        // Other overrides may hold secrets, which must not be stored.
        let table = keymap.at.split('.').next().unwrap_or_default();
        let overrides = self.values(&keymap.options).filter(|line| line.starts_with(table));
        keymap.overrides = overrides.map(str::to_owned).collect();
        Some(keymap)
    }

    /// Fills in such as `{--profile}`; none if the command line lacks that option.
    fn with_option(&self, template: &str) -> Option<String> {
        let Some((before, rest)) = template.split_once("{-") else { return Some(template.into()) };
        let (name, after) = rest.split_once('}')?;
        Some(format!("{before}{}{after}", self.values(&[format!("-{name}")]).last()?))
    }

    /// What the command line gives these options, in order.
    fn values<'a>(&'a self, options: &[String]) -> impl Iterator<Item = &'a str> {
        self.arguments.iter().enumerate().filter_map(move |(index, word)| {
            match options.iter().find_map(|option| word.strip_prefix(option.as_str()))? {
                "" => self.arguments.get(index + 1).map(String::as_str),
                joined if word.starts_with("--") => joined.strip_prefix('='),
                joined => Some(joined.trim_start_matches('=')),
            }
        })
    }
}
