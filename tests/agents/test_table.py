"""The table in docs/agents.md says what the profiles do, and names the versions that are installed."""

import re

import pytest

from support import ROOT, profiles, recipes

VERSION = r"\d+\.\d+\.\d+"


def test_the_table_of_agents_is_that_of_the_profiles():
    def row(kind):
        it = profiles.Profile(kind)
        sources = [source or "no" for source in (it.tools, it.hooks, it.final_text)]
        return f"| {' | '.join([it.name, f'`{kind}`', it.version, it.arrival, *sources])} |"

    manual = (ROOT / "docs/agents.md").read_text()
    table = re.search(r"\| Agent \| Kind \|.*\n.*\n((\|.*\n)+)", manual)[1]
    assert sorted(table.splitlines()) == sorted(map(row, profiles.KINDS))


@pytest.mark.parametrize("kind", profiles.KINDS)
def test_the_version_in_a_profile_is_the_one_that_is_pinned(kind):
    folder = recipes.FOLDER / kind if kind in recipes.KINDS else ROOT / "tests/agents"
    pins = [folder / it for it in ("package.json", "requirements.in", "conda.txt")]
    (pinned,) = (it.read_text() for it in pins if it.exists())
    heading = (profiles.FOLDER / f"{kind}.toml").read_text().partition("\n")[0]
    assert re.findall(VERSION, heading)[-1] in re.findall(VERSION, pinned)


def test_each_has_screens_that_were_captured():
    folders = (ROOT / "tests/data" / it for it in ("agents", "settings"))
    assert sorted(file.stem for it in folders for file in it.glob("*.jsonl")) == profiles.KINDS
