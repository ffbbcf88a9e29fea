use std::fs;

use peerage_host::{Address, Process};
use tempfile::TempDir;

use super::*;

const CTRL_S: &str = "\x1b[115;5u";

/// An agent with its built-in profile and one file of key bindings.
struct Agent {
    folder: TempDir,
    name: &'static str,
    binding: Binding,
}

impl Agent {
    fn start(kind: &str, bindings: &str) -> Self {
        Self::start_with(kind, bindings, &[])
    }

    fn start_with(kind: &str, bindings: &str, overrides: &[&str]) -> Self {
        let profile = format!("{}/../../guest/profiles/{kind}.toml", env!("CARGO_MANIFEST_DIR"));
        let profile: toml::Table = fs::read_to_string(profile).unwrap().parse().unwrap();
        let mut keymap: Keymap = profile["keys"].clone().try_into().unwrap();
        let folder = TempDir::new().unwrap();
        let name = if kind == "codex" { "keys.toml" } else { "keys.json" };
        fs::write(folder.path().join(name), bindings).unwrap();
        keymap.files = vec![vec![folder.path().join(name).display().to_string()]];
        keymap.overrides = overrides.iter().map(ToString::to_string).collect();
        let mut location = r#"{"version":1}"#.to_owned();
        keymap.attach(&mut location);
        let binding = Binding {
            agent: Address { goal: "shop".into(), agent: "api".into() },
            kind: None,
            provider: String::new(),
            location,
            session_ref: String::new(),
            process: Process { pid: 1, started: 0 },
            keeper: None,
            folder: String::new(),
        };
        Self { folder, name, binding }
    }

    fn key(&self) -> Option<String> {
        submit_key(&self.binding)
    }

    fn key_after_saving(&self, bindings: &str) -> Option<String> {
        fs::write(self.folder.path().join(self.name), bindings).unwrap();
        self.key()
    }
}

fn chat(bindings: &str) -> String {
    format!(r#"{{"bindings": [{{"context": "Chat", "bindings": {{{bindings}}}}}]}}"#)
}

#[test]
fn the_key_follows_each_agents_bindings() {
    let swapped = chat(r#""enter": "chat:newline", "ctrl+s": "chat:submit""#);
    let rules = r#"[{"command": "input.newline", "key": "enter"}, // mine
        {"command": "input.submit", "keys": ["ctrl+y", "ctrl+j", "Ctrl+S"]}]"#;
    for (kind, bindings, key) in [
        ("claude", "", Some("\r")),
        ("claude", &chat(r#""ctrl+s": "chat:submit""#), Some("\r")),
        ("claude", &swapped, Some(CTRL_S)),
        ("claude", &format!("\u{feff}{swapped}\r\n"), Some(CTRL_S)),
        ("claude", &format!("// It reads no comments.\n{swapped}"), Some("\r")),
        ("claude", &swapped.replace("Chat", "Select"), Some("\r")),
        ("claude", &chat(r#""Return": "chat:newline""#), Some("\x1b[120;5u\r")),
        ("claude", &chat(r#""enter": "chat:newline", "ctrl+x enter": null"#), None),
        ("codex", "[tui.keymap.global]\r\nsubmit = ['ctrl-s']", Some(CTRL_S)),
        ("codex", "tui.keymap = {global.submit='f2', composer.submit='ctrl-s'}", Some(CTRL_S)),
        ("codex", "tui.keymap.composer.submit = []", None),
        ("gemini", rules, Some(CTRL_S)),
        ("gemini", r#"[{"command": "-input.submit", "key": "enter"}]"#, None),
        ("opencode", r#"{"keybinds": {"input_submit": "ctrl+c,ctrl+s",}}"#, Some(CTRL_S)),
        ("opencode", r#"{"keybinds": {"input_submit": {"key": "f5"}}}"#, Some("\x1b[15~")),
        ("opencode", r#"{"keybinds": {"input_submit": false}}"#, None),
        ("pi", r#"{"tui.input.submit": ["shift+enter", "ctrl+enter"]}"#, Some("\x1b[13;5u")),
        ("pi", r#"{"submit": ["escape", "x", "shift+x"]}"#, None),
    ] {
        assert_eq!(Agent::start(kind, bindings).key().as_deref(), key, "{kind}: {bindings}");
    }
}

#[test]
fn the_command_line_overrides_the_files() {
    for line in ["tui.keymap.composer.submit=ctrl-s", "tui.keymap.composer.submit=['ctrl-s']"] {
        let agent = Agent::start_with("codex", "tui.keymap.composer.submit = 'f2'", &[line]);
        assert_eq!(agent.key().as_deref(), Some(CTRL_S));
    }
}

#[test]
fn a_change_counts_when_the_agent_takes_it_up() {
    let swapped = chat(r#""enter": "chat:newline", "ctrl+s": "chat:submit""#);
    assert_eq!(Agent::start("claude", "").key_after_saving(&swapped).as_deref(), Some(CTRL_S));
    let unbound = r#"[{"command": "-input.submit", "key": "enter"}]"#;
    assert_eq!(Agent::start("gemini", "").key_after_saving(unbound).as_deref(), Some("\r"));
    let pi = Agent::start("pi", "");
    assert_eq!(pi.key_after_saving(r#"{"submit": "ctrl+s"}"#), None);
    assert_eq!(pi.key_after_saving(r#"{"submit": ["ctrl+s", "enter"]}"#).as_deref(), Some("\r"));
}

#[test]
fn a_file_that_is_too_large_leaves_the_key_unknown() {
    assert_eq!(Agent::start("claude", &" ".repeat(2 << 20)).key(), None);
}

#[test]
fn without_csi_u_only_keys_with_bytes_of_their_own_are_sent() {
    let bytes = |key| Key::parse(key).bytes(false);
    assert_eq!(bytes("ctrl+d").as_deref(), Some("\x04"));
    assert_eq!(bytes("alt+enter").as_deref(), Some("\x1b\r"));
    assert_eq!([bytes("ctrl+m"), bytes("shift+enter"), bytes("ctrl+c")], [None, None, None]);
}
