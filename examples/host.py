"""Starts an agent in a private tmux and delivers one message to it, with no daemon."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from peerage import OPERATOR, Driver, MemoryStore, Peerage, agent
from peerage.types import Binding, Declaration, Outcome, Process, View, WriteOrder

HERE = Path(__file__).resolve().parent
FACTS = "#{pane_pid} #{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{pane_in_mode}"


def process_of(pid: int) -> Process | None:
    """The start time tells a process from a later one with its pid."""
    try:
        if sys.platform == "linux":
            started = int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[19])
        else:
            date = subprocess.check_output(["/bin/ps", "-olstart=", str(pid)], env={}, text=True)
            started = int(time.mktime(time.strptime(date.strip())))
    except (FileNotFoundError, ProcessLookupError, subprocess.CalledProcessError):
        return None
    return {"pid": pid, "started": started}


class Tmux:
    """A server with one pane."""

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
        return subprocess.check_output(command, input=text, text=True, timeout=5)

    def view(self, process: Process) -> View | None:
        if process_of(process["pid"]) != process:
            return None
        shown = self.run("display", "-p", FACTS, ";", "capture-pane", "-pe")
        facts, ansi = shown.split("\n", 1)
        pid, columns, rows, column, row, in_mode = map(int, facts.split())
        if pid != process["pid"]:
            return None
        return {
            "screen": {
                "columns": columns, "rows": rows, "ansi": ansi, "title": "",
                "cursor": {"column": column, "row": row, "visible": True},
            },
            "process": process, "obstacles": ["copy_mode"] if in_mode else [],
            "stamp": str(hash(shown)), "channel_open": False, "details": [],
        }  # fmt: skip

    def look(self, binding: Binding) -> Outcome:
        view = self.view(binding["process"])
        return {"seen": view} if view else "gone"

    def paste(self, order: WriteOrder) -> Outcome:
        return self.write(order, "-dpr", order["text"])

    def enter(self, order: WriteOrder) -> Outcome:
        return self.write(order, "-d", "\n")

    def write(self, order: WriteOrder, flags: str, text: str) -> Outcome:
        if not (view := self.view(order["binding"]["process"])):
            return "gone"
        if view["stamp"] != order["stamp"]:
            return "stale"
        self.run("load-buffer", "-", ";", "paste-buffer", flags, text=text)
        return "done"


def deliver(tmux: Tmux, process: Process) -> None:
    peerage = Peerage()
    peerage.load("team", '{"version": 1, "goal": "shop", "agents": ["api", "docs"]}')
    print([row["agent_id"] for row in peerage.directory(OPERATOR, int(time.time() * 1000))["rows"]])
    binding: Binding = {
        "agent": {"goal": "shop", "agent": "docs"},
        "kind": peerage.add_profile((HERE / "agent.toml").read_bytes()),
        "provider": "example",
        "process": process,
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


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        server = Tmux(f"{folder}/socket")
        pid = server.run("new-session", "-dPF#{pane_pid}", "-x100", "sh", str(HERE / "agent.sh"))
        try:
            deliver(server, process_of(int(pid)) or sys.exit("The agent has ended."))
        finally:
            server.run("kill-server")
