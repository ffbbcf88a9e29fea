"""Side by side with LoopX and hcom."""

import json
import os

from timing import component, milliseconds, quietly

from support import BINARY, ROOT, TOOLS

LOOPX, HCOM, PYTHON = (TOOLS / "peers/bin" / name for name in ("loopx", "hcom", "python"))
NAMES = [f"agent{letter}" for letter in "abcdefghijklm"]
SAMPLE = ROOT / "guest/tests/data/loopx/status-13-agents.json"

LOOPX_BUILDER = """
import json, statistics, sys, timeit
from loopx.control_plane.agents.directory import build_peer_agent_directory as build
text = open(sys.argv[1]).read()
def work():
    packet = build(json.loads(text), goal_id="demo-goal")
    assert packet["rows"]
    return json.dumps(packet)
print(statistics.median(timeit.repeat(work, number=1, repeat=21)) * 1e6)
"""


def directory(peerage):
    peerage.env |= {"LOOPX_USAGE_PING": "0", "TMPDIR": str(peerage.folder)}
    loopx, goal = [LOOPX, "--format", "json"], ["--goal-id", "shop"]
    quietly(peerage, *loopx, "bootstrap", *goal, "--objective", "Build a shop")
    quietly(
        peerage, *loopx, "register-agent", *goal, *(f"--agent-id={it}" for it in NAMES), "--execute"
    )
    peerage(
        "init",
        *goal,
        "--loopx",
        env={**peerage.env, "PATH": f"{LOOPX.parent}:{os.environ['PATH']}"},
    )
    assert peerage("ls")["row_count"] == 13
    (theirs,) = milliseconds(peerage, [*loopx, "agent-directory", *goal], rounds=7)
    ours = [BINARY, "directory", "--format", "json"]
    served, alone = milliseconds(
        peerage, ours, [*ours, "--registry", peerage.home / "copies/shop.json"]
    )
    yield (
        "`directory`, 13 agents, from the daemon",
        f"{served:.1f} ms; LoopX {theirs:.0f} ms: {theirs / served:.0f} times faster",
    )
    yield (
        "the same from a snapshot, with no daemon",
        f"{alone:.1f} ms: {theirs / alone:.0f} times faster",
    )


def commands(peerage):
    peerage("init", "--goal-id", "shop", *NAMES)
    peerage.limits(rate_refill_ms=0, max_pending_per_target=1000)
    for name in NAMES:
        quietly(peerage, HCOM, "start", "--as", name)
    pairs = {
        "`ls`, 13 agents": ([BINARY, "ls"], [HCOM, "list"]),
        "`send`, stored durably": (
            [BINARY, "send", NAMES[0], "message {}"],
            [HCOM, "send", f"@{NAMES[0]}", "--from", "operator", "--", "message {}"],
        ),
    }
    for work, pair in pairs.items():
        ours, theirs = milliseconds(peerage, *pair)
        yield work, f"{ours:.1f} ms; hcom {theirs:.1f} ms: {ours / theirs:.2f} of its time"


def widened(count):
    """The sample, with more agents that each hold a copy of one of its todos."""
    status = json.loads(SAMPLE.read_text())
    members = status["run_history"]["goals"][0]["coordination"]["registered_agents"]
    todos = status["attention_queue"]["items"][0]["agent_todos"]["items"]
    for number in range(len(members), count):
        members.append(f"agent-{number}")
        todos.append({**todos[0], "todo_id": f"todo_copy{number}", "claimed_by": members[-1]})
    return json.dumps(status)


def builder(peerage):
    for count in (13, 1000):
        (path := peerage.folder / "status.json").write_text(widened(count))
        ours, theirs = (
            component("packet", path),
            float(quietly(peerage, PYTHON, "-c", LOOPX_BUILDER, path)),
        )
        yield (
            f"snapshot text to packet text, {count:,} agents",
            f"{ours / 1000:.2f} ms; LoopX's builder {theirs / 1000:.1f} ms: {theirs / ours:.1f} times faster",
        )
