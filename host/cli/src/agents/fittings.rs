//! What each agent needs, in its own terms.

use std::env;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::{Kind, SKILL, program};

pub const NAME: &str = "peerage";
const MCP_ARGUMENTS: [&str; 2] = ["mcp", "--agents-only"];
/// Ends each hook's command: it marks the hook as ours, and keeps a failure from stopping the agent.
pub const HOOK_END: &str = " || true # peerage";

/// One thing that `setup` puts in one file.
pub enum Fitting {
    /// The whole file is ours.
    File(String),
    /// The member `peerage` of this JSON object.
    Server(&'static str, Value),
    /// `[mcp_servers.peerage]` in TOML.
    TomlServer(Value),
    /// Entries under `hooks`.
    Hooks(Map<String, Value>),
    /// An entry of `permissions.allow`.
    Allowed(&'static str),
}

/// Lets Claude Code use peerage's tools without asking each time.
pub const CLAUDE_TOOLS: &str = "mcp__peerage";

impl Kind {
    pub(super) fn server(self) -> Value {
        match self {
            Self::Opencode => {
                json!({"type": "local", "command": [program(), MCP_ARGUMENTS[0], MCP_ARGUMENTS[1]]})
            }
            Self::Codex => json!({
                "command": program(),
                "args": MCP_ARGUMENTS,
                // Codex gives a server only the variables that are named.
                "env_vars": ["PEERAGE_HOME", "PEERAGE_AGENT", "XDG_STATE_HOME", "XDG_CACHE_HOME"],
                "default_tools_approval_mode": "approve",
            }),
            Self::Gemini => json!({"command": program(), "args": MCP_ARGUMENTS, "trust": true}),
            // Else it shows its model the tools only after a search for them.
            Self::Claude => {
                json!({"command": program(), "args": MCP_ARGUMENTS, "alwaysLoad": true})
            }
            Self::Pi => json!({"command": program(), "args": MCP_ARGUMENTS}),
        }
    }

    /// Command hooks, by the agent's name for each event.
    pub(super) fn hooks(self) -> Map<String, Value> {
        let events = match self {
            Self::Gemini => ["BeforeAgent", "Notification", "AfterAgent"],
            _ => ["UserPromptSubmit", "PermissionRequest", "Stop"],
        };
        let quoted = program().replace('\'', r"'\''");
        let hook = |(theirs, ours): (&str, &str)| {
            let command = format!("'{quoted}' hook {ours}{HOOK_END}");
            (theirs.to_owned(), json!([{"hooks": [{"type": "command", "command": command}]}]))
        };
        events.into_iter().zip(["turn_started", "gate_opened", "turn_ended"]).map(hook).collect()
    }

    /// The script that an agent with no command hooks loads.
    pub(super) fn script(self) -> String {
        let source = match self {
            Self::Pi => include_str!("../../assets/pi-extension.js"),
            _ => include_str!("../../assets/opencode-plugin.js"),
        };
        source.replace("\"@PEERAGE@\"", &json!(program()).to_string())
    }

    /// Each fitting, with the file of the user's that it goes into.
    pub(super) fn fittings(self) -> Vec<(PathBuf, Fitting)> {
        let given = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let home = env::home_dir().unwrap_or_default();
        let folder = match self {
            Self::Codex => given("CODEX_HOME").unwrap_or(home.join(".codex")),
            Self::Claude => given("CLAUDE_CONFIG_DIR").unwrap_or(home.join(".claude")),
            Self::Gemini => given("GEMINI_CLI_HOME").unwrap_or(home.clone()).join(".gemini"),
            Self::Opencode => {
                given("XDG_CONFIG_HOME").unwrap_or(home.join(".config")).join("opencode")
            }
            Self::Pi => given("PI_CODING_AGENT_DIR").unwrap_or(home.join(".pi/agent")),
        };
        let (settings, hooks) = (folder.join("settings.json"), Fitting::Hooks(self.hooks()));
        let server = |key| Fitting::Server(key, self.server());
        let mut fittings = match self {
            Self::Codex => vec![
                (folder.join("config.toml"), Fitting::TomlServer(self.server())),
                (folder.join("hooks.json"), hooks),
            ],
            Self::Claude => vec![
                (
                    given("CLAUDE_CONFIG_DIR").unwrap_or(home).join(".claude.json"),
                    server("mcpServers"),
                ),
                (settings.clone(), hooks),
                (settings, Fitting::Allowed(CLAUDE_TOOLS)),
            ],
            Self::Gemini => vec![(settings.clone(), server("mcpServers")), (settings, hooks)],
            Self::Opencode => {
                let with_comments =
                    Some(folder.join("opencode.jsonc")).filter(|path| path.exists());
                vec![
                    (with_comments.unwrap_or(folder.join("opencode.json")), server("mcp")),
                    (folder.join("plugins/peerage.js"), Fitting::File(self.script())),
                ]
            }
            Self::Pi => vec![(folder.join("extensions/peerage.js"), Fitting::File(self.script()))],
        };
        fittings.push((folder.join("skills/peerage/SKILL.md"), Fitting::File(SKILL.into())));
        fittings
    }
}
