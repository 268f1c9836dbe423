"""HAN's criteria, and a conversation's ratings on them. Free of torch and transformers."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from .conversation import ConversationInput, Criteria, name_of
from .errors import InputError


def has_classes(scale: Sequence[object]) -> bool:
    """Whether a criterion is a list of names with no order, and not a scale of numbers."""
    return isinstance(scale[0], str)


def tidy_criteria(criteria: Criteria) -> dict[str, list[Any]]:
    """The criteria with whole scores as ints, or an error that says what is wrong with one."""
    if not isinstance(criteria, Mapping) or not criteria:
        raise InputError(f"criteria={criteria!r} names no criterion. Give such as {{'csat': [1, 2, 3, 4, 5]}}.")
    tidy = {}
    for name, scale in criteria.items():
        values = list(scale) if isinstance(scale, Sequence) and not isinstance(scale, str) else []
        is_scale = all(isinstance(x, int | float) and math.isfinite(x) for x in values) and values == sorted(values)
        if not (is_scale or all(isinstance(x, str) for x in values)) or not 2 <= len(set(values)) == len(values):
            raise InputError(
                f"The scale of {name!r} is {scale!r}. It must be two or more numbers in rising order, or as many "
                "different names."
            )
        if name == "attention":
            raise InputError("No criterion can be named 'attention': the pipeline's results use that key.")
        tidy[name] = [int(x) if is_scale and x == int(x) else x for x in values]
    return tidy


def histogram(conversation: ConversationInput, criterion: str, scale: Sequence[Any]) -> list[float] | None:
    """The share of raters who gave each score or class, or None where the conversation lacks this criterion."""
    ratings = conversation.get("ratings") if isinstance(conversation, Mapping) else None
    scores = (ratings or {}).get(criterion)
    scores = [score for score in (scores if isinstance(scores, list | tuple) else [scores]) if score is not None]
    for score in scores:
        if score not in scale and has_classes(scale):
            raise InputError(
                f"The rating {score!r} for {criterion!r} in {name_of(conversation)} is none of the classes "
                f"{list(scale)}. Correct it, or train a model that has this class."
            )
        if score not in scale:
            raise InputError(
                f"The rating {score!r} for {criterion!r} in {name_of(conversation)} is outside the scale "
                f"{list(scale)}. Correct it, or widen the scale."
            )
    return [scores.count(point) / len(scores) for point in scale] if scores else None
