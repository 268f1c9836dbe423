"""How well the rank agrees with the ratings that an export holds."""

from array import array
from collections import defaultdict
from collections.abc import Iterator
from math import atanh, sqrt, tanh
from typing import TypedDict

from ...data.vocabulary.ratings import is_rating
from ...metrics.correlation import spearman
from ..findings import Finding
from ..user_columns import Cell
from .shares import ENOUGH

RATINGS_IN_WORDS = {"bad": 0, "good": 1}  # Zendesk's


class Agreement(TypedDict):
    """Spearman's correlation with its 95% interval, positive where the first ranks have the lowest ratings."""

    rating: str
    conversations: int
    spearman: float | None
    low: float | None
    high: float | None


class Ratings:
    def __init__(self) -> None:
        self._pairs: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))

    def add(self, finding: Finding, cells: dict[str, Cell]) -> None:
        if finding["badness"] is None:
            return
        for name, cell in cells.items():
            rating = cell if name in finding["ratings"] else RATINGS_IN_WORDS.get(str(cell).casefold())
            if isinstance(rating, int | float) and (name in finding["ratings"] or is_rating(name)):
                self._pairs[name].extend((-finding["badness"], rating))

    def agreements(self) -> Iterator[Agreement]:
        for name, pairs in self._pairs.items():
            ours, theirs = pairs[::2], pairs[1::2]
            found: Agreement = {"rating": name, "conversations": len(ours), "spearman": None, "low": None, "high": None}
            if len(ours) >= ENOUGH and min(ours) < max(ours) and min(theirs) < max(theirs):
                rho = spearman(ours, theirs)
                # Fisher's transform, with Bonett and Wright's variance for ranks. A bootstrap is slow at this size.
                middle, margin = atanh(rho * 0.999999), 1.96 * sqrt((1 + rho**2 / 2) / (len(ours) - 3))
                found["spearman"] = round(rho, 4)
                found["low"], found["high"] = round(tanh(middle - margin), 4), round(tanh(middle + margin), 4)
            yield found


def in_words(found: Agreement) -> str:
    about = f"Agreement of the rank with {found['rating']} ({found['conversations']:,} rated): "
    if found["spearman"] is None:
        return about + "too few ratings, or all alike, to tell."
    interval = f"95% interval {found['low']:.2f} to {found['high']:.2f}"
    return about + f"Spearman {found['spearman']:.2f}, {interval}. 1 is the same order, and 0 is chance."
