"""A row for each topic, as the summary, topics.csv and the report all have it."""

from collections.abc import Iterator, Mapping
from typing import Any, TypedDict

from ..predicting import Scheme
from ..reasons import ENDING
from ..statistics.shares import Tally, share_of
from ..wording import UNCLEAR
from .finder import Topics
from .kept import OTHER_NAME

COUNTS = {"topic": str, "typical_message": str, "conversations": int, "judged": int, "went_badly": int}
SHARES = {"share": "share", "share_low": "low", "share_high": "high"}
PRINTED = 5


class TopicsSummary(TypedDict):
    found: list[dict[str, Any]]
    notice: str | None  # why there are none


def topic_columns(scheme: Scheme) -> dict[str, type]:
    return COUNTS | dict.fromkeys(SHARES, float) | {f"{ENDING}_{label}": int for label in _endings(scheme)}


def topics_summary(topics: Topics, tallies: Mapping[str, Tally], scheme: Scheme) -> TopicsSummary:
    """The most bad conversations first, and "other" last. A kept topic has its row even in a week without it."""
    typical = dict(zip(topics.kept.names, topics.typical, strict=True)) if topics.kept else {}
    rows: list[dict[str, Any]] = []
    for name in [*typical, *tallies.keys() & {OTHER_NAME}]:
        tally = tallies.get(name, Tally())
        share: Mapping[str, object] = share_of(tally.went_badly, tally.judged)
        cells = [name, typical.get(name, ""), tally.conversations, tally.judged, tally.went_badly]
        cells += [*(share[key] for key in SHARES.values()), *(tally.classes[ENDING, x] for x in _endings(scheme))]
        rows.append(dict(zip(topic_columns(scheme), cells, strict=True)))
    rows.sort(key=lambda row: (row["topic"] == OTHER_NAME, -row["went_badly"], -row["conversations"]))
    return {"found": rows, "notice": topics.notice}


def topics_text(summary: TopicsSummary) -> Iterator[str]:
    if summary["notice"]:
        yield summary["notice"]
    if named := [row for row in summary["found"] if row["topic"] != OTHER_NAME]:
        yield f"Topics with the most that went badly, of {len(named)}:"
    for row in named[:PRINTED]:
        yield f"  {row['topic']}: {row['went_badly']:,} of {row['judged']:,}"


def _endings(scheme: Scheme) -> list[str]:
    return [*scheme.classes[ENDING], UNCLEAR] if ENDING in scheme.classes else []
