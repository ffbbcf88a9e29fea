"""The provider and the plugin, in real Neovim."""

import contextlib
import os
import shlex
import signal

import pytest

from support import Fake, Neovim, until


@pytest.fixture
def editor(peerage):
    with contextlib.closing(Neovim(peerage)) as neovim:
        yield neovim


def shown(editor):
    return "\n".join(editor.lua("return vim.fn.getline(1, '$')"))


def test_the_provider_keeps_to_its_declaration(peerage):
    start = "lua vim.fn.jobstart(vim.list_slice(vim.v.argv, #vim.v.argv - 3), {term = true})"
    launcher = f"exec nvim --clean --headless -c enew -c {shlex.quote(start)} --"
    assert peerage("conform", "--terminal", launcher)["rules"] == {"V:neovim": True}


def test_inside_tmux_the_agent_binds_to_neovim(peerage, tmux):
    editor = Neovim(peerage, outer=tmux)
    api = Fake(peerage, "api").start_in_shell(editor.open())
    place = f"neovim:{editor.lua('return vim.fn.getpid()')}:{api.terminal.number}"
    assert peerage.row("api")["presence"]["provider_session_ref"] == place
    # The editor now waits for a key, and would answer no request.
    editor.terminal.press("g")
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"]


def test_a_frozen_editor_is_unreachable_and_its_message_waits(peerage, editor):
    api = Fake(peerage, "api").start(editor)
    os.kill(editor.process.pid, signal.SIGSTOP)
    try:
        sent = peerage.reaches(peerage("send", "api", "hello"), "queued", "provider_unreachable")
    finally:
        os.kill(editor.process.pid, signal.SIGCONT)
    peerage.reaches(sent, "active")
    assert api.bodies() == ["hello"]


def test_the_directory_jumps_to_an_agent(peerage, editor):
    api = Fake(peerage, "api").start(editor)
    peerage("send", "docs", "hello")
    editor.lua("vim.cmd('enew | Peerage')")
    until(lambda: "api    idle" in shown(editor), lambda: shown(editor))
    assert "(1 waiting: not running)" in shown(editor)
    editor.lua("vim.cmd('normal 2G\\r')")
    assert editor.lua("return vim.fn.bufnr()") == api.terminal.number


def test_a_range_is_sent_with_its_file_and_lines(peerage, editor):
    api, source = Fake(peerage, "api").start(editor), peerage.folder / "a b.py"
    source.write_text("one\n``` $(two) %\nthree\nfour\n")
    editor.lua(
        "vim.cmd.split(vim.fn.fnameescape(a[1])) vim.cmd('2,3PeerageSend api Is this right?')",
        source,
    )
    assert until(api.bodies) == [
        f"Is this right?\n{source}:2-3\n````python\n``` $(two) %\nthree\n````"
    ]
    assert editor.lua("return vim.fn.getcompletion('PeerageSend d', 'cmdline')") == ["docs"]


def test_the_status_line_and_checkhealth(peerage, editor):
    Fake(peerage, "api", shows="blocked").start(editor)
    until(lambda: editor.lua("return require('peerage').status()") == "1 blocked")
    editor.lua("vim.cmd('checkhealth peerage')")
    until(lambda: "shop/api is blocked in neovim" in shown(editor), lambda: shown(editor))
