"""The attention that the encoder's layers call, registered with transformers."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import (
    AttentionInterface,
    AttentionMaskInterface,
)

ATTENTION = "conversation_sdpa"
DRAWS = 2**16


def attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    """torch's `scaled_dot_product_attention`, with a cheaper dropout and a cheaper gradient."""
    # On a CPU, the fused kernel's gradient in bfloat16 takes two to three times as long as that of the products below.
    is_slow = query.is_cpu and query.dtype == torch.bfloat16 and query.requires_grad
    if dropout == 1 or not (dropout or is_slow):
        return nn.functional.scaled_dot_product_attention(query, key, value, bias, dropout)
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    weights = (scores if bias is None else scores.add_(bias)).softmax(-1)
    if not dropout:
        return weights @ value
    # torch draws a 64-bit number for each weight, which adds a sixth to a step on full rows. Here one serves four.
    draws = torch.empty(weights.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: weights.numel()].view(weights.shape) >= int(dropout * DRAWS) - DRAWS // 2
    return (weights * kept.to(weights.dtype)) @ value / (1 - dropout)


def _dispatch_attention(module: nn.Module, query: Tensor, key: Tensor, value: Tensor, *mask: Any, **kwargs: Any) -> Any:
    """The stock "sdpa", unless the encoder was called with `attend=`. The last checkpoint opened registers its copy
    of this for all, so what `attend` is given must stay as it is."""
    if (attend := kwargs.pop("attend", None)) is None:
        return AttentionInterface()["sdpa"](module, query, key, value, *mask, **kwargs)
    return attend(query, key, value, kwargs.get("dropout", 0.0), kwargs.get("sliding_window") is not None), None


AttentionInterface.register(ATTENTION, _dispatch_attention)
AttentionMaskInterface.register(ATTENTION, AttentionMaskInterface()["sdpa"])
