"""Real code-server with the packaged extension, in headless Chromium.

The editor drops keys and closes prompts while it starts or moves the focus, so each step here waits
for what it needs on screen.
"""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

from support import TOOLS, Peerage, until
from support.browser import Browser
from support.peerage import PATIENCE, NeverHappened

SERVER = TOOLS / "code-server/bin/code-server"
ROW = ".sidebar .monaco-list-row"
NOTICE = ".notification-toast"
QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.reduceMotion": "on",
    "chat.disableAIFeatures": True,
    "git.enabled": False,
    "terminal.integrated.gpuAcceleration": "off",
}
# Types into terminals by the Python extensions' rule. They wait some seconds; this waits for a command.
ACTIVATOR = """const { commands, window } = require("vscode");
exports.activate = () => commands.registerCommand("test.activate", () => {
  const unhidden = window.terminals.filter((it) => !it.creationOptions.hideFromUser);
  for (const terminal of unhidden) terminal.sendText(": activate");
  window.setStatusBarMessage("Terminals are activated");
});"""
RUN_FROM_PALETTE = """
const [text, label] = a, deadline = Date.now() + a[2] * 1000;
const input = page.locator('.quick-input-box input'), short = {timeout: 5000};
for (;;) {
  try {
    if (!(await input.isVisible())) await page.locator('.command-center-center').click(short);
    await input.fill('', short);
    await input.fill(text, short);
    await page.locator('.quick-input-list .monaco-list-row', {hasText: label}).first().click(short);
    break;
  } catch (error) {
    // A slow click still lands, and a second would run the command twice.
    if (/monaco-list-row.*performing click action/s.test(error.message)) break;
    if (Date.now() > deadline) throw error;
  }
}
"""
# The editor may put the Explorer back while it starts, and only a running extension fills its views.
OPEN_VIEWS = """
const deadline = Date.now() + a[0] * 1000, short = {timeout: 5000};
const views = page.locator('[id="workbench.view.extension.peerage"]');
for (;;) {
  try {
    if (!(await views.isVisible())) await page.locator('.activitybar a[aria-label^=peerage]').click(short);
    await views.locator('.message:visible, .monaco-list-row', {hasText: /^(?!There is no data)./}).first().waitFor(short);
    break;
  } catch (error) {
    if (Date.now() > deadline) throw error;
  }
}
"""


