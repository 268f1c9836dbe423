"""Precision, recall and F1 of labels and of signals, and the calibration error."""

import numpy as np
from numpy.typing import ArrayLike


def confusion_matrix(references: ArrayLike, predictions: ArrayLike, size: int) -> np.ndarray:
    """Counts `[true label, predicted label]`."""
    cells = np.asarray(references, dtype=int) * size + np.asarray(predictions, dtype=int)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def class_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    return _scores(confusion.diagonal(), confusion.sum(1), confusion.sum(0))


def signal_scores(present: np.ndarray, found: np.ndarray) -> dict[str, np.ndarray]:
    """As `class_scores`, from two boolean `[turns, signals]`."""
    return _scores((present & found).sum(0), present.sum(0), found.sum(0))


def signal_f1(present: np.ndarray, found: np.ndarray) -> float:
    """The mean F1 of the signals that are present or found somewhere. With none of either, nothing was missed."""
    counted = (present | found).any(0)
    return float(signal_scores(present, found)["f1"][counted].mean()) if counted.any() else 1.0


def _scores(right: np.ndarray, support: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    # A count is a fraction where raters disagree. Where a divisor is 0, so is `right`.
    return {
        "precision": right / np.where(predicted, predicted, 1),
        "recall": right / np.where(support, support, 1),
        "f1": 2 * right / np.where(support + predicted, support + predicted, 1),
        "support": support,
    }


def f1_scores(confusion: np.ndarray, neutral: int | None) -> dict[str, float]:
    """The four averages of the literature. The macro average is over labels that are true or predicted somewhere."""
    right, support, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    f1, counted = class_scores(confusion)["f1"], support + predicted
    emotional = np.arange(len(confusion)) != neutral
    return {
        "weighted_f1": float(f1 @ support / support.sum()),
        "micro_f1": float(right.sum() / support.sum()),
        "micro_f1_without_neutral": float(2 * right[emotional].sum() / max(counted[emotional].sum(), 1)),
        "macro_f1": float(f1[counted > 0].mean()),
    }


def calibration_error(probabilities: np.ndarray, references: ArrayLike, bins: int = 10) -> float:
    """Expected calibration error of the top label, over bins of equal width."""
    confidence = probabilities.max(1)
    gaps = confidence - (probabilities.argmax(1) == np.asarray(references))
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, gaps)).sum() / len(gaps))
