"""`start`, `stop` and `focus`, in real tmux."""

import json
import os
import shutil
import signal
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest

from support import BINARY, Fake, Seat, Tmux, until

AWKWARD = 'it\'s "#{pane_id}" $(touch no) `x` \\ ~ é\udcff\n;'


@pytest.fixture
def seat(peerage, tmux):
    return Seat(peerage).sit(tmux, columns=200, rows=50)


def start(seat, fake, *flags, **options):
    started = seat("start", fake.name, "--kind", "fake", *flags, "--", *fake.program, **options)
    fake.ready()
    return started


def pane_of(started):
    return started["provider_session_ref"].removeprefix("tmux:")


def panes(tmux, fact="#{pane_id}"):
    return tmux("list-panes", "-aF", fact).splitlines()


def variables(pid):
    entries = Path(f"/proc/{pid}/environ").read_text().split("\0")
    return dict(it.split("=", 1) for it in entries if it)


def is_running(pid):
    return Path(f"/proc/{pid}/cwd").exists()


def git(folder, *words):
    command = ["git", "-C", folder, "-c", "user.name=A", "-c", "user.email=a@example.org", *words]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def test_a_new_name_is_registered_and_runs_beside_the_caller(peerage, tmux, seat):
    fake = Fake(peerage, "fresh")
    started = start(seat, fake)
    assert (started["goal_id"], started["pid"], started["kind"]) == ("shop", fake.pid, "fake")
    assert panes(tmux, "#{window_index} #{pane_active}") == ["0 1", "0 0"]
    assert panes(tmux, "#{pane_id} #{pane_title}")[1] == f"{pane_of(started)} fresh"
    peerage("send", "fresh", "hello", "--wait")
    assert fake.bodies() == ["hello"]
    fake.order(exit=True)
    until(lambda: panes(tmux) == [seat.terminal.id])


def test_with_no_room_for_a_split_an_agent_gets_a_window(peerage, tmux):
    seat = Seat(peerage).sit(tmux, columns=80, rows=24)
    start(seat, Fake(peerage, "api"))
    assert panes(tmux, "#{window_active} #{pane_width}x#{pane_height}") == ["1 80x24", "0 80x24"]
    assert panes(tmux, "#{window_name}")[1] == "api"


def test_the_agent_has_the_callers_environment_and_none_of_it_is_stored(peerage, tmux, seat):
    tools = peerage.folder / "tools"
    tools.mkdir()
    (tools / "my-agent").symlink_to(shutil.which("cat"))
    tmux("set-environment", "-g", "PEERAGE_HOME", peerage.folder / "the server's")
    tmux("set-environment", "-g", "STALE", "1")
    given = {"PATH": f"{tools}:{peerage.env['PATH']}", "API_KEY": "sesame-1234"}
    started = seat("start", "api", "--", "my-agent", env=given)
    found = until(lambda: "PEERAGE_AGENT" in (it := variables(started["pid"])) and it)
    assert found.items() >= (given | {"PEERAGE_HOME": str(peerage.home)}).items()
    assert (found["TMUX_PANE"], found.get("STALE")) == (pane_of(started), None)
    stored = [it.read_bytes() for it in peerage.home.rglob("*") if it.is_file()]
    assert not [it for it in stored if b"sesame" in it]
    assert "sesame" not in str(panes(tmux, "#{pane_start_command}"))


def test_words_and_folders_stay_text_also_when_they_are_remembered(peerage, seat):
    folder = peerage.folder / AWKWARD.replace("\udcff", "")
    folder.mkdir()
    (folder / "peerage;").symlink_to(BINARY)
    seat.binary = folder / "peerage;"
    script = 'printf "%s|" "$@" >>words; exec cat'
    seat("start", "api", "--", "sh", "-c", script, "sh", AWKWARD, ";", "", cwd=folder)
    once = os.fsencode(f"{AWKWARD}|;||")
    until(lambda: (folder / "words").exists() and (folder / "words").read_bytes() == once)
    seat("stop", "api")
    assert seat("start", "api")["folder"] == str(folder)
    until(lambda: (folder / "words").read_bytes() == once * 2)


