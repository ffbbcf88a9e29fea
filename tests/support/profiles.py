"""What each built-in profile says that its agent gets."""

import re
import tomllib
from functools import cache

from support.peerage import ROOT

FOLDER = ROOT / "guest/profiles"
KINDS = sorted(it.stem for it in FOLDER.glob("*.toml"))
# How messages arrive, by the first of these that `[integration]` has.
WAYS = {
    "socket": "its socket",
    "input_file": "its input file",
    "plugin": "a plugin",
    "continuation": "paste, or a hook at the end of a turn",
}


@cache
class Profile:
    def __init__(self, kind):
        text = (FOLDER / f"{kind}.toml").read_text()
        self.name, self.version = re.match(r"# (.*?), checked against ([\d.]+)\.", text).groups()
        table = tomllib.loads(text)
        paste, launch, integration = (
            table.get(it, {}) for it in ("paste", "launch", "integration")
        )
        given = {it for addition in launch.get("add", []) for it in addition["gives"]}
        steps = [step["add"] for step in table.get("setup", [])]
        rules = integration.get("event", [])

        def comes_from(feature, *marks):
            is_set_up = any(mark in str(step) for step in steps for mark in marks)
            return "run" if feature in given else "setup" if is_set_up else None

        # These three are `run`, `setup` or None.
        self.tools = comes_from("tools", "'server'")
        self.hooks = comes_from("hooks", "{'hooks'", "{hook:")
        has_text = any(it.get("report") == "finished" and "text" in it for it in rules)
        has_text |= "plugin" in integration
        self.final_text = ("run" if "turns" in given else self.hooks) if has_text else None

        reports = {it.get("report") for it in rules}
        self.reports_failures = "failed" in reports or "plugin" in integration
        self.reports_prompts = "prompt_offered" in reports or "plugin" in integration

        self.has_channel = "channel" in given or "socket" in integration
        self.is_inbox_only = paste.get("never", False)
        ways = (way for key, way in WAYS.items() if key in integration)
        self.arrival = "its inbox only" if self.is_inbox_only else next(ways, "paste")
        self.resumes = "resume" in launch
        self.sigil = paste.get("stand_in", "\\@")
