"""`profile new` and `profile check`, on a program that has no profile."""

import json
import subprocess

import pytest

from support import BINARY, Fake, until
from support.peerage import PATIENCE

TWO_LINES = "\x1b[200~hello peerage\nsecond line\x1b[201~"


def unknown_agent(peerage, tmux, *flags):
    agent = Fake(peerage, "api", ghost="Ask me anything", turn="long")
    (peerage.home / "profiles/fake.toml").unlink()
    agent.terminal = tmux.open([BINARY, "run", "api", *flags, "--", *agent.program])
    agent.ready(bound=False).terminal.shows("ready")
    peerage.sees("api", "idle" if flags else "unknown")
    return agent


@pytest.fixture
def drafted(peerage, tmux):
    """A person has followed the guide. Gives its answer, and the agent."""
    agent = unknown_agent(peerage, tmux)
    pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)
    guide = peerage.start("--format", "json", "profile", "new", "api", "mine.toml", **pipes)
    scenes = [
        ("idle", lambda: None, "Ask me"),
        ("draft", lambda: agent.terminal.press("hello peerage"), "hello peerage"),
        ("pasted", lambda: agent.terminal.press(f"\x15{TWO_LINES}"), "second line"),
        ("working", lambda: agent.terminal.press("\r"), "working"),
        ("blocked", lambda: agent.set(shows="blocked"), "Allow"),
        ("rested", lambda: agent.set(shows="idle", ghost="", printed="> old words"), "old words"),
    ]
    for name, act, sign in scenes:
        act()
        agent.terminal.shows(sign)
        print(file=guide.stdin, flush=True)
        until((peerage.folder / f"mine.screens/{name}.json").exists)
    output, asked = guide.communicate(timeout=PATIENCE)
    assert guide.returncode == 0 and "6/6" in asked, output + asked
    return json.loads(output), agent


def test_the_drafted_profile_delivers_and_holds(peerage, tmux, drafted):
    answer, first = drafted
    assert [it["verdict"] for it in answer["screens"]] == ["right"] * 6
    assert "old words" not in (peerage.folder / "mine.toml").read_text()
    first.order(exit=True)
    peerage.sees("api", None)
    assert peerage("profile", "check", "mine.toml", "--install")["installed"]

    agent = unknown_agent(peerage, tmux, "--kind", "mine")
    peerage.reaches(peerage("send", "api", "the first"), "active")
    peerage.reaches(peerage("send", "api", "the second"), "queued", "working")
    agent.set(shows="blocked")
    peerage.sees("api", "blocked")
    assert agent.bodies() == ["the first"] and not agent.events("approved")


def test_a_profile_that_would_type_into_a_turn_is_not_installed(peerage, drafted):
    file = peerage.folder / "mine.toml"
    file.write_text(file.read_text().partition("[[cue]]")[0])
    answer = peerage("profile", "check", "mine.toml", "--install", status=1)
    verdicts = {it["screen"]: it["verdict"] for it in answer["screens"]}
    assert (verdicts["working"], verdicts["blocked"], verdicts["idle"]) == (
        "unsafe",
        "held",
        "right",
    )
    assert not (peerage.home / "profiles/mine.toml").exists()


def test_wrong_use_says_what_to_do(peerage, tmux):
    assert peerage.refusal("profile", "new", "api", "mine.toml") == "not_running"
    unknown_agent(peerage, tmux)
    assert "KIND.toml" in peerage("profile", "new", "api", "My Agent", status=2)["reason"]
    assert "ended" in peerage("profile", "new", "api", "mine.toml", status=2)["reason"]
    skipping = "\n\ns\ns\ns\ns\n"
    assert (
        peerage.refusal("profile", "new", "api", "mine.toml", input=skipping) == "draft_not_found"
    )
    (peerage.folder / "other.toml").write_text("version = 1\nkind = 'other'\ninput.prompt = '>'")
    assert "profile new" in peerage("profile", "check", "other.toml", status=1)["reason"]
