"""Three routes through the encoder, and the mean of a turn's tokens.

plain     Padded rows and a mask. Any device and any encoder, a lone row, and what `torch.export` traces for a batch.
unpadded  On a CPU, which pays for every padded token: the batch end to end, split into rows only to attend.
cached    For a live chat, also exported: only the new tokens, against the keys and values kept from the earlier ones.

All three call the encoder's own `forward`. The last two bring their attention through `AttentionInterface`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, pairwise

import torch
from torch import Tensor, nn
from transformers import (
    PreTrainedConfig,
    PreTrainedModel,
)
from transformers.utils import ModelOutput

from .attention_masks import additive_mask, local_bias, token_bias
from .devices import compute_dtype, send
from .encoder_attention import ATTENTION, attention
from .encoder_loading import first_position, takes_masks

CACHE_STEP = 64  # tokens
BLOCK = 128  # tokens. Smaller blocks skip more scores, but cost as much in calls
Span = tuple[list[int], int, int]  # some rows, and where the tokens to encode in each of them start and stop
BiasOf = Callable[[list[int], int, int], Tensor | None]


def mean_of_turns(token_vectors: Tensor, turn_ids: Tensor, pooling_mask: Tensor, turns: int) -> Tensor:
    """Equation 3 of TED: `[rows, tokens, width]` to `[rows, turns, width]`."""
    slots = torch.arange(turns, device=turn_ids.device)[:, None]
    members = (turn_ids[:, None] == slots) & pooling_mask[:, None].bool()  # [rows, turns, tokens]
    return members.to(token_vectors.dtype) @ token_vectors / members.sum(-1, keepdim=True).clamp(min=1)


@dataclass
class EncoderCache:
    """What is known of one row so far. Exact with past context, where no token depends on a later turn.

    It grows in place, so a shallow copy is no copy. The live chats of format 1 bring their own class with these fields.
    """

    length: int = 0
    keys: dict[int, Tensor] = field(default_factory=dict)  # by layer: [1, heads, tokens or more, head width]
    values: dict[int, Tensor] = field(default_factory=dict)
    outputs: list[Tensor] = field(default_factory=list)  # the last layer's vectors, in parts of [1, tokens, width]


Caches = EncoderCache | Sequence[EncoderCache] | None  # one for each row


def encode_tokens(
    encoder: PreTrainedModel,
    input_ids: Tensor,
    attention_mask: Tensor,
    config: PreTrainedConfig,
    turn_ids: Tensor | None = None,
    cache: Caches = None,
    hidden_states: list[Tensor] | None = None,
) -> Tensor:
    """Equation 2 of TED: `[rows, tokens, width]` from rows padded on the right, by the quickest route that applies.

    Args:
        config, turn_ids: For `token_bias`. Without `turn_ids` all the tokens of a row see each other alike.
        cache: One for each row, which must have new tokens. It stays empty where only the plain route applies.
        hidden_states: A list to which the embeddings and every layer's vectors are added.
    """
    if not input_ids.numel():  # transformers refuses an empty batch
        return encoder.get_input_embeddings()(input_ids)
    dtype = compute_dtype(encoder.get_input_embeddings().weight.dtype, input_ids.device)

    def bias_of(rows: list[int], start: int, stop: int) -> Tensor | None:
        if turn_ids is None:
            return None
        return token_bias(config, turn_ids[rows, :stop], attention_mask[rows, :stop], dtype, start)

    traced = torch.compiler.is_compiling() or torch.jit.is_tracing()
    if encoder.config._attn_implementation == ATTENTION and hidden_states is None:
        if cache is not None and (not traced or torch.compiler.is_exporting()):
            caches = cache if isinstance(cache, Sequence) else [cache]
            # What is exported is one row with no padding, and cannot read a tensor's values.
            lengths = [input_ids.shape[1]] if traced else attention_mask.sum(1).tolist()
            return _encode_cached(encoder, input_ids, lengths, bias_of, caches)
        # A lone row gains only our dropout.
        if not traced and input_ids.is_cpu and (len(input_ids) > 1 or encoder.training):
            in_blocks = turn_ids is not None and config.context == "past" and not encoder.training
            spans = _spans(attention_mask.sum(1).tolist(), turn_ids if in_blocks else None)
            return _encode_unpadded(encoder, input_ids, spans, bias_of)
    if turn_ids is None:
        # Given the usual mask, transformers would read it back from the device to see whether it hides anything.
        bias = additive_mask(attention_mask[:, None, None] > 0, dtype)
    else:
        bias = token_bias(config, turn_ids, attention_mask, dtype, 0)
    output = _encode_plain(encoder, input_ids, attention_mask, bias, hidden_states is not None)
    if hidden_states is not None:
        hidden_states += output.hidden_states
    return output.last_hidden_state


def _encode_plain(
    encoder: PreTrainedModel, input_ids: Tensor, attention_mask: Tensor, bias: Tensor, every_layer: bool
) -> ModelOutput:
    options = {"output_hidden_states": every_layer, "output_attentions": False, "return_dict": True}
    if not takes_masks(encoder.config):
        return encoder(input_ids=input_ids, attention_mask=attention_mask, **options)
    width = input_ids.shape[1]
    if bias.is_cuda:
        bias = nn.functional.pad(bias, (0, -width % 16))[..., :width]  # or the kernel aligns a copy in every layer
    mask: Tensor | dict[str, Tensor] = bias
    if encoder.config.model_type == "modernbert":
        # Given one mask, its local layers would lose their window.
        mask = {"full_attention": bias, "sliding_attention": local_bias(encoder, bias, width, width, bias)}
    positions = torch.arange(width, device=input_ids.device)[None] + first_position(encoder.config)
    return encoder(input_ids=input_ids, attention_mask=mask, position_ids=positions, **options)


def _spans(lengths: list[int], turn_ids: Tensor | None) -> list[Span]:
    """Rows of the same length together. Given `turn_ids`, a long row is cut between turns into blocks, each of which
    attends only to itself and to those before it. That skips a third of the scores, which past context would hide."""
    spans: list[Span] = []
    for length, alike in groupby(sorted(range(len(lengths)), key=lengths.__getitem__), key=lengths.__getitem__):
        if turn_ids is None or length < 2 * BLOCK:
            spans.append((list(alike), 0, length))
            continue
        for row in alike:
            turns = turn_ids[row, :length]
            starts = torch.searchsorted(turns, turns[::BLOCK].contiguous()).unique().tolist()  # of those turns
            spans += [([row], start, stop) for start, stop in pairwise([*starts, length])]
    return spans


def _encode_unpadded(encoder: PreTrainedModel, input_ids: Tensor, spans: Sequence[Span], bias_of: BiasOf) -> Tensor:
    rows, width = input_ids.shape
    source = torch.cat([torch.arange(start, stop) + row * width for alike, start, stop in spans for row in alike])
    # Looked up by rows, since the Trainer's NEFTune scales its noise by their width.
    words = encoder.get_input_embeddings()(input_ids).flatten(0, 1).index_select(0, source)
    hidden = _encode_spans(encoder, words, source % width, spans, bias_of)
    return hidden.new_zeros(rows * width, hidden.shape[-1]).index_copy_(0, source, hidden).view(rows, width, -1)


def _encode_cached(
    encoder: PreTrainedModel, input_ids: Tensor, lengths: list[int], bias_of: BiasOf, caches: Sequence[EncoderCache]
) -> Tensor:
    """The rows' new tokens go through the encoder end to end. What is kept is copied, so as not to hold them all."""
    spans = [([row], cache.length, lengths[row]) for row, cache in enumerate(caches)]
    new_ids = [input_ids[row, start:stop] for (row,), start, stop in spans]
    words = encoder.get_input_embeddings()(torch.cat(new_ids)[None])[0]
    positions = send(torch.cat([torch.arange(start, stop) for _, start, stop in spans]), input_ids.device)
    hidden = _encode_spans(encoder, words, positions, spans, bias_of, caches)
    for cache, length, new in zip(caches, lengths, hidden.split([ids.shape[0] for ids in new_ids]), strict=True):
        cache.outputs, cache.length = [torch.cat([*cache.outputs, new[None]], 1)], length
    return torch.cat([nn.functional.pad(x.outputs[0], (0, 0, 0, input_ids.shape[1] - x.length)) for x in caches])


