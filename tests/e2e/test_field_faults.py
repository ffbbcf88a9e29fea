"""Ways in which typing into a pane goes wrong. Each is judged by what the receiver got."""

import json
import os
import shutil
import signal

import pytest

from support import Fake, Tmux, until


def held(peerage, reason, text="hello"):
    sent = peerage("send", "api", text, "--timeout", "0.3", status=3)
    return peerage.reaches(sent, "queued", reason)


def test_an_idle_receiver_gets_the_message_unprodded(peerage, api):
    peerage("send", "api", "hello")
    assert until(api.bodies) == ["hello"]


def test_a_misspelt_name_is_refused_and_nothing_is_stored(peerage):
    refused = peerage("send", "apo", "hello", status=1)
    assert (refused["error_code"], refused["did_you_mean"]) == ("agent_not_registered", "api")
    assert peerage("log")["messages"] == []


def test_a_message_waits_for_an_agent_that_is_not_running_or_still_starting(peerage, place):
    sent = held(peerage, "not_running")
    api = Fake(peerage, "api", shows="strange").start(place)
    peerage.reaches(sent, "queued", "unknown_screen")
    assert api.received() == ""
    api.set(shows="idle")
    peerage.reaches(sent, "active")
    assert api.bodies() == ["hello"]


def test_a_failed_write_gives_its_cause_and_goes_out_later(peerage, tmux):
    broken, wrapper = peerage.folder / "broken", peerage.folder / "bin/tmux"
    wrapper.parent.mkdir()
    failure = f'[ -e {broken} ] && case "$*" in *load-buffer*) echo no room >&2; exit 1;; esac'
    wrapper.write_text(f'#!/bin/sh\n{failure}\nexec {shutil.which("tmux")} "$@"\n')
    wrapper.chmod(0o755)
    peerage.env["PATH"] = f"{wrapper.parent}:{peerage.env['PATH']}"
    api = Fake(peerage, "api").start_and_bind(tmux.open())
    broken.touch()
    sent = peerage("send", "api", "hello", "--wait", status=1)
    assert (sent["state"], sent["error_code"]) == ("queued", "provider_failed")
    assert "no room" in sent["explanation"] and api.received() == ""
    broken.unlink()
    peerage.reaches(sent, "active")
    assert api.bodies() == ["hello"]


def test_an_enter_that_became_a_line_break_still_gives_one_prompt(peerage, api):
    api.set(enter_guard=0.12)
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"] and not peerage.row("api").get("draft")


def test_an_enter_that_is_ignored_is_reported_as_stalled(peerage, api):
    peerage.limits(activity_window_seconds=1)
    api.set(deaf=True)
    assert peerage("send", "api", "word " * 900, "--wait", status=3)["state"] == "stalled"
    assert api.received().count("\x1b[200~") == 1


def test_an_enter_that_a_starting_agent_declines_is_pressed_again(peerage, api):
    api.set(deaf=True, printed="still starting")
    sent = peerage("send", "api", "hello")
    until(lambda: api.received().endswith("\r"))
    api.set(deaf=False)
    peerage.reaches(sent, "active")
    assert api.bodies() == ["hello"] and api.received().count("hello") == 1


def test_twenty_lines_are_one_prompt_with_no_paste_marker(peerage, api):
    body = "\n".join(f"line {number}" for number in range(20))
    peerage("send", "api", "-", "--wait", input=body + "\x1b[201~\rx")
    assert api.bodies() == [body + "␛[201~␍x"]


def test_a_receiver_that_takes_no_paste_gets_nothing(peerage, pty):
    api = Fake(peerage, "api", brackets=False).start(pty)
    held(peerage, "no_bracketed_paste", "one\ntwo")
    assert api.received() == ""


def test_the_longest_body_arrives_whole_and_one_more_character_is_refused(peerage, api):
    body = "é日😀x" * 4096
    refused = peerage("send", "api", "-", input=body + "x", status=1)
    assert (refused["error_code"], refused["limit"]) == ("message_too_long", 16384)
    peerage("send", "api", "-", "--wait", input=body)
    assert api.bodies() == [body]


def test_a_peer_whose_name_only_begins_the_same_gets_nothing(peerage, tmux):
    peerage("register", "api-2")
    peer = Fake(peerage, "api-2").start(tmux)
    tmux("rename-session", "-t", peer.terminal.id, "api-2")
    held(peerage, "not_running")
    assert peerage("observe", "api", "--lines", 5)["excerpt"] is None
    assert peerage.refusal("bind", "api", f"api@{tmux.socket}") == "location_not_found"
    assert peer.received() == ""


