"""The libraries' durable stores answer as the ones in memory do. test_gateway.py kills their hosts."""

import random
import subprocess

import pytest
from python_team import MemoryStore

from support import ROOT


def test_the_file_store(tmp_path):
    subprocess.run(["node", ROOT / "tests/embedding/file_store.mjs", tmp_path / "new"], check=True)


def test_the_sqlite_store(tmp_path):
    from peerage.sqlite import SqliteStore

    store, model, dice = SqliteStore(tmp_path / "store"), MemoryStore(), random.Random(1)

    def key():
        return f"k{dice.randrange(30)}"

    for round in range(100):
        changes = [{"key": key(), "value": dice.choice([None, "", f"é\0{round}"])} for _ in "ab"]
        store.commit(changes)
        model.commit(changes)
        if round % 25 == 0:
            store.close()
            store = SqliteStore(tmp_path / "store")
        span = {"start": key(), "end": key(), "limit": dice.randrange(8), "reverse": round % 2 > 0}
        assert store.scan(span) == model.scan(span)
        assert store.fetch(keys := [key(), key()]) == model.fetch(keys)
    with pytest.raises(OSError, match="locked"):
        SqliteStore(tmp_path / "store")
