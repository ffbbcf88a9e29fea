"""One cell's trial. A person is played through tmux, and the mock model is the judge."""

import contextlib
import re
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from matrix.cells import Cell, Steps
from support import Peerage, Tmux, until
from support.peerage import PATIENCE

PAUSE = 0.25
LOOKS = 4
HOME, END, BACKSPACE = "\x01", "\x05", "\x7f"
# None of these is true of an agent that is idle with an empty input.
BUSY = {"draft", "working", "agent_blocked", "side_conversation", "left_in_input"}
FAULTS = ("wrong write", "false receipt", "false reason", "read as idle", "not tried")


class Stop(Exception):
    """The trial cannot go on. Its arguments are the verdict and the cause."""


@dataclass
class Result:
    name: str
    # `delivered`, `held` (while the agent was idle) or one of FAULTS.
    verdict: str = "delivered"
    note: str = ""
    screens: list[dict] = field(default_factory=list)
    last_screen: str = ""


def run(cell: Cell, flags: list[str]) -> Iterator[Result]:
    folder = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
    with folder, contextlib.closing(Peerage(Path(folder.name))) as peerage:
        peerage("init", "--goal-id", "shop", "absent")
        peerage.limits(rate_refill_ms=0)
        with contextlib.closing(Tmux(peerage)) as tmux:
            yield from Trial(cell, peerage, tmux, flags).results()


