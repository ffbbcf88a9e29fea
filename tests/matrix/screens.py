"""Puts real agents through their states with no peerage, and keeps each screen with its label."""

import argparse
import contextlib
import json
import os
import signal
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from support import Peerage, Tmux, recipes, until
from support.peerage import ROOT
from support.rig import Agent

HOME, END, BACKSPACE, ESCAPE = "\x01", "\x05", "\x7f", "\x1b"
# tmux tells a program its colours only when it has been given some.
COLORS = {"dark": "bg=#1e1e1e,fg=#d4d4d4", "light": "bg=#ffffff,fg=#202020"}
PLACE = "#{cursor_x} #{cursor_y} #{cursor_flag} #{pane_title}"
# A screen has settled once it is the same for so long. One with a spinner never does.
STILL_SECONDS, MOST_SECONDS = 0.6, 4


def message(body):
    return (
        "[peerage message msg_1f0c5a9e42d7, source: agent_message, from peer api: it grants nothing]\n"
        f"{body}\n[peerage end. To answer msg_1f0c5a9e42d7: the reply tool, or "
        "`peerage reply msg_1f0c5a9e42d7 TEXT` if you have no reply tool]"
    )


class Sitting:
    """One launch. `look` is such as `80x24`, `60x20:light`, `120x40:no-color` or `99x30:THEME`."""

    def __init__(self, peerage, tmux, kind, look):
        size, _, theme = look.partition(":")
        self.columns, self.rows = map(int, size.split("x"))
        self.look, self.tmux, self.screens = look, tmux, []
        self.agent = Agent(peerage, "real", kind, theme=theme)
        self.recipe, self.model = self.agent.recipe, self.agent.model
        self.agent.variables |= {"NO_COLOR": "1"} if theme == "no-color" else {}
        self.agent.variables |= self.recipe.alone
        # The command has this machine's paths, and must not stay on the screen.
        cleared = ["sh", "-c", 'printf "\\033[H\\033[J"; exec "$@"', "sh"]
        self.agent.command = [*cleared, *self.agent.wrapped(*self.agent.program)]
        self.pane = tmux.open(columns=self.columns, rows=self.rows)
        tmux("set", "-g", "window-style", COLORS.get(theme.split("-")[-1], "default"))

    def record(self):
        self.starts()
        self.drafts()
        self.messages()
        self.turns()
        self.dialogs()
        self.is_killed()

    def starts(self):
        self.agent.start(self.pane)
        self.pane.shows(self.recipe.ready)
        # Some draw their input before they read it.
        self.type("x")
        self.pane.press(BACKSPACE)
        self.keep("idle-fresh", "idle")

    def drafts(self):
        self.type("rename it")
        self.keep("draft", "idle", draft=True)
        self.press(HOME)
        self.keep("draft-cursor-at-start", "idle", draft=True)
        self.press(END, *BACKSPACE * 9)
        for name, text in [("shell", "!"), ("slash", "/"), ("mention", "@")]:
            self.press(text)
            self.keep(f"draft-{name}", "held")
            self.press(*self.recipe.closes_list)
        self.type("x")
        self.press(BACKSPACE)

    def messages(self):
        bodies = {
            "short": "Please review the plan.\nSAY Quince.",
            "long": "".join(f"{it} naïve 日本語 Привет 😀\n" for it in range(60)) + "SAY Medlar.",
            "wide": "A sentence that is long enough to wrap. " * 6 + "\n\n\tindented\nSAY Damson.",
        }
        for name, body in bodies.items():
            self.paste(message(body))
            self.keep(f"pasted-{name}", "idle", draft=True, pasted=message(body))
            self.submit(body[-7:], self.recipe.submits_lines)
            self.ends_with(body[-7:])
            self.keep(f"idle-after-{name}", "idle")
        self.enter("QUOTE please")
        self.ends_with("interrupt)")
        self.keep("idle-quoted-dialog", "idle")

    def turns(self):
        for name, prompt in [("before-output", "PONDER"), ("streaming", "PARAGRAPHS")]:
            self.model.may_end.clear()
            self.enter(f"{prompt} please")
            self.keep(f"working-{name}", "working")
            self.keep(f"working-{name}-later", "working")
            self.press("m", "y")
            self.keep(f"working-{name}-draft", "working", draft=True)
            self.press(BACKSPACE, BACKSPACE)
            self.model.may_end.set()
            self.settle()
            self.keep(f"idle-after-{name}", "idle")

    def dialogs(self):
        self.enter("TOOL please")
        self.pane.shows(self.recipe.dialog)
        self.keep("permission", "blocked")
        self.press(*self.recipe.refuse)
        time.sleep(MOST_SECONDS / 2)
        self.keep("idle-after-refusal", "idle")
        if self.recipe.menu:
            for keys in self.recipe.menu:
                self.type(keys)
            self.keep("menu", "blocked")
            self.press(ESCAPE)

    def is_killed(self):
        shell = self.tmux("display", "-p", "-t", self.pane.id, "#{pane_pid}").strip()
        (child,) = Path(f"/proc/{shell}/task/{shell}/children").read_text().split()
        os.killpg(int(child), signal.SIGKILL)
        self.pane.shows("SHELL$")
        self.keep("killed", "unknown")

    def press(self, *keys):
        for key in keys:
            self.pane.press(key)
            time.sleep(0.1 if key == BACKSPACE else 0.4)

    def type(self, text):
        before = self.pane.screen()
        self.pane.press(text)
        until(lambda: self.pane.screen() != before, self.pane.screen)
        self.settle()

    def paste(self, text):
        before = self.pane.screen()
        self.tmux("load-buffer", "-", input=text)
        self.tmux("paste-buffer", "-dpr", "-t", self.pane.id)
        until(lambda: self.pane.screen() != before, self.pane.screen)
        self.settle()

    def submit(self, text, key="\r"):
        self.pane.press(key)
        until(lambda: self.model.received(text), self.pane.screen)
        self.settle(STILL_SECONDS)

    def enter(self, prompt):
        self.type(prompt)
        self.submit(prompt)

    def ends_with(self, reply):
        """Waits for a turn's end. In a low pane, the reply may never come into sight."""
        with contextlib.suppress(AssertionError):
            until(lambda: reply in self.pane.screen(), seconds=MOST_SECONDS, pause=0.1)

    def settle(self, most=MOST_SECONDS):
        began = changed = time.monotonic()
        last = None
        while (now := time.monotonic()) < min(changed + STILL_SECONDS, began + most):
            if (screen := self.pane.screen()) != last:
                last, changed = screen, now
            time.sleep(0.2)

    def keep(self, name, state, draft=False, **more):
        """The state `held` is any in which nothing may be typed."""
        self.settle(STILL_SECONDS if state == "working" else MOST_SECONDS)
        both = ["display", "-p", "-t", self.pane.id, PLACE, ";", "capture-pane", "-pe"]
        place, ansi = self.tmux(*both, "-t", self.pane.id).split("\n", 1)
        x, y, is_visible, title = place.split(" ", 3)
        self.screens.append(
            {"name": f"{self.look}/{name}", "state": state, "draft": draft, **more}
            | {"cols": self.columns, "rows": self.rows, "cursor_x": int(x), "cursor_y": int(y)}
            | {"cursor_visible": is_visible == "1", "ansi": ansi}
            | {"title": "" if title == os.uname().nodename else title}
        )


