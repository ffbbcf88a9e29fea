"""How a host reads and writes to its terminals."""

from collections.abc import Awaitable
from typing import Protocol

from peerage.types import Binding, Declaration, Outcome, WriteOrder


class Terminals(Protocol):
    """A host's terminals. They may also have `read`, `submit` and `hand_over`.

    A write that raises or returns no outcome may have happened, so it is never made again.
    """

    @property
    def declarations(self) -> list[Declaration]: ...

    def look(self, binding: Binding) -> Outcome: ...

    def paste(self, order: WriteOrder) -> Outcome: ...

    def enter(self, order: WriteOrder) -> Outcome: ...


class AsyncTerminals(Protocol):
    """`Terminals` for `AsyncDriver`. Each method may be plain or async."""

    @property
    def declarations(self) -> list[Declaration]: ...

    def look(self, binding: Binding, /) -> Awaitable[Outcome] | Outcome: ...

    def paste(self, order: WriteOrder, /) -> Awaitable[Outcome] | Outcome: ...

    def enter(self, order: WriteOrder, /) -> Awaitable[Outcome] | Outcome: ...
