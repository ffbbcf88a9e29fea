//! Filling in a profile's placeholders and paths, for this user and this installation.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Map, Value, json};

use super::SKILL;
use super::definition::{Content, Definition};
use super::document::Format;
use super::edit::{self, Edit, HOOK_END};
use crate::home::Home;
use crate::own_path;

pub struct Context<'a> {
    pub definition: &'a Definition,
    pub launch_files: PathBuf,
    pub program: String,
    home: PathBuf,
    /// A name for the conversation that this launch begins, or that of the one it resumes.
    pub session: String,
    /// Where this launch's messages go, for an agent that takes them from a file.
    pub input_file: Option<PathBuf>,
    /// Variables that the agent's command line sets, as with `env`.
    assigned: Vec<(String, String)>,
}

/// A [`Content`], filled in.
pub enum Payload<'a> {
    Edit(Edit<'a>),
    File(String),
}

impl<'a> Context<'a> {
    pub fn new(home: &Home, definition: &'a Definition, assigned: Vec<(String, String)>) -> Self {
        let program = installed_path().to_string_lossy().into_owned();
        let (launch_files, session) = (home.launch_files(), super::new_uuid());
        Self {
            definition,
            launch_files,
            program,
            home: home.path().into(),
            session,
            input_file: None,
            assigned,
        }
    }

    /// A variable as the agent will see it. An empty one is not set.
    pub fn variable(&self, name: &str) -> Option<OsString> {
        let assigned = self.assigned.iter().rfind(|(found, _)| found == name);
        let value = assigned.map(|(_, value)| value.into()).or_else(|| env::var_os(name));
        value.filter(|value| !value.is_empty())
    }

    pub fn user_home(&self) -> Option<PathBuf> {
        self.variable("HOME").map(PathBuf::from).or_else(env::home_dir)
    }

    pub fn folder(&self) -> Option<PathBuf> {
        let choices = self.definition.integration.folder.iter();
        choices.filter(|it| !it.starts_with("{folder}")).find_map(|it| self.path(it))
    }

    /// A path that may start with `~`, `$VARIABLE` or `{folder}`; none if that is not set.
    pub fn path(&self, template: &str) -> Option<PathBuf> {
        let (first, rest) = template.split_once('/').unwrap_or((template, ""));
        let base = match (first, first.strip_prefix('$')) {
            ("~", _) => self.user_home()?,
            ("{folder}", _) => self.folder()?,
            (_, Some(name)) => self.variable(name)?.into(),
            (_, None) => return Some(template.into()),
        };
        Some(base.join(rest).components().collect())
    }

    pub fn payload(&self, content: &'a Content) -> Payload<'a> {
        Payload::Edit(match content {
            Content::Server(at) => {
                let (mut server, approval) = (self.server(), &self.definition.integration.approval);
                server.as_object_mut().into_iter().for_each(|it| it.extend(approval.clone()));
                Edit::Server { at, server }
            }
            Content::Hooks(at) => Edit::Hooks { at, hooks: self.hook_entries() },
            Content::Entry { to, value } => Edit::Entry { at: to, value: self.fill_value(value) },
            Content::Skill => return Payload::File(SKILL.to_owned()),
            Content::Plugin => return Payload::File(self.plugin()),
            Content::Text(text) => return Payload::File(self.fill(text)),
        })
    }

    /// Replaces the placeholders in one pass. Other braces stay.
    pub fn fill(&self, template: &str) -> String {
        let value = |name: &str| match name {
            "server" => Some(self.server().to_string()),
            "hooks" => Some(self.hooks().to_string()),
            "session" => Some(self.session.clone()),
            "plugin" => Some(self.plugin()),
            "input_file" => Some(self.input_file.as_ref()?.display().to_string()),
            "peerage:shell" => Some(self.quoted_program()),
            "server:toml" => Some(Format::Toml.inline(&self.server())),
            _ => self.location(name),
        };
        replace_placeholders(template, &value)
    }

    fn location(&self, name: &str) -> Option<String> {
        match name {
            "peerage" => Some(self.program.clone()),
            "launch" => Some(self.launch_files.display().to_string()),
            "peerage_home" => Some(self.home.display().to_string()),
            "folder" => Some(self.folder()?.display().to_string()),
            _ => Some(self.hook_command(name.strip_prefix("hook:")?)),
        }
    }

    fn quoted_program(&self) -> String {
        format!("'{}'", self.program.replace('\'', r"'\''"))
    }

    fn hook_command(&self, event: &str) -> String {
        let [event, kind] =
            [event, &self.definition.kind].map(|word| shlex::try_quote(word).unwrap_or_default());
        format!("{} hook {event} --kind {kind}{HOOK_END}", self.quoted_program())
    }

    fn fill_value(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => replace_placeholders(text, &|name| self.location(name)).into(),
            Value::Array(entries) => entries.iter().map(|it| self.fill_value(it)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, it)| (key.clone(), self.fill_value(it))).collect()
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
        }
    }

    fn server(&self) -> Value {
        self.fill_value(&self.definition.integration.server)
    }

    fn hook_entries(&self) -> Vec<(&'a str, Value)> {
        let integration = &self.definition.integration;
        let entry = |event: &'a String| {
            let mut hook = json!({"type": "command", "command": self.hook_command(event)});
            if integration.rules.iter().any(|rule| rule.stays && rule.on.as_ref() == Some(event)) {
                hook["async"] = true.into();
            }
            (event.as_str(), hook)
        };
        integration.hooks.iter().map(entry).collect()
    }

    fn hooks(&self) -> Value {
        let event =
            |(name, hook): (&str, Value)| (name.to_owned(), json!([edit::hook_group(&hook)]));
        self.hook_entries().into_iter().map(event).collect::<Map<_, _>>().into()
    }

    fn plugin(&self) -> String {
        self.definition.plugin.replace("\"@PEERAGE@\"", &json!(self.program).to_string())
    }
}

fn replace_placeholders(template: &str, value: &dyn Fn(&str) -> Option<String>) -> String {
    let mut parts = template.split('{');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once('}').and_then(|(name, rest)| Some((value(name)?, rest))) {
            Some((value, rest)) => filled.extend([&value, rest]),
            None => filled.extend(["{", part]),
        }
    }
    filled
}

/// A path to this program that outlasts an upgrade. A package manager keeps each version in a
/// folder of its own, and moves a link.
pub fn installed_path() -> PathBuf {
    let invoked = env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let search_path = env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &Path| {
        env::split_paths(&search_path).map(|folder| folder.join(name)).collect::<Vec<_>>()
    };
    let as_invoked =
        if invoked.components().count() > 1 { vec![invoked] } else { on_path(&invoked) };
    let real = fs::canonicalize(own_path()).unwrap_or_else(|_| own_path().to_owned());
    let candidates = as_invoked.into_iter().chain(on_path(Path::new("peerage")));
    let mut candidates = candidates.filter_map(|path| std::path::absolute(path).ok());
    let is_link = |path: &PathBuf| {
        path.ancestors().any(Path::is_symlink) && fs::canonicalize(path).is_ok_and(|it| it == real)
    };
    candidates.find(is_link).unwrap_or(real.clone())
}
