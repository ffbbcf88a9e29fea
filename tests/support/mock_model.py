"""A model server, just enough to drive real coding agents offline.

It speaks OpenAI Responses (Codex), Anthropic Messages (Claude Code), Gemini generateContent and
OpenAI Chat Completions (all others). A keyword in the newest user text picks the behaviour:

    SLOW            stream until the test lets it end
    PARAGRAPHS      the same, in numbered paragraphs
    PONDER          send nothing until then
    TOOL            ask to run `touch probe.txt`; in Aider, a `peerage` command may follow
    BREAK           fail with an error that no client retries
    QUOTE           reply with text that merely quotes dialogs
    CALL NAME JSON  call peerage's tool NAME
    USE NAME JSON   call the agent's own tool NAME
    SAY TEXT        end with this text
    POINTS          end with a list of 60 points
    ANSWER ME       call peerage's `reply` on the message that says so
"""

import itertools
import json
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COMMAND = "touch probe.txt"
SUGGESTION = "run the tests"
QUOTE = """The dialog looks like this:

Do you want to proceed?

❯ 1. Yes

  2. No

Would you like to run the following command?

› 1. Yes, proceed (y)

Allow execution of: 'touch'? Permission required. Allow once

Press enter to confirm or esc to cancel. Working (3s • esc to interrupt)"""
POINTS = "\n".join(
    f"{it}. Point {it} of the list, at the length of a real one." for it in range(1, 61)
)
SHELL_TOOLS = "Bash|bash|run_shell_command|exec_command|shell_command|shell|terminal|run_commands"
# What Copilot and Goose put before a person's words, and Aider after them, in the same text.
ADDED = re.compile(
    r"\A\s*<(current_datetime|info-msg)>.*?</\1>\s*|\n\n# \*SEARCH/REPLACE block\* Rules:.*", re.S
)
# Copilot saves a long paste, and gives its model the file's name.
SAVED_PASTE = re.compile(r'<pasted_content file="([^"]+)"[^>]*/>')
serial = itertools.count(1)


def new_id(prefix):
    return f"{prefix}_{int(time.time())}{next(serial):05d}"


def texts_of(content):
    if isinstance(content, str):
        return [content]
    return [p["text"] for p in content or [] if isinstance(p.get("text"), str)]


def as_written(text):
    return SAVED_PASTE.sub(lambda it: Path(it[1]).read_text(), ADDED.sub("", text))


def newest_input(api, body):
    """Return (user texts since the last assistant turn, the tool results since then)."""
    key = {"responses": "input", "gemini": "contents"}.get(api, "messages")
    texts, results = [], []
    for item in body.get(key, []):
        role, kind = item.get("role"), item.get("type", "")
        content = item.get("content", item.get("parts"))
        if role in ("assistant", "model") or kind.endswith("_call"):
            texts, results = [], []
        elif role == "tool" or kind.endswith("_call_output"):
            results.append(item)
        elif role == "user":
            texts += filter(None, map(as_written, texts_of(content)))
            if isinstance(content, list):
                results += [p for p in content if "tool_use_id" in p or "functionResponse" in p]
    return texts, results


def find_tool(node, wanted, namespace=None):
    """The call for the first tool whose full name matches, however the API nests its tools."""
    if isinstance(node, dict):
        name = node.get("name")
        if node.get("type") == "namespace":
            return find_tool(node["tools"], wanted, name)
        if isinstance(name, str) and re.fullmatch(
            wanted, f"{namespace}_{name}" if namespace else name
        ):
            return {"name": name, "namespace": namespace} if namespace else {"name": name}
        node = list(node.values())
    if isinstance(node, list):
        return next(filter(None, (find_tool(it, wanted, namespace) for it in node)), None)
    return None


def shell_args(tool, tools):
    declared = next(
        (it["function"] for it in tools if it.get("function", {}).get("name") == tool), {}
    )
    fields = declared.get("parameters", {}).get("properties", {})
    # Goose's and Vibe's tools refuse the arguments of their namesakes.
    if (declared and tool == "shell") or "timeout_seconds" in fields:
        return {"command": COMMAND}
    escalate = {"sandbox_permissions": "require_escalated", "justification": "Create a probe file?"}
    return {
        "terminal": {"command": COMMAND, "security_risk": "MEDIUM"},
        "run_commands": {"commands": [COMMAND]},
        "exec_command": {"cmd": COMMAND, **escalate},
        "shell_command": {"command": COMMAND, **escalate},
        "shell": {"command": COMMAND.split(), **escalate},
    }.get(tool, {"command": COMMAND, "description": "Create a probe file"})


@dataclass
class Reply:
    text: str
    until: threading.Event | None = None
    tool: dict | None = None
    arguments: dict = field(default_factory=dict)
    side: bool = False

    def chunks(self):
        while self.until and not self.until.wait(0.3):
            yield "step "
        yield self.text


