"""All that `evaluate` says of a quality model or a submission."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..metrics.intervals import mean_interval
from ..metrics.ordinal import DISTANCES
from ..models.criteria import has_classes
from ..utils.tables import format_table
from .baselines import popularity, uniform
from .class_report import class_report, format_class_report

# For each criterion: `conversations`, `baselines`, and each distance with its `_interval` and `_minus_log2`.
# One with classes has `accuracy`, `macro_f1`, `classes` and `confusion` in place of the distances.
QualityReport = dict[str, dict[str, Any]]
# With fewer, a bootstrap interval is too narrow to be believed: that of one conversation has no width at all.
FEWEST_CONVERSATIONS = 20
TOO_FEW = "too few to tell"
BASELINE_TITLES = {
    "uniform": "Uniform",
    "training_mean": "Training mean",
    "training_median": "Training median",
    "popularity": "Popularity (sees the answers)",
}


def criterion_report(
    predictions: np.ndarray, references: np.ndarray, constants: Mapping[str, Sequence[float]], scale: Sequence[Any]
) -> dict[str, Any]:
    """From distributions `[conversations, scores]`. Each baseline's `gain` is its distance minus the model's."""
    if has_classes(scale):
        return class_report(predictions, references, scale)
    systems = {
        "uniform": uniform(references),
        **{name: np.broadcast_to(shares, references.shape) for name, shares in constants.items()},
        "popularity": popularity(references),
    }
    report: dict[str, Any] = {"conversations": len(references), "baselines": {name: {} for name in systems}}
    for metric, distance in DISTANCES.items():
        ours = distance(predictions, references)
        report.update({metric: float(ours.mean()), f"{metric}_interval": mean_interval(ours)})
        report[f"{metric}_minus_log2"] = -math.log2(ours.mean()) if ours.any() else None
        for name, guesses in systems.items():
            theirs = distance(guesses, references)
            report["baselines"][name].update(
                {metric: float(theirs.mean()), f"{metric}_gain_interval": mean_interval(theirs - ours)}
            )
    return report


def format_quality_report(report: QualityReport) -> str:
    parts, directions = [], {}
    for criterion, scores in report.items():
        title = f"{criterion}: {scores['conversations']:,} conversations"
        if "classes" in scores:
            gain = scores["baselines"]["majority"]["accuracy_gain_interval"]
            parts.append(format_class_report(title, scores, _verdict(gain, scores["conversations"])))
            directions["classes"] = "Higher is better for accuracy and F1."
        else:
            parts += _format_scale(title, scores)
            directions["scale"] = "Lower is better for NMD and RSNOD."
    note = " ".join([*directions.values(), "Brackets are 95% bootstrap intervals over conversations."])
    return "\n\n".join([*parts, note])


def _format_scale(title: str, scores: Mapping[str, Any]) -> Iterator[str]:
    rows = [["Model", *(f"{scores[m]:.4f} {_span(scores[f'{m}_interval'])}" for m in DISTANCES), "", ""]]
    for name, baseline in scores["baselines"].items():
        gains = [_verdict(baseline[f"{m}_gain_interval"], scores["conversations"]) for m in DISTANCES]
        rows.append([BASELINE_TITLES[name], *(f"{baseline[metric]:.4f}" for metric in DISTANCES), *gains])
    if "training_mean" not in scores["baselines"]:
        rows.append(["Training mean and median", "no training data", "no training data", "", ""])
    yield format_table([title, "NMD", "RSNOD", "Model's gain in NMD", "Model's gain in RSNOD"], rows)
    if scores["nmd"]:
        logs = (f"{metric.upper()} {scores[f'{metric}_minus_log2']:.4f}" for metric in DISTANCES)
        yield f"As DialEval reports them (-log2): {', '.join(logs)}"


def _span(interval: Sequence[float]) -> str:
    return f"[{interval[0]:.4f}, {interval[1]:.4f}]"


def _verdict(gain: Sequence[float], conversations: int) -> str:
    if conversations < FEWEST_CONVERSATIONS:
        return TOO_FEW
    return f"{'better' if gain[0] > 0 else 'worse' if gain[1] < 0 else 'unclear'} {_span(gain)}"
