"""Terminals and stores that act, and then do not say that they did."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from support import ROOT, until

sys.path.insert(0, str(ROOT / "host/python/src"))
from peerage import OPERATOR, Driver, MemoryStore, Peerage, agent, agent_message

PROCESS = {"pid": 1, "started": 0}
PROSE = dict.fromkeys(["caller_proof", "identifiers", "states", "survives", "sequence"], "")
LISTS = {"sources": [], "delivery_errors": [], "details": []}


class Careless:
    def __init__(self, after_paste):
        self.after_paste, self.pastes = after_paste, 0
        offers = {"writes": True, "max_lines": 0, "pinned_waits": False}
        self.declarations = [{"name": "test", **offers, **PROSE, **LISTS}]

    def look(self, binding):
        cursor = {"column": 2, "row": 0, "visible": True}
        screen = {"columns": 80, "rows": 24, "ansi": "> ", "cursor": cursor, "title": ""}
        rest = {
            "obstacles": [],
            "channel_open": hasattr(self, "hand_over"),
            "stamp": "",
            "details": [],
        }
        return {"seen": {"screen": screen, "process": PROCESS, **rest}}

    def paste(self, order):
        self.pastes += 1
        return self.after_paste()

    def enter(self, order):
        return "done"


class WithChannel(Careless):
    def __init__(self, outcome):
        super().__init__(lambda: "done")
        self.outcome, self.orders = outcome, []

    def hand_over(self, order):
        self.orders.append(order)
        return self.outcome


def opened(store, terminals=None):
    peerage = Peerage()
    peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api"]}')
    kind = peerage.add_profile("version = 1\nkind = 'test'\ninput.prompt = '> '")
    driver = Driver(peerage, store, terminals)
    place = {"provider": "test", "location": "", "session_ref": "", "folder": ""}
    binding = {"agent": {"goal": "shop", "agent": "api"}, "kind": kind, "process": PROCESS, **place}
    if terminals:
        driver.call(OPERATOR, "bind", binding)
    return driver


@pytest.mark.parametrize(
    "result",
    [None, True, "failed", "ok", {}, {"failed": None}, {"entries": []}, OSError()],
    ids=repr,
)
def test_a_python_write_with_no_outcome_is_in_doubt(result):
    def after_paste():
        if isinstance(result, Exception):
            raise result
        return result

    terminals = Careless(after_paste)
    driver = opened(MemoryStore(), terminals)
    sent = driver.send(OPERATOR, "api", "hello")
    assert driver.settle(OPERATOR, sent["message_id"], 60_000)["state"] == "in_doubt"
    assert terminals.pastes == 1


def test_a_python_write_that_is_interrupted_is_in_doubt():
    def after_paste():
        raise KeyboardInterrupt

    driver = opened(MemoryStore(), Careless(after_paste))
    with pytest.raises(KeyboardInterrupt):
        driver.settle(OPERATOR, driver.send(OPERATOR, "api", "hello")["message_id"], 60_000)
    driver.poll()
    (logged,) = driver.call(OPERATOR, "log", {})["receipts"]
    assert logged["state"] == "in_doubt"


def test_a_python_commit_that_raises_may_have_stored():
    class Unsure(MemoryStore):
        def commit(self, changes):
            super().commit(changes)
            raise ConnectionError

    assert opened(Unsure()).send(OPERATOR, "api", "hello")["state"] == "queued"


def test_python_reads_an_inbox_in_two_steps():
    driver, api = opened(MemoryStore()), agent("shop", "api")
    sent = driver.send(OPERATOR, "api", "hello")
    (offered,) = driver.call(api, "offer_inbox", 10_000, False)["receipts"]
    assert driver.call(api, "receipt", sent["message_id"])["state"] == "queued"
    driver.call(
        api, "confirm_read", [it["value"] for it in offered["details"] if it["name"] == "token"]
    )
    assert driver.call(api, "receipt", sent["message_id"])["state"] == "read"


@pytest.mark.parametrize(
    ("outcome", "state"), [({"refused": "no"}, "cleared"), ("done", "in_doubt"), (None, "in_doubt")]
)
def test_a_python_hand_over_that_may_have_happened_is_never_typed(outcome, state):
    terminals = WithChannel(outcome)
    driver = opened(MemoryStore(), terminals)
    sent = driver.send(OPERATOR, "api", "hello")
    assert driver.settle(OPERATOR, sent["message_id"], 60_000)["state"] == state
    assert (len(terminals.orders), terminals.pastes) == (1, 0)


def test_python_collects_a_request_whose_agent_exits():
    terminals = WithChannel("taken")
    driver = opened(MemoryStore(), terminals)
    asked = driver.call(OPERATOR, "ask", "api", {"body": "hi", "again": False}, "auto", False)
    started = {"event": {"turn_started": terminals.orders[0]["text"]}}
    assert driver.call(agent("shop", "api"), "report", started)["message_waits"] is False
    driver.notify("exited", PROCESS, {"code": -3})
    collected = driver.call(OPERATOR, "collect", [asked["message_id"]], False, 60_000)
    (request,) = collected["requests"]
    assert (request["ending"], request["exit"]) == ("exited", {"code": -3})


def test_python_asks_and_then_collects_the_reply():
    driver, api = opened(MemoryStore()), agent("shop", "api")
    first, second = (driver.ask(OPERATOR, "api", it, timeout_ms=1) for it in ("one", "two"))
    ids = [it["receipt"]["message_id"] for it in (first, second)]
    assert (first["ending"], driver.collect(OPERATOR, ids, 0)["end"]) == (None, "timed_out")
    driver.call(api, "reply_to", ids[1], {"body": "2", "again": False})
    collected = driver.collect(OPERATOR, ids, 60_000, any=True)
    assert [it["answer"] for it in collected["requests"]] == [None, "2"]


def test_javascript_collects_a_request_and_never_types_what_may_be_handed_over():
    script = ROOT / "tests/embedding/channel_host.mjs"
    assert json.loads(subprocess.check_output(["node", script])) == {
        "asked": ["finished", "Done.", "ended"],
        "collected": ["exited", {"tag": "code", "val": -3}],
        "careless": ["in-doubt", 1],
    }


def test_a_javascript_write_with_no_outcome_is_in_doubt():
    script = ROOT / "tests/embedding/careless_host.mjs"
    results = json.loads(subprocess.check_output(["node", script]))
    assert results.pop("a true failure")[0] == "queued"
    assert len(results) == 10 and all(it == ["in-doubt", 1] for it in results.values()), results


def test_a_cancelled_call_of_the_python_client_ends_its_command(tmp_path, monkeypatch):
    command = tmp_path / "peerage"
    command.write_text(f"#!/bin/sh\necho $$ >{tmp_path}/pid\nexec sleep 600\n")
    command.chmod(0o755)
    monkeypatch.setenv("PEERAGE_BIN", str(command))

    async def cancel_once_started():
        call = asyncio.create_task(agent_message.list_agents())
        started = tmp_path / "pid"
        pid = await asyncio.to_thread(until, lambda: started.exists() and started.read_text())
        call.cancel()
        await asyncio.wait([call])
        return int(pid)

    with pytest.raises(ProcessLookupError):
        os.kill(asyncio.run(cancel_once_started()), 0)
