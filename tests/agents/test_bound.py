"""Each real agent takes a paste that tmux writes line by line, as it does after `bind`."""

import pytest

from support import until
from support.rig import KINDS, Agent


@pytest.mark.parametrize("kind", KINDS)
def test_a_long_message_is_one_prompt(peerage, tmux, kind):
    agent = Agent(peerage, "real", kind)
    agent.command = agent.wrapped(*agent.program, *["--no-daemon"] * (kind == "codex"))
    pane = agent.start(tmux.open()).terminal
    until(lambda: peerage("bind", "real", pane.location, status=None).get("kind") == kind, pause=1)
    body = "\n".join(f"{number} naïve 日本語 😀" for number in range(120))
    assert agent.rests().tell(body) == body
