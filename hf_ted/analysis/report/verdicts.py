"""What the statistics found in the whole export, as the page shows it beside its charts."""

from collections.abc import Sequence
from typing import Any

from ..findings import TOPIC
from ..predicting import Scheme
from ..reasons import ENDING
from ..statistics.comparison import Comparison, Side
from ..statistics.groups import FOUND, Breakdown
from ..statistics.shares import ENOUGH, Tally, share_in_words
from ..statistics.trend import Rise, Trend
from ..wording import duration, shortened
from .entries import CELL_LENGTH

PERIODS_CHARTED = 120


def time_name(key: str) -> str:
    return key.removesuffix("_seconds").replace("_", " ").capitalize()


def trend_on_page(trend: Trend, scheme: Scheme, topics: Sequence[str]) -> dict[str, object]:
    def filters(rise: Rise) -> dict[str, object]:
        column, value = rise["column"], rise["value"]
        if column == "signal":
            return {f"signal {scheme.signals.index(value)}": True}
        if column == TOPIC and value in topics:
            return {"topic": topics.index(value)}
        return {f"class {list(scheme.classes).index(column)}": value}

    compared = [period for period in trend.periods if period.name in (trend.compared or ())]
    was_tested = compared and min(period.tally.judged for period in compared) >= ENOUGH
    kinds = [
        kind for kind, has in ((TOPIC, topics), (ENDING, ENDING in scheme.classes), ("signal", scheme.signals)) if has
    ]
    return {
        "periods": [(period.name, period.partial) for period in trend.periods[-PERIODS_CHARTED:]],
        "isCut": len(trend.periods) > PERIODS_CHARTED,
        "change": trend.change,
        "sentence": trend.sentence,
        "risen": [
            {
                "column": rise["column"],
                "value": rise["value"],
                "shares": [rise["before"]["share"], rise["last"]["share"]],
                "text": rise["text"],
                "filters": {"period": f"{trend.unit} {compared[-1].name}", **filters(rise)},
            }
            for rise in trend.rises
        ],
        "nothingRose": f"No {' or '.join(kinds)} rose by more than chance."
        if was_tested and kinds and not trend.rises
        else None,
    }


def breakdown_on_page(breakdown: Breakdown, total: Tally, scheme: Scheme) -> dict[str, object]:
    column, groups, worst = breakdown
    if worst:
        name = shortened(worst.value, CELL_LENGTH) or "(blank)"
        sentence = f"{name} is worse than the rest by more than chance: {worst.tally}, against {total - worst.tally}."
    elif column in map(FOUND.format, scheme.classes):
        sentence = "One model says both, so these groups are not tested."
    else:
        sentence = "No group is clearly worse than the rest."
    values = [shortened(group.value, CELL_LENGTH) for group in groups]
    return {"column": column, "values": values, "sentence": sentence, "isWorse": worst is not None}


def comparison_on_page(comparison: Comparison, scheme: Scheme, times: Sequence[str]) -> dict[str, Any]:
    """A table with a row a group, and the summary's sentences."""

    def cells(side: Side) -> list[str]:
        badly, endings = side["went_badly"], side["classes"].get(ENDING, {})
        return [
            share_in_words(badly["count"], badly["of"]),
            *([share_in_words(endings.get("solved", 0), badly["of"])] * has_solved),
            *(f"{side['quality'][name]:.2f}" if name in side["quality"] else "–" for name in scheme.scales),
            *("–" if (seconds := side["times"][key]) is None else duration(seconds) for key in times),
        ]

    has_solved = "solved" in scheme.classes.get(ENDING, ())
    return {
        "column": comparison["column"],
        "head": [comparison["column"], "Went badly", *["Solved"] * has_solved, *scheme.scales, *map(time_name, times)],
        "rows": [(shortened(side["value"], CELL_LENGTH), cells(side)) for side in comparison["groups"]],
        "text": comparison["text"],
    }
