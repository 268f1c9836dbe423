"""The CPU's path through the encoder: a batch's tokens end to end, parted into rows only for the attention.

A CPU pays for every padded token, and multiplies one large matrix faster than several small ones.
"""

from collections.abc import Callable
from itertools import groupby

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from .encoder_layers import run_layers
from .encoders import first_position

DRAWS = 2**16


def encode_unpadded(
    encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int], bias_of: Callable[[list[int], int], Tensor | None]
) -> Tensor:
    """Token vectors `[rows, tokens, width]`, zero for padding. `bias_of` takes some rows and their common length."""
    rows, width = input_ids.shape
    order = sorted(range(rows), key=lengths.__getitem__)
    groups = {length: list(alike) for length, alike in groupby(order, key=lengths.__getitem__)}
    biases = {length: bias_of(alike, length) for length, alike in groups.items()}
    sizes = [length * len(alike) for length, alike in groups.items()]

    def attend(number: int, query: Tensor, key: Tensor, value: Tensor, dropout: float) -> Tensor:
        mixed = []
        for (length, bias), *parts in zip(
            biases.items(), query.split(sizes), key.split(sizes), value.split(sizes), strict=True
        ):
            queries, keys, values = (part.unflatten(0, (-1, length)).transpose(1, 2) for part in parts)
            mixed.append(attention(queries, keys, values, bias, dropout).transpose(1, 2).flatten(0, 1))
        return torch.cat(mixed)

    source = torch.cat([torch.arange(row * width, row * width + lengths[row]) for row in order])
    positions = source % width + first_position(encoder.config)
    # Looked up by rows, since the Trainer's NEFTune scales its noise by their width.
    words = encoder.get_input_embeddings()(input_ids).flatten(0, 1).index_select(0, source)
    hidden = encoder.embeddings(input_ids=None, inputs_embeds=words[:, None], position_ids=positions[:, None])[:, 0]
    hidden = run_layers(encoder, hidden, attend)
    return hidden.new_zeros(rows * width, hidden.shape[-1]).index_copy_(0, source, hidden).view(rows, width, -1)


def attention(query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None, dropout: float) -> Tensor:
    """torch's `scaled_dot_product_attention`, with a cheaper dropout."""
    if not 0 < dropout < 1:
        return nn.functional.scaled_dot_product_attention(query, key, value, bias, dropout)
    scores = (query * query.shape[-1] ** -0.5) @ key.transpose(-1, -2)
    weights = (scores if bias is None else scores.add_(bias)).softmax(-1)
    # torch draws a 64-bit number for each weight, which takes a tenth of a step. Here each number serves four.
    draws = torch.empty(weights.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: weights.numel()].view(weights.shape) >= int(dropout * DRAWS) - DRAWS // 2
    return (weights * kept.to(weights.dtype)) @ value / (1 - dropout)
