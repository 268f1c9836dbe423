"""Counts over all the conversations, for the summary, the trend and the report's charts."""

from collections import Counter, defaultdict

from ...data.vocabulary.ratings import is_rating
from ..findings import Finding, counts_toward_mood
from ..mood import tone
from ..user_columns import UserColumns, conversation_cells
from .agreement import Ratings
from .comparison import Compared
from .doubts import Doubts
from .groups import Breakdown, Groups
from .shares import Tally
from .trend import Days


class Overview:
    def __init__(self, compared: Compared | None = None) -> None:
        self.total, self.compared = Tally(), compared
        self.turns = self.not_judged = self.silent = self.cut_turns = 0
        self.moods_at_end: Counter[str] = Counter()
        self.emotions: Counter[str] = Counter()
        self.languages: Counter[str] = Counter()
        self.columns, self.days, self.ratings, self.doubts = UserColumns(), Days(), Ratings(), Doubts()
        self.rating_columns: set[str] = set()
        self.failed_to_load: str | None = None  # a starter whose conversations are therefore not judged
        self.topics: defaultdict[str, Tally] = defaultdict(Tally)
        self._groups = Groups()

    def add(self, finding: Finding) -> None:
        tally = Tally.of(finding)
        self.total.add(tally)
        self.days.add(finding, tally)
        self._groups.add(finding, tally)
        if finding["topic"]:
            self.topics[finding["topic"]].add(tally)
        if self.compared:
            self.compared.add(finding, tally)
        self.columns.add(finding)
        self.ratings.add(finding, conversation_cells(finding))
        self.turns += len(finding["turns"])
        self.cut_turns += sum("truncated" in turn.get("result", ()) for turn in finding["turns"])
        self.languages[finding["language"]] += 1
        self.rating_columns.update(finding["ratings"])
        end = finding["mood_end"]
        if end is None:
            self.silent += finding["read"]
            self.not_judged += not finding["read"]
            return
        self.doubts.add(finding)
        self.moods_at_end[tone(end)] += 1
        for turn in filter(counts_toward_mood, finding["turns"]):
            self.emotions[turn["result"]["label"]] += 1

    @property
    def mean_quality(self) -> dict[str, float]:
        return self.total.mean_quality

    def breakdowns(self) -> list[Breakdown]:
        """A rating is no group: that the lowest rated went worst is no news."""
        columns = (name for name in self.columns.of_conversations() if name not in self.rating_columns)
        return self._groups.breakdowns((name for name in columns if not is_rating(name)), self.total)