class CodeServer:
    def __init__(self, peerage: Peerage, browser: Browser, vsix: Path) -> None:
        self.peerage, self.browser, self.vsix = peerage, browser, vsix
        self.data, self.project = peerage.folder / "editor", peerage.folder / "shop"
        self.project.mkdir()
        self.server: subprocess.Popen[bytes] | None = None

    def add_activator(self) -> None:
        folder = self.data / "extensions/test.activator-1.0.0"
        folder.mkdir(parents=True)
        manifest = {"publisher": "test", "name": "activator", "version": "1.0.0", "main": "main.js"}
        command = {"command": "test.activate", "title": "Activate Terminals"}
        offers = {"engines": {"vscode": "^1.100.0"}, "contributes": {"commands": [command]}}
        (folder / "package.json").write_text(json.dumps(manifest | offers))
        (folder / "main.js").write_text(ACTIVATOR)

    def start(self, settings: dict[str, object] | None = None) -> None:
        for scope in ("User", "Machine"):
            (self.data / scope).mkdir(parents=True)
            (self.data / scope / "settings.json").write_text(json.dumps(QUIET | (settings or {})))
        command = [
            SERVER,
            "--user-data-dir",
            self.data,
            "--extensions-dir",
            self.data / "extensions",
        ]
        path, log = self.peerage.env["PATH"], self.peerage.folder / "editor.log"
        env = {**self.peerage.env, "PATH": f"{SERVER.parent}:{path}"}
        # The editor takes its environment from a login shell.
        (self.peerage.folder / ".profile").write_text(f"export PATH={shlex.quote(path)}")
        subprocess.run([*command, "--install-extension", self.vsix], env=env, check=True)
        command += ["--auth=none", "--bind-addr=127.0.0.1:0", "--disable-telemetry"]
        command += ["--disable-update-check", "--disable-workspace-trust"]
        with log.open("w") as output:
            self.server = subprocess.Popen(command, env=env, stdout=output, start_new_session=True)
        self.url = until(lambda: re.search(r"http://127.0.0.1:\d+", log.read_text()))[0]
        self.open(f"folder={self.project}")

    def open(self, query: str) -> None:
        self.browser("await page.goto(a[0])", f"{self.url}/?{query}")
        self.browser(OPEN_VIEWS, PATIENCE)

    def open_workspace(self, file: Path, row: str) -> None:
        """Now and then the editor never tells extensions a workspace's folders, until a reload."""
        wait = "await page.locator(a[0], {hasText: a[1]}).first().waitFor({timeout: 15000})"

        def has_folders() -> bool:
            self.open(f"workspace={file}")
            with contextlib.suppress(NeverHappened):
                self.browser(wait, ROW, row)
                return True
            return False

        until(has_folders, lambda: f"no row has {row}")

    def reload(self) -> None:
        """By the editor's command, which first saves its layout."""
        self.browser("page.reloaded = page.waitForEvent('load')")
        self.command("Developer: Reload Window")
        self.browser("await page.reloaded")

    def close(self) -> None:
        if self.server:
            os.killpg(self.server.pid, signal.SIGKILL)
            self.server.wait()

    def command(self, title: str) -> None:
        self.browser(RUN_FROM_PALETTE, f">{title}", title, PATIENCE)

    def open_file(self, name: str) -> None:
        self.browser(RUN_FROM_PALETTE, name, name, PATIENCE)
        self.browser.shows(".tab.active", name)

    def asks(self, question: str) -> str:
        """Waits for a prompt, and returns its selector."""
        prompt = (
            f'.quick-input-widget:is(:has-text("{question}"), :has([placeholder*="{question}"]))'
        )
        self.browser("await page.locator(a[0]).waitFor()", prompt)
        return prompt

    def choose(self, question: str, label: str, typed: bool = False) -> None:
        prompt = self.asks(question)
        if typed:
            self.browser("await page.fill(a[0], a[1])", f"{prompt} .quick-input-box input", label)
        self.click(f"{prompt} .monaco-list-row", label)

    def answer(self, question: str, text: str | None = None) -> None:
        """With no text, it takes what the prompt holds."""
        field = f"{self.asks(question)} .quick-input-box input"
        if text is not None:
            self.browser("await page.fill(a[0], a[1])", field, text)
        self.browser("await page.press(a[0], 'Enter')", field)

    def choose_file(self, question: str, path: Path) -> None:
        prompt = self.asks(question)
        self.browser.shows(f"{prompt} .monaco-list-row", "..")
        self.browser(
            "await page.fill(a[0], a[1])", f"{prompt} .quick-input-box input", f"{path.parent}/"
        )
        self.click(f"{prompt} .monaco-list-row", path.name)

    def click(self, selector: str, text: str) -> None:
        self.browser("await page.locator(a[0], {hasText: a[1]}).first().click()", selector, text)

    def hides(self, selector: str, text: str) -> None:
        hidden = "await page.locator(a[0], {hasText: a[1]}).first().waitFor({state: 'hidden'})"
        self.browser(hidden, selector, text)

    def run_in_new_terminal(
        self, command: list[str], title: str = "Terminal: Create New Terminal"
    ) -> None:
        """As a person would start it. The command is typed once the shell has shown its prompt."""
        (self.peerage.folder / ".bashrc").write_text("PS1='SHELL$ '")
        (self.peerage.folder / "start").write_text(f"exec {shlex.join(command)}")
        self.command(title)
        self.browser.shows(".xterm-rows", "SHELL$")
        self.click(".xterm", "SHELL$")
        self.browser("await page.keyboard.type(a[0])", "sh ~/start\n")
