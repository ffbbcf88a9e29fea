"""A process under an agent is that agent, whatever it says or does."""

import json

import pytest

from support import Fake, until

SEND = "peerage --format json send tests hello"


@pytest.mark.parametrize(
    "disguise",
    [
        SEND,
        f"PEERAGE_AGENT=shop/docs TMUX_PANE=%1 {SEND}",
        f"env -i PATH=$PATH PEERAGE_HOME=$PEERAGE_HOME {SEND}",
        f"setsid env -u PEERAGE_AGENT {SEND}",
    ],
)
def test_a_disguise_changes_nothing(peerage, tmux, disguise):
    api = Fake(peerage, "api").start(tmux)
    Fake(peerage, "docs").start(tmux)
    sent = json.loads(api.shell(disguise))
    assert (sent["from"], sent["by_operator"]) == ("api", False)


def test_an_orphan_of_a_double_fork_is_still_the_agent(peerage, api):
    go, answer = peerage.folder / "go", peerage.folder / "answer"
    late = f"until [ -e {go} ]; do sleep 0.01; done; {SEND} >{answer}.new; mv {answer}.new {answer}"
    api.shell(f"(setsid env -u PEERAGE_AGENT sh -c '{late}' >/dev/null 2>&1 &)")
    go.touch()
    until(answer.exists)
    assert json.loads(answer.read_text())["from"] == "api"


def test_an_agent_can_do_nothing_that_is_the_operators(peerage, tmux):
    api = Fake(peerage, "api").start(tmux)
    for arguments in [
        "send tests hello --from docs",
        "ls --agent-id docs",
        "register other",
        "unregister docs",
        "init --goal-id other",
        f"bind docs {api.terminal.id}",
        "run docs -- true",
        "messages pause",
        "messages clear docs",
        "inbox docs",
        "explain docs",
        "setup pi",
        "daemon stop",
    ]:
        assert api.calls(arguments).get("error_code") == "operator_only", arguments


def test_a_stale_pane_id_does_not_make_the_operator_an_agent(peerage, tmux):
    api = Fake(peerage, "api").start(tmux)
    env = {**peerage.env, "TMUX": f"{tmux.socket},{tmux.pid()},0", "TMUX_PANE": api.terminal.id}
    assert peerage("send", "docs", "hello", env=env)["from"] == "operator"


def test_stewards_and_delegates_reach_other_goals_and_others_do_not(peerage, tmux):
    peerage("init", "--goal-id", "bank", "audit")
    api, audit = (Fake(peerage, name).start(tmux) for name in ("shop/api", "bank/audit"))
    assert api.calls("send bank/audit hello") == api.calls("send nowhere/nobody hello")
    for grant, membership in [("--delegate", "delegate"), ("--steward-of", "steward")]:
        peerage("register", "shop/api", grant, "bank")
        assert api.calls("ls --goal-id bank")["scope"]["caller_membership"] == membership
    sent = api.calls("send bank/audit hello --wait")
    assert "from peer shop/api" in audit.events("prompt")[0]
    assert audit.calls(f"reply {sent['message_id']} thanks --wait")["state"] == "active"
    assert api.bodies() == ["thanks"]
    peerage("unregister", "shop/api", "--from-goal", "bank")
    assert api.calls("ls --goal-id bank")["rows"] == []


def test_an_agent_that_was_bound_later_sends_and_receives(peerage, tmux):
    api = Fake(peerage, "api").start_in_shell(tmux.open(), bound=False)
    assert peerage("bind", "api", api.terminal.location, "--kind", "fake")["pid"] == api.pid
    peerage("send", "api", "hello", "--wait")
    assert api.calls("send docs hi")["from"] == "api"
    assert peerage.refusal("bind", "docs", tmux.open().location) == "location_not_found"


def test_a_name_runs_once(peerage, api):
    assert peerage.refusal("run", "api", "--", "touch", "ran") == "agent_already_running"
    assert not (peerage.folder / "ran").exists()
