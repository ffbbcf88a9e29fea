"""Where a driver gets the time from."""

import asyncio
import time
from collections.abc import Callable
from typing import Protocol

from peerage.types import Instant


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    """All the time that an `AsyncDriver` knows. A test can give it one that it moves itself."""

    def now(self) -> Instant: ...

    def call_at(self, monotonic_ms: int, callback: Callable[[], object], /) -> Timer:
        """Calls back on the event loop at that time, and never before it has returned."""


class SystemClock:
    def now(self) -> Instant:
        return {"monotonic_ms": time.monotonic_ns() // 10**6, "wall_ms": time.time_ns() // 10**6}

    def seconds_until(self, monotonic_ms: int) -> float:
        return max(monotonic_ms - self.now()["monotonic_ms"], 0) / 1000

    def call_at(self, monotonic_ms: int, callback: Callable[[], object], /) -> Timer:
        return asyncio.get_running_loop().call_later(self.seconds_until(monotonic_ms), callback)
