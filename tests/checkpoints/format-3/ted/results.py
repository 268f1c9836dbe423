"""From TED's logits to a turn's result: its emotion, mood and signals. Free of torch and transformers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

import numpy as np

from .conversation import Turn


class _TurnResultKeys(TypedDict):  # the required ones: Python 3.10 has no `NotRequired`
    index: int
    speaker: str | int | None
    label: str
    score: float
    unsure: bool


class TurnResult(_TurnResultKeys, total=False):
    mood: float  # from -1 to 1, where the config names negative or positive labels
    signals: list[str]  # where the model has signals
    scores: dict[str, float]  # unless `top_k` is 1
    signal_scores: dict[str, float]
    vector: list[float]  # with `output_turn_vectors`: what the classifier read, or the mean over the turn's sentences
    truncated: Literal[True]  # only for a turn whose end was not read
    unread: list[dict[str, Any]]  # `start`, `stop` and `why` of each part that the model's settings leave out, if any


NEUTRAL_NAMES = ("neutral", "no emotion", "no_emotion", "neu")


def find_neutral(labels: Iterable[str]) -> int | None:
    return next((number for number, label in enumerate(labels) if label.casefold() in NEUTRAL_NAMES), None)


def mood_of(scores: Mapping[str, float], negative: Iterable[str], positive: Iterable[str]) -> float:
    """The probability of a positive emotion minus that of a negative one: -1 to 1."""
    return sum(scores[label] for label in positive) - sum(scores[label] for label in negative)


class Describer:
    """From the logits of a turn's slots to its result. Holds what it needs of a config, which is slow to read."""

    def __init__(self, config: Any, top_k: int | None = 1) -> None:
        self.top_k, self.unsure_below = top_k, config.unsure_below
        self.labels = list(config.id2label.values())
        self.signals = config.signals or []
        self.thresholds = config.signal_thresholds or [0.5] * len(self.signals)
        self.opposites = config.opposite_signals or []
        self.temperature, self.signal_temperature = config.temperature, config.signal_temperature
        self.negative = [label for label in self.labels if label in (config.negative_labels or ())]
        self.positive = [label for label in self.labels if label in (config.positive_labels or ())]
        lowers = np.array([label in self.negative for label in self.labels])
        # A complaint outweighs the thanks beside it, unless it is much less certain.
        neutral = find_neutral(config.id2label.values())
        self.telling = None if neutral is None else (np.arange(len(self.labels)) != neutral) + 1.5 * lowers

    def probabilities(self, logits: np.ndarray) -> np.ndarray:
        """From `[slots, labels + signals]` to the same shape: the softmax of TED's equation 4, and the sigmoids."""
        logits = np.asarray(logits, np.float64)  # in float32 two sure sentences both round to 1, and `pool` sees a tie
        labels, signals = logits[:, : len(self.labels)] / self.temperature, logits[:, len(self.labels) :]
        odds = np.exp(labels - labels.max(1, keepdims=True))
        return np.hstack([odds / odds.sum(1, keepdims=True), (1 + np.tanh(signals / self.signal_temperature / 2)) / 2])

    def pool(self, slots: np.ndarray) -> np.ndarray:
        """A turn's probabilities: the labels of its most telling sentence, and the highest of each signal."""
        if len(slots) == 1:
            return slots[0]
        labels = slots[:, : len(self.labels)]
        chosen = (labels.max(1) if self.telling is None else labels @ self.telling).argmax()
        return np.concatenate([labels[chosen], slots[:, len(self.labels) :].max(0)])

    def reported(self, signal_scores: Sequence[float]) -> list[str]:
        """The signals that reach their thresholds, and of opposites only the likelier. None reaches 1."""
        triples = zip(self.signals, signal_scores, self.thresholds, strict=True)
        found = {name: probability for name, probability, least in triples if probability >= least and least < 1}
        for pair in self.opposites:
            if all(name in found for name in pair):
                del found[min(pair, key=found.__getitem__)]
        return list(found)

    def __call__(self, turn: Turn, slots: np.ndarray) -> TurnResult:
        """From the probabilities of the turn's slots."""
        pooled = self.pool(slots).tolist()
        scores, signal_scores = pooled[: len(self.labels)], pooled[len(self.labels) :]
        score = max(scores)
        result: TurnResult = {
            "index": turn.position,
            "speaker": turn.speaker,
            "label": self.labels[scores.index(score)],
            "score": score,
            "unsure": score < self.unsure_below,
        }
        if self.negative or self.positive:
            result["mood"] = mood_of(dict(zip(self.labels, scores, strict=True)), self.negative, self.positive)
        if self.signals:
            result["signals"] = self.reported(signal_scores)
        if self.top_k != 1:
            ranked = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)
            result["scores"] = {self.labels[label]: scores[label] for label in ranked[: self.top_k]}
            if self.signals:
                result["signal_scores"] = dict(zip(self.signals, signal_scores, strict=True))
        return result
