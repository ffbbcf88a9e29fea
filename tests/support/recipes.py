"""How to run an agent against the mock, and play a person at it: tests/agents/kinds/KIND/rig.toml."""

import os
import tomllib
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from support.peerage import ROOT, TOOLS

FOLDER = ROOT / "tests/agents/kinds"
KINDS = sorted(it.parent.name for it in FOLDER.glob("*/rig.toml"))
# Where they are installed, each in a folder of its own.
KITS = Path(os.environ.get("PEERAGE_AGENT_KITS", TOOLS / "more-agents"))
# Those that get every trial: `tests/agents/run` names them.
CHOSEN = [it for it in os.environ.get("PEERAGE_AGENTS", "").split() if it in KINDS]


@dataclass
class Recipe:
    program: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    # Under its home. A table is written as JSON.
    files: dict = field(default_factory=dict)
    # What keeps it from starting a shared daemon, where `run` is not there to see to that.
    alone: dict[str, str] = field(default_factory=dict)
    needs_git: bool = False
    # What shows once it has started, and at its permission dialog.
    ready: str = ""
    dialog: str = "touch probe.txt"
    # What a person presses to answer that dialog, to interrupt a turn, to open a menu and to submit several lines.
    refuse: list[str] = field(default_factory=lambda: ["\x1b"])
    approve: str = "\r"
    interrupt: list[str] = field(default_factory=lambda: ["\x1b"])
    menu: list[str] = field(default_factory=list)
    submits_lines: str = "\r"
    # It asks before it calls a tool of peerage's, as nothing approves those in advance.
    asks_for_tools: bool = False
    # What a person presses if it asks what to do with a long paste.
    keeps_long_paste: list[str] = field(default_factory=list)
    # Whether it shows a reply as it comes.
    streams: bool = True
    # What takes back a `!`, `/` or `@`, and the list that it opened.
    closes_list: list[str] = field(default_factory=lambda: ["\x7f"])
    # Further `variables`, `files` and `arguments` for each of its other looks.
    themes: dict[str, dict] = field(default_factory=dict)


def load(kind, theme=None, **places):
    """With `{url}`, `{home}` and `{project}` filled in. An agent with no file gets the defaults."""
    text = (FOLDER / kind / "rig.toml").read_text() if kind in KINDS else ""
    # Kimi Code names its record of a trusted folder by this.
    places["project_digest"] = sha256(str(places.get("project")).encode()).hexdigest()[:12]
    for name, value in (places | {"kit": KITS / kind, "path": os.environ["PATH"]}).items():
        text = text.replace(f"{{{name}}}", str(value))
    recipe = Recipe(**tomllib.loads(text))
    chosen = recipe.themes.get(theme, {})
    recipe.program += chosen.get("arguments", [])
    recipe.variables |= chosen.get("variables", {})
    for path, more in chosen.get("files", {}).items():
        own = recipe.files.get(path, type(more)())
        recipe.files[path] = more | own if isinstance(more, dict) else f"{more}\n{own}"
    return recipe
