"""Plain data to wasmtime's values and back, led by the component's own types."""

import re
import reprlib
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from wasmtime import component as wit

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_RANGES = {
    wit.U16: range(1 << 16),
    wit.U32: range(1 << 32),
    wit.U64: range(1 << 64),
    wit.S32: range(-(1 << 31), 1 << 31),
    wit.S64: range(-(1 << 63), 1 << 63),
}


class MisfitError(TypeError, ValueError):
    """A value that is not of its WIT type. It never reaches the component."""

    def __init__(self, complaint: str, *path: str | int) -> None:
        super().__init__(complaint)
        self._complaint = complaint
        #: From the parameter down to the member.
        self.path = list(path)

    def __str__(self) -> str:
        steps = (f"[{it}]" if isinstance(it, int) else f".{it}" for it in self.path)
        return f"{''.join(steps).removeprefix('.')} {self._complaint}"


def _expected(wanted: str, value: object) -> MisfitError:
    return MisfitError(f"must be {wanted}, not {reprlib.repr(value)}")


class Codec(NamedTuple):
    lower: Callable[[Any], Any]
    lift: Callable[[Any], Any]

    def lower_at(self, place: str | int, value: Any) -> Any:
        """Lowers a part of something, and names its place if it does not fit."""
        try:
            return self.lower(value)
        except MisfitError as error:
            error.path.insert(0, place)
            raise


def _same(value: Any) -> Any:
    return value


def codec(kind: wit.ValType | None) -> Codec:
    """Built once for each function, since asking wasmtime about a type is slow."""
    match kind:
        case wit.String():
            return Codec(_text, _same)
        case wit.Bool():
            return Codec(_truth, _same)
        case wit.U16() | wit.U32() | wit.U64() | wit.S32() | wit.S64():
            return _integer(_RANGES[type(kind)])
        case wit.EnumType():
            return _enum(kind.names)
        case wit.ListType() if isinstance(kind.element, wit.U8):
            return Codec(lambda it: it if isinstance(it, bytes) else _text(it).encode(), _same)
        case wit.ListType():
            return _list(codec(kind.element))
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


def _text(text: object) -> str:
    if not isinstance(text, str):
        raise _expected("a string", text)
    # No WIT string can hold one. JavaScript's hosts replace it too.
    return _LONE_SURROGATE.sub("\ufffd", text)


def _truth(value: object) -> bool:
    if not isinstance(value, bool):
        raise _expected("True or False", value)
    return value


def _integer(allowed: range) -> Codec:
    def lower(number: object) -> int:
        # ctypes would wrap it around.
        if not isinstance(number, int) or not allowed.start <= number < allowed.stop:
            raise _expected(f"an integer from {allowed.start} to {allowed.stop - 1}", number)
        return number

    return Codec(lower, _same)


def _one_of(names: Iterable[str], name: object) -> str:
    """The name as the WIT spells it."""
    if not isinstance(name, str) or name.replace("_", "-") not in names:
        raise _expected(f"one of {', '.join(names).replace('-', '_')}", name)
    return name.replace("_", "-")


def _enum(names: list[str]) -> Codec:
    return Codec(lambda name: _one_of(names, name), lambda name: name.replace("-", "_"))


def _list(element: Codec) -> Codec:
    def lower(values: object) -> list[Any]:
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise _expected("a list", values)
        return [element.lower_at(index, it) for index, it in enumerate(values)]

    return Codec(lower, lambda values: list(map(element.lift, values)))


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

    def lower(members: object) -> wit.Record:
        if not isinstance(members, Mapping):
            raise _expected("a dict", members)
        if missing := required - members.keys():
            raise MisfitError("is missing", min(missing))
        record = wit.Record()
        vars(record).update({name: it.lower_at(key, members.get(key)) for name, key, it in fields})
        return record

    return Codec(
        lower, lambda it: {key: field.lift(getattr(it, name)) for name, key, field in fields}
    )


def _variant(kind: wit.ValType, cases: list[tuple[str, wit.ValType | None]]) -> Codec:
    payloads = {name: payload and codec(payload) for name, payload in cases}
    # Where the cases differ in Python type, wasmtime gives and takes the bare payload.
    by_class = [(tuple(_classes(it)) if it else (type(None),), name) for name, it in cases]
    is_tagged = _classes(kind) == {wit.Variant}

    def lower(value: Any) -> Any:
        has_payload = isinstance(value, Mapping) and len(value) == 1
        ((key, payload),) = value.items() if has_payload else [(value, None)]
        name = _one_of(payloads, key)
        case = payloads[name]
        payload = case.lower_at(key, payload) if case else None
        return wit.Variant(name, payload) if is_tagged else payload

    def lift(value: Any) -> str | dict[str, Any]:
        if is_tagged:
            name, value = value.tag, value.payload
        else:
            name = next(name for classes, name in by_class if isinstance(value, classes))
        case, name = payloads[name], name.replace("-", "_")
        return {name: case.lift(value)} if case else name

    return Codec(lower, lift)


def _classes(kind: wit.ValType) -> set[type]:
    classes: set[type] = set()
    kind.add_classes(classes)
    return classes
