"""The history, and what `ls` says of the past."""

import json
import os
import signal

from support import Fake, until


def kinds(events):
    return [f"{it['agent_id']} {it['kind']}" for it in events]


def test_a_crash_is_announced_listed_and_kept(peerage, api):
    told = peerage.folder / "told"
    (peerage.home / "settings.toml").write_text(
        f"[watch]\nnotify = 'echo \"$PEERAGE_NOTICE\" >>{told}'\n"
    )
    api.set(turn="long")
    asked = peerage.reaches(peerage("ask", "api", "Run \x1b[2Jthe suite.", "--no-wait"), "active")
    assert "for operator: Run the suite." in peerage.run("ls").stdout
    api.set(shows="blocked")
    peerage.sees("api", "blocked")
    assert "question of api: Allow `rm -rf`? [Enter: yes]" in peerage.run("ls").stdout
    os.kill(api.pid, signal.SIGKILL)
    until(lambda: told.exists() and "api crashed on signal 9; `peerage start" in told.read_text())
    assert peerage("collect", asked["message_id"], status=1)["requests"][0]["ending"] == "exited"

    peerage("daemon", "stop")
    events = peerage("events")["events"]
    assert kinds(events) == [
        "api started",
        "api message",
        "api blocked",
        "api exited",
        "api ending",
    ]
    assert (events[3]["signal"], events[3]["crashed"]) == (9, True)
    assert (events[4]["message_id"], events[4]["ending"]) == (asked["message_id"], "exited")
    assert "\x1b" not in peerage.run("events").stdout
    assert peerage("ls")["rows"][0]["stopped"]["at"] == events[3]["at"][:19] + "Z"
    assert "crashed on signal 9" in peerage.run("ls").stdout
    assert peerage.run("summary").stdout.startswith("1 crashed")
    assert told.read_text().count("crashed") == 1


def test_follow_prints_one_object_a_line_and_goes_on_after_a_restart(peerage, tmux):
    peerage("send", "docs", "before")
    with peerage.start("events", "--follow", "--format", "json") as following:
        try:
            assert json.loads(following.stdout.readline())["preview"] == "before"
            api = Fake(peerage, "api").start(tmux)
            assert json.loads(following.stdout.readline())["kind"] == "started"
            peerage("daemon", "stop")
            api.calls("send docs after")
            assert json.loads(following.stdout.readline())["from"] == "api"
            api.set(shows="blocked")
            assert json.loads(following.stdout.readline())["kind"] == "blocked"
        finally:
            following.terminate()
    assert kinds(api.calls("events")["events"]) == ["api started", "docs message", "api blocked"]


def test_since_takes_spans_and_times(peerage):
    peerage("send", "docs", "first")
    at = peerage("events")["events"][0]["at"]
    spellings = {
        "1h": 1,
        "3d": 1,
        "2 weeks": 1,
        "0": 0,
        at: 1,
        "2000-01-01": 1,
        "2999-01-01 12:00": 0,
    }
    counts = {it: len(peerage("events", "--since", it)["events"]) for it in spellings}
    assert counts == spellings
    assert "year first" in peerage("events", "--since", "01/02/2026", status=2)["reason"]


def test_ls_shows_the_question_that_a_decision_waits_on(bare):
    gate = {
        "todo_id": "todo_gate",
        "task_class": "user_gate",
        "blocks_agent": "api",
        "text": "Ship on Friday?",
    }
    status = {
        "run_history": {"goals": [{"id": "shop", "coordination": {"registered_agents": ["api"]}}]},
        "attention_queue": {"items": [{"goal_id": "shop", "user_todos": {"items": [gate]}}]},
    }
    listed = bare.run("ls", "--registry", "-", input=json.dumps(status)).stdout
    assert "needs a decision: api\nquestion of api: Ship on Friday?" in listed
