"""A host on each library joins a real daemon, and its agents and the daemon's are one team."""

import contextlib
import json
import os
import signal
import socket
import subprocess

import pytest
from served import HOSTS, NAMES, Host

from support import ROOT, until
from support.fake import Fake

each_library = pytest.mark.parametrize("language", HOSTS)
TYPED = ("submitted", "active")


@pytest.fixture(scope="module", autouse=True)
def rust_host():
    subprocess.run(["cargo", "build", "--workspace", "--locked"], cwd=ROOT, check=True)


@pytest.fixture
def start(peerage):
    """Starts a host, which by default has no registry."""
    for name in NAMES[:3]:
        peerage("register", name)
    with contextlib.ExitStack() as hosts:

        def start(language, name="editor", registry=""):
            place = {"folder": peerage.folder / name, "store": f"{name}-store"}
            host = Host(language, peerage, registry=registry, **place)
            assert hosts.enter_context(contextlib.closing(host)).opening == "ready"
            return host

        yield start


def joined(host, name="editor"):
    assert host(join={"name": name}) == "shop"
    return host


def message(agent, body):
    """Waits until the agent's log has this message, typed."""

    def typed():
        messages = agent("log").get("messages", [])
        return [it for it in messages if it["body"] == body and it["state"] in TYPED]

    (found,) = until(typed, lambda: agent("log"), pause=0.1)
    return found


def machines(peerage):
    rows = peerage("ls")["rows"]
    return {row["agent_id"]: row.get("machine") for row in rows if row.get("remote")}


def kill_daemon(peerage):
    os.kill(pid := peerage.daemon_pid(), signal.SIGKILL)
    return pid


def call_daemon(peerage, **call):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(peerage("daemon", "status")["socket"])
        connection.sendall(json.dumps({"errand": {"call": call}}).encode() + b"\n")
        with connection.makefile() as lines:
            lines.readline()
            answer = json.loads(lines.readline())["answer"]["Ok"]
    assert "refused" not in answer
    return answer


@each_library
def test_agents_on_both_sides_are_one_team_and_no_kill_loses_a_message(
    peerage, tmux, start, language
):
    api, host = Fake(peerage, "api").start(tmux), joined(start(language))
    first, second = host.agent(), host.agent()
    until(lambda: machines(peerage) == {first.name: "editor", second.name: "editor"})
    until(lambda: first("observe api").get("liveness") == "idle")

    asking = peerage.start("--format", "json", "ask", first.name, "Is it ✓?")
    assert first(f"reply {message(first, 'Is it ✓?')['message_id']} 'It is ✓.'")["ok"]
    assert "It is ✓." in asking.communicate()[0]
    at_daemon = f"env -i PEERAGE_HOME={peerage.home}"
    assert first("messages pause", prefix=at_daemon)["error_code"] == "audience_not_authorized"

    host.kill()
    kept = peerage("send", second.name, "While the host is dead.")
    kill_daemon(peerage)
    host.start()
    joined(host)
    assert message(second, "While the host is dead.")["message_id"] == kept["message_id"]

    kill_daemon(peerage)
    sent = second("send api 'While the daemon is dead.'")
    until(lambda: second(f"receipt {sent['message_id']}")["state"] in TYPED, pause=0.1)
    assert until(api.bodies) == ["While the daemon is dead."]


@each_library
def test_a_host_learns_why_its_link_has_ended_and_can_join_again(peerage, start, language):
    host = joined(start(language))
    assert host(agent="api", register=True) == "registered"
    assert host(agent="newcomer", register=True) == "registered"
    assert "newcomer" in [row["agent_id"] for row in peerage("ls")["rows"]]
    assert "operator" in host(agent="operator", register=True)["reason"]
    call_daemon(peerage, revoke_node={"name": "editor"})
    assert host(ended="shop")["code"] == "link_revoked"

    agent = joined(host).agent()
    until(lambda: machines(peerage) == {agent.name: "editor"})
    # On a busy machine the daemon's answer may come too late.
    assert [it["name"] for it in host(leave="shop")] in ([], ["untold"])
    assert host(ended="shop")["code"] == "not_linked"
    until(lambda: machines(peerage) == {})
    assert host(leave="shop")["code"] == "not_linked"

    joined(host)
    call_daemon(peerage, leave_link={"goal": "shop"})
    assert host(ended="shop")["code"] == "link_revoked"


def test_hosts_on_all_libraries_reach_one_another(start):
    agents = []
    for language, name in zip(HOSTS, NAMES, strict=False):
        host = joined(start(language, language), language)
        host.names = iter([name])
        agents.append(host.agent())
    for asker, target in zip(agents, agents[1:] + agents[:1], strict=True):
        asker.begin(f"ask {target.name} 'To {target.name}.'")
        asked = message(target, f"To {target.name}.")
        assert asked["from"] == asker.name
        assert target(f"reply {asked['message_id']} 'From {target.name}.'")["ok"]
        assert asker.read()["answer"] == f"From {target.name}."


def test_a_host_restarts_a_killed_daemon_but_not_a_stopped_one_and_works_without_it(peerage, start):
    host = joined(start("rust"))
    first, second = host.agent(), host.agent()
    peerage("daemon", "stop")
    log = host.folder / "daemon.log"
    until(lambda: log.exists() and "the daemon is not running" in log.read_text())
    first(f"send {second.name} 'Next door.'")
    message(second, "Next door.")
    assert peerage.daemon_pid() is None

    # A replaced gateway carries the link on, unasked.
    (gateway,) = until(host.gateways)
    os.kill(gateway, signal.SIGKILL)
    peerage("send", first.name, "Through a new gateway.")
    message(first, "Through a new gateway.")

    daemon = peerage.daemon_pid()
    host.kill()
    os.kill(daemon, signal.SIGSTOP)
    try:
        host.start()
        third = joined(host).agent()
        first(f"send {third.name} 'With no daemon.'")
        message(third, "With no daemon.")
    finally:
        os.kill(daemon, signal.SIGCONT)

    joined(host)
    killed = kill_daemon(peerage)
    until(lambda: peerage("daemon", "status", status=None).get("pid") not in (None, killed))


def test_a_host_that_cannot_join_is_told_why(peerage, start):
    loaded = start("rust", "loaded", '{"version": 1, "goal": "shop", "agents": ["api"]}')
    refusal = loaded(join={"name": "loaded"})
    assert refusal["code"] == "goal_conflict" and "load none" in refusal["reason"]

    host = start("rust")
    assert host(join={"name": "two words"})["code"] == "invalid_name"
    assert host(join={"name": "editor", "goal": "lab"})["code"] == "goal_not_registered"
    assert host(join={"name": "editor", "home": str(host.folder)})["code"] == "invalid_argument"
    joined(host)
    (link,) = call_daemon(peerage, list_links={"probe": False})["list_links"]
    owner, guest = (node["member"]["name"] for node in link["nodes"])
    assert (guest, host(join={"name": owner})["code"]) == ("editor", "name_taken")


def test_a_host_that_an_embedded_agent_starts_cannot_join(peerage, start):
    outer = joined(start("rust"))
    words = [peerage.folder / "inner", peerage.folder / "inner-store", *outer.command[-3:]]
    inner = outer.agent(*HOSTS["rust"], *words)
    assert inner.read() == "ready"
    inner.write({"join": {"name": "inner", "home": str(peerage.home)}})
    assert inner.read()["code"] == "audience_not_authorized"
