"""From ratings, in every form that a dataset holds them, to HAN's targets. Free of torch and transformers."""

from collections.abc import Mapping, Sequence
from typing import Any

from .columns import keys_in, plain_values
from .conversation import ConversationInput, Criteria
from .criteria import has_classes, histogram
from .errors import InputError
from .rows import IGNORED

Shares = list[list[list[float]]]  # `[conversations, criteria, widest scale]`, with -100 where there was no rater


def rating_targets(
    conversations: Sequence[ConversationInput], criteria: Criteria, labels: Sequence[Any] | None = None
) -> Shares:
    """From the records' own `ratings`, or from an entry of `labels` for each."""
    records: list[Any] = [each if isinstance(each, Mapping) else {} for each in conversations]
    if labels is not None:
        records = [{**each, "ratings": _ratings(entry, criteria)} for each, entry in zip(records, labels, strict=True)]
    _require_ratings(records, criteria)
    widest = max(map(len, criteria.values()))
    return [[_padded(histogram(record, name, scale), widest) for name, scale in criteria.items()] for record in records]


def bare_scores(labels: Sequence[Any]) -> list[float]:
    """For a tokenizer that was not told the criteria: numbers, which the model hands to `targets_of_scores`."""
    for label in labels:
        if not isinstance(label, int | float | None):
            raise InputError(f"`labels=` holds {label!r}, which is no number. Add `criteria=model.config.criteria`.")
    return [float(IGNORED if label is None or label != label else label) for label in labels]


def targets_of_scores(scores: Sequence[float], criteria: Criteria) -> Shares:
    # A score such as 0.1 has been through float32.
    points = [x for scale in criteria.values() if not has_classes(scale) for x in scale]
    exact = [next((x for x in points if abs(x - score) < 1e-6 * max(1, abs(x))), score) for score in scores]
    return rating_targets([{}] * len(scores), criteria, exact)


def _ratings(entry: Any, criteria: Criteria) -> dict[str, list[Any]]:
    if not isinstance(entry, Mapping):
        if len(criteria) > 1 and entry is not None:
            raise InputError(
                f"The label {entry!r} does not say which of {', '.join(criteria)} it rates. Give the tokenizer "
                f"`criteria=model.config.criteria`, and labels such as {{{next(iter(criteria))!r}: {entry!r}}}."
            )
        entry = dict.fromkeys(criteria, entry)
    ratings = {}
    for name, given in entry.items():
        values = given if isinstance(given := plain_values(given), list | tuple) else [given]
        ratings[name] = [_rating(value, criteria[name]) for value in values] if name in criteria else list(values)
    return ratings


def _rating(value: Any, scale: Sequence[Any]) -> Any:
    """A `ClassLabel` column holds a class's id, and -1 for none. pandas leaves NaN in an empty cell."""
    if value != value or value == IGNORED:
        return None
    if has_classes(scale) and value in range(-1, len(scale)):
        return scale[int(value)] if value >= 0 else None
    return value


def _require_ratings(records: Sequence[Mapping[str, Any]], criteria: Criteria) -> None:
    """A key that holds None is a conversation left unrated, as in a test split. No such key at all is a mistake."""
    rated = keys_in(record.get("ratings") for record in records)
    if criteria.keys() & rated or not rated and any(record.get("ratings", ...) is None for record in records):
        return
    keys = keys_in(records)
    seen = f"The records have the keys {', '.join(keys)}" if keys else "A list of turns has no ratings"
    if rated:
        seen = f"The ratings are for {', '.join(rated)}"
    raise InputError(
        f"No conversation is rated for {' or '.join(criteria)}, so there is nothing to learn. "
        f"{seen}. Give `labels=` a rating for each conversation, "
        f'or whole records with such as "ratings": {{"{next(iter(criteria))}": [...]}}.'
    )


def _padded(shares: list[float] | None, widest: int) -> list[float]:
    return shares + [0.0] * (widest - len(shares)) if shares else [float(IGNORED)] * widest
