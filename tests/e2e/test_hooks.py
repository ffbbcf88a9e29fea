"""Reports, channels and notices, for a scripted agent whose user has written its profile."""

import base64
import json
import os
import shlex
import signal
import subprocess

import pytest

from support import Fake, until

RULES = """
[integration]
ids = { conversation = "{chat}", turn = "{turn}" }
continuation.output = { go_on = "{text}" }

[[integration.event]]
on = "start"
report = "turn_started"
prompt = "{words}"

[[integration.event]]
on = "end"
report = "finished"
text = "{reply.text}"
continues = true
"""


def with_rules(agent):
    with open(agent.peerage.home / "profiles/fake.toml", "a") as profile:
        profile.write(RULES)
    return agent


def hook(agent, event, through="", **said):
    (agent.folder / "event").write_text(json.dumps(said))
    return agent.shell(f"{through} peerage hook {event} --kind fake <{agent.folder}/event")


def turns(peerage):
    return [
        (it["prompt"], it["ending"], it["text"]) for it in peerage("transcript", "api")["turns"]
    ]


class Plugin:
    """`hook link` under an agent, with the test as the plugin."""

    def __init__(self, agent):
        pipes = [agent.folder / end for end in ("in", "out")]
        for pipe in pipes:
            os.mkfifo(pipe)
        self.input, self.output = (open(os.open(it, os.O_RDWR), "r+b", 0) for it in pipes)  # noqa: SIM115
        agent.shell(f"peerage hook link <{pipes[0]} >{pipes[1]} 2>&1 &")
        self.say(channel=True)
        until(lambda: "opens an input channel" in (agent.peerage.home / "daemon.log").read_text())

    def say(self, **line):
        self.input.write(json.dumps(line).encode() + b"\n")

    def hear(self):
        return json.loads(self.output.readline())


@pytest.fixture
def api(peerage, pty):
    return with_rules(Fake(peerage, "api")).start(pty)


@pytest.fixture
def plugin(api):
    plugin = Plugin(api)
    with plugin.input, plugin.output:
        yield plugin


def test_a_profiles_rules_read_its_agents_events(peerage, api):
    assert hook(api, "start", chat="c", turn="1", words="Count.") == ""
    assert peerage.row("api")["presence"]["basis"] == "hook"
    points = "\n".join(f"{number}. {'é' * 900}" for number in range(60))
    assert hook(api, "end", chat="c", turn="1", reply={"text": points}) == ""
    assert turns(peerage) == [("Count.", "finished", points)]


@pytest.mark.parametrize("said", ["", "not JSON", "[]", '{"reply": 7}'])
def test_a_hook_is_silent_and_succeeds_whatever_it_is_given(bare, said):
    for words in (["Stop", "--kind", "claude"], ["Stop", "--kind", "nonesuch"], ["link"]):
        done = bare.run("hook", *words, input=said)
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert not bare("daemon", "status")["running"]


@pytest.mark.parametrize("fault", ["killed", "stopped", "suspended"])
def test_a_turns_end_outlasts_its_daemon(peerage, api, fault):
    hook(api, "start", turn="1", words="Work.")
    daemon = peerage.daemon_pid()
    if fault == "stopped":
        peerage("daemon", "stop")
    else:
        os.kill(daemon, signal.SIGKILL if fault == "killed" else signal.SIGSTOP)
    hook(api, "end", turn="1", reply={"text": "Done."})
    if fault == "suspended":
        os.kill(daemon, signal.SIGCONT)
    until(lambda: turns(peerage) == [("Work.", "finished", "Done.")], lambda: turns(peerage))


def test_a_hook_goes_on_with_a_message_that_waits(peerage, api):
    api.set(shows="working", input="a draft")
    hook(api, "start", turn="1", words="Work.")
    sent = peerage.reaches(peerage("send", "api", "and then"), "queued", "working")
    assert "\nand then\n" in json.loads(hook(api, "end", turn="1"))["go_on"]
    peerage.reaches(sent, "active")
    assert hook(api, "end") == "" and api.received() == ""


