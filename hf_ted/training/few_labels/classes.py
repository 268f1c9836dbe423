"""A user's own classes, as a softmax regression on a trained HAN's scores."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...evaluation.cross_validation import Comparison, compare
from ...models.quality_results import to_distribution
from ..criteria_layers import for_classes
from .fitting import Layer, held_out_logits, most_probable

# Deviations of the priors, in log odds.
EACH_SCORE, VECTOR, BIAS = 1.0, 2.0, 1.5
KNOWN_CLASS = 0.4  # what the weights' deviations are multiplied by for a class that the model already has


class ClassFit:
    """Fits one criterion on rated conversations, given as their vectors and their raters' shares `[rated, classes]`.

    Args:
        scores: What the model says of a conversation, as features.
        own: The model's classes of this criterion with their layer, if it has any.
    """

    def __init__(
        self,
        classes: Sequence[str],
        vectors: Tensor,
        shares: np.ndarray,
        scores: Layer,
        own: tuple[Sequence[str], Layer] | None,
        *,
        whole_head: bool,
    ) -> None:
        self.vectors, self.shares = vectors, torch.tensor(shares)
        self.is_known = np.array([own is not None and name in own[0] for name in classes])
        self.start = for_classes(own[1], own[0], classes) if own else scores.rows([None] * len(classes))
        parts = [(scores, EACH_SCORE), *([(Layer.whole(vectors), VECTOR)] if whole_head else [])]
        self.features = Layer.joined(*(features for features, _ in parts))
        widths = torch.cat([torch.full_like(features.bias, width) for features, width in parts])
        self.widths = torch.outer(widths, torch.tensor(np.where(self.is_known, KNOWN_CLASS, 1)))

    def fit(self, chosen: np.ndarray) -> Layer:
        """The criterion's layer, from the conversations of this mask."""
        vectors, shares = self.vectors[chosen], self.shares[chosen]
        values, start = self.features(vectors), self.start(vectors)

        def loss(weights: Tensor, bias: Tensor) -> Tensor:
            return -(shares * (start + values @ weights + bias).log_softmax(1)).sum()

        return self.start.plus(self.features, *most_probable(loss, self.widths, torch.full_like(self.start.bias, BIAS)))

    def held_out(self, cut_off: float) -> np.ndarray:
        """Each conversation's distribution, from a fit that did not see it. Every fold has its share of each class."""
        order = np.argsort(self.shares.numpy().argmax(1), kind="stable")
        return to_distribution(held_out_logits(self.fit, self.vectors, np.arange(len(order)), order), 1, cut_off)

    def comparisons(self, name: str, held_out: np.ndarray) -> list[Comparison]:
        untouched = np.where(self.is_known, self.start(self.vectors).numpy(), -np.inf) if self.is_known.any() else None
        answers = (np.arange(len(held_out)), self.shares.numpy(), held_out, untouched)
        return [compare(name, measure, *answers) for measure in ("accuracy", "macro F1")]
