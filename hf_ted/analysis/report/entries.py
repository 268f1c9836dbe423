"""Conversations as the page's script reads them: a short row of each for the charts, and more of those in the list."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from ..chats import TOOL_CALLS, ChatTurn, tool_calls
from ..findings import Finding, counts_toward_mood
from ..mood import third
from ..predicting import Scheme
from ..reasons import signals_in
from ..statistics.groups import Breakdown, group_key, group_values
from ..user_columns import SOURCE_ROW, Cell, conversation_cells, distinct_values, turn_cells
from ..wording import shortened

CELL_LENGTH = 120
TOOL_TEXT_LENGTH = 2000
ROW_KEYS = (
    *("read", "went_badly", "day", "topic", "classes", "signals", "groups", "quality", "times"),
    *("mood_end", "fell", "recovered", "emotions", "unsure"),
)
LISTED_KEYS = ("rank", "id", "badness", "reason", "quote", "language", "started", "mood_start", "fell_at_turn")


class Entries:
    """A topic, a signal or a group is given as its place in the page's settings, which keeps a row short."""

    def __init__(
        self,
        scheme: Scheme,
        columns: Sequence[str],
        breakdowns: Sequence[Breakdown],
        topics: Sequence[str],
        times: Sequence[str],
    ) -> None:
        self._scheme, self._columns, self._times = scheme, columns, times
        self._topics = {name: place for place, name in enumerate(topics)}
        self._groups = {
            column: {group_key(group.value): place for place, group in enumerate(groups)}
            for column, groups, _ in breakdowns
        }

    def row(self, finding: Finding) -> list[object]:
        values, scheme = group_values(finding), self._scheme
        results = [turn["result"] for turn in finding["turns"] if counts_toward_mood(turn)]
        emotions = Counter(result["label"] for result in results)
        row = {
            "read": int(finding["read"]),
            "went_badly": finding["went_badly"],
            "day": finding["started"] and finding["started"][:10],
            "topic": self._topics.get(finding["topic"] or ""),
            "classes": [finding["classes"].get(name) for name in scheme.classes],
            "signals": [scheme.signals.index(name) for name in finding["signals"]],
            "groups": [
                [places[group_key(value)] for value in values.get(column, [""])]
                for column, places in self._groups.items()
            ],
            "quality": [finding["quality"].get(name) for name in scheme.scales],
            "times": [finding.get(name) for name in self._times],
            "mood_end": finding["mood_end"],
            "fell": int(finding["fell_at_turn"] is not None),
            "recovered": int(finding["recovered"]),
            "emotions": [emotions[label] for label in scheme.labels],
            "unsure": sum(bool(result.get("unsure")) for result in results),
        }
        return [row[key] for key in ROW_KEYS]

    def listed(self, finding: Finding, with_turns: bool) -> dict[str, object]:
        cells, values = conversation_cells(finding), distinct_values(finding)
        entry = {name: value for name, value in finding.items() if name in LISTED_KEYS} | {
            "length": len(finding["turns"]),
            "cells": [_short_cell(cells.get(name)) for name in self._columns],
            "several": {
                place: list(map(_short_cell, values[name]))
                for place, name in enumerate(self._columns)
                if name not in self._groups and len(values.get(name, ())) > 1
            },
        }
        if with_turns:
            turns = zip(finding["turns"], _first_keys(finding), strict=True)
            entry["turns"] = [self._turn(finding, turn) | {"first_key": key} for turn, key in turns]
            entry["third"] = third(sum(map(counts_toward_mood, finding["turns"])))
        return entry

    def _turn(self, finding: Finding, turn: ChatTurn) -> dict[str, object]:
        """With the columns that are its own, such as its time."""
        calls = tool_calls(turn)
        elsewhere = {SOURCE_ROW, *self._columns, *[TOOL_CALLS] * bool(calls)}
        cells = turn_cells(finding, turn).items()
        entry = {name: turn.get(name) for name in ("turn", "speaker", "is_customer", "text")} | {
            "cells": [(name, _short_cell(cell)) for name, cell in cells if name not in elsewhere],
            "counts": counts_toward_mood(turn),
        }
        if calls:
            entry["tools"] = list(map(_tool_call, calls))
        if result := turn.get("result"):
            entry |= {"emotion": result["label"], "probability": result["score"], "unsure": result.get("unsure")}
            entry |= {"mood": result["mood"], "signals": list(signals_in(turn)), "doubt": self._doubt(turn)}
            if unread := result.get("unread"):
                entry["unread"] = [(part["start"], part["stop"], part["why"]) for part in unread]
        return entry

    def _doubt(self, turn: ChatTurn) -> float:
        """The chance, by the model's own estimate, that its least sure answer about the turn is wrong."""
        scores = [turn["result"]["signal_scores"][name] for name in self._scheme.signals if turn["has_text"]]
        doubts = [min(score, 1 - score) for score in scores]
        return round(max([*doubts, 1 - turn["result"]["score"] if counts_toward_mood(turn) else 0]), 2)


def _first_keys(finding: Finding) -> Iterator[str]:
    """Where a browser has answers of format 1 to the conversation, if it then ended with each turn."""
    digest = hashlib.sha256(f"[{json.dumps(finding['id'])}".encode())
    for turn in finding["turns"]:
        digest.update(f", {json.dumps(turn['text'])}".encode())
        closed = digest.copy()
        closed.update(b"]")
        yield closed.hexdigest()[:20]


def _tool_call(call: dict[str, Any]) -> dict[str, object]:
    parts = []
    for title, value in (("Arguments", call.get("arguments")), ("Result", call.get("result"))):
        if value is not None:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            is_cut = len(text) > TOOL_TEXT_LENGTH
            parts.append((title + " (the start; turns.csv has it all)" * is_cut, text[:TOOL_TEXT_LENGTH]))
    return {
        "name": shortened(str(call.get("name", "")), CELL_LENGTH),
        "failed": bool(call.get("failed")),
        "parts": parts,
    }


def _short_cell(cell: Cell) -> Cell:
    return shortened(cell, CELL_LENGTH) if isinstance(cell, str) else cell
