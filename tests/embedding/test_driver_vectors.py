"""The vectors, through the drivers and not only the bindings."""

import json
import shlex
import sys

import pytest

from support import ROOT
from support.peerage import BINARY

HOSTS = ROOT / "tests/conformance/hosts"


def goes_past_the_driver(step):
    """Whether it gives the exchange an event by itself, which no driver allows."""
    _, first, *_ = [*step.get("direct", [None]), None]
    is_event = isinstance(first, dict) and first.keys() & {"ticket", "monotonic_ms"}
    return is_event or any(map(goes_past_the_driver, step.get("steps", [])))


@pytest.mark.parametrize(
    "command",
    [
        ["node", HOSTS / "node_driver.js"],
        [sys.executable, HOSTS / "python_driver.py"],
        [BINARY, "conform", "--serve", "--driver"],
    ],
    ids=["javascript", "python", "rust"],
)
def test_the_vectors_pass_through_the_driver(bare, command):
    files = (ROOT / "tests/conformance/vectors").glob("*.json")
    vectors = [vector for file in files for vector in json.loads(file.read_text())]
    driven = [it for it in vectors if not any(map(goes_past_the_driver, it["steps"]))]
    assert all(it["rules"] == ["WIT"] for it in vectors if it not in driven)
    (folder := bare.folder / "vectors").mkdir()
    (folder / "driven.json").write_text(json.dumps(driven))
    host = shlex.join(map(str, command))
    report = bare("conform", "--host", host, "--vectors", folder, status=None)
    assert (report["failures"], report["passed"]) == ([], len(driven))
