//! The parts of a profile that say how to start an agent and edit its settings (docs/profiles.md).

use std::collections::BTreeMap;
use std::path::Path;

use peerage_daemon::keymap::Keymap;
use peerage_host::Problem;
use serde::Deserialize;
use serde_json::Value;

use super::hook::{Continuation, Ids, InputFile, Journal, Rule, Socket};
use crate::files;
use crate::home::Home;

/// The component has the same files, for their screens.
const BUILT_IN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/profiles.rs"));
const BUILT_IN_PLUGINS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/plugins.rs"));

#[derive(Debug, Clone, Default)]
pub struct Definition {
    pub kind: String,
    pub integration: Integration,
    pub launch: LaunchRules,
    pub setup: Vec<Step>,
    pub keys: Option<Keymap>,
    /// The text of `integration.plugin`.
    pub plugin: String,
}

#[derive(Deserialize)]
struct File {
    kind: String,
    integration: Option<Integration>,
    launch: Option<LaunchRules>,
    setup: Option<Vec<Step>>,
    keys: Option<Keymap>,
}

/// What `run` and `setup` both hand over.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Integration {
    /// The agent's folder of settings: the first whose variable is set.
    pub folder: Vec<String>,
    /// The MCP server, as the agent's settings describe one.
    pub server: Value,
    /// Further members of it, which approve its tools in advance.
    pub approval: serde_json::Map<String, Value>,
    /// The agent's events that get a hook.
    pub hooks: Vec<String>,
    /// What each event reports.
    #[serde(rename = "event")]
    pub rules: Vec<Rule>,
    pub ids: Ids,
    pub journal: Option<Journal>,
    pub socket: Option<Socket>,
    pub input_file: Option<InputFile>,
    pub continuation: Option<Continuation>,
    /// A script beside the profile.
    pub plugin: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Feature {
    Tools,
    /// The tools need no answer to a dialog.
    Approval,
    Hooks,
    /// Each finish of a turn is reported, without hooks.
    Turns,
    /// It takes a message with no typing.
    Channel,
    /// The session stays out of any process that sessions share.
    Isolation,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LaunchRules {
    /// Those that start no session, and are run as they are.
    pub subcommands: Vec<String>,
    /// The spellings of a subcommand that starts the session, and after which options go.
    pub session_command: Vec<String>,
    /// Options whose value is the next word, which is then no subcommand.
    pub valued: Vec<String>,
    #[serde(rename = "add")]
    pub additions: Vec<Addition>,
    #[serde(rename = "except")]
    pub exceptions: Vec<Exception>,
    /// Named lists of files, for exceptions to read.
    pub sources: BTreeMap<String, Vec<String>>,
    /// What only the hooks from `setup` give. It is said once.
    pub only_by_setup: Option<String>,
    pub resume: Option<Resume>,
}

/// How `start` has the agent go on with a conversation.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    pub arguments: Vec<String>,
    /// A file that must exist for a conversation to be resumed.
    pub saved: Option<String>,
    /// It shows its input before it has loaded the conversation, and adds to that file once it has.
    pub loads_late: bool,
    /// What its ids start with.
    pub id_prefix: String,
    /// The options and subcommands by which a command chooses a conversation itself.
    pub instead_of: Vec<String>,
    /// The options that give a first prompt, which must not be given again.
    pub prompts: Vec<String>,
    /// A word that is no option is not a prompt either.
    pub keeps_words: bool,
    /// Options that take a value, beside those of the launch.
    pub valued: Vec<String>,
    /// The options that take several words.
    pub lists: Vec<String>,
    /// The options and subcommands with which a command runs as it is.
    pub never: Vec<String>,
    /// `run` follows the conversation's journal.
    pub follow: bool,
}

/// Something that `run` adds to a launch.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    pub gives: Vec<Feature>,
    #[serde(default)]
    pub arguments: Vec<String>,
    /// Some versions refuse the arguments, so the program is asked first.
    #[serde(default)]
    pub probe: bool,
    /// The probe asks for the help alone, and seeks the option there.
    #[serde(default)]
    pub plain_help: bool,
    /// Files to write under `{launch}`.
    #[serde(default)]
    pub files: BTreeMap<String, String>,
    /// Variables to set, unless the user has.
    #[serde(default)]
    pub environment: BTreeMap<String, String>,
    /// Additions to the JSON in a variable.
    #[serde(default)]
    pub merge: BTreeMap<String, Content>,
    /// The setting that `{chain}` assigns.
    pub chain: Option<Chain>,
    /// `run` follows the journal of the conversation `{session}`.
    #[serde(default)]
    pub follow: bool,
}

/// A setting that holds one command, which is given the event as its last argument.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chain {
    pub key: String,
    /// The source whose first file with the key has the user's own command.
    #[serde(rename = "in")]
    pub source: String,
}

impl Addition {
    /// The name of the option that its arguments start with.
    pub fn option(&self) -> Option<&str> {
        self.arguments.first()?.split('=').next()
    }
}

