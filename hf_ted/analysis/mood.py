"""From emotions to mood, and the customer's course through a conversation."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from statistics import fmean
from typing import TypedDict

from ..models.errors import InputError
from ..models.results import TurnResult, mood_of
from ..utils.notices import announce

USUAL_NEGATIVE = ("anger", "disgust", "fear", "sadness")
USUAL_POSITIVE = ("joy",)
USUAL_OTHER = ("neutral", "surprise")
# How far from zero a mood must be to be called negative or positive, and how far it must drop to have fallen.
NOTICEABLE = 0.25
DIGITS = 4
SILENT = "The customer says nothing"


@dataclass(frozen=True)
class Polarity:
    """Which of a model's labels lower the mood, and which raise it."""

    negative: tuple[str, ...]
    positive: tuple[str, ...]

    @classmethod
    def of(
        cls,
        labels: Sequence[str],
        negative: Iterable[str] = (),
        positive: Iterable[str] = (),
        stored_negative: Sequence[str] = (),
        stored_positive: Sequence[str] = (),
    ) -> "Polarity":
        """The labels that the user named, else the config's, else the usual ones. Others are never guessed at."""
        lowering, raising = _matched(negative, labels, "negative"), _matched(positive, labels, "positive")
        if both := set(lowering) & set(raising):
            raise InputError(f"{', '.join(sorted(both))} cannot be both `negative=` and `positive=`. Choose one.")
        lowering = lowering or tuple(label for label in stored_negative if label not in raising)
        raising = raising or tuple(label for label in stored_positive if label not in lowering)
        if not lowering:
            lowering = tuple(label for label in labels if label.casefold() in USUAL_NEGATIVE and label not in raising)
            usual = {label.casefold() for label in labels} <= {*USUAL_NEGATIVE, *USUAL_POSITIVE, *USUAL_OTHER}
            if not (usual and lowering):
                raise InputError(
                    f"The model's labels are {', '.join(labels)}. Say which are negative with `negative=`, "
                    "and which are positive, if any, with `positive=`."
                )
        if not raising:
            raising = tuple(label for label in labels if label.casefold() in USUAL_POSITIVE and label not in lowering)
        if not raising:
            announce("No label counts as positive, so no mood is above 0. Name any that should with `positive=`.")
        return cls(lowering, raising)

    def mood(self, scores: Mapping[str, float]) -> float:
        return mood_of(scores, self.negative, self.positive)


class Course(TypedDict):
    """How the customer's mood went."""

    mood_start: float | None
    mood_end: float | None
    fell_at_turn: int | None
    recovered: bool
    reason: str


def tone(mood: float) -> str:
    return "negative" if mood <= -NOTICEABLE else "positive" if mood >= NOTICEABLE else "neutral"


def third(turns: int) -> int:
    """How many of the customer's turns make the start, and the end."""
    return ceil(turns / 3)


def course_of(results: Mapping[int, TurnResult], polarity: Polarity) -> Course:
    """From the result of each of the customer's turns, by the turn's number."""
    if not results:
        return Course(mood_start=None, mood_end=None, fell_at_turn=None, recovered=False, reason=SILENT)
    turns, moods = [result["scores"] for result in results.values()], [result["mood"] for result in results.values()]
    span = third(len(turns))
    start, end = round(fmean(moods[:span]), DIGITS), round(fmean(moods[-span:]), DIGITS)

    # Only the part below zero counts: a plain question after a "thanks!" is no fall.
    drops = [min(before, 0) - min(after, 0) for before, after in pairwise(moods)]
    fell_at = list(results)[drops.index(max(drops)) + 1] if drops and max(drops) >= NOTICEABLE else None

    def in_words(mood: float, part: Sequence[Mapping[str, float]]) -> str:
        if tone(mood) != "negative":
            return tone(mood)
        return f"negative ({max(polarity.negative, key=lambda label: sum(turn[label] for turn in part))})"

    opening, ending = in_words(start, turns[:span]), in_words(end, turns[-span:])
    if len(turns) == 1:
        reason = f"The customer's only turn is {ending}"
    elif opening == ending:
        reason = f"Starts and ends {ending}"
    else:
        reason = f"Starts {opening}, ends {ending}"
    # A mean can hide a last turn that is negative, and that is no recovery.
    recovered = tone(min(moods)) == "negative" and tone(min(end, moods[-1])) != "negative"
    if fell_at is not None:
        reason += f"; the mood falls at turn {fell_at}{', then recovers' * recovered}"
    return Course(mood_start=start, mood_end=end, fell_at_turn=fell_at, recovered=recovered, reason=reason)


def _matched(names: Iterable[str], labels: Sequence[str], argument: str) -> tuple[str, ...]:
    """The model's spelling of each name, in any letter case. Commas may separate several."""
    spelling = {label.casefold(): label for label in labels}
    matched = []
    for given in [names] if isinstance(names, str) else names:
        for name in [given] if given.casefold() in spelling else map(str.strip, given.split(",")):
            if name.casefold() not in spelling:
                raise InputError(f"`{argument}=` names {name!r}. Use the model's labels: {', '.join(labels)}.")
            matched.append(name if name in labels else spelling[name.casefold()])
    return tuple(dict.fromkeys(matched))
