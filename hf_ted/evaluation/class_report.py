"""All that `evaluate` says of a criterion with named classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..metrics.f1 import class_scores, f1_scores
from ..metrics.intervals import mean_interval
from ..utils.tables import format_table
from .baselines import majority

CLASS_TITLES = {"accuracy": "Accuracy", "macro_f1": "Macro F1"}


def likeliest(distributions: np.ndarray) -> np.ndarray:
    """All of each conversation's mass on the class that is its answer."""
    return np.eye(distributions.shape[-1])[distributions.argmax(-1)]


def class_figures(predictions: np.ndarray, references: np.ndarray) -> dict[str, float]:
    """From distributions `[conversations, classes]`. A conversation counts once, shared among its raters, so that a
    tie between them favours no class."""
    scores = f1_scores(references.T @ likeliest(predictions), None)
    return {"accuracy": scores["micro_f1"], "macro_f1": scores["macro_f1"]}


def class_report(predictions: np.ndarray, references: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    answers, constant = likeliest(predictions), majority(references)
    right, confusion = (answers * references).sum(1), references.T @ answers
    scores = class_scores(confusion)
    baseline = {
        "label": classes[constant[0].argmax()],
        **class_figures(constant, references),
        "accuracy_gain_interval": mean_interval(right - (constant * references).sum(1)),
    }
    return {
        "conversations": len(references),
        **class_figures(predictions, references),
        "accuracy_interval": mean_interval(right),
        "baselines": {"majority": baseline},
        "classes": {name: {key: scores[key][n].item() for key in scores} for n, name in enumerate(classes)},
        "confusion": confusion.tolist(),
    }


def format_class_report(title: str, report: Mapping[str, Any], verdict: str) -> str:
    """`verdict` is on the gain over the majority class."""
    baseline, (low, high) = report["baselines"]["majority"], report["accuracy_interval"]
    systems = [
        ["Model", f"{report['accuracy']:.4f} [{low:.4f}, {high:.4f}]", f"{report['macro_f1']:.4f}", ""],
        [f"Majority class ({baseline['label']})", *(f"{baseline[key]:.4f}" for key in CLASS_TITLES), verdict],
    ]
    classes = [
        [name, *(f"{scores[key]:.2f}" for key in ("precision", "recall", "f1")), f"{round(scores['support'], 1):g}"]
        for name, scores in report["classes"].items()
    ]
    return (
        format_table([title, *CLASS_TITLES.values(), "Model's gain in accuracy"], systems)
        + "\n\n"
        + format_table(["Class", "Precision", "Recall", "F1", "Conversations"], classes)
    )
