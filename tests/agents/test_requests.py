"""Real agents are asked, and ask: each request brings its own ending, once and whole."""

import json
import os
import re
import signal

import pytest

from support import until
from support.mock_model import POINTS
from support.peerage import PATIENCE
from support.rig import KINDS, Agent


def started(peerage, tmux, name, kind):
    return Agent(peerage, name, kind).start(tmux.open()).rests()


def requests_in(peerage):
    return [it for it in peerage("log")["messages"] if it.get("request")]


@pytest.mark.parametrize("kind", KINDS)
def test_ask_gives_the_text_of_its_own_turn_also_when_the_agent_was_busy(peerage, tmux, kind):
    agent = started(peerage, tmux, kind, kind)
    assert peerage.run("ask", kind, "POINTS").stdout == POINTS + "\n"

    agent.rests().send("SLOW\nSAY the earlier job")
    until(lambda: agent.model.received("the earlier job"), agent.screen)
    peerage.sees(kind, "working")
    asking = peerage.start("ask", kind, "SAY the later answer")
    until(lambda: len(requests_in(peerage)) == 2)
    agent.model.may_end.set()
    assert (asking.communicate(timeout=PATIENCE)[0], asking.returncode) == ("the later answer\n", 0)
    texts = [it["text"] for it in peerage("transcript", kind)["turns"]]
    assert [it.replace("step ", "") for it in texts] == [
        POINTS,
        "the earlier job",
        "the later answer",
    ]


@pytest.mark.parametrize(
    ("kinds", "arguments"),
    [
        (["claude", "codex", "pi", "opencode"], {}),
        (["pi", "claude", "codex", "pi"], {"timeout_seconds": 0}),
    ],
    ids=["the lead waits", "the lead goes on"],
)
def test_a_lead_learns_three_endings_through_a_kill_of_the_daemon(peerage, tmux, kinds, arguments):
    names = ["lead", "replier", "printer", "victim"]
    lead, replier, printer, victim = (
        started(peerage, tmux, *it) for it in zip(names, kinds, strict=True)
    )
    replier.model.habit, printer.model.habit, victim.model.habit = (
        "ANSWER ME",
        "SLOW POINTS",
        "SLOW",
    )
    question = {"target": "replier,printer,victim", "message": "Report.", **arguments}
    lead.send(f"CALL ask {json.dumps(question)}")

    def everything():
        return peerage.run("log").stdout + peerage.describe("lead")

    def endings():
        return [(it["state"], it["ending"]) for it in requests_in(peerage)]

    until(
        lambda: endings() == [("active", "answered"), ("active", None), ("active", None)],
        everything,
    )
    os.kill(peerage.daemon_pid(), signal.SIGKILL)
    printer.model.may_end.set()
    until(lambda: endings()[1][1], everything)
    os.kill(peerage.daemon_pid(), signal.SIGKILL)
    os.kill(peerage("explain", "victim")["pid"], signal.SIGKILL)

    def heard():
        """All that its model was given, as a prompt or as a tool's result."""
        given = "".join("".join(it["texts"]) + it["results"] for it in lead.model.turns)
        return re.sub(r"\\+n", "\n", given).replace("\\", "")

    def counts():
        patterns = ["Here is the answer.", re.escape(POINTS), '"ending":"exited"|ended as `exited`']
        return [len(re.findall(it, heard())) for it in patterns]

    until(lambda: all(counts()), lambda: heard() + everything())
    # Whatever else it was to be told comes before a later message.
    lead.tell("That is all.")
    assert counts() == [1, 1, 1]
    assert [it[1] for it in endings()] == ["answered", "finished", "exited"]
