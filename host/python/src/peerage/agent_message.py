"""Lets an agent list and message its peers.

It runs the `peerage` command, and the daemon proves the sender from the process tree, so there is
no way to name one. `PEERAGE_BIN` says where the command is, if not on the PATH.
"""

import asyncio
import contextlib
import json
import os
from typing import Any, Literal, TypedDict, cast

from peerage.types import Mode, State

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
    #: The directory's rows, the caller's included.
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


async def _run(*arguments: str, text: str = "") -> dict[str, Any]:
    pipe = asyncio.subprocess.PIPE
    program = os.environ.get("PEERAGE_BIN", "peerage")
    command = await asyncio.create_subprocess_exec(
        program, "--format", "json", *arguments, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, errors = await command.communicate(text.encode(errors="replace"))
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
    if not document["ok"] and "state" not in document:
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


async def send(
    target: str, message: str, mode: Mode = "auto", *, key: str | None = None
) -> Receipt:
    """Returns the receipt once the message is stored. A repeat with the same key sends nothing."""
    if not all(isinstance(value, str) for value in (target, message, mode, key or "")):
        raise TypeError("target, message, mode and key must be strings")
    if mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(_MODES)}")
    keyed = [] if key is None else [f"--key={key}"]
    return cast(Receipt, await _run("send", *_MODES[mode], *keyed, "--", target, "-", text=message))
