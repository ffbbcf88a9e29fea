"""Real agents use peerage's tools, each under its own name."""

import json

import pytest

from support import until
from support.rig import KINDS, Agent


def asks(sender, target):
    """The sender's model asks through MCP, and the target's model answers through MCP."""
    question = json.dumps({"target": target.name, "message": "ANSWER ME soon"})
    sender.peerage("send", sender.name, f"CALL send {question}", "--wait")

    def both():
        return sender.peerage.describe(sender.name) + sender.peerage.describe(target.name)

    log = until(lambda: sender.peerage("log")["messages"][2:], both) and sender.peerage("log")
    _, asked, answered = log["messages"]
    assert [(it["from"], it["to"], it["by_operator"]) for it in (asked, answered)] == [
        (sender.name, target.name, False),
        (target.name, sender.name, False),
    ]
    assert f"from peer {sender.name}:" in target.hears(f"[peerage message {asked['message_id']}")
    answer = sender.hears(f"[peerage message {answered['message_id']}")
    assert f"from peer {target.name}:" in answer and "Here is the answer." in answer


@pytest.mark.parametrize(
    "kinds", list(zip(KINDS, KINDS[1:] + KINDS[:1], strict=True)), ids="-".join
)
def test_each_asks_another_and_gets_its_reply(peerage, tmux, kinds):
    pair = [Agent(peerage, kind, kind) for kind in kinds]
    for agent in pair:
        (agent.set_up() if agent.kind == "gemini" else agent).start(tmux.open()).rests()
    asks(*pair)


def test_two_codexes_side_by_side_are_told_apart(peerage, tmux):
    first = Agent(peerage, "first", "codex").start(tmux.open()).rests()
    second = Agent(peerage, "second", "codex", beside=first).start(tmux.open()).rests()
    asks(second, first)


@pytest.mark.parametrize("kind", KINDS)
def test_setup_alone_gives_tools_and_hooks(peerage, tmux, kind):
    agent = Agent(peerage, kind, kind, ["--bare"]).set_up()
    agent.command += ["--dangerously-bypass-hook-trust"] * (kind == "codex")
    agent.start(tmux.open()).rests().tell("CALL list_agents {}")
    until(
        lambda: any(
            f'"you":"{kind}"' in it["results"].replace("\\", "") for it in agent.model.turns
        ),
        agent.screen,
    )
    agent.rests()
    peerage("send", kind, "SLOW please")
    until(lambda: peerage.row(kind)["presence"]["basis"] == "hook", agent.screen)
    agent.model.may_end.set()


def test_a_codex_on_its_shared_process_gets_a_gap_with_the_remedy(peerage, tmux):
    agent = Agent(peerage, "shared", "codex", ["--bare"], shared=True).set_up()
    (agent.home / ".codex/hooks.json").unlink()
    try:
        agent.start(tmux.open()).rests().tell('CALL send {"target": "api", "message": "hello"}')
        until(lambda: any("--no-daemon" in it["results"] for it in agent.model.turns), agent.screen)
        assert peerage("inbox", "api")["messages"] == []
    finally:
        agent.invoke("app-server", "daemon", "stop")
