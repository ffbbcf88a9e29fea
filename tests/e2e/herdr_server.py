"""Stands in for Herdr 0.8.2, with the replies that data/herdr/transcript.jsonl recorded from it.

With no pane it replays recorded screens. With a tmux pane behind it, the pid, the screen and the
writes in those replies are that pane's.
"""

import copy
import json
import socketserver
import threading

from support import ROOT

TRANSCRIPT = (ROOT / "tests/data/herdr/transcript.jsonl").read_text().splitlines()
RECORDED = {entry["about"]: entry for entry in map(json.loads, TRANSCRIPT)}
PARAMETERS = {}
for entry in RECORDED.values():
    if isinstance(entry["request"], dict) and "result" in entry["response"]:
        PARAMETERS.setdefault(entry["request"]["method"], set()).update(entry["request"]["params"])
# Herdr's schema gives both the same parameters, and the transcript spreads them over the two.
PARAMETERS["pane.read"] |= PARAMETERS["agent.read"] - {"target"}
# These two were not recorded, and follow its schema.
PARAMETERS["layout.apply"] = {"workspace_id", "tab_label", "root"}
PARAMETERS["pane.focus"] = {"pane_id"}


def recorded(about):
    return copy.deepcopy(RECORDED[about]["response"])


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        request = json.loads(self.rfile.readline())
        self.server.requests.append(request)
        assert set(request["params"]) <= PARAMETERS[request["method"]], request
        if reply := self.server.answer(request["method"], request["params"]):
            self.wfile.write(json.dumps({**reply, "from_a_later_herdr": 1}).encode() + b"\n")


class Herdr(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True

    def __init__(self, path):
        super().__init__(str(path), Handler)
        self.requests, self.pane, self.instead = [], None, {}
        self.state, self.recorded_screen = "get: idle", None
        self.terminal_id, self.errors = None, {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def fact(self, name):
        return int(self.pane.tmux("display-message", "-pt", self.pane.id, f"#{{{name}}}"))

    def writes(self):
        return [
            it["method"]
            for it in self.requests
            if "send" in it["method"] or "prompt" in it["method"]
        ]

    def answer(self, method, params):
        if method in self.instead:
            return self.instead[method] and recorded(self.instead[method])
        if method in self.errors:
            return {"id": "", "error": {"code": self.errors[method], "message": "it failed"}}
        agent = recorded(self.state)["result"]["agent"]
        agent["terminal_id"] = self.terminal_id or agent["terminal_id"]
        if (params.get("pane_id") or params.get("target") or agent["pane_id"]) != agent["pane_id"]:
            return recorded("read: unknown pane")
        if method == "pane.list":
            scroll = {"offset_from_bottom": 0, "max_offset_from_bottom": self.fact("history_size")}
            pane = recorded("pane get: idle")["result"]["pane"] | agent
            pane["scroll"] = scroll | {"viewport_rows": self.fact("pane_height")}
            del pane["state_change_seq"]
            return {"id": "", "result": {"type": "pane_list", "panes": [pane]}}
        if method == "agent.list":
            return {"id": "", "result": {"type": "agent_list", "agents": [agent]}}
        if method == "pane.process_info":
            reply = recorded("process info: shell at its prompt")
            reply["result"]["process_info"]["shell_pid"] = self.fact("pane_pid")
            return reply
        if method == "pane.focus":
            return recorded("pane get: idle")
        if method == "layout.apply":
            self.tab = self.pane.tmux.open(params["root"]["command"])
            return {"id": "", "result": {"type": "layout_apply", "layout": {}}}
        if method == "pane.read":
            return recorded(self.recorded_screen) if self.recorded_screen else self.read(params)
        if method in ("pane.send_input", "pane.send_text"):
            flags = "-dprt" if method == "pane.send_input" else "-drt"
            self.pane.tmux(
                "load-buffer", "-", ";", "paste-buffer", flags, self.pane.id, input=params["text"]
            )
        else:
            assert params["keys"] == ["enter"]
            self.pane.press("\r")
        return recorded("paste without Enter")

    def read(self, params):
        # A plain read of more than the screen can make Herdr scroll the agent.
        assert params["format"] == "ansi"
        history = ["-S", "-"] if params["source"].startswith("recent") else []
        joined = ["-J"] if params["source"] == "recent_unwrapped" else []
        rows = self.pane.screen("-e", *history, *joined).splitlines()
        reply = recorded("read with a draft: visible, ansi, 6 lines")
        text = "\r\n".join(rows[-params["lines"] :])
        reply["result"]["read"] |= {"text": text, "truncated": len(rows) > params["lines"]}
        return reply
