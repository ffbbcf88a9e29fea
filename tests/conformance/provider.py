"""A small provider that speaks the provider protocol. An argument gives it a fault on purpose."""

import json
import os
import select
import subprocess
import sys
from pathlib import Path

FAULTS = sys.argv[1:]
PROSE = ("caller_proof", "identifiers", "states", "survives", "sequence")
DECLARATION = dict.fromkeys(PROSE, "none") | {
    "name": "small",
    "sources": ["recent"],
    "max_lines": 200,
    "writes": True,
    "delivery_errors": ["gone"],
    "pinned_waits": False,
    "details": [],
}


class Provider:
    def declaration(self):
        return DECLARATION

    def start(self, command):
        self.master, side = os.openpty()
        self.child, self.output = subprocess.Popen(command, stdin=side, stdout=side), b""
        self.process = {"pid": self.child.pid, "started": 2}
        place = {"provider": "small", "location": "", "session_ref": "", "folder": ""}
        return {"agent": {"goal": "g", "agent": "a"}, "process": self.process, **place}

    def lines(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16)
        text = self.output.decode().replace("\x1b[?2004h", "")
        return [line.split("\r")[-1] for line in text.split("\r\n")]

    def perform(self, action):
        ((name, order),) = action.items()
        is_other = (
            order.get("binding", order)["process"] != self.process and "unpinned" not in FAULTS
        )
        if self.child.poll() is not None or is_other:
            return "gone"
        if name == "look":
            is_stopped = ") T " in Path(f"/proc/{self.child.pid}/stat").read_text()
            screen = {"columns": 80, "rows": 24, "ansi": "\n".join(self.lines()[-24:]), "title": ""}
            view = {
                "screen": screen,
                "process": self.process,
                "obstacles": ["stopped"] * is_stopped,
            }
            return {"seen": view | {"channel_open": False, "stamp": "", "details": []}}
        if name == "read":
            lines, bound = self.lines(), order["lines"]
            read = {"text": "\n".join(lines[-bound:]), "more": len(lines) > bound}
            return {"text": read | {"alternate": False, "limits": []}}
        paste = order["text"] if "unbracketed" in FAULTS else f"\x1b[200~{order['text']}\x1b[201~"
        os.write(self.master, (paste if name == "paste" else "\r").encode())
        return "done"


provider = Provider()
for request in map(json.loads, sys.stdin):
    print(json.dumps({"ok": getattr(provider, request["method"])(*request["args"])}), flush=True)
