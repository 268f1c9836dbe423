"""TED's head: from token vectors to turn vectors, and attention among them. Equation numbers are the paper's.

The paper has one current turn in a row. Here every query has its own, so the same head serves a row with one
current turn (`per_turn`) and a row in which each turn is current (`shared`).
"""

import math
from typing import Any

import torch
from torch import Tensor, nn

from .token_attention import block


def mean_of_turns(token_vectors: Tensor, turn_ids: Tensor, pooling_mask: Tensor, turns: int) -> Tensor:
    """Equation 3: `[rows, tokens, width]` to `[rows, turns, width]`."""
    slots = torch.arange(turns, device=turn_ids.device)[:, None]
    members = (turn_ids[:, None] == slots) & pooling_mask[:, None].bool()  # [rows, turns, tokens]
    return members.to(token_vectors.dtype) @ token_vectors / members.sum(-1, keepdim=True).clamp(min=1)


def select_turns(whose: str, same_speaker: Tensor) -> Tensor:
    """Equations 9 and 10."""
    return {"all": torch.ones_like(same_speaker), "speaker": same_speaker, "listeners": ~same_speaker}[whose]


def log_priority(config: Any, offset: Tensor, same_speaker: Tensor) -> Tensor:
    """log β of equation 8, where `offset` is t - c. Added to the scores, it gives equation 7."""
    if config.priority == "constant":
        priority = torch.full_like(offset, math.log(config.gamma), dtype=torch.float32)
    else:
        priority = torch.log1p(config.gamma * torch.exp(-offset.square() / (2 * config.sigma**2)))
    return priority * select_turns(config.weighted_turns, same_speaker)


def sinusoids(turns: int, width: int, device: torch.device) -> Tensor:
    """The Transformer's positional encoding, `[turns, width]`."""
    rates = 10_000 ** (-torch.arange(0, width, 2, device=device) / width)
    angles = torch.arange(turns, device=device)[:, None] * rates
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)[:, :width]


class TurnAttentionLayer(nn.Module):
    """A Transformer layer over turns (equations 5, 6 and 11), by default without its feed-forward block."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        width = config.text_config.hidden_size
        self.heads = config.turn_heads
        self.query, self.key, self.value, self.output = (nn.Linear(width, width) for _ in range(4))
        self.norm = nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.dropout)
        self.feed_forward = None
        if config.feed_forward:
            self.feed_forward = nn.Sequential(nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width))
            self.feed_forward_norm = nn.LayerNorm(width)

    def forward(self, turns: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        query, key, value = (
            projection(turns).unflatten(-1, (self.heads, -1)).transpose(1, 2)  # [rows, heads, turns, head width]
            for projection in (self.query, self.key, self.value)
        )
        # Equation 11 prints a product with the root, which is a misprint.
        weights = (query @ key.mT / math.sqrt(query.shape[-1]) + bias[:, None]).softmax(-1)
        mixed = (self.dropout(weights).to(value.dtype) @ value).transpose(1, 2).flatten(2)
        turns = self.norm(turns + self.dropout(self.output(mixed)))
        if self.feed_forward is not None:
            turns = self.feed_forward_norm(turns + self.dropout(self.feed_forward(turns)))
        return turns, weights


class TurnAttention(nn.Module):
    """The paper's TBM, with TED's dialogue features in the last layer."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config
        self.layers = nn.ModuleList(TurnAttentionLayer(config) for _ in range(config.turn_layers))

    def forward(self, turns: Tensor, speaker_ids: Tensor, answered: Tensor) -> tuple[Tensor, tuple[Tensor, ...]]:
        """Turn vectors `[rows, turns, width]`, and each layer's weights `[rows, heads, queries, keys]`."""
        config = self.config
        slots = torch.arange(turns.shape[1], device=turns.device)
        if config.encoding == "shared":
            current = slots.expand_as(speaker_ids)  # [rows, queries]
        else:
            current = answered.int().argmax(1, keepdim=True).expand_as(speaker_ids)
        offset = slots - current[:, :, None]  # [rows, queries, keys]
        same_speaker = speaker_ids.gather(1, current)[:, :, None] == speaker_ids[:, None, :]

        visible = (speaker_ids >= 0)[:, None, :] & select_turns(config.attend_to, same_speaker)
        if config.context == "past":
            visible &= offset <= 0
        bias = block(visible | (offset == 0), torch.float32)

        if config.positional_encoding:
            turns = turns + sinusoids(len(slots), turns.shape[-1], turns.device).to(turns.dtype)
        attentions = []
        for layer in self.layers:
            if layer is self.layers[-1] and config.priority != "none":
                bias = bias + log_priority(config, offset, same_speaker)
            turns, weights = layer(turns, bias)
            attentions.append(weights)
        return turns, tuple(attentions)
