"""Conversations and their findings in a temporary database, so that ranking a large export takes no more memory."""

import json
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from ..models.conversation import Conversation
from .findings import Finding

SCHEMA = """
CREATE TABLE conversations (number INTEGER PRIMARY KEY, conversation TEXT);
CREATE TABLE findings (number INTEGER PRIMARY KEY, mood_end REAL, finding TEXT);
CREATE TABLE ranks (rank INTEGER PRIMARY KEY, number INTEGER UNIQUE);
"""
JOINED = "SELECT rank, conversation, finding FROM ranks JOIN conversations USING (number) JOIN findings USING (number)"


class Ranked(NamedTuple):
    rank: int
    conversation: Conversation
    finding: Finding


class Store:
    """Add every conversation, then their findings in the same order, then call `rank`."""

    def __init__(self) -> None:
        # SQLite unlinks a nameless database as it opens it, so even a killed run leaves no copy of the chats.
        self._database = sqlite3.connect("")
        self._database.executescript(SCHEMA)
        self.size = 0

    def close(self) -> None:
        self._database.close()

    def add_conversation(self, conversation: Conversation) -> None:
        self._database.execute("INSERT INTO conversations VALUES (NULL, ?)", (json.dumps(conversation, default=str),))
        self.size += 1

    def conversations(self) -> Iterator[Conversation]:
        for (text,) in self._database.execute("SELECT conversation FROM conversations ORDER BY number"):
            yield json.loads(text)

    def add_finding(self, finding: Finding) -> None:
        self._database.execute("INSERT INTO findings VALUES (NULL, ?, ?)", (finding["mood_end"], json.dumps(finding)))

    def rank(self) -> None:
        """The lowest mood at the end comes first, ties keep their order, and a silent customer comes last."""
        order = "mood_end IS NULL, mood_end, number"
        self._database.execute(f"INSERT INTO ranks SELECT row_number() OVER (ORDER BY {order}), number FROM findings")

    def by_rank(self, limit: int = -1) -> Iterator[Ranked]:
        return self._ranked(f"{JOINED} ORDER BY rank LIMIT ?", limit)

    def in_input_order(self) -> Iterator[Ranked]:
        return self._ranked(f"{JOINED} ORDER BY number")

    def _ranked(self, query: str, *values: int) -> Iterator[Ranked]:
        for rank, conversation, finding in self._database.execute(query, values):
            yield Ranked(rank, json.loads(conversation), json.loads(finding))
