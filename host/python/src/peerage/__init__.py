"""Embeds the peerage component. An agent that only wants to message its peers needs
`peerage.agent_message`."""

from peerage.async_driver import AsyncDriver, ClosedError
from peerage.callers import OPERATOR, agent
from peerage.clocks import Clock
from peerage.component import Peerage, ProblemError
from peerage.driver import Driver
from peerage.gateway import Gateway, Launch
from peerage.stores import AsyncStore, MemoryStore, Store
from peerage.terminals import AsyncTerminals, Terminals

__all__ = [
    "OPERATOR",
    "AsyncDriver",
    "AsyncStore",
    "AsyncTerminals",
    "Clock",
    "ClosedError",
    "Driver",
    "Gateway",
    "Launch",
    "MemoryStore",
    "Peerage",
    "ProblemError",
    "Store",
    "Terminals",
    "agent",
]
