//! `setup` changes only what is its own.

use serde_json::json;

use crate::{Scratch, has};

#[test]
fn setup_keeps_settings_and_comments_is_idempotent_and_can_be_undone() {
    let hook = "{\n  // mine\n  \"hooks\": {\n    \"Stop\": [\n      {\"hooks\": [{\"command\": \"beep\"}]}\n    ]\n  }\n}\n";
    let cases = [
        (
            "codex",
            ".codex/config.toml",
            "# mine\r\nmodel = 'x' # too\r\n\r\n[mcp_servers.other]\r\ncommand = 'y'\r\n",
        ),
        ("claude", ".claude/settings.json", hook),
        (
            "gemini",
            ".gemini/settings.json",
            "\u{feff}{\r\n\t/* mine */\r\n\t\"theme\": \"dark\"\r\n}\r\n",
        ),
        (
            "opencode",
            ".config/opencode/opencode.jsonc",
            "{\n  // mine\n  \"mcp\": {\n    \"other\": {},\n  },\n}\n",
        ),
        ("pi", ".pi/agent/extensions/mine.js", "// mine"),
    ];
    for (kind, file, mine) in cases {
        let scratch = Scratch::new();
        scratch.write(file, mine);
        has(scratch.text(&format!("setup {kind} --dry-run")), "+name: peerage");
        assert_eq!(scratch.read(file), mine);
        has(scratch.ok(&format!("setup {kind}"))["changes"].to_string(), "--agents-only");
        has(scratch.read(file), " mine");
        assert_eq!(scratch.ok(&format!("setup {kind}"))["changes"], json!([]), "{kind}");
        scratch.ok(&format!("setup {kind} --remove"));
        assert_eq!(scratch.read(file), mine, "{kind}");
        assert_eq!(scratch.ok(&format!("setup {kind} --remove"))["changes"], json!([]), "{kind}");
    }
}

#[test]
fn a_file_with_a_fault_stops_the_whole_change() {
    let scratch = Scratch::new();
    scratch.write(".claude/settings.json", "{\"hooks\": []}");
    has(scratch.refusal("setup claude"), "`hooks` is not an object");
    assert!(!scratch.path(".claude.json").exists());
}