def test_a_repeat_with_the_same_key_is_one_prompt(peerage, api):
    peerage.limits(repeat_window_seconds=0)
    first, second = (peerage("send", "api", "hello", "--key", "k", "--wait") for _ in range(2))
    assert first["message_id"] == second["message_id"] and second["repeat"]
    assert api.bodies() == ["hello"]


def test_ghost_text_is_no_draft(peerage, api):
    api.set(ghost="run the tests")
    peerage("send", "api", "hello", "--wait")
    assert api.bodies() == ["hello"]


def test_a_draft_stays_and_the_message_follows_it(peerage, api):
    api.terminal.press("half a sen")
    peerage.sees("api", "idle", draft=True)
    sent = held(peerage, "draft")
    assert api.received() == "half a sen"
    assert "1 waiting: draft" in peerage.run("ls").stdout
    api.terminal.press("tence\r")
    peerage.reaches(sent, "active")
    assert api.bodies() == ["half a sentence", "hello"]


def test_a_dialog_that_opens_after_the_paste_is_not_answered(peerage, api):
    api.set(gate_after=0)
    sent = peerage("send", "api", "hello")
    peerage.reaches(sent, "not_submitted", "agent_blocked")
    assert "\r" not in api.received()
    api.set(shows="idle")
    peerage.reaches(sent, "active")
    assert (api.bodies(), api.events("approved")) == (["hello"], [])


def test_a_pane_that_is_scrolled_back_holds_the_message(peerage, tmux):
    api = Fake(peerage, "api").start(tmux)
    tmux("copy-mode", "-t", api.terminal.id)
    sent = held(peerage, "copy_mode")
    assert api.received() == ""
    tmux("send-keys", "-X", "-t", api.terminal.id, "cancel")
    peerage.reaches(sent, "active")


@pytest.mark.parametrize("end", ["exit", "kill"])
def test_nothing_reaches_the_shell_that_an_agent_leaves(peerage, place, end):
    api = Fake(peerage, "api").start_in_shell(place.open())
    api.order(exit=True) if end == "exit" else os.kill(api.pid, signal.SIGKILL)
    peerage.sees("api", None)
    held(peerage, "not_running", "touch ran")
    api.terminal.press("echo $((6 * 7))th\n")
    api.terminal.shows("42th")
    assert not (peerage.folder / "ran").exists()


def test_a_suspended_agent_gets_the_message_once_it_is_resumed(peerage, place):
    api = Fake(peerage, "api").start_in_shell(place.open())
    api.terminal.press("\x1a")
    api.terminal.shows("Stopped")
    sent = held(peerage, "stopped", "touch ran")
    api.terminal.press("fg\r")
    peerage.reaches(sent, "active")
    assert api.bodies() == ["touch ran"] and not (peerage.folder / "ran").exists()


def test_agents_that_answer_everything_with_plain_sends_are_stopped(peerage, tmux):
    peerage.limits(rate_refill_ms=0)
    pair = [Fake(peerage, name).start(tmux) for name in ("api", "docs")]
    for turn in range(17):
        sent = pair[turn % 2].calls(f"send {pair[1 - turn % 2].name} 'words {turn}' --wait")
    assert sent["error_code"] == "loop_limit"
    assert [len(agent.bodies()) for agent in pair] == [8, 8]
    assert pair[0].calls("send operator 'We are in a loop.'")["ok"]


def test_eight_senders_at_once_give_whole_prompts_or_refusals(peerage, api):
    senders = [
        peerage.start("send", "api", f"from {n}\nend {n}", "--wait", "--format", "json")
        for n in range(8)
    ]
    answers = [json.load(sender.stdout) for sender in senders]
    assert {it["error_code"] for it in answers if not it["ok"]} <= {"rate_limited"}
    assert sorted(api.bodies()) == sorted(it["body"] for it in answers if it["ok"])
    assert len(api.bodies()) >= 3


def test_a_turn_is_entered_only_by_steer(peerage, api):
    api.set(shows="working")
    peerage("send", "api", "now", "--steer", "--wait")
    received = api.received()
    sent = held(peerage, "working")
    assert api.received() == received
    api.set(shows="idle")
    peerage.reaches(sent, "active")
    assert api.bodies() == ["now", "hello"]


def test_a_restarted_tmux_with_the_same_pane_ids_gets_nothing(peerage, tmux):
    first = Fake(peerage, "api").start(tmux)
    server = tmux.pid()
    tmux.close()
    until(lambda: not os.path.exists(f"/proc/{server}/exe"))
    stranger = Fake(peerage, "docs").start(Tmux(peerage))
    assert stranger.terminal.id == first.terminal.id
    held(peerage, "not_running")
    assert stranger.received() == ""
