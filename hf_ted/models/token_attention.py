"""Running the encoder over rows: the shared encoding's mask, and ways to spend little on padding."""

from typing import Any

import torch
from torch import Tensor
from transformers import PreTrainedModel

from .encoder_layers import WALKABLE_FAMILIES
from .encoders import first_position, length_groups, takes_masks
from .unpadded import encode_unpadded

# On a CPU, one more pass through the encoder costs about as much as this many tokens of padding.
PASS_COST_IN_TOKENS = 64


def compute_dtype(weights: Tensor) -> torch.dtype:
    """The type of the attention scores. A mask of any other would be converted again in every layer."""
    device = weights.device.type
    casting = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if casting else weights.dtype


def block(visible: Tensor, dtype: torch.dtype) -> Tensor:
    """An additive mask. Half the lowest number, so that adding a score to it cannot overflow."""
    return torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min / 2)


def token_bias(config: Any, turn_ids: Tensor, owners: Tensor, dtype: torch.dtype, first_query: int = 0) -> Tensor:
    """What is added to the encoder's attention scores: `[rows, heads or 1, queries, tokens]`.

    Args:
        turn_ids: `[rows, tokens]`, -1 for `<s>`.
        owners: `[rows, tokens]`. Tokens see each other only when this is equal, which parts text from padding, and
            the windows of a packed row from each other.
        first_query: Earlier tokens are keys only, since a live conversation has them cached.
    """
    visible = owners[:, first_query:, None] == owners[:, None, :]
    if config.encoding == "per_turn":
        return block(visible, dtype)[:, None]
    queries, keys = turn_ids[:, first_query:, None], turn_ids[:, None, :]
    if config.context == "past":
        visible &= keys <= queries  # `<s>` is turn -1: seen by all, and seeing only itself
    distance = ((queries - keys).abs() * ((keys >= 0) & (queries >= 0))).to(dtype)
    steps = torch.linspace(0, 1, config.text_config.num_attention_heads, device=turn_ids.device)
    slopes = config.max_slope * (config.min_slope / config.max_slope) ** steps
    return torch.addcmul(block(visible, dtype)[:, None], distance[:, None], -slopes.to(dtype)[:, None, None])


def encode_rows(
    encoder: PreTrainedModel, config: Any, input_ids: Tensor, attention_mask: Tensor, turn_ids: Tensor
) -> Tensor:
    """Token vectors `[rows, tokens, width]` of rows padded on the right."""
    if not takes_masks(encoder.config):
        return encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
    if _can_drop_padding(encoder, input_ids):
        dtype = compute_dtype(encoder.embeddings.LayerNorm.weight)

        def bias_of(rows: list[int], length: int) -> Tensor | None:
            if config.encoding == "per_turn":
                return None
            return token_bias(config, turn_ids[rows, :length], attention_mask[rows, :length], dtype)

        return encode_unpadded(encoder, input_ids, attention_mask.sum(1).tolist(), bias_of)

    # Looked up once, because each look-up costs a gradient as large as the vocabulary.
    embeddings = encoder.get_input_embeddings()(input_ids)
    positions = torch.arange(input_ids.shape[1], device=input_ids.device)[None]
    if input_ids.device.type != "cpu":
        return _encode(encoder, config, embeddings, positions, turn_ids, attention_mask)

    # The next best on a CPU: unlike lengths go apart.
    lengths = attention_mask.sum(1).tolist()
    vectors = torch.zeros_like(embeddings)
    for group in length_groups(lengths, max_tokens=input_ids.numel(), max_padding=PASS_COST_IN_TOKENS):
        part = (group, slice(lengths[group[0]]))
        encoded = _encode(
            encoder, config, embeddings[part], positions[:, part[1]], turn_ids[part], attention_mask[part]
        )
        vectors[part] = encoded.to(vectors.dtype)
    return vectors