def test_one_command_brings_a_team_back_in_a_new_server(peerage, tmux, seat):
    api, docs = Fake(peerage, "api"), Fake(peerage, "docs").start(tmux)
    start(seat, api)
    tmux("kill-server")
    for name in ("api", "docs"):
        peerage.sees(name, None)
    peerage("daemon", "stop")
    waiting = peerage("send", "docs", "Welcome back.")

    server = Tmux(peerage, name="next.sock")
    try:
        seat = Seat(peerage).sit(server)
        assert [it["agent_id"] for it in seat("start", "api", "docs")["agents"]] == ["api", "docs"]
        peerage.reaches(waiting, "active")
        assert docs.bodies() == ["Welcome back."]
        assert [it["stopped"] for it in seat("stop", "api,docs,tests")["agents"]] == [1, 1, 0]
    finally:
        server.close()


def test_a_refusal_in_a_list_stops_no_other_name(peerage, tmux, seat):
    start(seat, Fake(peerage, "api"))
    start(seat, Fake(peerage, "docs"))
    seat("stop", "docs")
    answer = seat("start", "api,nobody", "tests", "docs", status=1)
    codes = ["agent_already_running", "agent_not_registered", "no_last_command", None]
    assert [it.get("error_code") for it in answer["agents"]] == codes
    peerage.sees("docs", "idle")
    assert len(panes(tmux)) == 3


def test_a_start_that_cannot_work_says_why_and_leaves_nothing(peerage, tmux, seat):
    assert seat.refusal("start", "new", "--", "no-such-agent") == "command_not_found"
    assert seat.refusal("start", "new", "--kind", "nonsense") == "unknown_kind"
    assert seat.refusal("start", "new", "--worktree", "--", "cat") == "worktree_failed"
    assert seat.refusal("start", "all", "--", "cat") == "broadcast_not_allowed"
    assert peerage.refusal("start", "new", "--", "cat") == "no_panes"
    assert (peerage.refusal("observe", "new"), len(panes(tmux))) == ("agent_not_registered", 1)

    (gone := peerage.folder / "gone").mkdir()
    peerage.run("run", "api", "--", "true", cwd=gone)
    gone.rmdir()
    assert seat.refusal("start", "api") == "folder_missing"
    record = peerage.home / "last-launch/shop/api.json"
    for text, advice in [('{"version": 2}', "upgrade"), ("{", "with its command")]:
        record.write_text(text)
        assert advice in seat("start", "api", status=1)["reason"]
    start(seat, Fake(peerage, "api"))


def test_a_record_of_version_1_is_read(peerage, seat):
    stored = """{"version":1,"command":["sh","-c","echo $0 >seen",[104,105]],"folder":"FOLDER",
        "kind":null,"bare":false,"process":{"pid":4,"started":5},"dismissed":false}"""
    (folder := peerage.home / "last-launch/shop").mkdir(parents=True)
    (folder / "api.json").write_text(stored.replace("FOLDER", str(folder)))
    seat("start", "api")
    until(lambda: (folder / "seen").exists() and (folder / "seen").read_text() == "hi\n")


def test_the_pane_of_a_failed_agent_stays_until_enter_or_its_next_start(peerage, tmux, seat):
    def fails(started):
        os.kill(started["pid"], signal.SIGKILL)
        shown = "api was killed by signal 9"
        until(lambda: shown in tmux("capture-pane", "-pJt", pane_of(started)))

    fails(start(seat, Fake(peerage, "api")))
    second = seat("start", "api")
    until(lambda: panes(tmux) == [seat.terminal.id, pane_of(second)])
    peerage.sees("api", "idle")
    fails(second)
    tmux("send-keys", "-t", pane_of(second), "Enter")
    until(lambda: panes(tmux) == [seat.terminal.id])

    refused = pane_of(seat("start", "docs", "--", "sh", "-c", "echo bad flag; exit 2"))
    until(lambda: "bad flag\n\ndocs ended with status 2" in tmux("capture-pane", "-pt", refused))
    assert not seat("stop", "docs")["stopped"]
    until(lambda: panes(tmux) == [seat.terminal.id])


def test_each_agent_gets_a_worktree_of_its_own_and_keeps_it(peerage, seat):
    (inner := peerage.folder / "my shop/src").mkdir(parents=True)
    (inner / "main.py").touch()
    for words in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        git(inner.parent, *words)
    peerage("init", "--goal-id", "mine", cwd=inner.parent)
    started = seat("start", "one,two", "--worktree", "--", "cat", cwd=inner)["agents"]
    folders = [peerage.folder / f"my shop.worktrees/{it}/src" for it in ("one", "two")]
    assert [(it["goal_id"], it["folder"]) for it in started] == [
        ("mine", str(it)) for it in folders
    ]
    assert [git(it, "branch", "--show-current") for it in folders] == ["peerage/one", "peerage/two"]

    (folders[0] / "work").touch()
    seat("stop", "one,two", cwd=inner)
    shutil.rmtree(folders[1].parent)
    assert seat("start", "one", "--worktree", cwd=inner)["folder"] == str(folders[0])
    assert seat("start", "two", "--worktree", "--", "cat", cwd=inner)["folder"] == str(folders[1])
    assert [(it / "work").exists() for it in folders] == [True, False]


