"""The real binary, with a home of its own."""

import json
import os
import subprocess
import time
from pathlib import Path

PATIENCE = float(os.environ.get("PEERAGE_TEST_SECONDS", 90))
ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("PEERAGE_BIN", ROOT / "target/release/peerage"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
TOOLS = Path(os.environ.get("PEERAGE_TOOLS", CACHE / "peerage-tools"))


class NeverHappened(AssertionError):
    """A wait ran out, as against a wrong value."""


def until(condition, what=None, seconds=PATIENCE, pause=0.02):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() >= deadline:
            raise NeverHappened(what() if what else "it never happened")
        time.sleep(pause)
    return value


class Peerage:
    def __init__(self, folder, home=None):
        self.folder, self.binary = folder, BINARY
        self.home = home or folder / "state"
        self.closers = []
        self.env = {
            "HOME": str(folder),
            "LANG": "C.UTF-8",
            "PATH": f"{BINARY.parent}:{os.environ['PATH']}",
            "PEERAGE_HOME": str(self.home),
            "SHELL": "/bin/bash",
            "TERM": "xterm-256color",
            "XDG_CACHE_HOME": str(CACHE),
        }

    def run(self, *args, **options):
        options = {"env": self.env, "cwd": self.folder, "input": "", **options}
        return subprocess.run(
            [self.binary, *map(str, args)], capture_output=True, text=True, **options
        )

    def start(self, *args, **options):
        options = {"env": self.env, "cwd": self.folder, "stdout": subprocess.PIPE, **options}
        return subprocess.Popen([self.binary, *map(str, args)], text=True, **options)

    def __call__(self, *args, status=0, **options):
        """The command's document. Its exit status is checked, or with None added as `status`."""
        done = self.run("--format", "json", *args, **options)
        assert status in (None, done.returncode), done.stdout + done.stderr
        return {"status": done.returncode, **json.loads(done.stdout)}

    def refusal(self, *args, **options):
        return self(*args, status=1, **options)["error_code"]

    def row(self, name):
        return self("observe", name)

    def sees(self, name, liveness, **more):
        """Waits until an agent has this liveness; None means not running."""
        wanted = {"liveness": liveness, **more}

        def matches():
            row = self("observe", name, status=None)
            return row["ok"] and all(row.get(key, False) == wanted[key] for key in wanted)

        until(matches, lambda: self.describe(name))

    def describe(self, name):
        return self.run("explain", name).stdout + self.run("observe", name, "--lines", 60).stdout

    def reaches(self, receipt, state, reason=None):
        """Waits until a message has this state and, if one is given, this reason."""

        def matches():
            now = self("receipt", receipt["message_id"])
            return now["state"] == state and reason in (None, now["reason"]) and now

        def what():
            return self.run("log").stdout + self.describe(receipt["to"])

        return until(matches, what)

    def limits(self, **limits):
        self.home.mkdir(exist_ok=True)
        lines = [f"{name} = {value}" for name, value in limits.items()]
        (self.home / "settings.toml").write_text("\n".join(["version = 1", "[limits]", *lines]))

    def daemon_pid(self):
        return self("daemon", "status")["pid"]

    def close(self):
        for close in self.closers:
            close()
        self.run("daemon", "stop")
