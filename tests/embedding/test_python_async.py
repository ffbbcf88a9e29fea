"""The Python driver for asyncio."""

import asyncio
import sys

import pytest
from python_team import Prompts, SimulatedTime, binding, team

from support import ROOT

sys.path.insert(0, str(ROOT / "host/python/src"))
from peerage import OPERATOR, AsyncDriver, ClosedError, MemoryStore, ProblemError, agent

API, DOCS = agent("shop", "api"), agent("shop", "docs")
HOUR_MS = 3_600_000


class SlowStore(MemoryStore):
    def __init__(self, time):
        super().__init__()
        self.time, self.commits = time, 0

    async def commit(self, changes):
        await self.time.sleep(60_000)
        super().commit(changes)
        self.commits += 1


@pytest.fixture
def time():
    return SimulatedTime()


def test_a_wait_leaves_the_real_event_loop_free_and_ends_by_the_real_clock():
    async def main():
        async with AsyncDriver(team(), MemoryStore(), Prompts()) as driver:
            await driver.call(OPERATOR, "bind", binding("api"))
            waiting = asyncio.create_task(driver.call(DOCS, "wait", "api", ["working"], 60_000))
            brief = await driver.call(DOCS, "wait", "api", ["blocked"], 20)
            assert (brief["end"], waiting.done()) == ("timed_out", False)
            await driver.send(DOCS, "api", "hello")
            assert (await waiting)["end"] == "reached"

    asyncio.run(main())


def test_a_held_message_goes_out_with_no_further_call(time):
    terminals = Prompts()
    terminals.obstacles = ["copy_mode"]

    async def scenario(driver):
        await driver.send(API, "docs", "hello")
        await time.sleep(2000)
        assert terminals.writes == []
        terminals.obstacles = []
        await time.sleep(5000)
        assert terminals.writes == ["paste docs", "enter docs"]

    time.run(scenario, terminals)


def test_effects_run_side_by_side(time):
    class Meeting(Prompts):
        both = asyncio.Barrier(2)

        async def paste(self, order):
            await self.both.wait()
            return super().paste(order)

    async def scenario(driver):
        sent = [await driver.send(OPERATOR, name, "hello") for name in ("api", "docs")]
        return [(await driver.settle(OPERATOR, it["message_id"], HOUR_MS))["state"] for it in sent]

    assert time.run(scenario, Meeting()) == ["active", "active"]


def test_ask_returns_the_reply_and_a_refusal_is_raised(time):
    async def scenario(driver):
        asking = asyncio.create_task(driver.ask(API, "docs", "Ready?", HOUR_MS))
        await time.sleep(1000)
        (request,) = (await driver.call(DOCS, "inbox", None, True))["receipts"]
        await driver.call(DOCS, "reply_to", request["message_id"], {"body": "Yes.", "again": False})
        assert (await asking)["answer"] == "Yes."
        with pytest.raises(ProblemError) as refusal:
            await driver.call(API, "set_paused", True)
        assert refusal.value.code == "operator_only"

    time.run(scenario)


def test_cancelling_a_task_ends_its_wait_in_the_component(time):
    async def scenario(driver):
        waiting = asyncio.create_task(driver.call(API, "wait", "docs", ["working"], HOUR_MS))
        await time.sleep(1000)
        assert time.timers
        waiting.cancel()
        await time.sleep(1000)
        assert waiting.cancelled() and not time.timers

    time.run(scenario, Prompts())


def test_a_cancelled_send_runs_to_its_end(time):
    async def scenario(driver):
        sending = asyncio.create_task(driver.send(API, "docs", "hello"))
        await time.sleep(1)
        sending.cancel()
        await time.sleep(200_000)
        assert sending.cancelled()
        return (await driver.call(OPERATOR, "log", {}))["receipts"]

    assert [it["body"] for it in time.run(scenario, store=SlowStore(time))] == ["hello"]


def test_a_task_may_be_cancelled_just_as_its_answer_comes(time):
    async def scenario(driver):
        waiting = asyncio.create_task(driver.call(API, "wait", "docs", ["working"], HOUR_MS))
        await time.sleep(1000)
        waiting.cancel()
        driver.notify("exited", binding("docs")["process"], {"code": 0})
        await asyncio.wait([waiting])
        assert waiting.cancelled()
        await driver.call(OPERATOR, "ready")

    time.run(scenario, Prompts())


def test_a_write_that_cannot_begin_in_time_waits_for_a_new_look():
    class HeldUpOnce(SimulatedTime):
        delay_ms = 2000

        def select(self, timeout=None):
            if any(it.get_name() == "peerage paste" for it in asyncio.all_tasks()):
                self.ms, self.delay_ms = self.ms + self.delay_ms, 0
            return super().select(timeout)

    class Stamping(Prompts):
        def look(self, binding):
            return {"seen": {**super().look(binding)["seen"], "stamp": str(time.ms)}}

        def paste(self, order):
            ages_ms.append(time.ms - int(order["stamp"]))
            return super().paste(order)

    async def scenario(driver):
        sent = await driver.send(API, "docs", "hello")
        return (await driver.settle(API, sent["message_id"], HOUR_MS))["state"]

    time, ages_ms = HeldUpOnce(), []
    assert time.run(scenario, Stamping()) == "active"
    assert (time.delay_ms, ages_ms) == (0, [0])


def test_closing_fails_calls_stops_terminals_and_lets_a_commit_end(time):
    store, looks = SlowStore(time), []

    class Silent(Prompts):
        async def look(self, binding):
            looks.append(asyncio.current_task())
            await asyncio.Event().wait()

    async def scenario(driver):
        calls = [
            driver.call(API, "observe", "docs", None),
            driver.call(OPERATOR, "set_paused", True),
        ]
        answers = asyncio.gather(*calls, return_exceptions=True)
        await time.sleep(1)
        commits, running = store.commits, [it for it in looks if not it.done()]
        closing = asyncio.create_task(driver.close())
        await time.sleep(1)
        assert [type(it) for it in await answers] == [ClosedError] * 2
        assert running and all(it.cancelled() for it in running)
        await closing
        assert (store.commits, time.timers) == (commits + 1, {})
        with pytest.raises(ClosedError):
            await driver.send(API, "docs", "hello")
        with pytest.raises(ClosedError):
            driver.notify("tick")

    time.run(scenario, Silent(), store)


def test_a_store_that_cannot_be_read_is_raised_on_entry(time):
    class Unreadable(MemoryStore):
        async def fetch(self, keys):
            raise OSError("no such disk")

    with pytest.raises(ProblemError, match="no such disk"):
        time.run(None, store=Unreadable())
    assert not time.timers


def test_no_call_waits_for_a_driver_that_broke(time):
    async def scenario(driver):
        waiting = asyncio.create_task(driver.call(OPERATOR, "events", None, None, HOUR_MS))
        await time.sleep(1000)
        await driver.call(OPERATOR, "ready")  # The component has now seen a later time.
        time.now = lambda: {"monotonic_ms": 0, "wall_ms": 0}
        with pytest.raises(ClosedError) as closed:
            await waiting
        assert closed.value.__cause__.code == "time_ran_backwards"

    time.run(scenario)
