"""The columns and rows of the tables."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple, cast

from ..findings import Finding
from ..mood import DIGITS
from ..predicting import Scheme
from ..replies import TIMES
from ..statistics.groups import Breakdown
from ..statistics.shares import Tally, share_of
from ..statistics.trend import Trend
from ..user_columns import Cell, UserColumns, conversation_cells, turn_cells
from ..wording import UNCLEAR

KEYS = {"id": str, "rank": int}
TURN = {"turn": int, "speaker": str, "is_customer": bool, "text": str}
# The column of each field of a turn's result.
RESULT = {
    "label": ("emotion", str),
    "score": ("probability", float),
    "unsure": ("unsure", bool),
    "mood": ("mood", float),
}
MOOD_FINDINGS = {"reason": str, "mood_start": float, "mood_end": float, "fell_at_turn": int, "quote": str}
OTHER_FINDINGS = {"language": str, "started": str, "badness": float, "went_badly": bool, "topic": str}
TREND_COUNTS = {"period": str, "conversations": int, "judged": int, "partial": bool}
GROUP_COUNTS = {"column": str, "value": str, "conversations": int, "judged": int}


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
            *_picked(turn, TURN),
            *_picked(result, RESULT),
            *_picked(result.get("scores", {}), scheme.labels),
            " ".join(result.get("signals", ())),
            *_picked(result.get("signal_scores", {}), scheme.scored_signals),
            *_picked(turn_cells(finding, turn), theirs),
        ]
        for finding in findings
        for turn in finding["turns"]
        for result in [cast(Mapping, turn.get("result", {}))]
    )
    ours = {**KEYS, **TURN, **dict(RESULT.values()), **{f"p_{label}": float for label in scheme.labels}, "signals": str}
    ours |= {f"p_signal_{name}" if name in scheme.labels else f"p_{name}": float for name in scheme.scored_signals}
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
            *_picked(finding, TIMES),
            *_picked(finding["classes"], scheme.classes),
            *_picked(conversation_cells(finding), theirs),
        ]
        for finding in findings
    )
    quality = {f"quality_{name}": float for name in scheme.scales}
    ours = {**KEYS, **MOOD_FINDINGS, "turns": int, **quality, "signals": str, **OTHER_FINDINGS}
    ours |= dict.fromkeys(TIMES, float)
    ours |= {f"class_{name}" if name in ours else name: str for name in scheme.classes}
    return Table(_side_by_side(ours, theirs), rows)


def trend_table(trend: Trend, scheme: Scheme) -> Table:
    """A row a period, oldest first."""
    rows: Iterator[list[Cell]] = (
        [name, tally.conversations, tally.judged, partial, *_figures(tally, scheme).values()]
        for name, tally, partial in trend.periods
    )
    return Table(TREND_COUNTS | dict.fromkeys(_figures(Tally(), scheme), float), rows)


def groups_table(breakdowns: Iterable[Breakdown], scheme: Scheme) -> Table:
    """A row for each value of each column that makes groups."""
    rows: Iterator[list[Cell]] = (
        [column, value, tally.conversations, tally.judged, *_figures(tally, scheme).values()]
        for column, groups, _ in breakdowns
        for value, tally in groups
    )
    return Table(GROUP_COUNTS | dict.fromkeys(_figures(Tally(), scheme), float), rows)


def _figures(tally: Tally, scheme: Scheme) -> dict[str, float | None]:
    """What the row of a period and that of a group both say."""
    badly = share_of(tally.went_badly, tally.judged)
    counts = {name: tally.signals[name] for name in scheme.signals}
    for name, labels in scheme.classes.items():
        counts |= {f"{name}_{label}": tally.classes[name, label] for label in (*labels, UNCLEAR)}
    return {
        "went_badly": badly["share"],
        "went_badly_low": badly["low"],
        "went_badly_high": badly["high"],
        **{f"share_{name}": share_of(count, tally.judged)["share"] for name, count in counts.items()},
        **{
            f"quality_{name}": round(tally.mean_quality[name], DIGITS) if tally.judged else None
            for name in scheme.scales
        },
        **tally.median_seconds,
    }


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
