"""`compare`: whether one prompt, bot or team does better than another."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from math import ceil, hypot, sqrt
from typing import TypedDict

from ...models.errors import InputError
from ...utils.notices import counted
from ..chats import Chat
from ..findings import TOPIC, Finding
from ..mood import DIGITS
from ..user_columns import names_column
from ..wording import UNCLEAR, shortened
from .groups import Group, chat_values, group_key
from .shares import ENOUGH, Share, Tally, Z, chance_of_worse, share_of

MOST_COMPARED = 10
NAME_LENGTH = 40
Z_FOR_POWER = 0.8416  # four runs in five would show the gap
LEAST_GAP = 0.05  # no smaller one is worth collecting conversations for
# Each way. By the interval alone, noise gets a verdict in up to 4.7% of runs, which leaves no room under 5%.
GAP_BY_CHANCE = 0.015
TOPICS_BY_CHANCE = 0.001


class Difference(TypedDict):
    """A later group's figure minus the first's, with its 95% interval."""

    value: float
    low: float
    high: float


class Side(TypedDict):
    value: str
    conversations: int
    went_badly: Share
    quality: dict[str, float]
    classes: dict[str, dict[str, int]]
    times: dict[str, float | None]


class Contrast(TypedDict):
    difference: Difference | None  # in the share that went badly
    change: str  # "worse", "better" or "unclear"
    quality: dict[str, Difference]
    more_needed: int | None  # conversations, in both groups together
    topic_warning: str | None


class Comparison(Contrast):
    """The second group against the first. `further` has each later group against the first."""

    column: str
    groups: list[Side]
    further: list[Contrast]
    left_out: int  # those with no value in the column, or with several
    text: list[str]


class Compared:
    """Looks for the column in the `chats` at once, so that a wrong one is refused before a model runs."""

    def __init__(self, column: str, chats: Iterable[Chat]) -> None:
        self._column = _found_column(column, chats)
        self._groups: dict[str, Group] = {}
        self._left_out = 0

    def add(self, finding: Finding, tally: Tally) -> None:
        values = chat_values(finding).get(self._column, [])
        # One conversation on both sides would make them alike, and the interval too narrow.
        if len(values) == 1:
            self._groups.setdefault(group_key(values[0]), Group(values[0], Tally())).tally.add(tally)
        else:
            self._left_out += 1

    def comparison(self) -> Comparison:
        groups = [self._groups[key] for key in sorted(self._groups, key=_in_natural_order)]
        first, *later = [*groups, *[Group("", Tally())] * (2 - len(groups))]
        contrasts = [_contrast(first.tally, group.tally, len(later)) for group in later]
        text = [line for pair in zip(later, contrasts, strict=True) for line in _in_words(self._column, first, *pair)]
        if self._left_out:
            text.append(f"Not compared, for having no value or several: {counted(self._left_out, 'conversation')}.")
        return {
            "column": self._column,
            "groups": list(map(_side, groups)),
            **contrasts[0],
            "further": contrasts[1:],
            "left_out": self._left_out,
            "text": text,
        }


def _found_column(wanted: str, chats: Iterable[Chat]) -> str:
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for chat in chats:
        for column, values in chat_values(chat).items():
            if len(seen[column]) <= MOST_COMPARED:
                seen[column].update(map(group_key, values))
    usable = [name for name, values in seen.items() if 1 < len(values) <= MOST_COMPARED]
    found = [wanted] if wanted in seen else [name for name in seen if names_column(wanted, name)]
    if len(found) != 1:
        fault = "which could be several columns" if found else "which is no column of the results"
    elif found[0] not in usable:
        fault = "which has " + (f"over {MOST_COMPARED} values" if len(seen[found[0]]) > 1 else "only one value")
    else:
        return found[0]
    advice = f"Choose one of: {', '.join(usable)}." if usable else f"No column has 2 to {MOST_COMPARED} values."
    raise InputError(f"`compare=` names {wanted!r}, {fault}. {advice}")


def _in_natural_order(key: str) -> list[str]:
    """v2 comes before v10."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"((?<![\d.])\d+)", key)]


def _side(group: Group) -> Side:
    tally, classes = group.tally, defaultdict[str, dict[str, int]](dict)
    for (criterion, label), count in tally.classes.most_common():
        classes[criterion][label] = count
    return {
        "value": group.value,
        "conversations": tally.conversations,
        "went_badly": share_of(tally.went_badly, tally.judged),
        "quality": {name: round(score, DIGITS) for name, score in tally.mean_quality.items()},
        "classes": dict(classes),
        "times": tally.median_seconds,
    }


def _contrast(first: Tally, second: Tally, contrasts: int) -> Contrast:
    """The intervals are widened for the number of `contrasts` (Bonferroni)."""
    found = Contrast(difference=None, change=UNCLEAR, quality={}, more_needed=None, topic_warning=None)
    if min(first.judged, second.judged) > 1:
        level = 1 - 0.05 / contrasts
        found["difference"] = gap = _share_difference(first, second, level)
        found["quality"] = {name: _mean_difference(first, second, name, level) for name in first.mean_quality}
        if min(first.judged, second.judged) >= ENOUGH:
            if gap["low"] > 0 and chance_of_worse(second, first) * contrasts <= GAP_BY_CHANCE:
                found["change"] = "worse"
            elif gap["high"] < 0 and chance_of_worse(first, second) * contrasts <= GAP_BY_CHANCE:
                found["change"] = "better"
            found["topic_warning"] = _topic_warning(first, second, gap)
        if found["change"] == UNCLEAR:
            found["more_needed"] = _more_needed(first, second, gap)
    return found


