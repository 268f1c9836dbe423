"""Counts of conversations, and what their shares can and cannot show."""

from collections import Counter
from dataclasses import dataclass, field, fields
from math import sqrt
from typing import TypedDict

from ..findings import Finding, classes_of
from ..mood import DIGITS
from ..replies import TIMES
from ..wording import percent

ENOUGH = 10  # judged conversations, below which nothing is called better or worse
# How often chance alone may pass for a rise, over all that are tested together. With a fall, that makes 5%.
FALSE_ALARMS = 0.025
Z = 1.959964


class Share(TypedDict):
    """With Wilson's 95% interval."""

    count: int
    of: int
    share: float | None
    low: float | None
    high: float | None


@dataclass
class Tally:
    """Shares are of the `judged`: those that a model has read, and in which the customer speaks."""

    conversations: int = 0
    judged: int = 0
    went_badly: int = 0
    signals: Counter[str] = field(default_factory=Counter)
    classes: Counter[tuple[str, str]] = field(default_factory=Counter)  # by criterion and label
    topics_gone_badly: Counter[str] = field(default_factory=Counter)
    powers: Counter[tuple[str, int]] = field(default_factory=Counter)  # the sums of each score, and of its square
    seconds: Counter[tuple[str, float]] = field(default_factory=Counter)  # to three digits, which bounds their number

    @classmethod
    def of(cls, finding: Finding) -> "Tally":
        times = ((name, finding.get(name)) for name in TIMES)
        tally = cls(1, seconds=Counter((name, float(f"{each:.3g}")) for name, each in times if each is not None))
        if finding["went_badly"] is not None:
            tally.judged, tally.went_badly = 1, int(finding["went_badly"])
            tally.signals.update(finding["signals"])
            tally.classes.update(classes_of(finding).items())
            tally.topics_gone_badly.update([finding["topic"]] if finding["topic"] and finding["went_badly"] else [])
            tally.powers.update({(name, n): score**n for name, score in finding["quality"].items() for n in (1, 2)})
        return tally

    def add(self, more: "Tally", sign: int = 1) -> "Tally":
        for name in _FIELDS:
            ours, theirs = getattr(self, name), getattr(more, name)
            if isinstance(ours, int):
                setattr(self, name, ours + sign * theirs)
            else:
                (ours.update if sign > 0 else ours.subtract)(theirs)
        return self

    def __add__(self, more: "Tally") -> "Tally":
        return Tally().add(self).add(more)

    def __sub__(self, part: "Tally") -> "Tally":
        return Tally().add(self).add(part, -1)

    @property
    def share(self) -> float:
        return self.went_badly / (self.judged or 1)

    @property
    def mean_quality(self) -> dict[str, float]:
        return {name: total / self.judged for (name, power), total in self.powers.items() if power == 1 and self.judged}

    @property
    def median_seconds(self) -> dict[str, float | None]:
        return {name: _median({at: n for (of, at), n in self.seconds.items() if of == name and n}) for name in TIMES}

    def interval(self) -> tuple[float, float]:
        return wilson(self.went_badly, self.judged)

    def __str__(self) -> str:
        return share_in_words(self.went_badly, self.judged)


_FIELDS = [each.name for each in fields(Tally)]


def wilson(count: int, of: int) -> tuple[float, float]:
    spread, middle = Z * sqrt(count * (of - count) / (of or 1) + Z * Z / 4), count + Z * Z / 2
    return max(0, (middle - spread) / (of + Z * Z)), min(1, (middle + spread) / (of + Z * Z))


def share_of(count: int, of: int) -> Share:
    share, low, high = (round(each, DIGITS) for each in (count / of, *wilson(count, of))) if of else (None,) * 3
    return {"count": count, "of": of, "share": share, "low": low, "high": high}


def share_in_words(count: int, of: int) -> str:
    return f"{percent(count / (of or 1))} ({count:,} of {of:,})"


def chance_of_excess(count: int, of: int, other_count: int, other_of: int) -> float:
    """Fisher's exact test: how often chance alone would put the first share this far above the second."""
    from scipy.stats import hypergeom

    if min(of, other_of) < ENOUGH or count * other_of <= other_count * of:
        return 1.0
    return float(hypergeom.sf(count - 1, of + other_of, count + other_count, of))


def chance_of_worse(tally: Tally, other: Tally) -> float:
    return chance_of_excess(tally.went_badly, tally.judged, other.went_badly, other.judged)


def _median(counts: dict[float, int]) -> float | None:
    total, seen, lower = sum(counts.values()), 0, None
    for value in sorted(counts):
        seen += counts[value]
        if lower is None and 2 * seen >= total:
            lower = value
        if lower is not None and 2 * seen > total:
            return (lower + value) / 2
    return None
