"""provider.py, changed in the ways that its arguments name.

`FAULTS` are wrong, and each has the check that must be the first to fail. `LIBERTIES` are right, and
each has the checks that are then skipped. tests/embedding/test_conform.py tries them all.
"""

import os
import re
import subprocess
import sys
import termios
import threading
import time

from provider import COLUMNS, ROWS, Provider, serve

SGR = r"\x1b\[[\d;]*m"


def around(method, wrapper):
    """A change by which `wrapper(provider, original, *arguments)` stands in for a method."""

    def change(provider):
        original = getattr(provider, method)
        setattr(provider, method, lambda *arguments: wrapper(provider, original, *arguments))

    return change


def result(method, edit):
    return around(method, lambda _, original, *arguments: edit(original(*arguments)))


def both(*changes):
    return lambda provider: [change(provider) for change in changes]


def edited(record, members):
    """Each member is a new value, or a function of the old one."""
    return record | {key: it(record[key]) if callable(it) else it for key, it in members.items()}


def declaration(**members):
    return result("declaration", lambda it: edited(it, members))


def screen(**members):
    return result("capture", lambda it: edited(it, members))


def cursor(**members):
    return screen(cursor=lambda it: edited(it, members))


def ansi(pattern, replacement):
    return screen(ansi=lambda it: re.sub(pattern, replacement, it))


def view(**members):
    return result("look", lambda it: {"seen": edited(it["seen"], members)})


def read_text(**members):
    return result("read", lambda it: {"text": edited(it["text"], members)})


def ordered(method, **members):
    return around(method, lambda _, original, order: original(edited(order, members)))


def reads(source, instead):
    return ordered("read", source=lambda it: instead if it == source else it)


def written(edit):
    return around("write", lambda _, original, order, text: original(order, edit(text)))


def without_attribute(code):
    return ansi(rf"(\x1b\[0(?:;[1237])*?);{code}(?=[;m])", r"\1")


def without_obstacle(name):
    return result("obstacles", lambda names: [it for it in names if it != name])


def unpinned(*actions):
    def is_gone(provider, original, action, binding):
        return original(action, {"process": provider.process} if action in actions else binding)

    return around("is_gone", is_gone)


def remembering(method, choose):
    """`choose` takes the time and value of each call so far, and gives the value to answer with."""
    calls = []

    def wrapper(_, original, *arguments):
        calls.append((time.monotonic(), original(*arguments)))
        return choose(calls)

    return around(method, wrapper)


def cached(seconds):
    def choose(calls):
        calls[:] = calls[-1:] if calls[-1][0] - calls[0][0] > seconds else calls[:1]
        return calls[0][1]

    return remembering("look", choose)


def after_start(act):
    def start(provider, original, command):
        binding = original(command)
        act(provider)
        return binding

    return around("start", start)


def rows_of(choose):
    def capture(provider, original):
        return original() | {
            "ansi": "\n".join(map(provider.screen.styled, choose(provider.screen)))
        }

    return around("capture", capture)


def also_sends(method, text):
    def wrapper(provider, original, *arguments):
        os.write(provider.master, text)
        return original(*arguments)

    return around(method, wrapper)


def key_at(method):
    """Takes each call of a method for a person's key."""
    times = []

    def age(outcome):
        ago = int((time.monotonic() - times[-1]) * 1000) if times else None
        return {"seen": outcome["seen"] | {"last_key_ms_ago": ago}}

    return both(
        result(method, lambda it: times.append(time.monotonic()) or it), result("look", age)
    )


def stale_since_last_look():
    stamps = []

    def write(provider, original, order, text):
        is_latest = order["stamp"] == stamps[-1]
        return (
            original(order | {"stamp": provider.stamp(provider.capture())}, text)
            if is_latest
            else "stale"
        )

    return both(
        result("look", lambda it: stamps.append(it["seen"]["stamp"]) or it), around("write", write)
    )


def stale_after_writing(provider, original, order, text):
    outcome = original(order, text)
    if outcome == "stale":
        os.write(provider.master, text.encode())
    return outcome


def queued_write(provider, _, order, text):
    """Says `done` at once, and writes in pieces later."""

    def trickle(unwritten):
        while unwritten:
            time.sleep(0.005)
            unwritten = unwritten[os.write(provider.master, unwritten[:1000]) :]

    if order["stamp"] != provider.stamp(provider.capture()):
        return "stale"
    threading.Thread(target=trickle, args=[text.encode()], daemon=True).start()
    return "done"


def respelled(sequence):
    """The same style, by other codes in several sequences."""
    parts = re.findall(r"[34]8;5;\d+|[34]8;2;\d+;\d+;\d+|\d+", sequence[0])
    longer = {f"{30 + n}": f"38;5;{n}" for n in range(8)} | {"0": "22;23;27;39"}
    return "".join(f"\x1b[{longer.get(it, it.replace(';', ':'))}m" for it in parts)


