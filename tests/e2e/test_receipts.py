"""A receipt claims only what is known, and no acknowledged message is lost."""

import json
import os
import signal

from support import Fake, until


def test_two_messages_answered_with_the_same_word_get_two_replies(peerage, pty):
    api = Fake(peerage, "api").start(pty)
    asked = [peerage("send", "api", text, "--wait")["message_id"] for text in ("one", "two")]
    assert [api.calls(f"reply {it} done")["repeat"] for it in asked] == [False, False]
    assert [it["in_reply_to"] for it in peerage("inbox")["messages"]] == asked


def test_a_cleared_message_can_be_sent_again_and_its_key_does_not_pass_for_success(peerage):
    first = peerage("send", "api", "hello", "--key", "k")
    peerage("messages", "clear", "api")
    assert peerage("send", "api", "hello", "--key", "k", status=1)["error_code"] == "cleared"
    second = peerage("send", "api", "hello")
    assert second["state"] == "queued" and second["message_id"] != first["message_id"]


def test_a_steer_overtakes_a_message_that_waits_for_the_end_of_the_turn(peerage, api):
    api.set(shows="working")
    later = peerage("send", "api", "later")
    peerage("send", "api", "now", "--steer", "--wait")
    assert api.bodies() == ["now"]
    api.set(shows="idle")
    peerage.reaches(later, "active")
    assert api.bodies() == ["now", "later"]


def test_a_letter_after_an_ignored_enter_does_not_make_a_steer_active(peerage, api):
    peerage.limits(activity_window_seconds=3)
    api.set(shows="working", deaf=True)
    sent = peerage("send", "api", "now", "--steer")
    until(lambda: api.received().endswith("\r"))
    api.terminal.press("x")
    assert peerage("receipt", sent["message_id"], "--wait", status=3)["state"] == "stalled"
    assert api.bodies() == []


def test_messages_wait_for_an_agent_that_hangs(peerage, api):
    peerage.limits(activity_window_seconds=1)
    os.mkfifo(alarm := peerage.folder / "alarm")
    with open(os.open(alarm, os.O_RDWR), "w") as clock:
        api.order(run=f"touch {peerage.folder}/hangs; head -n 1 {alarm}")
        until((peerage.folder / "hangs").exists)
        sent = [peerage("send", "api", f"message {number}") for number in range(3)]
        peerage.reaches(sent[0], "not_submitted", "not_reading")
        # Several activity windows pass, and the first is still waited for.
        waited = peerage("receipt", sent[0]["message_id"], "--timeout", 4, status=3)
        assert (waited["outcome"], waited["state"]) == ("timed_out", "not_submitted")
        clock.write("\n")
    peerage.reaches(sent[2], "active")
    assert api.bodies() == ["message 0", "message 1", "message 2"]


def test_a_delivery_that_a_crash_cut_short_is_finished(peerage, api):
    profile = peerage.home / "profiles/fake.toml"
    quick = profile.read_text()
    profile.write_text(quick.replace("settle_ms = 0", "settle_ms = 2000"))
    first, second = (peerage("send", "api", text) for text in ("one", "two"))
    until(lambda: api.received().endswith("\x1b[201~"))
    os.kill(peerage.daemon_pid(), signal.SIGKILL)
    profile.write_text(quick)
    peerage.reaches(second, "active")
    assert peerage("receipt", first["message_id"])["state"] == "active"
    assert api.bodies() == ["one", "two"] and api.received().count("\x1b[200~") == 2


def test_an_agents_inbox_comes_in_pages_that_its_client_will_not_cut(peerage, pty):
    api = Fake(peerage, "api", shows="working").start(pty)
    bodies = ["α" * 12_000, "β" * 6_000, "γ" * 6_000]
    sent = [peerage("send", "api", body) for body in bodies]
    shown = ""
    while "No messages wait" not in (page := api.shell("peerage inbox")):
        assert len(page.encode()) < 17_000
        shown += page
        for receipt, body in zip(sent, bodies, strict=True):
            is_read = peerage("receipt", receipt["message_id"])["state"] == "read"
            assert is_read == (shown.count(body[0]) == len(body))
    assert [shown.count(body[0]) for body in bodies] == [12_000, 6_000, 6_000]


def test_an_inbox_that_cannot_be_printed_marks_nothing(peerage, pty):
    api = Fake(peerage, "api", shows="working").start(pty)
    sent = peerage("send", "api", "hello")
    assert "still wait" in api.shell("peerage inbox >/dev/full")
    assert peerage("receipt", sent["message_id"])["state"] == "queued"
    assert [(it["body"], it["state"]) for it in api.calls("inbox")["messages"]] == [
        ("hello", "read")
    ]
    peerage.reaches(sent, "read")


def test_a_long_backlog_is_listed_with_its_cuts_flagged(peerage):
    peerage.limits(max_message_chars=262_144, max_pending_per_target=100, rate_refill_ms=0)
    bodies = [f"{number:02}" + "😀" * 262_142 for number in range(10)]
    sent = [peerage("send", "api", "-", input=body)["message_id"] for body in bodies]
    peerage("daemon", "stop")
    pending = peerage("messages", "status")["pending"]
    assert [it["message_id"] for it in pending] == sent
    assert [it["body"] for it in pending[:8]] == bodies[:8] and "body_cut" not in pending[7]
    assert (pending[8]["body_cut"], pending[8]["body_bytes"]) == (True, 1_048_570)
    assert peerage("receipt", sent[8])["body"] == bodies[8]
    assert json.loads(peerage.run("--format", "json", "summary").stdout)["held"] == 10
    assert len(peerage("messages", "clear", "api")["messages"]) == 10
