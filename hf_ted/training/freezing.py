"""Leaving the lower part of an encoder as it is. A frozen layer costs a third of a trained one, and keeps no state."""

from torch import nn
from transformers import PreTrainedModel

from ..models.errors import InputError, require_number


def freeze_lower_layers(encoder: PreTrainedModel, count: int) -> None:
    """Freeze the embeddings and the first `count` layers."""
    depth = encoder.config.num_hidden_layers
    require_number("frozen_layers", count, 0, depth, whole=True)
    lists = [each for each in encoder.modules() if isinstance(each, nn.ModuleList) and len(each) == depth]
    if not lists or not hasattr(encoder, "embeddings"):
        raise InputError(f"The layers of a {encoder.config.model_type} encoder are not apart. Omit `frozen_layers=`.")
    for part in (encoder.embeddings, lists[0][:count]):
        part.requires_grad_(False)
    for module in lists[0][:count].modules():
        if type(module).__name__.endswith("Attention"):
            module.register_forward_pre_hook(_without_attention_dropout)


def _without_attention_dropout(attention: nn.Module, _: object) -> None:
    """Apple's GPUs refuse it where no gradient is needed. Every family reads this flag, which `train()` sets anew."""
    attention.training = False
