"""Real agents in a host on xterm.js have peerage's tools and hooks, with no daemon.

PEERAGE_EMBEDDED="pi:gemini opencode:pi" tries other pairs of an asker and a replier.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from support import ROOT
from support.rig import Agent

PAIRS = os.environ.get("PEERAGE_EMBEDDED", "claude:codex").split()


@pytest.mark.parametrize("pair", PAIRS)
def test_one_asks_another_with_the_tools_and_hooks_give_its_final_text(peerage, pair):
    lead, helper = (
        Agent(peerage, *it) for it in zip(["lead", "helper"], pair.split(":"), strict=True)
    )
    for agent in (lead, helper):
        if agent.kind == "gemini":
            agent.set_up()
    helper.model.habit = "ANSWER ME"
    agents = {
        it.name: {"command": it.program, "cwd": it.project, "environment": it.variables}
        for it in (lead, helper)
    }
    question = 'CALL ask {"target": "helper", "message": "Is it done?"}'
    order = {"folder": peerage.folder / "host", "agents": agents, "question": question}
    command = [
        "node",
        Path(__file__).with_name("embedded_host.mjs"),
        json.dumps(order, default=str),
    ]
    request = json.loads(subprocess.check_output(command, env=peerage.env))

    assert request == {"ending": "finished", "answer": "Mock reply."}
    (heard,) = helper.model.received("Is it done?")
    assert "lead" in heard
    assert any("Here is the answer." in turn["results"] for turn in lead.model.turns)
    assert peerage("log")["messages"] == []


def test_a_journal_gives_the_final_text_where_run_would_follow_one(peerage):
    agent = Agent(peerage, "docs", "gemini")
    command = agent.wrapped("node", ROOT / "examples/ask.mjs", "SAY it is fine", *agent.program)
    output = subprocess.check_output(command, env=peerage.env, text=True)
    assert output.endswith("answer: it is fine\nending: finished\n"), output
