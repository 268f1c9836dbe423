"""Encoding only the new tokens of a row, against the keys and values kept from the earlier ones.

This is exact for the shared encoding with past context, where a token's vector never depends on a later turn.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .encoder_layers import run_layers
from .encoders import first_position


@dataclass
class EncoderCache:
    """What is known of one row so far."""

    length: int = 0
    keys: dict[int, Tensor] = field(default_factory=dict)  # by layer: [1, heads, tokens, head width]
    values: dict[int, Tensor] = field(default_factory=dict)
    outputs: list[Tensor] = field(default_factory=list)  # the last layer's vectors, a part for each step


def encode_new_tokens(encoder: PreTrainedModel, input_ids: Tensor, bias: Tensor, cache: EncoderCache) -> Tensor:
    """Token vectors of the whole row `[1, tokens]`, whose first `cache.length` tokens were encoded before."""

    def attend(number: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        query, key, value = (part.transpose(0, 1)[None] for part in (query, key, value))
        if cache.length:
            key, value = torch.cat([cache.keys[number], key], 2), torch.cat([cache.values[number], value], 2)
        cache.keys[number], cache.values[number] = key, value
        return nn.functional.scaled_dot_product_attention(query, key, value, bias, dropout)[0].transpose(0, 1)

    positions = torch.arange(cache.length, input_ids.shape[1], device=input_ids.device) + first_position(encoder.config)
    hidden = encoder.embeddings(input_ids=input_ids[:, cache.length :], position_ids=positions[None])[0]
    cache.outputs.append(run_layers(encoder, hidden, attend)[None])
    cache.length = input_ids.shape[1]
    return torch.cat(cache.outputs, 1)
