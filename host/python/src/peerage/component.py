"""One instance of the component."""

import json
from functools import cache
from importlib.resources import files
from typing import Any

import wasmtime
from wasmtime import component as wit

from peerage._values import Codec, codec
from peerage.types import Caller, Page, Problem

_RESOURCES = {"registry": "directory", "profiles": "screens", "exchange": "delivery"}
_MEMORY_BYTES = 1 << 30
_codecs: dict[str, tuple[dict[str, Codec], Codec, bool]] = {}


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


def _type_of(export: Any) -> Any:
    """Some releases of wasmtime wrap an export's type."""
    return getattr(export, "ty", export)


@cache
def additions() -> dict[str, str]:
    """The functions that 2.0.0 adds, each with its interface."""
    engine, component = _compiled()
    return {
        name: interface.removeprefix("peerage:core/").removesuffix("@2.0.0")
        for interface, instance in component.type.exports(engine).items()
        if interface.endswith("@2.0.0")
        for name, kind in _type_of(instance).exports(engine).items()
        if isinstance(_type_of(kind), wit.FuncType)
    }


class Peerage:
    """One registry, one set of profiles and, after `open`, one exchange."""

    def __init__(self) -> None:
        engine, self._component = _compiled()
        self._store = wasmtime.Store(engine)
        self._store.set_limits(memory_size=_MEMORY_BYTES)
        self._instance = wit.Linker(engine).instantiate(self._store, self._component)
        self._resources: dict[str, Any] = {}
        for resource in ("registry", "profiles"):
            self._resources[resource] = self._invoke(resource, f"[constructor]{resource}")

    def call(self, method: str, *arguments: Any) -> Any:
        """Calls any function of the WIT, such as `registry.goals` or `nodes.node-id`.

        The instance passes its own registry, profiles and exchange, so leave those out.
        """
        owner, _, name = method.partition(".")
        return self._invoke(owner, f"[method]{method}" if owner in _RESOURCES else name, *arguments)

    def open(self, seed: int, actions: list[str]) -> None:
        """Opens the exchange, in place of any earlier one."""
        options = {"seed": seed, "actions": actions}
        opened = self._invoke("exchange", "[static]exchange.open", options)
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

    def _resource(self, name: str) -> Any:
        if name not in self._resources:
            raise ValueError(f"there is no {name}; an exchange needs `open` first")
        return self._resources[name]

    def _invoke(self, owner: str, name: str, *arguments: Any) -> Any:
        """`owner` is a resource of 1.0.0 or an interface of 2.0.0."""
        versioned = f"{_RESOURCES[owner]}@1.0.0" if owner in _RESOURCES else f"{owner}@2.0.0"
        interface = self._component.get_export_index(f"peerage:core/{versioned}")
        index = interface and self._component.get_export_index(name, interface)
        function = index and self._instance.get_func(self._store, index)
        if not function:
            raise ValueError(f"the component has no {name}")
        if name not in _codecs:
            kind = function.type(self._store)
            by_name = {owner if key == "self" else key: codec(it) for key, it in kind.params}
            _codecs[name] = by_name, codec(kind.result), isinstance(kind.result, wit.ResultType)
        parameters, result, can_fail = _codecs[name]
        # Resources come first.
        values = [*(self._resource(it) for it in parameters if it in _RESOURCES), *arguments]
        if len(values) != len(parameters):
            wanted = [it.replace("-", "_") for it in parameters if it not in _RESOURCES]
            raise ValueError(f"{name.removeprefix('[method]')} takes ({', '.join(wanted)})")
        lowered = [
            it.lower_at(parameter.replace("-", "_"), value)
            for (parameter, it), value in zip(parameters.items(), values, strict=True)
        ]
        returned = result.lift(function(self._store, *lowered))
        function.post_return(self._store)
        if not can_fail:
            return returned
        if "err" in returned:
            raise ProblemError(returned["err"])
        return None if returned == "ok" else returned["ok"]
