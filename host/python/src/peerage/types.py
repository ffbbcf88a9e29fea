"""The WIT's values as plain data, with underscores for its dashes.

A record is a dict, whose optional members may be left out. An enum is its name. A variant is the
name of its case or, with a payload, a dict of that one name. wit/ describes every member.
"""

from typing import Any, Literal, NotRequired, TypedDict

Liveness = Literal["working", "blocked", "idle", "done", "unreachable", "unknown"]
Mode = Literal["auto", "follow_up", "steer"]
Source = Literal["visible", "recent", "recent_unwrapped", "detection"]
Ending = Literal["answered", "finished", "interrupted", "exited", "dropped"]
State = Literal[
    "queued",
    "not_submitted",
    "submitted",
    "active",
    "stalled",
    "in_doubt",
    "read",
    "expired",
    "cleared",
]
Variant = str | dict[str, Any]
Identity = Variant
Outcome = Variant
Reply = dict[str, Any]


class Detail(TypedDict):
    name: str
    value: str


class Problem(TypedDict):
    code: str
    reason: str
    details: list[Detail]


class Address(TypedDict):
    goal: str
    agent: str


class Caller(TypedDict):
    identity: Identity
    acting_as: NotRequired[str | None]
    goal: NotRequired[str | None]
    default_goal: NotRequired[str | None]


class Page(TypedDict, total=False):
    cursor: str | None
    size: int | None


class Process(TypedDict):
    pid: int
    started: int


class Binding(TypedDict):
    agent: Address
    kind: NotRequired[str | None]
    provider: str
    location: str
    session_ref: str
    process: Process
    keeper: NotRequired[Process | None]
    folder: str


class Declaration(TypedDict):
    name: str
    caller_proof: str
    identifiers: str
    states: str
    sources: list[Source]
    max_lines: int
    writes: bool
    delivery_errors: list[str]
    survives: str
    pinned_waits: bool
    sequence: str
    rollup: NotRequired[str | None]
    details: list[Detail]


class Entry(TypedDict):
    key: str
    value: str


class Change(TypedDict):
    key: str
    value: str | None


class Range(TypedDict):
    start: str
    end: str
    limit: int
    reverse: bool


class ReadOrder(TypedDict):
    binding: Binding
    source: Source
    lines: int


class WriteOrder(TypedDict):
    binding: Binding
    text: str
    stamp: str
    steer: bool
    within_ms: int


class Handover(TypedDict):
    binding: Binding
    text: str
    conversation: str | None
    steer: bool


class Receipt(TypedDict):
    message_id: str
    source: str
    state: State
    sender: Address
    by_operator: bool
    target: Address
    mode: Mode
    body: str
    reason: str | None
    explanation: str | None
    in_reply_to: str | None
    depth: int
    accepted_at_ms: int
    updated_at_ms: int
    repeat: bool
    details: list[Detail]


class NodeAddress(Address):
    node: str


class RequestStatus(TypedDict):
    uid: str
    target: NodeAddress
    receipt: Receipt
    ending: Ending | None
    answer: str | None
    reply_id: str | None
    #: `{"code": N}` or `{"signal": N}`
    exit: dict[str, int] | None
    ended_at_ms: int | None
    reason: str | None
    explanation: str | None
    limitations: list[str]
    details: list[Detail]


class Collection(TypedDict):
    end: Literal["ended", "stuck", "timed_out"]
    requests: list[RequestStatus]
