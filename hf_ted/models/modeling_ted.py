"""TED: an emotion for every turn.

An encoder reads a row of turns, each turn's tokens are averaged, attention among the turns favours some of them by
speaker and distance, and one linear layer classifies. The paper builds a row for each turn (`per_turn`). Our
`shared` encoding classifies all the turns of a row in one pass, with the emphasis moved into the encoder's mask.

Equation numbers are the paper's. Equation 1 is `write_row` in rows.py, and 2 and 3 are `encode_tokens` and
`mean_of_turns` in encoder_routes.py.
"""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput, can_return_tuple

from .attention_masks import additive_mask
from .configuration_ted import TedConfig
from .encoder_loading import HubOptions, build_encoder, load_encoder
from .encoder_routes import Caches, encode_tokens, mean_of_turns
from .errors import InputError
from .layout import Layout
from .modeling_base import ConversationModel, mean_loss
from .pipeline_emotion import ConversationEmotionPipeline  # noqa: F401  (saving copies only the files imported here)
from .results import find_neutral
from .rows import IGNORED
from .tokenization_ted import TedTokenizer


def select_turns(whose: str, same_speaker: Tensor) -> Tensor:
    """Equation 9 is "speaker", and equation 10 is "listeners"."""
    return {"all": torch.ones_like(same_speaker), "speaker": same_speaker, "listeners": ~same_speaker}[whose]


def log_priority(config: TedConfig, offset: Tensor, same_speaker: Tensor) -> Tensor:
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

    def __init__(self, config: TedConfig) -> None:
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
        scores = query @ key.mT / math.sqrt(query.shape[-1])
        weights = (scores + bias[:, None]).softmax(-1)  # equation 5, or 7 where the bias holds `log_priority`
        mixed = (self.dropout(weights).to(value.dtype) @ value).transpose(1, 2).flatten(2)  # equation 6
        turns = self.norm(turns + self.dropout(self.output(mixed)))
        if self.feed_forward is not None:
            turns = self.feed_forward_norm(turns + self.dropout(self.feed_forward(turns)))
        return turns, weights


class TurnAttention(nn.Module):
    """The paper's TBM, with TED's dialogue features in the last layer.

    The paper has one current turn in a row. Here every query has its own, so the same layers serve a row with one
    current turn (`per_turn`) and a row in which each turn is current (`shared`).
    """

    def __init__(self, config: TedConfig) -> None:
        super().__init__()
        self.config = config
        self.layers = nn.ModuleList(TurnAttentionLayer(config) for _ in range(config.turn_layers or 0))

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
            visible = visible & (offset <= 0)
        bias = additive_mask(visible | (offset == 0), torch.float32)

        if config.positional_encoding:
            turns = turns + sinusoids(turns.shape[1], turns.shape[-1], turns.device).to(turns.dtype)
        attentions = []
        for layer in self.layers:
            if layer is self.layers[-1] and config.priority != "none":
                bias = bias + log_priority(config, offset, same_speaker)
            turns, weights = layer(turns, bias)
            attentions.append(weights)
        return turns, tuple(attentions)


