"""The summary: as data for a program, and as the few lines that `hf-ted analyze` prints."""

from collections.abc import Iterable, Iterator
from typing import Any, Final, TypedDict

from ...utils.notices import counted
from ...utils.terminal import printable
from ..findings import Finding
from ..mood import DIGITS
from ..predicting import Scheme
from ..statistics.agreement import Agreement, in_words
from ..statistics.overview import Overview
from ..statistics.shares import Tally
from ..statistics.trend import Trend
from ..wording import CAUTION, percent, shortened, two_decimals

FIRST_TO_READ = 5
FIRST_KEYS: Final = ("rank", "id", "badness", "reason", "mood_end", "quote")
ID_LENGTH = 40
QUOTE_LENGTH = 100


class Share(TypedDict):
    count: int
    of: int
    share: float | None
    low: float | None
    high: float | None


class WorstGroup(TypedDict):
    column: str
    value: str
    went_badly: Share


class Summary(TypedDict):
    conversations: int
    turns: int
    judged: int
    not_judged: int
    no_customer: int
    languages: dict[str, int]
    model: str
    rank_by: str
    went_badly: Share
    mood_at_end: dict[str, int]
    emotions: dict[str, int]
    signals: dict[str, int]
    quality: dict[str, float]
    trend: dict[str, str | None]
    worst_groups: list[WorstGroup]
    agreement: list[Agreement]
    read_first: list[dict[str, Any]]


def share_of(tally: Tally) -> Share:
    share, low, high = (round(each, DIGITS) if tally.judged else None for each in (tally.share, *tally.interval()))
    return {"count": tally.went_badly, "of": tally.judged, "share": share, "low": low, "high": high}


def summary_of(overview: Overview, trend: Trend, scheme: Scheme, first: Iterable[Finding]) -> Summary:
    total = overview.total
    return {
        "conversations": total.conversations,
        "turns": overview.turns,
        "judged": total.judged,
        "not_judged": overview.not_judged,
        "no_customer": overview.silent,
        "languages": dict(overview.languages.most_common()),
        "model": scheme.model_name,
        "rank_by": scheme.ranking.by,
        "went_badly": share_of(total),
        "mood_at_end": {tone: overview.endings[tone] for tone in ("negative", "neutral", "positive")},
        "emotions": dict(overview.emotions.most_common()),
        "signals": {name: total.signals[name] for name in scheme.signals},
        "quality": {name: round(score, DIGITS) for name, score in overview.mean_quality.items()},
        "trend": {"period": trend.unit if trend.periods else None, "change": trend.change, "text": trend.sentence},
        "worst_groups": [
            {"column": column, "value": worst.value, "went_badly": share_of(worst.tally)}
            for column, _, worst in overview.breakdowns()
            if worst and column not in overview.rating_columns
        ],
        "agreement": list(overview.ratings.agreements()),
        "read_first": [{key: each[key] for key in FIRST_KEYS} for each in first if each["badness"] is not None],
    }


def summary_text(summary: Summary, scheme: Scheme) -> str:
    lines = [*_counts(summary, scheme), "", *_comparisons(summary), *_first(summary, scheme), "", CAUTION]
    return "\n".join(printable(line.replace("\n", " ")) for line in lines)


def _counts(summary: Summary, scheme: Scheme) -> Iterator[str]:
    yield f"{counted(summary['conversations'], 'conversation')}, {counted(summary['turns'], 'turn')}"
    if set(summary["languages"]) != {"en"}:
        yield "Languages: " + ", ".join(f"{code} {count:,}" for code, count in summary["languages"].items())
    if summary["not_judged"]:
        yield f"Not judged, since no model at hand reads the language: {summary['not_judged']:,}"
    if summary["judged"]:
        yield f"Went badly: {_share(summary['went_badly'])}"
    yield (
        "Customer's mood at the end: "
        + ", ".join(f"{count:,} {tone}" for tone, count in summary["mood_at_end"].items())
        + (f"; no customer speaks in {summary['no_customer']:,}" if summary["no_customer"] else "")
    )
    if turns := sum(summary["emotions"].values()):
        yield "Customer's turns: " + ", ".join(
            f"{name} {percent(n / turns)}" for name, n in summary["emotions"].items()
        )
    if signals := sorted((item for item in summary["signals"].items() if item[1]), key=lambda item: -item[1]):
        yield "Conversations with a signal: " + ", ".join(f"{name} {count:,}" for name, count in signals)
    if quality := summary["quality"]:
        means = (f"{name} {score:.2f} of {max(scheme.scales[name]):g}" for name, score in quality.items())
        yield "Mean quality: " + ", ".join(means)


def _comparisons(summary: Summary) -> Iterator[str]:
    yield str(summary["trend"]["text"])
    for group in summary["worst_groups"]:
        name = f"{shortened(group['column'], ID_LENGTH)} = {shortened(group['value'], ID_LENGTH) or '(blank)'}"
        yield f"Worse than the rest: {name}, where {_share(group['went_badly'])} went badly."
    yield from map(in_words, summary["agreement"])


def _first(summary: Summary, scheme: Scheme) -> Iterator[str]:
    by_mood = scheme.ranking.by_mood
    if first := summary["read_first"]:
        yield ""
        yield f"Read first ({'mood at the end, from -1 to +1' if by_mood else 'how badly it went, from 0 to 1'}):"
    ids = [shortened(chat["id"], ID_LENGTH) for chat in first]
    for name, chat in zip(ids, first, strict=True):
        figure = f"{two_decimals(chat['mood_end']):+.2f}" if by_mood else f"{two_decimals(chat['badness']):.2f}"
        yield f"{chat['rank']:>2}. {name:<{max(map(len, ids))}}  {figure}  {chat['reason']}"
        if chat["quote"]:
            yield f'    "{shortened(chat["quote"], QUOTE_LENGTH)}"'


def _share(share: Share) -> str:
    middle, low, high = (percent(each or 0) for each in (share["share"], share["low"], share["high"]))
    return f"{share['count']:,} of {share['of']:,} ({middle}; 95% interval {low} to {high})"
