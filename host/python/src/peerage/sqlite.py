"""A store that outlasts a crash."""

import os
import sqlite3

from peerage.types import Change, Entry, Range

_VERSION = 1


class SqliteStore:
    """A `Store` in one file, which no other connection can use while this one is open."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        # SQLite would make it readable by all.
        if not os.path.exists(path):
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        self._database = sqlite3.connect(path, timeout=1, isolation_level="EXCLUSIVE")
        try:
            self._prepare()
        except sqlite3.Error as error:
            self._database.close()
            advice = "it must be a store of this release that no other host has open"
            raise OSError(f"{path} cannot be used: {error}; {advice}") from error

    def _prepare(self) -> None:
        run = self._database.execute
        run("PRAGMA locking_mode = EXCLUSIVE")
        if run("PRAGMA user_version").fetchone()[0] > _VERSION:
            raise sqlite3.DatabaseError("a later release wrote it")
        run("PRAGMA journal_mode = WAL")
        run("PRAGMA synchronous = FULL")
        run("CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value TEXT NOT NULL)")
        run(f"PRAGMA user_version = {_VERSION}")

    def commit(self, changes: list[Change]) -> None:
        with self._database as database:
            for change in changes:
                if change["value"] is None:
                    database.execute("DELETE FROM records WHERE key = :key", change)
                else:
                    database.execute("REPLACE INTO records VALUES (:key, :value)", change)

    def fetch(self, keys: list[str]) -> list[Entry]:
        query = "SELECT key, value FROM records WHERE key = ?"
        rows = (row for key in keys for row in self._database.execute(query, [key]))
        return [{"key": key, "value": value} for key, value in rows]

    def scan(self, span: Range) -> list[Entry]:
        query = "SELECT key, value FROM records WHERE key >= :start AND key < :end ORDER BY key"
        rows = self._database.execute(f"{query} {'DESC' * span['reverse']} LIMIT :limit", span)
        return [{"key": key, "value": value} for key, value in rows]

    def close(self) -> None:
        self._database.close()
