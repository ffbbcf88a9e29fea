"""The loop that performs the component's effects, one after another on the caller's thread."""

import inspect
import secrets
import time
from collections import deque
from typing import Any, Protocol

from peerage.component import Peerage, ProblemError, additions
from peerage.types import (
    Binding,
    Caller,
    Change,
    Collection,
    Declaration,
    Entry,
    Mode,
    Outcome,
    Range,
    Receipt,
    Reply,
    RequestStatus,
    WriteOrder,
)

OPERATOR: Caller = {"identity": "operator"}
_STORE_ACTIONS = ("commit", "fetch", "scan")
_WRITES = ("paste", "enter", "submit")
_TERMINAL_ACTIONS = ("look", "read", *_WRITES, "hand-over")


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
    """A host's terminals. They may also have `read`, `submit` and `hand_over`.

    A write that raises or returns no outcome may have happened, so it is never made again.
    """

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


def _qualified(function: str) -> str:
    return f"{additions().get(function, 'exchange')}.{function}"


class Driver:
    """Runs an exchange. Held messages go out inside `call`, or when the host calls `poll`."""

    def __init__(self, peerage: Peerage, store: Store, terminals: Terminals | None = None) -> None:
        self._peerage, self._store, self._terminals = peerage, store, terminals
        self._tickets = 0
        self._wake_at_ms: int | None = None
        self._replies: dict[int, Reply] = {}
        self._result_functions: dict[int, str] = {}
        self._effects: deque[tuple[dict[str, Any], float]] = deque()
        offered = [it for it in _TERMINAL_ACTIONS if hasattr(terminals, it.replace("-", "_"))]
        peerage.open(secrets.randbits(64), [*_STORE_ACTIONS, *offered])
        for declaration in terminals.declarations if terminals else []:
            peerage.call("exchange.declare", declaration)
        self.call(OPERATOR, "ready")

    def call(self, caller: Caller, method: str, *arguments: Any) -> Any:
        """Makes a call of either version of the WIT, and returns its answer. A refusal is raised."""
        ticket = self._tickets = self._tickets + 1
        method = method.replace("_", "-")
        if f"{method}-result" in additions():
            self._result_functions[ticket] = _qualified(f"{method}-result")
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

    def ask(
        self,
        caller: Caller,
        target: str,
        body: str,
        timeout_ms: int,
        mode: Mode = "auto",
        key: str | None = None,
    ) -> RequestStatus:
        """Sends a request, and returns once it has ended or is stuck, or the time is up."""
        letter = {"body": body, "key": key, "again": False}
        asked = self.call(caller, "ask", target, letter, mode, timeout_ms > 0)
        return self.collect(caller, [asked["message_id"]], timeout_ms)["requests"][0]

    def collect(
        self, caller: Caller, message_ids: list[str], timeout_ms: int, any: bool = False
    ) -> Collection:
        """Waits for all these requests or, with `any`, for one. It returns early if one is stuck."""
        collection: Collection = self.call(caller, "collect", message_ids, any, timeout_ms)
        return collection

    def notify(self, event: str, *arguments: Any) -> None:
        """Gives the component an event such as `changed`, with the arguments that follow `now`."""
        self._event(event.replace("_", "-"), _now(), *arguments)

    def poll(self) -> float | None:
        """Does what is due, and returns the seconds until more is; None until the next call."""
        self._event("tick", _now())
        return self._due_in()

    def _due_in(self) -> float | None:
        if self._wake_at_ms is None:
            return None
        return max(self._wake_at_ms - _now()["monotonic_ms"], 0) / 1000

    def _event(self, method: str, *arguments: Any) -> None:
        self._peerage.call(_qualified(method), *arguments)
        while True:
            step = self._peerage.call("exchange.poll")
            self._wake_at_ms = step["wake_at_ms"]
            for answer in step["answers"]:
                self._keep(**answer)
            self._effects.extend((effect, time.monotonic()) for effect in step["effects"])
            if not self._effects:
                return
            self._carry_out(*self._effects.popleft())

    def _keep(self, ticket: int, reply: Reply) -> None:
        function = self._result_functions.pop(ticket, None)
        if function and "done" in reply:
            reply = {"done": self._peerage.call(function, ticket)}
        self._replies[ticket] = reply

    def _carry_out(self, effect: dict[str, Any], handed_at: float) -> None:
        ((name, order),) = effect["action"].items()
        report = "exchange.complete"
        if name == "extension":
            name, report = order["name"], _qualified(f"{order['name']}-done")
            order = self._peerage.call(_qualified(f"{name}-order"), effect["id"])
        is_late = name in _WRITES and time.monotonic() - handed_at > order["within_ms"] / 1000
        try:
            outcome = "stale" if is_late else self._perform(name, order)
            self._peerage.call(report, _now(), effect["id"], outcome)
        except BaseException as error:
            # It raised, or the component took its result for no outcome. Nothing says how far it
            # got.
            self._peerage.call(report, _now(), effect["id"], {"uncertain": f"{name}: {error!r}"})
            if not isinstance(error, Exception):
                raise

    def _perform(self, name: str, order: Any) -> Outcome:
        performer = self._store if name in _STORE_ACTIONS else self._terminals
        result = getattr(performer, name.replace("-", "_"))(order)
        if inspect.isawaitable(result):
            raise TypeError("the driver does not await; use a plain function")
        outcome: Outcome = {"entries": result} if name in ("fetch", "scan") else result
        return "done" if name == "commit" else outcome
