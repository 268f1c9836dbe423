"""What each token may attend to in the encoder, and the bias that emphasises near turns."""

import torch
from torch import Tensor
from transformers import (
    PreTrainedConfig,
    PreTrainedModel,
)


def additive_mask(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """Zero, or half the lowest number where hidden, so that adding a score to it cannot overflow."""
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min / 2)


def token_bias(
    config: PreTrainedConfig, turn_ids: Tensor, attention_mask: Tensor, dtype: torch.dtype, first_query: int
) -> Tensor:
    """The shared encoding's emphasis, added to the encoder's attention scores: `[rows, heads, queries, tokens]`.

    Args:
        config: Has `context`, `max_slope`, `min_slope` and `text_config`.
        turn_ids: `[rows, tokens]`, -1 for `<s>`.
        first_query: Earlier tokens are keys only, since a live conversation has them cached.
    """
    queries, keys = turn_ids[:, first_query:, None], turn_ids[:, None, :]
    visible = attention_mask[:, None, :] > 0
    if config.context == "past":
        visible = visible & (keys <= queries)  # `<s>` is turn -1: seen by all, and seeing only itself
    distance = ((queries - keys).abs() * ((keys >= 0) & (queries >= 0))).to(dtype)
    steps = torch.linspace(0, 1, config.text_config.num_attention_heads, device=turn_ids.device)
    slopes = config.max_slope * (config.min_slope / config.max_slope) ** steps
    return torch.addcmul(additive_mask(visible, dtype)[:, None], distance[:, None], -slopes.to(dtype)[:, None, None])


def local_bias(encoder: PreTrainedModel, bias: Tensor | None, queries: int, keys: int, like: Tensor) -> Tensor:
    """A bias narrowed to the window of ModernBERT's local layers. The queries are the last of the keys."""
    places = torch.arange(keys, device=like.device)
    near = (places[keys - queries :, None] - places).abs() <= encoder.config.local_attention // 2
    return additive_mask(near, like.dtype) if bias is None else bias + additive_mask(near, bias.dtype) / 2