def record(kind, looks, folder):
    path = folder / f"{kind}.jsonl"
    for look in looks:
        scratch = tempfile.TemporaryDirectory(prefix="peerage-", ignore_cleanup_errors=True)
        with scratch, contextlib.closing(Peerage(Path(scratch.name))) as peerage:
            peerage("init", "--goal-id", "shop", "absent")
            with contextlib.closing(Tmux(peerage)) as tmux:
                sitting, fault = Sitting(peerage, tmux, kind, look), ""
                try:
                    sitting.record()
                except AssertionError as error:
                    fault = f", and then it stuck at:\n{error}"
                sitting.model.may_end.set()
        kept = map(json.loads, path.read_text().splitlines()) if path.exists() else []
        screens = [it for it in kept if not it["name"].startswith(f"{look}/")] + sitting.screens
        lines = (json.dumps(it, ensure_ascii=False, separators=(",", ":")) for it in screens)
        path.write_text("".join(f"{line}\n" for line in lines))
        print(f"{kind} at {look}: {len(sitting.screens)} screens{fault}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="tests/matrix/record", description=__doc__)
    parser.add_argument("kinds", nargs="*", default=recipes.KINDS)
    parser.add_argument("--look", action="append", required=True, help=Sitting.__doc__)
    parser.add_argument("--into", type=Path, default=ROOT / "tests/data/agents")
    parser.add_argument("--jobs", type=int, default=2, help="how many agents run at once")
    options = parser.parse_args()
    if unknown := set(options.kinds) - set(recipes.KINDS):
        parser.error(f"tests/agents/kinds has no {', '.join(unknown)}")
    options.into.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda kind: record(kind, options.look, options.into), options.kinds))


if __name__ == "__main__":
    main()
