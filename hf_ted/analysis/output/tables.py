"""The columns and rows of the three tables."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from ..findings import Finding
from ..mood import DIGITS
from ..predicting import Scheme
from ..statistics.trend import Trend
from ..user_columns import Cell, UserColumns, conversation_cells, turn_cells
from .summary import share_of

KEYS = {"id": str, "rank": int}
TURN = {"turn": int, "speaker": str, "is_customer": bool, "text": str}
TURN_FINDINGS = {**TURN, "emotion": str, "probability": float, "unsure": bool, "mood": float}
MOOD_FINDINGS = {"reason": str, "mood_start": float, "mood_end": float, "fell_at_turn": int, "quote": str}
OTHER_FINDINGS = {"language": str, "started": str, "badness": float, "went_badly": bool}
TREND_COUNTS = {"period": str, "conversations": int, "judged": int, "partial": bool}
TREND_SHARES = {"went_badly": float, "went_badly_low": float, "went_badly_high": float}


class Table(NamedTuple):
    """Columns with their types, and rows that can be read once."""

    columns: dict[str, type]
    rows: Iterator[list[Cell]]


def turns_table(findings: Iterable[Finding], user_columns: UserColumns, scheme: Scheme) -> Table:
    """A row a turn."""
    theirs = user_columns.of_turns()
    rows: Iterator[list[Cell]] = (
        [
            *_picked(finding, KEYS),
            *_picked(turn, TURN_FINDINGS),
            *_picked(turn.get("scores", {}), scheme.labels),
            " ".join(turn.get("signals", ())),
            *_picked(turn.get("signal_scores", {}), scheme.signals),
            *_picked(turn_cells(finding, turn), theirs),
        ]
        for finding in findings
        for turn in finding["turns"]
    )
    ours = {**KEYS, **TURN_FINDINGS, **{f"p_{label}": float for label in scheme.labels}, "signals": str}
    ours |= {f"p_signal_{name}" if name in scheme.labels else f"p_{name}": float for name in scheme.signals}
    return Table(_side_by_side(ours, theirs), rows)


def conversations_table(findings: Iterable[Finding], user_columns: UserColumns, scheme: Scheme) -> Table:
    """A row a conversation."""
    theirs = user_columns.of_conversations()
    rows: Iterator[list[Cell]] = (
        [
            *_picked(finding, KEYS),
            *_picked(finding, MOOD_FINDINGS),
            len(finding["turns"]),
            *_picked(finding["quality"], scheme.scales),
            " ".join(finding["signals"]),
            *_picked(finding, OTHER_FINDINGS),
            *_picked(conversation_cells(finding), theirs),
        ]
        for finding in findings
    )
    quality = {f"quality_{name}": float for name in scheme.scales}
    ours = {**KEYS, **MOOD_FINDINGS, "turns": int, **quality, "signals": str, **OTHER_FINDINGS}
    return Table(_side_by_side(ours, theirs), rows)


def trend_table(trend: Trend, scheme: Scheme) -> Table:
    """A row a period, oldest first."""
    rows: Iterator[list[Cell]] = (
        [
            name,
            tally.conversations,
            tally.judged,
            partial,
            *_picked(share_of(tally), ("share", "low", "high")),
            *(round(tally.signals[name] / tally.judged, DIGITS) if tally.judged else None for name in scheme.signals),
        ]
        for name, tally, partial in trend.periods
    )
    return Table({**TREND_COUNTS, **TREND_SHARES, **{f"share_{name}": float for name in scheme.signals}}, rows)


def _picked(record: Mapping, names: Iterable[str]) -> list[Cell]:
    return [record.get(name) for name in names]


def _side_by_side(ours: dict[str, type], theirs: dict[str, type]) -> dict[str, type]:
    """All the columns. One of the user's whose name is taken gets `input_` in front, so that neither is lost."""
    columns = dict(ours)
    for original, kind in theirs.items():
        name = original
        while name in columns or (name != original and name in theirs):
            name = f"input_{name}"
        columns[name] = kind
    return columns
