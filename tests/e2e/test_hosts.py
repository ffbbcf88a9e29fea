"""Zellij, kitty and Neovim, which show the embedded terminal: the providers, `start` and `focus`."""

import contextlib
import shlex

import pytest

from support import BINARY, Fake, Neovim, Seat, until
from support.hosts import Kitty, Zellij


class Editor(Neovim):
    def __init__(self, peerage, command, outer=None):
        super().__init__(peerage, outer)
        self.open(command)

    def focused(self):
        return str(self.lua("return vim.fn.bufnr()"))

    def open_tab(self):
        self.lua("vim.cmd.tabnew()")


@pytest.fixture
def seat(peerage):
    return Seat(peerage)


@pytest.fixture(params=["zellij", "kitty", "neovim"])
def host(request, peerage, seat, tmux):
    """Zellij is shown in a tmux pane, whose variables leak into its own."""
    opened = {
        "zellij": lambda: Zellij(peerage, tmux, seat.command),
        "kitty": lambda: Kitty(peerage, seat.command),
        "neovim": lambda: Editor(peerage, seat.command),
    }[request.param]()
    opened.provider = request.param
    with contextlib.closing(opened):
        yield opened


def start(seat, fake):
    """Gives the id of its pane."""
    started = seat("start", fake.name, "--kind", "fake", "--", *fake.program)
    fake.ready()
    return started["provider_session_ref"].rsplit(":", 1)[1]


def test_an_agent_is_started_messaged_found_and_stopped(peerage, seat, host):
    (awkward := peerage.folder / 'it\'s "$HOME" %s ~ `x` \\n é;').mkdir()
    (awkward / "peerage").symlink_to(BINARY)
    seat.binary = awkward / "peerage"
    api, docs = Fake(peerage, "api"), Fake(peerage, "docs")
    panes = {"api": start(seat, api)}
    own = host.focused()
    panes["docs"] = start(seat, docs)
    assert host.focused() == own not in panes.values()
    assert peerage.row("api")["presence"]["provider"] == host.provider
    peerage("send", "api", "one\ntwo", "--wait")
    assert api.bodies() == ["one\ntwo"]

    host.open_tab()
    # From inside, and from another terminal.
    for caller, name in [(seat, "api"), (peerage, "docs")]:
        caller("focus", name)
        assert host.focused() == panes[name]
    assert seat("stop", "docs")["stopped"]
    until(lambda: host.focused() != panes["docs"])
    peerage.sees("api", "idle")


def test_zellij_keeps_to_its_declaration_and_is_found_under_a_new_name(peerage, seat, pty):
    with contextlib.closing(Zellij(peerage, pty, seat.command)) as zellij:
        launcher = shlex.join(map(str, [*zellij.program, "-s", zellij.name, "run", "-c", "--"]))
        assert peerage("conform", "--terminal", launcher)["rules"] == {"V:zellij": True}
        zellij.rename("new name")
        pane = start(seat, Fake(peerage, "api"))
        peerage("focus", "api")
        assert zellij.focused() == pane


def test_kitty_keeps_to_its_declaration(peerage, seat):
    with contextlib.closing(Kitty(peerage, seat.command)) as kitty:
        seat("ls")
        launcher = f"kitty @ --to {kitty.address} launch --"
        assert peerage("conform", "--terminal", launcher)["rules"] == {"V:kitty": True}


def test_kitty_without_remote_control_says_how_to_switch_it_on(peerage, seat):
    with contextlib.closing(Kitty(peerage, seat.command, remote_control="no")):
        assert "allow_remote_control" in seat("start", "api", "--", "cat", status=1)["reason"]


def test_kitty_with_no_socket_is_reached_through_the_callers_terminal(peerage, seat):
    with contextlib.closing(Kitty(peerage, seat.command, remote_control="yes")):
        start(seat, Fake(peerage, "api"))
        assert seat("focus", "api")["provider"] == "kitty"
        assert "listen_on" in peerage("focus", "api", status=1)["reason"]


def test_in_neovim_in_tmux_start_takes_the_inner_and_focus_goes_through_both(peerage, seat, tmux):
    editor = Editor(peerage, seat.command, outer=tmux)
    buffer = start(seat, Fake(peerage, "api"))
    tmux("new-window", "cat")
    peerage("focus", "api")
    assert editor.focused() == buffer
    assert tmux("display-message", "-p", "#{pane_id}").strip() == editor.terminal.id
    editor.terminal.shows("-- TERMINAL --")
