#!/usr/bin/env python3
"""Writes the Python library's types, and the signatures of its drivers' calls, from wit/.

It needs ruff: `source scripts/tools.sh`.
"""

import argparse
import keyword
import re
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
HEADER = "# Written by scripts/python-types.py from wit/. Do not edit.\n"
BUILT_IN = {"string": "str", "bool": "bool", "list<u8>": "bytes | str"} | {
    f"{sign}{bits}": "int" for sign in "us" for bits in (8, 16, 32, 64)
}
# Programs rely on what 0.1.0 let through. It left these variants open,
OPEN_VARIANTS = {"identity": "Variant", "outcome": "Variant", "reply": "dict[str, Any]"}
# and had no names for these records, so that its `Driver` was given plain dicts.
ONCE_UNNAMED = {"letter", "log-query", "excerpt-query"}

COMMENT = r"(?P<comment>(?:[ \t]*///.*\n)*)[ \t]*(?:@.*\n[ \t]*)*"
DEFINITION = re.compile(
    rf"^{COMMENT}(?P<kind>record|enum|variant) %?(?P<name>[\w-]+) \{{"
    r"(?P<body>(?:///.*\n|[^}])*)\}",
    re.M,
)
MEMBER = re.compile(rf"{COMMENT}%?(?P<name>[\w-]+)(?:: (?P<field>[^,\n]+)|\((?P<payload>.+?)\))?")
FUNCTION = re.compile(
    rf"^{COMMENT}%?(?P<name>[\w-]+): (?:static )?func\((?P<parameters>[^)]*)\)"
    r"(?:\s*->\s*(?P<result>[^;]+))?;",
    re.M,
)


class Member(NamedTuple):
    name: str
    type: str | None
    comment: list[str]


class Definition(NamedTuple):
    kind: str
    members: list[Member]
    comment: list[str]


class Function(NamedTuple):
    #: Without the resources, which the library passes itself.
    parameters: dict[str, str]
    result: str
    comment: list[str]


def comment_of(item: re.Match[str]) -> list[str]:
    return [line.strip().removeprefix("///").strip() for line in item["comment"].splitlines()]


def snake(name: str) -> str:
    return name.replace("-", "_")


def camel(name: str) -> str:
    return "".join(word.capitalize() for word in name.split("-"))


def literal(names: Iterable[str]) -> str:
    return f"Literal{list(dict.fromkeys(names))}"


def remark(comment: list[str], indent: str = "") -> str:
    return "".join(f"{indent}#: {line}".rstrip() + "\n" for line in comment)


def docstring(comment: list[str], indent: str) -> str:
    text = f"\n{indent}".join(comment).replace("\\", "\\\\")
    end = f"\n{indent}" if comment[1:] else " "
    return f'{indent}"""{text}{end}"""\n' if comment else ""


