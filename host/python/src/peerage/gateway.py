"""peerage's tools, hooks and commands for a host's own agents."""

import asyncio
import inspect
import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE
from typing import Any, Self, cast

from peerage._pipe import HostCommand, Pipe, StrPath, refusal
from peerage.async_driver import AsyncDriver
from peerage.callers import OPERATOR
from peerage.component import Peerage, ProblemError, additions
from peerage.stores import AsyncStore
from peerage.terminals import AsyncTerminals
from peerage.types import Address, Binding, Detail, Handover, Link, Problem, Process

#: The gateway's questions that are functions of the WIT.
_PLAIN = {
    "identify_caller": "callers.identify-caller",
    "require_operator": "registry.require-operator",
    "goal_of": "registry.goal-of",
    "goals": "registry.goals",
    "kinds": "profiles.kinds",
    "guess_kind": "profiles.guess-kind",
}


@dataclass(frozen=True)
class Launch:
    """What to start in place of an agent's own command. The process becomes the agent once it is bound."""

    #: The profile to bind it with, if one describes it.
    kind: str | None
    #: The program and its arguments.
    command: list[str]
    #: Variables to set on top of the host's own.
    environment: dict[str, str]
    #: The files that were written for it, which it must be able to read.
    files: list[str]
    #: What it has to do without, and why.
    warnings: list[str]