def _keep(kept: dict[int, Tensor], layer: int, length: int, new: Tensor) -> Tensor:
    """The first `length` keys or values, then the new ones. Spare room saves copying them all for every turn."""
    stop = length + new.shape[2]
    if torch.compiler.is_compiling():  # an exported graph cannot write in place
        kept[layer] = torch.cat([kept[layer], new], 2)
        return kept[layer]
    if not length or kept[layer].shape[2] < stop:
        earlier = [kept[layer][:, :, :length]] if length else []
        kept[layer] = nn.functional.pad(torch.cat([*earlier, new], 2), (0, 0, 0, -stop % CACHE_STEP))
    else:
        kept[layer][:, :, length:stop] = new
    return kept[layer][:, :, :stop]


def _encode_spans(
    encoder: PreTrainedModel,
    words: Tensor,
    positions: Tensor,
    spans: Sequence[Span],
    bias_of: BiasOf,
    caches: Sequence[EncoderCache] = (),
) -> Tensor:
    """The spans' `[tokens, width]` end to end through the encoder, and split into rows only to attend."""
    biases, layers = [bias_of(*span) for span in spans], count()
    sizes = [len(rows) * (stop - start) for rows, start, stop in spans]

    def attend(query: Tensor, key: Tensor, value: Tensor, dropout: float, is_local: bool) -> Tensor:
        """Takes `[1, heads, tokens, head width]`, and gives tokens before heads."""
        layer, mixed = next(layers), []
        earlier: list[Tensor] = []
        splits = (part.transpose(1, 2).squeeze(0).split(sizes) for part in (query, key, value))
        for number, ((_, start, stop), bias, *parts) in enumerate(zip(spans, biases, *splits, strict=True)):
            queries, keys, values = (part.unflatten(0, (-1, stop - start)).transpose(1, 2) for part in parts)
            if caches:
                keys = _keep(caches[number].keys, layer, start, keys)
                values = _keep(caches[number].values, layer, start, values)
            elif start:  # a later block of the last span's row
                keys, values = torch.cat([earlier[0], keys], 2), torch.cat([earlier[1], values], 2)
            earlier = [keys, values]
            bias = local_bias(encoder, bias, stop - start, stop, query) if is_local else bias
            mixed.append(attention(queries, keys, values, bias, dropout).transpose(1, 2).flatten(0, 1))
        return torch.cat(mixed)[None]

    unused = words.new_zeros(1, 1, 1, 1)  # given no mask, transformers would build one
    return encoder(
        inputs_embeds=words[None],
        attention_mask=unused,
        position_ids=positions[None] + first_position(encoder.config),
        output_hidden_states=False,
        output_attentions=False,
        return_dict=True,
        attend=attend,
    ).last_hidden_state.squeeze(0)
