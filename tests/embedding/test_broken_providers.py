"""`peerage conform --provider` catches each fault by its own check, and allows each liberty."""

import re
import shlex
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import ROOT, Peerage

sys.path.append(str(ROOT / "tests/conformance"))
import provider_faults
from provider_faults import FAULTS, LIBERTIES


def changed(*names):
    return shlex.join([sys.executable, provider_faults.__file__, *names])


def having(status, report):
    return [check["id"] for check in report["checks"] if check["status"] == status]


@pytest.fixture(scope="module")
def reports(request):
    """The reports that the selected tests need. They mostly wait, so they are made side by side."""
    tests = [it for it in request.session.items if "reports" in it.fixturenames]
    names = [test.callspec.params["name"] for test in tests]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(4) as pool:
        conform = Peerage(Path(folder))
        yield {
            name: pool.submit(conform, "conform", "--provider", changed(name), status=None)
            for name in names
        }


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_caught_by_its_check(reports, name):
    report = reports[name].result()
    assert (report["status"], having("failed", report)[:1]) == (1, [FAULTS[name][0]]), report


@pytest.mark.parametrize("name", LIBERTIES)
def test_a_liberty_is_allowed(reports, name):
    report = reports[name].result()
    assert (report["failures"], having("skipped", report)) == ([], LIBERTIES[name][0])


def test_every_check_has_a_fault_and_is_in_the_manual(bare):
    checks = having("passed", bare("conform", "--provider", changed()))
    assert set(checks) == {check for check, _ in FAULTS.values()}
    manual = (ROOT / "docs/conformance.md").read_text()
    table = manual.partition("\n| Check |")[2].partition("\n\n")[0]
    assert re.findall(r"(?m)^\| `(.*?)`", table) == checks


def test_the_text_names_every_check_and_the_cell_that_is_wrong(bare):
    text = bare.run("conform", "--provider", changed("no dim", "no stamps")).stdout
    assert re.search(r"(?m)^passed +colours +a colour is kept", text)
    assert re.search(r"(?m)^skipped +stale .*\n +it does not declare `stale`$", text)
    cause = "row 2, column 5, 'd' in \"bold dim italic\": expected dim, got plain"
    assert re.search(rf"(?m)^FAILED +attributes .*\n +{cause}$", text)


def test_nothing_waits_for_a_provider_that_has_ended(bare):
    report = bare("conform", "--provider", changed("ends at a look"), status=1)
    assert (report["passed"], report["failed"]) == (1, 1)
    assert report["checks"][-1]["cause"] == "the provider no longer answers"