def without_controlling_terminal(_, __, command, side):
    return subprocess.Popen(command, stdin=side, stdout=side, start_new_session=True)


SILENT = around("answer", lambda *_: None)
ONE_BEHIND = remembering("look", lambda calls: calls[-2:][0][1])

# fmt: off
FAULTS = {
    "unanswered question": ("declaration", declaration(survives=" ")),
    "other name": ("declaration", declaration(name="large")),
    "no bound": ("declaration", declaration(max_lines=0)),
    "blank screen": ("look", screen(ansi="")),
    "top of the history": ("look", rows_of(lambda it: (it.history + it.rows())[:ROWS])),
    "other process seen": ("look", view(process=lambda it: it | {"started": 1})),
    "own pid bound": ("look", after_start(lambda it: it.process.update(pid=os.getpid()))),
    "always an obstacle": ("look", view(obstacles=["copy_mode"])),
    "ends at a look": ("look", around("look", lambda *_: sys.exit())),
    "80 by 24": ("size", screen(columns=80, rows=24)),
    "a row short": ("size", screen(rows=ROWS - 1)),
    "terminal of another size": ("size", after_start(lambda it: termios.tcsetwinsize(it.master, (ROWS, COLUMNS - 2)))),
    "history in the screen": ("text", rows_of(lambda it: it.history + it.rows())),
    "top trimmed": ("text", ansi(r"^\n+", "")),
    "blank rows dropped": ("text", ansi(r"\n\n+", "\n")),
    "last row dropped": ("text", ansi(r"\n.*\Z", "")),
    "last column dropped": ("text", ansi(rf"(?m)^(.{{{COLUMNS - 1}}}).$", r"\1")),
    "indent trimmed": ("text", ansi(r"(?m)^ +", "")),
    "blanks as cursor moves": ("text", ansi(r"  +", lambda it: f"\x1b[{len(it[0])}C")),
    "wrapped rows joined": ("text", ansi(rf"(?m)^(.{{{COLUMNS}}})\n", r"\1")),
    "only ASCII": ("text", ansi(r"[^\0-\x7f]", "?")),
    "wide padded": ("wide", ansi(r"[\u3000-\ud7ff]", r"\g<0> ")),
    "wide doubled": ("wide", ansi(r"[\u3000-\ud7ff]", r"\g<0>\g<0>")),
    "mark in a cell": ("wide", ansi("\u0301", " \u0301")),
    "emoji cut in two": ("wide", ansi("🙂", "\ufffd")),
    "no styles": ("attributes", ansi(SGR, "")),
    "no bold": ("attributes", without_attribute(1)),
    "no dim": ("attributes", without_attribute(2)),
    "no italic": ("attributes", without_attribute(3)),
    "no reverse": ("attributes", without_attribute(7)),
    "style runs into the next row": ("attributes", ansi(r"\x1b\[0m\n", "\n")),
    "styles never end": ("attributes", ansi(r"\x1b\[0;", "\x1b[")),
    "drawn cursor trimmed": ("attributes", ansi(r"\x1b\[0;7m \x1b\[0m\n", "\n")),
    "no colours": ("colours", ansi(r";(38;5;\d+|38;2;[\d;]+|[39][0-7])m", "m")),
    "bright as normal": ("colours", ansi(r";9([0-7])m", r";3\1m")),
    "bold as bright": ("colours", ansi(r";1;3([0-7])m", r";1;9\1m")),
    "palette as RGB": ("colours", ansi("38;5;246", "38;2;148;148;148")),
    "RGB as palette": ("colours", ansi(r"38;2;[\d;]+", "38;5;246")),
    "RGB backwards": ("colours", ansi(r"38;2;(\d+);(\d+);(\d+)", r"38;2;\3;\2;\1")),
    "background as foreground": ("colours", ansi(";48;", ";38;")),
    "default as white": ("colours", ansi(r"\x1b\[0m", "\x1b[0;37m")),
    "cursor from 1": ("cursor", cursor(column=lambda it: it + 1, row=lambda it: it + 1)),
    "cursor at 0,0": ("cursor", cursor(column=0, row=0)),
    "cursor transposed": ("cursor", screen(cursor=lambda it: it | {"row": it["column"], "column": it["row"]})),
    "cursor from the history's top": ("cursor", around("capture", lambda it, original: edited(
        original(), {"cursor": lambda at: at | {"row": at["row"] + len(it.screen.history)}}))),
    "cursor always visible": ("cursor", cursor(visible=True)),
    "cursor never visible": ("cursor", cursor(visible=False)),
    "no title": ("title", screen(title="")),
    "title cut at a semicolon": ("title", screen(title=lambda it: it.split(";")[0])),
    "first title kept": ("title", remembering("capture", lambda calls: calls[-1][1] | {
        "title": next((it["title"] for _, it in calls if it["title"]), "")})),
    "never alternate": ("alternate", screen(alternate=False)),
    "always alternate": ("alternate", screen(alternate=True)),
    "main screen behind the alternate": ("alternate", rows_of(lambda it: [(it.main or it.buffer)[row] for row in range(ROWS)])),
    "cached for 300 ms": ("fresh", cached(0.3)),
    "one look behind": ("fresh", ONE_BEHIND),
    "silent and one look behind": ("fresh", both(SILENT, ONE_BEHIND)),
    "silent and no dim": ("attributes", both(SILENT, without_attribute(2))),
    "bound ignored": ("sources", ordered("read", lines=500)),
    "a line too many": ("sources", ordered("read", lines=lambda it: it + 1)),
    "less than the declared bound": ("sources", ordered("read", lines=lambda it: min(it, ROWS + 90))),
    "never more": ("sources", read_text(more=False)),
    "always more": ("sources", read_text(more=True)),
    "no history": ("sources", reads("recent", "visible")),
    "history in visible": ("sources", reads("visible", "recent")),
    "history in detection": ("sources", reads("detection", "recent")),
    "not unwrapped": ("sources", reads("recent_unwrapped", "recent")),
    "always unwrapped": ("sources", reads("recent", "recent_unwrapped")),
    "blank lines dropped": ("sources", read_text(text=lambda it: it.replace("\n\n", "\n"))),
    "read never alternate": ("no-history", read_text(alternate=False)),
    "read always alternate": ("no-history", read_text(alternate=True)),
    "look asks for a redraw": ("quiet", also_sends("look", b"\x0c")),
    "read scrolls": ("quiet", also_sends("read", b"\x1b[5~")),
    "unpinned": ("pinned", unpinned("look", "read", "paste", "enter")),
    "read unpinned": ("pinned", unpinned("read")),
    "paste unpinned": ("pinned", unpinned("paste")),
    "Enter unpinned": ("pinned", unpinned("enter")),
    "gone undeclared": ("pinned", declaration(delivery_errors=["stale"])),
    "unbracketed": ("paste", written(lambda it: re.sub(r"\x1b\[20[01]~", "", it))),
    "line feeds as returns": ("paste", written(lambda it: it.replace("\n", "\r"))),
    "a paste for each line": ("paste", written(lambda it: it.replace("\n", "\n\x1b[201~\x1b[200~"))),
    "paste trimmed": ("paste", ordered("paste", text=str.strip)),
    "paste cut at 4 KiB": ("paste", written(lambda it: it[:4096])),
    "paste with Enter": ("paste", written(lambda it: it.replace("[201~", "[201~\r"))),
    "paste lost": ("paste", around("paste", lambda *_: "done")),
    "failed after writing": ("paste", result("paste", lambda _: {"failed": "no answer"})),
    "always stale": ("paste", around("write", lambda *_: "stale")),
    "Enter as a line feed": ("enter", written(lambda it: it.replace("\r", "\n"))),
    "Enter twice": ("enter", written(lambda it: it.replace("\r", "\r\r"))),
    "never stale": ("stale", result("stamp", lambda _: "")),
    "stale only after another look": ("stale", stale_since_last_look()),
    "stale after writing": ("stale", around("write", stale_after_writing)),
    "write as a key": ("keys", key_at("write")),
    "answer as a key": ("keys", key_at("answer")),
    "paste mode unseen": ("paste-mode", without_obstacle("no_bracketed_paste")),
    "paste mode stays off": ("paste-mode", remembering("obstacles", lambda calls: calls[-1][1] + [
        "no_bracketed_paste" for _, names in calls[1:] if "no_bracketed_paste" in names][:1])),
    "foreground unseen": ("foreground", without_obstacle("not_foreground")),
    "no controlling terminal": ("foreground", both(
        around("spawn", without_controlling_terminal), without_obstacle("not_foreground"))),
    "stop unseen": ("stopped", without_obstacle("stopped")),
    "never gone": ("gone", around("is_gone", lambda it, _, __, binding: binding["process"] != it.process)),
}

LIBERTIES = {
    "other spellings": ([], both(ansi(SGR, respelled), ansi("\n", "\x1b[K\r\n"))),
    "blank rows left out": ([], ansi(r"\n+\Z", "")),
    "silent": ([], SILENT),
    "queued writes": ([], around("write", queued_write)),
    "slow answers": ([], around("answer", lambda _, original, report: threading.Timer(0.02, original, [report]).start())),
    "a small bound": ([], declaration(max_lines=3)),
    "cannot tell": (["cursor"], both(screen(cursor=None, alternate=None), read_text(alternate=False))),
    "no stamps": (["stale"], both(result("stamp", lambda _: ""), declaration(delivery_errors=["gone"]))),
    "only looks": (["sources", "no-history", "paste", "enter", "stale", "paste-mode"],
                   declaration(sources=[], writes=False, delivery_errors=[])),
}
# fmt: on

if __name__ == "__main__":
    changed = Provider()
    for name in sys.argv[1:]:
        (FAULTS | LIBERTIES)[name][1](changed)
    serve(changed)
