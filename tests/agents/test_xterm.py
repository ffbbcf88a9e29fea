"""Real agents on the JavaScript library's adapter for xterm.js, with no daemon."""

import subprocess

import pytest

from support import ROOT
from support.rig import Agent


@pytest.mark.parametrize("kind", ["claude", "codex"])
def test_the_example_asks_a_real_agent(peerage, kind):
    agent = Agent(peerage, kind, kind)
    program = [*agent.program, *["--no-daemon"] * (kind == "codex")]
    command = agent.wrapped("node", ROOT / "examples/ask.mjs", "SAY the manual is fine", *program)
    output = subprocess.check_output(command, env=peerage.env, text=True, timeout=120)
    assert output.endswith("ending: finished\n"), output
    assert len(agent.model.received("SAY the manual is fine")) == 1
