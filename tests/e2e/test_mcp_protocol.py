"""The MCP server with a client that cancels, leaves, sends broken lines and cuts long results."""

import json
import os
import signal

from support import Fake, until
from support.peerage import PATIENCE


def test_a_cancelled_wait_lets_go_and_so_does_a_client_that_leaves(peerage, pty, connect):
    Fake(peerage, "api", shows="working").start(pty)
    client = connect()
    idle = client.sockets()
    ids = [client.begin("wait", target="api", timeout_seconds=3600) for _ in range(20)]
    until(lambda: client.sockets() >= idle + 20)
    client.write(*(client.line("notifications/cancelled", requestId=id) for id in ids))
    until(lambda: client.sockets() == idle, seconds=30)
    assert client("list_agents")["you"] == "operator"

    client.begin("wait", target="api", timeout_seconds=3600)
    last = client.begin("list_agents")
    client.server.stdin.close()
    assert client.result(last)["goal"] == "shop"
    assert client.server.wait(30) == 0


def test_every_line_is_answered(peerage, connect):
    client = connect()

    def send(id, text):
        return client.line("tools/call", id, name="send", arguments={"to": "api", "text": text})

    ping = client.line("ping", 8)
    for line, id, code in [
        (send(1, "cut \ud83d"), 1, -32700),
        (send("two", "X").replace(b"X", b"\xff"), "two", -32700),
        (send(3, "x" * (17 << 20)), 3, -32600),
        (b'{"jsonrpc": "2.0", "id": 4, "method": "tools/ca', 4, -32700),
        (b'{"id": 5}', 5, -32600),
        (b'{"jsonrpc": "2.0", "id": null, "method": "ping"}', None, -32600),
        (b'{"jsonrpc": "2.0", "id": 6.5, "method": "ping"}', 6.5, -32600),
        (b"hello", None, -32700),
        (b"7", None, -32600),
        (b"[]", None, -32600),
        (client.line("tools/call", 7, name="shout", arguments={}), 7, -32602),
    ]:
        client.write(line)
        answer = client.next()
        assert (answer["id"], answer["error"]["code"]) == (id, code), line[:80]
    client.write(b"[%s, %s]" % (ping, send(9, "hello")))
    assert [(it["id"], it["error"]["code"]) for it in client.next()] == [(8, -32600), (9, -32600)]
    stray = b'{"jsonrpc": "2.0", "id": 1, "result": {}}'
    client.write(b"", stray, client.line("notifications/new"), b"\xef\xbb\xbf" + ping + b"\r")
    assert client.next() == {"jsonrpc": "2.0", "id": 8, "result": {}}
    assert peerage("log")["messages"] == []


def test_schemas_are_plain_and_added_arguments_do_no_harm(peerage, connect):
    client = connect()
    client.request("tools/list")
    schemas = {it["name"]: it["inputSchema"] for it in client.next()["result"]["tools"]}
    assert schemas["send"] == {
        "type": "object",
        "properties": {
            "target": {"type": "string"},
            "message": {"type": "string"},
            "mode": {"type": "string", "enum": ["auto", "follow_up", "steer"]},
            "key": {"type": "string", "description": "A retry with the same key sends nothing"},
            "again": {"type": "boolean", "description": "Repeat the same text on purpose"},
        },
        "required": ["target", "message"],
    }
    assert schemas["inbox"] == {"type": "object", "properties": {}, "required": []}

    sent = client("send", to="api", text="hello", wait_for_previous=True, urgent=True)
    assert (sent["state"], sent["ignored_arguments"]) == ("queued", ["urgent"])
    assert client("inbox", wait_for_previous=False) == {"messages": []}
    for name in ("from", "Sender", "acting-as"):
        refused = client("send", target="api", message="forged", **{name: "docs"})
        assert refused["error_code"] == "invalid_argument"
    assert [it["body"] for it in peerage("log")["messages"]] == ["hello"]


