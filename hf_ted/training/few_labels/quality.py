"""A user's own criterion and scale, as a few weights on a trained HAN's scores.

For each criterion, one number says how high a conversation stands, and the logit of each score rises with that number
in proportion to the score (an adjacent-category logit). Each score also has a bias.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...evaluation.baselines import training_constants
from ...evaluation.cross_validation import MEAN_ERROR, Comparison, compare
from ...models.conversation import Conversation, Criteria
from ...models.criteria import has_classes, histogram
from ...models.errors import InputError
from ...models.modeling_han import HanForDialogueQuality
from ...models.pipeline_quality import DialogueQualityPipeline
from ...models.quality_results import to_distribution
from ...utils.progress import with_progress
from ..calibration import fit_class_threshold
from ..criteria_layers import for_classes, layers_of, set_layers
from .classes import ClassFit
from .fitting import Layer, held_out_logits, most_probable

# Deviations of the priors, in the log odds of the highest score against the lowest.
OVERALL, EACH_SCORE, VECTOR, BIAS = 3.0, 1.5, 1.5, 1.5
RISES_WITH_OVERALL = 2.0  # the prior's mean: most criteria are higher for a better conversation
OWN_CRITERION = 0.4  # what the deviations are multiplied by for a criterion that the model already has


def conversation_vectors(pipeline: DialogueQualityPipeline, conversations: Sequence[Conversation]) -> Tensor:
    """`[conversations, width]`: what the classifier reads."""
    seen: list[Tensor] = []
    vectors = []
    with pipeline.model.classifier.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
        for conversation in with_progress(conversations, "Encoding", len(conversations)):
            pipeline(conversation)
            vectors.append(seen.pop()[0].cpu().double())
    return torch.stack(vectors)


class RatingFit:
    """Fits one criterion on rated conversations, given as their vectors and their raters' shares `[rated, scores]`."""

    def __init__(
        self,
        model: HanForDialogueQuality,
        name: str,
        scale: Sequence[float],
        vectors: Tensor,
        shares: np.ndarray,
        *,
        whole_head: bool,
    ) -> None:
        config = model.config
        self.name, self.vectors, self.shares = name, vectors, torch.tensor(shares)
        self.scale, self.cut_off = np.array(scale, dtype=float), config.min_probability
        self.own, self.own_scales = layers_of(model, config.temperature), _scales(config.criteria)
        self.is_own = list(self.own_scales.get(name, ())) == list(scale)
        self.start = self.own[name] if self.is_own else next(iter(self.own.values())).rows([None] * len(scale))

        scores = _scores(self.own, self.own_scales or config.criteria, vectors)
        if self.own_scales:
            overall = Layer(scores.weight.mean(0, keepdim=True), scores.bias.mean(0, keepdim=True))
        else:  # classes do not say which conversation is the better
            overall = scores.rows([None])
        parts = [(overall, OVERALL), (Layer(scores.weight - overall.weight, scores.bias - overall.bias), EACH_SCORE)]
        parts += [(Layer.whole(vectors), VECTOR)] if whole_head else []
        self.features = Layer.joined(*(features for features, _ in parts))
        self.widths = torch.cat([torch.full_like(features.bias, width) for features, width in parts])

    def fit(self, chosen: np.ndarray) -> Layer:
        """The criterion's layer, from the conversations of this mask."""
        vectors, shares = self.vectors[chosen], self.shares[chosen]
        values, start = self.features(vectors), self.start(vectors)
        places = torch.tensor(_unit_range(self.scale) - 0.5)
        expected = torch.zeros_like(self.widths)
        expected[0], trust = (0, OWN_CRITERION) if self.is_own else (RISES_WITH_OVERALL, 1)

        def loss(weights: Tensor, bias: Tensor) -> Tensor:
            logits = start + torch.outer(values @ (expected + weights), places) + bias
            return -(shares * logits.log_softmax(1)).sum()

        weights, bias = most_probable(loss, trust * self.widths, trust * torch.full_like(places, BIAS))
        return self.start.plus(self.features, torch.outer(expected + weights, places), bias)

    def untouched(self, vectors: Tensor) -> np.ndarray | None:
        """The model's score of this name, or else the mean of its scores, stretched over this scale."""
        if not (names := [self.name] if self.name in self.own_scales else list(self.own_scales)):
            return None
        shares = (to_distribution(self.own[name](vectors).numpy(), 1, self.cut_off) for name in names)
        heights = [each @ _unit_range(self.own_scales[name]) for each, name in zip(shares, names, strict=True)]
        return self.scale[0] + np.mean(heights, 0) * np.ptp(self.scale)

    def cross_validate(self, cut_off: float) -> list[Comparison]:
        ratings, owners = self.shares.numpy() @ self.scale, np.arange(len(self.shares))
        # Folds with like ratings have like biases. Otherwise a fold of high ratings is answered too low.
        order = np.argsort(ratings, kind="stable")
        logits = held_out_logits(self.fit, self.vectors, owners, order)
        fitted = to_distribution(logits, 1, cut_off) @ self.scale
        answers = (owners, ratings, fitted, self.untouched(self.vectors))
        return [compare(self.name, "Spearman", *answers), compare(self.name, MEAN_ERROR, *answers, np.ptp(self.scale))]


