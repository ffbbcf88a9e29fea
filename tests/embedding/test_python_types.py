"""The Python library's types catch a wrong call, and let the first release's programs through."""

import os
import shutil
import subprocess
import sys

from support import ROOT

# Strict mypy fails on an `ignore` that is not needed, so each such line has to be an error.
CALLS = """
from typing import assert_type

from peerage import OPERATOR, AsyncDriver, Driver, MemoryStore, Peerage, types


def blocking(driver: Driver, process: types.Process) -> None:
    assert_type(driver.call(OPERATOR, "wait", "api", ["idle"], 5), types.Waited)
    assert_type(driver.call(OPERATOR, "overview"), types.Summary)
    driver.call(OPERATOR, "report", {"event": {"turn_ended": {"ending": "finished"}}})
    driver.notify("exited", process, {"code": 0})
    driver.call(OPERATOR, "bnid", 1, 2)  # type: ignore[call-overload]
    driver.call(OPERATOR, "bind", 1, 2)  # type: ignore[call-overload]
    driver.call(OPERATOR, "bind", {"agent": "api"})  # type: ignore[call-overload]
    driver.call(OPERATOR, "settle", "msg_1")  # type: ignore[call-overload]
    driver.call(OPERATOR, "wait", "api", ["asleep"], 5)  # type: ignore[call-overload]
    driver.call(OPERATOR, "collect", "msg_1", False, 5)  # type: ignore[call-overload]
    driver.call(OPERATOR, "status")["pawsed"]  # type: ignore[typeddict-item]
    driver.notify("exited", process, {"cod": 0})  # type: ignore[call-overload]
    driver.notify("status")  # type: ignore[call-overload]


class SlowStore:
    async def commit(self, changes: list[types.Change]) -> None: ...

    async def fetch(self, keys: list[str]) -> list[types.Entry]:
        return []

    def scan(self, span: types.Range) -> list[types.Entry]:
        return []


async def awaiting() -> None:
    Driver(Peerage(), SlowStore())  # type: ignore[arg-type]
    AsyncDriver(Peerage(), MemoryStore())
    async with AsyncDriver(Peerage(), SlowStore()) as driver:
        request = await driver.call(OPERATOR, "inspect", "msg_1")
        if request["exit"] and "code" in request["exit"]:
            assert_type(request["exit"]["code"], int)
        await driver.call(OPERATOR, "bnid", 1, 2)  # type: ignore[call-overload]
        await driver.call(OPERATOR, "reply_to", "msg_1", {"bdy": ""})  # type: ignore[call-overload]
        driver.call(OPERATOR, "status")  # type: ignore[unused-coroutine]
"""

RELEASED = """
from typing import Any

from peerage import Peerage, ProblemError
from peerage.driver import OPERATOR, Driver, MemoryStore, Store, Terminals, agent
from peerage.types import (
    Address, Binding, Caller, Change, Declaration, Detail, Entry, Identity, Liveness, Mode, Outcome,
    Page, Problem, Process, Range, ReadOrder, Receipt, Reply, Source, State, Variant, WriteOrder,
)


def seen(process: Process) -> Outcome:
    view = {"process": process, "obstacles": ["stopped"]}
    return {"seen": {**view, "stamp": ""}}


def forward(driver: Driver, method: str, *arguments: Any) -> Any:
    return driver.call(OPERATOR, method, *arguments)


peerage = Peerage()
peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api"]}')
driver = Driver(peerage=peerage, store=MemoryStore(), terminals=None)
letter = {"body": "hello", "key": None, "again": False}
sent: Receipt = driver.call(OPERATOR, "send", "api", letter, "auto")
identity: Identity = {"agent": dict(goal="shop", agent="api")}
driver.call({"identity": identity}, "reply-to", sent["message_id"], letter)
assert driver.call(OPERATOR, "wait", "api", ("idle",), 0)["end"] == "not_running"
assert len(driver.call(caller=OPERATOR, method="status")["pending"]) == 2
assert forward(driver, "set-paused", True)["paused"]
"""

NEW_CALL = """
interface weather {
    record outlook {
        /// In degrees.
        warmth: option<s32>,
        %from: string,
    }

    /// Looks ahead.
    look-ahead: func(exchange: borrow<exchange>, call: call, days: u32) -> result<_, problem>;
    look-ahead-result: func(exchange: borrow<exchange>, ticket: u64) -> result<outlook, problem>;
}
"""

USES_NEW_CALL = """
def forecast(driver: Driver) -> None:
    assert_type(driver.call(OPERATOR, "look_ahead", 3)["warmth"], int | None)
    driver.call(OPERATOR, "look_ahead", "3")  # type: ignore[call-overload]
"""


def python(*arguments, cwd, **variables):
    command, env = [sys.executable, *arguments], os.environ | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


def test_a_program_for_the_first_release_still_runs(tmp_path):
    for library in ("tests/data/released/python-0.1.0", "host/python/src"):
        assert python("-c", RELEASED, cwd=tmp_path, PYTHONPATH=str(ROOT / library)) == (0, "")


def test_mypy_tells_right_calls_from_wrong_ones_also_for_a_call_that_is_added(tmp_path):
    wit = shutil.copytree(ROOT / "wit", tmp_path / "wit")
    package = shutil.copytree(ROOT / "host/python/src/peerage", tmp_path / "peerage")
    generate = [ROOT / "scripts/python-types.py", "--wit", wit, "--package", package]
    assert python(*generate, "--check", cwd=tmp_path) == (0, "")
    (wit / "v2/weather.wit").write_text(NEW_CALL)
    assert "out of date" in python(*generate, "--check", cwd=tmp_path)[1]
    assert python(*generate, cwd=tmp_path) == (0, "")

    (tmp_path / "calls.py").write_text(CALLS + USES_NEW_CALL)
    (tmp_path / "released.py").write_text(RELEASED)
    status, report = python("-m", "mypy", "--strict", "calls.py", "released.py", cwd=tmp_path)
    assert status == 0, report
