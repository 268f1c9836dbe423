"""Scores for labelled turns, all from the confusion matrix, and the calibration error."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

NEUTRAL_NAMES = ("neutral", "no emotion", "no_emotion", "neu")


def find_neutral(labels: Sequence[str]) -> int | None:
    return next((number for number, label in enumerate(labels) if label.casefold() in NEUTRAL_NAMES), None)


def confusion_matrix(references: ArrayLike, predictions: ArrayLike, size: int) -> np.ndarray:
    """Counts `[true label, predicted label]`."""
    cells = np.asarray(references, dtype=int) * size + np.asarray(predictions, dtype=int)
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def class_scores(confusion: np.ndarray) -> dict[str, np.ndarray]:
    right, support, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
    return {
        "precision": right / np.maximum(predicted, 1),
        "recall": right / np.maximum(support, 1),
        "f1": 2 * right / np.maximum(support + predicted, 1),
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
