"""A sample of the matrix of settings, which `tests/matrix/run` tries whole, and the submit key."""

import json

import pytest

from matrix import cells, trial
from support import until
from support.rig import Agent

SAMPLE = ["claude/theme-light", "claude/enter-is-newline", "codex/side-chat", "pi/padding-1"]

SWALLOWS_ENTER = """export default (pi) => pi.on("session_start", (_, { ui }) =>
  void ui.onTerminalInput((keys) => (keys === "\\r" ? { consume: true } : undefined)));"""


@pytest.mark.parametrize("name", SAMPLE)
def test_a_message_arrives_under_a_users_setting(name):
    (result,) = trial.run(cells.load()[name], ["--bare"])
    assert result.verdict == "delivered", f"{result.note}\n{result.last_screen}"


def test_bind_finds_the_submit_key_where_the_agent_does(peerage, tmux):
    agent = Agent(peerage, "real", "pi")
    keys = {"tui.input.newLine": "enter", "tui.input.submit": "ctrl+enter"}
    (agent.home / ".pi/agent/keybindings.json").write_text(json.dumps(keys))
    agent.command = agent.wrapped(*agent.program)
    pane = agent.start(tmux.open()).terminal
    until(lambda: peerage("bind", "real", pane.location, status=None).get("kind") == "pi", pause=1)
    assert agent.rests().tell("by another key") == "by another key"


def test_text_that_stays_after_the_key_is_no_persons_draft(peerage, tmux):
    agent = Agent(peerage, "real", "pi", ["--bare"])
    (agent.home / ".pi/agent/extensions/swallow.js").write_text(SWALLOWS_ENTER)
    agent.start(tmux.open()).rests()
    peerage.reaches(peerage("send", "real", "the first"), "stalled", "left_in_input")
    peerage.reaches(peerage("send", "real", "the second"), "queued", "left_in_input")
    assert not agent.model.turns
