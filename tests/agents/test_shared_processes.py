"""A session that comes to run under a shared process never calls under another's name."""

import json

from support import until
from support.rig import Agent

LEFT, ESCAPE = "\x1b[D", "\x1b"
SEND = "send " + json.dumps({"target": "api", "message": "hello"})


def senders(peerage):
    return [it["from"] for it in peerage("inbox", "api")["messages"]]


def test_left_left_escape_leaves_two_claude_codes_themselves(peerage, tmux):
    first = Agent(peerage, "first", "claude")
    second = Agent(peerage, "second", "claude", beside=first)
    for agent in (first, second):
        agent.start(tmux.open()).rests().tell(f"good morning, {agent.name}")
        for key in (LEFT, LEFT, ESCAPE):
            agent.terminal.press(key)
            # A message waits out a person's key, so each key has had its effect before the next.
            agent.tell(f"after the key {len(agent.model.turns)}")
    second.result_of(SEND)
    assert senders(peerage) == ["second"]
    assert not (first.home / ".claude/daemon.log").exists()


def open_agent_view(agent):
    def is_open():
        agent.terminal.press(LEFT)
        return "describe a task" in agent.terminal.screen()

    until(is_open, agent.terminal.screen, pause=0.5)


def test_behind_claude_codes_agent_view_calls_are_refused_and_messages_wait(peerage, tmux):
    first = Agent(peerage, "first", "claude", ["--bare"], shared=True).set_up()
    second = Agent(peerage, "second", "claude", beside=first, shared=True)
    second.command = second.wrapped(*second.program)
    try:
        # The daemon that the first starts is a descendant of its `run`.
        first.start(tmux.open()).rests().tell("good morning")
        open_agent_view(first)
        second.start(tmux.open()).terminal.shows("for shortcuts")
        peerage("bind", "second", second.terminal.location)
        second.rests().tell("good evening")
        open_agent_view(second)
        waiting = peerage("send", "second", "for the old conversation", "--follow-up", status=None)
        peerage.reaches(waiting, "queued")

        second.enter("another task")
        second.terminal.press("\r")
        second.terminal.shows("❯ another task")
        assert "peerage run NAME -- claude --resume" in second.result_of(SEND)
        assert senders(peerage) == []
        peerage.reaches(waiting, "queued", "shared_session")
        assert not second.model.received("for the old conversation")
    finally:
        tmux.close()
        first.invoke("daemon", "stop", "--any")


def test_a_session_attached_to_another_agents_opencode_is_refused(peerage, tmux):
    server = Agent(peerage, "server", "opencode").set_up()
    server.command += ["serve", "--port", "4096"]
    server.start(tmux.open()).terminal.shows("listening on")
    attached = Agent(peerage, "attached", "opencode", beside=server)
    attached.command += ["attach", "http://127.0.0.1:4096"]
    assert "This OpenCode is a server" in attached.start(tmux.open()).rests().result_of(SEND)
    assert senders(peerage) == []
