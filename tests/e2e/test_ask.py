"""`ask` and `collect` at the command line, with scripted agents that have no hooks."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
from test_hooks import hook, with_rules

from support import ROOT, Fake, until
from support.fake import ECHO
from support.peerage import BINARY, PATIENCE


def asked(peerage, count=1):
    """Waits until there are this many requests, and gives them."""

    def requests():
        found = [it for it in peerage("log")["messages"] if it.get("request")]
        return len(found) >= count and found

    return until(requests)


def start(peerage, *arguments):
    return peerage.start(*arguments, stderr=subprocess.PIPE)


def ends(command):
    output, errors = command.communicate(timeout=PATIENCE)
    return command.returncode, output, errors


def test_a_pipe_gets_the_answer_alone_and_a_terminal_gets_it_safely(peerage, tmux):
    body = "1.\tfirst\n\x1b]0;title\x07second"
    command = start(peerage, "ask", "api", "List them.")
    (request,) = asked(peerage)
    assert "not running" in command.stderr.readline()
    reply = peerage("reply", request["message_id"], "--from", "api", "-", input=body)
    assert ends(command) == (0, body + "\n", "")
    assert peerage("inbox")["messages"] == []

    pane = tmux.open()
    pane.shows("SHELL$")
    pane.press(f"peerage collect {request['message_id']}\r")
    pane.shows("�]0;title�second")

    receipt = peerage("receipt", request["message_id"])
    assert (receipt["ending"], receipt["reply_id"], receipt["answer"], receipt["body"]) == (
        "answered",
        reply["message_id"],
        body,
        "List them.",
    )
    shown = peerage.run("receipt", request["message_id"]).stdout
    assert f"answered in {reply['message_id']}\n│ 1.    first" in shown
    log = peerage.run("log").stdout
    assert "answered" in log and f"(answers {request['message_id']}) 1. first" in log


def test_with_no_hooks_a_request_finishes_once_the_screen_is_idle(peerage, api):
    api.set(turn="long")
    open_ = peerage("ask", "api", "Work.", "--timeout", "300ms", status=3)
    assert (open_["ending"], open_["answer"], open_["error_code"]) == (None, None, "timed_out")
    peerage.reaches(open_, "active")
    command = start(peerage, "collect", open_["message_id"])
    api.set(shows="idle")
    status, output, errors = ends(command)
    assert (status, output) == (0, "") and "final text is not known" in errors
    (ended,) = peerage("collect", open_["message_id"])["requests"]
    assert (ended["ending"], ended["answer"], ended["limitations"]) == (
        "finished",
        None,
        ["no_final_text"],
    )
    assert peerage("transcript", "api")["limitations"] == ["no_turns_reported"]


@pytest.mark.parametrize("kept_seconds", [60_000, 0])
def test_a_turns_last_words_are_the_answer_with_or_without_transcripts(peerage, pty, kept_seconds):
    peerage.limits(transcript_seconds=kept_seconds)
    api = with_rules(Fake(peerage, "api", turn="long")).start(pty)
    command = start(peerage, "ask", "api", "Count.")
    hook(api, "start", chat="c", turn="1", words=until(lambda: api.events("prompt"))[0])
    hook(api, "end", chat="c", turn="1", reply={"text": "One.\nTwo."})
    assert ends(command)[:2] == (0, "One.\nTwo.\n")
    expected = "│ One.\n│ Two.\n" if kept_seconds else "Transcripts are off"
    assert expected in peerage.run("transcript", "api").stdout


def test_a_list_gets_an_ending_or_a_refusal_for_each_through_a_kill_of_the_daemon(peerage, tmux):
    api, docs = (Fake(peerage, name, turn="long").start(tmux) for name in ("api", "docs"))
    command = start(peerage, "--format", "json", "ask", "api,docs,all,tests,api", "Report.")
    to_api, to_docs, to_tests = asked(peerage, 3)
    for request in (to_api, to_docs):
        peerage.reaches(request, "active")
    for _ in range(4):
        os.kill(daemon := peerage.daemon_pid(), signal.SIGKILL)
        until(
            lambda old=daemon: (
                peerage("daemon", "status", status=None).get("pid") not in (None, old)
            )
        )
    api.calls(f"reply {to_api['message_id']} Ready.")
    os.kill(docs.pid, signal.SIGKILL)
    assert peerage("messages", "cancel", to_tests["message_id"])["ending"] == "dropped"

    status, output, _ = ends(command)
    requests = json.loads(output)["requests"]
    assert status == 1 and [(it["to"], it["ending"], it["answer"]) for it in requests] == [
        ("api", "answered", "Ready."),
        ("docs", "exited", None),
        ("all", None, None),
        ("tests", "dropped", None),
    ]
    assert (requests[1]["signal"], requests[2]["error_code"]) == (9, "broadcast_not_allowed")
    assert api.bodies() == ["Report."] and peerage("inbox")["messages"] == []


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_request_open_and_its_ending_comes_as_one_notice(peerage, number):
    command = start(peerage, "ask", "api", "Anyone?")
    command.stderr.readline()
    command.send_signal(number)
    status, output, errors = ends(command)
    (request,) = asked(peerage)
    assert (status, output, request["ending"]) == (-number, "", None)
    assert f"peerage collect {request['message_id']}" in errors

    peerage("messages", "clear", "api")
    (notice,) = until(lambda: peerage("inbox")["messages"])
    assert (notice["from"], notice["about"], notice["in_reply_to"]) == (
        "peerage",
        "api",
        request["message_id"],
    )
    assert "peerage → operator" in peerage.run("inbox").stdout
    assert peerage("collect", request["message_id"], status=1)["requests"][0]["ending"] == "dropped"
    assert peerage("inbox")["messages"] == []


def test_a_dialog_is_told_once_and_the_wait_goes_on(peerage, tmux):
    api = Fake(peerage, "api", turn="long").start(tmux)
    command = start(peerage, "--format", "json", "ask", "api", "Clean up.")
    (request,) = asked(peerage)
    peerage.reaches(request, "active")
    api.set(shows="blocked")
    assert "api is at a dialog" in command.stderr.readline()
    assert peerage.refusal("ask", "api", "And this.") == "agent_blocked"
    api.set(shows="working")
    api.calls(f"reply {request['message_id']} Clean.")
    status, output, errors = ends(command)
    assert (status, json.loads(output)["answer"], errors) == (0, "Clean.", "")


def test_no_wait_any_and_keys(peerage):
    first, second = peerage.run(
        "ask", "api,docs", "Status?", "--no-wait", "--key", "k"
    ).stdout.split()
    assert (
        peerage("collect", first, second, "--any", "--timeout", 0, status=3)["error_code"]
        == "timed_out"
    )
    peerage("reply", second, "--from", "docs", "Fine.")
    collected = peerage("collect", first, second, "--any")["requests"]
    assert [(it["message_id"], it["answer"]) for it in collected] == [
        (first, None),
        (second, "Fine."),
    ]
    timed_out = peerage.run("collect", first, second, "--timeout", 0)
    assert (timed_out.returncode, timed_out.stdout.splitlines()[1:]) == (3, ["│ Fine."])
    assert timed_out.stderr.endswith(f"peerage collect {first}\n")

    again = peerage("ask", "docs,api", "Status?", "--no-wait", "--key", "k")["requests"]
    assert [(it["message_id"], it["repeat"], it["ending"]) for it in again] == [
        (second, True, "answered"),
        (first, True, None),
    ]
    assert peerage("ask", "docs", "Status?", "--no-wait")["message_id"] != second


def test_more_answers_than_one_call_holds_all_come_whole(peerage):
    peerage.limits(max_message_chars=262_144, rate_refill_ms=0)
    ids = [peerage("ask", "api", f"Part {it}?", "--no-wait")["message_id"] for it in range(9)]
    for id in ids:
        peerage("reply", id, "--from", "api", "-", input=id + "😀" * 262_000)
    answers = [it["answer"] for it in peerage("collect", *ids)["requests"]]
    assert answers == [id + "😀" * 262_000 for id in ids]


def test_bad_input_is_refused_and_the_document_keeps_its_three_members(peerage):
    sent = peerage("send", "api", "Only telling.")
    for arguments, code in [
        (["nobody", "x"], "agent_not_registered"),
        (["*", "x"], "broadcast_not_allowed"),
        ([",", "x"], "invalid_argument"),
        (["api", "-"], "message_empty"),
        (["api", "x", "--key", ""], "invalid_key"),
        (["--everyone", "x"], "nobody_running"),
    ]:
        refused = peerage("ask", *arguments, status=1)
        assert [refused[it] for it in ("error_code", "message_id", "ending", "answer")] == [
            code,
            None,
            None,
            None,
        ]
    for arguments in (
        ["api"],
        ["api", "--wiat", "x"],
        ["api", "x", "--no-wait", "--timeout", 1],
        ["--everyone", "api", "x"],
    ):
        assert peerage("ask", *arguments, status=2)["error_code"] == "usage"
    assert peerage.refusal("collect", "msg_0") == "message_not_found"
    assert peerage.refusal("collect", sent["message_id"]) == "not_a_request"
    assert (
        peerage.refusal("messages", "cancel", sent["message_id"], "--from", "api") == "not_sender"
    )
    assert peerage.refusal("transcript", "api", "--turns", 0) == "invalid_argument"
    assert len(peerage("log")["messages"]) == 1 and "ending" not in sent


def test_send_takes_a_list_and_only_the_operator_has_everyone(peerage, tmux):
    api, docs = (Fake(peerage, name).start(tmux) for name in ("api", "docs"))
    listed = peerage("send", "api, nobody", "One.", "--wait", "--key", "k", status=1)["receipts"]
    assert [(it["to"], it.get("state"), it.get("error_code")) for it in listed] == [
        ("api", "active", None),
        ("nobody", None, "agent_not_registered"),
    ]
    everyone = peerage("send", "--everyone", "- Two.", "--wait", "--key", "j")["receipts"]
    assert [it["to"] for it in everyone] == ["api", "docs"]
    assert (api.bodies(), docs.bodies()) == (["One.", "- Two."], ["- Two."])
    assert api.calls("send --everyone Three.")["error_code"] == "operator_only"


def test_a_lead_asks_a_hundred_questions_in_a_row(peerage, pty):
    lead = Fake(peerage, "api").start(pty)
    Fake(peerage, "docs", on_prompt=ECHO).start(pty)
    for first in range(0, 100, 10):
        answers = lead.shell(
            f"for n in $(seq {first} {first + 9}); do peerage ask docs q$n 2>&-; done"
        )
        assert answers.splitlines() == [f"re: q{first + it}" for it in range(10)]
    assert lead.bodies() == []


def test_an_ask_that_would_close_a_circle_is_refused(peerage):
    command = start(peerage, "ask", "docs", "Ready?", "--from", "api")
    (request,) = asked(peerage)
    assert peerage.refusal("ask", "api", "And you?", "--from", "docs") == "circular_wait"
    peerage("ask", "api", "And you?", "--from", "docs", "--no-wait")
    peerage("reply", request["message_id"], "Yes.", "--from", "docs")
    assert ends(command)[:2] == (0, "Yes.\n")


def test_the_python_client_asks_collects_and_cancels(peerage, tmux):
    api = Fake(peerage, "api").start(tmux)
    Fake(peerage, "docs", on_prompt=ECHO).start(tmux)
    script = """
