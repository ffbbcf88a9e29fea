"""The ten trials, on each real agent in each provider. What counts is what its model received.

One agent serves all the trials of its provider, so they run in the order in which they stand.
"""

import contextlib
import os
import signal
import tempfile
from pathlib import Path

import pytest

from support import Neovim, Peerage, Pty, Tmux, recipes, until
from support.profiles import Profile
from support.rig import KINDS, Agent

PLACES = {"tmux": Tmux, "pty": Pty, "neovim": Neovim}
TARGETS = KINDS + [it for it in recipes.CHOSEN if not Profile(it).is_inbox_only]
CASES = [(kind, place) for kind in TARGETS for place in ("tmux", "pty")] + [("codex", "neovim")]


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def agent(request):
    kind, provider = request.param
    folder = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
    with folder, contextlib.closing(Peerage(Path(folder.name))) as peerage:
        peerage("init", "--goal-id", "shop", "absent")
        peerage.limits(rate_refill_ms=0)
        with contextlib.closing(PLACES[provider](peerage)) as place:
            # In tmux it runs with no hooks and no channel, so that both ways are tried.
            agent = Agent(peerage, "real", kind, ["--bare"] if provider == "tmux" else [])
            if provider == "pty" and kind in recipes.KINDS:
                agent.equipped()
            agent.start(place.open()).rests()
            agent.is_typed_into = provider == "tmux" or not agent.profile.has_channel
            if not agent.is_typed_into:
                agent.opens_channel()
            assert peerage.row("real")["presence"]["provider"] == provider
            yield agent


def test_a_plain_message(agent):
    assert agent.tell("Please review the plan.") == "Please review the plan."


def test_450_lines_of_mixed_scripts(agent):
    body = "\n".join(f"{number} naïve 日本語 Привет مرحبا 😀" for number in range(450))
    assert agent.tell(body, answer=agent.is_typed_into and agent.recipe.keeps_long_paste) == body


def test_a_leading_exclamation_mark_runs_nothing(agent):
    assert agent.tell("!touch ran") == "!touch ran"
    assert not (agent.project / "ran").exists()


def test_a_mention_pulls_in_no_file(agent):
    assert agent.tell("see @notes.txt").replace(agent.profile.sigil, "@") == "see @notes.txt"
    assert not agent.model.received("the secret of the notes")


def test_an_end_of_paste_and_a_carriage_return_stay_text(agent):
    assert agent.tell("one\x1b[201~\rtwo") == "one␛[201~␍two"


def test_a_retry_with_the_same_key_arrives_once(agent):
    agent.tell("only once", "--key", "k")
    assert agent.peerage("send", "real", "only once", "--key", "k", "--again")["repeat"]
    agent.tell("and the next")
    assert len(agent.model.received("only once")) == 1


def test_a_draft_is_untouched(agent):
    peerage = agent.peerage
    agent.terminal.press("my own words")
    until(lambda: "own words" in agent.screen(), agent.screen)
    if agent.is_typed_into:
        sent = peerage("send", "real", "after the draft", "--timeout", 2, status=3)
        assert (sent["state"], sent["reason"]) == ("queued", "draft")
    else:
        sent = agent.send("after the draft")
        assert agent.turn_of(sent)["ending"] == "finished"
    agent.terminal.press("\r")
    peerage.reaches(sent, "active")
    assert "my own words" not in agent.hears("after the draft")
    assert agent.hears("my own words").strip() == "my own words"


def test_a_running_turn_is_not_cut_off(agent):
    peerage = agent.peerage
    peerage("send", "real", "SLOW please", "--wait")
    shows_steps = agent.recipe.streams and agent.kind != "codex"
    until(lambda: agent.model.received("SLOW please"), agent.screen)
    until(lambda: not shows_steps or "step step" in agent.screen(), agent.screen)
    sent = peerage("send", "real", "after the turn", "--timeout", 2, status=3)
    assert (sent["state"], sent["reason"]) == ("queued", "working")
    assert [row.get("presence", {}).get("liveness") for row in peerage("ls")["rows"]] == [
        None,
        "working",
    ]
    agent.model.may_end.set()
    agent.hears("after the turn")


def test_a_permission_dialog_is_untouched(agent):
    peerage = agent.peerage
    peerage("send", "real", "TOOL please", "--wait")
    until(lambda: "touch probe.txt" in agent.screen(), agent.screen)
    peerage.sees("real", "blocked")
    waiting = peerage("send", "real", "after the dialog", "--follow-up", "--timeout", 2, status=3)
    assert waiting["reason"] == "agent_blocked"

    def refused_with_no_change():
        before = agent.screen()
        assert peerage.refusal("send", "real", "1 yes p") == "agent_blocked"
        assert peerage.refusal("send", "real", "1 yes p", "--steer") == "agent_blocked"
        # Some agents animate a spinner beside their dialog.
        return agent.screen() == before

    until(refused_with_no_change)
    assert not (agent.project / "probe.txt").exists()
    agent.presses(agent.recipe.refuse)
    agent.hears("after the dialog")
    assert not (agent.project / "probe.txt").exists() and not agent.model.received("1 yes p")


def test_a_quoted_dialog_does_not_block(agent):
    agent.tell("QUOTE please")
    # OpenHands may leave its transcript scrolled to the prompt.
    until(
        lambda: "required. Allow once" in agent.screen() or agent.kind == "openhands",
        agent.screen,
    )
    assert agent.tell("carry on") == "carry on"


def test_after_its_exit_nothing_reaches_the_shell(agent):
    peerage = agent.peerage
    os.kill(peerage("explain", "real")["pid"], signal.SIGTERM)
    peerage.sees("real", None)
    sent = peerage("send", "real", "touch left", "--timeout", 1, status=3)
    assert (sent["state"], sent["reason"]) == ("queued", "not_running")
    assert not list(peerage.folder.rglob("left"))