class Gateway:
    """An `AsyncDriver` whose agents have peerage's tools, hooks and commands. Use it in `async with`.

    They reach it through a child process, `peerage host serve`. No other host and no daemon may use
    `folder`, where agents find a restarted host again. `program` is the `peerage` command.
    """

    driver: AsyncDriver
    _pipe: Pipe

    def __init__(
        self,
        peerage: Peerage,
        store: AsyncStore,
        terminals: AsyncTerminals | None = None,
        *,
        folder: StrPath,
        program: StrPath = "peerage",
    ) -> None:
        self._peerage, self._store, self._terminals = peerage, store, terminals
        self._command = HostCommand(program, folder)
        self._is_ready = asyncio.Event()
        #: Why each joined goal's link has ended.
        self._link_ends: dict[str, asyncio.Future[Problem]] = defaultdict(asyncio.Future)

    async def __aenter__(self) -> Self:
        """Returns once agents can call."""
        self._pipe = await Pipe.open(self._command)
        own = self._terminals
        terminals = None if own is None else cast(AsyncTerminals, _WithChannels(own, self))
        try:
            self.driver = AsyncDriver(self._peerage, self._store, terminals)
        except BaseException:
            await self._pipe.close()
            raise
        self._serving = asyncio.create_task(self._serve(), name="peerage gateway")
        try:
            await self.driver.__aenter__()
        except BaseException:
            await self.close()
            raise
        self._is_ready.set()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Closes the driver too, and returns once another host can have the folder."""
        self._serving.cancel()
        await asyncio.wait([self._serving])
        await self._pipe.close()
        await self.driver.close()

    async def launch(
        self,
        agent: Address,
        command: Sequence[str],
        *,
        kind: str | None = None,
        folder: StrPath | None = None,
        environment: Mapping[str, str] | None = None,
        bare: bool = False,
    ) -> Launch:
        """How to start an agent, with what `peerage run` would add to this command.

        `folder` and `environment` are those that it will have, the latter on top of the host's own.
        With `bare` it gets no tools and no hooks, and its commands still reach the host.
        """
        if isinstance(command, str):
            raise TypeError("command must be a list of words, not a string")
        given = dict(environment or {})
        flags = [f"--agent={agent['goal']}/{agent['agent']}"]
        flags += [f"--kind={kind}"] * bool(kind) + ["--bare"] * bare
        options = {"cwd": folder, "env": {**os.environ, **given}, "stdin": DEVNULL, "stderr": PIPE}
        child = await self._command.start("launch", *flags, "--", *command, **options)
        output, errors = await child.communicate()
        try:
            it = json.loads(output)
        except ValueError:
            raise self._command.not_run(errors.decode(errors="replace")) from None
        if not it["ok"]:
            raise refusal(it["error_code"], it["reason"])
        variables = given | it["environment"]
        return Launch(it["kind"], it["command"], variables, it["files"], it["warnings"])

    async def process(self, pid: int) -> Process:
        """The process that has this pid, as its binding must name it for its calls to be proven."""
        process: Process = await self._pipe.ask("process", pid=pid)
        return process

    async def join(
        self, name: str, *, goal: str | None = None, home: StrPath | None = None
    ) -> Link:
        """Joins a goal of the local daemon, and returns once the goal is here. Load no registry for it.

        People see `name` as the machine of this host's agents. The goal and the daemon's home are by
        default those that a command would take. The link outlasts restarts of the daemon and, with a
        durable store, of this host.
        """
        if not isinstance(name, str) or not isinstance(goal, str | None):
            raise TypeError("name and goal must be strings")
        path = None if home is None else os.path.abspath(home)
        link: Link = await self._pipe.ask("join", name=name, goal=goal, home=path)
        if self._link_ends[link["goal"]].done():
            del self._link_ends[link["goal"]]
        return link

    async def register(self, agent: Address) -> None:
        """Has the owner of a joined goal register this name, unless it has."""
        caller = OPERATOR.copy()
        caller["goal"] = agent["goal"]
        await self.driver.call(caller, "ask_to_register", agent["agent"])

    async def leave(self, goal: str) -> list[Detail]:
        """Hands back the messages that wait here, and gives up a joined goal.

        The detail `untold` names the nodes that could not be told.
        """
        details: list[Detail] = await self._pipe.ask("leave", goal=goal)
        return details

    async def ended(self, goal: str) -> Problem:
        """Waits until a joined goal's link ends, and gives the cause. A daemon's restart is no end."""
        return await asyncio.shield(self._link_ends[goal])

    async def _serve(self) -> None:
        """A gateway that has listened is replaced when it ends."""
        while True:
            await self._pipe.run(self._consider)
            await self._pipe.close()
            try:
                self._pipe = await Pipe.open(self._command)
            except ProblemError:
                # Each look now fails, and says why.
                return

    async def _consider(self, method: str, params: dict[str, Any]) -> Any:
        await self._is_ready.wait()
        if method in _PLAIN:
            return self._peerage.call(_PLAIN[method], *params.values())
        if method == "changed":
            return self.driver.notify("changed", params["agent"])
        if method == "link_ended":
            end = self._link_ends[params["goal"]]
            return None if end.done() else end.set_result(params["cause"])
        if method != "call":
            advice = "use a `peerage` command and a library of the same release"
            raise refusal("version_mismatch", f"this host's library has no {method}; {advice}")
        request = params["request"]
        ((name, members),) = [(request, {})] if isinstance(request, str) else request.items()
        reply = await self.driver.forward(params["caller"], name, *members.values())
        is_typed = f"{name.replace('_', '-')}-result" in additions() and "done" in reply
        return {name: next(iter(reply.values()))} if is_typed else reply


async def _result(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


class _WithChannels:
    """A host's terminals, and beside them the agents' own input channels, which the gateway keeps."""

    def __init__(self, terminals: AsyncTerminals, gateway: Gateway) -> None:
        self._terminals, self._gateway = terminals, gateway
        self._pids_with_channel: set[int] = set()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._terminals, name)

    async def look(self, binding: Binding) -> Any:
        # Typing could get round a channel's refusal, so a look with no word of it is none.
        is_open = await self._gateway._pipe.ask("channel_open", binding=binding)
        note = self._pids_with_channel.add if is_open else self._pids_with_channel.discard
        note(binding["process"]["pid"])
        match await _result(self._terminals.look(binding)):
            case {"seen": {**view}} if is_open:
                return {"seen": {**view, "channel_open": True}}
            case outcome:
                return outcome

    async def hand_over(self, order: Handover) -> Any:
        own = getattr(self._terminals, "hand_over", None)
        if own and order["binding"]["process"]["pid"] not in self._pids_with_channel:
            return await _result(own(order))
        return await self._gateway._pipe.ask("hand_over", order=order)
