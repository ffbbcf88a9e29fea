//! Knowing an agent, and a process that agents share, by a command line.

use peerage_guest::screen::Profiles;

use crate::support::{Capture, read};

/// The words are split at spaces, and a `+` is a space within one.
fn words(line: &str) -> Vec<String> {
    line.split(' ').map(|word| word.replace('+', " ")).collect()
}

#[test]
fn an_agent_is_known_behind_programs_that_only_start_it() {
    let profiles = Profiles::default();
    for line in [
        "env -u X A=1 claude",
        "npx -y @anthropic-ai/claude-code@latest",
        "unshare -m --propagation private claude",
        "bwrap --ro-bind /opt/codex /opt/codex --chdir /work/pi --dev /dev claude",
        "stdbuf -o L timeout -s KILL 1h nice -n 5 claude",
        "mise exec codex@1 -- claude",
        "direnv exec pi claude",
        "nix develop -c claude",
        "bash -lic claude+--resume",
        "sh -c cd+/work/pi+&&+exec+'claude'",
        "/home/me/.local/share/claude/versions/2.1.358",
        "/nix/store/abc/bin/.claude-wrapped",
    ] {
        assert_eq!(profiles.guess_kind(&words(line)).as_deref(), Some("claude"), "{line}");
    }
    for line in ["ssh host claude", "docker run claude", "vim claude", "mise use claude"] {
        assert_eq!(profiles.guess_kind(&words(line)), None, "{line}");
    }
}

#[test]
fn each_shared_process_is_known_and_no_ordinary_session_is() {
    let profiles = Profiles::default();
    for line in [
        "/lib/node_modules/@anthropic-ai/claude-code/bin/claude.exe daemon run --origin transient",
        "/home/me/.local/share/claude/versions/2.1.358 daemon run",
        "claude daemon",
        "claude+bg-pty-host --bg-pty-host /tmp/a.sock 200 50 -- claude",
        "claude+bg-spare --bg-spare /tmp/a.sock",
        "claude remote-control",
        "codex app-server --listen unix://",
        "codex-x86_64-unknown-linux-musl -c a=b app-server",
        "codex-app-server",
        "codex remote-control",
        "codex exec-server",
        "opencode serve",
        "node /lib/node_modules/opencode-ai/bin/opencode --log-level INFO web",
        "opencode acp",
        "opencode --port 4096",
        "opencode . --hostname=127.0.0.1",
        "opencode --mdns",
    ] {
        assert!(profiles.is_shared_process(&words(line)).is_some(), "{line}");
    }
    for line in [
        "claude --name daemon",
        "claude fix+this:\n--bg-spare\nfails",
        "codex --no-daemon why+does\napp-server\nfail",
        "opencode --agent web",
        "opencode run serve",
        "opencode attach http://127.0.0.1:4096",
        "python serve --port 1",
    ] {
        assert_eq!(profiles.is_shared_process(&words(line)), None, "{line}");
    }
}

#[test]
fn only_the_agent_view_says_that_a_session_has_moved() {
    let captures = Capture::all().into_iter().filter(|it| it.kind != "other");
    let moved: Vec<_> =
        captures.filter(|it| read(&it.kind, &it.screen()).shared).map(|it| it.name).collect();
    assert_eq!(moved, ["claude/agent-view-110", "claude/agent-view-50"]);
}

#[test]
fn an_agent_is_known_behind_python_and_by_its_package() {
    let profiles = Profiles::default();
    for (line, kind) in [
        ("/venv/bin/python3.12 /venv/bin/aider --model x", Some("aider")),
        ("python -m aider", Some("aider")),
        ("uvx --python 3.12 --from aider-chat aider", Some("aider")),
        ("uv tool run mistral-vibe", Some("vibe")),
        ("pipx run openhands", Some("openhands")),
        ("bun /lib/node_modules/@oh-my-pi/pi-coding-agent/dist/cli.js", Some("omp")),
        ("npx @continuedev/cli", Some("cn")),
        ("python -c print(1) aider", None),
        ("python test.py aider", None),
    ] {
        assert_eq!(profiles.guess_kind(&words(line)).as_deref(), kind, "{line}");
    }
}

#[test]
fn the_daemons_of_cline_and_kilo_are_shared() {
    let is_shared = |line| Profiles::default().is_shared_process(&words(line)).is_some();
    assert!(is_shared("/lib/node_modules/cline/bin/.cline --cline-hub-daemon --cwd /work"));
    assert!(is_shared("/lib/node_modules/@kilocode/cli/bin/.kilo serve --port 4097"));
    assert!(!is_shared("cline --auto-approve false") && !is_shared("kilo --agent serve"));
}
