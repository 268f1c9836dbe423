"""A conversation's ratings, from the columns that the plan names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ...models.conversation import TurnRecord
from ..journal import BadRecord, Journal, Place
from ..options import Options
from ..records import Fields
from ..vocabulary.ratings import (
    NAMES_OF_CLASSES,
    SCALE,
    THUMBS,
    Scores,
    criterion,
    is_rating,
    kind_of_rating,
    scores_of,
)
from ..vocabulary.values import as_label

Rated = dict[str, Scores]  # by column


class Ratings:
    def __init__(self, kinds: dict[str, str], options: Options, journal: Journal) -> None:
        self.kinds = kinds
        self.options = options
        self.journal = journal
        self.spellings: dict[tuple[str, str], str] = {}

    def meet(self, names: Iterable[str]) -> None:
        """Columns that the sample lacked."""
        if self.options.rating_columns is None:
            self.kinds.update({name: "" for name in names if is_rating(name) and name not in self.kinds})

    def of(self, row: Fields, place: Place) -> Rated:
        """A cell that is no rating is left out, and so stays in `meta`."""
        rated: Rated = {}
        for name, kind in list(self.kinds.items()):
            cell = row.get(name)
            if cell is None or cell == "":
                rated[name] = []
                continue
            # A column that was still empty in the sample shows its kind with its first value.
            found = kind or kind_of_rating(name, [cell], bool(self.options.rating_columns))
            if found is None:
                del self.kinds[name]
                continue
            self.kinds[name] = found
            try:
                scores = scores_of(cell, found or THUMBS)
                rated[name] = self._spelt_alike(name, scores) if found == NAMES_OF_CLASSES else scores
            except BadRecord as error:
                self.journal.odd(f"in the rating {name!r}, {error}", "it counts as no rating", place)
        return rated

    def _spelt_alike(self, column: str, names: list[str]) -> list[str]:
        """People type "Solved" and "solved". The first spelling stands for all."""
        return [self.spellings.setdefault((column, " ".join(name.casefold().split())), name) for name in names]

    def agreed(self, rows: Sequence[tuple[Place, TurnRecord | None, Rated]]) -> Rated:
        """A rating repeated on every row is one rater's. One that varies is about the messages, and stays on them."""
        ratings = {}
        for name, kind in self.kinds.items():
            rated = [(turn, given[name]) for _, turn, given in rows if given.get(name)]
            if len({tuple(scores) for _, scores in rated}) < 2:
                ratings.update({criterion(name): scores for _, scores in rated[:1]})
                continue
            if kind == THUMBS:
                ratings[criterion(name)] = _votes(rated)
            elif self.options.rating_columns and not self.options.plan:
                [(usual, _)] = Counter(tuple(scores) for _, scores in rated).most_common(1)
                place = next(place for place, _, given in rows if tuple(given.get(name) or usual) != usual)
                cause = f"the rating {name!r} differs from that of its conversation's other rows"
                self.journal.mend(cause, "the conversation counts as having none, and it stays on the turns", place)
            else:
                self.journal.remarks[f"conversations in which {name!r} varies, and so is no rating"] += 1
            for turn, scores in rated:
                if turn is not None:
                    turn["meta"][name] = scores[0] if len(scores) == 1 else scores
        return ratings


def stated_ratings(ratings: Fields, place: Place, journal: Journal) -> Rated:
    """A record's own `ratings`, in which any word is the name of a class."""
    rated = {}
    for name, cell in ratings.items():
        if type(cell) is list and all(type(score) is int for score in cell):
            rated[as_label(name)] = list(cell)
            continue
        is_names = isinstance(cell, list) and any(isinstance(x, str) and re.search(r"[^\W\d]", x) for x in cell)
        try:
            is_names = is_names or kind_of_rating("", [cell], True) in (NAMES_OF_CLASSES, THUMBS)
            rated[as_label(name)] = scores_of(cell, NAMES_OF_CLASSES if is_names else SCALE)
        except BadRecord as error:
            journal.mend(f"in the rating {name!r}, {error}", "it counts as no rating", place)
    return {name: scores for name, scores in rated.items() if scores}


def _votes(rated: Sequence[tuple[TurnRecord | None, Scores]]) -> Scores:
    """Each thumb is a rater. A question and its answer share their row's."""
    places = [(turn["meta"]["row"], turn["meta"].get("position")) if turn else at for at, (turn, _) in enumerate(rated)]
    return [
        vote for votes in dict(zip(places, (scores for _, scores in rated), strict=True)).values() for vote in votes
    ]