import asyncio, json
from peerage import agent_message as peers
async def main():
    one = await peers.ask("docs", "-x")
    held, refused = await peers.ask(["tests", "all"], "y", timeout=0)
    await peers.cancel(held["message_id"])
    seen = [one, held, refused, *await peers.collect([held["message_id"], one["message_id"]])]
    try:
        await peers.ask("api", "z")
    except peers.RefusedError as error:
        print(json.dumps([error.code, *([it["ending"], it["answer"]] for it in seen)]))
asyncio.run(main())
"""
    command = ["env", f"PYTHONPATH={ROOT}/host/python/src", sys.executable, "-c", script]
    answered, none = ["answered", "re: -x"], [None, None]
    assert json.loads(api.shell(shlex.join(command))) == [
        "self_send",
        answered,
        none,
        none,
        ["dropped", None],
        answered,
    ]


def test_a_gemini_that_has_only_queued_a_request_is_not_idle(bare):
    capture = json.loads((ROOT / "tests/data/screens/gemini/working-queued-80.json").read_text())
    starting = re.sub(r"⠸.*40s\)", lambda it: " " * len(it[0]), capture["text"])
    capture |= {"title": "", "text": starting, "ansi": starting}
    read = bare("classify", "-", "--kind", "gemini", input=json.dumps(capture))
    assert (read["liveness"], "queued prompt" in read["cue"]) == ("working", True)


def test_completion_goes_on_after_a_comma(peerage):
    env = peerage.env | {"PEERAGE_COMPLETE": "fish"}
    offered = peerage.run("--", BINARY, "ask", "api,", env=env).stdout
    assert [it.split("\t")[0] for it in offered.splitlines()] == ["api,docs", "api,tests"]
