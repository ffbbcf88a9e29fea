"""The embedded terminal is invisible to the person."""

import re
import signal
import sys
import termios

import pytest

from support import BINARY, Fake, until

RUN = [BINARY, "run", "api", "--"]


def test_the_provider_keeps_to_its_declaration(peerage):
    assert peerage("conform", "--terminal", "exec")["rules"] == {"V:pty": True}


@pytest.mark.parametrize(("script", "status"), [("exit 7", 7), ("kill -TERM $$", -signal.SIGTERM)])
def test_the_exit_status_is_the_agents(peerage, pty, script, status):
    before = termios.tcgetattr((window := pty.open(["cat"])).master)
    window = pty.open([*RUN, "sh", "-c", script])
    assert window.process.wait() == status
    assert termios.tcgetattr(window.master) == before


def test_every_byte_passes_both_ways(peerage, pty):
    echo = "import os,tty\ntty.setraw(0)\nos.write(1,b'ready')\nwhile 1: os.write(1,os.read(0,999))"
    window = pty.open([*RUN, sys.executable, "-c", echo])
    window.shows("ready")
    window.press(payload := bytes(range(256)) * 40)
    until(lambda: window.output.endswith(b"ready" + payload))


def test_resizes_and_signals_reach_the_agent(peerage, pty):
    script = """
import os, signal
signal.signal(signal.SIGWINCH, lambda *_: os.write(1, b"%d %d" % os.get_terminal_size()[::-1]))
signal.signal(signal.SIGINT, lambda *_: os.write(1, b"interrupted"))
signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"user"))
wakes, waker = os.pipe()
os.set_blocking(waker, False)
signal.set_wakeup_fd(waker)
os.write(1, b"ready")
while os.read(wakes, 1):
    pass
"""
    window = pty.open([*RUN, sys.executable, "-c", script])
    window.shows("ready")
    window.resize(77, 19)
    window.shows("19 77")
    window.press("\x03")
    window.shows("interrupted")
    window.process.send_signal(signal.SIGUSR1)
    window.shows("user")


def test_keys_are_never_mixed_into_a_delivery(peerage, pty):
    api = Fake(peerage, "api").start(pty)
    peerage("send", "api", "x" * 16000)
    until(api.received, pause=0)
    api.terminal.press("ZZZ")
    until(lambda: api.received().count("Z") == 3)
    assert "Z" not in re.search("\x1b\\[200~(.*)\x1b\\[201~", api.received(), re.S)[1]


def test_an_editor_that_the_agent_opened_holds_a_message(peerage, pty):
    api = Fake(peerage, "api").start(pty)
    editor = peerage.folder / "vim"
    editor.symlink_to("/bin/sleep")
    api.order(run=f"exec {editor} 600 </dev/tty")
    peerage.sees("api", "unknown")
    peerage.reaches(peerage("send", "api", "hello"), "queued", "not_foreground")
    assert api.received() == ""


def test_a_missing_program_binds_nothing(peerage):
    assert peerage.refusal("run", "api", "--", "no-such-program") == "command_not_found"
    assert peerage.row("api")["liveness"] is None


def test_a_program_with_no_profile_reads_its_inbox(peerage, pty):
    api = Fake(peerage, "api")
    api.terminal = pty.open([*RUN, *api.program])
    api.ready(bound=False)
    sent = peerage.reaches(peerage("send", "api", "hello"), "queued", "no_profile")
    assert [it["body"] for it in api.calls("inbox")["messages"]] == ["hello"]
    peerage.reaches(sent, "read")
    assert api.received() == ""
