"""One of the three hosts that serve their agents, and shells that stand in for agents."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

from python_team import PROFILE

from support import ROOT
from support.peerage import BINARY

HERE = Path(__file__).parent
HOSTS = {
    "rust": [ROOT / "target/debug/serving-host"],
    "javascript": ["node", HERE / "serving_host.mjs"],
    "python": [sys.executable, HERE / "serving_host.py"],
}
NAMES = [f"agent{number}" for number in range(40)]
REGISTRY = json.dumps({"version": 1, "goal": "shop", "agents": NAMES})
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}


class Talker:
    """A process that takes and gives lines."""

    def __init__(self, command, env, **options):
        self.process = subprocess.Popen(command, env=env, **PIPES, **options)

    def write(self, line):
        self.process.stdin.write((line if isinstance(line, str) else json.dumps(line)) + "\n")

    def read(self):
        """One JSON value, which may have several lines."""
        text = ""
        while line := self.process.stdout.readline():
            text += line
            with contextlib.suppress(ValueError):
                return json.loads(text)
        raise AssertionError(f"it ended after: {text}")

    def kill(self):
        self.process.kill()
        self.process.wait()


class Agent(Talker):
    def begin(self, arguments, prefix=""):
        self.write(f"{prefix} {BINARY} --format json {arguments} </dev/null")

    def __call__(self, arguments, prefix=""):
        self.begin(arguments, prefix)
        return self.read()


class Host(Talker):
    def __init__(
        self, language, peerage, folder=None, store="store", program=BINARY, registry=REGISTRY
    ):
        self.language, self.peerage, self.agents = language, peerage, []
        self.folder = folder or peerage.folder / "host"
        words = [self.folder, peerage.folder / store, program, registry, PROFILE]
        self.command, self.names = [*HOSTS[language], *words], iter(NAMES)
        self.start()

    def start(self):
        super().__init__(self.command, self.peerage.env | {"PYTHONPATH": str(ROOT / "tests")})
        self.opening = self.read()

    def __call__(self, **order):
        self.write(order)
        return self.read()

    def agent(self, *command):
        """Starts one as the library says, and binds it."""
        name = next(self.names)
        launch = self(agent=name, launch=[*map(str, command or ["sh"])])
        env = self.peerage.env | launch["environment"]
        agent = Agent(launch["command"], env, cwd=self.peerage.folder, start_new_session=True)
        agent.name = name
        self.agents.append(agent)
        assert self(agent=name, bind=agent.process.pid) == "bound"
        return agent

    def gateways(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        with contextlib.suppress(OSError):
            return [int(pid) for task in tasks for pid in task.read_text().split()]

    def close(self):
        for agent in self.agents:
            if agent.process.poll() is None:
                os.killpg(agent.process.pid, signal.SIGKILL)
                agent.process.wait()
        self.process.stdin.close()
        assert self.process.wait() == 0