def _difference(value: float, low: float, high: float) -> Difference:
    return {"value": round(value, DIGITS), "low": round(low, DIGITS), "high": round(high, DIGITS)}


def _share_difference(first: Tally, second: Tally, level: float) -> Difference:
    """Newcombe's interval with the correction for continuity. Without it, chance passes for a gap over 5% of times."""
    from scipy.stats import binomtest

    one, two = (binomtest(x.went_badly, x.judged).proportion_ci(level, "wilsoncc") for x in (first, second))
    gap = second.share - first.share
    below = hypot(second.share - two.low, one.high - first.share)
    return _difference(gap, gap - below, gap + hypot(two.high - second.share, first.share - one.low))


def _mean_difference(first: Tally, second: Tally, name: str, level: float) -> Difference:
    """Student's interval, with the smaller group's degrees of freedom."""
    from scipy.stats import t

    gap = second.mean_quality[name] - first.mean_quality[name]
    errors = [
        max(0, x.powers[name, 2] / x.judged - x.mean_quality[name] ** 2) / (x.judged - 1) for x in (first, second)
    ]
    margin = float(t.ppf((1 + level) / 2, min(first.judged, second.judged) - 1)) * sqrt(sum(errors))
    return _difference(gap, gap - margin, gap + margin)


def _more_needed(first: Tally, second: Tally, gap: Difference) -> int:
    """To show the gap that was seen, or `LEAST_GAP` if that is more, by Fleiss's formula for two equal groups."""
    if max(-gap["low"], gap["high"]) < LEAST_GAP:
        return 0
    size, share = max(abs(gap["value"]), LEAST_GAP), min(max((first + second).share, LEAST_GAP), 1 - LEAST_GAP)
    each = max(ENOUGH, (Z + Z_FOR_POWER) ** 2 * 2 * share * (1 - share) / size**2 + 2 / size)
    return int(float(f"{max(ENOUGH, sum(max(0, ceil(each) - x.judged) for x in (first, second))):.2g}"))


def _topic_warning(first: Tally, second: Tally, gap: Difference) -> str | None:
    """If each topic went badly as often in both groups, their mix of topics alone would give a gap."""
    from scipy.stats import chi2_contingency

    one, two = (Counter({label: n for (of, label), n in x.classes.items() if of == TOPIC}) for x in (first, second))
    both, gone_badly = one + two, first.topics_gone_badly + second.topics_gone_badly
    if len(both) < 2 or not (one and two):
        return None
    shifts = {topic: two[topic] / two.total() - one[topic] / one.total() for topic in both}
    by_mix = sum(shift * gone_badly[topic] / both[topic] for topic, shift in shifts.items())
    matters = abs(by_mix) >= max(abs(gap["value"]), (gap["high"] - gap["low"]) / 2) / 2
    if not matters or chi2_contingency([[x[topic] for topic in both] for x in (one, two)]).pvalue > TOPICS_BY_CHANCE:
        return None
    usual = gone_badly.total() / both.total()
    topic = max(shifts, key=lambda topic: by_mix * shifts[topic] * (gone_badly[topic] / both[topic] - usual))
    return (
        f"The groups' topics differ, which alone would give a gap of {_points(by_mix)} points: “{topic}” is "
        f"{two[topic] / two.total():.0%} of the one and {one[topic] / one.total():.0%} of the other."
    )


def _points(share: float) -> str:
    return f"{100 * share:+.1f}"


def _in_words(column: str, first: Group, second: Group, found: Contrast) -> Iterator[str]:
    column, one, two = (shortened(name, NAME_LENGTH) for name in (column, first.value, second.value))
    if (gap := found["difference"]) is None:
        yield f"By {column}, too few conversations are judged to compare {two or 'any other'} with {one or 'a first'}."
        return
    verdict = "not clearly better or worse" if found["change"] == UNCLEAR else found["change"]
    yield (
        f"By {column}, {two} is {verdict} than {one}: {second.tally} went badly, against {first.tally}. "
        f"The difference is {_points(gap['value'])} points; 95% interval {_points(gap['low'])} to "
        f"{_points(gap['high'])}."
    )
    if quality := found["quality"]:
        scores = (f"{name} {x['value']:+.2f} ({x['low']:+.2f} to {x['high']:+.2f})" for name, x in quality.items())
        yield f"Quality, {two} minus {one}: {', '.join(scores)}."
    if found["more_needed"]:
        size = 100 * max(abs(gap["value"]), LEAST_GAP)
        yield f"About {found['more_needed']:,} more conversations would settle a gap of {size:.0f} points."
    elif found["more_needed"] == 0:
        yield f"Any gap is under {100 * LEAST_GAP:.0f} points."
    if found["topic_warning"]:
        yield found["topic_warning"]
