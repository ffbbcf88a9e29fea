"""What the tests of the Python drivers share: two agents, their terminals, and simulated time."""

import asyncio
import selectors
import sys
from types import SimpleNamespace

from support import ROOT

sys.path.insert(0, str(ROOT / "host/python/src"))
from peerage import OPERATOR, AsyncDriver, MemoryStore, Peerage

AGENTS = {"api": 1, "docs": 2}
PROFILE = """version = 1
kind = "test"
input.prompt = '\\A> '
paste.settle_ms = 0
cue = [{ name = "working", state = "working", in = "above", rows = 1, text = "^working" }]
"""
PROSE = dict.fromkeys(["caller_proof", "identifiers", "states", "survives", "sequence"], "")
OFFERS = {"writes": True, "max_lines": 0, "pinned_waits": True}
LISTS = {"sources": [], "delivery_errors": [], "details": []}


def team():
    peerage = Peerage()
    peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api", "docs"]}')
    peerage.add_profile(PROFILE)
    return peerage


def binding(name):
    """Each agent has a provider of its own, with its name."""
    place = {"provider": name, "location": name, "session_ref": "", "folder": ""}
    process = {"pid": AGENTS[name], "started": 1}
    return {"agent": {"goal": "shop", "agent": name}, "kind": "test", "process": process, **place}


class Prompts:
    """Terminals whose agents take one message and then work."""

    def __init__(self):
        self.declarations = [{"name": name, **PROSE, **OFFERS, **LISTS} for name in AGENTS]
        self.shown = dict.fromkeys(AGENTS, "> ")
        self.obstacles, self.writes = [], []

    def look(self, binding):
        ansi = self.shown[binding["location"]]
        rows = ansi.split("\n")
        cursor = {"column": len(rows[-1]), "row": len(rows) - 1, "visible": True}
        screen = {"columns": 200, "rows": 24, "ansi": ansi, "cursor": cursor, "title": ""}
        rest = {"obstacles": self.obstacles, "channel_open": False, "stamp": "", "details": []}
        return {"seen": {"screen": screen, "process": binding["process"], **rest}}

    def paste(self, order):
        return self.write("paste", order, "> " + order["text"].replace("\n", "\n  "))

    def enter(self, order):
        return self.write("enter", order, "working\n> ")

    def write(self, verb, order, shown):
        name = order["binding"]["location"]
        self.writes.append(f"{verb} {name}")
        self.shown[name] = shown
        return "done"


class SimulatedTime(selectors.DefaultSelector):
    """A driver's clock, which jumps to the next timer whenever the event loop would sleep."""

    def __init__(self):
        super().__init__()
        self.ms, self.timers = 0, {}

    def now(self):
        return {"monotonic_ms": self.ms, "wall_ms": 1_773_144_000_000 + self.ms}

    def call_at(self, monotonic_ms, callback):
        key = object()
        self.timers[key] = monotonic_ms, callback
        return SimpleNamespace(cancel=lambda: self.timers.pop(key, None))

    async def sleep(self, ms):
        woken = asyncio.Event()
        self.call_at(self.ms + ms, woken.set)
        await woken.wait()

    def select(self, timeout=None):
        if timeout is None:
            assert self.timers, "every task waits, and for no timer"
            at, callback = self.timers.pop(min(self.timers, key=lambda it: self.timers[it][0]))
            self.ms = max(self.ms, at)
            callback()
        return []

    def run(self, scenario, terminals=None, store=None):
        """Gives the scenario an open driver. With terminals, both agents are bound."""

        async def main():
            store_or_default = store or MemoryStore()
            async with AsyncDriver(team(), store_or_default, terminals, clock=self) as driver:
                for name in AGENTS if terminals else []:
                    await driver.call(OPERATOR, "bind", binding(name))
                return await scenario(driver)

        unhandled = []
        with asyncio.Runner(loop_factory=lambda: asyncio.SelectorEventLoop(self)) as runner:
            runner.get_loop().set_exception_handler(lambda _, context: unhandled.append(context))
            result = runner.run(main())
        assert not unhandled
        return result
