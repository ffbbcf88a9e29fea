"""`peerage conform` catches a wrong component, a wrong host and a wrong provider."""

import json
import shlex
import shutil
import sys

import pytest

from support import BINARY, ROOT

PROVIDER = shlex.join([sys.executable, str(ROOT / "tests/conformance/provider.py")])
FAULTY = shlex.join([sys.executable, str(ROOT / "tests/conformance/provider_faults.py")])


def broken_rules(report):
    return {rule for rule, kept in report["rules"].items() if not kept}


def test_a_wrong_component(bare):
    wrong = bare.folder / "wrong.wasm"
    wrong.write_bytes(
        (ROOT / "host/wasmtime/peerage.wasm")
        .read_bytes()
        .replace(b'"scheduler":false', b'"scheduler":true ')
    )
    assert broken_rules(bare("conform", "--component", wrong, status=1)) == {"D5"}
    wrong.write_bytes(b"not wasm")
    assert bare.refusal("conform", "--component", wrong) == "component_not_loaded"


def test_a_host_that_rounds_wide_integers(bare):
    rounding = f"{BINARY} conform --serve | sed -u 's/18446744073709551514/18446744073709551615/g'"
    assert "WIT" in broken_rules(bare("conform", "--host", rounding, status=1))


def test_a_host_that_reorders_keys_passes_the_vectors_but_not_the_random_scripts(bare):
    reordering = f"""{BINARY} conform --serve | sed -uE 's/\\{{("goal":"[a-z]*"),("agent":"[a-z]*")/{{\\2,\\1/'"""
    assert broken_rules(bare("conform", "--host", reordering, "--random", 2, status=1)) == {
        "random"
    }


def test_the_first_releases_host_passes_with_this_component_and_is_told_what_it_lacks(bare):
    vectors = []
    (folder := bare.folder / "vectors").mkdir()
    for name in ("delivery.json", "interface.json"):
        shutil.copy(ROOT / "tests/conformance/vectors" / name, folder)
        vectors += json.loads((folder / name).read_text())
    later = sum("needs" in vector for vector in vectors)
    host = shlex.join([sys.executable, str(ROOT / "tests/data/released/python-0.1.0/host.py")])
    report = bare("conform", "--host", host, "--vectors", folder, "--random", 2)
    assert later > 0
    assert (report["passed"], report["skipped"]) == (len(vectors) - later + 2, later)


def test_a_vector_must_say_that_it_needs_the_later_package(bare):
    vector = {"name": "unmarked", "rules": [], "steps": [{"call": ["overview"]}]}
    (folder := bare.folder / "vectors").mkdir()
    (folder / "one.json").write_text(json.dumps([vector]))
    (failure,) = bare("conform", "--vectors", folder, status=1)["failures"]
    assert '"needs": "2.0.0"' in failure["failure"]


def test_a_host_that_ends_fails(bare):
    assert bare("conform", "--host", "true", status=1)["passed"] == 0


def test_a_right_provider(bare):
    report = bare("conform", "--provider", PROVIDER)
    assert [check["status"] for check in report["checks"]] == ["passed"] * report["passed"]
    assert (report["rules"], report["skipped"]) == ({"V:small": True}, 0)


@pytest.mark.parametrize(
    ("fault", "caught"), [("unbracketed", "a paste arrives"), ("unpinned", "another process")]
)
def test_a_wrong_provider(bare, fault, caught):
    failures = bare("conform", "--provider", f"{FAULTY} {fault}", status=1)["failures"]
    assert failures[0]["name"].startswith(caught)
