"""The tools, reports and resuming of the agents in tests/agents/kinds, as their profiles promise.

Two of one kind share a home and serve all its trials, which run in the order in which they stand.
CI has no time for these: `tests/agents/run` runs them.
"""

import contextlib
import json
import tempfile
from pathlib import Path

import pytest

from support import Peerage, Tmux, recipes, until
from support.mock_model import POINTS
from support.profiles import Profile
from support.rig import Agent

TYPED = [it for it in recipes.CHOSEN if not Profile(it).is_inbox_only]


def pytest_generate_tests(metafunc):
    """A trial is for the agents whose profile has what its `needs` mark names."""
    needs = next(metafunc.definition.iter_markers("needs"), None)
    kinds = [it for it in TYPED if not needs or getattr(Profile(it), needs.args[0])]
    # Escape waits for a reply that is not streamed.
    if "interruption" in metafunc.function.__name__:
        kinds = [it for it in kinds if recipes.load(it).streams]
    metafunc.parametrize("pair", kinds, indirect=True, scope="module")


@pytest.fixture(scope="module")
def pair(request):
    folder = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
    with folder, contextlib.closing(Peerage(Path(folder.name))) as peerage:
        peerage("init", "--goal-id", "shop", "absent")
        with contextlib.closing(Tmux(peerage)) as tmux:
            first = Agent(peerage, "first", request.param).equipped().start(tmux.open()).rests()
            second = Agent(peerage, "second", request.param, beside=first)
            yield first, second.start(tmux.open()).rests()


def sends(agent, text):
    """Has its model send this to `absent`: by its tool or, with none, by a command."""
    peerage = agent.peerage
    call = json.dumps({"target": "absent", "message": text})
    agent.send(f"CALL send {call}" if agent.profile.tools else f"TOOL peerage send absent {text}")

    def logged():
        sent = [it for it in peerage("log")["messages"] if it["body"] == text]
        liveness = peerage.row(agent.name)["liveness"]
        if agent.recipe.asks_for_tools and liveness == "blocked":
            agent.terminal.press(agent.recipe.approve)
        return liveness == "idle" and sent

    (message,) = until(logged, agent.screen, pause=0.5)
    return message


def test_two_side_by_side_are_told_apart(pair):
    for agent in reversed(pair):
        assert agent.tell("good morning") == "good morning"
        message = sends(agent, f"from-{agent.name}")
        assert (message["from"], message["by_operator"]) == (agent.name, False)


def test_a_request_ends_with_its_own_text_if_that_is_reported(pair):
    agent = pair[1].rests()
    # With no hook, so long and quick an answer could scroll the request away between two looks.
    question = "POINTS" if agent.profile.final_text else "Is it done?"
    done = agent.peerage.run("ask", agent.name, question)
    assert done.returncode == 0, done.stderr
    assert done.stdout.strip() == (POINTS if agent.profile.final_text else "")
    assert agent.model.received(question)
    assert question not in str(agent.peerage("transcript", pair[0].name, "--turns", 100))


@pytest.mark.needs("final_text")
def test_a_dialog_that_is_answered_leaves_the_text_after_it(pair):
    agent = pair[1].rests()
    sent = agent.send("TOOL please")
    agent.terminal.shows(agent.recipe.dialog)
    agent.approves()
    turn = agent.turn_of(sent)
    assert (turn["ending"], turn["text"]) == ("finished", "Mock reply.")


@pytest.mark.needs("reports_failures")
def test_a_failure_is_told_with_its_error(pair):
    agent = pair[1].rests()
    turn = agent.turn_of(agent.send("BREAK please"))
    assert turn["ending"] == "failed" and "Mock failure." in turn["text"]


@pytest.mark.needs("reports_prompts")
def test_an_interruption_is_no_finish(pair):
    agent = pair[0].rests()
    sent = agent.send("SLOW please")
    until(lambda: agent.model.received(sent["message_id"]), agent.screen)
    agent.peerage.sees(agent.name, "working")
    agent.presses(agent.recipe.interrupt)
    # Where no hook tells of it, only looks do.
    agent.peerage.sees(agent.name, "idle")
    assert agent.turn_of(sent)["ending"] == "interrupted"