def test_a_long_wait_comes_in_calls_and_misses_no_change_between_them(peerage, pty, connect):
    api = Fake(peerage, "api", shows="working").start(pty)
    client = connect(PEERAGE_MCP_WAIT_SECONDS="2")
    arguments = {"target": "api", "timeout_seconds": 3600}
    client.request("tools/call", name="wait", arguments=arguments, _meta={"progressToken": "p"})
    progress = []
    while "result" not in (message := client.next()):
        assert message["params"]["progressToken"] == "p"
        progress.append(message["params"]["progress"])
    assert progress and progress == sorted(set(progress))
    first = json.loads(message["result"]["content"][0]["text"])
    assert (first["outcome"], first["liveness"]) == ("timed_out", "working")
    assert "Call wait again" in first["reason"]

    api.set(shows="idle")
    peerage.sees("api", "idle")
    assert client("wait", **arguments) == {
        "outcome": "reached",
        "agent_id": "api",
        "liveness": "idle",
    }
    assert client("wait", **arguments)["outcome"] == "timed_out"

    sent = client("send", target="docs", message="hello")
    assert "Call wait again" in client("wait", message_id=sent["message_id"])["advice"]


def test_no_result_is_too_long_for_a_client(peerage, pty, connect):
    agents = ["api", *({"id": f"n{it:02}" + "x" * 70, "about": "😀" * 240} for it in range(30))]
    registry = {"version": 1, "goal": "shop", "agents": agents}
    (peerage.home / "goals/shop.json").write_text(json.dumps(registry))
    client, names, cursor = connect(), [], {}
    until(lambda: peerage("ls")["registered_agent_count"] == 31)
    while cursor is not None:
        page = client("list_agents", **cursor)
        names += [it["agent_id"] for it in page["agents"]]
        cursor = {"cursor": page["next_cursor"]} if "next_cursor" in page else None
    assert len(set(names)) == len(names) == 31

    Fake(peerage, "api", printed=f'"漢" {"x" * 60}\r\n' * 400 + "\x1b[H\x1b[J").start(pty)
    seen = client("observe", target="api", source="recent", lines=1000)
    assert seen["excerpt"]["truncated"] and "excerpt_cut_to_fit_result" in seen["limitations"]
    assert seen["excerpt"]["text"].endswith("ready") and len(seen["excerpt"]["text"]) > 5_000

    assert client("send", target=names[1], message="😀" * 16_000)["state"] == "queued"
    refused = client("send", target="api", message="hello", mode="x" * 50_000)
    assert refused["error_code"] == "invalid_argument" and refused["truncated"]


def to_operator(peerage, bodies):
    return [peerage("send", "--from", "api", "operator", "-", input=it) for it in bodies]


def test_the_inbox_comes_whole_in_pages_and_parts(peerage, connect):
    bodies = ["a" * 9_000, "b" * 9_000, '😀"\x01' * 5_000]
    sent, client, received = to_operator(peerage, bodies), connect(), {}
    while True:
        page = client("inbox")
        for message in page["messages"]:
            id = message["message_id"]
            received[id] = received.get(id, "") + message["body"]
        for receipt, body in zip(sent, bodies, strict=True):
            if received.get(receipt["message_id"]) != body:
                assert peerage("receipt", receipt["message_id"])["state"] == "queued"
        if not page.get("more"):
            break
    assert list(received.values()) == bodies
    assert client("inbox") == {"messages": []}
    assert [it["state"] for it in peerage("log")["messages"]] == ["read"] * 3


def test_an_inbox_that_was_not_handed_over_stays_unread(peerage, connect):
    (sent,) = to_operator(peerage, ["hello"])
    deaf = connect()
    deaf.server.stdout.close()
    deaf.begin("inbox")
    deaf.server.stdin.close()
    deaf.server.wait(PATIENCE)

    client, daemon = connect(), peerage.daemon_pid()
    os.kill(daemon, signal.SIGSTOP)
    try:
        client.write(client.line("notifications/cancelled", requestId=client.begin("inbox")))
        client.request("ping")
        client.next()
    finally:
        os.kill(daemon, signal.SIGCONT)
    assert peerage("receipt", sent["message_id"])["state"] == "queued"

    client.begin("inbox")
    client.begin("inbox")
    both = [json.loads(client.next()["result"]["content"][0]["text"]) for _ in range(2)]
    assert [it["body"] for page in both for it in page["messages"]] == ["hello"]
