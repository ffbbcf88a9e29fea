"""The real command, run by agents of a host on each library, reaches that host and no daemon."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from served import HOSTS, Host

from support import ROOT, Peerage, until
from support.mcp import Client
from support.peerage import BINARY

UNPROVEN = "audience_not_authorized"


@pytest.fixture(scope="module", params=HOSTS)
def host(request):
    """With a daemon beside it, which has a goal of the same name."""
    if request.param == "rust":
        subprocess.run(["cargo", "build", "--workspace", "--locked"], cwd=ROOT, check=True)
    with (
        tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True) as folder,
        contextlib.closing(Peerage(Path(folder))) as peerage,
        contextlib.closing(Host(request.param, peerage)) as host,
    ):
        assert host.opening == "ready"
        peerage("init", "--goal-id", "shop", "api")
        yield host


def exchange(host, request):
    """The greeting and the answer, for a caller that is no agent."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(host.folder / "run/daemon.sock"))
        with contextlib.suppress(BrokenPipeError, ConnectionResetError):
            connection.sendall(request + b"\n")
        with connection.makefile() as lines:
            return json.loads(lines.readline()), json.loads(lines.readline())["answer"]


def received(agent):
    def find():
        return [it for it in agent("log")["messages"] if it["to"] == agent.name]

    return until(find)[0]


def test_agents_list_ask_and_reply_with_the_commands(host):
    asker, target = host.agent(), host.agent()
    assert asker("ls")["registered_agent_count"] == 40
    asker.begin(f"ask {target.name} 'Is it ✓?'")
    message = until(lambda: (it := received(target))["state"] in ("submitted", "active") and it)
    assert (message["from"], message["body"]) == (asker.name, "Is it ✓?")
    assert target(f"reply {message['message_id']} 'It is ✓.'")["ok"]
    request = asker.read()
    assert (request["ending"], request["answer"]) == ("answered", "It is ✓.")
    assert asker(f"observe {target.name}")["liveness"] == "working"
    later = asker(f"send {target.name} Later.")
    assert asker(f"messages cancel {later['message_id']}")["ok"]
    assert asker(f"receipt {later['message_id']}")["state"] == "cleared"
    assert message["message_id"] in json.dumps(asker("events"))
    assert asker("send nobody hello")["error_code"] == UNPROVEN
    assert host.peerage("log")["messages"] == []


def test_the_tools_read_an_inbox_and_reply(host):
    tools, name = Client(host.peerage, PEERAGE_HOME=str(host.folder)), next(host.names)
    try:
        sender = host.agent()
        assert host(agent=name, bind=tools.server.pid) == "bound"
        sender(f"send {name} 'Get to work.'")
        until(lambda: sender(f"observe {name}")["liveness"] == "working")
        sent = sender(f"send {name} 'Read me.'")
        assert "Read me." in json.dumps(tools("inbox"))
        # It is read only after the result has been written.
        until(lambda: sender(f"receipt {sent['message_id']}")["state"] == "read")
        tools("reply", message_id=sent["message_id"], message="Read.")
        assert (received(sender)["from"], received(sender)["body"]) == (name, "Read.")
    finally:
        tools.server.kill()
        tools.server.wait()


def test_a_plugin_takes_a_request_on_its_channel_and_its_turn_gives_the_answer(host):
    plugin = host.agent("sh", "-c", f"{BINARY} hook link; exit")
    plugin.write({"report": "conversation_opened", "conversation": "main"})
    plugin.write({"channel": True})
    log = host.folder / "daemon.log"
    until(lambda: log.exists() and f"/{plugin.name} opens an input channel" in log.read_text())
    host.write({"agent": plugin.name, "ask": "How many?"})
    prompt = plugin.read()
    assert "How many?" in prompt["text"]
    plugin.write({"id": prompt["id"], "outcome": "taken"})
    plugin.write({"report": "turn_started", "prompt": prompt["text"]})
    plugin.write({"report": "finished", "text": "Seven."})
    assert host.read() == ["finished", "Seven."]


def test_a_launch_has_what_run_adds(host):
    program = host.peerage.folder / "claude"
    program.write_text("#!/bin/sh\n")
    program.chmod(0o755)
    launch = host(agent="agent0", launch=[str(program), "--model", "m"])
    assert launch["kind"] == "claude"
    words = launch["command"][launch["command"].index("--") + 1 :]
    assert words[0] == str(program) and {"--model", "m"} < set(words)
    written = [it for path in map(Path, launch["files"]) for it in [path, *path.rglob("*")]]
    everything = " ".join(words + [it.read_text() for it in written if it.is_file()])
    assert '"mcp"' in everything and "hook Stop --kind claude" in everything
    wanted = {"PEERAGE_AGENT": "shop/agent0", "PEERAGE_HOME": str(host.folder), "GIVEN": "yes"}
    assert wanted.items() <= launch["environment"].items()
    assert host(agent="agent0", launch=["no-such-agent"])["code"] == "command_not_found"
    assert host(agent="agent0", bind=2**22 + 1)["code"] == "not_running"