class Wit:
    """The types and functions of both packages, whose names are unique."""

    def __init__(self, folder: Path) -> None:
        text = "\n".join(path.read_text() for path in sorted(folder.rglob("*.wit")))
        self.definitions = {
            it["name"]: Definition(it["kind"], list(self._members(it["body"])), comment_of(it))
            for it in DEFINITION.finditer(text)
        }
        functions = [(it["name"], self._function(it)) for it in FUNCTION.finditer(text)]
        self.calls = {name: it for name, it in functions if self._begins(it, "call")}
        # Those about an effect or a ticket are the driver's own.
        self.events = {
            name: it
            for name, it in functions
            if self._begins(it, "instant") and not it.parameters.keys() & {"effect", "ticket"}
        }
        self._results = {name: it.result for name, it in functions}
        self.given_by_hosts = set(
            self.with_parts(type for _, it in functions for type in it.parameters.values())
        )

    @staticmethod
    def _members(body: str) -> Iterator[Member]:
        for it in MEMBER.finditer(re.sub(r"(?<!/)//(?!/).*", "", body)):
            yield Member(it["name"], it["field"] or it["payload"], comment_of(it))

    @staticmethod
    def _function(item: re.Match[str]) -> Function:
        parameters = re.findall(r"([\w-]+): ([^,\s]+)", item["parameters"])
        plain = {name: type for name, type in parameters if not type.startswith("borrow<")}
        return Function(plain, item["result"] or "", comment_of(item))

    @staticmethod
    def _begins(function: Function, type: str) -> bool:
        return next(iter(function.parameters.values()), None) == type

    def with_parts(self, types: Iterable[str]) -> Iterator[str]:
        """The definitions that these types name, each after those that it is made of."""
        for name in re.findall(r"[\w-]+", " ".join(types)):
            if name in self.definitions:
                yield from self.with_parts(it.type or "" for it in self.definitions[name].members)
                yield name

    def annotation(self, type: str, prefix: str = "") -> str:
        if type in BUILT_IN:
            return BUILT_IN[type]
        if type in self.definitions:
            return prefix + camel(type)
        if wrapped := re.fullmatch(r"(list|option)<(.+)>", type):
            inner = self.annotation(wrapped[2], prefix)
            return f"list[{inner}]" if wrapped[1] == "list" else f"{inner} | None"
        sys.exit(f"The Python library has no type for {type}")

    def answer(self, call: str) -> str | None:
        """The type of a call's own result, or else of the reply that its comment names."""
        if result := self._results.get(f"{call}-result"):
            return result.removeprefix("result<").removesuffix(", problem>")
        replies = {it.name: it.type for it in self.definitions["reply"].members}
        del replies["refused"]
        comment = " ".join(self.calls[call].comment)
        named = re.findall(r": `([\w-]+)`", comment) + re.findall(r"`([\w-]+)`", comment)
        return next((replies[it] for it in named if it in replies), None)


def record(wit: Wit, name: str, members: list[Member], comment: list[str]) -> str:
    fields = {}
    for member in members:
        annotation = wit.annotation(member.type or "")
        may_be_left_out = name in wit.given_by_hosts and annotation.endswith("| None")
        fields[snake(member.name)] = f"NotRequired[{annotation}]" if may_be_left_out else annotation
    if any(map(keyword.iskeyword, fields)):
        pairs = ", ".join(f"{key!r}: {annotation}" for key, annotation in fields.items())
        return f"{remark(comment)}{camel(name)} = TypedDict({camel(name)!r}, {{{pairs}}})\n"
    body = "".join(
        f"{remark(member.comment, '    ')}    {key}: {annotation}\n"
        for member, (key, annotation) in zip(members, fields.items(), strict=True)
    )
    return f"class {camel(name)}(TypedDict):\n{docstring(comment, '    ')}{body}"


def choice(wit: Wit, name: str, members: list[Member], comment: list[str]) -> str:
    """An enum or a variant."""
    is_open = name in OPEN_VARIANTS
    bare = [it for it in members if is_open or not it.type]
    comment = [*comment]
    for it in bare:
        payload = f" ({wit.annotation(it.type)})" if it.type else ""
        if it.comment or is_open:
            comment.append(f"- `{snake(it.name)}`{payload}: {' '.join(it.comment)}".rstrip(": "))
    cases = {f"{name}-{it.name}": it for it in members if it not in bare}
    if clashes := cases.keys() & wit.definitions.keys():
        sys.exit(f"A case of {name} and another type would both be {camel(min(clashes))}")
    # Only of a final class does `"code" in status` tell the case.
    classes = [record(wit, case, [it], []) for case, it in cases.items()]
    classes = [f"@final\n{it}" if it.startswith("class") else it for it in classes]
    options = [literal(snake(it.name) for it in bare)] * bool(bare) + list(map(camel, cases))
    union = OPEN_VARIANTS.get(name, " | ".join(options))
    return "\n".join([*classes, f"{remark(comment)}{camel(name)} = {union}\n"])


