"""The dashboard, notices and the status line."""

import json

from support import BINARY, Fake, until


def test_the_dashboard_at_80_by_24_shows_sends_pauses_and_clears(peerage, tmux):
    api, docs = (Fake(peerage, name).start(tmux) for name in ("api", "docs"))
    peerage("send", "tests", "\x1b]2;taken\x07for later")
    docs.set(shows="blocked")
    peerage.sees("docs", "blocked")
    board = tmux.open([BINARY, "watch"], columns=80, rows=24)
    board.shows("Allow `rm -rf`?")
    names = [line[3:].split()[0] for line in board.screen().splitlines()[2:5]]
    assert names == ["docs", "tests", "api"]
    board.shows("queued: not running")
    assert (
        tmux("display-message", "-pt", board.id, "#{window_bell_flag} #{m:*taken*,#T}") == "1 0\n"
    )

    board.press("jcy")
    board.shows("Cleared 1 message.")
    until(lambda: "api" in board.screen().splitlines()[3], board.screen)
    board.press("kshello there\r")
    until(lambda: api.bodies() == ["hello there"], board.screen)
    board.press("p")
    until(lambda: peerage("messages", "status")["paused"])
    board.shows("p resume")
    board.press("q")
    until(lambda: board.id not in tmux("list-panes", "-aF", "#{pane_id}").split())


def test_a_notice_runs_the_users_command_once(peerage, tmux):
    api, told = Fake(peerage, "api").start(tmux), peerage.folder / "told"
    command = f'echo "$PEERAGE_NOTICE_AGENT $PEERAGE_NOTICE_REASON" >>{told}'
    (peerage.home / "settings.toml").write_text(f"[watch]\nnotify = '{command}'\n")
    with peerage.start("watch", "--notices", "--format", "json") as watch:
        api.set(shows="blocked")
        assert json.loads(watch.stdout.readline())["text"] == "api is at a dialog or menu"
        api.calls("send operator 'Please look.'")
        assert json.loads(watch.stdout.readline())["reason"] == "message"
        watch.terminate()
    until(lambda: told.read_text() == "api blocked\napi message\n")
    assert peerage.run("summary").stdout == "1 blocked, 1 for you\n"


def test_the_summary_starts_no_daemon(peerage):
    peerage("daemon", "stop")
    assert peerage.run("summary").stdout == ""
    assert not peerage("daemon", "status")["running"]


def test_a_panes_output_cannot_reach_the_observers_terminal(peerage, api, pty):
    api.set(printed="\x1b]2;title\x07\x1b[31mred\x9b2J\u202e")
    for arguments in (["ls"], ["observe", "api", "--lines", 9], ["explain", "api", "--capture"]):
        for form in ("text", "json"):
            output = peerage.run(*arguments, "--format", form).stdout
            assert output and not set(output) & set("\x1b\x07\x9b\u202e")
    coloured, plain = pty.open([BINARY, "ls"]), pty.open(["env", "NO_COLOR=1", BINARY, "ls"])
    coloured.shows("\x1b[32midle")
    plain.shows("not running")
    assert b"\x1b" not in plain.output


def test_thirteen_agents_fit_80_by_24_and_more_scroll(peerage, tmux):
    peerage("init", "--goal-id", "shop", *(f"w{number:02}" for number in range(10)))
    board = tmux.open([BINARY, "watch"], columns=80, rows=24)
    board.shows("w09")
    assert "more" not in board.screen()
    peerage("init", "--goal-id", "shop", *(f"w{number}" for number in range(10, 40)))
    board.shows("↓ 28 more below")
    board.press("G")
    board.shows("›  w39")
    board.shows("↑ 28 more above")
    assert "below" not in board.screen()


def test_mail_is_shown_whole_and_answered_as_a_reply(peerage, tmux):
    api = Fake(peerage, "api").start(tmux)
    lines = [f"Line {number} " + "of a long question " * 5 for number in range(30)]
    asked = api.calls(f"ask operator '{chr(10).join(lines)}' --no-wait")
    api.calls("send operator 'No answer needed.'")
    board = tmux.open([BINARY, "watch"], columns=80, rows=24)
    board.shows("more lines")
    board.press(" " * 9)
    board.shows("Line 29 of a long")
    board.press("rYes, go on.\r")
    answer = peerage("collect", asked["message_id"], "--from", "api")["requests"][0]
    assert (answer["ending"], answer["answer"]) == ("answered", "Yes, go on.")
    until(lambda: "No answer needed." in board.screen().splitlines()[2], board.screen)
    board.press("gd")
    until(lambda: peerage("inbox")["messages"] == [])


def test_enter_goes_to_the_pane_of_an_agent_in_another_goal(peerage, tmux):
    peerage("init", "--goal-id", "bank", "audit")
    audit = Fake(peerage, "audit", shows="blocked").start(tmux)
    tmux("split-window", "-t", audit.terminal.id)
    board = tmux.open([BINARY, "watch"], columns=80, rows=24)
    board.shows("›! bank/audit")
    board.press("\r")
    until(lambda: tmux("display-message", "-pt", audit.terminal.id, "#{pane_active}") == "1\n")
    assert audit.events("approved") == []


def test_the_manual_is_text_on_a_terminal_and_roff_in_a_pipe(peerage, pty):
    window = pty.open([BINARY, "man"])
    window.shows("PEERAGE EVENTS")
    assert b".SH" not in window.output and ".SH COMMANDS" in peerage.run("man").stdout
