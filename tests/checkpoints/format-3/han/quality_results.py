"""From HAN's logits to a conversation's result. Free of torch and transformers."""

from collections.abc import Collection, Iterator
from typing import Literal, TypedDict

import numpy as np

from .conversation import Criteria
from .criteria import has_classes
from .sentence_rows import MergedTurn


class _CriterionKeys(TypedDict):  # the required ones: Python 3.10 has no `NotRequired`
    score: float  # the expected score, or the probability of the label
    distribution: dict[str, float]


class CriterionResult(_CriterionKeys, total=False):
    label: str  # the likeliest, where the criterion has classes


class _SentenceAttentionKeys(TypedDict):
    index: int
    text: str
    weight: float


class SentenceAttention(_SentenceAttentionKeys, total=False):
    truncated: Literal[True]


class TurnAttentionResult(TypedDict):
    side: Literal["customer", "helpdesk"]
    weight: float
    sentences: list[SentenceAttention]


QualityResult = dict[str, CriterionResult | list[TurnAttentionResult]]  # the list stands under "attention"


def to_distribution(logits: np.ndarray, temperature: float, min_probability: float) -> np.ndarray:
    """The softmax of HAN's equation 8. Probabilities under the cut-off, but never the highest, go to the others."""
    scaled = np.asarray(logits, np.float64) / temperature
    odds = np.exp(scaled - scaled.max(-1, keepdims=True))
    total = odds.sum(-1, keepdims=True)
    kept = odds * (odds / total >= np.minimum(1 / total, min_probability))
    return kept / kept.sum(-1, keepdims=True)


def describe_quality(criteria: Criteria, distributions: np.ndarray) -> QualityResult:
    """From one conversation's `[criteria, widest scale]`."""
    result: QualityResult = {}
    for (name, scale), padded in zip(criteria.items(), distributions.tolist(), strict=True):
        shares = dict(zip(scale, padded, strict=False))
        distribution = {str(score): share for score, share in shares.items()}
        if has_classes(scale):
            label = max(shares, key=shares.__getitem__)
            result[name] = {"label": label, "score": shares[label], "distribution": distribution}
        else:
            result[name] = {"score": sum(x * share for x, share in shares.items()), "distribution": distribution}
    return result


def describe_attention(
    turn: MergedTurn, weight: float, sentence_weights: Iterator[float], cut: Collection[str]
) -> TurnAttentionResult:
    sentences: list[SentenceAttention] = []
    for post, text in turn.sentences:
        sentences.append({"index": post, "text": text, "weight": next(sentence_weights)})
        if text in cut:
            sentences[-1]["truncated"] = True
    return {"side": "customer" if turn.customer else "helpdesk", "weight": weight, "sentences": sentences}
