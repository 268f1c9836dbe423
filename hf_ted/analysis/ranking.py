"""How badly a conversation went, from 0 to 1. Rank 1 is the highest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..models.errors import InputError
from .mood import NOTICEABLE, tone

OUTCOME, MOOD = "outcome", "mood"
OUTCOME_SCALE = (1, 5)
OUTCOME_WEIGHTS = {"accomplishment": 0.5, "satisfaction": 0.25, "efficiency": 0.25}
WENT_BADLY = 0.6


def badness(quality: Mapping[str, float]) -> float:
    """From a support starter's quality scores, each 1 to 5.

    >>> badness({"accomplishment": 1.0, "satisfaction": 3.0, "efficiency": 2.0})
    0.8125
    """
    # Adding the turns' mood or signals, which HAN's vectors hold already, helps on some sets and hurts on others.
    return (5 - sum(weight * quality[name] for name, weight in OUTCOME_WEIGHTS.items())) / 4


@dataclass(frozen=True)
class Ranking:
    """By the outcome, by the mood at the end, or by one criterion, which then has a `scale`: lowest and highest."""

    by: str
    order: str  # what rank 1 has
    meaning: str  # finishes "A conversation went badly if"
    threshold: float  # the badness at which it does
    scale: tuple[float, float] | None = None

    @property
    def by_mood(self) -> bool:
        return self.by == MOOD and not self.scale  # a criterion may have that name too

    def verdict(self, quality: Mapping[str, float], mood_end: float) -> tuple[float, bool]:
        """The badness, and whether the conversation went badly."""
        if self.scale:
            low, high = self.scale
            return (high - quality[self.by]) / (high - low), quality[self.by] < (low + high) / 2
        if self.by_mood:
            return (1 - mood_end) / 2, tone(mood_end) == "negative"
        return badness(quality), badness(quality) >= WENT_BADLY


def choose_ranking(rank_by: str | None, has_outcome: bool, scales: Mapping[str, Sequence[float]]) -> Ranking:
    if has_outcome and rank_by in (None, OUTCOME):
        meaning = f"its badness, an estimate of the outcome from 0 (best) to 1 (worst), is {WENT_BADLY:g} or more"
        return Ranking(OUTCOME, "the worst outcome", meaning, WENT_BADLY)
    if rank_by is None or rank_by == MOOD:
        meaning = "the customer's mood at the end is negative"
        return Ranking(MOOD, "the lowest mood at the end", meaning, (1 + NOTICEABLE) / 2)
    for name, scale in scales.items():
        if rank_by.casefold() in (name.casefold(), f"quality_{name}".casefold()):
            meaning = f"its {name} score is under {(min(scale) + max(scale)) / 2:g}, the middle of the scale"
            return Ranking(name, f"the lowest {name} score", meaning, 0.5, (min(scale), max(scale)))
    choices = [*[OUTCOME] * has_outcome, MOOD, *scales]
    hint = "" if scales else " For a criterion, add a `quality_model=`."
    raise InputError(f"`rank_by=` is {rank_by!r}, but must be one of {', '.join(choices)}.{hint}")
