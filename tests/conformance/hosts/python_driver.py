"""The line protocol on host/python's `AsyncDriver`.

The driver makes the calls and performs the effects. Its store and terminals hand each job to the
runner, and its clock follows the runner's. Functions that take no `call` or `now` go past it.
"""

import asyncio
import itertools
import json
import selectors
import sys
import typing
from functools import partial
from pathlib import Path
from types import SimpleNamespace

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "host/python/src"))
from peerage import AsyncDriver, Peerage, ProblemError
from peerage.component import additions


class StopWhenIdle(selectors.DefaultSelector):
    """Ends `run_forever` once every task waits for the runner."""

    def select(self, timeout=None):
        if timeout is None:
            asyncio.get_running_loop().stop()
        return []


class RunnersClock:
    def __init__(self):
        self.instant, self.timers = None, {}

    def now(self):
        return self.instant

    def call_at(self, monotonic_ms, callback):
        key = object()
        self.timers[key] = monotonic_ms, callback
        return SimpleNamespace(cancel=lambda: self.timers.pop(key, None))

    def fire(self):
        for key, (at, _) in list(self.timers.items()):
            if at <= self.instant["monotonic_ms"] and key in self.timers:
                self.timers.pop(key)[1]()

    def wake_at_ms(self):
        return min((at for at, _ in self.timers.values()), default=None)


def reply_case(method):
    """The driver gives an answer without its case, so this also tests the type that it promises."""
    for overload in typing.get_overloads(AsyncDriver.call):
        hints = overload.__annotations__
        if method in typing.get_args(hints["method"]):
            return (
                hints["return"].__name__.lower() if typing.is_typeddict(hints["return"]) else "done"
            )


class Host:
    def __init__(self):
        self.peerage, self.clock = Peerage(), RunnersClock()
        self.driver, self.actions, self.declarations = None, [], []
        self.ids = itertools.count(1)
        self.calls, self.results, self.orders, self.outcomes = {}, {}, {}, {}
        self.effects, self.answers = [], []

    async def ask_runner(self, name, order):
        id = next(self.ids)
        action = {name: order}
        if name == "hand-over":
            action = {"extension": {"name": name, "binding": order["binding"], "details": []}}
        self.effects.append({"id": id, "action": action})
        self.orders[id], self.outcomes[id] = order, asyncio.Future()
        outcome = await self.outcomes[id]
        if name not in ("commit", "fetch", "scan") or outcome == "done":
            return outcome
        if "entries" not in outcome:
            raise OSError(*outcome.values())
        return outcome["entries"]

    def start(self):
        methods = {it.replace("-", "_"): partial(self.ask_runner, it) for it in self.actions}
        runner = SimpleNamespace(declarations=self.declarations, **methods)
        self.driver = AsyncDriver(self.peerage, runner, runner, clock=self.clock)

    async def call(self, ticket, caller, method, args):
        try:
            answer = await self.driver.call(caller, method, *args)
        except ProblemError as error:
            reply = {"refused": error.problem}
        else:
            has_result = f"{method}-result" in additions()
            self.results[ticket] = answer
            reply = {"done": []} if has_result else {reply_case(method): answer}
        self.answers.append({"ticket": ticket, "reply": reply})

    def take_event(self, function, first, args):
        self.clock.instant = first.get("now", first)
        if "ticket" in first:
            call = self.call(first["ticket"], first["caller"], function, args)
            self.calls[first["ticket"]] = asyncio.create_task(call)
        elif function == "tick":
            self.clock.fire() if self.driver else self.start()
        elif function == "cancel":
            self.calls[args[0]].cancel()
        elif function in ("complete", "hand-over-done"):
            if not (outcome := self.outcomes.pop(args[0])).cancelled():
                outcome.set_result(args[1])
        else:
            self.driver.notify(function, *args)

    def step(self):
        step = {"effects": self.effects, "answers": self.answers}
        self.effects, self.answers = [], []
        return {**step, "wake_at_ms": self.clock.wake_at_ms()}

    def perform(self, loop, method, args):
        function = method.partition(".")[2]
        if args and isinstance(args[0], dict) and {"ticket", "monotonic_ms"} & args[0].keys():
            loop.call_soon(self.take_event, function, args[0], args[1:])
            loop.run_forever()
            return self.step()
        if method == "exchange.open":
            self.actions = args[0]["actions"]
        elif method == "exchange.declare" and not self.driver:
            self.declarations += args
        elif function.endswith("-result"):
            return self.results.pop(args[0])
        elif function.endswith("-order"):
            return self.orders.pop(args[0])
        else:
            return self.peerage.call(method, *args)

    async def close(self):
        for waiting in (*self.calls.values(), *self.outcomes.values()):
            waiting.cancel()
        if self.driver:
            await self.driver.close()


def main():
    loop, host = asyncio.SelectorEventLoop(StopWhenIdle()), Host()
    for request in map(json.loads, sys.stdin.buffer):
        try:
            if request["method"] == "reset":
                loop.run_until_complete(host.close())
                host, answer = Host(), {"ok": None}
            else:
                answer = {"ok": host.perform(loop, **request)}
        except ProblemError as error:
            answer = {"problem": error.problem}
        print(json.dumps(answer, separators=(",", ":")), flush=True)
    loop.run_until_complete(host.close())


main()
