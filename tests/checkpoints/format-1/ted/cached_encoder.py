"""Encoding only the new tokens of a row, against the keys and values kept from the earlier ones.

This is exact for the shared encoding with past context, where a token's vector never depends on a later turn.
transformers keeps such a cache only for decoders, so the layers' own modules are called from here.
"""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .encoders import first_position

CACHEABLE_FAMILIES = ("bert", "distilbert", "roberta", "xlm-roberta")


@dataclass
class EncoderCache:
    """What is known of one row so far."""

    length: int = 0
    keys: dict[int, Tensor] = field(default_factory=dict)  # by layer: [1, heads, tokens, head width]
    values: dict[int, Tensor] = field(default_factory=dict)
    outputs: list[Tensor] = field(default_factory=list)  # the last layer's vectors, a part for each step


def encode_new_tokens(encoder: PreTrainedModel, input_ids: Tensor, bias: Tensor, cache: EncoderCache) -> Tensor:
    """Token vectors of the whole row `[1, tokens]`, whose first `cache.length` tokens were encoded before."""
    distilled = encoder.config.model_type == "distilbert"
    positions = torch.arange(cache.length, input_ids.shape[1], device=input_ids.device) + first_position(encoder.config)
    hidden = encoder.embeddings(input_ids=input_ids[:, cache.length :], position_ids=positions[None])
    for number, layer in enumerate((encoder.transformer if distilled else encoder.encoder).layer):
        if distilled:
            projections = (layer.attention.q_lin, layer.attention.k_lin, layer.attention.v_lin)
        else:
            projections = (layer.attention.self.query, layer.attention.self.key, layer.attention.self.value)
        query, key, value = (
            projection(hidden).unflatten(-1, (encoder.config.num_attention_heads, -1)).transpose(1, 2)
            for projection in projections
        )
        if cache.length:
            key, value = torch.cat([cache.keys[number], key], 2), torch.cat([cache.values[number], value], 2)
        cache.keys[number], cache.values[number] = key, value
        mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias).transpose(1, 2).flatten(2)
        if distilled:
            hidden = layer.sa_layer_norm(layer.attention.out_lin(mixed) + hidden)
            hidden = layer.output_layer_norm(layer.ffn(hidden) + hidden)
        else:
            hidden = layer.attention.output(mixed, hidden)
            hidden = layer.output(layer.intermediate(hidden), hidden)
    cache.length = input_ids.shape[1]
    cache.outputs.append(hidden)
    return torch.cat(cache.outputs, 1)
