"""Keystrokes, the race with a dialog, and the time from a send to a real agent's model."""

import contextlib
import os
import random
import re
import statistics
import subprocess
import time
import tty

from support import BINARY, Fake, Pty, Tmux, until
from support.rig import KINDS, Agent

RACES = 300
OUTPUT_BYTES = 23_000_000


def echo_time(peerage, command):
    master, side = os.openpty()
    tty.setraw(side)
    program = subprocess.Popen(
        ["setsid", "--ctty", *command], stdin=side, stdout=side, env=peerage.env
    )
    times = []
    for _ in range(1000):
        began = time.perf_counter()
        os.write(master, b"x")
        os.read(master, 1)
        times.append((time.perf_counter() - began) * 1000)
        time.sleep(0.001)
    program.terminate()
    program.wait()
    return statistics.median(times)


def keystroke(peerage):
    peerage("init", "--goal-id", "shop", "api")
    added = echo_time(peerage, [BINARY, "run", "api", "--kind", "pi", "--", "cat"]) - echo_time(
        peerage, ["cat"]
    )
    yield "the embedded terminal, a key and its echo", f"{added:.2f} ms added"


def drain_time(peerage, command):
    master, side = os.openpty()
    began = time.perf_counter()
    streams = {"stdin": side, "stdout": side}
    with subprocess.Popen(["setsid", "--ctty", *command], env=peerage.env, **streams):
        os.close(side)
        received = 0
        with contextlib.suppress(OSError), open(master, "rb", buffering=0) as screen:
            while chunk := screen.read(1 << 16):
                received += len(chunk)
    assert received >= OUTPUT_BYTES
    return time.perf_counter() - began


def output(peerage):
    peerage("init", "--goal-id", "shop", "api")
    line = b"\x1b[32mok\x1b[0m a line of a build's output, about as long as they usually are\n"
    (path := peerage.folder / "output").write_bytes(line * (OUTPUT_BYTES // len(line) + 1))
    commands = [[BINARY, "run", "api", "--kind", "pi", "--", "cat", path], ["cat", path]]
    rounds = [[drain_time(peerage, command) for command in commands] for _ in range(5)]
    ours, bare = map(statistics.median, zip(*rounds, strict=True))
    yield (
        "23 MB of output through `run`",
        f"{ours:.2f} s; a bare terminal {bare:.2f} s: {ours / bare:.1f} times",
    )


def tmux_clients(peerage):
    """tmux lists each command with the process that gave it."""
    peerage("init", "--goal-id", "shop", "api")
    peerage.limits(rate_refill_ms=0)
    with contextlib.closing(Tmux(peerage)) as tmux:
        Fake(peerage, "api").start(tmux)

        def clients():
            given = tmux("show-messages").splitlines()
            lines = (line for line in given if "show-messages" not in line)
            pids = re.findall(r"client-(\d+) command", "\n".join(lines))
            return set(map(int, pids)) - {peerage.daemon_pid()}

        counts = []
        for number in range(5):
            before = clients()
            assert before or counts
            peerage("send", "api", f"message {number}", "--wait")
            counts.append(len(clients() - before))
    yield "a delivery in tmux", f"{statistics.median(counts)} tmux processes"


def race(peerage):
    """The agent opens a dialog at a random moment after the paste. How late can Enter still hit it?"""
    peerage("init", "--goal-id", "shop", "tmux", "pty")
    peerage.limits(rate_refill_ms=0)
    dice = random.Random(1)
    for name, kind in [("tmux", Tmux), ("pty", Pty)]:
        with contextlib.closing(kind(peerage)) as place:
            agent = Fake(peerage, name).start(place)
            for shows, flags in [("idle", []), ("working", ["--steer"])]:
                earlier = len(agent.events("approved"))
                for number in range(RACES):
                    agent.set(shows=shows, input="", gate_after=dice.uniform(0, 0.02))
                    count = len(agent.events("gate"))
                    sent = peerage("send", name, f"{shows} {number}", *flags)
                    until(
                        lambda count=count, agent=agent: len(agent.events("gate")) > count,
                        pause=0.01,
                    )
                    peerage("receipt", sent["message_id"], "--timeout", "30ms", status=None)
                    agent.set(shows=shows, input="", transcript=[sent["message_id"]])
                    peerage.reaches(sent, "active")
                hits = agent.events("approved")[earlier:]
                widest = f", at most {max(hits) * 1000:.1f} ms after it was drawn" if hits else ""
                yield (
                    f"the race in {name}, {'steer' if flags else 'auto or follow-up'}",
                    f"Enter hit {len(hits)} of {RACES} dialogs{widest}",
                )


def time_to_model(agent, act, text):
    agent.rests()
    time.sleep(1.2)
    began = time.monotonic()
    act(text)
    agent.hears(text)
    return (
        next(it["at"] for it in agent.model.turns if any(text in one for one in it["texts"]))
        - began
    ) * 1000


def latency(peerage):
    peerage("init", "--goal-id", "shop")
    for kind in KINDS:
        with contextlib.closing(Tmux(peerage, name=f"{kind}.sock")) as tmux:
            agent = Agent(peerage, kind, kind).start(tmux.open()).rests()

            def by_hand(text, pane=agent.terminal.id, tmux=tmux, kind=kind):
                whole = f"[a header as long as that of a message, from the operator]\n{text}\n[and a trailer]"
                tmux("load-buffer", "-", ";", "paste-buffer", "-dprt", pane, input=whole)
                # Gemini takes an earlier Enter as part of the paste. The others need no pause.
                if kind == "gemini":
                    until(
                        lambda: (
                            "and a trailer]\n▀"
                            in "\n".join(
                                map(str.rstrip, tmux("capture-pane", "-pt", pane).split("\n"))
                            )
                        ),
                        pause=0.005,
                    )
                    time.sleep(0.1)
                tmux("send-keys", "-t", pane, "Enter")

            def by_send(text, kind=kind):
                peerage("send", kind, text)

            rounds = [
                [time_to_model(agent, act, f"{act.__name__} {n}.") for act in (by_send, by_hand)]
                for n in range(10)
            ]
            ours, bare = (statistics.median(times[1:]) for times in zip(*rounds, strict=True))
            yield (
                f"from `send` to {kind}'s model",
                f"{ours:.0f} ms; a bare paste and Enter {bare:.0f} ms: {ours - bare:+.0f} ms",
            )