/// A case in which `run` leaves something out. Any one of its conditions is enough.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Exception {
    pub subcommands: Vec<String>,
    pub options: Vec<String>,
    pub variables: Vec<String>,
    pub setting: Option<Setting>,
    pub without: Vec<Feature>,
    /// What the user is told. With none, nothing is lost that needs saying.
    pub reason: Option<String>,
    /// No message may be typed, for this reason.
    pub refuses: Option<String>,
}

/// It holds if one of the source's files has the key, with a value that passes each test given.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Setting {
    #[serde(rename = "in")]
    pub source: String,
    /// With none, it is enough that the file exists.
    pub key: Option<String>,
    pub is: Option<Value>,
    pub mentions: Option<String>,
    pub lacks: Option<String>,
}

/// Something that `setup` puts in one file.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// The first whose variable is set.
    pub file: Vec<String>,
    /// Used in its place, if the user keeps such settings there.
    pub prefer: Option<String>,
    pub add: Content,
    /// Said when the file changes.
    pub note: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Content {
    /// Under this dotted path.
    Server(String),
    Hooks(String),
    Entry {
        to: String,
        value: Value,
    },
    /// The whole file.
    Skill,
    Plugin,
    Text(String),
}

impl Content {
    /// Whether it names a hook's command in a layout of the agent's own.
    pub fn has_hook(&self) -> bool {
        match self {
            Self::Entry { value, .. } => value.to_string().contains("{hook:"),
            Self::Text(text) => text.contains("{hook:"),
            Self::Server(_) | Self::Hooks(_) | Self::Skill | Self::Plugin => false,
        }
    }
}

pub fn built_in_kinds() -> impl Iterator<Item = &'static str> {
    BUILT_IN.iter().map(|(kind, _)| *kind)
}

impl Definition {
    /// The user's profile of this kind. A part that it leaves out comes from the built-in one.
    pub fn find(home: &Home, kind: &str) -> Result<Option<Self>, Problem> {
        let built_in = BUILT_IN.iter().find(|(name, _)| *name == kind);
        let built_in = built_in.map(|(_, text)| Self::default().with(text, None)).transpose()?;
        let own =
            files::with_extension(&home.profiles(), "toml").into_iter().rev().find_map(|path| {
                let text = files::read_regular_text(&path).ok()?;
                let table: toml::Table = text.parse().ok()?;
                (table.get("kind")?.as_str()? == kind).then_some((path, text))
            });
        match own {
            Some((path, text)) => built_in.unwrap_or_default().with(&text, Some(&path)).map(Some),
            None => Ok(built_in),
        }
    }

    /// Fails if a profile's parts for the host are not valid. Gives the name and text of its plugin.
    pub fn check(text: &str, path: &Path) -> Result<Option<(String, String)>, Problem> {
        let Self { integration, plugin, .. } = Self::default().with(text, Some(path))?;
        Ok(integration.plugin.map(|name| (name, plugin)))
    }

    fn with(self, text: &str, path: Option<&Path>) -> Result<Self, Problem> {
        let invalid = |cause: &str| {
            let path = path.unwrap_or(Path::new("a built-in profile"));
            files::located(
                path,
                Problem::new("profile_invalid", format!("{cause}; correct it there")),
            )
        };
        let file: File = toml::from_str(text).map_err(|error| {
            let before = &text[..error.span().map_or(0, |span| span.start)];
            invalid(&format!("line {}: {}", 1 + before.matches('\n').count(), error.message()))
        })?;
        let plugin = match file.integration.as_ref().and_then(|it| it.plugin.as_deref()) {
            Some(name) => {
                plugin(name, path)?.ok_or_else(|| invalid(&format!("{name} is not beside it")))?
            }
            None => self.plugin,
        };
        let launch = file.launch.unwrap_or(self.launch);
        let settings = launch.exceptions.iter().filter_map(|it| Some(&it.setting.as_ref()?.source));
        let chains = launch.additions.iter().filter_map(|it| Some(&it.chain.as_ref()?.source));
        if let Some(source) = settings.chain(chains).find(|it| !launch.sources.contains_key(*it)) {
            return Err(invalid(&format!("`launch.sources` has no `{source}`")));
        }
        Ok(Self {
            kind: file.kind,
            integration: file.integration.unwrap_or(self.integration),
            launch,
            setup: file.setup.unwrap_or(self.setup),
            keys: file.keys.or(self.keys),
            plugin,
        })
    }

    /// Whether `run` has a way to give this.
    pub fn gives(&self, feature: Feature) -> bool {
        self.launch.additions.iter().any(|addition| addition.gives.contains(&feature))
    }
}

fn plugin(name: &str, profile: Option<&Path>) -> Result<Option<String>, Problem> {
    match profile.map(|path| path.with_file_name(name)).filter(|path| path.is_file()) {
        Some(path) => files::read_text(&path).map(Some),
        None => Ok(BUILT_IN_PLUGINS.iter().find(|it| it.0 == name).map(|it| it.1.to_owned())),
    }
}
