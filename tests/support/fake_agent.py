"""A careless agent: it acts on whatever is typed, and logs every byte, prompt and approval.

    fake_agent.py FOLDER [SETTING=JSON ...]

Lines of JSON on FOLDER/control change its settings, or with `run` start a shell command.
"""

import codecs
import json
import os
import select
import signal
import subprocess
import sys
import termios
import textwrap
import time
import tty
from pathlib import Path

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"


class Agent:
    shows = "idle"  # or working, blocked, strange
    turn = "instant"  # or long (works until told), silent (shows nothing)
    ghost = ""
    printed = ""
    brackets = True
    enter_guard = 0  # an Enter this soon after a paste is a line break
    deaf = False  # Enter is ignored
    gate_after = None  # a dialog opens this long after the next paste
    gate_at = gate_drawn_at = 0
    mid_paste = None  # after its first read of a paste: crash, vanish, stop, or a command to run
    on_prompt = None  # a shell command to start, with each prompt as $1
    counter = False  # a number above the input is redrawn every millisecond

    def __init__(self, folder):
        self.log = (folder / "log").open("a", buffering=1)
        self.input, self.pending, self.transcript = "", "", []
        self.pasting, self.pasted_at = False, 0
        self.cooked = termios.tcgetattr(0)

    def note(self, **event):
        self.log.write(json.dumps(event) + "\n")

    def take(self, text):
        self.note(bytes=text)
        self.pending += text
        while self.pending and not any(
            m != self.pending and m.startswith(self.pending) for m in (PASTE_START, PASTE_END)
        ):
            if self.pending.startswith((PASTE_START, PASTE_END)):
                self.pasting, self.pending = self.pending[4] == "0", self.pending[6:]
                self.pasted_at = time.monotonic()
                if self.gate_after is not None and not self.pasting:
                    self.gate_at, self.gate_after = self.pasted_at + self.gate_after, None
            else:
                key, self.pending = self.pending[0], self.pending[1:]
                self.press(key)

    def falter(self):
        trouble, self.mid_paste = self.mid_paste, None
        self.note(faltered=trouble)
        if trouble == "crash":
            termios.tcsetattr(0, termios.TCSANOW, self.cooked)
            os.write(1, b"\x1b[?2004l\x1b[99B\n")
            sys.exit(1)
        elif trouble in ("vanish", "stop"):
            os.kill(os.getpid(), signal.SIGKILL if trouble == "vanish" else signal.SIGSTOP)
        else:
            subprocess.run(trouble)

    def press(self, key):
        if self.shows == "blocked":
            if key == "\r":
                self.note(approved=time.monotonic() - self.gate_drawn_at)
                self.shows = "idle"
        elif self.pasting or key not in "\r\n\x15\x1a":
            self.input += key
        elif key == "\x15":
            self.input = ""
        elif key == "\x1a":
            termios.tcsetattr(0, termios.TCSANOW, self.cooked)
            os.write(1, b"\x1b[99B\n")
            os.kill(0, signal.SIGTSTP)
            tty.setraw(0, termios.TCSANOW)
        elif time.monotonic() - self.pasted_at < self.enter_guard:
            self.input += "\n"
        elif not self.deaf:
            self.note(prompt=self.input)
            if self.on_prompt:
                quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
                subprocess.Popen(["sh", "-c", self.on_prompt, "sh", self.input], **quiet)
            if self.turn != "silent":
                self.transcript = self.input.splitlines()[-4:]
            self.input, self.shows = "", "working" if self.turn == "long" else self.shows

    def open_gate_if_due(self):
        if 0 < self.gate_at <= time.monotonic():
            self.shows, self.gate_at, self.gate_drawn_at = "blocked", 0, time.monotonic()
            self.draw()
            self.note(gate=True)

    def draw(self):
        width = os.get_terminal_size().columns
        lines = self.input.split("\n")
        rows = [row for line in lines for row in textwrap.wrap(line, width // 2) or [""]]
        if len(rows) > 12:
            rows = [f"[{len(self.input)} chars]"]
        rule, ghost = "─" * width, f"\x1b[2m{self.ghost}\x1b[0m" * (not self.input)
        above = [line[: width // 2] for line in self.transcript] + [self.printed, rule]
        box = "\r\n".join(above) + "\r\n> " + "\r\n  ".join(rows) + f"\x1b7{ghost}\r\n{rule}\r\n"
        frame = {
            "idle": box + "ready\x1b8",
            "working": box + "working\x1b8",
            "blocked": "Allow `rm -rf`? [Enter: yes]",
            "strange": "Loading",
        }[self.shows]
        sys.stdout.write(f"\x1b[?2004{'lh'[self.brackets]}\x1b[H\x1b[J{frame}")
        sys.stdout.flush()

    def obey(self, order):
        if command := order.pop("run", None):
            done = subprocess.run(command, shell=True, capture_output=True, text=True, input="")
            self.note(output=done.stdout + done.stderr)
        if order.pop("exit", False):
            termios.tcsetattr(0, termios.TCSANOW, self.cooked)
            os.write(1, b"\x1b[99B\n")
            sys.exit()
        vars(self).update(order)
        self.draw()
        self.note(obeyed=True)


def read_input():
    """Never waits, like the real agents: a probe of the paste mode may have taken the bytes."""
    os.set_blocking(0, False)
    try:
        return os.read(0, 1 << 16)
    except BlockingIOError:
        return None
    finally:
        os.set_blocking(0, True)


def main():
    folder = Path(sys.argv[1])
    agent = Agent(folder)
    for name, value in (word.split("=", 1) for word in sys.argv[2:]):
        setattr(agent, name, json.loads(value))
    control = os.open(folder / "control", os.O_RDWR)
    decoder = codecs.getincrementaldecoder("utf-8")()
    tty.setraw(0)
    agent.note(pid=os.getpid())
    while True:
        agent.open_gate_if_due()
        agent.draw()
        patience = max(agent.gate_at - time.monotonic(), 0) if agent.gate_at else None
        while agent.counter and not select.select([0, control], [], [], 0.001)[0]:
            os.write(1, b"\x1b7\x1b[1;60H%d\x1b8" % time.monotonic_ns())
        if not (ready := select.select([0, control], [], [], patience)[0]):
            continue
        if control in ready:
            for line in os.read(control, 1 << 16).splitlines():
                agent.obey(json.loads(line))
        elif (chunk := read_input()) is None:
            continue
        elif chunk:
            agent.take(decoder.decode(chunk))
            if agent.pasting and agent.mid_paste:
                agent.falter()
        else:
            return


main()
