"""The operator, seated in a pane: `start` and `focus` act on the terminal that they are called in."""

import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from support.peerage import Peerage, until


class Seat(Peerage):
    """Gives peerage's commands from the shell that `command` starts, in whatever terminal."""

    def __init__(self, peerage):
        super().__init__(peerage.folder, peerage.home)
        self.files = Path(tempfile.mkdtemp(dir=peerage.folder))
        os.mkfifo(self.files / "orders")
        self.orders = os.open(self.files / "orders", os.O_RDWR)
        loop = 'while read -r script <&3; do . "$script"; done 3<"$0"'
        self.command = ["sh", "-c", loop, str(self.files / "orders")]

    def sit(self, place, **size):
        self.terminal = place.open(self.command, **size)
        return self

    def run(self, *args, cwd=None, env=None):
        """`env` has variables to add to the pane's own."""
        folder = Path(tempfile.mkdtemp(dir=self.files))
        variables = [f"{name}={value}" for name, value in (env or {}).items()]
        words = ["env", "-C", cwd or self.folder, *variables, self.binary, *args]
        line = (
            f"{shlex.join(map(str, words))} >{folder}/out 2>{folder}/err; echo $? >{folder}/status"
        )
        (folder / "script").write_text(line, errors="surrogateescape")
        (folder / "status").touch()
        os.write(self.orders, f"{folder}/script\n".encode())
        status = until((folder / "status").read_text, lambda: f"{args} did not return")
        output = [(folder / name).read_text() for name in ("out", "err")]
        return subprocess.CompletedProcess(words, int(status), *output)
