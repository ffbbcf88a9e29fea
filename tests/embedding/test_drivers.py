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
        rest = {"obstacles": [], "channel_open": False, "stamp": "", "details": []}
        return {"seen": {"screen": screen, "process": PROCESS, **rest}}

    def paste(self, order):
        self.pastes += 1
        return self.after_paste()

    def enter(self, order):
        return "done"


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
