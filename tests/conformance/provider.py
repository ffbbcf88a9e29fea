"""A whole provider that speaks the provider protocol (docs/conformance.md). It has one terminal."""

import contextlib
import json
import os
import subprocess
import sys
import termios
import threading
import time

import pyte
from provider_screen import Screen

COLUMNS, ROWS = 72, 20


class Provider:
    def declaration(self):
        return {
            "name": "small",
            "caller_proof": "none: it takes no calls",
            "identifiers": "the pid and start time of its one process",
            "states": "none of its own: liveness is read from the screen",
            "sources": ["visible", "recent", "recent_unwrapped", "detection"],
            "max_lines": 500,
            "writes": True,
            "delivery_errors": ["gone", "stale", "uncertain"],
            "survives": "nothing",
            "pinned_waits": False,
            "sequence": "none",
            "rollup": None,
            "details": [],
        }

    def start(self, command):
        self.master, side = os.openpty()
        termios.tcsetwinsize(side, (ROWS, COLUMNS))
        self.child = self.spawn(command, side)
        os.close(side)
        self.process = {"pid": self.child.pid, "started": int(time.time() * 1000)}
        self.screen, self.lock = Screen(COLUMNS, ROWS, self.answer), threading.Lock()
        threading.Thread(target=self.follow_output, daemon=True).start()
        return {
            "agent": {"goal": "conform", "agent": "probe"},
            "provider": "small",
            "location": "",
            "session_ref": f"small:{self.child.pid}",
            "process": self.process,
            "folder": os.getcwd(),
        }

    def spawn(self, command, side):
        """Starts the command with this as its controlling terminal."""
        return subprocess.Popen(command, preexec_fn=lambda: os.login_tty(side))

    def follow_output(self):
        stream = pyte.ByteStream(self.screen)
        # Reading fails once the terminal has closed.
        with contextlib.suppress(OSError):
            while output := os.read(self.master, 1 << 16):
                with self.lock:
                    stream.feed(output)

    def answer(self, report):
        """Passes on the terminal's answer to a query."""
        os.write(self.master, report.encode())

    def perform(self, action):
        ((name, order),) = action.items()
        if self.is_gone(name, order if name == "look" else order["binding"]):
            return "gone"
        return getattr(self, name)(order)

    def is_gone(self, _action, binding):
        return binding["process"] != self.process or self.child.poll() is not None

    def look(self, _binding):
        screen = self.capture()
        view = {
            "screen": screen,
            "process": self.process,
            "obstacles": self.obstacles(),
            "channel_open": False,
            "stamp": self.stamp(screen),
            "details": [],
        }
        return {"seen": view}

    def capture(self):
        with self.lock:
            screen, cursor = self.screen, self.screen.cursor
            return {
                "columns": screen.columns,
                "rows": screen.lines,
                "ansi": "\n".join(map(screen.styled, screen.rows())),
                "cursor": {"column": cursor.x, "row": cursor.y, "visible": not cursor.hidden},
                "title": screen.title,
                "alternate": screen.is_alternate,
            }

    def stamp(self, screen):
        return str(hash(json.dumps(screen)))

    def obstacles(self):
        peek = os.WSTOPPED | os.WEXITED | os.WNOHANG | os.WNOWAIT
        applies = {
            "stopped": os.waitid(os.P_PID, self.child.pid, peek) is not None,
            "not_foreground": os.tcgetpgrp(self.master) != self.child.pid,
            "no_bracketed_paste": not self.screen.takes_paste,
        }
        return [name for name in applies if applies[name]]

    def read(self, order):
        with self.lock:
            rows, is_alternate = self.screen.rows(), self.screen.is_alternate
            if order["source"] in ("recent", "recent_unwrapped") and not is_alternate:
                rows = self.screen.history + rows
            joins, whole = order["source"] == "recent_unwrapped", ""
            for row in rows:
                text = self.screen.text(row)
                whole += text if joins and getattr(row, "wraps", False) else text.rstrip() + "\n"
        lines, bound = whole.rstrip().split("\n"), order["lines"]
        text = {"text": "\n".join(lines[-bound:]), "more": len(lines) > bound}
        return {"text": text | {"alternate": is_alternate, "limits": []}}

    def paste(self, order):
        return self.write(order, f"\x1b[200~{order['text']}\x1b[201~")

    def enter(self, order):
        return self.write(order, "\r")

    def write(self, order, text):
        if order["stamp"] != self.stamp(self.capture()):
            return "stale"
        unwritten = text.encode()
        try:
            while unwritten:
                unwritten = unwritten[os.write(self.master, unwritten) :]
        except OSError as error:
            return {"uncertain": str(error)}
        return "done"


def serve(provider):
    for request in map(json.loads, sys.stdin):
        value = getattr(provider, request["method"])(*request["args"])
        print(json.dumps({"ok": value}), flush=True)


if __name__ == "__main__":
    serve(Provider())