def encode_plain_rows(encoder: PreTrainedModel, input_ids: Tensor, real: Tensor) -> Tensor:
    """Token vectors of rows with no turns in them, whose `real` tokens all see each other."""
    if not takes_masks(encoder.config):
        return encoder(input_ids=input_ids, attention_mask=real.long()).last_hidden_state
    # Given the usual mask, transformers would read it back from the device to see whether it hides anything.
    embeddings = encoder.get_input_embeddings()(input_ids)
    positions = torch.arange(input_ids.shape[1], device=input_ids.device)[None]
    return _encode_with_bias(encoder, embeddings, positions, block(real[:, None, None], compute_dtype(embeddings)))


def _can_drop_padding(encoder: PreTrainedModel, input_ids: Tensor) -> bool:
    if input_ids.device.type != "cpu" or not len(input_ids) or encoder.config.model_type not in WALKABLE_FAMILIES:
        return False
    # Gradient checkpointing lives in the layers' `forward`, which the unpadded path does not call.
    return not (encoder.training and any(getattr(part, "gradient_checkpointing", False) for part in encoder.modules()))


def pack(lengths: list[int], width: int) -> Tensor:
    """Plan how rows of these lengths, padded to `width`, share fewer rows (first fit, longest first).

    Returns `[packed rows, tokens]`: where each token stands in the flattened padded rows, or -1 for padding.
    """
    capacity = -(-width // 16) * 16  # fused attention kernels copy a mask whose rows are not aligned
    free: list[int] = []
    starts = [0] * len(lengths)
    for row in sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True):
        target = next((target for target, room in enumerate(free) if room >= lengths[row]), len(free))
        if target == len(free):
            free.append(capacity)
        starts[row] = (target + 1) * capacity - free[target]
        free[target] -= lengths[row]
    real = torch.arange(width) < torch.tensor(lengths)[:, None]
    packing = torch.full((len(free) * capacity,), -1)
    packing[(torch.tensor(starts)[:, None] + torch.arange(width))[real]] = real.flatten().nonzero()[:, 0]
    return packing.view(-1, capacity)


def encode_packed(
    encoder: PreTrainedModel, config: Any, input_ids: Tensor, turn_ids: Tensor, packing: Tensor
) -> Tensor:
    """`encode_rows` by way of a plan from `pack`. No shape depends on a value, so a GPU never waits for the host."""
    rows, width = input_ids.shape
    source = packing.clamp(min=0)
    embeddings = encoder.get_input_embeddings()(input_ids.flatten()[source])
    owners = packing.div(width, rounding_mode="floor")  # -1 for padding
    packed = _encode(encoder, config, embeddings, source % width, turn_ids.flatten()[source], owners)
    vectors = packed.new_zeros(rows * width + 1, packed.shape[-1])
    vectors.index_copy_(0, packing.flatten() % len(vectors), packed.flatten(0, 1))  # padding lands in the spare row
    return vectors[:-1].view(rows, width, -1)


def _encode(
    encoder: PreTrainedModel, config: Any, embeddings: Tensor, positions: Tensor, turn_ids: Tensor, owners: Tensor
) -> Tensor:
    bias = token_bias(config, turn_ids, owners, compute_dtype(embeddings))
    return _encode_with_bias(encoder, embeddings, positions, bias)


def _encode_with_bias(encoder: PreTrainedModel, embeddings: Tensor, positions: Tensor, bias: Tensor) -> Tensor:
    mask: Tensor | dict[str, Tensor] = bias
    if encoder.config.model_type == "modernbert":
        # Given one mask, ModernBERT's local layers would lose their window.
        near = (positions[:, :, None] - positions[:, None, :]).abs() <= encoder.config.local_attention // 2
        mask = {"full_attention": bias, "sliding_attention": torch.minimum(bias, block(near, bias.dtype)[:, None])}
    positions = positions + first_position(encoder.config)
    return encoder(inputs_embeds=embeddings, attention_mask=mask, position_ids=positions).last_hidden_state
