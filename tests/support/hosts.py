"""Real Zellij and kitty, each with sockets and settings of its own."""

import contextlib
import json
import os
import signal
import subprocess

from support.peerage import PATIENCE, TOOLS, until

ZELLIJ_SETTINGS = """show_startup_tips false
show_release_notes false
session_serialization false
on_force_close "quit"
"""


class Zellij:
    """One session, attached in a terminal of `outer`. Its first pane runs `command`."""

    def __init__(self, peerage, outer, command):
        self.peerage, self.name, folder = peerage, "work", peerage.folder
        (folder / "config.kdl").write_text(ZELLIJ_SETTINGS)
        program, *words = (json.dumps(str(it)) for it in command)
        pane = f"pane command={program} {{ args {' '.join(words)}; }}"
        (folder / "layout.kdl").write_text(f"layout {{\n{pane}\n}}\n")
        # It has no plugin on the screen, as each would take seconds to compile.
        self.program = ["env", f"ZELLIJ_SOCKET_DIR={folder}/z", f"TMPDIR={folder}"]
        self.program += [f"XDG_CACHE_HOME={folder}/cache", "zellij", "-c", folder / "config.kdl"]
        start = [*self.program, "-s", self.name, "-n", folder / "layout.kdl"]
        self.terminal = outer.open(start, columns=200, rows=50)
        until(self.focused)

    def __call__(self, *words):
        command = [*self.program, "-s", self.name, *words]
        options = {"env": self.peerage.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
        return subprocess.run(command, capture_output=True, text=True, **options).stdout

    def focused(self):
        rows = self("action", "list-clients").splitlines()[1:]
        return next(
            (it.split()[1].removeprefix("terminal_") for it in rows if "terminal_" in it), None
        )

    def rename(self, name):
        """Zellij does not say whether it took an action, but its socket does."""

        def is_renamed():
            self("action", "rename-session", name)
            return any((self.peerage.folder / "z").rglob(name))

        until(is_renamed, pause=1)
        self.name = name
        until(self.focused)

    def open_tab(self):
        before, layout = self.focused(), self.peerage.folder / "tab.kdl"
        # With the session's own layout, it would run the first pane's command again.
        layout.write_text("layout {\npane\n}\n")
        self("action", "new-tab", "--layout", layout)
        until(lambda: self.focused() not in (before, None))

    def close(self):
        self("kill-session", self.name)


class Kitty:
    """A kitty on a display of its own. Its first window runs `command`."""

    def __init__(self, peerage, command, remote_control="socket-only"):
        self.peerage, self.address = peerage, f"unix:{peerage.folder}/kitty.sock"
        self.display = open_display()
        self.env = peerage.env | {
            "DISPLAY": self.display.name,
            "XDG_CACHE_HOME": str(peerage.folder),
        }
        # With no graphics card, compiling its shaders takes seconds.
        self.env["MESA_SHADER_CACHE_DIR"] = str(TOOLS / "shaders")
        settings = [
            f"allow_remote_control={remote_control}",
            "font_size=5",
            "enabled_layouts=vertical",
        ]
        start = ["kitty", "--config=NONE", *(f"--override={it}" for it in settings)]
        start += [f"--listen-on={self.address}"] * (remote_control == "socket-only")
        self.process = subprocess.Popen([*start, *command], env=self.env, cwd=peerage.folder)

    def __call__(self, *words):
        command = ["kitty", "@", "--to", self.address, *words]
        return subprocess.run(command, env=self.env, capture_output=True, check=True).stdout

    def focused(self):
        (frame,) = json.loads(self("ls"))
        (tab,) = (it for it in frame["tabs"] if it.get("is_active_tab", it.get("is_active")))
        return next(
            str(it["id"])
            for it in tab["windows"]
            if it.get("is_active_window", it.get("is_active"))
        )

    def open_tab(self):
        self("launch", "--type=tab", "cat")

    def close(self):
        for process in (self.process, self.display):
            process.send_signal(signal.SIGTERM)
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(5)
            process.kill()


def open_display():
    """An X server with no socket in the file system, so that it is private to scripts/offline."""
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-nolisten", "tcp", "-nolisten", "unix"]
    server = subprocess.Popen(command, pass_fds=[writer])
    os.close(writer)
    with open(reader) as number:
        server.name = f":{int(number.readline())}"
    return server
