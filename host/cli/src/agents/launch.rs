//! Equipping an agent for one launch, in ways that make it ask nothing at its start.

use std::env;

use peerage_host::Problem;
use peerage_providers::launch::Launch;
use serde_json::{Value, json};

use super::fittings::{CLAUDE_TOOLS, NAME};
use super::{Kind, patch};
use crate::files;
use crate::home::Home;

const OPENCODE_SETTINGS: &str = "OPENCODE_CONFIG_CONTENT";

/// Adds arguments after the command's word number `program`, and variables.
pub fn equip(home: &Home, kind: &str, program: usize, launch: &mut Launch) -> Result<(), Problem> {
    let Some(kind) = Kind::named(kind) else { return Ok(()) };
    let has = |flag: &str| {
        launch.command.iter().any(|word| word.to_string_lossy().split('=').next() == Some(flag))
    };
    let write = |name: &str, text: &str| {
        let path = home.launch_files().join(name);
        files::replace_if_different(&path, text.as_bytes()).map(|()| files::name(&path))
    };
    let arguments = match kind {
        Kind::Codex if has("--remote") || has("--cloud") => Vec::new(),
        // Its hooks need a person's trust, so only `setup` installs them.
        Kind::Codex => {
            let server = format!("mcp_servers.{NAME}={}", patch::inline_toml(&kind.server()));
            // A call from the process that Codexes share could be any of theirs.
            let alone = (!has("--no-daemon")).then(|| "--no-daemon".to_owned());
            alone.into_iter().chain(["-c".to_owned(), server]).collect()
        }
        Kind::Claude => {
            write("claude/.claude-plugin/plugin.json", &json!({"name": NAME}).to_string())?;
            write("claude/hooks/hooks.json", &json!({"hooks": kind.hooks()}).to_string())?;
            vec![
                format!("--mcp-config={}", json!({"mcpServers": {NAME: kind.server()}})),
                format!("--allowedTools={CLAUDE_TOOLS}"),
                format!("--plugin-dir={}", home.launch_files().join("claude").display()),
            ]
        }
        // It takes settings for one launch only from a file of root's.
        Kind::Gemini => Vec::new(),
        Kind::Opencode => {
            let plugin = write("opencode-plugin.js", &kind.script())?;
            let own =
                env::var(OPENCODE_SETTINGS).map_or(Ok(json!({})), |it| serde_json::from_str(&it));
            if let Some(settings) = own.ok().and_then(|own| for_opencode(own, &plugin)) {
                launch.environment.push((OPENCODE_SETTINGS.into(), settings.to_string().into()));
            }
            Vec::new()
        }
        // pi finds its subcommands only in the first place.
        Kind::Pi if launch.command.get(program + 1).is_some_and(is_pi_subcommand) => Vec::new(),
        Kind::Pi => vec!["--extension".to_owned(), write("pi-extension.js", &kind.script())?],
    };
    launch.command.splice(program + 1..program + 1, arguments.into_iter().map(Into::into));
    Ok(())
}

fn is_pi_subcommand(word: &std::ffi::OsString) -> bool {
    let names = ["install", "remove", "uninstall", "update", "list", "config", "auth", "mcp"];
    names.iter().any(|name| word == name)
}

/// The user's own settings with ours added, unless they have a shape that is not understood.
fn for_opencode(mut settings: Value, plugin: &str) -> Option<Value> {
    let members = settings.as_object_mut()?;
    let servers = members.entry("mcp").or_insert(json!({})).as_object_mut()?;
    servers.insert(NAME.into(), Kind::Opencode.server());
    members.entry("plugin").or_insert(json!([])).as_array_mut()?.push(plugin.into());
    Some(settings)
}
