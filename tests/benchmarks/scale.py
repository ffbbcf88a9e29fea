"""What grows with agents, receipts and panes."""

import contextlib
import os
import sqlite3
import statistics
import time
from pathlib import Path

from timing import component, milliseconds

from support import BINARY, Fake, Peerage, Tmux


def agents(_):
    times = [component("scale", count) for count in (1_000, 10_000, 100_000)]
    sizes = "1,000, 10,000 and 100,000 agents"
    yield f"loading {sizes}", ", ".join(f"{it['load'] / 1000:.1f}" for it in times) + " ms"
    yield "a page of 24 rows at those sizes", ", ".join(f"{it['page']:.0f}" for it in times) + " µs"
    yield (
        "a whole send at those sizes, with a store in memory",
        ", ".join(f"{it['send']:.0f}" for it in times) + " µs",
    )


def with_receipts(folder, count):
    peerage = Peerage(folder, folder / f"state-{count}")
    peerage("init", "--goal-id", "shop", "agent-0", "agent-1")
    peerage.limits(rate_refill_ms=0, max_pending_per_target=1000)
    peerage.close()
    with contextlib.closing(sqlite3.connect(peerage.home / "messages.db")) as store, store:
        store.execute("DELETE FROM records")
        store.executemany("INSERT INTO records VALUES (?, ?)", component("records", count))
    return peerage


def receipts(peerage):
    homes = [with_receipts(peerage.folder, count) for count in (10_000, 100_000)]

    def in_each(*words):
        return [["env", f"PEERAGE_HOME={it.home}", BINARY, *words] for it in homes]

    sends = milliseconds(peerage, *in_each("send", "agent-1", "new {}"))
    starts = milliseconds(peerage, *in_each("ls"), *in_each("daemon", "stop"), rounds=21)[:2]
    yield "a send, 10,000 and 100,000 stored receipts", "{:.1f}, {:.1f} ms".format(*sends)
    yield "an `ls` that starts the daemon, at those sizes", "{:.0f}, {:.0f} ms".format(*starts)


def cpu_seconds(pid):
    """With the threads and the children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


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
