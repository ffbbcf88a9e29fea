"""Drives one fake_agent.py, and says what it received."""

import json
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from support.peerage import BINARY, until

HERE = Path(__file__).parent
# For `on_prompt`: replies "re: " and the first line of the message.
ECHO = """id=${1#*message }; peerage reply "${id%%,*}" "re: $(printf %s "$1" | sed -n 2p)" """


class Fake:
    def __init__(self, peerage, name, **settings):
        self.peerage, self.name = peerage, name
        self.folder = Path(tempfile.mkdtemp(dir=peerage.folder))
        os.mkfifo(self.folder / "control")
        (self.folder / "log").touch()
        (peerage.home / "profiles").mkdir(parents=True, exist_ok=True)
        shutil.copy(HERE / "fake.toml", peerage.home / "profiles")
        self.settings = settings
        words = [f"{key}={json.dumps(value)}" for key, value in settings.items()]
        self.program = [
            sys.executable,
            "-IS",
            str(HERE / "fake_agent.py"),
            str(self.folder),
            *words,
        ]
        self.command = [str(BINARY), "run", name, "--kind", "fake", "--", *self.program]

    def start(self, place):
        self.terminal = place.open(self.command)
        return self.ready()

    def start_in_shell(self, terminal, bound=True):
        self.terminal = terminal
        terminal.shows("SHELL$")
        terminal.press(shlex.join(self.command if bound else self.program) + "\r")
        return self.ready(bound)

    def start_and_bind(self, terminal, location=None):
        """Starts it from a shell with no `run`, so that its provider does the writing."""
        self.start_in_shell(terminal, bound=False)
        self.peerage("bind", self.name, location or terminal.location, "--kind", "fake")
        return self.ready()

    def under(self, *words):
        """Puts a wrapper between `run` and the agent. A `{}` in it stands for the agent's command."""
        wrapper = [word.replace("{}", shlex.join(self.program)) for word in words]
        self.command[-len(self.program) :] = wrapper + self.program * (wrapper == list(words))
        return self

    def ready(self, bound=True):
        self.pid = until(lambda: self.events("pid"))[0]
        if bound:
            shows = self.settings.get("shows", "idle")
            self.peerage.sees(self.name, "unknown" if shows == "strange" else shows)
        return self

    def events(self, kind):
        lines = (self.folder / "log").read_text().split("\n")[:-1]
        return [event[kind] for event in map(json.loads, lines) if kind in event]

    def order(self, **order):
        with open(self.folder / "control", "w") as control:
            control.write(json.dumps(order) + "\n")

    def set(self, **settings):
        count = len(self.events("obeyed"))
        self.order(**settings)
        until(lambda: len(self.events("obeyed")) > count)

    def shell(self, command):
        """Runs a command as the agent's tool would."""
        self.set(run=command)
        return self.events("output")[-1]

    def calls(self, arguments):
        return json.loads(self.shell(f"peerage --format json {arguments}"))

    def received(self):
        return "".join(self.events("bytes"))

    def bodies(self):
        """The text of each prompt, without its envelope."""
        prompts = self.events("prompt")
        return [
            it.strip().split("\n", 1)[1].rsplit("\n", 1)[0] if "msg_" in it else it
            for it in prompts
        ]
