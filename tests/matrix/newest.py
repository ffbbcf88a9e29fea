"""Gives the newest release of each agent the short trial. The result is a table, not a gate."""

import argparse
import json
import os
import subprocess

from support import profiles, recipes
from support.peerage import ROOT

LOGS = ROOT / "target/newest-agents"


def installed_version(kind):
    """By the records of whichever package manager installed it."""
    kit = recipes.KITS / kind
    if (kit / "package.json").exists():
        package = next(iter(json.loads((kit / "package.json").read_text())["dependencies"]))
        return json.loads((kit / "node_modules" / package / "package.json").read_text())["version"]
    if record := next(kit.glob(f"conda-meta/{kind}-*.json"), None):
        return json.loads(record.read_text())["version"]
    package = (recipes.FOLDER / kind / "requirements.in").read_text().split("==")[0]
    (record,) = kit.glob(f"lib/*/site-packages/{package.replace('-', '_')}-*.dist-info")
    return record.stem.split("-")[1]


def attempt(kind):
    """The version that was installed, and how it did."""
    log = LOGS / f"{kind}.log"
    with log.open("w") as output:

        def succeeds(*command):
            options = {"cwd": ROOT, "env": os.environ | {"PEERAGE_AGENTS": kind}}
            return not subprocess.run(command, stdout=output, stderr=output, **options).returncode

        if not succeeds("scripts/install-agents", "--newest", kind):
            return "", f"not installed; see {log.relative_to(ROOT)}"
        passed = succeeds("scripts/offline", "pytest", "tests/agents/test_short_trial.py")
    return installed_version(kind), "passed" if passed else f"FAILED; see {log.relative_to(ROOT)}"


def main():
    parser = argparse.ArgumentParser(prog="tests/agents/newest", description=__doc__)
    parser.add_argument("kinds", nargs="*", default=profiles.KINDS)
    kinds = parser.parse_args().kinds
    if unknown := set(kinds) - set(profiles.KINDS):
        parser.error(f"no built-in profile is for {', '.join(unknown)}")
    LOGS.mkdir(parents=True, exist_ok=True)
    print(f"{'kind':12}{'tested':12}{'newest':12}short trial", flush=True)
    for kind in kinds:
        version, result = attempt(kind)
        print(f"{kind:12}{profiles.Profile(kind).version:12}{version:12}{result}", flush=True)


if __name__ == "__main__":
    main()