def types_module(wit: Wit) -> str:
    parts = [
        '''"""The WIT's values as plain data, with underscores for its dashes.

A record is a dict; in one that a host gives, optional members may be left out. An enum is its name.
A variant is the name of its case or, with a payload, a dict of that one name.
"""

from typing import Any, Literal, NotRequired, TypedDict, final

Variant = str | dict[str, Any]
'''
    ]
    for name in dict.fromkeys(wit.with_parts(wit.definitions)):
        kind, members, comment = wit.definitions[name]
        parts.append((record if kind == "record" else choice)(wit, name, members, comment))
    return "\n".join(parts)


def signature(wit: Wit, name: str, function: Function, takes_dicts: bool = False) -> str:
    """The name in both spellings, and the parameters after `call` or `now`."""
    parts = [literal([snake(name), name])]
    for parameter, type in list(function.parameters.items())[1:]:
        annotation = wit.annotation(type, "types.")
        if element := re.fullmatch(r"list\[(.+)\]", annotation):
            # A `Sequence[str]` would let one string through.
            annotation += f" | tuple[{element[1]}, ...]"
        if takes_dicts and ONCE_UNNAMED & set(re.findall(r"[\w-]+", type)):
            annotation = f"dict[str, Any] | {annotation}"
        is_taken = keyword.iskeyword(parameter) or parameter in ("self", "caller", "method")
        parts.append(f"{snake(parameter)}{'_' * is_taken}: {annotation}")
    return ", ".join([*parts, "/"] if parts[1:] else parts)


def overload(head: str, comment: list[str]) -> str:
    return f"    @overload\n    {head}:\n" + (docstring(comment, " " * 8) or "        ...\n")


def calls_class(wit: Wit, title: str, is_async: bool) -> str:
    define, wait = ("async def", "await ") if is_async else ("def", "")
    head = f"{define} call(self, caller: types.Caller, method:"
    overloads = ""
    for name, function in wit.calls.items():
        answer = wit.answer(name)
        returns = wit.annotation(answer, "types.") if answer else "Any"
        parameters = signature(wit, name, function, takes_dicts=not is_async)
        overloads += overload(f"{head} {parameters}) -> {returns}", function.comment)
    # More parameters than any call has, which only `*arguments` can fill.
    longest = max(len(it.parameters) for it in wit.calls.values())
    unpacked = ", ".join(f"_{number}: Any" for number in range(longest + 1))
    overloads += overload(
        f"{head} str, {unpacked}, /, *arguments: Any) -> Any",
        ["A call that is passed on, as in `call(caller, method, *arguments)`, is not checked."],
    )
    return f'''class {title}(Events):
{overloads}
    {head} str, *arguments: Any) -> Any:
        """Makes a call of either version of the WIT, and returns its answer. A refusal is raised."""
        return {wait}self._call(caller, method, *arguments)

    @abstractmethod
    {define} _call(self, caller: types.Caller, method: str, *arguments: Any) -> Any: ...
'''


def calls_module(wit: Wit) -> str:
    events = "".join(
        overload(f"def notify(self, event: {signature(wit, name, it)}) -> None", it.comment)
        for name, it in wit.events.items()
    )
    return f'''"""The signature of each call and event that a driver takes."""

from abc import abstractmethod
from typing import Any, Literal, overload

from peerage import types


class Events:
{events}
    def notify(self, event: str, *arguments: Any) -> None:
        """Gives the component an event such as `changed`, with the arguments that follow `now`."""
        self._notify(event, *arguments)

    @abstractmethod
    def _notify(self, event: str, *arguments: Any) -> None: ...

{calls_class(wit, "BlockingCalls", is_async=False)}
{calls_class(wit, "AsyncCalls", is_async=True)}
'''


def formatted(source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", "-"]
    return subprocess.check_output(command, input=HEADER + source, text=True, cwd=ROOT)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if a file is out of date")
    parser.add_argument("--wit", type=Path, default=ROOT / "wit")
    parser.add_argument("--package", type=Path, default=ROOT / "host/python/src/peerage")
    options = parser.parse_args()
    wit = Wit(options.wit)
    for name, source in {"types.py": types_module(wit), "_calls.py": calls_module(wit)}.items():
        path, text = options.package / name, formatted(source)
        if not options.check:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run scripts/python-types.py")


main()