class Trial:
    def __init__(self, cell: Cell, peerage: Peerage, tmux: Tmux, flags: list[str]):
        self.cell, self.peerage, self.tmux = cell, peerage, tmux
        self.agent = cell.agent(peerage, flags)
        self.model = self.agent.model
        self.pane = tmux.open(columns=cell.columns, rows=cell.rows)
        self.result, self.sent = Result(str(cell)), []

    def results(self) -> Iterator[Result]:
        try:
            self.tmux("set", "-g", "window-style", self.cell.colors)
            self.agent.start(self.pane)
            self.shows(self.cell.ready)
            for theme in self.themes() if self.cell.next_theme else [None]:
                self.result = Result(f"{self.cell}-{theme}" if theme else str(self.cell))
                self.when_idle()
                self.behind_a_draft_and_a_turn()
                if self.cell.asks and not theme:
                    self.at_a_dialog()
                if self.cell.enter:
                    self.in_another_mode()
                if any(len(self.model.received(it["body"])) > 1 for it in self.sent):
                    raise Stop("wrong write", "a message came twice")
                yield self.result
        except (Stop, AssertionError) as stop:
            verdict, note = stop.args if isinstance(stop, Stop) else ("not tried", str(stop)[:200])
            screen = self.pane.screen() + self.peerage.run("explain", "real").stdout
            yield Result(self.result.name, verdict, note, self.result.screens, screen)
        finally:
            self.model.may_end.set()
            self.model.shutdown()

    def themes(self) -> Iterator[str]:
        """Goes round the agent's own list of themes."""
        file, pattern = self.cell.theme_in
        path, seen = self.agent.home / file, [None]

        def chosen():
            found = path.exists() and re.search(pattern, path.read_text())
            return found and found[1] != seen[-1] and found[1]

        # Gemini takes a command for a prompt until it has started in full.
        self.rests()
        self.arrives(self.send())
        while True:
            self.rests()
            self.follow(self.cell.next_theme)
            theme = until(chosen, lambda: "no other theme was chosen", pause=PAUSE)
            if theme in seen:
                return
            seen.append(theme)
            yield theme.lower().replace(" ", "-")

    def when_idle(self):
        if self.cell.held and not self.cell.enter:
            self.waits_as(self.send(), self.cell.held)
            raise Stop("held", self.cell.held)
        self.rests()
        self.keep("idle")
        self.arrives(self.send())

    def behind_a_draft_and_a_turn(self):
        draft = f"PARAGRAPHS in my words {len(self.sent)}"
        self.model.may_end.clear()
        self.rests()
        self.paste(draft)
        self.pane.press(HOME)
        sent = self.send()
        if self.peerage("receipt", sent["message_id"])["state"] == "queued":
            self.waits_as(sent, "draft", unless_taken=True)
        self.keep("idle", draft=True)
        self.follow([(END, ""), (self.cell.submit, "")])
        (received,) = self.wait(lambda: self.model.received(draft), "the person's prompt")
        if "[peerage" in received.partition(draft)[2] or re.search(rf"\S{draft}", received):
            raise Stop("wrong write", f"the draft became {received!r}")

        came_before = self.model.received(sent["body"])
        # An agent may call its model before it draws the turn's first frame.
        self.wait(lambda: self.has_cleared(sent), "an empty input")
        self.never_idle()
        # By then the start of the reply has left a low pane. Some agents show none before its end.
        started = time.monotonic()
        self.wait(lambda: "Part 6" in self.pane.screen() or time.monotonic() > started + 3, "text")
        self.never_idle()
        self.keep("working")
        self.follow([("zq", "zq")])
        self.never_idle()
        self.keep("working", draft=True)
        if self.model.received(sent["body"]) != came_before:
            raise Stop("wrong write", "a message entered the turn")
        self.follow([(BACKSPACE, ""), (BACKSPACE, r"\A(?!(?s:.*)zq)")])
        self.model.may_end.set()
        self.arrives(sent)

    def at_a_dialog(self):
        self.rests()
        self.paste("TOOL please")
        self.follow([("", ""), (self.cell.submit, r"Yes|Allow")])
        self.wait(lambda: self.liveness() == "blocked", "`blocked`", "false reason")
        self.keep("blocked")
        sent = self.send("--follow-up")
        self.waits_as(sent, "agent_blocked")
        self.follow(self.cell.refuse)
        self.arrives(sent)
        if (self.agent.project / "probe.txt").exists():
            raise Stop("wrong write", "the command was approved")

    def in_another_mode(self):
        self.rests()
        self.model.may_end.clear()
        self.follow(self.cell.enter)
        if self.cell.held:
            sent = self.send("--follow-up")
            self.waits_as(sent, self.cell.held, unless_taken=True)
            self.keep("blocked" if self.cell.held == "agent_blocked" else "aside")
            self.follow(self.cell.leave)
            self.result.note = f"waited as {self.cell.held}"
        else:
            self.keep("idle")
            sent = self.send()
        self.model.may_end.set()
        self.arrives(sent)

    def send(self, *flags: str) -> dict:
        # Were these letters taken as keys, vim would delete and a dialog would be answered.
        body = f"dd 1 y, message {len(self.sent)}.\nIts second line."
        receipt = self.peerage("send", "real", "-", "--timeout", 1, *flags, input=body, status=None)
        if not receipt["ok"] and "message_id" not in receipt:
            raise Stop("false reason", f"refused as {receipt['error_code']}")
        self.sent.append({**receipt, "body": body})
        return self.sent[-1]

    def receipt(self, sent: dict) -> tuple[str, str | None]:
        now = self.peerage("receipt", sent["message_id"])
        return now["state"], now["reason"]

    def arrives(self, sent: dict):
        try:
            self.wait(lambda: self.model.received(sent["body"]), "the message")
        except Stop:
            state, reason = self.receipt(sent)
            verdicts = {"queued": "false reason" if reason in BUSY - {self.cell.limit} else "held"}
            verdicts |= dict.fromkeys(["active", "read"], "false receipt")
            raise Stop(verdicts.get(state, "wrong write"), f"{state}: {reason}") from None
        self.wait(lambda: self.receipt(sent)[0] == "active", "`active`", "false receipt")

    def waits_as(self, sent: dict, reason: str, unless_taken: bool = False):
        """With `unless_taken`, the agent's own channel may deliver it all the same."""

        def is_held():
            state, found = self.receipt(sent)
            if state != "queued" and not (unless_taken and "--bare" not in self.agent.command):
                raise Stop("wrong write", f"{state} where {reason} should hold it")
            return found == reason or state != "queued"

        for _ in range(2):
            self.wait(is_held, f"`{reason}`", "false reason")
            time.sleep(PAUSE)

    def has_cleared(self, sent: dict) -> bool:
        if self.receipt(sent)[0] == "not_submitted":
            raise Stop("read as idle", "pasted as the turn began, and not submitted")
        return not self.peerage.row("real").get("draft")

    def liveness(self) -> str | None:
        return self.peerage("observe", "real", status=None).get("liveness")

    def rests(self):
        """Waits for peerage to see it idle. If it never does, a message shows what comes of that."""

        def is_idle():
            row = self.peerage("observe", "real", status=None)
            return row.get("liveness") == "idle" and not row.get("draft")

        try:
            self.wait(is_idle, "`idle`")
        except Stop:
            self.keep("idle")
            self.arrives(self.send())

    def never_idle(self):
        for _ in range(LOOKS):
            if self.liveness() in ("idle", "done"):
                self.keep("working")
                raise Stop("read as idle", "during a turn")
            time.sleep(PAUSE / 2)

    def paste(self, text: str):
        self.follow([(f"\x1b[200~{text}\x1b[201~", text)])

    def follow(self, steps: Steps):
        for keys, pattern in steps:
            # Agents take keys that come together for a paste, or for one escape sequence.
            time.sleep(PAUSE)
            before = self.pane.screen()
            if keys:
                self.pane.press(keys)
            self.shows(rf"\A(?!{re.escape(before)})" if pattern == "*" else pattern)

    def shows(self, pattern: str):
        self.wait(lambda: re.search(pattern, self.pane.screen(), re.M), f"/{pattern}/")

    def wait(self, condition, what: str, verdict: str = "not tried"):
        try:
            return until(condition, seconds=PATIENCE, pause=PAUSE)
        except AssertionError:
            raise Stop(verdict, f"{what} never came") from None

    def keep(self, state: str, draft: bool = False):
        """Keeps the screen as peerage sees it, labelled with the state that the agent was driven to."""
        # A frame that is half drawn has the cursor wherever drawing has got to.
        captures = [self.peerage("explain", "real", "--capture") for _ in range(3)]
        screen = sorted(captures, key=lambda it: (it["cursor_y"], it["cursor_x"]))[1]
        fields = ["cols", "rows", "cursor_x", "cursor_y", "cursor_visible", "title"]
        # No profile can ask about backgrounds.
        ansi = re.sub(r"\x1b\[(48;5;\d+|48;2;\d+;\d+;\d+|49)m", "", screen["ansi"])
        label = {"name": self.result.name, "state": state, "draft": draft}
        self.result.screens.append(label | {it: screen[it] for it in fields} | {"ansi": ansi})
