"""A provider that fails makes only itself unreachable, under both Python drivers."""

import asyncio
import sys

import pytest
from python_team import AGENTS, Prompts, SimulatedTime, binding, team

from support import ROOT

sys.path.insert(0, str(ROOT / "host/python/src"))
from peerage import OPERATOR, Driver, MemoryStore

MINUTE_MS = 60_000


class Awaited:
    """Lets one scenario use the blocking driver too."""

    def __init__(self, driver):
        self.driver = driver

    def __getattr__(self, name):
        async def method(*arguments):
            return getattr(self.driver, name)(*arguments)

        return method


def run_blocking(scenario, terminals):
    driver = Driver(team(), MemoryStore(), terminals)
    for name in AGENTS:
        driver.call(OPERATOR, "bind", binding(name))
    return asyncio.run(scenario(Awaited(driver)))


def run_async(scenario, terminals):
    return SimulatedTime().run(scenario, terminals)


def faulty(method, fault):
    """Terminals in which `fault` makes what it likes of each outcome for api."""
    terminals = Prompts()
    sound = getattr(terminals, method)

    def perform(order):
        outcome = sound(order)
        is_api = order.get("binding", order)["location"] == "api"
        return terminals.fault(outcome) if is_api and terminals.fault else outcome

    terminals.fault = fault
    setattr(terminals, method, perform)
    return terminals


def raises(error):
    def fault(_):
        raise error

    return fault


def seen_with(**members):
    return lambda outcome: {"seen": outcome["seen"] | members}


def untitled(outcome):
    del outcome["seen"]["screen"]["title"]
    return outcome


async def delivered(driver, name):
    sent = await driver.send(OPERATOR, name, "hello")
    return await driver.settle(OPERATOR, sent["message_id"], MINUTE_MS)


def check_only_api_is_unreachable(run, fault, cause):
    terminals = faulty("look", fault)

    async def scenario(driver):
        held = await delivered(driver, "api")
        assert (held["state"], held["reason"]) == ("queued", "provider_unreachable")
        assert cause in held["explanation"]
        assert (await delivered(driver, "docs"))["state"] == "active"
        terminals.fault = None
        observed = await driver.call(OPERATOR, "wait", "api", ["working"], MINUTE_MS)
        assert observed["end"] == "reached"

    run(scenario, terminals)
    assert terminals.writes == ["paste docs", "enter docs", "paste api", "enter api"]


LOOKS = {
    "look: OSError('no server')": raises(OSError("no server")),
    "look: seen.screen.title is missing": untitled,
    "look: seen.last_key_ms_ago must be an integer from 0 to 18446744073709551615, not 5000.5": (
        seen_with(last_key_ms_ago=5000.5)
    ),
    "look: seen.provider_state must be one of working, ": seen_with(provider_state="asleep"),
    "look: seen.obstacles must be a list, not 'stopped'": seen_with(obstacles="stopped"),
    "look: seen.obstacles[1] must be a string, not 7": seen_with(obstacles=["stopped", 7]),
    "look: seen.channel_open must be True or False, not 0": seen_with(channel_open=0),
    "look: seen.process must be a dict, not 1": seen_with(process=1),
    "look: outcome must be one of done, ": lambda _: None,
    "look: that outcome does not fit": lambda _: "done",
}


@pytest.mark.parametrize("cause", LOOKS)
def test_a_bad_look_is_named(cause):
    check_only_api_is_unreachable(run_async, LOOKS[cause], cause)


@pytest.mark.parametrize("cause", list(LOOKS)[:2])
def test_a_bad_look_is_named_by_the_blocking_driver(cause):
    check_only_api_is_unreachable(run_blocking, LOOKS[cause], cause)


def test_the_blocking_driver_names_the_one_that_awaits():
    check_only_api_is_unreachable(run_blocking, lambda it: asyncio.sleep(0, it), "use AsyncDriver")


def test_a_look_that_is_cancelled_from_within_is_a_failure_like_any_other():
    check_only_api_is_unreachable(run_async, raises(asyncio.CancelledError()), "CancelledError")


def test_a_look_that_hangs():
    check_only_api_is_unreachable(run_async, lambda _: asyncio.Future(), "no answer came in time")


def test_hung_looks_do_not_pile_up():
    time, hung = SimulatedTime(), []

    def hang(_):
        hung.append(asyncio.Future())
        return hung[-1]

    async def scenario(driver):
        await driver.send(OPERATOR, "api", "hello")
        await time.sleep(2 * MINUTE_MS)
        assert len(hung) > 4 and sum(not it.cancelled() for it in hung) <= 2

    time.run(scenario, faulty("look", hang))


@pytest.mark.parametrize("method", ["paste", "enter"])
@pytest.mark.parametrize(
    ("run", "fault", "cause"),
    [
        (run_blocking, lambda _: {"failed": 5}, "failed must be a string, not 5"),
        (run_async, lambda _: {"failed": 5}, "failed must be a string, not 5"),
        (run_async, raises(OSError("cut off")), "OSError('cut off')"),
        (run_async, lambda _: asyncio.Future(), "no answer came in time"),
    ],
)
def test_a_write_of_unknown_outcome_is_never_repeated(run, method, fault, cause):
    terminals = faulty(method, fault)

    async def scenario(driver):
        doubted = await delivered(driver, "api")
        assert doubted["state"] == "in_doubt" and cause in doubted["explanation"]
        terminals.shown["api"] = "> "
        assert (await delivered(driver, "docs"))["state"] == "active"
        quiet_ms = MINUTE_MS // 4 if run is run_async else 0
        await driver.call(OPERATOR, "wait", "api", ["blocked"], quiet_ms)

    run(scenario, terminals)
    assert terminals.writes.count("paste api") == terminals.writes.count(f"{method} api") == 1


@pytest.mark.parametrize("run", [run_blocking, run_async])
def test_a_wrong_argument_is_named_and_harms_nothing(run):
    async def scenario(driver):
        with pytest.raises(ValueError, match=r"^mode must be one of auto, follow_up, steer, not"):
            await driver.send(OPERATOR, "api", "hello", "loud")
        with pytest.raises(ValueError, match=r"^letter\.again is missing$"):
            await driver.call(OPERATOR, "send", "api", {"body": "hello"}, "auto")
        with pytest.raises(ValueError, match=r"settle takes \(call, message_id, timeout_ms\)"):
            await driver.call(OPERATOR, "settle", "msg_1")
        assert (await delivered(driver, "api"))["state"] == "active"

    run(scenario, Prompts())
