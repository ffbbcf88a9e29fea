"""The provider and the plugin, in real Neovim."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess

import pytest

from support import ROOT, Fake, Neovim, until


@pytest.fixture
def editor(peerage):
    with contextlib.closing(Neovim(peerage)) as neovim:
        yield neovim


def shown(editor):
    return "\n".join(editor.lua("return vim.fn.getline(1, '$')"))


def hears_notices(editor):
    editor.lua("_G.notices = {} vim.notify = function(text) table.insert(_G.notices, text) end")


def next_notice(editor):
    return until(lambda: editor.lua("return table.remove(_G.notices, 1)"))


def line_of(editor, agent, *texts):
    """Waits until the :Peerage window says all this of an agent, and returns the line's number."""

    def found():
        lines = enumerate(shown(editor).split("\n"), 1)
        own = ((number, line) for number, line in lines if line.startswith(f"{agent} "))
        return next((number for number, line in own if all(it in line for it in texts)), None)

    return until(found, lambda: shown(editor))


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
    line_of(editor, "api", "idle")
    line_of(editor, "docs", "not running", "1 waiting: not running")
    editor.lua("vim.cmd('normal \\r')")
    assert editor.lua("return vim.fn.bufnr()") == api.terminal.number


def test_enter_goes_to_a_pane_of_tmux_or_says_why_not(peerage, editor, tmux, pty):
    api = Fake(peerage, "api").start(tmux)
    other = tmux("new-window", "-PF", "#{pane_id}", "-t", "$0").strip()
    pty.open(["tmux", "-S", tmux.socket, "attach"])

    def in_front():
        return tmux("list-clients", "-F", "#{pane_id}").strip()

    until(lambda: in_front() == other)
    hears_notices(editor)
    editor.lua("vim.cmd('Peerage')")
    editor.lua("vim.cmd('normal ' .. a[1] .. 'G\\r')", line_of(editor, "api", "idle"))
    until(lambda: in_front() == api.terminal.id)
    editor.lua("vim.cmd('normal ' .. a[1] .. 'G\\r')", line_of(editor, "docs"))
    assert "docs is not running" in next_notice(editor)


def test_the_directory_shows_a_request_a_question_and_a_crash(peerage, editor):
    api = Fake(peerage, "api", turn="long").start(editor)
    peerage("ask", "api", "Which tests fail?", "--no-wait")
    editor.lua("vim.cmd('enew | Peerage')")
    line_of(editor, "api", "working", "for operator: Which tests fail?")
    api.set(shows="blocked")
    line_of(editor, "api", "blocked", "Allow `rm -rf`?")
    os.kill(api.pid, signal.SIGKILL)
    line_of(editor, "api", "crashed", "signal 9")


def test_rows_line_up_and_count_time_across_a_leap_day(editor):
    idle = {"registered": True, "presence": {"liveness": "idle"}, "kind": "pi"}
    stopped = {"at": "2028-02-27T00:00:30Z", "how": "exited", "crashed": False, "kind": "codex"}
    rows = [
        {"agent_id": "api", **idle, "state_since": "2028-02-29T23:58:00Z", "branch": "修正"},
        {"agent_id": "tests", "registered": True, "stopped": stopped, "decision": "Ship\nit?"},
    ]
    packet = {"collected_at": "2028-03-01T00:00:30Z", "rows": rows}
    assert [
        it["text"] for it in editor.lua("return require('peerage.rows').lines(a[1])", packet)
    ] == [
        "api    idle     2m  pi     修正",
        "tests  stopped  3d  codex        exited · needs a decision: Ship it?",
    ]


def test_a_refused_or_repeated_message_is_kept_and_the_bang_sends_it(peerage, editor):
    api = Fake(peerage, "api", shows="blocked").start(editor)
    hears_notices(editor)
    editor.lua("vim.cmd('PeerageSend nobody A long note.')")
    assert next_notice(editor).startswith("Not sent")
    editor.lua("vim.ui.input = function(asked, answer) answer(asked.default) end")
    editor.lua("vim.cmd('PeerageSend api')")
    assert "api is at a dialog. :PeerageSend!" in next_notice(editor)
    editor.lua("vim.cmd('PeerageSend!')")
    assert next_notice(editor).startswith("msg_")
    api.set(shows="idle")
    assert until(api.bodies) == ["A long note."]

    editor.lua("vim.cmd('PeerageSend api A long note.')")
    assert "api has just had this" in next_notice(editor)
    editor.lua("vim.cmd('PeerageSend!')")
    until(lambda: api.bodies() == ["A long note."] * 2)


def test_outside_every_project_it_says_where_to_go(peerage, editor):
    peerage("init", "--goal-id", "lab", "chemist")
    editor.lua("vim.cmd('cd / | Peerage')")
    until(lambda: ":cd to the project's folder" in shown(editor), lambda: shown(editor))


def test_the_help_opens_and_its_tags_are_current(editor, tmp_path):
    editor.lua("vim.cmd('help peerage')")
    assert "*:PeerageSend*" in shown(editor)
    shutil.copy(ROOT / "host/neovim/doc/peerage.txt", tmp_path)
    subprocess.run(["nvim", "--clean", "-es", "+helptags .", "+quit"], cwd=tmp_path, check=True)
    assert (tmp_path / "tags").read_text() == (ROOT / "host/neovim/doc/tags").read_text()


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
