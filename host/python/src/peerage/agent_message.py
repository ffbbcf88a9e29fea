"""Lets an agent list, ask and message its peers.

It runs the `peerage` command, and the daemon proves the sender from the process tree, so there is
no way to name one. `PEERAGE_BIN` says where the command is, if not on the PATH.
"""

import asyncio
import contextlib
import json
import logging
import os
from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict, cast, overload

from peerage.types import Ending, Mode, State

_log = logging.getLogger("peerage")
_MODES: dict[str, list[str]] = {"auto": [], "follow_up": ["--follow-up"], "steer": ["--steer"]}


class RefusedError(RuntimeError):
    """The call was refused. `code` is stable, and `document` is the whole answer."""

    def __init__(self, document: dict[str, Any]) -> None:
        super().__init__(document["reason"])
        self.code: str = document["error_code"]
        self.document = document


class Agents(TypedDict):
    #: The caller's row, or just its name if the goal has no row for it.
    current: dict[str, Any]
    #: The directory's rows, the caller's included. A running agent's has `folder` and `branch`.
    agents: list[dict[str, Any]]
    goal_id: str
    limitations: list[str]


Receipt = TypedDict(
    "Receipt",
    {
        "message_id": str,
        "state": State,
        "source": Literal["agent_message"],
        "from": str,
        "to": str,
        "goal_id": str,
        "mode": Mode,
        "reason": str | None,
        "explanation": str | None,
        "repeat": bool,
        "body": str,
    },
)


class Request(TypedDict):
    """What is known of a request. In a list, a refused one has `error_code`, `reason` and no id."""

    ok: bool
    message_id: str | None
    to: str
    #: None while it is open. `finished` never means that the work is done.
    ending: Ending | None
    #: The reply, or the final text of the turn that took it.
    answer: str | None
    reason: str | None
    explanation: NotRequired[str | None]
    limitations: NotRequired[list[str]]
    error_code: NotRequired[str]


async def _log_lines(stream: asyncio.StreamReader) -> bytes:
    """Logs what a waiting command has to say, such as a dialog's question, when it says it."""
    said = b""
    while chunk := await stream.read(1 << 16):
        _log.warning("%s", chunk.decode(errors="replace").rstrip())
        said += chunk
    return said


async def _run(*arguments: str, text: str = "", waits: bool = False) -> dict[str, Any]:
    pipe = asyncio.subprocess.PIPE
    program = os.environ.get("PEERAGE_BIN", "peerage")
    command = await asyncio.create_subprocess_exec(
        program, "--format", "json", *arguments, stdin=pipe, stdout=pipe, stderr=pipe
    )
    said = None
    if waits and command.stderr:
        said, command.stderr = asyncio.create_task(_log_lines(command.stderr)), None
    try:
        output, errors = await command.communicate(text.encode(errors="replace"))
        errors = await said if said else errors
    except asyncio.CancelledError:
        with contextlib.suppress(ProcessLookupError):
            command.kill()
        await command.wait()
        raise
    failure = {
        "ok": False,
        "error_code": "command_failed",
        "reason": errors.decode(errors="replace"),
    }
    document: dict[str, Any] = json.loads(output) if output else failure
    if not document["ok"] and not document.keys() & {"state", "requests"}:
        raise RefusedError(document)
    return document


async def list_agents() -> Agents:
    """Every agent on the caller's goal, running or not."""
    rows: list[dict[str, Any]] = []
    cursor: list[str] = []
    while True:
        packet = await _run("directory", "--limit=1000", *cursor)
        for gap in packet["scope"]["gaps"]:
            raise RefusedError({**packet, "error_code": gap["kind"], "reason": gap["reason"]})
        rows += packet["rows"]
        if packet["next_cursor"] is None:
            break
        cursor = [f"--cursor={packet['next_cursor']}"]
    own = packet["scope"]["caller_agent_id"] or "operator"
    return {
        "current": next((row for row in rows if row["agent_id"] == own), {"agent_id": own}),
        "agents": rows,
        "goal_id": packet["goal_id"],
        "limitations": [code for code in packet["limitations"] if code != "rows_truncated_at_cap"],
    }


def _sending(target: str, message: str, mode: Mode, key: str | None) -> list[str]:
    if not all(isinstance(value, str) for value in (target, message, mode, key or "")):
        raise TypeError("target, message, mode and key must be strings")
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}")
    keyed = [] if key is None else [f"--key={key}"]
    return [*_MODES[mode], *keyed, "--", target, "-"]


def _timed(timeout: float | None) -> list[str]:
    return [] if timeout is None else [f"--timeout={timeout}"]


def _one_name(target: str) -> str:
    if isinstance(target, str) and "," in target:
        raise ValueError("a name has no comma; only `ask` takes several, as a list")
    return target


async def send(
    target: str, message: str, mode: Mode = "auto", *, key: str | None = None
) -> Receipt:
    """Returns the receipt once the message is stored. A repeat with the same key sends nothing."""
    arguments = _sending(_one_name(target), message, mode, key)
    return cast(Receipt, await _run("send", *arguments, text=message))


async def reply(message_id: str, message: str, *, key: str | None = None) -> Receipt:
    """Answers a message, which ends it if it is a request."""
    arguments = _sending(message_id, message, "auto", key)
    return cast(Receipt, await _run("reply", *arguments, text=message))


@overload
async def ask(
    target: str,
    message: str,
    mode: Mode = ...,
    *,
    key: str | None = ...,
    timeout: float | None = ...,
) -> Request: ...
@overload
async def ask(
    target: list[str],
    message: str,
    mode: Mode = ...,
    *,
    key: str | None = ...,
    timeout: float | None = ...,
) -> list[Request]: ...
async def ask(
    target: str | list[str],
    message: str,
    mode: Mode = "auto",
    *,
    key: str | None = None,
    timeout: float | None = None,
) -> Request | list[Request]:
    """Asks one agent or a list of them, and returns once each request has ended.

    After `timeout` seconds, which may be 0, the requests that are still open have no `ending`. Wait
    for them with `collect`; otherwise each ending comes to the caller as a message.
    """
    names = ",".join([*target, ""]) if isinstance(target, list | tuple) else _one_name(target)
    arguments = [*_timed(timeout), *_sending(names, message, mode, key)]
    document = await _run("ask", *arguments, text=message, waits=True)
    return cast(Request | list[Request], document.get("requests", document))


async def collect(
    message_ids: Sequence[str], *, any: bool = False, timeout: float | None = None
) -> list[Request]:
    """Waits until all these requests have ended or, with `any`, one has. Gives one for each id."""
    ids = [message_ids] if isinstance(message_ids, str) else message_ids
    flags = [*_timed(timeout), *["--any"] * any]
    return cast(list[Request], (await _run("collect", *flags, "--", *ids, waits=True))["requests"])


async def cancel(message_id: str) -> Receipt:
    """Takes back a message of the caller's that has not gone out."""
    return cast(Receipt, await _run("messages", "cancel", "--", message_id))
