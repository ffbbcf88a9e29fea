"""Runs a real agent under `peerage run`, in a scratch home, against its own mock model."""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

from support import recipes
from support.mock_model import Model
from support.peerage import BINARY, TOOLS, until
from support.profiles import Profile

KINDS = ["pi", "codex", "claude", "gemini", "opencode"]
# Under `run` these take a message with no typing, whatever they are doing.
HAVE_A_CHANNEL = ["claude", "opencode", "pi"]
PROGRAMS = TOOLS / "agents/node_modules/.bin"
# Escape and the next key must not be read as one sequence.
KEY_PAUSE = 0.5

# pi has no dialog of its own; an extension adds one like this.
PI_DIALOG = """export default (pi) => pi.on("tool_call", async (call, { ui }) => {
  if (call.toolName !== "bash") return;
  const answer = await ui.select(`Allow this command?\\n\\n  ${call.input.command}`, ["Yes", "No"]);
  if (answer !== "Yes") return { block: true, reason: "Denied" };
});"""

CODEX_SETTINGS = """model = "mock-model"
model_provider = "mock"
approval_policy = "on-request"
sandbox_mode = "read-only"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"

[projects."{project}"]
trust_level = "trusted"
"""


def settings(kind, url, project):
    """The files, variables and arguments that point an agent at the mock, with no question asked."""
    if kind == "codex":
        files = {".codex/config.toml": CODEX_SETTINGS.format(url=url, project=project)}
        return files, {"MOCK_API_KEY": "dummy"}, []
    if kind == "claude":
        trusted = {str(project): {"hasTrustDialogAccepted": True}}
        files = {
            ".claude.json": {
                "hasCompletedOnboarding": True,
                "theme": "dark",
                "hasSeenAutoDefaultNudge": True,
                "projects": trusted,
            },
            ".claude/settings.json": {"permissions": {"defaultMode": "default"}},
        }
        quiet = ["DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING"]
        quiet += [
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
            "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION",
        ]
        model = {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_AUTH_TOKEN": "dummy"}
        return files, model | dict.fromkeys(quiet, "1"), []
    if kind == "gemini":
        chosen = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-flash"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
        }
        files = {
            ".gemini/settings.json": chosen,
            ".gemini/trustedFolders.json": {str(project): "TRUST_FOLDER"},
        }
        return files, {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url}, []
    if kind == "opencode":
        mock = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"mock-model": {"name": "Mock model"}},
        }
        chosen = {
            "model": "mock/mock-model",
            "enabled_providers": ["mock"],
            "provider": {"mock": mock},
        }
        chosen |= {"autoupdate": False, "share": "disabled", "permission": {"bash": "ask"}}
        quiet = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS"]
        variables = {f"OPENCODE_DISABLE_{it}": "1" for it in quiet} | {"npm_config_offline": "true"}
        return {".config/opencode/opencode.json": chosen}, variables, []
    mock = {
        "baseUrl": f"{url}/v1",
        "api": "openai-completions",
        "apiKey": "dummy",
        "models": [{"id": "mock-model"}],
    }
    files = {
        ".pi/agent/models.json": {"providers": {"mock": mock}},
        ".pi/agent/extensions/dialog.js": PI_DIALOG,
    }
    variables = {"PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1", "PI_TELEMETRY": "0"}
    return files, variables, ["--provider", "mock", "--model", "mock-model"]


