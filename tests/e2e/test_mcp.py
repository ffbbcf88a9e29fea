"""The MCP server and the Python client, called from under an agent."""

import json
import shlex
import sys

from support import ROOT, Fake

CLIENT = """
import json, subprocess, sys
server = subprocess.Popen(["peerage", "mcp", *sys.argv[2:]], stdin=-1, stdout=-1, text=True)
def ask(method, params, **id):
    print(json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **id}), file=server.stdin, flush=True)
    return id and json.loads(server.stdout.readline())["result"]
hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
ask("initialize", hello, id=1)
ask("notifications/initialized", {})
print(json.dumps(ask(*json.loads(sys.argv[1]), id=2)))
"""


def mcp(agent, method, params):
    return json.loads(
        agent.shell(shlex.join([sys.executable, "-c", CLIENT, json.dumps([method, params])]))
    )


def tool(agent, name, **arguments):
    result = mcp(agent, "tools/call", {"name": name, "arguments": arguments})
    return {"is_error": result["isError"], **json.loads(result["content"][0]["text"])}


def test_the_tools_are_short_and_take_no_sender(peerage, tmux):
    api = Fake(peerage, "api").start(tmux)
    tools = mcp(api, "tools/list", {})["tools"]
    assert [it["name"] for it in tools] == [
        "list_agents",
        "observe",
        "send",
        "reply",
        "wait",
        "inbox",
        "ask",
        "collect",
        "cancel",
        "transcript",
    ]
    assert sum(len(it["description"].split()) for it in tools) < 100
    forged = tool(api, "send", target="tests", message="hello", **{"from": "docs"})
    assert forged["is_error"] and forged["error_code"] == "invalid_argument"


def test_a_conversation(peerage, tmux):
    api, docs = (Fake(peerage, name).start(tmux) for name in ("api", "docs"))
    listed = tool(api, "list_agents")
    assert listed["you"] == "api" and [it["state"] for it in listed["agents"]] == [
        "idle",
        "idle",
        "not running",
    ]
    docs.set(shows="working")
    sent = tool(api, "send", target="docs", message="hello")
    assert (
        tool(api, "wait", message_id=sent["message_id"], timeout_seconds=0.1)["outcome"]
        == "timed_out"
    )
    assert tool(api, "wait", target="tests")["outcome"] == "not_running"
    assert "working" in tool(api, "observe", target="docs", lines=5)["excerpt"]["text"]
    assert [(it["from"], it["body"]) for it in tool(docs, "inbox")["messages"]] == [
        ("api", "hello")
    ]
    peerage.reaches(tool(docs, "reply", message_id=sent["message_id"], message="hi"), "active")
    assert api.bodies() == ["hi"]


def test_an_agent_that_was_not_started_by_run_never_speaks_as_the_operator(peerage, tmux):
    stray = Fake(peerage, "api").start_in_shell(tmux.open(), bound=False)
    call = json.dumps(
        ["tools/call", {"name": "send", "arguments": {"target": "docs", "message": "x"}}]
    )
    answer = stray.shell(shlex.join([sys.executable, "-c", CLIENT, call, "--agents-only"]))
    assert "audience_not_authorized" in answer and "peerage run" in answer


def test_the_python_client(peerage, tmux):
    api, docs = (Fake(peerage, name).start(tmux) for name in ("api", "docs"))
    script = """
import asyncio, json
from peerage import agent_message
async def main():
    answers = [await agent_message.list_agents(), await agent_message.send("docs", "-x\\ny", mode="follow_up")]
    for arguments in [("docs", 1), ("docs", "x", "loud"), ("all", "x")]:
        try:
            await agent_message.send(*arguments)
        except Exception as error:
            answers.append(getattr(error, "code", type(error).__name__))
    print(json.dumps(answers))
asyncio.run(main())
"""
    command = ["env", f"PYTHONPATH={ROOT}/host/python/src", sys.executable, "-c", script]
    agents, receipt, *errors = json.loads(api.shell(shlex.join(command)))
    assert (agents["current"]["agent_id"], len(agents["agents"]), receipt["from"]) == (
        "api",
        3,
        "api",
    )
    assert errors == ["TypeError", "ValueError", "broadcast_not_allowed"]
    peerage.reaches(receipt, "active")
    assert docs.bodies() == ["-x\ny"]
