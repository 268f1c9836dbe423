"""A fit's held-out answers, beside those of the model that it started from and of a constant."""

from collections.abc import Callable
from typing import TypedDict

import numpy as np
from numpy.typing import ArrayLike

from ..metrics.correlation import spearman
from ..metrics.f1 import confusion_matrix, f1_scores, signal_f1
from ..metrics.intervals import grouped_interval
from ..utils.tables import format_table
from .baselines import majority
from .class_report import class_figures
from .quality_report import FEWEST_CONVERSATIONS, TOO_FEW

NOTABLE = 0.05  # of a measure's range: an interval that is within this of zero rules out a difference worth having
MEAN_ERROR = "mean error"
HOW_TO_READ = """\
Each conversation is answered by a fit that did not see it. Brackets are 95% intervals of the gain over the
untouched model, or over the constant where that model has no such answer. If only its mistakes were
labelled or rated, the untouched model looks worse here than it is."""


class Comparison(TypedDict):
    """The gain is over the untouched model, or over the constant where that model cannot give these answers."""

    target: str
    measure: str
    conversations: int
    fitted: float
    untouched: float | None
    constant: float
    gain_interval: list[float]
    verdict: str


def mean_error(true: np.ndarray, given: np.ndarray) -> float:
    return float(np.abs(true - given).mean())


def weighted_f1(true: np.ndarray, given: np.ndarray) -> float:
    return f1_scores(confusion_matrix(true, given, max(true.max(), given.max()) + 1), None)["weighted_f1"]


# Each measure's score of answers against the truth, and the constant answer that it takes from the truth.
MEASURES: dict[str, tuple[Callable[..., float], Callable[..., ArrayLike]]] = {
    "Spearman": (spearman, np.median),  # of ratings
    MEAN_ERROR: (mean_error, np.median),
    "weighted F1": (weighted_f1, lambda labels: np.bincount(labels).argmax()),  # of label numbers
    "mean F1": (signal_f1, lambda present: present.any(0)),  # of boolean `[turns, signals]`
    "accuracy": (lambda true, given: class_figures(given, true)["accuracy"], majority),  # of `[rated, classes]`
    "macro F1": (lambda true, given: class_figures(given, true)["macro_f1"], majority),
}


def compare(
    target: str,
    measure: str,
    owners: np.ndarray,
    true: np.ndarray,
    fitted: np.ndarray,
    untouched: np.ndarray | None,
    measure_range: float = 1.0,
) -> Comparison:
    """`owners` has the conversation of each answer."""
    score, constant_for = MEASURES[measure]
    constant = np.broadcast_to(constant_for(true), true.shape)
    rival, sign = constant if untouched is None else untouched, -1 if measure == MEAN_ERROR else 1
    low, high = grouped_interval(owners, lambda n: sign * (score(true[n], fitted[n]) - score(true[n], rival[n])))
    if (conversations := len(set(owners))) < FEWEST_CONVERSATIONS:
        verdict = TOO_FEW
    elif max(-low, high) < NOTABLE * measure_range:
        verdict = "about the same"
    else:
        verdict = "better" if low > 0 else "worse" if high < 0 else TOO_FEW
    return {
        "target": target,
        "measure": measure,
        "conversations": conversations,
        "fitted": score(true, fitted),
        "untouched": None if untouched is None else score(true, untouched),
        "constant": score(true, constant),
        "gain_interval": [low, high],
        "verdict": verdict,
    }


def format_cross_validation(comparisons: list[Comparison]) -> str:
    return f"{format_comparisons(comparisons, 'Cross-validation')}\n\n{HOW_TO_READ}"


def format_comparisons(comparisons: list[Comparison], title: str) -> str:
    rows = [
        [
            f"{each['target']}: {each['measure']}",
            each["conversations"],
            *("n/a" if x is None else f"{x:.2f}" for x in (each["fitted"], each["untouched"], each["constant"])),
            each["verdict"]
            + " [{:+.2f}, {:+.2f}]".format(*each["gain_interval"]) * (each["conversations"] >= FEWEST_CONVERSATIONS),
        ]
        for each in comparisons
    ]
    return format_table([title, "Conversations", "Fitted", "Untouched", "Constant", "The fit is"], rows)
