"""An upgrade under running agents.

The older build is a copy of this one that differs by a byte. `scripts/test-upgrade` runs the same
tests with the first release's own binary, which PEERAGE_OLD_BIN then names.
"""

import json
import os
import select
import shutil
import signal
import socket

import pytest

from support import BINARY, Fake, until

FIRST_RELEASE = "0.1.0+f1e483fb"


@pytest.fixture
def old(bare):
    program = bare.folder / "old/peerage"
    program.parent.mkdir()
    shutil.copy(os.environ.get("PEERAGE_OLD_BIN", BINARY), program)
    with open(program, "ab") as file:
        file.write(b"\0")
    os.utime(program, (1, 1))
    return program


@pytest.fixture
def peerage(bare, old):
    bare("init", "--goal-id", "shop", "api", "docs", "tests", executable=old)
    bare.binary = old
    return bare


@pytest.fixture(params=["in place", "side by side"])
def upgrade(request, peerage, old):
    def install():
        peerage.binary = BINARY
        if request.param == "in place":
            shutil.copy(BINARY, old.with_name("new")).replace(old)
            peerage.binary = old

    return install


def daemon_program(peerage):
    return os.stat(f"/proc/{peerage.daemon_pid()}/exe").st_ino


class Helper:
    """A long-lived command of the old build, as a child of an agent."""

    def __init__(self, agent, words):
        pipes = [agent.folder / f"{words[0]}-{end}" for end in ("in", "out")]
        for pipe in pipes:
            os.mkfifo(pipe)
        self.input, self.output = (os.open(pipe, os.O_RDWR) for pipe in pipes)
        start = f'"$0" {" ".join(words)} <"$1" >"$2" & shift 2; exec "$@"'
        at = agent.command.index("--") + 1
        agent.command[at:at] = ["sh", "-c", start, agent.command[0], *map(str, pipes)]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.input)
        os.close(self.output)

    def say(self, message):
        os.write(self.input, json.dumps(message).encode() + b"\n")

    def hear(self):
        assert select.select([self.output], [], [], 60)[0]
        return json.loads(os.read(self.output, 1 << 16))

    def ask(self, method, **params):
        self.say({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        return self.hear()["result"]

    def tool(self, name, **arguments):
        result = self.ask("tools/call", name=name, arguments=arguments)
        assert not result["isError"], result
        return json.loads(result["content"][0]["text"])


def old_agent(peerage, old, name, **settings):
    agent = Fake(peerage, name, **settings)
    agent.command[0] = str(old)
    return agent


def test_waiting_messages_go_out_and_tools_and_hooks_go_on(peerage, old, upgrade, place):
    api = old_agent(peerage, old, "api", shows="working")
    with Helper(api, ["mcp"]) as mcp:
        api.start(place)
        hello = {"name": "test", "version": "1"}
        mcp.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=hello)
        mcp.say({"jsonrpc": "2.0", "method": "notifications/initialized"})
        assert mcp.tool("list_agents")["you"] == "api"
        waiting = peerage("send", "api", "from before")

        upgrade()
        peerage("ls")
        assert daemon_program(peerage) == peerage.binary.stat().st_ino
        api.set(shows="idle")
        peerage.reaches(waiting, "active")
        assert api.bodies() == ["from before"]

        pid = peerage.daemon_pid()
        assert mcp.tool("send", target="docs", message="from the old tools")["from"] == "api"
        assert mcp.tool("inbox")["messages"] == []
        api.shell(f"{old} hook gate_opened </dev/null")
        assert peerage.row("api")["liveness"] == "blocked"
        assert peerage.daemon_pid() == pid


def test_an_old_run_restarts_a_daemon_that_crashes(peerage, old, upgrade, pty):
    api = old_agent(peerage, old, "api", shows="working").start(pty)
    upgrade()
    peerage("send", "api", "held")
    pid = peerage.daemon_pid()
    until(lambda: "attends" in (peerage.home / "daemon.log").read_text().rsplit("started")[-1])
    os.kill(pid, signal.SIGKILL)
    api.set(shows="idle")
    until(lambda: api.bodies() == ["held"])


def test_an_old_input_channel_finds_the_new_daemon(peerage, old, upgrade, pty):
    api = old_agent(peerage, old, "api")
    with Helper(api, ["hook", "channel"]) as channel:
        api.start(pty)
        upgrade()
        peerage("ls")
        until(
            lambda: (
                "input channel" in (peerage.home / "daemon.log").read_text().rsplit("started")[-1]
            )
        )
        sent = peerage("send", "api", "by the channel")
        assert "by the channel" in channel.hear()["text"]
        channel.say(True)
        until(lambda: peerage("receipt", sent["message_id"])["state"] != "queued")
        assert api.received() == ""


def test_an_agent_can_use_the_new_command_before_the_operator_does(peerage, old, upgrade, pty):
    api = old_agent(peerage, old, "api", shows="working").start(pty)
    peerage("send", "api", "for the inbox")
    upgrade()
    read = json.loads(api.shell(f"{peerage.binary} --format json inbox"))
    assert [it["body"] for it in read["messages"]] == ["for the inbox"]


def test_two_builds_do_not_take_turns(peerage, old):
    before = peerage.daemon_pid()
    pids = set()
    for program in [BINARY, old] * 3:
        peerage("ls", executable=program)
        pids.add(peerage.daemon_pid())
    assert len(pids) == 1 and before not in pids


def test_the_first_releases_words_are_understood(bare):
    bare("init", "--goal-id", "shop", "api")

    def ask(errand):
        with socket.socket(socket.AF_UNIX) as line, line.makefile() as answers:
            line.connect(str(bare.home / "run/daemon.sock"))
            assert json.loads(answers.readline())["release"] == FIRST_RELEASE
            viewpoint = {"acting_as": None, "goal": None, "folder": "/", "agents_only": False}
            line.sendall(json.dumps({"viewpoint": viewpoint, "errand": errand}).encode() + b"\n")
            return json.loads(answers.readline())["answer"]

    letter = {"body": "hello", "key": None, "again": False}
    sent = ask({"call": {"send": {"target": "api", "letter": letter, "mode": "auto"}}})
    assert sent["Ok"]["receipt"]["state"] == "queued"
    assert ask("standing")["Ok"]["goals"] == ["shop"]
    assert ask({"guess_kinds": [["pi"]]}) == {"Ok": ["pi"]}
    assert ask("open_channel")["Err"]["code"] == "not_bound"
    assert ask("attend") == ask("stop") == {"Ok": None}
