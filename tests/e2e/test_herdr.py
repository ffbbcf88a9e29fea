"""The Herdr provider, against a server that gives Herdr's recorded replies."""

import os
import shlex
from pathlib import Path

import pytest
from herdr_server import Herdr

from support import Fake, Seat, until
from support.terminals import SHELL


@pytest.fixture
def herdr(peerage, tmux):
    with Herdr(peerage.folder / "herdr.sock") as server:
        inside = [
            "env",
            "-u",
            "TMUX",
            f"HERDR_SOCKET_PATH={server.server_address}",
            "HERDR_PANE_ID=w9:p9",
        ]
        server.pane = tmux.open([*inside, *SHELL], columns=100, rows=29)
        yield server
        server.shutdown()


@pytest.fixture
def api(peerage, herdr):
    return Fake(peerage, "api").start_in_shell(herdr.pane)


@pytest.fixture
def bound(peerage, herdr):
    return Fake(peerage, "api").start_and_bind(herdr.pane, f"herdr:w1:p1@{herdr.server_address}")


def test_the_provider_keeps_to_its_declaration(peerage, tmux, herdr):
    typed = f"""sh -c 'tmux -S {tmux.socket} send-keys -t {herdr.pane.id} "$*" Enter' sh"""
    assert peerage("conform", "--terminal", typed)["rules"] == {"V:herdr": True}


def test_a_message_is_pasted_seen_and_entered_with_no_prompt_call(peerage, herdr, bound):
    presence = peerage.row("api")["presence"]
    assert (presence["provider"], presence["provider_session_ref"]) == (
        "herdr",
        "herdr:term_6637a4d8d110a1",
    )
    peerage("send", "api", "!touch x\x1b[201~\r", "--wait")
    assert bound.bodies() == ["!touch x␛[201~"]
    first, *pieces, last = herdr.writes()
    assert (first, set(pieces), last) == ("pane.send_input", {"pane.send_text"}, "agent.send_keys")


def test_run_writes_through_its_own_terminal_and_names_the_agent_to_herdr(peerage, herdr, api):
    peerage("send", "api", "hello", "--wait")
    assert (api.bodies(), herdr.writes()) == (["hello"], [])
    assert peerage.row("api")["presence"]["provider"] == "herdr"
    in_front = Path(f"/proc/{herdr.fact('pane_pid')}/stat").read_text().split()[7]
    assert b"\0HERDR_AGENT=fake\0" in Path(f"/proc/{in_front}/environ").read_bytes()


def test_start_asks_for_a_tab_in_the_callers_workspace_and_types_nothing(peerage, herdr):
    seat, api = Seat(peerage), Fake(peerage, "api")
    herdr.pane.shows("SHELL$")
    herdr.pane.press(shlex.join(seat.command) + "\r")
    seat("start", "api", "--kind", "fake", "--", *api.program)
    herdr.tab.shows("ready")
    (asked,) = (it["params"] for it in herdr.requests if it["method"] == "layout.apply")
    assert (asked["workspace_id"], asked["tab_label"], herdr.writes()) == ("w1", "api", [])


def test_focus_names_the_pane_by_its_present_id(peerage, herdr, api):
    peerage("focus", "api")
    asked = [it["params"] for it in herdr.requests if it["method"] == "pane.focus"]
    assert asked == [{"pane_id": "w1:p1"}]
    herdr.errors["pane.focus"] = "pane_not_found"
    assert peerage.refusal("focus", "api") == "focus_failed"


def test_a_bound_program_that_takes_no_paste_gets_nothing(peerage, herdr, bound):
    bound.set(brackets=False)
    peerage.reaches(peerage("send", "api", "one\ntwo"), "queued", "no_bracketed_paste")
    assert bound.received() == ""