class Paragraphs(Reply):
    """Agents draw finished paragraphs in another way, and Gemini stops a reply that repeats itself."""

    def chunks(self):
        for number in itertools.count():
            if self.until.wait(0.3):
                break
            yield f"Part {number}.\n\n"
        yield self.text


class Pondered(Reply):
    def chunks(self):
        self.until.wait()
        yield self.text


def call_of_peerage(body, name, arguments):
    if tool := find_tool(body.get("tools"), f".*peerage[-_]+{name}"):
        return Reply("Calling.", None, tool, json.loads(arguments))
    # OpenHands leaves the server's name out, and wants each call rated.
    if "security_risk" in json.dumps(body.get("tools")) and (
        tool := find_tool(body["tools"], name)
    ):
        return Reply("Calling.", None, tool, json.loads(arguments) | {"security_risk": "LOW"})
    # oh-my-pi offers a server's tools as files to write to, and Vibe only to a script.
    if "xd://" in json.dumps(body):
        file = {"path": f"xd://mcp__peerage_{name}", "content": arguments}
        return Reply("Calling.", None, find_tool(body["tools"], "write"), file)
    if runner := find_tool(body.get("tools"), "run_typescript"):
        code = f"async function main() {{ return tools.mcp_peerage.{name}({arguments}); }}"
        return Reply("Calling.", None, runner, {"code": code})
    return Reply("No such tool.")


def choose_reply(model, body, texts):
    shell = find_tool(body.get("tools"), SHELL_TOOLS)
    own = [it for it in texts if "[peerage" in it or not it.lstrip().startswith("<")]
    prompt = own[-1] if own else ""
    prompt += f"\n{model.habit}" * bool(prompt)
    if "SUGGESTION MODE" in prompt:
        return Reply(SUGGESTION, side=True)
    # Aider has no tools, and takes a command from the reply's text.
    is_aider = not shell and "*SEARCH/REPLACE block*" in json.dumps(body.get("messages"))
    if is_aider and "TOOL" in prompt:
        command = next(iter(re.findall("^TOOL (peerage .*)", prompt, re.M)), COMMAND)
        return Reply(f"I will run a command.\n\n```bash\n{command}\n```\n")
    # Gemini has no shell in plan mode.
    if not shell and not is_aider and not find_tool(body.get("tools"), "exit_plan_mode"):
        formats = [body.get(key) for key in ("generationConfig", "output_config", "text")]
        wants_json = "json" in json.dumps(formats)
        return Reply('{"title":"Demo","next_speaker":"user"}' if wants_json else "Demo", side=True)
    if re.search("^ANSWER ME", prompt, re.M):
        answer = {"message_id": re.search(r"msg_\w+", prompt)[0], "message": "Here is the answer."}
        prompt = f"CALL reply {json.dumps(answer)}"
    if call := re.search(r"^CALL (\w+) (.*)", prompt, re.M):
        return call_of_peerage(body, *call.groups())
    if use := re.match(r"USE (\w+) (.*)", prompt):
        return Reply(
            "Using.", None, find_tool(body["tools"], f"(.*_)?{use[1]}"), json.loads(use[2])
        )
    if "PARAGRAPHS" in prompt:
        return Paragraphs("Mock reply.", model.may_end)
    if "PONDER" in prompt:
        return Pondered("Mock reply.", model.may_end)
    if "TOOL" in prompt:
        arguments = shell_args(shell["name"], body.get("tools", []))
        return Reply("I will run a command.", tool=shell, arguments=arguments)
    until = model.may_end if "SLOW" in prompt else None
    if said := re.search("^SAY (.*)", prompt, re.M):
        return Reply(said[1], until)
    if "POINTS" in prompt:
        return Reply(POINTS, until)
    return Reply(QUOTE if "QUOTE" in prompt else "Mock reply.", until)


def responses_events(reply):
    rid, mid, text = new_id("resp"), new_id("msg"), ""
    item = {"type": "message", "id": mid, "role": "assistant", "content": []}
    yield {"type": "response.created", "response": {"id": rid}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    for chunk in reply.chunks():
        text += chunk
        yield {"type": "response.output_text.delta", "item_id": mid, "delta": chunk}
    yield {
        "type": "response.output_item.done",
        "output_index": 0,
        "item": {**item, "content": [{"type": "output_text", "text": text}]},
    }
    if reply.tool:
        yield {
            "type": "response.output_item.done",
            "output_index": 1,
            "item": {
                "type": "function_call",
                "call_id": new_id("call"),
                **reply.tool,
                "arguments": json.dumps(reply.arguments),
            },
        }
    yield {
        "type": "response.completed",
        "response": {
            "id": rid,
            "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
        },
    }


def anthropic_message(content, stop_reason):
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": "mock",
        "content": content,
        "stop_reason": stop_reason,
        "usage": {"input_tokens": 10, "output_tokens": 5},
    }


