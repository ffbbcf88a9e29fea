import contextlib
import tempfile
from pathlib import Path

import pytest

from support import ROOT, Fake, Peerage, Pty, Tmux
from support.browser import Browser
from support.mcp import Client
from support.network import Network

# These drive other projects' programs, which now and then drop a key, a click or a command.
SECOND_CHANCES = ["tests/agents", "tests/editors/test_vscode.py", "tests/e2e/test_hosts.py"]


def pytest_collection_modifyitems(items):
    """Such a test runs once more if a wait ran out, and never for a wrong value."""
    for item in items:
        if any(item.path.is_relative_to(ROOT / path) for path in SECOND_CHANCES):
            item.add_marker(pytest.mark.flaky(reruns=1, only_rerun="NeverHappened"))


@pytest.fixture
def bare():
    """A peerage with no goal. Its folder has a short path, for the sake of sockets."""
    with tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True) as folder:
        peerage = Peerage(Path(folder))
        yield peerage
        peerage.close()


@pytest.fixture
def peerage(bare):
    bare("init", "--goal-id", "shop", "api", "docs", "tests")
    return bare


@pytest.fixture
def tmux(peerage):
    server = Tmux(peerage)
    yield server
    server.close()


@pytest.fixture
def pty(peerage):
    terminals = Pty(peerage)
    yield terminals
    terminals.close()


@pytest.fixture(params=["tmux", "pty"])
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def api(peerage, place):
    """A scripted agent, in each provider in turn."""
    return Fake(peerage, "api").start(place)


@pytest.fixture
def network():
    with contextlib.closing(Network()) as network:
        yield network


@pytest.fixture
def browser():
    with contextlib.closing(Browser()) as page:
        yield page


@pytest.fixture
def connect(peerage):
    """Opens connections to the MCP server."""
    clients = []
    peerage("ls")

    def connect(**variables):
        clients.append(Client(peerage, **variables))
        return clients[-1]

    yield connect
    for client in clients:
        client.server.kill()
        client.server.wait()