@pytest.mark.parametrize(
    ("outcome", "state", "typed"),
    [
        ("taken", "submitted", []),
        ("unavailable", "active", ["hello"]),
        ("refused", "cleared", []),
        ("uncertain", "in_doubt", []),
    ],
)
def test_only_what_a_channel_certainly_left_is_typed(peerage, api, plugin, outcome, state, typed):
    sent = peerage("send", "api", "hello")
    plugin.say(id=plugin.hear()["id"], outcome=outcome, reason="it says so")
    peerage.reaches(sent, state)
    assert api.bodies() == typed


def test_a_channel_passes_a_draft_and_a_new_daemon_waits_for_it(peerage, api, plugin):
    peerage("messages", "pause")
    os.kill(peerage.daemon_pid(), signal.SIGKILL)
    peerage("messages", "resume")
    for draft in ("", "a draft"):
        api.set(input=draft)
        sent = peerage("send", "api", f"beside {draft!r}")
        prompt = plugin.hear()["text"]
        plugin.say(report="turn_started", prompt=prompt)
        peerage.reaches(sent, "active")
        plugin.say(report="finished")
    assert api.received() == ""


def test_an_agent_that_another_starts_does_not_report_for_it(peerage, pty):
    script = peerage.folder / "claude"
    script.write_text('#!/bin/sh\n"$@"\nexit\n')
    script.chmod(0o755)
    api = with_rules(Fake(peerage, "api")).under(str(script))
    api.command.insert(3, "--bare")
    api.start(pty)
    hook(api, "end", f"setsid -w {shlex.quote(str(script))}", reply={"text": "The inner one's."})
    hook(api, "end", reply={"text": "Its own."})
    assert turns(peerage) == [(None, "finished", "Its own.")]


def test_a_programs_status_on_its_terminal_gives_its_turns(peerage, api):
    def tells(status):
        api.shell(f"printf '\\033]7501;%s\\033\\\\' '{status}' >/dev/tty")

    tells("?")
    until(lambda: api.received() == "\x1b]7501;?\x1b\\")
    tells("state=working")
    peerage.sees("api", "working")
    tells(f"state=error:msg={base64.b64encode(b'No credit.').decode()}")
    until(lambda: turns(peerage) == [(None, "failed", "No credit.")], lambda: turns(peerage))
    # This agent prints what it reads, and so asks again.
    assert api.received() == "\x1b]7501;?\x1b\\"


def test_run_tells_how_its_agent_ended(peerage, api):
    api.set(turn="long")
    asked = peerage("ask", "api", "Work.", "--no-wait", status=None)
    peerage.reaches(asked, "active")
    os.kill(api.pid, signal.SIGKILL)
    (request,) = peerage("collect", asked["message_id"], status=1)["requests"]
    assert (request["ending"], request["signal"]) == ("exited", 9)


def test_a_long_hold_is_told_once_with_a_watch_or_without(peerage, pty):
    told = peerage.folder / "told"
    command = (
        f'echo "$PEERAGE_NOTICE_GOAL/$PEERAGE_NOTICE_AGENT $PEERAGE_NOTICE_REASON $LANG" >>{told}'
    )
    settings = f"[limits]\nnotice_seconds = 1\n[watch]\nnotify = '{command}'\n"
    (peerage.home / "settings.toml").write_text(settings)
    Fake(peerage, "api", input="a draft").start(pty)
    peerage("send", "api", "held")
    until(lambda: told.exists() and told.read_text() == "shop/api draft C.UTF-8\n")
    findings = peerage("doctor", status=None)["findings"]
    (finding,) = (it for it in findings if it["check"] == "messages")
    assert "peerage explain" in finding["remedy"] and "api" in finding["detail"]

    told.unlink()
    with peerage.start("watch", "--notices", "--format", "json", stdin=subprocess.DEVNULL) as watch:
        assert json.loads(watch.stdout.readline())["reason"] == "draft"
        Fake(peerage, "docs", shows="strange").start(pty)
        peerage("send", "docs", "held")
        assert json.loads(watch.stdout.readline())["reason"] == "unknown_screen"
        until(lambda: "docs needs a person" in (peerage.home / "daemon.log").read_text())
        watch.terminate()
    until(lambda: len(told.read_text().splitlines()) > 1)
    assert told.read_text() == "shop/api draft C.UTF-8\nshop/docs unknown_screen C.UTF-8\n"
