"""The summary: as data for a program, and as the few lines that `hf-ted analyze` prints."""

from collections.abc import Iterable, Iterator
from typing import Any, Final, TypedDict

from ...utils.notices import counted
from ...utils.terminal import printable
from ..findings import Finding
from ..mood import DIGITS
from ..predicting import Scheme
from ..reasons import ENDING
from ..statistics.agreement import Agreement, in_words
from ..statistics.comparison import Comparison
from ..statistics.overview import Overview
from ..statistics.shares import Share, Tally, share_of
from ..statistics.trend import Rise, Trend
from ..topics.finder import Topics
from ..topics.table import TopicsSummary, topics_summary, topics_text
from ..wording import CAUTION, UNCLEAR, duration, percent, shortened, two_decimals

FIRST_TO_READ = 5
FIRST_KEYS: Final = ("rank", "id", "badness", "reason", "mood_end", "quote")
ID_LENGTH = 40
QUOTE_LENGTH = 100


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
    failed_to_load: str | None
    languages: dict[str, int]
    model: str
    rank_by: str
    notices: list[str]
    endings: dict[str, int]
    classes: dict[str, dict[str, int]]
    went_badly: Share
    mood_at_end: dict[str, int]
    emotions: dict[str, int]
    signals: dict[str, int]
    quality: dict[str, float]
    times: dict[str, float | None]
    trend: dict[str, Any]
    topics: TopicsSummary
    what_changed: list[Rise]
    comparison: Comparison | None
    worst_groups: list[WorstGroup]
    agreement: list[Agreement]
    read_first: list[dict[str, Any]]


def summary_of(overview: Overview, trend: Trend, scheme: Scheme, topics: Topics, first: Iterable[Finding]) -> Summary:
    total, agreements = overview.total, list(overview.ratings.agreements())
    classes = {
        name: {label: total.classes[name, label] for label in (*labels, UNCLEAR)}
        for name, labels in scheme.classes.items()
    }
    return {
        "conversations": total.conversations,
        "turns": overview.turns,
        "judged": total.judged,
        "not_judged": overview.not_judged,
        "no_customer": overview.silent,
        "failed_to_load": overview.failed_to_load,
        "languages": dict(overview.languages.most_common()),
        "model": scheme.model_name,
        "rank_by": scheme.ranking.by,
        "notices": overview.doubts.notices(scheme, agreements),
        "endings": classes.get(ENDING, {}),
        "classes": classes,
        "went_badly": _badly(total),
        "mood_at_end": {tone: overview.moods_at_end[tone] for tone in ("negative", "neutral", "positive")},
        "emotions": dict(overview.emotions.most_common()),
        "signals": {name: total.signals[name] for name in scheme.signals},
        "quality": {name: round(score, DIGITS) for name, score in overview.mean_quality.items()},
        "times": total.median_seconds,
        "trend": {
            "period": trend.unit if trend.periods else None,
            "change": trend.change,
            "compared": trend.compared and list(trend.compared),
            "text": trend.sentence,
        },
        "topics": topics_summary(topics, overview.topics, scheme),
        "what_changed": trend.rises,
        "comparison": overview.compared.comparison() if overview.compared else None,
        "worst_groups": [
            {"column": column, "value": worst.value, "went_badly": _badly(worst.tally)}
            for column, _, worst in overview.breakdowns()
            if worst
        ],
        "agreement": agreements,
        "read_first": [{key: each[key] for key in FIRST_KEYS} for each in first if each["badness"] is not None],
    }


def _badly(tally: Tally) -> Share:
    return share_of(tally.went_badly, tally.judged)


def summary_text(summary: Summary, scheme: Scheme) -> str:
    lines = [*_counts(summary, scheme), "", *_comparisons(summary), *_first(summary, scheme)]
    lines += ["", *summary["notices"], CAUTION]
    return "\n".join(printable(line.replace("\n", " ")) for line in lines)


def _counts(summary: Summary, scheme: Scheme) -> Iterator[str]:
    yield f"{counted(summary['conversations'], 'conversation')}, {counted(summary['turns'], 'turn')}"
    if set(summary["languages"]) != {"en"}:
        yield "Languages: " + ", ".join(f"{code} {count:,}" for code, count in summary["languages"].items())
    if summary["not_judged"]:
        yield f"Not judged, since no model at hand reads the language: {summary['not_judged']:,}"
    if summary["judged"]:
        for name in sorted(summary["classes"], key=lambda name: name != ENDING):
            counts = (f"{n:,} {label.replace('_', ' ')}" for label, n in summary["classes"][name].items() if n)
            yield f"{'Endings' if name == ENDING else name}: {', '.join(counts)}"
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
        yield "Conversations with a signal at some turn: " + ", ".join(f"{name} {count:,}" for name, count in signals)
    if quality := summary["quality"]:
        means = (f"{name} {score:.2f} of {max(scheme.scales[name]):g}" for name, score in quality.items())
        yield "Mean quality: " + ", ".join(means)
    if times := {name.removesuffix("_seconds"): each for name, each in summary["times"].items() if each is not None}:
        yield "Median times: " + ", ".join(f"{name.replace('_', ' ')} {duration(x)}" for name, x in times.items())


def _comparisons(summary: Summary) -> Iterator[str]:
    yield str(summary["trend"]["text"])
    yield from (rise["text"] for rise in summary["what_changed"])
    yield from summary["comparison"]["text"] if summary["comparison"] else ()
    for group in summary["worst_groups"]:
        name = f"{shortened(group['column'], ID_LENGTH)} = {shortened(group['value'], ID_LENGTH) or '(blank)'}"
        yield f"Worse than the rest: {name}, where {_share(group['went_badly'])} went badly."
    yield from map(in_words, summary["agreement"])
    yield from topics_text(summary["topics"])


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
