"""A peerage on a host of a test network."""

import os
import signal
import subprocess
from pathlib import Path

from support.fake import Fake
from support.peerage import Peerage, until
from support.terminals import Pty


class Machine(Peerage):
    def __init__(self, network, name, host=None):
        self.name, self.host = name, host or network.host()
        super().__init__(network.folder / name)
        self.folder.mkdir()
        self.terminals, self.served = Pty(self), None
        self.limits(rate_refill_ms=0, max_pending_per_target=1000)
        network.closing(self)

    def run(self, *args, **options):
        with self.host.entered():
            return super().run(*args, **options)

    def start(self, *args, **options):
        with self.host.entered():
            return super().start(*args, **options)

    def open(self, *args, **size):
        with self.host.entered():
            return self.terminals.open(*args, **size)

    def agent(self, name, **settings):
        """Starts a scripted agent with `run --register`."""
        agent = Fake(self, name, **settings)
        agent.command.insert(2, "--register")
        return agent.start(self)

    def share(self, url, *flags):
        self("link", "create", url, "--machine", self.name, "--goal-id", "shop", *flags)
        return self

    def invite(self, name, *flags):
        return self("link", "invite", name, *flags)["token"]

    def join(self, owner, *flags):
        self("link", "join", owner.invite(self.name), *flags)
        return self

    def link(self):
        (link,) = self("link", "status")["links"]
        return link

    def standings(self):
        return {it["name"]: it["standing"] for it in self.link()["machines"]}

    def finds(self, other, standing="reachable"):
        until(lambda: self.standings().get(other.name) == standing, self.describe_link, pause=0.2)

    def describe_link(self):
        return self.run("link", "status").stdout + (self.home / "daemon.log").read_text()

    def describe(self, name):
        return super().describe(name) + self.describe_link()

    def kill_daemon(self):
        os.kill(self.daemon_pid(), signal.SIGKILL)

    def write_clock(self, seconds_ahead):
        (self.folder / "clock.new").write_text(f"{seconds_ahead:+}\n")
        (self.folder / "clock.new").replace(self.folder / "clock")

    def set_clock(self, seconds_ahead):
        """Moves the daemon's wall clock. The first call replaces the daemon with one under faketime."""
        self.write_clock(seconds_ahead)
        variables = {
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "NO_FAKE_STAT": "1",
        }

        def is_served():
            # Any other command may start a daemon first.
            if not self.served or self.served.poll() is not None:
                self.run("daemon", "stop")
                quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
                self.served = self.start("daemon", "serve", env=self.env | variables, **quiet)
            return self.daemon_pid() == self.served.pid

        until(is_served)

    def close(self):
        self.terminals.close()
        super().close()
        if self.served:
            self.served.kill()
            self.served.wait()


def linked(network, url, *names):
    """Machines on the goal `shop`, which the first one shares."""
    owner, *others = (Machine(network, name) for name in names)
    owner.share(url)
    return [owner, *(it.join(owner) for it in others)]


def receives(agent, *bodies):
    """Waits until the agent has had all of these, and checks that it has had nothing else."""

    def what():
        return f"{agent.bodies()}\n{agent.peerage.describe(agent.name)}"

    until(lambda: len(agent.bodies()) >= len(bodies), what)
    assert agent.bodies() == list(bodies)
