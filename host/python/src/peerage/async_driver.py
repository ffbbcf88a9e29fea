"""The loop that performs the component's effects side by side, as tasks of asyncio."""

import asyncio
import inspect
from typing import Any, Self

from peerage._calls import AsyncCalls
from peerage._exchange import Exchange, Job, answer_of, letter
from peerage.callers import OPERATOR
from peerage.clocks import Clock, SystemClock, Timer
from peerage.component import Peerage
from peerage.stores import AsyncStore
from peerage.terminals import AsyncTerminals
from peerage.types import Caller, Collection, Mode, Receipt, Reply, RequestStatus

#: By then the component has given up on any action of a terminal.
_TERMINAL_PATIENCE_MS = 10_000


class ClosedError(RuntimeError):
    """The driver was closed or, if this has a cause, it broke. What is stored stays."""


class AsyncDriver(AsyncCalls):
    """Runs an exchange on the running event loop, and sends held messages by its own timer.

    Use it from that loop's thread alone. Plain methods of the store and the terminals run there too,
    so they must not block. Cancelling a task ends its wait; any other call runs to its end.
    """

    def __init__(
        self,
        peerage: Peerage,
        store: AsyncStore,
        terminals: AsyncTerminals | None = None,
        *,
        clock: Clock | None = None,
    ) -> None:
        self._loop = asyncio.get_running_loop()
        self._clock = clock or SystemClock()
        self._exchange = Exchange(peerage, store, terminals, self._clock)
        #: None in place of a reply says that the driver has stopped.
        self._waiting: dict[int, asyncio.Future[Reply | None]] = {}
        self._running: dict[asyncio.Task[Any], Job] = {}
        self._timer: Timer | None = None
        self._is_closed = False
        self._failure: Exception | None = None
        self.notify("tick")

    async def __aenter__(self) -> Self:
        """Returns once the store has been read, and raises if it cannot be."""
        try:
            await self.call(OPERATOR, "ready")
        except BaseException:
            await self.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Fails the calls that wait, and returns once the store and the terminals are left alone."""
        self._stop()
        others = self._running.keys() - {asyncio.current_task()}
        await asyncio.gather(*others, return_exceptions=True)

    async def send(
        self, caller: Caller, target: str, body: str, mode: Mode = "auto", key: str | None = None
    ) -> Receipt:
        """Returns once the message is stored."""
        return await self.call(caller, "send", target, letter(body, key), mode)

    async def settle(self, caller: Caller, message_id: str, timeout_ms: int) -> Receipt:
        """The receipt, once the message's outcome is known or the time is up."""
        return (await self.call(caller, "settle", message_id, timeout_ms))["receipt"]

    async def ask(
        self,
        caller: Caller,
        target: str,
        body: str,
        timeout_ms: int,
        mode: Mode = "auto",
        key: str | None = None,
    ) -> RequestStatus:
        """Sends a request, and returns once it has ended or is stuck, or the time is up."""
        asked = await self.call(caller, "ask", target, letter(body, key), mode, timeout_ms > 0)
        return (await self.collect(caller, [asked["message_id"]], timeout_ms))["requests"][0]

    async def collect(
        self, caller: Caller, message_ids: list[str], timeout_ms: int, any: bool = False
    ) -> Collection:
        """Waits for all these requests or, with `any`, for one. It returns early if one is stuck."""
        return await self.call(caller, "collect", message_ids, any, timeout_ms)

    async def _call(self, caller: Caller, method: str, *arguments: Any) -> Any:
        return answer_of(await self.forward(caller, method, *arguments))

    async def forward(self, caller: Caller, method: str, *arguments: Any) -> Reply:
        """Makes a call for a server: a refusal is a reply, and a typed result is that of `done`."""
        if self._is_closed:
            raise self._closed_error()
        ticket = self._exchange.begin(caller, method, *arguments)
        answered = self._waiting[ticket] = self._loop.create_future()
        self._advance()
        try:
            reply: Reply | None = await answered
        except asyncio.CancelledError:
            if self._waiting.pop(ticket, None):
                self._notify("cancel", ticket)
            raise
        if reply is None:
            raise self._closed_error()
        return reply

    def _notify(self, event: str, *arguments: Any) -> None:
        if self._is_closed:
            raise self._closed_error()
        self._exchange.notify(event, *arguments)
        self._advance()

    def _closed_error(self) -> ClosedError:
        error = ClosedError("the driver is closed")
        error.__cause__ = self._failure
        return error

    def _advance(self) -> None:
        try:
            replies, jobs = self._exchange.step()
        except Exception as error:
            return self._stop(error)
        if self._timer:
            self._timer.cancel()
        wake_at_ms = self._exchange.wake_at_ms
        self._timer = None if wake_at_ms is None else self._clock.call_at(wake_at_ms, self._wake)
        for ticket, reply in replies.items():
            self._answer(ticket, reply)
        for job in jobs:
            self._start(job)

    def _wake(self) -> None:
        try:
            self.notify("tick")
        except Exception as error:
            self._stop(error)

    def _answer(self, ticket: int, reply: Reply | None) -> None:
        answered = self._waiting.pop(ticket, None)
        if answered and not answered.cancelled():
            answered.set_result(reply)

    def _start(self, job: Job) -> None:
        task = self._loop.create_task(self._perform(job), name=f"peerage {job.method}")
        self._running[task] = job
        task.add_done_callback(self._report)
        if not job.is_for_store:
            # Or hung looks would pile up, and a write could land long after it was put in doubt.
            timer = self._clock.call_at(job.ordered_at_ms + _TERMINAL_PATIENCE_MS, task.cancel)
            task.add_done_callback(lambda _: timer.cancel())

    async def _perform(self, job: Job) -> Any:
        result = self._exchange.perform(job)
        return await result if inspect.isawaitable(result) else result

    def _report(self, task: asyncio.Task[Any]) -> None:
        job = self._running.pop(task)
        if self._is_closed:
            return
        try:
            self._exchange.report(job, task.result())
        except BaseException as error:
            # The task has already passed on an interrupt to the loop.
            self._report_failure(job, error)
        else:
            self._advance()

    def _report_failure(self, job: Job, error: BaseException) -> None:
        try:
            self._exchange.report_failure(job, error)
        except Exception as failure:
            self._stop(failure)
        else:
            self._advance()

    def _stop(self, failure: Exception | None = None) -> None:
        """With a failure, the component itself cannot go on, and no caller must wait for it."""
        if self._is_closed:
            return
        self._is_closed, self._failure = True, failure
        if self._timer:
            self._timer.cancel()
        for ticket in list(self._waiting):
            self._answer(ticket, None)
        for task, job in self._running.items():
            # A commit that went on in a thread could land under the store's next user.
            if not job.is_for_store:
                task.cancel()
