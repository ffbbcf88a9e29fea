"""Plain data to wasmtime's values and back, led by the component's own types."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from wasmtime import component as wit

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_RANGES = {
    wit.U16: range(1 << 16),
    wit.U32: range(1 << 32),
    wit.U64: range(1 << 64),
    wit.S64: range(-(1 << 63), 1 << 63),
}


class Codec(NamedTuple):
    lower: Callable[[Any], Any]
    lift: Callable[[Any], Any]


def _same(value: Any) -> Any:
    return value


def codec(kind: wit.ValType | None) -> Codec:
    """Built once for each function, since asking wasmtime about a type is slow."""
    match kind:
        case wit.String():
            # No WIT string can hold one. JavaScript's hosts replace it too.
            return Codec(lambda text: _LONE_SURROGATE.sub("\ufffd", text), _same)
        case wit.U16() | wit.U32() | wit.U64() | wit.S64():
            return _integer(_RANGES[type(kind)])
        case wit.EnumType():
            return Codec(lambda name: name.replace("_", "-"), lambda name: name.replace("-", "_"))
        case wit.ListType() if isinstance(kind.element, wit.U8):
            return Codec(lambda data: data if isinstance(data, bytes) else _encoded(data), _same)
        case wit.ListType():
            lower, lift = codec(kind.element)
            return Codec(lambda it: list(map(lower, it)), lambda it: list(map(lift, it)))
        case wit.OptionType():
            return _option(codec(kind.payload))
        case wit.RecordType():
            return _record(kind)
        case wit.VariantType():
            return _variant(kind, kind.cases)
        case wit.ResultType():
            return _variant(kind, [("ok", kind.ok), ("err", kind.err)])
        case _:
            return Codec(_same, _same)


def _encoded(text: str) -> bytes:
    return _LONE_SURROGATE.sub("\ufffd", text).encode()


def _integer(allowed: range) -> Codec:
    def lower(number: int) -> int:
        # ctypes would wrap it around.
        if not isinstance(number, int) or number not in allowed:
            raise ValueError(f"{number!r} is not from {allowed.start} to {allowed.stop - 1}")
        return number

    return Codec(lower, _same)


def _option(payload: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else payload.lower(value),
        lambda value: None if value is None else payload.lift(value),
    )


def _record(kind: wit.RecordType) -> Codec:
    fields = [(name, name.replace("-", "_"), codec(field)) for name, field in kind.fields]
    required = {
        name.replace("-", "_") for name, it in kind.fields if not isinstance(it, wit.OptionType)
    }

    def lower(members: dict[str, Any]) -> wit.Record:
        if missing := required - members.keys():
            raise ValueError(f"a record lacks {', '.join(sorted(missing))}")
        record = wit.Record()
        vars(record).update({name: field.lower(members.get(key)) for name, key, field in fields})
        return record

    return Codec(
        lower, lambda it: {key: field.lift(getattr(it, name)) for name, key, field in fields}
    )


def _variant(kind: wit.ValType, cases: list[tuple[str, wit.ValType | None]]) -> Codec:
    payloads = {name: payload and codec(payload) for name, payload in cases}
    # Where the cases differ in Python type, wasmtime gives and takes the bare payload.
    by_class = [(tuple(_classes(it)) if it else (type(None),), name) for name, it in cases]
    is_tagged = _classes(kind) == {wit.Variant}

    def lower(value: str | dict[str, Any]) -> Any:
        name, payload = (value, None) if isinstance(value, str) else next(iter(value.items()))
        case = payloads[name]
        payload = case.lower(payload) if case else None
        return wit.Variant(name, payload) if is_tagged else payload

    def lift(value: Any) -> str | dict[str, Any]:
        if is_tagged:
            name, value = value.tag, value.payload
        else:
            name = next(name for classes, name in by_class if isinstance(value, classes))
        case = payloads[name]
        return {name: case.lift(value)} if case else name

    return Codec(lower, lift)


def _classes(kind: wit.ValType) -> set[type]:
    classes: set[type] = set()
    kind.add_classes(classes)
    return classes
