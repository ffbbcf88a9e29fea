"""What the daemon and a command's own process cost."""

import contextlib
import json
import resource
import shutil
import socket
import statistics
import time

from scale import cpu_seconds
from timing import milliseconds

from support import BINARY, ROOT, Fake, Peerage, Pty


@contextlib.contextmanager
def asking(peerage, call, **viewpoint):
    """Makes a call as a command would, without the cost of a process, and gives its answers."""
    with socket.socket(socket.AF_UNIX) as line, line.makefile() as answers:
        line.connect(str(peerage.home / "run/daemon.sock"))
        answers.readline()
        line.sendall(
            json.dumps({"viewpoint": viewpoint, "errand": {"call": call}}).encode() + b"\n"
        )
        yield answers


def answer(peerage, call, **viewpoint):
    with asking(peerage, call, **viewpoint) as answers:
        return json.loads(answers.readline())["answer"]["Ok"]


def hook(peerage):
    """Timed from under a bound agent, where a hook runs and is not refused."""
    peerage("init", "--goal-id", "shop", "api")
    event = json.dumps({"session_id": "one", "tool_name": "Bash"})
    commands = [
        [str(BINARY), "hook", "turn_ended"],
        [str(BINARY), "hook", "PostToolUse", "--kind", "claude", "--", event],
        [shutil.which("true")],
    ]
    script = peerage.folder / "hooks.py"
    script.write_text(
        f"import os, sys, types\nsys.path.insert(0, {str(ROOT / 'tests/benchmarks')!r})\n"
        "from timing import milliseconds\n"
        f"print(milliseconds(types.SimpleNamespace(env=os.environ, folder='.'), *{commands}))"
    )
    with contextlib.closing(Pty(peerage)) as pty:
        api = Fake(peerage, "api").start(pty)
        *hooks, nothing = json.loads(api.shell(f"{api.program[0]} {script}"))
    for work, ours in zip(["a bare signal", "Claude Code's hook"], hooks, strict=True):
        yield (
            f"{work}, whole process",
            f"{ours:.1f} ms; a program that does nothing {nothing:.1f} ms: {ours - nothing:+.1f} ms",
        )


def goals(peerage):
    peerage("init", "--goal-id", "goal-0", "api")
    times = []
    for count in (1, 100, 1_600):
        for number in range(1, count):
            goal, folder = f"goal-{number}", f"/projects/{number}"
            registry = {"version": 1, "goal": goal, "agents": ["api"]}
            origin = {"version": 1, "goal": goal, "folder": folder}
            (peerage.home / f"goals/{goal}.json").write_text(json.dumps(registry))
            (peerage.home / f"origins/{goal}.json").write_text(json.dumps(origin))
        peerage("ls")
        taken = []
        for _ in range(301):
            began = time.perf_counter()
            listed = answer(peerage, {"directory": {"page": {}}}, folder=str(peerage.folder))
            taken.append((time.perf_counter() - began) * 1000)
            assert listed["packet"]["ok"]
        times.append(statistics.median(taken))
    yield "a request, with 1, 100 and 1,600 goals", "{:.2f}, {:.2f}, {:.2f} ms".format(*times)


def summary(peerage):
    peerage("init", "--goal-id", "shop", "api")
    peerage.limits(rate_refill_ms=0, max_pending_per_target=10_000)
    times = []
    for numbers in (range(100), range(100, 10_000)):
        for number in numbers:
            letter = {"body": f"message {number}", "again": False}
            sent = answer(peerage, {"send": {"target": "api", "letter": letter, "mode": "auto"}})
            assert "receipt" in sent
        times += milliseconds(peerage, [BINARY, "summary"], rounds=21)
    yield "`summary`, with 100 and 10,000 held messages", "{:.1f}, {:.1f} ms".format(*times)


def waits(peerage):
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, most), most))
    peerage("init", "--goal-id", "shop", "api")
    with contextlib.closing(Pty(peerage)) as pty, contextlib.ExitStack() as open_waits:
        Fake(peerage, "api", shows="working").start(pty)
        pid, wait = peerage.daemon_pid(), {"agent": "api", "until": [], "timeout_ms": 600_000}
        for _ in range(1000):
            open_waits.enter_context(asking(peerage, {"wait": wait}))
        time.sleep(5)
        before = cpu_seconds(pid)
        time.sleep(10)
        yield "1,000 open waits", f"{(cpu_seconds(pid) - before) / 10:.1%} of a core"


def first_command(peerage):
    times = []
    for number in range(5):
        fresh = Peerage(peerage.folder, peerage.folder / f"state-{number}")
        fresh.env["XDG_CACHE_HOME"] = str(peerage.folder / f"cache-{number}")
        with contextlib.closing(fresh):
            began = time.perf_counter()
            fresh("init", "--goal-id", "shop", "api")
            times.append(time.perf_counter() - began)
    yield "the first command after an install", f"{statistics.median(times):.2f} s"
