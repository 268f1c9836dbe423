"""Fitting the pipeline's temperatures and thresholds on dev."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
import torch

from ..evaluation.quality_report import FEWEST_CONVERSATIONS
from ..metrics.ordinal import DISTANCES
from ..models.configuration_han import HanConfig
from ..models.configuration_ted import TedConfig
from ..models.conversation import Criteria
from ..models.criteria import has_classes
from ..models.quality_results import to_distribution
from .turns import Turns

# A grid, since with few dev turns an optimiser would run off to zero or infinity.
TEMPERATURES = np.geomspace(0.25, 4, 81).round(3).tolist()
CUT_OFFS = [0.0, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2]
THRESHOLDS = sorted((step / 100 for step in range(5, 96)), key=lambda threshold: abs(threshold - 0.5))
PRECISE_THRESHOLDS = [step / 100 for step in range(45, 96)]  # a lower one is seldom precise on other chats
FEWEST_FOR_A_THRESHOLD = 5  # dev turns that have the signal
TINY = 1e-15


def calibrate_emotion(config: TedConfig, turns: Turns) -> dict[str, Any]:
    """The config's settings for each head that `turns` has targets for."""
    settings: dict[str, Any] = {}
    width, targets = len(config.id2label), turns.targets
    # The temperature has a slight say in which sentence a turn answers with. It is fitted on those chosen without it.
    raw = turns.probabilities(config, temperature=1.0, signal_temperature=1.0).clip(TINY, 1 - TINY)
    if (known := targets.has_label).any():
        temperature = settings["temperature"] = fit_temperature(np.log(raw[known, :width]), targets.labels[known])
        probabilities = turns.probabilities(config, temperature=temperature)[known, :width]
        settings["unsure_below"] = fit_unsure_threshold(probabilities, targets.labels[known])
    if (known := targets.has_signals).any():
        logits, present = np.log(raw / (1 - raw))[known, width:], targets.signals[known]
        temperature = settings["signal_temperature"] = fit_signal_temperature(logits, present)
        probabilities = 1 / (1 + np.exp(-logits / temperature))
        settings["signal_thresholds"] = fit_signal_thresholds(probabilities, present, config.signal_thresholds)
    return settings


def calibrate_quality(
    config: HanConfig, logits: np.ndarray, shares: np.ndarray, given: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """The config's settings, from what `by_criterion` takes. A temperature or a cut-off that is `given` stays."""
    given, criteria = given or {}, config.criteria
    rates_a_scale = any(not has_classes(criteria[name]) for name, *_ in by_criterion(criteria, logits, shares))
    temperatures = [given["temperature"]] if "temperature" in given else TEMPERATURES[::4]
    cut_offs = CUT_OFFS if rates_a_scale else [config.min_probability]  # the cut-off is for RSNOD's sake
    cut_offs = [given["min_probability"]] if "min_probability" in given else cut_offs

    def error(output: tuple[float, float]) -> float:
        """Both distances of a scale, and the Brier score of classes, whose accuracy no temperature changes."""
        return sum(
            np.square(p - q).sum(1).mean()
            if has_classes(criteria[name])
            else sum(distance(p, q).mean() for distance in DISTANCES.values())
            for name, p, q in by_criterion(criteria, logits, shares, *output)
        )

    temperature, cut_off = min(product(temperatures, cut_offs), key=error)
    thresholds = dict(config.class_thresholds or {})
    for name, predictions, references in by_criterion(criteria, logits, shares, temperature, cut_off):
        if has_classes(criteria[name]):
            thresholds[name] = fit_class_threshold(predictions, references, thresholds.get(name))
    return {"temperature": temperature, "min_probability": cut_off, "class_thresholds": thresholds or None}


def by_criterion(
    criteria: Criteria, logits: np.ndarray, shares: np.ndarray, temperature: float = 1.0, cut_off: float = 0.0
) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Each criterion's predicted and true distributions, over the conversations that have it.

    Both arrays are `[conversations, criteria, widest scale]`. The raters' shares are negative where there was none.
    """
    distributions = to_distribution(logits, temperature, cut_off)
    for number, (name, scale) in enumerate(criteria.items()):
        if (rated := shares[:, number, 0] >= 0).any():
            yield name, distributions[rated, number, : len(scale)], shares[rated, number, : len(scale)]


def fit_temperature(logits: np.ndarray, references: np.ndarray) -> float:
    """The temperature under which the references are likeliest."""
    scores, targets = torch.tensor(logits).double(), torch.tensor(references)
    return min(TEMPERATURES, key=lambda value: torch.nn.functional.cross_entropy(scores / value, targets).item())


def fit_unsure_threshold(probabilities: np.ndarray, references: np.ndarray) -> float:
    """The score that best separates wrong answers from right ones: below it, wrong ones lead by the most."""
    confidence, right = probabilities.max(1), probabilities.argmax(1) == references
    lead = np.where(right, -1, 1)
    return max((step / 100 for step in range(101)), key=lambda threshold: lead[confidence < threshold].sum())


def fit_class_threshold(distributions: np.ndarray, shares: np.ndarray, earlier: float | None) -> float:
    """From held-out answers and their raters' shares. With too few, the earlier threshold stays, or else a class is
    named only where it is likelier than all the others together."""
    if len(shares) < FEWEST_CONVERSATIONS:
        return 0.5 if earlier is None else earlier
    return fit_unsure_threshold(distributions, shares.argmax(1))


def fit_signal_temperature(logits: np.ndarray, present: np.ndarray) -> float:
    """As `fit_temperature`, from `[turns, signals]` logits and whether each signal is present."""
    margins = np.where(present, logits, -logits)
    return min(TEMPERATURES, key=lambda value: np.logaddexp(0, -margins / value).sum())


def fit_precise_threshold(probabilities: np.ndarray, right: np.ndarray, precision: float) -> float:
    """The lowest threshold that has this precision, or else 1, which is never met."""
    found = probabilities >= np.array(PRECISE_THRESHOLDS)[:, None]  # [thresholds, answers]
    hits = (found & right).sum(1)
    enough = (hits >= FEWEST_FOR_A_THRESHOLD) & (hits >= precision * found.sum(1))
    return PRECISE_THRESHOLDS[enough.argmax()] if enough.any() else 1.0


def fit_signal_thresholds(
    probabilities: np.ndarray, present: np.ndarray, defaults: Sequence[float] | None = None
) -> list[float]:
    """For each signal the threshold with the highest F1, the nearest to 0.5 among equals. One that is too rare here
    gets its default, or 0.5."""
    thresholds = list(defaults or [0.5] * present.shape[1])
    for signal in np.flatnonzero(present.sum(0) >= FEWEST_FOR_A_THRESHOLD):
        found = probabilities[:, signal] >= np.array(THRESHOLDS)[:, None]  # [thresholds, turns]
        f1 = 2 * (found & (present[:, signal] > 0)).sum(1) / (found.sum(1) + present[:, signal].sum())
        thresholds[signal] = THRESHOLDS[f1.argmax()]
    return thresholds
