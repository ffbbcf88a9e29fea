"""Where a host keeps the component's records."""

from collections.abc import Awaitable
from typing import Protocol

from peerage.types import Change, Entry, Range


class Store(Protocol):
    """An ordered map from keys to values."""

    def commit(self, changes: list[Change]) -> None:
        """Applies all the changes durably, or raises."""

    def fetch(self, keys: list[str]) -> list[Entry]: ...

    def scan(self, span: Range) -> list[Entry]: ...


class AsyncStore(Protocol):
    """A `Store` for `AsyncDriver`. Each method may be plain or async."""

    def commit(self, changes: list[Change], /) -> Awaitable[None] | None: ...

    def fetch(self, keys: list[str], /) -> Awaitable[list[Entry]] | list[Entry]: ...

    def scan(self, span: Range, /) -> Awaitable[list[Entry]] | list[Entry]: ...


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
