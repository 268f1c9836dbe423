"""What a column rates, and its cells as scores on a scale, as thumbs, or as names with no order."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from ..journal import BadRecord
from ..records import Json
from .names import has_named, plain_word
from .values import NO_NUMBER, as_label, as_scores, as_text, is_blank

SCALE, THUMBS, NAMES_OF_CLASSES = "scale", "thumbs", "names"
VOTES = {
    **dict.fromkeys(("up", "thumbsup", "thumbup", "like", "liked", "upvote", "good", "positive", "helpful", "👍"), 1),
    **dict.fromkeys(("down", "thumbsdown", "thumbdown", "dislike", "disliked", "downvote", "bad", "negative", "👎"), 0),
    **dict.fromkeys(("unhelpful", "nothelpful", "no", "false", "f"), 0),
    **dict.fromkeys(("yes", "true", "t"), 1),
}
NO_VOTE = NO_NUMBER | {"offered", "unoffered", "unrated", "notrated"}
Scores = list[Any]  # one for each rater: all numbers, or all names


@lru_cache(maxsize=4096)
def is_rating(name: str) -> bool:
    """Whether the name alone suggests one."""
    about_a_rating = re.search("(?i:(id|time|date|count|comment|reason|text)|[ _](at|by|on))$", name)
    return name.startswith("ratings.") or (has_named([name], "rating", "thumbs", "ending") and not about_a_rating)


def criterion(column: str) -> str:
    return as_label(column.removeprefix("ratings.").removeprefix("meta.").removeprefix("metadata."))


def kind_of_rating(name: str, cells: Iterable[Json], is_given: bool) -> str | None:
    """None if the cells are no ratings, and "" while none is filled. A mark such as "--" says nothing either way."""
    filled = [cell for cell in cells if _scores_or_none(cell, THUMBS) != []]
    if not filled:
        return ""
    for kind in (SCALE, THUMBS):
        if sum(_scores_or_none(cell, kind) is not None for cell in filled) * 2 >= len(filled):
            return THUMBS if has_named([name], "thumbs") and _are_votes(filled) else kind
    return NAMES_OF_CLASSES if is_given or has_named([name], "ending") else None


def scores_of(cell: Json, kind: str) -> Scores:
    if kind == SCALE:
        return as_scores(cell)
    items = [item for item in (cell if isinstance(cell, list) else [cell]) if not is_blank(item)]
    if kind == NAMES_OF_CLASSES:
        return [as_label(as_text(item)) for item in items]
    words = [as_text(item)[:1] if as_text(item)[:1] in ("👍", "👎") else plain_word(as_text(item)) for item in items]
    if all(word in VOTES or word in NO_VOTE for word in words):
        return [VOTES[word] for word in words if word in VOTES]
    return as_scores(cell)


def _are_votes(cells: list[Json]) -> bool:
    return all(score in (-1, 0, 1) for cell in cells for score in _scores_or_none(cell, THUMBS) or ())


def _scores_or_none(cell: Json, kind: str) -> Scores | None:
    try:
        return scores_of(cell, kind)
    except BadRecord:
        return None
