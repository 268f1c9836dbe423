"""Tables on disk for what would otherwise grow in memory. SQLite keeps a small one in its cache."""

import marshal
import sqlite3
from collections.abc import Callable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any

BATCH = 100


class _Scratch:
    def __init__(self, schema: str) -> None:
        # A lazy reader may be started by one thread and finished by another.
        self.database = sqlite3.connect("", check_same_thread=False)
        self.database.execute("PRAGMA page_size = 16384")  # a page of the usual size holds only two conversations
        self.database.execute("PRAGMA journal_mode = OFF")
        self.database.execute(schema)

    def close(self) -> None:
        self.database.close()


def _stored(key: str) -> bytearray:
    """sqlite3 binds a `bytearray` at once, but looks for an adapter for `bytes`."""
    return bytearray(key, "utf-8", "surrogatepass")


def _loaded(key: bytes) -> str:
    return key.decode("utf-8", "surrogatepass")


class Spool(_Scratch):
    """Gathers items by key. No row says that it is its conversation's last, so all wait here for the file's end."""

    def __init__(self) -> None:
        super().__init__("CREATE TABLE runs (key BLOB, items BLOB)")
        self.runs: dict[str, list[Any]] = {}
        self.waiting = 0

    def add(self, key: str, items: list[Any]) -> None:
        if items:
            self.runs.setdefault(key, []).extend(items)
        self.waiting += len(items)
        if self.waiting >= BATCH:
            self._write_runs()

    def rename(self, new_key: Callable[[str], str]) -> None:
        self._write_runs()
        self.database.create_function("new_key", 1, lambda key: _stored(new_key(_loaded(key))))
        self.database.execute("UPDATE runs SET key = new_key(key)")

    def groups(self) -> Iterator[tuple[str, Iterator[Any]]]:
        """Each key with its items in the order of their adding, keys in the order of their first item."""
        self._write_runs()
        self.database.execute("CREATE INDEX by_key ON runs (key)")
        self.database.execute("CREATE TABLE firsts (run INTEGER PRIMARY KEY, key BLOB)")
        self.database.execute("INSERT INTO firsts SELECT min(rowid), key FROM runs GROUP BY key")
        runs = self.database.execute(
            "SELECT runs.key, items FROM firsts CROSS JOIN runs USING (key) ORDER BY firsts.run, runs.rowid"
        )
        for key, group in groupby(runs, itemgetter(0)):
            yield _loaded(key), chain.from_iterable(map(marshal.loads, map(itemgetter(1), group)))

    def _write_runs(self) -> None:
        rows = zip(map(_stored, self.runs), map(bytearray, map(marshal.dumps, self.runs.values())), strict=True)
        self.database.executemany("INSERT INTO runs VALUES (?, ?)", rows)
        self.runs, self.waiting = {}, 0


class SeenIds(_Scratch):
    def __init__(self) -> None:
        super().__init__("CREATE TABLE ids (id BLOB PRIMARY KEY) WITHOUT ROWID")

    def add(self, name: str) -> bool:
        """Whether the id is new."""
        return self.database.execute("INSERT OR IGNORE INTO ids VALUES (?)", (_stored(name),)).rowcount == 1

    def __contains__(self, name: str) -> bool:
        return self.database.execute("SELECT 1 FROM ids WHERE id = ?", (_stored(name),)).fetchone() is not None
