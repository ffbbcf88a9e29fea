"""Places to run a command in. Each gives terminals that a person can type in."""

import contextlib
import fcntl
import json
import os
import shlex
import signal
import struct
import subprocess
import sys
import termios
import threading

from support.peerage import ROOT, until

SHELL = ["env", "PS1=SHELL$ ", "bash", "--norc", "--noprofile"]


class Tmux:
    """A private tmux server."""

    def __init__(self, peerage, program="tmux", name="tmux.sock"):
        self.peerage, self.program, self.socket = peerage, program, peerage.folder / name

    def __call__(self, *args, check=True, input=None):
        command = [self.program, "-u", "-f", "/dev/null", "-S", self.socket, *map(str, args)]
        options = {"env": self.peerage.env, "cwd": self.peerage.folder, "text": True}
        return subprocess.run(
            command, stdout=subprocess.PIPE, check=check, input=input, **options
        ).stdout

    def open(self, command=SHELL, columns=120, rows=40):
        size = ["-x", columns, "-y", rows]
        line = "exec " + shlex.join(map(str, command))
        return Pane(self, self("new-session", "-dPF", "#{pane_id}", *size, line).strip())

    def pid(self):
        return int(self("display-message", "-p", "#{pid}"))

    def close(self):
        if self.socket.exists():
            self("kill-server", check=False)


class Pane:
    def __init__(self, tmux, pane):
        self.tmux, self.id = tmux, pane
        self.location = f"{pane}@{tmux.socket}"

    def press(self, keys):
        self.tmux("send-keys", "-t", self.id, "-H", *(f"{byte:x}" for byte in keys.encode()))

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags, "-t", self.id)

    def shows(self, text):
        until(lambda: text in self.screen("-J"), self.screen)


class Pty:
    """Bare pseudo-terminals, as a terminal emulator makes them."""

    def __init__(self, peerage):
        self.peerage, self.windows = peerage, []

    def open(self, command=SHELL, columns=120, rows=40):
        self.windows.append(Window(self.peerage, command, columns, rows))
        return self.windows[-1]

    def close(self):
        for window in self.windows:
            window.close()


class Window:
    # What a terminal answers when a program asks for its cursor and its kind.
    ANSWERS = ((b"\x1b[6n", b"\x1b[1;1R"), (b"\x1b[c", b"\x1b[?62;22c"))

    def __init__(self, peerage, command, columns, rows):
        self.master, slave = os.openpty()
        self.resize(columns, rows)
        self.output = b""
        streams = {"stdin": slave, "stdout": slave, "stderr": slave}
        command = ["setsid", "--ctty", *map(str, command)]
        self.process = subprocess.Popen(command, env=peerage.env, cwd=peerage.folder, **streams)
        os.close(slave)
        threading.Thread(target=self.drain, args=[os.dup(self.master)], daemon=True).start()

    def drain(self, master):
        with contextlib.suppress(OSError), open(master, "rb", buffering=0) as screen:
            while chunk := screen.read(1 << 16):
                self.output += chunk
                for question, answer in self.ANSWERS:
                    if question in chunk:
                        os.write(master, answer)

    def resize(self, columns, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def press(self, keys):
        os.write(self.master, keys if isinstance(keys, bytes) else keys.encode())

    def shows(self, text):
        until(lambda: text.encode() in self.output, lambda: self.output[-2000:])

    def close(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGHUP)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            self.process.kill()
        os.close(self.master)


class Neovim:
    """A Neovim with the plugin: headless, or with its interface in a terminal of `outer`."""

    def __init__(self, peerage, outer=None):
        self.socket, self.process = peerage.folder / "nvim.sock", None
        command = ["nvim", "--clean", "--listen", self.socket]
        command += ["--cmd", f"set runtimepath+={ROOT}/host/neovim columns=120 lines=42"]
        if outer:
            self.terminal = outer.open(command, rows=42)
        else:
            options = {"env": peerage.env, "cwd": peerage.folder, "stdin": subprocess.DEVNULL}
            self.process = subprocess.Popen([*command, "--headless"], stderr=sys.stderr, **options)
        until(self.socket.exists)

    def lua(self, body, *args):
        """Runs the body of a function, with `a` for the arguments, and returns its value."""
        code = f"(function(a) {body} end)(vim.json.decode(_A))"
        code = f"vim.json.encode({{ {code} }})".replace("'", "''")
        given = json.dumps(args, default=str).replace("'", "''")
        command = ["nvim", "--clean", "--headless", "--server", self.socket, "--remote-expr"]
        done = subprocess.run([*command, f"luaeval('{code}', '{given}')"], capture_output=True)
        assert done.returncode == 0, done.stderr
        return next(iter(json.loads(done.stdout)), None)

    def open(self, command=SHELL):
        start = "vim.cmd.enew() vim.fn.jobstart(a[1], {term = true}) return vim.fn.bufnr()"
        return Buffer(self, self.lua(start, command))

    def close(self):
        if self.process:
            self.process.terminate()
            self.process.wait()


class Buffer:
    def __init__(self, editor, number):
        self.editor, self.number = editor, number

    def press(self, keys):
        self.editor.lua("vim.api.nvim_chan_send(vim.bo[a[1]].channel, a[2])", self.number, keys)

    def screen(self):
        return "\n".join(self.editor.lua("return vim.fn.getbufline(a[1], 1, '$')", self.number))

    def shows(self, text):
        until(lambda: text in self.screen(), self.screen)
