"""Jobs on terminals that run on other threads, so that one that hangs delays no other."""

import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from peerage._exchange import Job

#: Past this many for one agent, its terminal hangs, and more threads would only pile up.
_MAX_JOBS_OF_AN_AGENT = 8

Finished = tuple[Job, Future[Any]]


def _pid(job: Job) -> int:
    pid: int = job.order.get("binding", job.order)["process"]["pid"]
    return pid


class Threads:
    """A pool would not do: it waits for its threads when the program ends."""

    def __init__(self, perform: Callable[[Job], Any]) -> None:
        self._perform = perform
        self._running: Counter[int] = Counter()
        self._finished: SimpleQueue[Finished] = SimpleQueue()

    @property
    def is_busy(self) -> bool:
        return self._running.total() > 0

    def start(self, job: Job) -> None:
        self._running[_pid(job)] += 1
        if self._running[_pid(job)] <= _MAX_JOBS_OF_AN_AGENT:
            threading.Thread(target=self._run, args=[job, self._perform], daemon=True).start()
        else:
            case = "unavailable" if job.method == "hand_over" else "failed"
            self._run(job, lambda _: {case: "its terminal has not answered earlier calls"})

    def finished(self, within: float) -> Finished | None:
        with suppress(Empty):
            job, outcome = self._finished.get(timeout=within)
            self._running -= Counter([_pid(job)])
            return job, outcome
        return None

    def _run(self, job: Job, perform: Callable[[Job], Any]) -> None:
        outcome: Future[Any] = Future()
        try:
            outcome.set_result(perform(job))
        except BaseException as error:
            outcome.set_exception(error)
        self._finished.put((job, outcome))
