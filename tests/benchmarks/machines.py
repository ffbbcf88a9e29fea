"""What a link costs. The machines and their server share one loopback."""

import collections
import contextlib
import os
import resource
import statistics
import time
from pathlib import Path

from scale import cpu_seconds
from timing import milliseconds

from support import BINARY, Fake, until
from support.machines import Machine
from support.nats import Server, Tap
from support.network import Network

AGENTS_EACH = 50
IDLE_SECONDS = 20
RULE = "─" * 120
# The scripted agent's idle screen, for a thousandth of its memory.
IDLE_AGENT = [
    "sh",
    "-c",
    'printf %s "$0"; exec sleep infinity',
    f"\x1b[?2004h\n{RULE}\n> \x1b7\n{RULE}\nready\x1b8",
]


def time_to_prompt(sender, agent, body):
    log = agent.folder / "log"
    with log.open() as events:
        events.seek(0, os.SEEK_END)
        began = time.perf_counter()
        sending = sender.start("send", agent.name, body)
        until(lambda: '"prompt"' in events.read(), pause=0.0005)
        taken = time.perf_counter() - began
    sending.communicate()
    time.sleep(0.3)
    return taken * 1000


def hop(_):
    with contextlib.closing(Network()) as network:
        server = Server(network)
        laptop = Machine(network, "laptop", server.host).share("127.0.0.1")
        build = Machine(network, "build", server.host).join(laptop)
        agents = [laptop.agent("near"), build.agent("far")]
        laptop.sees("far", "idle")
        rounds = [[time_to_prompt(laptop, it, f"text {n}") for it in agents] for n in range(51)]
        near, far = map(statistics.median, zip(*rounds, strict=True))
        yield (
            "from `send` to an agent's prompt, on this machine and on another",
            f"{near:.1f}, {far:.1f} ms: {far - near:+.1f} ms",
        )
        (up,) = milliseconds(laptop, [BINARY, "send", "far", "up {}"], pause=0.1)
        server.kill()
        (down,) = milliseconds(laptop, [BINARY, "send", "far", "down {}"], pause=0.1)
        yield "`send` to another machine, with the server up and down", f"{up:.1f}, {down:.1f} ms"


def populate(owner, machine):
    names = [f"{machine.name}-{number:02}" for number in range(AGENTS_EACH)]
    owner("init", *names)
    until(lambda: machine("explain", names[-1], status=None)["ok"])
    # This installs the profile.
    Fake(machine, names[0])
    for name in names:
        machine.open([BINARY, "run", name, "--kind", "fake", "--", *IDLE_AGENT])
        machine.sees(name, "idle")


def idle_cost(tap, owner):
    # Presence flows for a while after anyone has looked.
    time.sleep(IDLE_SECONDS)
    pid, count = owner.daemon_pid(), len(tap.messages)
    before = cpu_seconds(pid)
    time.sleep(IDLE_SECONDS)
    passed, share = tap.messages[count:], (cpu_seconds(pid) - before) / IDLE_SECONDS
    size = sum(len(subject) + len(payload) for subject, payload in passed)
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return (
        f"{len(passed) / IDLE_SECONDS:.1f} frames and {size / IDLE_SECONDS / 1000:.2f} kB a second "
        f"in all; one daemon: {share:.2%} of a core, {pages * resource.getpagesize() >> 20} MiB"
    )


def fleet(_):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.closing(Network()) as network:
        server = Server(network)
        tap, owner = Tap(server), Machine(network, "m00", server.host).share("127.0.0.1")
        machines = [owner, Machine(network, "m01", server.host).join(owner)]
        yield "idle, 2 machines with no agents", idle_cost(tap, owner)
        for machine in machines:
            populate(owner, machine)
        for size in (2, 5, 10, 20):
            while len(machines) < size:
                machines.append(Machine(network, f"m{len(machines):02}", server.host).join(owner))
                populate(owner, machines[-1])
            yield f"idle, {size} machines with {size * AGENTS_EACH} agents", idle_cost(tap, owner)
        for work, words in (("`ls`", ["ls"]), ("`ls --limit 1000`", ["ls", "--limit", 1000])):
            (again,) = milliseconds(machines[-1], [BINARY, *words], rounds=21, pause=0.3)
            rows = machines[-1](*words)["rows"]
            # A quick listing is worth little if machines have not answered.
            states = collections.Counter(it.get("presence", {}).get("liveness") for it in rows)
            (first,) = milliseconds(machines[-1], [BINARY, *words], rounds=3, pause=IDLE_SECONDS)
            yield (
                f"{work}, 1,000 agents on 20 machines",
                f"{again:.0f} ms when repeated; {first:.0f} ms after {IDLE_SECONDS} s of quiet; "
                + ", ".join(f"{count} rows {state}" for state, count in states.items()),
            )
