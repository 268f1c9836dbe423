"""Counts over all the conversations, for the summary, the trend and the report's charts."""

from collections import Counter, defaultdict
from math import floor

from ..findings import Finding, counts_toward_mood
from ..mood import NOTICEABLE, tone
from ..user_columns import UserColumns, conversation_cells
from .agreement import Ratings
from .groups import Breakdown, Groups
from .shares import Tally
from .trend import Days

BARS_A_SIDE = round(1 / NOTICEABLE)


class Overview:
    def __init__(self) -> None:
        self.total = Tally()
        self.turns = self.not_judged = self.silent = self.fell = self.recovered = self.unsure_turns = self.cut_turns = 0
        self.endings: Counter[str] = Counter()
        self.emotions: Counter[str] = Counter()
        self.languages: Counter[str] = Counter()
        self.histogram = [0] * (2 * BARS_A_SIDE)
        self.columns, self.days, self.ratings, self._groups = UserColumns(), Days(), Ratings(), Groups()
        self.rating_columns: set[str] = set()
        self._quality_sums: defaultdict[str, float] = defaultdict(float)

    def add(self, finding: Finding) -> None:
        cells = conversation_cells(finding)
        for counts in (self.total, self.columns, self.days):
            counts.add(finding)
        self.ratings.add(finding, cells)
        self._groups.add(finding, cells)
        self.turns += len(finding["turns"])
        self.cut_turns += sum(turn.get("truncated", False) for turn in finding["turns"])
        self.languages[finding["language"]] += 1
        self.rating_columns.update(finding["ratings"])
        end = finding["mood_end"]
        if end is None:
            self.silent += finding["read"]
            self.not_judged += not finding["read"]
            return
        for criterion, score in finding["quality"].items():
            self._quality_sums[criterion] += score
        self.endings[tone(end)] += 1
        self.histogram[_bar(end)] += 1
        self.fell += finding["fell_at_turn"] is not None
        self.recovered += finding["recovered"]
        for turn in filter(counts_toward_mood, finding["turns"]):
            self.emotions[turn["emotion"]] += 1
            self.unsure_turns += turn["unsure"]

    @property
    def mean_quality(self) -> dict[str, float]:
        return {criterion: total / self.total.judged for criterion, total in self._quality_sums.items()}

    def breakdowns(self) -> list[Breakdown]:
        """Ratings come last: that the lowest rated went worst is no news."""
        found = self._groups.breakdowns(self.columns.of_conversations(), self.total)
        return sorted(found, key=lambda breakdown: (breakdown.column in self.rating_columns, breakdown.worst is None))


def _bar(mood: float) -> int:
    """Bars are counted outward from zero, so that each holds moods of one tone only."""
    steps = min(floor(abs(mood) / NOTICEABLE), BARS_A_SIDE - 1)
    return BARS_A_SIDE + steps if mood >= 0 else BARS_A_SIDE - 1 - steps
