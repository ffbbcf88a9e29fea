//! What `run` adds to a command, seen by scripts that stand in for the agents.

use std::fs::{self, Permissions};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use crate::{Scratch, has};

const AGENT_VIEW: &str = "CLAUDE_CODE_DISABLE_AGENT_VIEW";
const OPENCODE: &str = "OPENCODE_CONFIG_CONTENT";

/// What a stand-in was started with, and what `run` had to say.
struct Started {
    arguments: Vec<String>,
    environment: String,
    warnings: String,
}

impl Started {
    /// The arguments, each without its value.
    fn words(&self) -> String {
        let names: Vec<_> = self.arguments.iter().filter_map(|it| it.split('=').next()).collect();
        names.join(" ")
    }

    fn variable(&self, name: &str) -> Option<&str> {
        self.environment.split('\0').find_map(|it| it.strip_prefix(name)?.strip_prefix('='))
    }
}

impl Scratch {
    /// A program that refuses one option, and otherwise notes how it was started.
    pub fn stand_in(&self, name: &str, refused: &str) {
        let script = format!(
            r#"for word; do case $word in
                 "{refused}") echo "unexpected argument $word" >&2; exit 2;; --help) exit;;
               esac; done
               for word; do printf '%s\n' "$word"; done > "$HOME/started"
               env -0 > "$HOME/environment""#
        );
        self.script(name, &script);
    }

    fn script(&self, name: &str, body: &str) {
        let file = format!("bin/{name}");
        self.write(&file, format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(&file), Permissions::from_mode(0o755)).unwrap();
    }

    fn with_agents() -> Self {
        let scratch = Self::shop();
        for kind in ["claude", "codex", "gemini", "opencode", "pi"] {
            scratch.stand_in(kind, "");
        }
        scratch
    }

    fn start(&self, words: &str, variables: &[(&str, &str)]) -> Started {
        let _ = fs::remove_file(self.path("started"));
        let mut command = self.command(&format!("run api {words}"));
        let output = command.envs(variables.iter().copied()).output().unwrap();
        let warnings = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "{words}: {warnings}");
        let arguments = self.read("started").lines().map(str::to_owned).collect();
        Started { arguments, environment: self.read("environment"), warnings }
    }
}

const CLAUDE: &str = "--mcp-config --allowedTools --plugin-dir";
const CODEX: &str =
    "-c mcp_servers.peerage -c mcp_servers.peerage.default_tools_approval_mode -c notify";

#[test]
fn a_resumed_command_keeps_its_options_and_loses_its_prompt_and_its_own_choice() {
    let scratch = Scratch::with_agents();
    scratch.write(".claude/projects/shop/12345678.jsonl", "");
    scratch.write(".codex/sessions/2026/01/02/rollout-x-12345678.jsonl", "");
    let resumed = |id: &str, command: &str| {
        let words = format!("--report-to nobody --resume={id} --bare -- {command}");
        scratch.start(&words, &[]).arguments.join(" ")
    };
    for (command, wanted) in [
        ("claude -c --model opus /review", "--model opus --resume=12345678"),
        (
            "claude --add-dir a b -r old --verbose fix+it",
            "--add-dir a b --verbose --resume=12345678",
        ),
        ("claude --unheard-of value -- -dashed", "--unheard-of value --resume=12345678"),
        ("claude -p hello", "-p hello"),
        ("codex --oss resume --last -m x go", "--oss -m x resume 12345678"),
        ("codex exec hello", "exec hello"),
        ("env A=1 pi --model x @notes.md hello", "--model x --session-id 12345678"),
        ("sh -c claude+--verbose", "--resume=12345678 --verbose"),
        ("sh -c claude+hello", "hello"),
        // Neither has a conversation with that id.
        ("gemini hello", "hello"),
        ("opencode -c", "-c"),
    ] {
        assert_eq!(resumed("12345678", command), wanted, "{command}");
    }
    assert_eq!(resumed("ses_1", "opencode -c shop --prompt hi"), "shop --session=ses_1");
    assert_eq!(resumed("--yolo", "pi"), "");

    let fresh = |command: &str| {
        scratch.start(&format!("--report-to nobody --fresh --bare -- {command}"), &[]).arguments
    };
    assert_eq!(fresh("claude --resume old hello"), ["hello"]);
    assert_eq!(fresh("codex resume old -m x"), ["-m", "x"]);
}