def fit_quality(
    pipeline: DialogueQualityPipeline, conversations: list[Conversation], criteria: Criteria, *, whole_head: bool
) -> list[Comparison]:
    """Change the pipeline's model in place."""
    model, config = pipeline.model, pipeline.model.config
    rated = {name: [histogram(each, name, scale) for each in conversations] for name, scale in criteria.items()}
    own = layers_of(model, config.temperature)
    if unrated := [name for name in criteria if not any(rated[name]) and criteria[name] != config.criteria.get(name)]:
        raise InputError(f"No training conversation is rated for {unrated[0]!r}. Choose with `criteria=`.")
    vectors, comparisons = conversation_vectors(pipeline, conversations), []
    cut_off = config.min_probability if _scales(criteria) == _scales(config.criteria) else 0.0
    known_classes = {name: (x, own[name]) for name, x in config.criteria.items() if has_classes(x)}
    layers, thresholds = dict(own), dict(config.class_thresholds or {})
    for name, histograms in rated.items():
        if not any(histograms):
            continue
        shares, theirs = np.array(list(filter(None, histograms))), vectors[list(map(bool, histograms))]
        fit: ClassFit | RatingFit
        if has_classes(criteria[name]):
            scores = _scores(own, config.criteria, theirs)
            fit = ClassFit(criteria[name], theirs, shares, scores, known_classes.get(name), whole_head=whole_head)
            held_out = fit.held_out(cut_off)
            comparisons += fit.comparisons(name, held_out)
            thresholds[name] = fit_class_threshold(held_out, shares, thresholds.get(name))
        else:
            fit = RatingFit(model, name, criteria[name], theirs, shares, whole_head=whole_head)
            comparisons += fit.cross_validate(cut_off)
        layers[name] = fit.fit(np.full(len(shares), True))
    set_layers(model, criteria, layers)
    config.update({"temperature": 1.0, "min_probability": cut_off})
    config.class_thresholds = {x: thresholds[x] for x in criteria if x in thresholds.keys() - _scales(criteria)} or None
    config.baselines = (config.baselines or {}) | training_constants(conversations, criteria)
    return comparisons


def _scales(criteria: Criteria) -> Criteria:
    return {name: scale for name, scale in criteria.items() if not has_classes(scale)}


def _scores(layers: dict[str, Layer], criteria: Criteria, vectors: Tensor) -> Layer:
    """What the model says of these criteria, as features: one for a scale, and one for each class."""
    weights = [
        for_classes(layers[name], x, x).weight if has_classes(x) else _slope(layers[name], vectors, x)[None]
        for name, x in criteria.items()
    ]
    return Layer.standardized(torch.cat(weights), vectors, least_deviation=2.0)


def _slope(layer: Layer, vectors: Tensor, scale: Sequence[float]) -> Tensor:
    """The direction in which a criterion's score rises: the slope of a line through its logits, over the whole scale.
    Scores that the model seldom gives have little say in it."""
    shares, places = layer(vectors).softmax(1).mean(0) + 0.1 / len(scale), torch.tensor(_unit_range(scale))
    places = places - shares @ places / shares.sum()
    return shares * places @ layer.weight / (shares @ places**2)


def _unit_range(scale: Sequence[float] | np.ndarray) -> np.ndarray:
    return (np.array(scale, dtype=float) - scale[0]) / (scale[-1] - scale[0])