@pytest.mark.parametrize(
    ("kind", "state", "screen", "liveness", "hold"),
    [
        ("codex", "get: idle", "read idle: visible, ansi", "idle", None),
        ("codex", "get: working", "read working: visible, text", "working", "working"),
        ("codex", "get: blocked", "read blocked: visible, ansi", "blocked", "agent_blocked"),
        (
            "codex",
            "get: a draft leaves the status idle",
            "read with a draft: visible, ansi, 6 lines",
            "idle",
            "draft",
        ),
        (
            "codex",
            "get: idle",
            "read: the overlay, which Herdr reports as idle",
            "blocked",
            "agent_blocked",
        ),
        (
            "codex",
            "get: the reply only quotes a dialog",
            "read: the reply only quotes a dialog",
            "idle",
            # It was recorded without styles, so its hint cannot be told from a draft.
            "draft",
        ),
        (
            "pi",
            "pi: at a permission dialog, yet reported idle",
            "pi: the dialog on screen",
            "blocked",
            "agent_blocked",
        ),
    ],
)
def test_our_reading_stands_in_front_of_herdrs(peerage, herdr, kind, state, screen, liveness, hold):
    herdr.state, herdr.recorded_screen = state, screen
    Fake(peerage, "api").start_in_shell(herdr.pane, bound=False)
    pane = "w1:p4" if kind == "pi" else "w1:p1"
    peerage("bind", "api", f"herdr:{pane}@{herdr.server_address}", "--kind", kind)
    explained = peerage("explain", "api")
    assert (explained["liveness"], explained["hold"]) == (liveness, hold)


def test_a_moved_pane_is_followed_and_a_restarted_server_gets_nothing(peerage, herdr, api):
    herdr.state = "get: a new Codex in the same pane has the same ids and no name"
    peerage("send", "api", "moved", "--wait")
    herdr.instead["pane.list"] = "pane list: after the restart; same pane id, new terminal id"
    peerage.reaches(peerage("send", "api", "restarted"), "queued", "provider_unreachable")
    assert api.bodies() == ["moved"]


def test_a_missing_method_or_a_lost_socket_is_unreachable(peerage, herdr, api):
    herdr.instead["agent.list"] = "malformed: unknown method"
    peerage("send", "api", "with no sequence", "--wait")
    herdr.instead["pane.read"] = "malformed: unknown method"
    peerage.sees("api", "unreachable")
    assert "pane.read" in peerage("explain", "api")["hold_explanation"]
    herdr.instead.clear()
    os.rename(herdr.server_address, away := peerage.folder / "away")
    sent = peerage.reaches(peerage("send", "api", "later"), "queued", "provider_unreachable")
    until(lambda: peerage("ls")["presence_coverage"]["state"] == "partial")
    os.rename(away, herdr.server_address)
    peerage.reaches(sent, "active")


def test_a_write_with_no_reply_is_in_doubt_and_not_repeated(peerage, herdr, bound):
    herdr.instead["pane.send_text"] = None
    assert peerage("send", "api", "hello", "--wait", status=3)["state"] == "in_doubt"
    assert herdr.writes() == ["pane.send_input", "pane.send_text"]


@pytest.mark.parametrize(
    ("method", "code"),
    [("pane.send_text", "pane_send_failed"), ("agent.send_keys", "agent_send_keys_failed")],
)
def test_a_write_that_herdr_could_not_queue_is_tried_again(peerage, herdr, bound, method, code):
    herdr.errors[method] = code
    sent = peerage("send", "api", "hello")
    until(lambda: method in herdr.writes())
    herdr.errors.clear()
    peerage.reaches(sent, "active")
    assert bound.bodies() == ["hello"] and herdr.writes().count(method) > 1


@pytest.mark.parametrize("started", ["api", "bound"])
def test_an_agent_is_followed_through_a_handoff(peerage, herdr, request, started):
    agent = request.getfixturevalue(started)
    for number in "12":
        herdr.terminal_id = f"term_after_{number}"
        peerage("send", "api", number, "--wait")
    assert agent.bodies() == ["1", "2"]


def test_a_named_session_has_its_own_socket(peerage, herdr):
    session = peerage.folder / ".config/herdr/sessions/work"
    session.mkdir(parents=True)
    (session / "herdr.sock").symlink_to(herdr.server_address)
    api = Fake(peerage, "api").start_in_shell(herdr.pane, bound=False)
    assert peerage.refusal("bind", "api", "herdr:w1:p1") == "location_not_found"
    env = {**peerage.env, "HERDR_SESSION": "work"}
    assert peerage("bind", "api", "herdr:w1:p1", "--kind", "fake", env=env)["pid"] == api.pid
