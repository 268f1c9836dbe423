"""HAN's classifier as a layer for each criterion, so that a criterion can gain classes and keep what it has learnt."""

from collections.abc import Sequence

from ..models.conversation import Criteria
from ..models.modeling_han import HanForDialogueQuality
from .few_labels.fitting import Layer


def layers_of(model: HanForDialogueQuality, temperature: float) -> dict[str, Layer]:
    layer, criteria = Layer.of(model.classifier, temperature), model.config.criteria
    widths = [len(scale) for scale in criteria.values()]
    return dict(zip(criteria, map(Layer, layer.weight.split(widths), layer.bias.split(widths)), strict=True))


def for_classes(layer: Layer, known: Sequence[str], classes: Sequence[str]) -> Layer:
    """The layer of the `known` classes, rearranged. A new class starts with the mean of their logits."""
    centred = Layer(layer.weight - layer.weight.mean(0), layer.bias - layer.bias.mean())
    return centred.rows([known.index(name) if name in known else None for name in classes])


def set_layers(model: HanForDialogueQuality, criteria: Criteria, layers: dict[str, Layer]) -> None:
    config = model.config
    kept = {name: x for name, x in (config.baselines or {}).items() if config.criteria.get(name) == criteria.get(name)}
    config.set_targets(criteria)
    config.baselines = kept or None
    model.classifier = Layer.joined(*(layers[name] for name in config.criteria)).to_linear().to(model.device)


def set_classes(model: HanForDialogueQuality, criteria: Criteria) -> None:
    """Give the model these criteria, which differ from its own only in their classes."""
    layers, known = layers_of(model, 1.0), model.config.criteria
    changed = {name: for_classes(layers[name], known[name], x) for name, x in criteria.items() if x != known[name]}
    set_layers(model, criteria, layers | changed)