def test_stop_ends_the_agent_and_leaves_its_shell_and_its_neighbour(peerage, tmux):
    api, docs = Fake(peerage, "api").start_in_shell(tmux.open()), Fake(peerage, "docs").start(tmux)
    assert peerage("stop", "api")["pid"] == api.pid
    assert (is_running(api.pid), peerage.row("api")["liveness"]) == (False, None)
    api.terminal.press("echo still $((6 * 7))\r")
    api.terminal.shows("still 42")
    assert (peerage("stop", "api")["stopped"], is_running(docs.pid)) == (False, True)


def test_stop_ends_an_agent_that_is_suspended_and_ignores_it(peerage, tmux, seat):
    api = Fake(peerage, "api").under("sh", "-c", "trap '' TERM; exec {}")
    started = seat("start", "api", "--kind", "fake", "--", *api.command[6:])
    os.kill(api.ready().pid, signal.SIGSTOP)
    assert seat("stop", "api")["stopped"]
    assert not is_running(started["pid"])
    until(lambda: panes(tmux) == [seat.terminal.id])


def test_stop_refuses_an_agent_that_was_bound_even_if_its_name_once_ran(peerage, tmux):
    peerage.run("run", "api", "--", "true")
    api = Fake(peerage, "api").start_and_bind(tmux.open())
    assert peerage.refusal("stop", "api") == "not_started_by_peerage"
    assert is_running(api.pid)


def test_an_agent_is_refused_all_three(peerage, tmux):
    api, docs = Fake(peerage, "api").start(tmux), Fake(peerage, "docs").start(tmux)
    for command in ("start tests -- cat", "stop docs", "stop api", "focus docs"):
        assert api.calls(command)["error_code"] == "operator_only"
    assert (len(panes(tmux)), is_running(docs.pid)) == (2, True)


def test_focus_moves_the_callers_client_to_any_session(peerage, tmux, pty, seat):
    api, docs = Fake(peerage, "api").start_and_bind(tmux.open()), Fake(peerage, "docs")
    beside = pane_of(start(seat, docs))
    assert "attach -t" in seat("focus", "api", status=1)["reason"]
    assert seat.refusal("focus", "tests") == "agent_not_running"

    def shown():
        return tmux("list-clients", "-F", "#{pane_id}").split()

    pty.open(["tmux", "-S", tmux.socket, "attach", "-t", seat.terminal.id])
    until(lambda: shown() == [seat.terminal.id])
    assert seat("focus", "api")["provider_session_ref"] == f"tmux:{api.terminal.id}"
    assert shown() == [api.terminal.id]
    peerage("focus", "docs")
    assert shown() == [beside]


class Editor(socketserver.StreamRequestHandler):
    """Answers as the extension of a VS Code window does."""

    def handle(self):
        found = self.server.terminal in json.loads(self.rfile.readline())["focus"]["pids"]
        self.server.shown += found
        self.wfile.write(json.dumps({"found": found}).encode() + b"\n")


def test_focus_asks_editors_for_a_plain_terminal_and_for_that_of_a_tmux(peerage, tmux, pty):
    api, docs = Fake(peerage, "api").start_in_shell(pty.open()), Fake(peerage, "docs").start(tmux)
    assert "plain terminal" in peerage("focus", "api", status=1)["reason"]
    client = pty.open(["tmux", "-S", tmux.socket, "attach", "-t", docs.terminal.id])
    until(lambda: tmux("list-clients"))
    with socketserver.UnixStreamServer(str(peerage.home / "run/vscode-1.sock"), Editor) as window:
        threading.Thread(target=window.serve_forever, daemon=True).start()
        window.shown, window.terminal = 0, api.terminal.process.pid
        peerage("focus", "api")
        window.terminal = client.process.pid
        peerage("focus", "docs")
        assert (peerage.refusal("focus", "api"), window.shown) == ("focus_failed", 2)
        window.shutdown()
