"""The matrix's cells, from the files in `settings`, and an agent that is set up as one of them says."""

import json
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from support.rig import KINDS, PROGRAMS, Agent

EXAMPLES = PROGRAMS.parent / "@earendil-works/pi-coding-agent/examples/extensions"

# Keys to press, and a pattern that the screen then shows; `*` is any change.
Steps = list[tuple[str, str]]


@dataclass
class Cell:
    kind: str
    name: str
    # The agent's file of settings, and a pattern that its screen shows once it has started.
    file: str
    ready: str
    # Merged into that file.
    settings: dict = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    arguments: list[str] = field(default_factory=list)
    columns: int = 90
    rows: int = 24
    # The terminal's own colours, which it then tells the agent.
    colors: str = "default"
    # The person's submit key.
    submit: str = "\r"
    # Whether a command opens a dialog, and how a person refuses it.
    asks: bool = True
    refuse: Steps = field(default_factory=lambda: [("\x1b", "")])
    # The way into a mode or view and out of it, and the true reason to hold a message there.
    enter: Steps = field(default_factory=list)
    leave: Steps = field(default_factory=list)
    held: str | None = None
    # A documented limit: the screen of an idle agent may give this reason, and nothing tells.
    limit: str | None = None
    # The way to the next theme, and the file and pattern that then name it. Each makes a row.
    next_theme: Steps = field(default_factory=list)
    theme_in: tuple[str, str] | None = None

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    def agent(self, peerage, flags: list[str]) -> Agent:
        agent = Agent(peerage, "real", self.kind, flags)
        path = agent.home / self.file
        old = path.read_text() if path.exists() else "{}"
        if path.suffix == ".toml":
            new = dotted(self.settings) + old
        else:
            new = json.dumps(merged(json.loads(old), self.settings))
        for name, text in {self.file: new, **self.files}.items():
            (agent.home / name).parent.mkdir(parents=True, exist_ok=True)
            (agent.home / name).write_text(text)
        agent.command[:0] = ["env", *(f"{name}={it}" for name, it in self.variables.items())]
        agent.command += [it.replace("{examples}", str(EXAMPLES)) for it in self.arguments]
        return agent


def merged(old: dict, new: dict) -> dict:
    inner = {key: merged(old.get(key, {}), it) for key, it in new.items() if isinstance(it, dict)}
    return old | new | inner


def dotted(table: dict, prefix: str = "") -> str:
    return "".join(
        dotted(it, f"{prefix}{key}.")
        if isinstance(it, dict)
        else f"{prefix}{key} = {json.dumps(it)}\n"
        for key, it in table.items()
    )


def load() -> dict[str, Cell]:
    cells = []
    for kind in KINDS:
        common = tomllib.loads((Path(__file__).parent / f"settings/{kind}.toml").read_text())
        cells += [Cell(kind, name, **common | own) for name, own in common.pop("cell").items()]
    return {str(cell): cell for cell in cells}
