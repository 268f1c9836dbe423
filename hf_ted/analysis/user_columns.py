"""The user's own columns, which are carried through to the tables and the report."""

import json
import math
from collections import Counter

from ..data.vocabulary.names import plain_word
from .chats import TOOL_CALLS, Chat, ChatTurn
from .findings import Finding

Cell = str | int | float | bool | None
SOURCE_ROW = "row"
OF_A_TURN_ONLY = (SOURCE_ROW, "label", "signals", TOOL_CALLS)
# A column such as the agent's name changes in the few chats that are handed over; a time stamp changes in nearly all.
LEAST_SHARE_CONSTANT = 0.2
MOST_VALUES_LISTED = 5
EXACT_IN_A_FLOAT = 2**53


class UserColumns:
    """Learns from the conversations which columns there are, their types, and which describe a whole one."""

    def __init__(self) -> None:
        self._of_conversations: dict[str, set[type]] = {}
        self._of_turns: dict[str, set[type]] = {}
        self._constant: Counter[str] = Counter()
        self._varying: Counter[str] = Counter()

    def add(self, finding: Finding) -> None:
        for name, value in _cells(finding["columns"]).items():
            self._of_conversations.setdefault(name, set()).add(type(value))
        for turn in finding["turns"]:
            for name, value in turn_cells(finding, turn).items():
                self._of_turns.setdefault(name, set()).add(type(value))
        if len(finding["turns"]) > 1:
            for name, values in _distinct_turn_values(finding).items():
                (self._constant if len(values) == 1 else self._varying)[name] += 1

    def of_turns(self) -> dict[str, type]:
        return {name: _common_type(types) for name, types in self._of_turns.items()}

    def of_conversations(self) -> dict[str, type]:
        columns = {name: set(types) for name, types in self._of_conversations.items()}
        for name, types in self._of_turns.items():
            constant, varying = self._constant[name], self._varying[name]
            if name not in OF_A_TURN_ONLY and constant >= LEAST_SHARE_CONSTANT * (constant + varying):
                columns.setdefault(name, set()).update({str} if varying else types)
        return {name: _common_type(types) for name, types in columns.items()}


def conversation_cells(finding: Finding) -> dict[str, Cell]:
    """The conversation's own columns and those of its turns. Values that differ between turns are listed."""
    cells: dict[str, Cell] = {}
    for name, values in _distinct_turn_values(finding).items():
        listed = [*map(str, values[:MOST_VALUES_LISTED]), *["…"] * (len(values) > MOST_VALUES_LISTED)]
        cells[name] = values[0] if len(values) == 1 else ", ".join(listed)
    return cells | _cells(finding["columns"])


def distinct_values(chat: Chat) -> dict[str, list[Cell]]:
    """As `conversation_cells`, with each value by itself: those of several turns, and those of a list such as tags."""
    values = {name: cells for name, cells in _distinct_turn_values(chat).items() if name not in OF_A_TURN_ONLY}
    for name, value in chat["columns"].items():
        cells: list[Cell] = [x for x in map(_cell, value if isinstance(value, list) else [value]) if x is not None]
        if cells:
            values[name] = cells
    return values


def names_column(given: str, column: str) -> bool:
    """In any case and spacing. `prompt` also names `metadata.prompt`, a field of a nested record."""
    return given == column or plain_word(given) in {plain_word(column), plain_word(column.split(".")[-1])} - {""}


def turn_cells(finding: Finding, turn: ChatTurn) -> dict[str, Cell]:
    """A turn's columns, with those of the conversation repeated on it unless they are nested, and so long."""
    flat = {name: value for name, value in finding["columns"].items() if not isinstance(value, dict | list)}
    return _cells(flat) | _cells(turn["columns"])


def _distinct_turn_values(chat: Chat) -> dict[str, list[Cell]]:
    values: dict[str, dict[Cell, None]] = {}
    for turn in chat["turns"]:
        for name, value in _cells(turn["columns"]).items():
            values.setdefault(name, {})[value] = None
    return {name: list(distinct) for name, distinct in values.items()}


def _cells(columns: dict[str, object]) -> dict[str, Cell]:
    return {name: cell for name, value in columns.items() if (cell := _cell(value)) is not None}


def _cell(value: object) -> Cell:
    """From any JSON value."""
    if isinstance(value, str | None):
        return value or None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, int):
        # A browser would round a longer whole number, such as a tweet's id.
        return value if abs(value) < EXACT_IN_A_FLOAT else str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _common_type(types: set[type]) -> type:
    return next(iter(types)) if len(types) == 1 else float if types == {int, float} else str
