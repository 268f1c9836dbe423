"""Finding the criteria of rated conversations, and each one's scale or classes."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..models.conversation import Conversation, Criteria
from ..models.criteria import has_classes
from ..models.errors import InputError
from ..utils.notices import announce

# Ratings that fit one of these are taken to be on it, even where nobody gave an end of it.
USUAL_SCALES = (range(2), range(1, 6), range(-2, 3))
MOST_GUESSED_SCORES = 11
MOST_FOUND_CLASSES = 100  # a column with more holds ids or free text


def find_criteria(
    conversations: Sequence[Conversation], asked: Mapping[str, Sequence[Any] | None] | None, known: Criteria
) -> dict[str, list[Any]]:
    """The criteria asked for, or else all that are rated, each with the scale or the classes that were given.

    Otherwise a `known` scale is kept, and known classes come first and the data's others follow in sorted order.
    """
    holders: dict[str, dict[Any, str]] = {}  # for each criterion and rating, the first conversation to have it
    for conversation in conversations:
        for name, ratings in (conversation.get("ratings") or {}).items():
            for rating in ratings:
                holders.setdefault(name, {}).setdefault(rating, conversation["id"])
    criteria = {}
    for name, given in (asked or dict.fromkeys(holders)).items():
        if name not in holders:
            raise InputError(f"No conversation is rated for {name!r}. The data has: {', '.join(holders) or 'none'}.")
        are_names = _are_names(name, holders[name])
        usual = known[name] if name in known and has_classes(known[name]) == are_names else ()
        if are_names:
            criteria[name] = list(given or _find_classes(name, holders[name], usual))
        else:
            criteria[name] = list(given or usual or _guess_scale(name, holders[name]))
    return criteria


def _are_names(name: str, holders: dict[Any, str]) -> bool:
    examples = {isinstance(rating, str): f"{holder!r} has {rating!r}" for rating, holder in reversed(holders.items())}
    if len(examples) > 1:
        raise InputError(
            f"The ratings for {name!r} mix numbers and names: conversation {examples[False]}, and {examples[True]}. "
            "Make them all numbers for a scale, or all names for classes."
        )
    return True in examples


def _find_classes(name: str, holders: dict[str, str], known: Sequence[str]) -> list[str]:
    new = sorted(holders.keys() - set(known))
    classes = [*known, *new]
    if len(classes) > MOST_FOUND_CLASSES:
        raise InputError(
            f"{name!r} has {len(holders):,} different values, such as {min(holders)[:40]!r}, which is too many to "
            f"learn as classes. Merge them into at most {MOST_FOUND_CLASSES}, or choose others with `criteria=`."
        )
    if len(classes) == 1:
        raise InputError(
            f"Every rating for {name!r} is {classes[0]!r}, so there is nothing to tell apart. Add conversations of "
            "another class, or choose others with `criteria=`."
        )
    if new:
        announce(f"{name!r} {'gains' if known else 'has'} the classes {', '.join(map(repr, new))}.")
    return classes


def _guess_scale(name: str, holders: dict[float, str]) -> range:
    low, high = int(min(holders)), int(max(holders))
    odd = [score for score in holders if score != int(score)]
    if odd or high - low >= MOST_GUESSED_SCORES:
        score = odd[0] if odd else max(holders, key=abs)
        raise InputError(
            f"Cannot tell the scale of {name!r}: conversation {holders[score]!r} has the rating {score}. "
            f"Correct it, or give the scale, as in `criteria={name}=1..5` or `criteria={name}=0,0.5,1`."
        )
    scale = next((usual for usual in USUAL_SCALES if low in usual and high in usual), range(low, high + 1))
    announce(
        f"The scale of {name!r} is taken to be {scale[0]} to {scale[-1]}. `criteria={name}=LOW..HIGH` sets another."
    )
    return scale
