"""Each real agent is read rightly at widths that no capture has."""

import os

import pytest

from support import until
from support.rig import KINDS, Agent

WIDTHS = [int(it) for it in os.environ.get("PEERAGE_TEST_WIDTHS", "50 250").split()]


@pytest.mark.parametrize("columns", WIDTHS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_state_is_told_from_the_screen_alone(peerage, tmux, kind, columns):
    peerage.limits(rate_refill_ms=0)
    agent = Agent(peerage, "real", kind, ["--bare"])
    agent.command += ["--no-daemon"] * (kind == "codex")
    agent.start(tmux.open(columns=columns, rows=24)).rests()

    wrapped = "A sentence that is long enough to wrap. " * 8 + "End."
    assert agent.tell(wrapped) == wrapped
    assert agent.tell("\n".join(["many lines"] * 30)).count("many lines") == 30
    agent.tell("QUOTE please")

    agent.terminal.press("SLOW, in my own words")
    until(lambda: "own words" in agent.screen(), agent.screen)
    peerage.sees("real", "idle", draft=True)
    peerage.reaches(peerage("send", "real", "TOOL please"), "queued", "draft")
    agent.terminal.press("\r")
    until(lambda: agent.model.received("own words"), agent.screen)
    peerage.sees("real", "working")
    until(lambda: "step step" in agent.screen() or kind == "codex", agent.screen)
    assert peerage("explain", "real")["hold"] == "working"

    agent.model.may_end.set()
    peerage.sees("real", "blocked")
    assert peerage.refusal("send", "real", "1 yes p") == "agent_blocked"
    agent.terminal.press("\x1b")
    assert agent.rests().tell("carry on") == "carry on"
    assert not (agent.project / "probe.txt").exists()
