"""The component's size, imports and released interface."""

import shutil
import subprocess

import pytest
import wasmtime
from wasmtime import component as wit

from support import ROOT

WASM = ROOT / "host/wasmtime/peerage.wasm"
RELEASED = sorted((ROOT / "tests/data/released").glob("wit-*"))


@pytest.fixture(scope="module")
def engine():
    return wasmtime.Engine()


def test_it_is_under_the_size_alarm_imports_nothing_and_loads_under_wasi(engine):
    assert WASM.stat().st_size < 4_000_000
    component = wit.Component.from_file(engine, WASM)
    assert not component.type.imports(engine)
    linker, store = wit.Linker(engine), wasmtime.Store(engine)
    linker.add_wasip2()
    store.set_wasi(wasmtime.WasiConfig())
    assert linker.instantiate(store, component).get_export_index(
        store, "peerage:core/delivery@1.0.0"
    )


def shape(kind):
    """A type, as far as a host that was built against it depends on it."""
    if isinstance(kind, wit.FuncType):
        return [(name, shape(it)) for name, it in kind.params], shape(kind.result)
    for members in ("fields", "cases"):
        if hasattr(kind, members):
            return members, [(name, shape(it)) for name, it in getattr(kind, members)]
    parts = [
        shape(getattr(kind, it)) for it in ("element", "payload", "ok", "err") if hasattr(kind, it)
    ]
    return type(kind).__name__, getattr(kind, "names", None), parts


def exports(engine, wasm):
    interfaces = wit.Component.from_file(engine, wasm).type.exports(engine).items()
    return {
        f"{interface}#{name}": shape(getattr(kind, "ty", kind))
        for interface, instance in interfaces
        for name, kind in getattr(instance, "ty", instance).exports(engine).items()
    }


def of_wit(engine, folder, scratch):
    """The exports of an empty component that implements the WIT in this folder."""
    core, whole = scratch / "core.wasm", scratch / "whole.wasm"
    for arguments in (
        ["embed", "--dummy", "--wit", folder, "-o", core],
        ["new", core, "-o", whole],
    ):
        subprocess.run(["npx", "jco", *arguments], cwd=ROOT, check=True)
    return exports(engine, whole)


def breaks(released, current):
    return sorted(name for name, kind in released.items() if current.get(name) != kind)


@pytest.mark.parametrize("release", RELEASED, ids=lambda path: path.name)
def test_a_host_built_against_a_released_wit_still_loads_it(engine, release, tmp_path):
    released = of_wit(engine, release, tmp_path)
    assert len(released) > 50
    current = exports(engine, WASM)
    assert breaks(released, current) == []
    # What is new belongs to a later package.
    version = release.name.removeprefix("wit-")
    assert {name for name in current if f"@{version}#" in name} == released.keys()


@pytest.mark.parametrize(
    ("old", "new", "is_a_break"),
    [
        ("        expired,\n", "        expired,\n        lost,\n", True),
        ("        again: bool,\n", "        again: bool,\n        urgent: bool,\n", True),
        ("poll: func() -> step;", "", True),
        ("poll: func() -> step;", "poll: func() -> step;\npeek: func() -> step;", False),
    ],
)
def test_the_check_tells_a_break_from_growth(engine, tmp_path, old, new, is_a_break):
    changed = shutil.copytree(RELEASED[0], tmp_path / "wit")
    for path in changed.iterdir():
        path.write_text(path.read_text().replace(old, new))
    released, current = (of_wit(engine, folder, tmp_path) for folder in (RELEASED[0], changed))
    assert released != current and bool(breaks(released, current)) == is_a_break
