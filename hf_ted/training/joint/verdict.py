"""Whether a joint run gained anything: its answers on held-out chats, beside those of the untouched model."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from statistics import fmean, mode
from typing import Any

import numpy as np

from ...evaluation.cross_validation import Comparison, compare, format_comparisons
from ...evaluation.quality_report import FEWEST_CONVERSATIONS
from ...inference.joint import predict_both
from ...models.conversation import Conversation, Criteria
from ...models.criteria import has_classes
from .pair import Pipelines

Answers = list[tuple[list[Any], dict[str, Any]]]  # each chat's turns, and its quality


def answers_of(pipelines: Pipelines, chats: Sequence[Conversation]) -> Answers:
    return list(predict_both(*pipelines, chats))


def compare_answers(
    chats: Sequence[Conversation],
    taught: Answers,
    untouched: Answers | None,
    criteria: Criteria,
    signals: Collection[str],
) -> list[Comparison]:
    """For each of these criteria, the labels and these signals, where the chats have them."""
    if not chats:
        return []
    ratings = [x for name, scale in criteria.items() for x in _criterion(name, scale, chats, taught, untouched)]
    return [*ratings, *_turns(chats, taught, untouched, sorted(signals))]


def _criterion(
    name: str, scale: Sequence[Any], chats: Sequence[Conversation], taught: Answers, untouched: Answers | None
) -> Iterator[Comparison]:
    given = {number: chat["ratings"][name] for number, chat in enumerate(chats) if chat.get("ratings", {}).get(name)}
    if not given:
        return

    def answered(answers: Answers | None) -> np.ndarray | None:
        results = [answers[number][1] for number in given] if answers else []
        if not results or has_classes(scale) and "label" not in results[0].get(name, {}):
            return None
        if has_classes(scale):
            return np.array([[*scale, x[name]["label"]].index(x[name]["label"]) for x in results])
        # With no scale of this name, a model ranks by the mean of those that it has.
        scales = [own for own, result in results[0].items() if "label" not in result]
        return np.array(
            [fmean([x[own]["score"] for own in ([name] if name in scales else scales)] or [0]) for x in results]
        )

    true = np.array([scale.index(mode(x)) if has_classes(scale) else fmean(x) for x in given.values()])
    fitted: Any = answered(taught)
    yield compare(
        name, "weighted F1" if has_classes(scale) else "Spearman", np.array([*given]), true, fitted, answered(untouched)
    )


def _turns(
    chats: Sequence[Conversation], taught: Answers, untouched: Answers | None, signals: Sequence[str]
) -> Iterator[Comparison]:
    owners = np.array([number for number, chat in enumerate(chats) for _ in chat["turns"]])
    systems: list[Any] = [[turn for chat in chats for turn in chat["turns"]]]
    systems += [[turn for turns, _ in answers for turn in turns] for answers in (taught, untouched) if answers]
    labels = sorted({turn.get("label") or "" for turns in systems for turn in turns})
    targets = {
        "label": ("weighted F1", lambda turn: labels.index(turn.get("label") or "")),
        "signals": ("mean F1", lambda turn: [name in (turn.get("signals") or ()) for name in signals]),
    }
    for key, (measure, numbers_of) in targets.items():
        known = np.array([turn.get(key) is not None for turn in systems[0]], bool)
        true, fitted, before, *_ = [*(np.array(list(map(numbers_of, turns)))[known] for turns in systems), None]
        if known.any() and (key == "label" or true.any()):
            yield compare(key, measure, owners[known], true, fitted, before)


def format_verdict(record: Mapping[str, Any]) -> str:
    """The table, and one plain sentence on whether to use the result."""
    comparisons, base = record["held_out"], record["recipe"].get("continued_from")
    rival = base or "a constant answer"
    if max((each["conversations"] for each in comparisons), default=0) < FEWEST_CONVERSATIONS:
        return f"Too few chats were held out to tell whether it beats {rival}. Label more before you rely on it."
    better, worse = (
        ", ".join(x["target"] for x in comparisons if x["verdict"] == word) for word in ("better", "worse")
    )
    if better and not worse:
        advice = f"Use this model: it beats {rival} on {better}, and is clearly worse on nothing."
    elif better:
        advice = f"Use this model only for {better}: it is worse than {rival} on {worse}."
    elif worse:
        advice = f"Do not use this model: it is worse than {rival} on {worse}. Check the labels."
    else:
        advice = f"Do not switch yet: no gain over {rival} is beyond chance. Label more chats, and train again."
    table = format_comparisons(comparisons, "Held-out chats")
    return (
        f"{table}\n\nBrackets are 95% intervals of the gain. The figures measure agreement with the labels.\n{advice}"
    )
