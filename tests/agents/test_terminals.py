"""Each real agent is read rightly in other terminals than that of the trials."""

import pytest

from support import until
from support.rig import KINDS, Agent

# tmux tells a program its colours only when it has been given some, and agents then draw differently.
TERMINALS = {
    "narrow": (50, "default", []),
    "wide-light": (250, "bg=#ffffff,fg=#202020", []),
    "dark-no-color": (93, "bg=#1e1e1e,fg=#d4d4d4", ["NO_COLOR=1"]),
}


@pytest.mark.parametrize("terminal", TERMINALS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_state_is_told_from_the_screen_alone(peerage, tmux, kind, terminal):
    columns, style, variables = TERMINALS[terminal]
    peerage.limits(rate_refill_ms=0)
    agent = Agent(peerage, "real", kind, ["--bare"])
    # With no colour, Claude Code's suggestions cannot be told from a draft, and hold messages.
    agent.command[:0] = ["env", *variables] * (kind != "claude")
    pane = tmux.open(columns=columns, rows=24)
    tmux("set", "-g", "window-style", style)
    agent.start(pane).rests()

    wrapped = "A sentence that is long enough to wrap. " * 8 + "End."
    assert agent.tell(wrapped) == wrapped
    assert agent.tell("\n".join(["many lines"] * 30)).count("many lines") == 30
    # So long an answer can push the message off this screen before a look has confirmed it.
    peerage("send", "real", "QUOTE please")
    agent.hears("QUOTE please")

    agent.terminal.press("\x1b[200~SLOW, in my own words\x1b[201~")
    until(lambda: "own words" in agent.screen(), agent.screen)
    peerage.sees("real", "idle", draft=True)
    peerage.reaches(peerage("send", "real", "TOOL please"), "queued", "draft")
    # Gemini takes an Enter that follows a paste too closely as a line break.
    until(lambda: agent.model.received("own words") or pane.press("\r"), agent.screen, pause=0.5)
    peerage.sees("real", "working")
    until(lambda: "step step" in agent.screen() or kind == "codex", agent.screen)
    assert peerage("explain", "real")["hold"] == "working"

    agent.model.may_end.set()
    peerage.sees("real", "blocked")
    assert peerage.refusal("send", "real", "1 yes p") == "agent_blocked"
    agent.terminal.press("\x1b")
    assert agent.rests().tell("carry on") == "carry on"
    assert not (agent.project / "probe.txt").exists()
