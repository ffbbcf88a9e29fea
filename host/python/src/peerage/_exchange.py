"""What both drivers say to the component, and make of its steps. Nothing here waits."""

import secrets
from typing import Any, NamedTuple

from peerage._values import MisfitError
from peerage.clocks import Clock
from peerage.component import Peerage, ProblemError, additions
from peerage.stores import AsyncStore
from peerage.terminals import AsyncTerminals
from peerage.types import Caller, Effect, Letter, Reply

_STORE_ACTIONS = ("commit", "fetch", "scan")
_WRITES = ("paste", "enter", "submit")
_TERMINAL_ACTIONS = ("look", "read", *_WRITES, "hand_over")


class Job(NamedTuple):
    """An effect, as a call of the store's or the terminals' method of this name."""

    effect: int
    method: str
    order: Any
    #: The function that takes its outcome.
    reported_to: str
    ordered_at_ms: int

    @property
    def is_for_store(self) -> bool:
        return self.method in _STORE_ACTIONS


def letter(body: str, key: str | None) -> Letter:
    return {"body": body, "key": key, "again": False}


def answer_of(reply: Reply) -> Any:
    """Raises a refusal."""
    ((kind, answer),) = reply.items()
    if kind == "refused":
        raise ProblemError(answer)
    return answer


def _cause(error: BaseException) -> str:
    if isinstance(error, MisfitError) and error.path[0] == "outcome" and error.path[1:]:
        del error.path[0]
    return str(error) if isinstance(error, MisfitError | ProblemError) else repr(error)


class Exchange:
    """After each event or report, take the `step`."""

    def __init__(
        self, peerage: Peerage, store: AsyncStore, terminals: AsyncTerminals | None, clock: Clock
    ) -> None:
        self._peerage, self._store, self._terminals, self._clock = peerage, store, terminals, clock
        self._tickets = 0
        self._result_functions: dict[int, str] = {}
        self.wake_at_ms: int | None = None
        offered = [it.replace("_", "-") for it in _TERMINAL_ACTIONS if hasattr(terminals, it)]
        peerage.open(secrets.randbits(64), [*_STORE_ACTIONS, *offered])
        for declaration in terminals.declarations if terminals else []:
            self._invoke("declare", declaration)

    def begin(self, caller: Caller, method: str, *arguments: Any) -> int:
        """Makes a call, and returns the ticket that its reply will have."""
        ticket = self._tickets = self._tickets + 1
        call = {"ticket": ticket, "now": self._clock.now(), "caller": caller}
        self._invoke(method, call, *arguments)
        if (function := f"{method.replace('_', '-')}-result") in additions():
            self._result_functions[ticket] = function
        return ticket

    def notify(self, event: str, *arguments: Any) -> None:
        self._invoke(event, self._clock.now(), *arguments)

    def step(self) -> tuple[dict[int, Reply], list[Job]]:
        """The replies by their tickets, and what there is to do."""
        step = self._invoke("poll")
        self.wake_at_ms = step["wake_at_ms"]
        replies = {it["ticket"]: self._with_result(**it) for it in step["answers"]}
        return replies, [self._job(it) for it in step["effects"]]

    def perform(self, job: Job) -> Any:
        """Whatever the host's method returns."""
        waited_ms = self._clock.now()["monotonic_ms"] - job.ordered_at_ms
        if job.method in _WRITES and waited_ms > job.order["within_ms"]:
            return "stale"
        return getattr(self._store if job.is_for_store else self._terminals, job.method)(job.order)

    def report(self, job: Job, result: Any) -> None:
        """If this raises, the result was no outcome of the job, which is still to be reported."""
        if job.is_for_store:
            result = "done" if job.method == "commit" else {"entries": result}
        self.notify(job.reported_to, job.effect, result)

    def report_failure(self, job: Job, error: BaseException) -> None:
        """Nothing says how far the job got, so a write is never made again."""
        self.notify(job.reported_to, job.effect, {"uncertain": f"{job.method}: {_cause(error)}"})

    def _invoke(self, function: str, *arguments: Any) -> Any:
        function = function.replace("_", "-")
        return self._peerage.call(f"{additions().get(function, 'exchange')}.{function}", *arguments)

    def _with_result(self, ticket: int, reply: Reply) -> Reply:
        function = self._result_functions.pop(ticket, None)
        return {"done": self._invoke(function, ticket)} if function and "done" in reply else reply

    def _job(self, effect: Effect) -> Job:
        order: Any
        ((method, order),) = effect["action"].items()
        reported_to = "complete"
        if method == "extension":
            method = order["name"].replace("-", "_")
            order, reported_to = self._invoke(f"{method}_order", effect["id"]), f"{method}_done"
        return Job(effect["id"], method, order, reported_to, self._clock.now()["monotonic_ms"])
