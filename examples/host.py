"""Starts an agent in a private tmux and delivers one message to it, with no daemon."""

import subprocess
import tempfile
import time
from pathlib import Path

from peerage import OPERATOR, Driver, MemoryStore, Peerage, agent
from peerage.types import Binding, Declaration, Outcome, WriteOrder

HERE = Path(__file__).resolve().parent
FACTS = "#{pane_pid} #{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{pane_in_mode}"


class Tmux:
    def __init__(self, socket: str) -> None:
        self.socket = socket
        prose = "see tmux(1)"
        self.declarations: list[Declaration] = [
            {
                "name": "example", "writes": True, "sources": [], "max_lines": 0, "pinned_waits": False,
                "caller_proof": prose, "identifiers": prose, "states": prose, "survives": prose,
                "sequence": prose, "delivery_errors": [], "details": [],
            }
        ]  # fmt: skip

    def run(self, *arguments: str, text: str = "") -> str:
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.socket, *arguments]
        return subprocess.check_output(command, input=text, text=True)

    def look(self, binding: Binding) -> Outcome:
        facts, ansi = self.run("display", "-p", FACTS, ";", "capture-pane", "-pe").split("\n", 1)
        pid, columns, rows, column, row, in_mode = map(int, facts.split())
        cursor = {"column": column, "row": row, "visible": True}
        view = {
            "screen": {
                "columns": columns,
                "rows": rows,
                "ansi": ansi,
                "cursor": cursor,
                "title": "",
            },
            "process": {"pid": pid, "started": 0},
            "obstacles": ["copy_mode"] if in_mode else [],
        }
        return {"seen": {**view, "channel_open": False, "stamp": "", "details": []}}

    def paste(self, order: WriteOrder) -> Outcome:
        self.run("load-buffer", "-", ";", "paste-buffer", "-dpr", text=order["text"])
        return "done"

    def enter(self, order: WriteOrder) -> Outcome:
        self.run("load-buffer", "-", ";", "paste-buffer", "-d", text="\n")
        return "done"


def deliver(tmux: Tmux, pid: int) -> None:
    peerage = Peerage()
    peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api", "docs"]}')
    print([row["agent_id"] for row in peerage.directory(OPERATOR, int(time.time() * 1000))["rows"]])
    binding: Binding = {
        "agent": {"goal": "shop", "agent": "docs"},
        "kind": peerage.add_profile((HERE / "agent.toml").read_bytes()),
        "provider": "example",
        "process": {"pid": pid, "started": 0},
        "location": "",
        "session_ref": "",
        "folder": "",
    }
    driver = Driver(peerage, MemoryStore(), tmux)
    driver.call(OPERATOR, "bind", binding)

    api = agent("shop", "api")
    sent = driver.send(api, "docs", "The endpoint has changed.")
    receipt = driver.settle(api, sent["message_id"], 30_000)
    print(tmux.run("capture-pane", "-p").strip())
    print(f"{receipt['message_id']}: {receipt['state']}")


with tempfile.TemporaryDirectory() as folder:
    server = Tmux(f"{folder}/socket")
    started = server.run("new-session", "-dPF#{pane_pid}", "-x100", "sh", str(HERE / "agent.sh"))
    try:
        deliver(server, int(started))
    finally:
        server.run("kill-server")
