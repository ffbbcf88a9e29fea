"""The packaged extension, in real code-server under headless Chromium."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from support import ROOT, TOOLS, Fake, Neovim, until
from support.rig import Agent

SERVER = TOOLS / "code-server/bin/code-server"
ROW = ".monaco-list-row"


@pytest.fixture(scope="module")
def vsix():
    subprocess.run(["npm", "run", "package", "--workspace", "host/vscode"], cwd=ROOT, check=True)
    return ROOT / "host/vscode/peerage.vsix"


@pytest.fixture
def open_editor(bare, vsix, browser):
    def start(**settings):
        data, log = bare.folder / "editor", bare.folder / "editor.log"
        (data / "User").mkdir(parents=True)
        quiet = {
            "workbench.startupEditor": "none",
            "workbench.secondarySideBar.defaultVisibility": "hidden",
            "terminal.integrated.defaultLocation": "editor",
        }
        quiet |= {"chat.disableAIFeatures": True, "terminal.integrated.gpuAcceleration": "off"}
        for scope in ("User", "Machine"):
            (data / scope).mkdir(exist_ok=True)
            (data / scope / "settings.json").write_text(json.dumps(quiet | settings))
        command = [SERVER, "--user-data-dir", data, "--extensions-dir", data / "extensions"]
        env = {**bare.env, "PATH": f"{SERVER.parent}:{bare.env['PATH']}"}
        # The editor takes its environment from a login shell.
        (bare.folder / ".profile").write_text(f"export PATH={shlex.quote(bare.env['PATH'])}")
        subprocess.run([*command, "--install-extension", vsix], env=env, check=True)
        command += ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry"]
        command += ["--disable-update-check", "--disable-workspace-trust"]
        with log.open("w") as output:
            servers.append(
                subprocess.Popen(command, env=env, stdout=output, start_new_session=True)
            )
        url = until(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()))[0]
        browser("await page.goto(a[0])", f"{url}/?folder={project}")
        browser("await page.locator('.activitybar a[aria-label^=peerage]').click()")

    servers, project = [], bare.folder / "shop"
    project.mkdir()
    start.project = project
    yield start
    for server in servers:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def answer(browser, question, text):
    """Waits for the quick input to ask this, and answers it."""
    asks = f'.quick-input-widget:is(:has-text("{question}"), :has([placeholder*="{question}"]))'
    browser("await page.locator(a[0] + ' .quick-input-box input').fill(a[1])", asks, text)
    browser("await page.keyboard.press('Enter')")


def command(browser, title):
    browser(
        "await page.locator('.statusbar').click({position: {x: 600, y: 5}}); await page.keyboard.press('F1')"
    )
    browser("await page.locator('.quick-input-widget input').fill('>' + a[0])", title)
    browser(
        "await page.locator('.quick-input-list .monaco-list-row', {hasText: a[0]}).first().click()",
        title,
    )


def test_with_no_binary_it_shows_a_snapshot_and_its_rollup(open_editor, browser):
    status = open_editor.project / "status.json"
    shutil.copy(ROOT / "guest/tests/data/loopx/status-13-agents.json", status)
    open_editor(**{"peerage.command": "/nowhere/peerage", "peerage.registryFile": "status.json"})
    browser.shows(ROW, "api")
    browser.picture("vscode-snapshot")
    work = [{"id": "w", "title": "<b>bold</b>", "claimed_by": "solo", "status": "blocked"}]
    status.write_text(json.dumps({"version": 1, "goal": "other", "agents": ["solo"], "work": work}))
    browser.shows(ROW, "<b>bold</b>")
    browser.shows(ROW, "Needs a decision (1)")
    status.write_text('{"version": 1, "goal"')
    browser.shows(".message", "The last good registry is shown")


def test_with_the_daemon_it_starts_sends_and_gives_notice(peerage, open_editor, browser):
    api = Fake(peerage, "api", turn="long")
    api.program[0] = str(fake := peerage.folder / "fake")
    fake.symlink_to(api.command[6])
    (open_editor.project / "cart.py").write_text("def total(cart):\n    return sum(cart)\n")
    open_editor()
    command(browser, "peerage: Start Agent")
    answer(browser, "agent's name", "api")
    answer(browser, "agent's program", "Another")
    answer(browser, "The command", shlex.join(api.program))
    browser.shows(ROW, "idle")
    browser(
        "await page.locator('.statusbar').click({position: {x: 600, y: 5}}); await page.keyboard.press('Control+P')"
    )
    browser(
        "await page.keyboard.type('cart.py'); await page.locator('.quick-input-list .monaco-list-row', {hasText: 'cart.py'}).first().click()"
    )
    browser(
        "await page.locator('.view-line', {hasText: 'total'}).click(); await page.keyboard.press('Control+A')"
    )
    command(browser, "peerage: Send Selection to Agent")
    answer(browser, "Send to", "api")
    answer(browser, "Your message", "Is this right?")
    source = (
        f"{open_editor.project}/cart.py:1-2\n```python\ndef total(cart):\n    return sum(cart)\n```"
    )
    assert until(api.bodies) == [f"Is this right?\n{source}"]
    browser.shows(ROW, "active · Is this right?")
    api.set(shows="blocked")
    browser.shows(".notification-toast", "api is at a dialog")


def test_a_message_passes_round_tmux_neovim_and_vs_code(peerage, tmux, open_editor, browser):
    agents = [Agent(peerage, *it) for it in [("api", "codex"), ("docs", "pi"), ("tests", "pi")]]
    with contextlib.closing(Neovim(peerage)) as neovim:
        agents[0].start(tmux.open()).rests()
        agents[1].start(neovim.open()).rests()
        open_editor()
        command(browser, "Terminal: Create New Terminal")
        (script := peerage.folder / "start").write_text(f"exec {shlex.join(agents[2].command)}")
        browser.shows(".xterm-rows", "shop")
        browser(
            "await page.locator('.xterm').click(); await page.keyboard.type(a[0])", f"sh {script}\n"
        )
        agents[2].rests()
        assert [row["presence"]["provider"] for row in peerage("ls")["rows"]] == [
            "tmux",
            "neovim",
            "pty",
        ]

        text = "The token has come round."
        for target in ("api", "tests", "docs"):
            text = f"CALL send {json.dumps({'target': target, 'message': text})}"
        peerage("send", "api", text)
        until(
            lambda: [it["state"] for it in peerage("log")["messages"]] == ["active"] * 4,
            lambda: peerage.run("log").stdout,
        )
        assert [it["from"] for it in peerage("log")["messages"]] == [
            "operator",
            "api",
            "docs",
            "tests",
        ]
        assert agents[0].hears("from peer tests").splitlines()[1] == "The token has come round."
        browser.shows(ROW, "active · The token")
        browser.picture("vscode")
