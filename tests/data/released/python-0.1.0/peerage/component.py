"""One instance of the component."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import wasmtime
from wasmtime import component as wit

from peerage._values import Codec, codec
from peerage.types import Caller, Page, Problem

_INTERFACES = {"registry": "directory", "profiles": "screens", "exchange": "delivery"}
_MEMORY_BYTES = 1 << 30
_codecs: dict[str, tuple[list[Codec], Codec, bool]] = {}


class ProblemError(Exception):
    """The component said no. The instance is unharmed."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem["reason"])
        self.problem = problem
        self.code = problem["code"]


@cache
def _compiled() -> tuple[wasmtime.Engine, wit.Component]:
    config = wasmtime.Config()
    config.cache = True
    engine = wasmtime.Engine(config)
    return engine, wit.Component(engine, files("peerage").joinpath("peerage.wasm").read_bytes())


class Peerage:
    """One registry, one set of profiles and, after `open`, one exchange."""

    def __init__(self) -> None:
        engine, self._component = _compiled()
        self._store = wasmtime.Store(engine)
        self._store.set_limits(memory_size=_MEMORY_BYTES)
        self._instance = wit.Linker(engine).instantiate(self._store, self._component)
        self._resources = {
            it: self._invoke(it, f"[constructor]{it}") for it in ("registry", "profiles")
        }

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls any method of the WIT, such as `registry.goals` or `exchange.poll`."""
        resource = method.partition(".")[0]
        if resource not in self._resources:
            raise ValueError(f"there is no {resource}; an exchange needs `open` first")
        return self._invoke(resource, f"[method]{method}", self._resources[resource], *arguments)

    def open(self, seed: int, actions: list[str]) -> None:
        """Opens the exchange, in place of any earlier one."""
        shared = self._resources["registry"], self._resources["profiles"]
        options = {"seed": seed, "actions": actions}
        opened = self._invoke("exchange", "[static]exchange.open", *shared, options)
        if earlier := self._resources.get("exchange"):
            earlier.drop(self._store)
        self._resources["exchange"] = opened

    def load(self, source: str, snapshot: bytes | str, wall_ms: int = 0) -> list[str]:
        """Reads a registry or LoopX's status, and returns the ids of its goals."""
        goals: list[str] = self.call("registry.load", source, snapshot, None, wall_ms)
        return goals

    def add_profile(self, profile: bytes | str) -> str:
        """Adds an agent profile, and returns its kind."""
        kind: str = self.call("profiles.add", profile)
        return kind

    def directory(self, caller: Caller, wall_ms: int, page: Page | None = None) -> dict[str, Any]:
        """One page of a goal, with no presence."""
        packet = self.call("registry.directory", caller, page or {}, None, wall_ms)
        document: dict[str, Any] = json.loads(packet["json"])
        return document

    def _invoke(self, resource: str, name: str, *arguments: Any) -> Any:
        interface = self._component.get_export_index(f"peerage:core/{_INTERFACES[resource]}@1.0.0")
        index = self._component.get_export_index(name, interface)
        function = index and self._instance.get_func(self._store, index)
        if not function:
            raise ValueError(f"the component has no {name}")
        if name not in _codecs:
            kind = function.type(self._store)
            can_fail = isinstance(kind.result, wit.ResultType)
            _codecs[name] = [codec(it) for _, it in kind.params], codec(kind.result), can_fail
        parameters, result, can_fail = _codecs[name]
        lowered = [it.lower(value) for it, value in zip(parameters, arguments, strict=True)]
        returned = result.lift(function(self._store, *lowered))
        function.post_return(self._store)
        if not can_fail:
            return returned
        if "err" in returned:
            raise ProblemError(returned["err"])
        return None if returned == "ok" else returned["ok"]