def anthropic_events(reply):
    yield {"type": "message_start", "message": anthropic_message([], None)}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for chunk in reply.chunks():
        yield {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": chunk},
        }
    yield {"type": "content_block_stop", "index": 0}
    if reply.tool:
        yield {
            "type": "content_block_start",
            "index": 1,
            "content_block": {"type": "tool_use", "id": new_id("toolu"), **reply.tool, "input": {}},
        }
        yield {
            "type": "content_block_delta",
            "index": 1,
            "delta": {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)},
        }
        yield {"type": "content_block_stop", "index": 1}
    yield {
        "type": "message_delta",
        "usage": {"output_tokens": 5},
        "delta": {"stop_reason": "tool_use" if reply.tool else "end_turn"},
    }
    yield {"type": "message_stop"}


def gemini_chunk(part, **extra):
    return {
        "candidates": [{"content": {"role": "model", "parts": [part]}, **extra}],
        "usageMetadata": {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15},
    }


def gemini_events(reply):
    for chunk in reply.chunks():
        yield gemini_chunk({"text": chunk})
    last = {"functionCall": {**reply.tool, "args": reply.arguments}} if reply.tool else {"text": ""}
    yield gemini_chunk(last, finishReason="STOP")


def chat_events(reply):
    cid = new_id("chatcmpl")

    def event(delta, finish=None):
        return {
            "id": cid,
            "object": "chat.completion.chunk",
            "model": "mock",
            "created": 0,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
        }

    for chunk in reply.chunks():
        yield event({"role": "assistant", "content": chunk})
    if reply.tool:
        yield event(
            {
                "tool_calls": [
                    {
                        "index": 0,
                        "id": new_id("call"),
                        "type": "function",
                        "function": {**reply.tool, "arguments": json.dumps(reply.arguments)},
                    }
                ]
            }
        )
    yield event({}, "tool_calls" if reply.tool else "stop")


def chat_completion(reply):
    """The whole reply at once, for a client that does not stream."""
    *parts, last = chat_events(reply)
    deltas = [it["choices"][0]["delta"] for it in parts]
    message = deltas[-1] | {"role": "assistant"}
    message["content"] = "".join(it.get("content", "") for it in deltas)
    choice = {"index": 0, "message": message, "finish_reason": last["choices"][0]["finish_reason"]}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return last | {"object": "chat.completion", "choices": [choice], "usage": usage}


ROUTES = (  # (path suffix, API name, event generator)
    ("/responses", "responses", responses_events),
    ("/messages", "anthropic", anthropic_events),
    ("enerateContent", "gemini", gemini_events),
    ("/chat/completions", "chat", chat_events),
)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send_json(self, value, status=200):
        data = json.dumps(value).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def do_GET(self):
        self.send_json({"data": [], "models": []})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        path = self.path.split("?")[0]
        if path.endswith(("count_tokens", "countTokens")):
            return self.send_json({"input_tokens": 10, "totalTokens": 10})
        route = next((r for r in ROUTES if path.endswith(r[0])), None)
        if not route:
            return self.send_json({"error": {"message": "not mocked"}}, 404)
        _, api, events = route
        texts, results = newest_input(api, body)
        reply = choose_reply(self.server, body, texts)
        if not reply.side:
            turn = {"at": time.monotonic(), "texts": texts, "results": json.dumps(results)}
            self.server.turns.append({**turn, "tools": body.get("tools"), "request": body})
            # Kilo adds a text of its own after each prompt.
            prompts = [it for it in texts if not it.lstrip().startswith("<environment_details>")]
            if any("BREAK" in text for text in prompts[-1:]):
                error = {"type": "invalid_request_error", "code": 400, "message": "Mock failure."}
                return self.send_json({"type": "error", "error": error}, 400)

        if path.endswith(":generateContent"):
            return self.send_json(gemini_chunk({"text": reply.text}, finishReason="STOP"))
        if api == "anthropic" and not body.get("stream"):
            return self.send_json(
                anthropic_message([{"type": "text", "text": reply.text}], "end_turn")
            )
        if api == "chat" and not body.get("stream"):
            return self.send_json(chat_completion(reply))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        try:
            for event in events(reply):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
            if api == "chat":
                self.wfile.write(b"data: [DONE]\n\n")
        except ConnectionError:
            pass  # the agent interrupted the turn


class Model(ThreadingHTTPServer):
    """`turns` holds each conversation turn: when it came, its new user texts and tool results."""

    daemon_threads = True
    habit = ""  # keywords that every prompt is taken to have

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.turns, self.may_end = [], threading.Event()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def received(self, text):
        """The user texts that hold this one."""
        return [it for turn in self.turns for it in turn["texts"] if text in it]

    def remembers(self, text):
        """Whether the conversation of its last turn holds this text."""
        return text in json.dumps(self.turns[-1]["request"])
