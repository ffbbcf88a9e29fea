"""tmux's traps, on the oldest and the newest version that are tested."""

import os
import shlex
import shutil
import signal

import pytest

from support import Fake, Tmux, until


@pytest.fixture(params=["/usr/bin/tmux", shutil.which("tmux")], ids=["system", "newest"])
def tmux(peerage, request):
    # With the server's own program on the PATH, peerage speaks to the socket itself.
    (programs := peerage.folder / "bin").mkdir()
    (programs / "tmux").symlink_to(request.param)
    peerage.env["PATH"] = f"{programs}:{peerage.env['PATH']}"
    server = Tmux(peerage, request.param)
    yield server
    server.close()


@pytest.fixture(params=["run", "bind"])
def api(peerage, tmux, request):
    api = Fake(peerage, "api")
    if request.param == "run":
        return api.start(tmux)
    api.terminal = tmux.open(api.program)
    api.ready(bound=False)
    peerage("bind", "api", api.terminal.location, "--kind", "fake")
    return api.ready()


def test_the_provider_keeps_to_its_declaration(peerage, tmux):
    checked = peerage("conform", "--terminal", f"{tmux.program} -S {tmux.socket} new-session -d")
    assert checked["rules"] == {"V:tmux": True}


def test_a_delivery_needs_no_tmux_program_and_attaches_to_no_session(peerage, tmux, api):
    tmux("set-hook", "-g", "client-attached", "set-buffer attached")
    (peerage.folder / "bin/tmux").unlink()
    peerage("send", "api", "one\ntwo", "--wait")
    assert (api.bodies(), tmux("list-buffers")) == (["one\ntwo"], "")


def test_a_dead_pane_is_not_pasted_into(peerage, tmux, api):
    tmux("set-option", "-t", api.terminal.id, "remain-on-exit", "on")
    api.set(shows="working")
    sent = peerage("send", "api", "hello")
    api.order(shows="idle", exit=True)
    peerage.reaches(sent, "queued", "not_running")
    until(lambda: tmux("display-message", "-pt", api.terminal.id, "#{pane_dead}") == "1\n")
    assert tmux("list-buffers") == ""


def test_a_respawned_pane_is_another_and_a_moved_one_is_the_same(peerage, tmux, api):
    tmux("split-window", "-dt", api.terminal.id)
    tmux("break-pane", "-ds", api.terminal.id)
    peerage("send", "api", "hello", "--wait")
    stranger = Fake(peerage, "docs")
    tmux("respawn-pane", "-kt", api.terminal.id, shlex.join(stranger.program))
    stranger.ready(bound=False)
    peerage.reaches(peerage("send", "api", "more"), "queued", "not_running")
    assert stranger.received() == ""


def test_synchronized_panes_get_nothing(peerage, tmux, api):
    neighbour = Fake(peerage, "docs")
    tmux("split-window", "-dt", api.terminal.id, shlex.join(neighbour.program))
    tmux("set-option", "-wt", api.terminal.id, "synchronize-panes", "on")
    neighbour.ready(bound=False)
    peerage("send", "api", "hello", "--wait")
    assert (api.bodies(), neighbour.received()) == (["hello"], "")


@pytest.mark.parametrize(
    ("begin", "end", "reason"),
    [("select-pane -d", "select-pane -e", "input_off"), ("copy-mode", "copy-mode -q", "copy_mode")],
)
def test_a_pane_that_would_drop_or_unbracket_a_paste_holds_it(
    peerage, tmux, api, begin, end, reason
):
    tmux(*begin.split(), "-t", api.terminal.id)
    sent = peerage.reaches(peerage("send", "api", "one\ntwo"), "queued", reason)
    tmux(*end.split(), "-t", api.terminal.id)
    peerage.reaches(sent, "active")
    assert api.bodies() == ["one\ntwo"]


def test_a_program_that_reads_whole_lines_gets_no_paste(peerage, tmux, api):
    api.shell("stty icanon </dev/tty")
    peerage.reaches(peerage("send", "api", "one\ntwo"), "queued", "no_bracketed_paste")


def test_text_is_never_read_as_keys_or_formats(peerage, tmux, api):
    tmux("set-buffer", "the person's own")
    body = "-l Enter up ^c 0x41 %5 #{pane_id} #(touch ran) é\n" * 300 + "end;"
    peerage("send", "api", "-", "--wait", input=body)
    assert api.bodies() == [body] and not (peerage.folder / "ran").exists()
    assert tmux("list-buffers", "-F", "#{buffer_sample}") == "the person's own\n"


def test_odd_names_and_grouped_sessions_do_not_confuse_a_look(peerage, tmux):
    shell = tmux.open()
    tmux("rename-window", "-t", shell.id, "a\tb\nc ##(touch ran)")
    tmux("new-session", "-dt", tmux("display-message", "-pt", shell.id, "#{session_id}").strip())
    api = Fake(peerage, "api").start_in_shell(shell)
    api.set(printed="\x1b]2;é #(touch ran) ,}\x07")
    peerage("send", "api", "hello", "--wait")
    assert not (peerage.folder / "ran").exists()


def test_the_alternate_screen_has_no_history(peerage, tmux):
    shell = tmux.open()
    shell.press("seq 1000 1200; printf '\\e[?1049h'\r")
    api = Fake(peerage, "api").start_in_shell(shell)
    seen = peerage("observe", api.name, "--source", "recent", "--lines", 200)
    assert "1100" not in seen["excerpt"]["text"]
    assert "alternate_screen_has_no_history" in seen["limitations"]


def test_a_frozen_server_delays_no_other_provider(peerage, tmux, api, pty):
    docs = Fake(peerage, "docs").start(pty)
    os.kill(server := tmux.pid(), signal.SIGSTOP)
    try:
        peerage.sees("api", "unreachable")
        assert peerage("ls")["presence_coverage"]["state"] == "partial"
        sent = peerage("send", "api", "later")
        peerage("send", "docs", "now", "--wait")
        assert docs.bodies() == ["now"]
    finally:
        os.kill(server, signal.SIGCONT)
    peerage.reaches(sent, "active")
    assert api.bodies() == ["later"]


def test_a_terminal_inside_a_pane_is_not_taken_for_the_pane(peerage, tmux):
    api = Fake(peerage, "api")
    tmux.open(["script", "-qc", shlex.join(api.command), "/dev/null"])
    assert api.ready().peerage.row("api")["presence"]["provider"] == "pty"
    api.order(exit=True)
