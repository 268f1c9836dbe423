"""Counts of conversations, and what their shares can and cannot show."""

from collections import Counter
from dataclasses import dataclass, field
from math import hypot, sqrt
from statistics import NormalDist

from ..findings import Finding
from ..wording import percent

ENOUGH = 10  # judged conversations, below which nothing is called better or worse


@dataclass
class Tally:
    """Shares are of the `judged`: those that a model has read, and in which the customer speaks."""

    conversations: int = 0
    judged: int = 0
    went_badly: int = 0
    signals: Counter[str] = field(default_factory=Counter)

    def add(self, finding: Finding) -> None:
        self.conversations += 1
        if finding["went_badly"] is not None:
            self.judged += 1
            self.went_badly += finding["went_badly"]
            self.signals.update(finding["signals"])

    def __add__(self, more: "Tally") -> "Tally":
        counts = (self.conversations + more.conversations, self.judged + more.judged, self.went_badly + more.went_badly)
        return Tally(*counts, self.signals + more.signals)

    def __sub__(self, part: "Tally") -> "Tally":
        counts = (self.conversations - part.conversations, self.judged - part.judged, self.went_badly - part.went_badly)
        return Tally(*counts, self.signals - part.signals)

    @property
    def share(self) -> float:
        return self.went_badly / (self.judged or 1)

    def interval(self, comparisons: int = 1) -> tuple[float, float]:
        """Wilson's 95% interval of the share, widened for one that was picked out of several (Bonferroni)."""
        z, size = NormalDist().inv_cdf(1 - 0.025 / comparisons), self.judged
        spread = z * sqrt(size * self.share * (1 - self.share) + z * z / 4)
        middle = self.went_badly + z * z / 2
        return max(0, (middle - spread) / (size + z * z)), min(1, (middle + spread) / (size + z * z))

    def is_worse_than(self, other: "Tally", comparisons: int = 1) -> bool:
        """Whether Newcombe's interval of the difference lies above zero."""
        below, above = self.share - self.interval(comparisons)[0], other.interval(comparisons)[1] - other.share
        return min(self.judged, other.judged) >= ENOUGH and self.share - other.share > hypot(below, above)

    def __str__(self) -> str:
        return f"{percent(self.share)} ({self.went_badly:,} of {self.judged:,})"
