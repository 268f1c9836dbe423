"""Criteria, and raters' scores as histograms over a criterion's scale. Free of torch."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from .conversation import name_of
from .errors import InputError

Criteria = Mapping[str, Sequence[float]]  # each criterion's possible scores, in rising order


def tidy_criteria(criteria: Criteria) -> dict[str, list[float]]:
    """The criteria with whole scores as ints, or an error that says what is wrong with a scale."""
    if not isinstance(criteria, Mapping) or not criteria:
        raise InputError(f"criteria={criteria!r} names no criterion. Give such as {{'csat': [1, 2, 3, 4, 5]}}.")
    tidy = {}
    for name, scale in criteria.items():
        scores = list(scale) if isinstance(scale, Sequence) else []
        numeric = all(isinstance(score, int | float) and math.isfinite(score) for score in scores)
        if not numeric or len(scores) < 2 or scores != sorted(set(scores)):
            raise InputError(f"The scale of {name!r} is {scale!r}. It must be two or more numbers in rising order.")
        if name == "attention":
            raise InputError("No criterion can be named 'attention': the pipeline's results use that key.")
        tidy[name] = [int(score) if score == int(score) else score for score in scores]
    return tidy


def histogram(conversation: Any, criterion: str, scale: Sequence[float]) -> list[float] | None:
    """The share of raters who gave each score, or None where the conversation lacks this criterion."""
    ratings = conversation.get("ratings") if isinstance(conversation, Mapping) else None
    scores = (ratings or {}).get(criterion)
    scores = [score for score in (scores if isinstance(scores, list | tuple) else [scores]) if score is not None]
    for score in scores:
        if score not in scale:
            raise InputError(
                f"The rating {score!r} for {criterion!r} in {name_of(conversation)} is outside the scale "
                f"{list(scale)}. Correct it, or widen the scale."
            )
    return [scores.count(point) / len(scores) for point in scale] if scores else None
