"""Who makes a call."""

from peerage.types import Caller

OPERATOR: Caller = {"identity": "operator"}


def agent(goal: str, name: str) -> Caller:
    """An agent that the host has proven to be the caller."""
    return {"identity": {"agent": {"goal": goal, "agent": name}}}
