"""The packaged extension, in real code-server. What needs no editor is in test_vscode_logic.py."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest
from code_server import NOTICE, ROW, CodeServer

from support import ROOT, Fake, Neovim, Peerage, Pty, Tmux, until
from support.browser import Browser
from support.rig import Agent

# Each step has a time limit of its own, and on a busy machine they add up.
pytestmark = pytest.mark.timeout(1200)

TERMINAL = ".xterm-rows:visible"


@pytest.fixture(scope="module")
def vsix() -> Path:
    subprocess.run(["npm", "run", "package", "--workspace", "host/vscode"], cwd=ROOT, check=True)
    return ROOT / "host/vscode/peerage.vsix"


@pytest.fixture
def editor(bare: Peerage, vsix: Path, browser: Browser) -> Iterator[CodeServer]:
    with contextlib.closing(CodeServer(bare, browser, vsix)) as server:
        yield server


def test_with_no_binary_it_shows_each_folders_registry(
    editor: CodeServer, browser: Browser
) -> None:
    status = editor.project / "status.json"
    shutil.copy(ROOT / "guest/tests/data/loopx/status-13-agents.json", status)
    editor.start({"peerage.command": "/nowhere/peerage", "peerage.registryFile": "status.json"})
    browser.shows(ROW, "api")
    browser.picture("vscode-snapshot")
    work = [{"id": "w", "title": "<b>bold</b>", "claimed_by": "solo", "status": "blocked"}]
    registry = json.dumps({"version": 1, "goal": "other", "agents": ["solo"], "work": work})
    status.write_text(registry)
    browser.shows(ROW, "<b>bold</b>")
    browser.shows(ROW, "Needs a decision (1)")
    status.write_text('{"version": 1, "goal"')
    browser.shows(".message", "The last good registry is shown")

    status.write_text(registry)
    (lab := editor.project.with_name("lab")).mkdir()
    (lab / "team.json").write_text(json.dumps({"version": 1, "goal": "lab", "agents": ["chemist"]}))
    workspace = lab.with_name("both.code-workspace")
    workspace.write_text(json.dumps({"folders": [{"path": "shop"}, {"path": "lab"}]}))
    editor.open_workspace(workspace, "solo")
    editor.command("peerage: Choose Registry File")
    editor.choose_file("A peerage registry", lab / "team.json")
    browser.shows(ROW, "chemist")
    browser.shows(ROW, "solo")
    chosen = json.loads((lab / ".vscode/settings.json").read_text())
    assert chosen == {"peerage.registryFile": "team.json"}
    browser.picture("vscode-folders")


def test_it_starts_an_agent_and_sends_it_selections(
    peerage: Peerage, editor: CodeServer, browser: Browser
) -> None:
    api, source = Fake(peerage, "api"), editor.project / "cart.py"
    source.write_text("total = 0\nother = 1\ntotal += 2\n")
    editor.add_activator()
    editor.start()
    editor.command("peerage: Start Agent")
    editor.choose("agent's name", "api")
    editor.choose("agent's program", "Another")
    editor.answer("The command", shlex.join(api.program))
    editor.choose("Its kind", "fake", typed=True)
    api.ready()
    browser.shows(".editor-instance .xterm-rows", "ready")
    editor.command("Activate Terminals")
    browser.shows(".statusbar", "Terminals are activated")

    def send(note: str | None) -> None:
        editor.command("peerage: Send Selection to Agent")
        editor.choose("Send to", "api")
        editor.answer("Your message to api, with 2 selections", note)

    editor.open_file("cart.py")
    editor.command("Select All Occurrences of Find Match")
    browser.shows(".statusbar", "2 selections")
    assert api.received() == ""
    api.set(shows="blocked")
    browser.shows(NOTICE, "api is at a dialog")
    send("Is this right?")
    browser.shows(NOTICE, "Not sent: api is at a dialog")
    browser.picture("vscode-refused")
    # The refused note is where the next one starts from.
    editor.command("Notifications: Clear All Notifications")
    editor.hides(NOTICE, "Not sent")
    send(None)
    editor.click(f"{NOTICE} .monaco-button", "Send after the dialog")
    browser.shows(ROW, "queued · agent blocked")
    api.set(shows="idle")
    quoted = [f"{source}:{line}-{line}\n```python\ntotal\n```" for line in (1, 3)]
    body = "\n".join(["Is this right?", *quoted])
    assert until(api.bodies) == [body]
    browser.shows(ROW, "active · Is this right?")

    send("Is this right?")
    editor.click(f"{NOTICE}:has-text('Nothing new was sent') .monaco-button", "Send again")
    until(lambda: api.bodies() == [body, body])

    # A terminal that has ended stays open under the same name, and is not the one to show.
    os.kill(api.pid, signal.SIGKILL)
    browser.shows(ROW, "crashed")
    browser.shows(NOTICE, "api crashed on signal 9")
    browser.picture("vscode-crashed")
    again = Fake(peerage, "api", printed="the second start")
    editor.click(f"{NOTICE} a", "Start it")
    editor.choose("agent's program", "Another")
    editor.answer("The command", shlex.join(again.program))
    editor.choose("Its kind", "fake", typed=True)
    again.ready()
    editor.hides(NOTICE, "api crashed on signal 9")
    editor.open_file("cart.py")
    editor.reload()
    editor.click(ROW, "idle")
    browser.shows(TERMINAL, "the second start")


def test_it_goes_to_agents_that_it_did_not_start(
    peerage: Peerage, tmux: Tmux, pty: Pty, editor: CodeServer, browser: Browser
) -> None:
    api, docs = Fake(peerage, "api"), Fake(peerage, "docs").start(tmux)
    editor.start()
    editor.run_in_new_terminal(api.command)
    api.ready()

    def hide_terminal() -> None:
        editor.command("View: Toggle Panel Visibility")
        editor.hides(TERMINAL, "")

    hide_terminal()
    api.set(shows="blocked")
    browser.shows(ROW, "Allow `rm -rf`?")
    browser.shows(NOTICE, "api is at a dialog")
    browser.picture("vscode-dialog")
    api.set(shows="idle")
    editor.hides(NOTICE, "api is at a dialog")
    api.set(shows="blocked")
    editor.click(f"{NOTICE} a", "Show terminal")
    browser.shows(TERMINAL, "Allow `rm -rf`?")
    api.set(shows="idle")

    hide_terminal()
    assert peerage("focus", "api")["provider"] == "pty"
    browser.shows(TERMINAL, "ready")

    other = tmux("new-window", "-PF", "#{pane_id}", "-t", "$0").strip()
    pty.open(["tmux", "-S", tmux.socket, "attach"])
    until(lambda: tmux("list-clients", "-F", "#{pane_id}").strip() == other)
    editor.click(ROW, "docs")
    until(lambda: tmux("list-clients", "-F", "#{pane_id}").strip() == docs.terminal.id)
    editor.click(ROW, "tests")
    browser.shows(NOTICE, "tests is not running")

    # In the panel's few rows, this pushes the top of the input off the screen.
    body = "\n".join(f"line {number}" for number in range(6))
    sent = peerage("send", "api", body)
    peerage.reaches(sent, "not_submitted")
    browser.shows(NOTICE, "api may need a larger terminal")
    browser.picture("vscode-small")
    editor.command("View: Toggle Maximized Panel")
    # The scripted agent draws only when it is told to.
    assert until(lambda: api.set() or api.bodies(), pause=0.3) == [body]


def test_a_message_passes_round_tmux_neovim_and_vs_code(
    peerage: Peerage, tmux: Tmux, editor: CodeServer, browser: Browser
) -> None:
    agents = [Agent(peerage, *it) for it in [("api", "codex"), ("docs", "pi"), ("tests", "pi")]]
    with contextlib.closing(Neovim(peerage)) as neovim:
        agents[0].start(tmux.open()).rests()
        agents[1].start(neovim.open()).rests()
        editor.start({"terminal.integrated.defaultLocation": "editor"})
        editor.run_in_new_terminal(agents[2].command)
        agents[2].rests()
        providers = [row["presence"]["provider"] for row in peerage("ls")["rows"]]
        assert providers == ["tmux", "neovim", "pty"]

        text = "The token has come round."
        for target in ("api", "tests", "docs"):
            text = f"CALL send {json.dumps({'target': target, 'message': text})}"
        peerage("send", "api", text)
        until(
            lambda: [it["state"] for it in peerage("log")["messages"]] == ["active"] * 4,
            lambda: peerage.run("log").stdout,
        )
        senders = [it["from"] for it in peerage("log")["messages"]]
        assert senders == ["operator", "api", "docs", "tests"]
        assert agents[0].hears("from peer tests").splitlines()[1] == "The token has come round."
        browser.shows(ROW, "active · The token")