def test_an_agent_with_no_variables_is_still_itself_and_never_the_operator(host):
    agent = host.agent()
    assert agent("send operator hello", prefix="env -i")["from"] == agent.name
    for command in ["messages pause", "register extra", "daemon stop", "daemon serve"]:
        assert agent(command)["error_code"] == "operator_only"
    assert agent("send agent39 hello --from agent38")["error_code"] == "operator_only"
    at_daemon = f"env -i PEERAGE_HOME={host.peerage.home}"
    assert agent("messages pause", prefix=at_daemon)["error_code"] == UNPROVEN


def test_variables_prove_nothing_and_nobody_is_the_operator_at_the_socket(host):
    agent = host.agent()
    for claim in [{}, {"PEERAGE_AGENT": f"shop/{agent.name}"}]:
        env = host.peerage.env | {"PEERAGE_HOME": str(host.folder)} | claim
        assert host.peerage.refusal("send", agent.name, "hello", env=env) == UNPROVEN
        assert host.peerage.refusal("messages", "pause", env=env) == UNPROVEN


def test_bad_requests_get_clear_errors(host):
    greeting, answer = exchange(host, b'{"errand": "dance"}')
    assert (greeting["release"], answer["Err"]["code"]) == ("0.1.0+f1e483fb", "request_invalid")
    assert exchange(host, b" " * (4 << 20))[1]["Err"]["code"] == "request_too_large"
    assert exchange(host, b'{"errand": "stop"}')[1]["Err"]["code"] == "operator_only"


def test_a_caller_that_goes_no_longer_waits(host):
    first, second = host.agent(), host.agent()
    ping = first(f"ask {second.name} ping --timeout 0")["message_id"]
    pong = second(f"ask {first.name} pong --timeout 0")["message_id"]
    # It is the one to be refused if it comes during a try of the other's, and then comes again.
    waiting = f"while :; do {BINARY} collect {ping}; done"
    first.write(f"setsid sh -c '{waiting}' </dev/null >/dev/null 2>&1 & echo $!")
    waiter = first.read()

    def is_waited_for():
        return second(f"collect {pong} --timeout 0.05").get("error_code") == "circular_wait"

    try:
        until(is_waited_for)
    finally:
        os.killpg(waiter, signal.SIGKILL)
    until(lambda: not is_waited_for())


def test_a_gateway_that_is_killed_is_replaced(host):
    agent = host.agent()
    assert agent("ls")["ok"]
    (first,) = until(host.gateways)
    os.kill(first, signal.SIGKILL)
    until(lambda: set(host.gateways() or []) - {first})
    assert until(lambda: agent(f"observe {agent.name}").get("liveness") == "idle")


def test_a_killed_host_loses_nothing_and_its_orphans_are_unproven(host):
    agent, doomed, away = host.agent(), host.agent(), next(host.names)
    sent = agent(f"send {away} 'Kept.'")
    gate = host.peerage.folder / "gate"
    os.mkfifo(gate)
    order = f"PEERAGE_HOME={host.peerage.home} {BINARY} --format json messages pause"
    doomed.write(f"env -i setsid -f sh -c 'echo 0; read go <{gate}; {order}' </dev/null")
    doomed.read()
    doomed.kill()
    host.kill()
    gate.write_text("go\n")
    assert doomed.read()["error_code"] == UNPROVEN
    until(lambda: agent("ls").get("error_code") == "host_not_running")
    assert not (host.folder / "daemon.lock").exists()

    # A report waits for the host's return.
    report = json.dumps({"report": "finished", "prompt": "Go on.", "text": "Meanwhile."})
    agent.write(f"echo '{report}' | {BINARY} hook link; echo 0")
    host.start()
    agent.read()
    assert agent(f"transcript {agent.name}")["turns"][-1]["text"] == "Meanwhile."
    assert agent(f"receipt {sent['message_id']}")["state"] == "queued"
    assert [it["body"] for it in agent("log")["messages"]] == ["Kept."]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (lambda host: {}, "folder_in_use"),
        (lambda host: {"folder": host.peerage.home}, "folder_in_use"),
        (lambda host: {"program": "no-such-command"}, "gateway_failed"),
        (lambda host: {"program": "true"}, "gateway_failed"),
    ],
    ids=["another host's folder", "a daemon's home", "no command", "another command"],
)
def test_a_host_that_cannot_serve_is_told_why(host, options, code):
    with contextlib.closing(
        Host(host.language, host.peerage, store="other", **options(host))
    ) as it:
        assert it.opening["code"] == code
    assert host.peerage("ls")["ok"]


def test_a_host_of_another_version_is_told_so(bare):
    opening = json.loads(bare.run("host", "serve", bare.folder / "host", "--protocol=2").stdout)
    assert (opening["version"], opening["problem"]["code"]) == (1, "version_mismatch")
