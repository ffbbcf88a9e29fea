"""What grows with agents, receipts and panes."""

import contextlib
import os
import sqlite3
import statistics
import time
from pathlib import Path

from timing import component, milliseconds

from support import BINARY, Fake, Tmux


def agents(_):
    times = [component("scale", count) for count in (1_000, 10_000, 100_000)]
    sizes = "1,000, 10,000 and 100,000 agents"
    yield f"loading {sizes}", ", ".join(f"{it['load'] / 1000:.1f}" for it in times) + " ms"
    yield "a page of 24 rows at those sizes", ", ".join(f"{it['page']:.0f}" for it in times) + " µs"
    yield (
        "a whole send at those sizes, with a store in memory",
        ", ".join(f"{it['send']:.0f}" for it in times) + " µs",
    )


def receipts(peerage):
    peerage("init", "--goal-id", "shop", "agent-0", "agent-1")
    peerage.limits(rate_refill_ms=0, max_pending_per_target=1000)
    for count in (10_000, 100_000):
        peerage("daemon", "stop")
        with contextlib.closing(sqlite3.connect(peerage.home / "messages.db")) as store, store:
            store.execute("DELETE FROM records")
            store.executemany("INSERT INTO records VALUES (?, ?)", component("records", count))
        start, _ = milliseconds(peerage, [BINARY, "ls"], [BINARY, "daemon", "stop"], rounds=21)
        (send,) = milliseconds(peerage, [BINARY, "send", "agent-1", "new {}"])
        yield (
            f"{count:,} stored receipts",
            f"a send {send:.1f} ms; `ls` that starts the daemon {start:.0f} ms",
        )


def cpu_seconds(pid):
    return (
        sum(
            int(path.read_text().split()[0])
            for path in Path(f"/proc/{pid}/task").glob("*/schedstat")
        )
        / 1e9
    )


def panes(peerage):
    names = [f"agent-{number:02}" for number in range(50)]
    peerage("init", "--goal-id", "shop", *names)
    with contextlib.closing(Tmux(peerage)) as tmux:
        for live in (names[:5], names[5:]):
            for name in live:
                Fake(peerage, name).start(tmux)
            (again,) = milliseconds(peerage, [BINARY, "ls"])
            (fresh,) = milliseconds(peerage, [BINARY, "ls"], rounds=21, pause=0.3)
            count = names.index(live[-1]) + 1
            yield (
                f"`ls`, {count} live tmux panes",
                f"{again:.1f} ms within 250 ms of the last; {fresh:.1f} ms with new looks",
            )
        pid, shares = peerage.daemon_pid(), []
        for _ in range(3):
            before = cpu_seconds(pid)
            time.sleep(5)
            shares.append(max(cpu_seconds(pid) - before, 0) / 5)
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        memory = pages * os.sysconf("SC_PAGESIZE") / 2**20
        yield (
            "the idle daemon, 50 live panes",
            f"{statistics.mean(shares):.2%} of a core, {memory:.0f} MiB",
        )