@dataclass
class TedOutput(ModelOutput):
    """`TedTokenizer.locate_turns` says which row and slot answers for which turn.

    Args:
        logits: `[rows, turns, labels]`.
        turn_vectors: `[rows, turns, width]`, what the classifier read. With `output_turn_vectors=True`.
        attentions: For each layer of the turn attention, `[rows, heads, turns, turns]`. With `output_attentions=True`.
        signal_logits: `[rows, turns, signals]`, where the model has signals.
        slot_vectors: `[rows, turns, width]`, before the turn attention. With `output_slot_vectors=True`.
        hidden_states: The encoder's, each `[rows, tokens, width]`. With `output_hidden_states=True`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    turn_vectors: Tensor | None = None
    attentions: tuple[Tensor, ...] | None = None
    signal_logits: Tensor | None = None
    slot_vectors: Tensor | None = None
    hidden_states: tuple[Tensor, ...] | None = None


class TedForConversationEmotion(ConversationModel):
    """Classifies every turn of a conversation.

    >>> name = "sentence-transformers/all-MiniLM-L6-v2"
    >>> tokenizer = TedTokenizer.from_encoder(name)
    >>> model = TedForConversationEmotion.from_encoder(name, labels=["anger", "joy", "neutral"])
    >>> model(**tokenizer([["Hi!", "Go away."]], return_tensors="pt")).logits.shape
    torch.Size([1, 2, 3])
    """

    config_class = TedConfig
    base_model_prefix = "ted"

    def __init__(self, config: TedConfig) -> None:
        super().__init__(config)
        config.check()
        self.encoder = build_encoder(config.text_config)
        self.turn_attention = TurnAttention(config)
        self.dropout = nn.Dropout(config.dropout)
        self.classifier = self._build_classifier()
        if config.signals:
            self.signal_classifier = nn.Linear(config.text_config.hidden_size, len(config.signals))
        self.post_init()

    @classmethod
    def from_encoder(
        cls,
        name_or_path: str | os.PathLike[str],
        labels: Sequence[str],
        *,
        tokenizer: TedTokenizer | None = None,
        hub_options: HubOptions | None = None,
        **settings: Any,
    ) -> "TedForConversationEmotion":
        """A pretrained encoder under a new, untrained head.

        Args:
            labels: The names of the classes.
            tokenizer: A `TedTokenizer` whose encoding, context and window to take.
            hub_options: Passed to `from_pretrained`, such as `revision`, `token` or `cache_dir`.
            settings: Any setting of `TedConfig`, and `attn_implementation`.
        """
        hub_options = hub_options or {}
        if tokenizer is not None:
            settings = {**Layout.of(tokenizer)._asdict(), **settings}
        config = cls._new_config(name_or_path, hub_options, {**settings, "id2label": _number(labels)})
        if tokenizer is None:
            tokenizer = TedTokenizer.from_encoder(name_or_path, config=config, hub_options=hub_options)
        Layout.of(config).require_same(Layout.of(tokenizer))

        model = cls(config)
        model.encoder.load_state_dict(load_encoder(name_or_path, **hub_options).state_dict())
        if len(tokenizer) > config.text_config.vocab_size:
            model.resize_token_embeddings(len(tokenizer), mean_resizing=False)
        with torch.no_grad():
            table = model.get_input_embeddings().weight
            table[[tokenizer.turn_token_id, *tokenizer.speaker_token_ids]] = table[tokenizer.sep_token_id].clone()
        return model.eval()

    @classmethod
    def from_pretrained(cls, *args: Any, labels: Sequence[str] | None = None, **kwargs: Any) -> Any:
        """As in transformers. Other `labels` (or `id2label`) than the checkpoint's get a new classifier, also when
        their number is the same."""
        if labels is None and "label2id" in kwargs and "id2label" not in kwargs:
            labels = sorted(kwargs["label2id"], key=kwargs["label2id"].get)
        kwargs.pop("label2id", None)
        if labels is not None:
            kwargs["id2label"] = _number(labels)
        return super().from_pretrained(*args, **kwargs)

    def _build_classifier(self) -> nn.Linear:
        return nn.Linear(self.config.text_config.hidden_size, self.config.num_labels)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.get_input_embeddings()

    def set_input_embeddings(self, value: nn.Embedding) -> None:
        self.encoder.set_input_embeddings(value)

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        turn_ids: Tensor | None = None,
        pooling_mask: Tensor | None = None,
        speaker_ids: Tensor | None = None,
        turn_index: Tensor | None = None,
        layout: Tensor | None = None,
        labels: Tensor | None = None,
        cache: Caches = None,
        output_turn_vectors: bool = False,
        output_attentions: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        signal_bits: Tensor | None = None,
        output_slot_vectors: bool = False,
        output_hidden_states: bool | None = None,
        target_probabilities: Tensor | None = None,
        **kwargs: Any,
    ) -> TedOutput:
        """Takes what the tokenizer gives for conversations. Only a live conversation has a `cache`.

        `target_probabilities`, `[rows, turns, labels]` and zero wherever `labels` is -100, are learnt in their place.
        """
        if (
            attention_mask is None
            or turn_ids is None
            or pooling_mask is None
            or speaker_ids is None
            or turn_index is None
        ):
            raise InputError(
                "TED needs to know where turns lie. Give it `tokenizer(conversations)`, each a list of turns."
            )
        if layout is not None and not torch.compiler.is_compiling() and len(layout):
            Layout.of(self.config).require_same(Layout.from_numbers(layout[0].tolist()))
        if output_attentions is None:
            output_attentions = self.config.output_attentions
        if output_hidden_states is None:
            output_hidden_states = self.config.output_hidden_states

        layers: list[Tensor] | None = [] if output_hidden_states else None
        emphasis = turn_ids if self.config.encoding == "shared" else None
        tokens = encode_tokens(self.encoder, input_ids, attention_mask, self.config, emphasis, cache, layers)

        slots = speaker_ids.shape[1]
        if self.config.pooling == "first_token":
            pooled = tokens[:, :1].expand(-1, slots, -1)
        else:
            pooled = mean_of_turns(tokens, turn_ids, pooling_mask, slots)
        turns, attentions = self.turn_attention(pooled, speaker_ids, turn_index >= 0)
        dropped = self.dropout(turns)
        logits = self.classifier(dropped)  # equation 4, up to its softmax, which is in results.py
        signal_logits = self.signal_classifier(dropped) if self.config.signals else None
        self._track_training(logits, labels is not None)

        loss = None
        if labels is not None:
            summed = self._label_loss(
                logits, labels if target_probabilities is None else target_probabilities, turn_index
            )
            if signal_logits is not None:
                # An unused head would crash DDP.
                bits = torch.full_like(labels, IGNORED) if signal_bits is None else signal_bits
                summed = summed + self._signal_loss(signal_logits, bits, turn_index)
            loss = mean_loss(summed, (labels != IGNORED).sum(), num_items_in_batch)
        return TedOutput(
            loss=loss,
            signal_logits=signal_logits,
            logits=logits,
            turn_vectors=turns if output_turn_vectors else None,
            attentions=attentions if output_attentions else None,
            slot_vectors=pooled if output_slot_vectors else None,
            hidden_states=tuple(layers) if layers else None,
        )

    def _label_loss(self, logits: Tensor, targets: Tensor, turn_index: Tensor) -> Tensor:
        logits = logits.float()
        if self.config.unit == "sentence":
            logits = highest_in_turn(label_odds(logits, self.config), turn_index)
        # Weighted losses are divided by the number of turns too, not by the weights' sum, which the Trainer cannot
        # know across accumulated batches.
        weights = self.config.class_weights and torch.tensor(self.config.class_weights, device=logits.device).float()
        return nn.functional.cross_entropy(logits.flatten(0, 1), targets.flatten(0, 1), weights, reduction="sum")

    def _signal_loss(self, logits: Tensor, bits: Tensor, turn_index: Tensor) -> Tensor:
        logits = highest_in_turn(logits.float(), turn_index) if self.config.unit == "sentence" else logits.float()
        present = (bits[..., None] >> torch.arange(logits.shape[-1], device=bits.device)) & 1
        losses = nn.functional.binary_cross_entropy_with_logits(logits, present.float(), reduction="none")
        return (losses.sum(-1) * (bits != IGNORED)).sum()


def label_odds(logits: Tensor, config: TedConfig) -> Tensor:
    """A turn has a label when any of its sentences has, so what is pooled is each label's odds against neutral."""
    neutral = find_neutral(config.id2label.values())
    return logits.log_softmax(-1) if neutral is None else logits - logits[..., neutral, None]


def highest_in_turn(scores: Tensor, turn_index: Tensor) -> Tensor:
    """For each slot of `[rows, slots, outputs]`, the highest scores among the slots of the same turn."""
    apart = turn_index[:, :, None] != turn_index[:, None, :]
    return scores[:, None].masked_fill(apart[..., None], -torch.inf).amax(2)


def _number(labels: Sequence[str]) -> dict[int, str]:
    if isinstance(labels, str) or len(labels) < 2:
        raise InputError(f"A classifier needs a list of at least two labels, but got {labels!r}.")
    return {number: str(label) for number, label in enumerate(labels)}
