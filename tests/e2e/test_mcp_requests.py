"""The tools `ask`, `collect`, `cancel` and `transcript`, and the branches in `list_agents`."""

import json
import subprocess

from test_hooks import hook, with_rules

from support import Fake, until
from support.fake import ECHO


def requests_in(peerage):
    return [it for it in peerage("log")["messages"] if it.get("request")]


def test_ask_gives_the_answer_or_returns_in_time_with_progress(peerage, pty, connect):
    Fake(peerage, "api", on_prompt=ECHO).start(pty)
    answered = connect()("ask", target="api", message="hello")
    assert answered == {
        "message_id": answered["message_id"],
        "to": "api",
        "ending": "answered",
        "answer": "re: hello",
    }

    client = connect(PEERAGE_MCP_WAIT_SECONDS="1")
    arguments = {"target": ["docs", "nobody"], "message": "hello", "timeout_seconds": 3600}
    client.request("tools/call", name="ask", arguments=arguments, _meta={"progressToken": "p"})
    assert client.next()["method"] == "notifications/progress"
    while "result" not in (message := client.next()):
        pass
    result = json.loads(message["result"]["content"][0]["text"])
    held, refused = result["requests"]
    assert (held["ending"], held["reason"], refused["error_code"]) == (
        None,
        "not_running",
        "agent_not_registered",
    )
    assert f"Still open: {held['message_id']}." in result["advice"]
    assert client("cancel", message_id=held["message_id"])["ending"] == "dropped"
    assert client("collect", message_id=held["message_id"])["requests"][0]["ending"] == "dropped"
    assert client("ask", target="all", message="hello")["error_code"] == "broadcast_not_allowed"
    assert [it["to"] for it in client("send", target="docs,tests", message="x")["receipts"]] == [
        "docs",
        "tests",
    ]


def test_a_dialog_goes_back_to_the_model_once(peerage, pty, connect):
    api, client = (
        Fake(peerage, "api", turn="long").start(pty),
        connect(PEERAGE_MCP_WAIT_SECONDS="600"),
    )
    call = client.begin("ask", target="api", message="Clean up.")
    peerage.reaches(until(lambda: requests_in(peerage))[0], "active")
    api.set(shows="blocked")
    stuck = client.result(call)
    assert (stuck["ending"], stuck["reason"]) == (None, "dialog") and "stuck" in stuck["advice"]
    assert (
        "stuck"
        not in client("collect", message_ids=[stuck["message_id"]], timeout_seconds=0.2)["advice"]
    )
    assert peerage("inbox")["messages"] == []


def test_long_answers_share_a_result_and_come_whole_in_pages(peerage, connect):
    client, bodies = connect(), ["a" * 16_000, "short", '😀"\x01' * 5_000]
    asked = client("ask", target="api,docs,tests", message="Say all.", timeout_seconds=0)[
        "requests"
    ]
    for request, body in zip(asked, bodies, strict=True):
        peerage("reply", request["message_id"], "--from", request["to"], "-", input=body)
    first = client("collect", message_ids=[it["message_id"] for it in asked])
    assert "next_offset" in first["advice"] and "truncated" not in first
    for page, body in zip(first["requests"], bodies, strict=True):
        whole = page["answer"]
        while "next_offset" in page:
            (page,) = client(
                "collect", message_ids=[page["message_id"]], offset=page["next_offset"]
            )["requests"]
            whole += page["answer"]
        assert whole == body
    for offset in (1, 10**9):
        assert (
            client("collect", id=page["message_id"], offset=offset)["error_code"]
            == "invalid_argument"
        )


def test_after_a_cancelled_call_the_ending_comes_as_a_message(peerage, connect):
    client = connect()
    idle = client.sockets()
    call = client.begin("ask", target="api", message="hello")
    (request,) = until(lambda: requests_in(peerage))
    client.write(client.line("notifications/cancelled", requestId=call))
    client.request("ping")
    client.next()
    until(lambda: client.sockets() == idle)
    peerage("messages", "clear", "api")
    (notice,) = until(lambda: client("inbox")["messages"])
    assert (notice["from"], notice["in_reply_to"]) == ("peerage", request["message_id"])


def test_a_long_transcript_is_cut_to_fit_and_each_text_can_be_read_whole(peerage, pty, connect):
    api, client = with_rules(Fake(peerage, "api")).start(pty), connect()
    texts = ["é, ok\n" * 7_000 + "end", "short"]
    for number, text in enumerate(texts):
        hook(api, "start", chat="c", turn=str(number), words=f"Prompt {number}.")
        hook(api, "end", chat="c", turn=str(number), reply={"text": text})
    page, last = client("transcript", target="api")["turns"]
    assert (last["prompt"], last["text"], page["turns_ago"]) == ("Prompt 1.", "short", 2)
    whole = page["text"]
    while "next_offset" in page:
        (page,) = client("transcript", target="api", turns=2, offset=page["next_offset"])["turns"]
        whole += page["text"]
    assert whole == texts[0]


def test_each_agent_has_its_folder_and_branch(peerage, pty, connect):
    def git(line):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *line.split()]
        return subprocess.check_output(command, cwd=peerage.folder, env=peerage.env, text=True)

    git("init -q -b trunk api")
    git("-C api commit -q --allow-empty -m first")
    git("-C api worktree add -q -b fix/cart ../docs")
    git("-C api worktree add -q --detach ../tests")
    folders = [peerage.folder / it for it in ("api", "docs/deep", "tests")]
    for name, folder in zip(("api", "docs", "tests"), folders, strict=True):
        folder.mkdir(exist_ok=True)
        fake = Fake(peerage, name)
        fake.command = ["env", "-C", str(folder), *fake.command]
        fake.start(pty)
    branches = ["trunk", "fix/cart", f"detached at {git('-C api rev-parse HEAD')[:7]}"]
    listed = connect()("list_agents")["agents"]
    assert [(it["folder"], it["branch"]) for it in listed] == list(
        zip(map(str, folders), branches, strict=True)
    )
    assert [it["branch"] for it in peerage("ls")["rows"]] == branches
