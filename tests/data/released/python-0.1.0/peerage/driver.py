"""The loop that performs the component's effects, one after another on the caller's thread."""

import secrets
import time
from collections import deque
from typing import Any, Protocol

from peerage.component import Peerage, ProblemError
from peerage.types import (
    Binding,
    Caller,
    Change,
    Declaration,
    Entry,
    Mode,
    Outcome,
    Range,
    Receipt,
    Reply,
    WriteOrder,
)

OPERATOR: Caller = {"identity": "operator"}
_STORE_ACTIONS = ("commit", "fetch", "scan")
_WRITES = ("paste", "enter", "submit")


def agent(goal: str, name: str) -> Caller:
    """An agent that the host has proven to be the caller."""
    return {"identity": {"agent": {"goal": goal, "agent": name}}}


class Store(Protocol):
    """An ordered map from keys to values."""

    def commit(self, changes: list[Change]) -> None:
        """Applies all the changes durably, or raises."""

    def fetch(self, keys: list[str]) -> list[Entry]: ...

    def scan(self, span: Range) -> list[Entry]: ...


class Terminals(Protocol):
    """A host's terminals. They may also have `read` and `submit`."""

    @property
    def declarations(self) -> list[Declaration]: ...

    def look(self, binding: Binding) -> Outcome: ...

    def paste(self, order: WriteOrder) -> Outcome: ...

    def enter(self, order: WriteOrder) -> Outcome: ...


class MemoryStore:
    """A store that lasts as long as the object does."""

    def __init__(self) -> None:
        self._records: dict[str, str] = {}

    def commit(self, changes: list[Change]) -> None:
        for change in changes:
            if change["value"] is None:
                self._records.pop(change["key"], None)
            else:
                self._records[change["key"]] = change["value"]

    def fetch(self, keys: list[str]) -> list[Entry]:
        return [{"key": key, "value": self._records[key]} for key in keys if key in self._records]

    def scan(self, span: Range) -> list[Entry]:
        keys = (key for key in self._records if span["start"] <= key < span["end"])
        return self.fetch(sorted(keys, reverse=span["reverse"])[: span["limit"]])


def _now() -> dict[str, int]:
    return {"monotonic_ms": time.monotonic_ns() // 10**6, "wall_ms": time.time_ns() // 10**6}


class Driver:
    """Runs an exchange. Held messages go out inside `call`, or when the host calls `poll`."""

    def __init__(self, peerage: Peerage, store: Store, terminals: Terminals | None = None) -> None:
        self._peerage, self._store, self._terminals = peerage, store, terminals
        self._tickets = 0
        self._wake_at_ms: int | None = None
        self._replies: dict[int, Reply] = {}
        offered = [name for name in ("look", "read", *_WRITES) if hasattr(terminals, name)]
        peerage.open(secrets.randbits(64), [*_STORE_ACTIONS, *offered])
        for declaration in terminals.declarations if terminals else []:
            peerage.call("exchange.declare", declaration)
        self.call(OPERATOR, "ready")

    def call(self, caller: Caller, method: str, *arguments: Any) -> Any:
        """Makes a call of `delivery.exchange` and returns its answer. A refusal is raised."""
        ticket = self._tickets = self._tickets + 1
        self._event(method, {"ticket": ticket, "now": _now(), "caller": caller}, *arguments)
        while ticket not in self._replies:
            time.sleep(self._due_in() or 0)
            self.poll()
        ((kind, answer),) = self._replies.pop(ticket).items()
        if kind == "refused":
            raise ProblemError(answer)
        return answer

    def send(
        self, caller: Caller, target: str, body: str, mode: Mode = "auto", key: str | None = None
    ) -> Receipt:
        """Returns once the message is stored."""
        receipt: Receipt = self.call(
            caller, "send", target, {"body": body, "key": key, "again": False}, mode
        )
        return receipt

    def settle(self, caller: Caller, message_id: str, timeout_ms: int) -> Receipt:
        """The receipt, once the message's outcome is known or the time is up."""
        receipt: Receipt = self.call(caller, "settle", message_id, timeout_ms)["receipt"]
        return receipt

    def poll(self) -> float | None:
        """Does what is due, and returns the seconds until more is; None until the next call."""
        self._event("tick", _now())
        return self._due_in()

    def _due_in(self) -> float | None:
        if self._wake_at_ms is None:
            return None
        return max(self._wake_at_ms - _now()["monotonic_ms"], 0) / 1000

    def _event(self, method: str, *arguments: Any) -> None:
        self._peerage.call(f"exchange.{method}", *arguments)
        effects: deque[tuple[dict[str, Any], float]] = deque()
        while True:
            step = self._peerage.call("exchange.poll")
            self._wake_at_ms = step["wake_at_ms"]
            self._replies.update((answer["ticket"], answer["reply"]) for answer in step["answers"])
            effects.extend((effect, time.monotonic()) for effect in step["effects"])
            if not effects:
                return
            effect, handed_at = effects.popleft()
            ((name, order),) = effect["action"].items()
            is_late = name in _WRITES and time.monotonic() - handed_at > order["within_ms"] / 1000
            outcome = "stale" if is_late else self._perform(name, order)
            self._peerage.call("exchange.complete", _now(), effect["id"], outcome)

    def _perform(self, name: str, order: Any) -> Outcome:
        try:
            result = getattr(self._store if name in _STORE_ACTIONS else self._terminals, name)(
                order
            )
        except Exception as error:
            # Nothing says how far it got.
            return {"uncertain": str(error)}
        outcome: Outcome = {"entries": result} if name in ("fetch", "scan") else result
        return "done" if name == "commit" else outcome
