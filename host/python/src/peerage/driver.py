"""The loop that performs the component's effects, one after another on the caller's thread."""

import inspect
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from peerage._calls import BlockingCalls
from peerage._exchange import Exchange, Job, answer_of, letter
from peerage._threads import Threads
from peerage.callers import OPERATOR, agent
from peerage.clocks import SystemClock
from peerage.component import Peerage
from peerage.stores import MemoryStore, Store
from peerage.terminals import Terminals
from peerage.types import Caller, Collection, Mode, Receipt, Reply, RequestStatus

# Programs import all of these from here too.
__all__ = ["OPERATOR", "Driver", "MemoryStore", "Store", "Terminals", "agent"]

#: How often `poll` asks to be called while jobs run on other threads.
_JOB_POLL_SECONDS = 0.005


class Driver(BlockingCalls):
    """Runs an exchange. Held messages go out inside `call`, or when the host calls `poll`.

    With `threads`, each method of the terminals runs on a thread of its own, side by side with
    others. One that hangs then makes only its own agent unreachable.
    """

    def __init__(
        self,
        peerage: Peerage,
        store: Store,
        terminals: Terminals | None = None,
        *,
        threads: bool = False,
    ) -> None:
        self._clock = SystemClock()
        self._exchange = Exchange(peerage, store, terminals, self._clock)
        self._replies: dict[int, Reply] = {}
        self._jobs: deque[Job] = deque()
        self._threads = Threads(self._exchange.perform) if threads else None
        self.call(OPERATOR, "ready")

    def send(
        self, caller: Caller, target: str, body: str, mode: Mode = "auto", key: str | None = None
    ) -> Receipt:
        """Returns once the message is stored."""
        return self.call(caller, "send", target, letter(body, key), mode)

    def settle(self, caller: Caller, message_id: str, timeout_ms: int) -> Receipt:
        """The receipt, once the message's outcome is known or the time is up."""
        return self.call(caller, "settle", message_id, timeout_ms)["receipt"]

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
        asked = self.call(caller, "ask", target, letter(body, key), mode, timeout_ms > 0)
        return self.collect(caller, [asked["message_id"]], timeout_ms)["requests"][0]

    def collect(
        self, caller: Caller, message_ids: list[str], timeout_ms: int, any: bool = False
    ) -> Collection:
        """Waits for all these requests or, with `any`, for one. It returns early if one is stuck."""
        return self.call(caller, "collect", message_ids, any, timeout_ms)

    def poll(self) -> float | None:
        """Does what is due, and returns the seconds until more is; None until the next call."""
        self.notify("tick")
        due_in = self._due_in()
        if self._threads and self._threads.is_busy:
            return _JOB_POLL_SECONDS if due_in is None else min(due_in, _JOB_POLL_SECONDS)
        return due_in

    def _call(self, caller: Caller, method: str, *arguments: Any) -> Any:
        ticket = self._exchange.begin(caller, method, *arguments)
        self._advance()
        while ticket not in self._replies:
            if self._threads:
                self._take_finished(within=self._due_in() or _JOB_POLL_SECONDS)
            else:
                time.sleep(self._due_in() or 0)
            self.poll()
        return answer_of(self._replies.pop(ticket))

    def _notify(self, event: str, *arguments: Any) -> None:
        self._exchange.notify(event, *arguments)
        self._advance()

    def _due_in(self) -> float | None:
        wake_at_ms = self._exchange.wake_at_ms
        return None if wake_at_ms is None else self._clock.seconds_until(wake_at_ms)

    def _advance(self) -> None:
        while True:
            replies, jobs = self._exchange.step()
            self._replies.update(replies)
            self._jobs.extend(jobs)
            if self._jobs:
                self._begin(self._jobs.popleft())
            elif not self._take_finished(within=0):
                return

    def _begin(self, job: Job) -> None:
        if self._threads and not job.is_for_store:
            self._threads.start(job)
        else:
            self._report(job, partial(self._exchange.perform, job))

    def _take_finished(self, within: float) -> bool:
        finished = self._threads and self._threads.finished(within)
        if finished:
            self._report(finished[0], finished[1].result)
        return bool(finished)

    def _report(self, job: Job, outcome: Callable[[], Any]) -> None:
        try:
            result = outcome()
            if inspect.isawaitable(result):
                if inspect.iscoroutine(result):
                    result.close()
                raise TypeError("Driver does not await; use AsyncDriver, or a plain function")
            self._exchange.report(job, result)
        except BaseException as error:
            self._exchange.report_failure(job, error)
            if not isinstance(error, Exception):
                raise
