"""Hosts as network namespaces on one bridge, with no way out, and the faults between them."""

import contextlib
import ctypes
import os
import subprocess
import tempfile
from pathlib import Path

from support.peerage import until

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)
# Debian keeps nats-server and nft where a user's PATH does not look.
SYSTEM = {"PATH": f"{os.environ['PATH']}:/usr/sbin:/sbin"}
CUT = """table inet cut {
    chain arriving { type filter hook input priority 0; iifname "eth0" drop; }
    chain leaving { type filter hook postrouting priority 0; oifname "eth0" drop; }
}"""


def checked(result):
    if result != 0:
        raise OSError(ctypes.get_errno(), "run this as root, or in scripts/offline")


@contextlib.contextmanager
def returning():
    """Afterwards this thread is in the namespace that it was in."""
    with open("/proc/thread-self/ns/net") as before:
        try:
            yield
        finally:
            checked(LIBC.setns(before.fileno(), CLONE_NEWNET))


class Namespace:
    """It has no name, and goes with the last process in it."""

    def __init__(self):
        with returning():
            checked(LIBC.unshare(CLONE_NEWNET))
            self.descriptor = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
        self.path = f"/proc/{os.getpid()}/fd/{self.descriptor}"
        self.ip("link set lo up")

    @contextlib.contextmanager
    def entered(self):
        """The sockets and processes that this thread makes meanwhile are in the namespace."""
        with returning():
            checked(LIBC.setns(self.descriptor, CLONE_NEWNET))
            yield

    def run(self, *command, input=""):
        with self.entered():
            subprocess.run(command, input=input, text=True, env=SYSTEM, check=True)

    def start(self, *command, log):
        """Its standard input stays open, as wirefilter needs."""
        with self.entered(), open(log, "a") as output:
            streams = {"stdin": subprocess.PIPE, "stdout": output, "stderr": output}
            return subprocess.Popen([*map(str, command)], env=SYSTEM, **streams)

    def ip(self, *lines):
        self.run("ip", "-batch", "-", input="\n".join(lines))

    def close(self):
        os.close(self.descriptor)


class Host(Namespace):
    def __init__(self, network, number):
        super().__init__()
        self.network, self.port, self.address = network, f"port{number}", f"10.77.0.{number}"
        self.folder = network.folder / str(number)
        self.folder.mkdir()
        network.ip(
            f"link add {self.port} type veth peer name eth0 netns {self.path}",
            f"link set {self.port} master switch up",
        )
        self.ip(f"address add {self.address}/24 dev eth0", "link set eth0 up")

    def cut(self):
        """Packets vanish both ways, and no connection is told."""
        self.run("nft", "-f", "-", input=CUT)

    def heal(self):
        self.run("nft", "flush", "ruleset")

    def delay(self, milliseconds, jitter):
        """Puts a wirefilter between this host and the bridge."""
        network, hub, log = self.network, self.folder / "hub", self.folder / "delay.log"
        near, far, bridge = (f"{name}-{self.port}" for name in ("near", "far", "via"))
        network.ip(
            *(f"tuntap add {tap} mode tap" for tap in (near, far)),
            f"link add {bridge} up type bridge",
            *(f"link set {link} master {bridge} up" for link in (near, self.port)),
            f"link set {far} master switch up",
        )
        network.keep(network.start("vde_switch", "--hub", "--tap", near, "--sock", hub, log=log))
        until((hub / "ctl").exists, log.read_text)
        wire = ["-v", f"{hub}:tap://{far}", "-d", f"{milliseconds}+{jitter}"]
        network.keep(network.start("wirefilter", *wire, log=log))


def end(process):
    process.kill()
    process.communicate()


class Network(Namespace):
    """The bridge's own namespace. Closing it ends all that was started on it."""

    def __init__(self):
        super().__init__()
        self.hosts, self.cleanup = 0, contextlib.ExitStack()
        self.cleanup.callback(super().close)
        # A short path, for the sake of sockets.
        scratch = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
        self.folder = Path(self.cleanup.enter_context(scratch))
        self.ip("link add switch up type bridge")

    def host(self):
        self.hosts += 1
        return self.closing(Host(self, self.hosts))

    def closing(self, thing):
        return self.cleanup.enter_context(contextlib.closing(thing))

    def keep(self, process):
        self.cleanup.callback(end, process)

    def close(self):
        self.cleanup.close()
