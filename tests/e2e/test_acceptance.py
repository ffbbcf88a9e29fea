"""The contract's eight checks, through the binary."""

import json

from support import Fake, until

REGISTRY = {
    "version": 1,
    "goal": "work",
    "agents": ["ada", "bo"],
    "work": [{"id": "w1", "claimed_by": "ada", "status": "blocked", "lease": "active"}],
}


def test_an_agent_that_is_not_running_keeps_its_row(peerage, api):
    rows = peerage("ls")["rows"]
    assert [row["agent_id"] for row in rows] == ["api", "docs", "tests"]
    assert [row.get("presence", {}).get("liveness") for row in rows] == ["idle", None, None]
    assert "not running" in peerage.run("ls").stdout


def test_an_unclassifiable_agent_is_unknown_with_the_gap_named(peerage, api):
    api.set(shows="strange")
    peerage.sees("api", "unknown")
    assert "screen_not_recognised" in peerage.row("api")["observation_limits"]
    finding = next(it for it in peerage("doctor", status=1)["findings"] if it["level"] == "fault")
    assert "shop/api is not recognised" in finding["detail"]


def test_a_gate_gets_nothing_and_silence_is_stalled_and_neither_is_resent(peerage, api):
    peerage.limits(activity_window_seconds=1)
    api.set(shows="blocked", turn="silent")
    assert peerage.refusal("send", "api", "one") == "agent_blocked"
    assert api.received() == ""
    api.set(shows="idle")
    stalled = peerage("send", "api", "two", "--wait", status=3)
    assert (stalled["state"], stalled["outcome"]) == ("stalled", "unknown")
    assert peerage("send", "api", "two", status=3)["message_id"] == stalled["message_id"]
    assert peerage("ls")["rollup"]["stalled_deliveries"][0]["message_id"] == stalled["message_id"]
    assert "1 unconfirmed" in peerage.run("ls").stdout
    assert len(peerage("messages", "status")["unconfirmed"]) == 1
    assert api.bodies() == ["two"]


def test_an_unproven_caller_gets_a_gap_and_no_listing(peerage):
    packet = peerage("ls", env={**peerage.env, "PEERAGE_AGENT": "shop/api"})
    assert packet["scope"]["gaps"][0]["kind"] == "audience_not_authorized"
    assert packet["rows"] == [] and "registered_agent_count" not in packet


def test_neither_a_stale_reading_nor_a_replacement_satisfies_a_wait(peerage, tmux):
    shell = tmux.open()
    first = Fake(peerage, "api").start_in_shell(shell)
    assert (
        peerage("wait", "api", "--until", "idle", "--timeout", "0.3", status=3)["outcome"]
        == "timed_out"
    )
    first.set(shows="working")
    waiting = peerage.start("wait", "api", "--until", "idle", "--format", "json")
    peerage("wait", "api", "--timeout", "0.3", status=3)
    first.order(exit=True)
    peerage.sees("api", None)
    Fake(peerage, "api").start_in_shell(shell)
    assert json.load(waiting.stdout)["outcome"] == "not_running"
    assert waiting.wait() == 1


def test_a_wait_ends_at_a_change(peerage, api):
    waiting = peerage.start("wait", "api", "--until", "blocked", "--format", "json")

    def flicker():
        for state in ("idle", "blocked"):
            api.set(shows=state)
            peerage.sees("api", state)
        return waiting.poll() is not None

    until(flicker)
    waited = json.load(waiting.stdout)
    assert waited["outcome"] == "reached" and waited["sequence"] > waited["sequence_before"]


def test_no_call_changes_work_and_delivery_needs_no_provider(bare):
    path = bare.folder / "team.json"
    path.write_text(json.dumps(REGISTRY))
    bare("init", "--registry", path)
    before, saved = bare("ls"), path.read_bytes()
    assert before["rollup"]["needs_decision"] == ["ada"] and not before["rollup"]["assigns_work"]
    sent = bare("send", "ada", "I claim w1.", "--from", "bo")
    bare("observe", "ada")
    bare("daemon", "stop")
    assert [it["message_id"] for it in bare("inbox", "ada")["messages"]] == [sent["message_id"]]
    assert bare.refusal("register", "cy") == "registry_not_ours"
    bare("messages", "clear", "ada")
    after = bare("ls")
    assert (after["rows"], after["rollup"]) == (before["rows"], before["rollup"])
    assert path.read_bytes() == saved
