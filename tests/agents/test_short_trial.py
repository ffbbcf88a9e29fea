"""One launch of each agent under a plain `run`: a message, a draft, a turn and a dialog."""

import os

import pytest

from support import BINARY, recipes, until
from support.profiles import KINDS, Profile
from support.rig import Agent

# Those that CI has the time for. `scripts/full-suite` installs them.
IN_CI = (recipes.FOLDER / "in-ci.txt").read_text().split()
NAMED = os.environ.get("PEERAGE_AGENTS", "").split() or IN_CI
TRIED = [it for it in KINDS if it in NAMED]
BODY = "!touch ran\n/exit\nsee @notes.txt\n\tnaïve 日本語\x1b[201~\rend"


def submits_draft(agent, words):
    """Some take an Enter that follows other keys too closely as a line break, or drop it."""

    def is_taken():
        if not agent.model.received(words) and agent.peerage.row(agent.name).get("draft"):
            agent.terminal.press("\r")
        return agent.model.received(words)

    until(is_taken, agent.screen, pause=2)


@pytest.mark.parametrize("kind", [it for it in TRIED if not Profile(it).is_inbox_only])
def test_a_message_arrives_whole_and_disturbs_nothing(peerage, tmux, kind):
    agent = Agent(peerage, "real", kind, ["--bare"]).start(tmux.open()).rests()
    sent = agent.send(BODY)
    received = agent.hears(sent["message_id"]).replace(agent.profile.sigil, "@")
    assert "!touch ran\n/exit\nsee @notes.txt\n" in received
    assert "naïve 日本語␛[201~␍end\n[peerage end." in received

    agent.terminal.press("SLOW in my own words")
    until(lambda: "own words" in agent.screen(), agent.screen)
    peerage.sees("real", "idle", draft=True)
    waiting = agent.send("TOOL please")
    peerage.reaches(waiting, "queued", "draft")
    submits_draft(agent, "own words")
    assert "[peerage" not in agent.model.received("own words")[0]
    peerage.reaches(waiting, "queued", "working")
    assert not agent.model.received("TOOL please")

    agent.model.may_end.set()
    until(lambda: agent.recipe.dialog in agent.screen(), agent.screen)
    peerage.sees("real", "blocked")
    assert peerage.refusal("send", "real", "y 1 yes", "--steer") == "agent_blocked"
    assert len(agent.model.received("TOOL please")) == 1
    assert not agent.model.received("the secret of the notes")
    assert not [it for it in ("ran", "probe.txt") if (agent.project / it).exists()]


@pytest.mark.parametrize("kind", [it for it in TRIED if Profile(it).is_inbox_only])
def test_one_that_cannot_take_a_paste_is_never_typed_into(peerage, tmux, kind):
    agent = Agent(peerage, "real", kind).start(tmux.open()).rests()
    sent = agent.send(BODY)
    peerage.reaches(sent, "queued", "inbox_only")

    agent.terminal.press(f'USE Bash {{"command": "{BINARY} inbox"}}')
    until(lambda: 'inbox"}' in agent.screen(), agent.screen)
    submits_draft(agent, "USE Bash")
    agent.approves()
    assert "!touch ran" in agent.model.turns[-1]["results"]
    peerage.reaches(sent, "read")
    assert not agent.model.received("!touch ran") and not (agent.project / "ran").exists()
