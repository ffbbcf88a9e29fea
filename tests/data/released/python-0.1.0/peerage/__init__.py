"""Embeds the peerage component. An agent that only wants to message its peers needs
`peerage.agent_message`."""

from peerage.component import Peerage, ProblemError
from peerage.driver import OPERATOR, Driver, MemoryStore, Store, Terminals, agent

__all__ = [
    "OPERATOR",
    "Driver",
    "MemoryStore",
    "Peerage",
    "ProblemError",
    "Store",
    "Terminals",
    "agent",
]
