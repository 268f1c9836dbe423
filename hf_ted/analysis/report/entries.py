"""Each listed conversation as the report's script reads it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import date

from ..chats import ChatTurn
from ..findings import Finding, counts_toward_mood
from ..mood import Course, third
from ..statistics.groups import Breakdown, group_key, group_values
from ..statistics.trend import period_name
from ..user_columns import SOURCE_ROW, Cell, conversation_cells, turn_cells
from ..wording import shortened

CELL_LENGTH = 120
KEYS = ("rank", "id", "badness", "went_badly", "quote", "language", "started", "signals", *Course.__annotations__)
TURN_KEYS = ("turn", "speaker", "is_customer", "text", "emotion", "probability", "unsure", "mood", "signals")


def entries_of(
    findings: Iterable[Finding],
    transcripts: int,
    columns: Sequence[str],
    criteria: Iterable[str],
    breakdowns: Sequence[Breakdown],
    unit: str,
) -> Iterator[dict[str, object]]:
    """The first `transcripts` of them have their turns."""
    # A group is known by its place, since its value may be cut short for show.
    places = {column: {group_key(group.value): n for n, group in enumerate(groups)} for column, groups, _ in breakdowns}
    for number, finding in enumerate(findings):
        cells = conversation_cells(finding)
        values, started = group_values(finding), finding["started"]
        entry = {name: value for name, value in finding.items() if name in KEYS} | {
            "length": len(finding["turns"]),
            "period": started and period_name(date.fromisoformat(started[:10]), unit),
            "quality": [finding["quality"].get(name) for name in criteria],
            "cells": [_short_cell(cells.get(name)) for name in columns],
            "groups": [places[column][group_key(values.get(column, [""])[0])] for column in places],
        }
        if number < transcripts:
            entry["turns"] = [_turn(finding, turn, columns) for turn in finding["turns"]]
            entry["third"] = third(sum(map(counts_toward_mood, finding["turns"])))
            # Corrections are kept under this, so they outlive a new run and never attach to other words.
            said = [finding["id"], *(turn["text"] for turn in finding["turns"])]
            entry["key"] = hashlib.sha256(json.dumps(said).encode()).hexdigest()[:20]
        yield entry


def _turn(finding: Finding, turn: ChatTurn, columns: Sequence[str]) -> dict[str, object]:
    """A turn with the columns that are its own, such as its time."""
    cells = turn_cells(finding, turn).items()
    own = [(name, _short_cell(cell)) for name, cell in cells if name != SOURCE_ROW and name not in columns]
    entry = {name: value for name, value in turn.items() if name in TURN_KEYS}
    if result := turn.get("result"):
        entry |= {"emotion": result["label"], "probability": result["score"], "signals": result.get("signals", [])}
        entry |= {"unsure": result["unsure"], "mood": result["mood"]}
    return entry | {"counts": counts_toward_mood(turn), "doubt": _doubt(turn), "cells": own}


def _doubt(turn: ChatTurn) -> float:
    """The chance, by the model's own estimate, that its least sure answer about the turn is wrong."""
    scores = turn["result"]["signal_scores"].values() if turn["has_text"] and "result" in turn else ()
    doubts = [min(score, 1 - score) for score in scores]
    return round(max([*doubts, 1 - turn["result"]["score"] if counts_toward_mood(turn) else 0]), 2)


def _short_cell(cell: Cell) -> Cell:
    return shortened(cell, CELL_LENGTH) if isinstance(cell, str) else cell