#[test]
fn ours_go_before_the_users_own_words_behind_any_known_wrapper() {
    let scratch = Scratch::with_agents();
    scratch.script("mise", r#"shift 3; exec "$@""#);
    scratch.script("bwrap", r#"shift 12; exec "$@""#);
    scratch.script("npx", r#"shift 2; exec claude "$@""#);
    let own = "--settings s.json --mcp-config m.json -c -- --bg";
    for command in [
        "claude",
        "env A=1 stdbuf -o L nice -n 1 claude",
        "mise exec node@22 -- claude",
        "bwrap --bind / / --ro-bind claude claude --bind a b --setenv c d claude",
        "npx -y @anthropic-ai/claude-code",
    ] {
        let started = scratch.start(&format!("-- {command} {own}"), &[]);
        assert_eq!(started.words(), format!("{CLAUDE} {own}"), "{command}");
        assert_eq!((started.variable(AGENT_VIEW), &*started.warnings), (Some("1"), ""));
    }
    let direct = scratch.start("-- claude a+b", &[]).arguments;
    for script in ["claude+'a+b'", "cd+/+&&+A=1+exec+claude+\"a+b\";+true"] {
        assert_eq!(
            scratch.start(&format!("-- bash -o pipefail -ec -- {script}"), &[]).arguments,
            direct,
            "{script}"
        );
    }
}

#[test]
fn a_command_that_cannot_be_added_to_starts_with_a_warning_until_it_is_set_up() {
    let scratch = Scratch::with_agents();
    scratch.script("mine", "exec claude");
    for (command, kind) in [
        ("--kind claude -- mine", "claude"),
        ("-- sh -c export+A=1;+codex", "codex"),
        ("-- gemini", "gemini"),
    ] {
        let started = scratch.start(command, &[]);
        assert_eq!(started.words(), if kind == "gemini" { "--session-id" } else { "" });
        assert_eq!(started.warnings.lines().count(), 1);
        has(started.warnings, &format!("run `peerage setup {kind}` once"));
        scratch.ok(&format!("setup {kind}"));
        let started = scratch.start(command, &[]);
        assert_eq!((&*started.words(), &*started.warnings), ("", ""));
    }
    has(scratch.start("-- env -i HOME=. PATH=bin:/bin pi", &[]).warnings, "`-i` keeps");
    assert_eq!(scratch.start("--kind claude -- mine", &[]).variable(AGENT_VIEW), Some("1"));
}

#[test]
fn a_subcommand_is_run_as_it_is() {
    let scratch = Scratch::with_agents();
    for command in [
        "claude logs 1a2b",
        "claude --model opus mcp list",
        "codex queue --thread 1",
        "codex -c a --oss login",
        "gemini mcp list",
        "opencode --log-level INFO models",
        "pi install x",
    ] {
        let started = scratch.start(&format!("-- {command}"), &[]);
        assert_eq!(started.words(), command.split_once(' ').unwrap().1);
        let variables = [AGENT_VIEW, OPENCODE].map(|name| started.variable(name));
        assert_eq!((variables, &*started.warnings), ([None, None], ""), "{command}");
    }
    assert_eq!(scratch.start("-- claude -n logs", &[]).words(), format!("{CLAUDE} -n logs"));
    assert_eq!(
        scratch.start("-- codex resume", &[]).words(),
        format!("--no-daemon {CODEX} resume")
    );
}

#[test]
fn a_session_that_is_asked_to_be_shared_is_left_so_with_a_warning() {
    let scratch = Scratch::with_agents();
    for command in [
        "claude attach 1a2b",
        "claude agents",
        "claude --bg work",
        "codex --remote unix://",
        "codex remote-control",
        "opencode attach http://127.0.0.1:4096",
        "opencode --port 4096",
    ] {
        let started = scratch.start(&format!("-- {command}"), &[]);
        assert_eq!(started.words(), command.split_once(' ').unwrap().1);
        assert_eq!(started.variable(AGENT_VIEW), None);
        has(started.warnings, "that sessions share");
    }
    let bare = scratch.start("--bare -- claude", &[]);
    assert_eq!((&*bare.words(), bare.variable(AGENT_VIEW)), ("", Some("1")));
    assert_eq!(scratch.start("-- claude", &[(AGENT_VIEW, "0")]).variable(AGENT_VIEW), Some("0"));
}

#[test]
fn an_agent_gets_only_the_options_that_its_version_takes() {
    let scratch = Scratch::shop();
    // Claude Code prints its help whatever else it is given.
    scratch.stand_in("current", "");
    let help = r#"case "$*" in *--help) echo 'Usage: --mcp-config --allowedTools'; exit;; esac"#;
    scratch.script("claude", &format!("{help}\nexec current \"$@\""));
    let started = scratch.start("-- claude", &[]);
    assert_eq!(started.words(), "--mcp-config --allowedTools");
    has(started.warnings, "without peerage's hooks: this version does not take `--plugin-dir`");

    scratch.stand_in("codex", "--no-daemon");
    has(scratch.start("-- codex", &[]).warnings, "only after `peerage setup codex`");
    for command in ["codex", "env A=1 codex", "sh -c codex"] {
        let started = scratch.start(&format!("-- {command}"), &[]);
        assert_eq!((&*started.words(), &*started.warnings), (CODEX, ""), "{command}");
    }
    scratch.stand_in("codex", "-c");
    let started = scratch.start("-- codex", &[]);
    assert_eq!(started.words(), "--no-daemon");
    has(started.warnings, "does not take `-c`; run `peerage setup codex` once");
    scratch.stand_in("codex", "");
    assert_eq!(scratch.start("-- codex --no-daemon", &[]).words(), format!("{CODEX} --no-daemon"));
}

#[test]
fn policy_and_the_users_own_choices_stand() {
    let scratch = Scratch::with_agents();
    for (policy, left, warning) in [
        (r#"{"disableSideloadFlags": true}"#, "", "it starts bare"),
        (r#"{"disableSideloadFlags": false}"#, CLAUDE, ""),
        (r#"{"allowedMcpServers": [{"serverName": "github"}]}"#, "--plugin-dir", "does not allow"),
        (r#"{"allowedMcpServers": [{"serverName": "peerage"}]}"#, CLAUDE, ""),
        (r#"{"deniedMcpServers": [{"serverName": "peerage"}]}"#, "--plugin-dir", "denies"),
        (r#"{"strictPluginOnlyCustomization": true}"#, "", "approved plugins"),
        (r#"{"allowManagedHooksOnly": true}"#, "--mcp-config --allowedTools", ""),
        (r#"{"disableAllHooks": true}"#, "--mcp-config --allowedTools", ""),
        (r#"{"allowManagedPermissionRulesOnly": true}"#, "--mcp-config --plugin-dir", ""),
    ] {
        scratch.write(".claude/remote-settings.json", policy);
        let started = scratch.start("-- claude", &[]);
        assert_eq!((&*started.words(), started.warnings.is_empty()), (left, warning.is_empty()));
        has(started.warnings, warning);
    }
    let own = "[mcp_servers.peerage]\ncommand = 'peerage'\n";
    scratch.write(".codex/config.toml", format!("{own}default_tools_approval_mode = 'prompt'"));
    assert_eq!(
        scratch.start("-- codex", &[]).words(),
        "--no-daemon -c mcp_servers.peerage -c notify"
    );
    scratch.write(".codex/config.toml", format!("{own}enabled = false"));
    let started = scratch.start("-- codex", &[]);
    assert_eq!(started.words(), "--no-daemon -c notify");
    has(started.warnings, "you have switched off");
}

#[test]
fn codexs_own_notify_comes_after_ours_wherever_it_is_set() {
    let scratch = Scratch::with_agents();
    let chains = |words: &str, own: &str| {
        let arguments = scratch.start(&format!("-- codex {words}"), &[]).arguments;
        let last = arguments.iter().rfind(|word| word.contains("notify=")).unwrap();
        assert!(last.ends_with(&format!(r#""--kind", "codex", "--"{own}]"#)), "{words}: {last}");
    };
    chains("resume", "");
    scratch.write(".codex/config.toml", "notify = ['say', 'a b']");
    scratch.write(".codex/work.config.toml", "notify = ['ring']");
    chains("resume", r#", "say", "a b""#);
    chains("-p work", r#", "ring""#);
    chains("--profile=other", r#", "say", "a b""#);
    chains("-c notify=['beep']", r#", "beep""#);
    chains("--config=notify=[]", "");
}

#[test]
fn opencode_keeps_its_own_settings_however_they_are_written() {
    let scratch = Scratch::with_agents();
    let settings = |started: &Started| -> serde_json::Value {
        let text = started.variable(OPENCODE).unwrap();
        jsonc_parser::parse_to_serde_value(text, &Default::default()).unwrap()
    };
    for (own, plugins) in
        [("", 1), (" ", 1), ("{\"plugin\": [\"a\",],}", 2), ("// why\n{/* */}", 1)]
    {
        let settings = settings(&scratch.start("-- opencode", &[(OPENCODE, own)]));
        assert_eq!(settings["mcp"]["peerage"]["command"][1], "mcp", "{own}");
        assert_eq!(settings["plugin"].as_array().unwrap().len(), plugins, "{own}");
    }
    let inside = settings(&scratch.start(&format!("-- env {OPENCODE}={{\"a\":1}} opencode"), &[]));
    assert_eq!((&inside["a"], &inside["mcp"]["peerage"]["type"]), (&1.into(), &"local".into()));
    let broken = scratch.start("-- opencode", &[(OPENCODE, "{\"mcp\"")]);
    assert_eq!(broken.variable(OPENCODE), Some("{\"mcp\""));
    has(broken.warnings, "without peerage's tools: OPENCODE_CONFIG_CONTENT cannot be added to");
}

#[test]
fn launch_files_that_cannot_be_written_cost_only_what_needs_them() {
    let scratch = Scratch::with_agents();
    scratch.write("state/launch", "a file where a folder should be");
    let claude = scratch.start("-- claude", &[]);
    assert_eq!(claude.words(), "--mcp-config --allowedTools");
    has(claude.warnings, "without peerage's hooks");
    let pi = scratch.start("-- pi", &[]);
    assert_eq!(pi.words(), "");
    has(pi.warnings, "without peerage's tools");
}

#[test]
fn with_no_daemon_to_be_had_the_agent_starts_and_is_bound_once_there_is_one() {
    let scratch = Scratch::with_agents();
    scratch.ok("daemon stop");
    scratch.write("state/messages.db", "not a database ".repeat(1000));
    let started = scratch.start("-- claude", &[]);
    assert_eq!(started.words(), CLAUDE);
    has(started.warnings, "messages.db is damaged");
    has(scratch.refusal("run api --kind nonesuch -- claude"), "unknown_kind");
    let from_agent =
        scratch.command("run docs -- claude").env("PEERAGE_AGENT", "shop/api").output();
    assert_eq!(from_agent.unwrap().status.code(), Some(1));

    let ask = format!("'{}' --format json ls", env!("CARGO_BIN_EXE_peerage"));
    let mend = format!(
        r#"rm "$PEERAGE_HOME"/messages.db*; until {ask} | grep -q '"pty"'; do sleep 0.2; done; echo now bound"#
    );
    scratch.script("mending", &mend);
    has(scratch.text("run api -- timeout 100 mending"), "now bound");
}

#[test]
fn an_agent_that_never_starts_its_tools_is_noticed() {
    let scratch = Scratch::shop();
    scratch.script("claude", "exit 3");
    has(scratch.text("run api -- claude"), "start it with --bare");
    let server = format!("'{}' mcp --agents-only < /dev/null", env!("CARGO_BIN_EXE_peerage"));
    scratch.script("claude", &format!("{server} > /dev/null 2>&1; exit 3"));
    assert_eq!(scratch.text("run api -- claude"), "");

    // The stand-in runs until the test has looked.
    scratch.script("claude", r#"case "$*" in *--help) exit;; esac; echo up; read -r line"#);
    let mut run = scratch.command("run api -- claude");
    let mut run = run.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    run.stdout.as_mut().unwrap().read_exact(&mut [0; 2]).unwrap();
    let findings = scratch.text("doctor");
    run.stdin.take().unwrap().write_all(b"\n").unwrap();
    run.wait().unwrap();
    has(findings, "shop/api has not started peerage's tools");
}

#[test]
fn a_users_own_profile_gives_a_new_agent_its_launch_and_setup() {
    let scratch = Scratch::shop();
    scratch.stand_in("mine", "");
    let profile = r#"version = 1
        kind = "mine"
        input.prompt = '\A> '
        integration = { folder = ["~/.mine"], server = { command = "{peerage}" }, plugin = "mine.js" }
        [[launch.add]]
        gives = ["tools"]
        arguments = ["--load={launch}/mine.js"]
        files."mine.js" = "{plugin}"
        [[setup]]
        file = ["{folder}/config.toml"]
        add.server = "tools.servers"
    "#;
    scratch.write("state/profiles/mine.toml", profile);
    scratch.write("state/profiles/mine.js", "run(\"@PEERAGE@\")");
    assert_eq!(scratch.start("-- mine", &[]).words(), "--load");
    has(scratch.read("state/launch/mine.js"), "/peerage\")");
    scratch.ok("setup mine");
    has(scratch.read(".mine/config.toml"), "[tools.servers.peerage]");

    scratch.write("state/profiles/mine.toml", profile.replace("gives", "give"));
    has(scratch.start("-- mine", &[]).warnings, "mine.toml: line 6: unknown field `give`");
    has(scratch.refusal("setup mine"), "profile_invalid");
}

#[test]
fn options_go_after_the_subcommand_that_starts_a_session() {
    let scratch = Scratch::shop();
    scratch.stand_in("goose", "");
    for (command, wanted) in [
        ("goose", "session --with-extension"),
        ("goose s --resume", "s --with-extension --resume"),
        ("sh -c goose+session+--resume", "session --with-extension --resume"),
        ("goose session list", "session list"),
        ("goose configure", "configure"),
    ] {
        assert_eq!(scratch.start(&format!("-- {command}"), &[]).words(), wanted, "{command}");
    }
}

#[test]
fn cline_keeps_its_folder_and_stays_out_of_its_hub_even_when_bare() {
    let scratch = Scratch::shop();
    scratch.stand_in("cline", "");
    let started = scratch.start("--bare -- cline", &[("CLINE_DIR", "/mine")]);
    has(&started.environment, "CLINE_SANDBOX=1\0");
    has(&started.environment, "CLINE_SANDBOX_DATA_DIR=/mine/data\0");
}

#[test]
fn an_input_file_is_private_and_goes_at_the_next_launch() {
    let scratch = Scratch::shop();
    scratch.stand_in("qwen", "");
    let file_of_a_launch = || {
        let arguments = scratch.start("-- qwen", &[]).arguments;
        arguments.iter().find_map(|it| it.strip_prefix("--input-file=")).unwrap().to_owned()
    };
    let file = file_of_a_launch();
    for (event, is_made) in [("Stop", false), ("SessionStart", true)] {
        let mut hook = scratch.command(&format!("hook {event} --kind qwen -- {{}}"));
        assert!(hook.env("PEERAGE_INPUT_FILE", &file).status().unwrap().success());
        assert_eq!(fs::exists(&file).unwrap(), is_made, "{event}");
    }
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    assert_ne!(file_of_a_launch(), file);
    assert!(!fs::exists(&file).unwrap());
}
