"""The terminals of examples/host.py write only to the process and the screen that were looked at."""

import runpy
import sys

import pytest

from support import ROOT, until

sys.path.insert(0, str(ROOT / "host/python/src"))
EXAMPLE = runpy.run_path(str(ROOT / "examples/host.py"))


@pytest.fixture
def server(bare):
    tmux = EXAMPLE["Tmux"](str(bare.folder / "socket"))
    tmux.run("new-session", "-d", "cat", "-", ";", "set", "-g", "exit-empty", "off")
    yield tmux
    tmux.run("kill-server")


def bound(server):
    return {"process": EXAMPLE["process_of"](int(server.run("display", "-p", "#{pane_pid}")))}


def order(server, binding, text):
    return {"binding": binding, "text": text, "stamp": server.look(binding)["seen"]["stamp"]}


def test_a_write_after_the_screen_has_changed_is_stale(server):
    binding = bound(server)
    late = order(server, binding, "late")
    server.run("send-keys", "typed")
    until(lambda: "typed" in server.run("capture-pane", "-p"))
    assert (server.paste(late), server.enter(late)) == ("stale", "stale")
    assert server.paste(order(server, binding, " in time")) == "done"
    until(lambda: server.run("capture-pane", "-p").strip() == "typed in time")


def test_another_process_or_one_that_has_ended_is_gone(server):
    binding = bound(server)
    write, process = order(server, binding, "hello"), binding["process"]
    assert server.look({"process": {**process, "started": process["started"] - 1}}) == "gone"
    server.run("kill-pane")
    until(lambda: EXAMPLE["process_of"](process["pid"]) is None)
    assert (server.look(binding), server.paste(write)) == ("gone", "gone")