class Agent:
    def __init__(self, peerage, name, kind, flags=(), beside=None, shared=False, theme=None):
        """With `beside`, it shares that agent's home and model. With `shared`, nothing keeps a bare
        agent out of the process that its sessions share."""
        assert [it for _, it in socket.if_nameindex()] == ["lo"], "run this in scripts/offline"
        self.peerage, self.name, self.kind = peerage, name, kind
        self.profile = Profile(kind)
        self.model = beside.model if beside else Model()
        self.home = beside.home if beside else peerage.folder / f"home-{name}"
        self.project = self.home / "project"
        self.recipe = recipes.load(
            kind, theme, url=self.model.url, home=self.home, project=self.project
        )
        files, variables, self.program = (
            self.recipe.files,
            self.recipe.variables,
            self.recipe.program,
        )
        if kind in KINDS:
            files, variables, arguments = settings(kind, self.model.url, self.project)
            newest = recipes.KITS / kind / "node_modules/.bin"
            self.program = [(newest if newest.exists() else PROGRAMS) / kind, *arguments]
        files["project/notes.txt"] = "the secret of the notes"
        for path, content in files.items() if not beside else []:
            (self.home / path).parent.mkdir(parents=True, exist_ok=True)
            (self.home / path).write_text(
                content if isinstance(content, str) else json.dumps(content)
            )
        if self.recipe.needs_git and not beside:
            for words in (["init", "-q"], ["add", "notes.txt"]):
                subprocess.run(["git", "-C", self.project, *words], check=True)
        if shared:
            variables["CLAUDE_CODE_DISABLE_AGENT_VIEW"] = "0"
        self.variables = {"HOME": str(self.home), "DO_NOT_TRACK": "1", **variables}
        self.command = self.wrapped(BINARY, "run", name, *flags, "--", *self.program)
        if kind == "codex" and "--bare" in flags and not shared:
            self.command.append("--no-daemon")
        peerage("register", name)
        if kind in recipes.KINDS:
            peerage.closers.append(self.end_leftovers)
        # A mock model answers so fast that a test could meet the rate limit.
        if not (peerage.home / "settings.toml").exists():
            peerage.limits(rate_refill_ms=0)

    def end_leftovers(self):
        """Some outlive their launcher and their terminal. Only its processes have its home."""
        for variables in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if f"HOME={self.home}".encode() in variables.read_bytes().split(b"\0"):
                    os.kill(int(variables.parent.name), signal.SIGKILL)

    def wrapped(self, *command):
        variables = [f"{key}={value}" for key, value in self.variables.items()]
        return [str(word) for word in ("env", "-C", self.project, *variables, *command)]

    def set_up(self):
        subprocess.run(
            self.wrapped(BINARY, "setup", self.kind),
            env=self.peerage.env,
            check=True,
            capture_output=True,
        )
        return self

    def equipped(self):
        """With all that it can have: what `run` cannot give it comes from `setup`."""
        return self.set_up() if "setup" in (self.profile.tools, self.profile.hooks) else self

    def presses(self, keys):
        for place, key in enumerate(keys):
            time.sleep(KEY_PAUSE * bool(place))
            self.terminal.press(key)

    def invoke(self, *arguments):
        subprocess.run(
            self.wrapped(*self.program, *arguments), env=self.peerage.env, capture_output=True
        )

    def start(self, terminal):
        """Starts it in a terminal that shows a shell."""
        self.terminal = terminal
        terminal.shows("SHELL$")
        terminal.press(shlex.join(self.command) + "\r")
        return self

    def rests(self):
        self.peerage.sees(self.name, "idle", draft=False)
        return self

    def screen(self):
        return self.peerage("observe", self.name, "--lines", 100)["excerpt"]["text"]

    def hears(self, text):
        """Waits until the model has a text that holds this one, and the turn is over. It came once."""
        until(lambda: self.model.received(text), lambda: self.peerage.describe(self.name))
        self.rests()
        (received,) = self.model.received(text)
        return received

    def result_of(self, call):
        """A person has its model call one of peerage's tools. Returns the tool's result."""
        count = len(self.model.turns)
        self.enter(f"CALL {call}")
        return until(
            lambda: next(
                (it["results"] for it in self.model.turns[count:] if it["results"] != "[]"), None
            ),
            self.screen,
        ).replace("\\", "")

    def enter(self, prompt):
        """A person types a prompt."""
        self.terminal.press(f"\x1b[200~{prompt}\x1b[201~")
        self.terminal.shows(prompt)
        self.terminal.press("\r")
        until(lambda: self.model.received(prompt), self.screen)

    def approves(self):
        """A person presses Enter at its dialog, until the model hears how the tool went.

        A hook reports a dialog before it is drawn and takes keys, so an Enter can be lost.
        """
        self.peerage.sees(self.name, "blocked")
        count = len(self.model.turns)

        def is_past():
            if self.peerage.row(self.name)["liveness"] == "blocked":
                self.terminal.press(self.recipe.approve)
            return any(turn["results"] != "[]" for turn in self.model.turns[count:])

        until(is_past, self.screen, pause=0.5)

    def opens_channel(self):
        """Waits until its plugin or hook can take a message."""
        log = self.peerage.home / "daemon.log"
        until(lambda: f"/{self.name} opens an input channel" in log.read_text(), self.screen)
        return self

    def send(self, body):
        return self.peerage("send", self.name, "-", input=body)

    def turn_of(self, sent):
        """Waits for the end of the turn that took a message."""

        def turns():
            return self.peerage("transcript", self.name, "--turns", 100)["turns"]

        def ended():
            took = (it for it in turns() if sent["message_id"] in (it["prompt"] or ""))
            return next((it for it in took if it["ending"]), None)

        return until(ended, lambda: f"{turns()}\n{self.peerage.describe(self.name)}", pause=0.1)

    def tell(self, body, *flags, answer=None):
        """Sends a message, and returns the body that the model received.

        With `answer`, the message raises a question, at which a person presses these keys.
        """
        sent = self.peerage("send", self.name, "-", *flags, input=body)
        if answer:
            self.peerage.sees(self.name, "blocked")
            assert not self.model.received(sent["message_id"])
            self.presses(answer)
        self.peerage.reaches(sent, "active")
        whole = self.hears(f"[peerage message {sent['message_id']}")
        return re.search(r"\[peerage message .*?\]\n(.*)\n\[peerage end\. .*tool\]", whole, re.S)[1]
