"""A running gateway, and the lines of JSON to and from it (docs/gateway.md)."""

import asyncio
import json
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from functools import partial
from subprocess import DEVNULL, PIPE
from typing import Any

from peerage.component import ProblemError

StrPath = str | os.PathLike[str]
Consider = Callable[[str, dict[str, Any]], Coroutine[Any, Any, Any]]

_VERSION = 1
#: Far more than the largest request that the gateway takes.
_MAX_LINE_BYTES = 256 << 20


def refusal(code: str, reason: str) -> ProblemError:
    return ProblemError({"code": code, "reason": reason, "details": []})


class HostCommand:
    """The `peerage host` commands for one folder."""

    def __init__(self, program: StrPath, folder: StrPath) -> None:
        self._program = os.path.abspath(program) if os.path.dirname(program) else program
        self._folder = os.path.abspath(folder)

    async def start(self, step: str, *words: str, **options: Any) -> asyncio.subprocess.Process:
        command = [self._program, "--format", "json", "host", step, self._folder, *words]
        try:
            return await asyncio.create_subprocess_exec(*command, stdout=PIPE, **options)
        except OSError as error:
            raise self.not_run(str(error)) from error

    def not_run(self, cause: str) -> ProblemError:
        advice = (
            "install the `peerage` command of this library's release, or give its path as `program`"
        )
        return refusal("gateway_failed", f"`{self._program} host` did not run: {cause}; {advice}")


class Pipe:
    def __init__(self, child: asyncio.subprocess.Process) -> None:
        assert child.stdin and child.stdout
        self._child, self._input, self._output = child, child.stdin, child.stdout
        self._last_id = 0
        self._awaited: dict[int, asyncio.Future[dict[str, Any] | None]] = {}
        self._answering: dict[int, asyncio.Task[Any]] = {}

    @classmethod
    async def open(cls, command: HostCommand) -> "Pipe":
        """Returns once the gateway listens."""
        options = {"stdin": PIPE, "stderr": DEVNULL, "limit": _MAX_LINE_BYTES}
        pipe = cls(await command.start("serve", f"--protocol={_VERSION}", **options))
        try:
            match await pipe._next():
                case {"version": _, "problem": None}:
                    return pipe
                case {"version": _, "problem": problem}:
                    raise ProblemError(problem)
            raise command.not_run("it is no gateway")
        except BaseException:
            await pipe.close()
            raise

    async def run(self, consider: Consider) -> None:
        """Has each question considered, in their order, until the gateway has ended."""
        try:
            while line := await self._next():
                self._take(line, consider)
        finally:
            self._input.close()
            for task in self._answering.values():
                task.cancel()
            for id in list(self._awaited):
                self._settle(id, None)

    async def ask(self, method: str, **params: Any) -> Any:
        id = self._last_id = self._last_id + 1
        answer = None
        if not self._input.is_closing():
            answered = self._awaited[id] = asyncio.get_running_loop().create_future()
            self._write(id=id, method=method, params=params)
            answer = await answered
        if answer is None:
            raise refusal("gateway_failed", "the gateway has ended")
        if "problem" in answer:
            raise ProblemError(answer["problem"])
        return answer["ok"]

    async def close(self) -> None:
        """The gateway ends with its input."""
        self._input.close()
        await self._child.wait()

    async def _next(self) -> Any:
        with suppress(ValueError):
            return json.loads(await self._output.readline())

    def _take(self, line: dict[str, Any], consider: Consider) -> None:
        id = line["id"]
        if "method" not in line:
            self._settle(id, line)
        elif line["method"] == "cancel":
            if task := self._answering.get(line["params"]["id"]):
                # After the task's first step, since a call that was made must run to its end.
                asyncio.get_running_loop().call_soon(task.cancel)
            self._write(id=id, ok=None)
        else:
            self._answering[id] = asyncio.create_task(consider(line["method"], line["params"]))
            self._answering[id].add_done_callback(partial(self._answer, id))

    def _settle(self, id: int, answer: dict[str, Any] | None) -> None:
        answered = self._awaited.pop(id, None)
        if answered and not answered.cancelled():
            answered.set_result(answer)

    def _answer(self, id: int, task: asyncio.Task[Any]) -> None:
        del self._answering[id]
        try:
            self._write(id=id, ok=task.result())
        except ProblemError as error:
            self._write(id=id, problem=error.problem)
        except (Exception, asyncio.CancelledError) as error:
            self._write(id=id, problem=refusal("host_failed", repr(error)).problem)

    def _write(self, **line: Any) -> None:
        if not self._input.is_closing():
            self._input.write(json.dumps(line).encode() + b"\n")
