"""What each real agent tells of its turns, and how it takes a message, under a plain `run`.

One agent serves all the trials of its kind, so they run in the order in which they stand.
"""

import contextlib
import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

from support import Peerage, Tmux, until
from support.mock_model import QUOTE
from support.rig import HAVE_A_CHANNEL, KINDS, Agent

DRAFT = "my own words"


@pytest.fixture(scope="module", params=KINDS)
def agent(request):
    folder = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
    with folder, contextlib.closing(Peerage(Path(folder.name))) as peerage:
        peerage("init", "--goal-id", "shop", "absent")
        peerage.limits(rate_refill_ms=0)
        with contextlib.closing(Tmux(peerage)) as tmux:
            agent = Agent(peerage, "real", request.param).start(tmux.open()).rests()
            yield agent.opens_channel() if agent.kind in HAVE_A_CHANNEL else agent


def test_a_first_turn_has_its_prompt_and_final_text(agent):
    if agent.kind in HAVE_A_CHANNEL:
        agent.terminal.press(DRAFT)
        agent.terminal.shows(DRAFT)
    sent = agent.send("QUOTE please, <b> & @notes.txt")
    turn = agent.turn_of(sent)
    assert (turn["ending"], turn["text"]) == ("finished", QUOTE)
    assert len(agent.model.received(sent["message_id"])) == 1
    assert not agent.model.received("the secret of the notes")
    if agent.kind in HAVE_A_CHANNEL:
        assert agent.model.received("QUOTE please, <b> & ")
        assert DRAFT in agent.terminal.screen() and not agent.model.received(DRAFT)
        agent.terminal.press("\x15")


def test_a_message_that_waited_has_a_turn_of_its_own_though_the_daemon_was_killed(agent):
    first, second = agent.send("SLOW please"), agent.send("the next")
    agent.peerage.reaches(first, "active")
    agent.peerage.reaches(second, "queued", "working")
    os.kill(agent.peerage.daemon_pid(), signal.SIGKILL)
    agent.model.may_end.set()
    assert re.fullmatch(r"(step )*Mock reply\.", agent.turn_of(first)["text"])
    assert agent.turn_of(second)["text"] == "Mock reply."
    agent.model.may_end.clear()


def test_a_failure_is_told_with_its_error(agent):
    turn = agent.turn_of(agent.send("BREAK please"))
    assert turn["ending"] == "failed" and "Mock failure." in turn["text"]


def test_a_dialog_that_is_answered_leaves_the_text_after_it(agent):
    sent = agent.send("TOOL please")
    agent.terminal.shows("touch probe.txt")
    agent.approves()
    turn = agent.turn_of(sent)
    assert (turn["ending"], turn["text"]) == ("finished", "Mock reply.")


def test_escape_is_an_interruption(agent):
    sent = agent.send("SLOW again")
    until(lambda: agent.model.received(sent["message_id"]), agent.screen)
    agent.peerage.sees("real", "working")
    agent.terminal.press("\x1b")
    if agent.kind == "opencode":
        agent.terminal.shows("again to interrupt")
        agent.terminal.press("\x1b")
    assert agent.turn_of(sent)["ending"] == "interrupted"
