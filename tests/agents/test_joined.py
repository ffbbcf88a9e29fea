"""A real agent in examples/xterm.mjs and a real agent in tmux are one team."""

import os
import signal
from pathlib import Path

from support import ROOT, until
from support.rig import Agent


def ask(asker, target, question):
    """A person has one agent ask the other, whose turn ends with the answer."""
    result = asker.result_of(f'ask {{"target": "{target.name}", "message": "{question}"}}')
    assert "Here is the answer." in result, result
    assert asker.name in target.hears(question)
    asker.rests()


def test_they_ask_each_other_and_killing_either_side_loses_nothing(peerage, tmux):
    inside, outside = Agent(peerage, "inside", "claude"), Agent(peerage, "outside", "pi")
    inside.command = inside.wrapped("node", ROOT / "examples/xterm.mjs", "inside", *inside.program)
    for agent in (inside, outside):
        agent.start(tmux.open())
    inside.rests(), outside.rests()
    rows = {row["agent_id"]: row for row in peerage("ls")["rows"]}
    assert (rows["inside"]["machine"], rows["inside"]["remote"]) == ("xterm-inside", True)
    assert rows["outside"]["machine"] and "remote" not in rows["outside"]

    outside.model.habit = "ANSWER ME"
    ask(inside, outside, "Is the API done?")
    outside.model.habit, inside.model.habit = "", "ANSWER ME"
    ask(outside, inside, "Is the manual done?")
    inside.model.habit = ""

    shell = tmux("display-message", "-p", "-t", inside.terminal.id, "#{pane_pid}").strip()
    os.kill(int(Path(f"/proc/{shell}/task/{shell}/children").read_text()), signal.SIGKILL)
    sent = inside.send("Sent while its host was dead.")
    os.kill(peerage.daemon_pid(), signal.SIGKILL)
    inside.start(tmux.open())
    inside.hears("Sent while its host was dead.")
    until(lambda: peerage("receipt", sent["message_id"])["state"] == "active")
