"""A message reaches the agent as one paste, and no other program at all."""

import os
import shutil
import signal

import pytest

from support import Fake, Tmux, until

LONG = "\n".join(["touch ran # and enough words to need several reads"] * 200)


@pytest.fixture(params=["/usr/bin/tmux", shutil.which("tmux")], ids=["system", "newest"])
def each_tmux(peerage, request):
    server = Tmux(peerage, request.param)
    yield server
    server.close()


def ran_nothing(peerage, shell):
    """The shell has read all that came before this command."""
    shell.press("\x15echo $((6 * 7))th\n")
    shell.shows("42th")
    return not (peerage.folder / "ran").exists()


@pytest.mark.parametrize("end", ["crash", "vanish"])
def test_the_rest_of_a_paste_dies_with_the_agent(peerage, place, end):
    shell = place.open()
    shell.press("PROMPT_COMMAND='[ $? = 0 ] || echo end''ed'\r")
    api = Fake(peerage, "api", mid_paste=end).start_in_shell(shell)
    peerage("send", "api", LONG)
    peerage.sees("api", None)
    api.terminal.shows("ended")
    assert api.events("faltered") and ran_nothing(peerage, api.terminal)


@pytest.mark.parametrize("end", ["crash", "vanish", "stop"])
def test_the_shell_of_a_bound_agent_runs_no_line_of_it(peerage, each_tmux, end):
    api = Fake(peerage, "api", mid_paste=end).start_and_bind(each_tmux.open())
    peerage.reaches(peerage("send", "api", LONG), "in_doubt")
    assert ran_nothing(peerage, api.terminal)


@pytest.mark.parametrize("flags", ["-c", "-ic"])
def test_what_a_shell_inside_run_starts_next_gets_nothing(peerage, pty, flags):
    after = "stty raw; echo next; cat >next"
    api = Fake(peerage, "api").under("bash", flags, f"{{}}; {after}").start(pty)
    peerage("send", "api", "first", "--wait")
    api.order(run="touch hung; until [ -e go ]; do sleep 0.05; done")
    until((peerage.folder / "hung").exists)
    peerage.reaches(peerage("send", "api", LONG), "not_submitted", "not_reading")
    os.kill(api.pid, signal.SIGKILL)
    (peerage.folder / "go").touch()
    api.terminal.shows("next")
    until(lambda: peerage("explain", "api")["hold"] == "no_bracketed_paste")
    api.terminal.press("!")
    got = peerage.folder / "next"
    assert until(lambda: got.exists() and got.read_text()) == "!"


def test_an_interactive_shell_inside_run_is_never_the_reader(peerage, pty):
    api = Fake(peerage, "api").under("bash", "--norc", "-ic", "{}; exec bash --norc").start(pty)
    os.kill(api.pid, signal.SIGKILL)
    until(lambda: peerage("explain", "api")["hold"] == "not_foreground")
    peerage.reaches(peerage("send", "api", "touch ran"), "queued", "not_foreground")
    assert ran_nothing(peerage, api.terminal)


def test_an_editor_that_opens_half_way_gets_nothing(peerage, pty):
    (editor := peerage.folder / "vim").symlink_to(shutil.which("dd"))
    command = [str(editor), "of=edited", "count=1", "status=none"]
    api = Fake(peerage, "api", mid_paste=command).start(pty)
    peerage.reaches(peerage("send", "api", LONG), "not_submitted", "not_foreground")
    api.terminal.press("q")
    until(lambda: api.received().endswith("\x1b[201~"))
    assert (peerage.folder / "edited").read_text() == "q" and api.events("prompt") == []


def test_an_agent_that_is_stopped_half_way_gets_the_rest_later(peerage, pty):
    api = Fake(peerage, "api", mid_paste="stop").start(pty)
    sent = peerage.reaches(peerage("send", "api", LONG), "not_submitted", "stopped")
    os.kill(api.pid, signal.SIGCONT)
    peerage.reaches(sent, "active")
    assert api.bodies() == [LONG]


@pytest.mark.parametrize("how", ["run", "bind"])
def test_tmux_pastes_only_to_a_program_that_asked_for_it(peerage, each_tmux, how):
    api = Fake(peerage, "api", brackets=False)
    api.start(each_tmux) if how == "run" else api.start_and_bind(each_tmux.open())
    sent = peerage.reaches(peerage("send", "api", "one\ntwo"), "queued", "no_bracketed_paste")
    assert api.received() == ""
    api.set(brackets=True)
    peerage.reaches(sent, "active")
    assert api.bodies() == ["one\ntwo"] and api.received().count("\x1b[200~") == 1


def test_a_bound_agent_that_has_hung_gets_the_message_when_it_reads_again(peerage, tmux):
    api = Fake(peerage, "api").start_and_bind(tmux.open())
    api.order(run="touch hung; until [ -e go ]; do sleep 0.05; done")
    until((peerage.folder / "hung").exists)
    sent = peerage.reaches(peerage("send", "api", LONG), "queued", "not_reading")
    (peerage.folder / "go").touch()
    peerage.reaches(sent, "active")
    assert api.bodies() == [LONG]


@pytest.mark.parametrize("how", ["run", "bind"])
def test_keys_that_stay_unread_hold_a_message(peerage, tmux, how):
    api = Fake(peerage, "api")
    api.start(tmux) if how == "run" else api.start_and_bind(tmux.open())
    api.order(run="touch hung; until [ -e go ]; do sleep 0.05; done")
    until((peerage.folder / "hung").exists)
    api.terminal.press("\x15")
    sent = peerage.reaches(peerage("send", "api", "hello"), "queued", "not_reading")
    (peerage.folder / "go").touch()
    peerage.reaches(sent, "active")


@pytest.mark.parametrize("how", ["run", "bind"])
def test_a_counter_outside_the_input_holds_nothing(peerage, tmux, how):
    api = Fake(peerage, "api", counter=True)
    api.start(tmux) if how == "run" else api.start_and_bind(tmux.open())
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"]
