"""HAN: a distribution over each criterion's scores, for a whole conversation.

An encoder gives one vector a sentence. A GRU with attention makes them a turn vector, and a second makes the turns,
marked by side, a conversation vector. Equation numbers are the paper's.
"""

import copy
import os
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from .batching import padded_batches
from .configuration_han import HanConfig
from .conversation import Criteria
from .criteria import has_classes
from .devices import device_of, send
from .encoder_loading import HubOptions, build_encoder, load_encoder
from .encoder_routes import Caches, encode_tokens, mean_of_turns
from .errors import InputError
from .layout import READING, Layout
from .modeling_base import ConversationModel, mean_loss
from .pipeline_quality import DialogueQualityPipeline  # noqa: F401  (saving copies only the files imported here)
from .rating_targets import targets_of_scores
from .sentence_rows import context_layout, layout_in_context, sentence_batches
from .sequences import Sequences

POSITION_POWERS = (0, 2, 8)
MEANS_SCALE = 0.3  # they are many, and would otherwise move the logits much faster than the GRUs' vector does
OFF_SCALE = -1e4  # the logit beyond a narrower criterion's scale


def encode_sender(turns: Tensor, is_customer: Tensor) -> Tensor:
    """Equation 7: `[0 | t]` for the customer and `[t | 0]` for the helpdesk."""
    customer = is_customer[:, None].to(turns.dtype)
    return torch.cat([turns * (1 - customer), turns * customer], dim=-1)


class AttentiveGru(nn.Module):
    """A bidirectional GRU (equations 1 to 5) and additive attention (equation 6): one vector for each sequence.

    `nn.GRU` applies the reset gate after its matrix, where equation 3 has it before.
    """

    def __init__(self, width: int, config: HanConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.gru = nn.GRU(width, config.recurrent_size, bidirectional=True)
        self.projection = nn.Linear(2 * config.recurrent_size, config.attention_size)
        self.context = nn.Linear(config.attention_size, 1, bias=False)  # u_w

    def forward(self, items: Tensor, sequences: Sequences) -> tuple[Tensor, Tensor]:
        states = sequences.run(self.gru, self.dropout(items))  # equation 5, whose cell is equations 1 to 4
        weights = sequences.softmax(self.context(self.projection(states).tanh())[:, 0].float())  # equation 6
        return sequences.sum(weights[:, None].to(states.dtype) * states), weights


class HierarchicalAttention(nn.Module):
    """Sentence vectors to turn vectors to a conversation vector, with both levels' attention weights."""

    def __init__(self, width: int, config: HanConfig) -> None:
        super().__init__()
        self.sender_encoding = config.sender_encoding
        self.sentences = AttentiveGru(width, config)
        self.turns = AttentiveGru(2 * config.recurrent_size * (1 + config.sender_encoding), config)

    def forward(
        self, sentences: Tensor, by_turn: Sequences, is_customer: Tensor, by_conversation: Sequences
    ) -> tuple[Tensor, Tensor, Tensor]:
        turns, sentence_weights = self.sentences(sentences, by_turn)
        if self.sender_encoding:
            turns = encode_sender(turns, is_customer)
        conversations, turn_weights = self.turns(turns, by_conversation)
        return conversations, sentence_weights, turn_weights


def position_means(sentences: Tensor, by_turn: Sequences, by_conversation: Sequences) -> Tensor:
    """`[conversations, 3 * width]`: means of the sentence vectors that favour the end not at all, somewhat and much.

    They are no part of the paper. A few hundred chats teach a linear layer on them more than they teach the GRUs.
    """
    owners = by_turn.owners.to(sentences.device)
    ones = sentences.new_ones(sentences.shape[0], 1, dtype=torch.float32)
    counts = by_conversation.sum(by_turn.sum(ones))  # [conversations, 1]
    own = by_conversation.owners.to(sentences.device)[owners]
    progress = (ones.cumsum(0) - (counts.cumsum(0) - counts)[own]) / counts[own]  # up to 1 at the last sentence
    means = []
    for power in POSITION_POWERS:
        weights = progress**power
        weights = weights / by_conversation.sum(by_turn.sum(weights))[own]
        means.append(by_conversation.sum(by_turn.sum(weights.to(sentences.dtype) * sentences)))
    return MEANS_SCALE * torch.cat(means, -1)


class BagOfWordsLstm(nn.Module):
    """BL-lstm: word vectors summed over a turn, three bidirectional LSTM layers, and their states summed."""

    def __init__(self, width: int, config: HanConfig) -> None:
        super().__init__()
        self.sender_encoding = config.sender_encoding
        self.lstm = nn.LSTM(
            width * (1 + config.sender_encoding), config.recurrent_size, 3, dropout=config.dropout, bidirectional=True
        )

    def forward(
        self, sentences: Tensor, by_turn: Sequences, is_customer: Tensor, by_conversation: Sequences
    ) -> tuple[Tensor, None, None]:
        turns = by_turn.sum(sentences)
        if self.sender_encoding:
            turns = encode_sender(turns, is_customer)
        return by_conversation.sum(by_conversation.run(self.lstm, turns)), None, None


@dataclass
class HanOutput(ModelOutput):
    """The attention weights follow the rows' `sentence_turns` and `turn_sides`. Where each sentence is read alone,
    `HanTokenizer.split_conversation` gives their text.

    Args:
        logits: `[conversations, criteria, widest scale]`.
        sentence_attention: `[conversations, sentences]`, adding up to 1 in each turn. With `output_attentions=True`.
        turn_attention: `[conversations, turns]`. With `output_attentions=True`.
    """

    loss: Tensor | None = None
    logits: Tensor | None = None
    sentence_attention: Tensor | None = None
    turn_attention: Tensor | None = None


class Standardize(nn.Module):
    """Centres and scales sentence vectors, which an encoder leaves in a narrow cone. Changes nothing until fitted."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))

    def fit(self, vectors: Tensor) -> None:
        self.mean.copy_(vectors.mean(0))
        self.scale.copy_(vectors.std(0, correction=0).clamp(min=1e-3))

    def forward(self, vectors: Tensor) -> Tensor:
        return (vectors - self.mean) / self.scale


class HanForDialogueQuality(ConversationModel):
    """Scores a conversation between a customer and a helpdesk.

    >>> from hf_ted import HanTokenizer
    >>> name = "sentence-transformers/all-MiniLM-L6-v2"
    >>> model = HanForDialogueQuality.from_encoder(name, criteria={"A": [-2, -1, 0, 1, 2]})
    >>> rows = HanTokenizer.from_encoder(name)([["It broke.", "Sorry."]], return_tensors="pt")
    >>> model(**rows).logits.shape
    torch.Size([1, 1, 5])
    """

    config_class = HanConfig
    base_model_prefix = "han"
    encoder: PreTrainedModel

    def __init__(self, config: HanConfig, encoder: nn.Module | None = None) -> None:
        super().__init__(config)
        config.check()
        if config.system == "han":
            width = config.text_config.hidden_size
            self.encoder = build_encoder(config.text_config) if encoder is None else nn.Identity()
            self.encoder.requires_grad_(not config.freeze_encoder)
            self.standardize = Standardize(width)
        else:
            width = config.word_vector_size
            self.word_vectors = nn.Embedding(config.text_config.vocab_size, width)
        self.hierarchy = (BagOfWordsLstm if config.system == "bl_lstm" else HierarchicalAttention)(width, config)
        self.classifier = self._build_classifier()
        self.post_init()
        if encoder is not None:  # only now, or its weights would be initialised
            self.encoder = encoder

    @classmethod
    def from_encoder(
        cls,
        name_or_path: str | os.PathLike[str],
        criteria: Criteria,
        *,
        hub_options: HubOptions | None = None,
        **settings: Any,
    ) -> "HanForDialogueQuality":
        """A pretrained encoder under a new, untrained head. The systems with no encoder take only its vocabulary.

        Args:
            criteria: Each criterion's possible scores in rising order, or the names of its classes.
            hub_options: Passed to `from_pretrained`, such as `revision`, `token` or `cache_dir`.
            settings: Any setting of `HanConfig`, and `attn_implementation`.
        """
        hub_options = hub_options or {}
        model = cls(cls._new_config(name_or_path, hub_options, {**settings, "criteria": criteria}))
        if model.config.system == "han":
            model.encoder.load_state_dict(load_encoder(name_or_path, **hub_options).state_dict())
        return model.eval()

    @classmethod
    def from_ted(cls, ted: ConversationModel, criteria: Criteria, **settings: Any) -> "HanForDialogueQuality":
        """A new, untrained head on a TED's own encoder, which the two then share, frozen unless `freeze_encoder` is
        False. Its tokenizer comes from `HanTokenizer.from_ted`."""
        theirs = ted.config
        if Layout.of(theirs) != context_layout(theirs.window, theirs):
            raise InputError("Only a TED with unit='sentence', speaker_marks='side' and past context can be shared.")
        names = ("encoder_name", "base_card", "context", "window", "max_slope", "min_slope", *READING)
        taken = {name: getattr(theirs, name) for name in names}
        config = HanConfig(text_config=copy.deepcopy(theirs.text_config), criteria=criteria, **taken | settings)
        return cls(config, ted.encoder).eval()

    def _build_classifier(self) -> nn.Linear:
        # A layer for each criterion, side by side.
        means = self.config.position_means * len(POSITION_POWERS) * self.config.text_config.hidden_size
        return nn.Linear(2 * self.config.recurrent_size + means, sum(map(len, self.config.criteria.values())))

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, Standardize):
            init.zeros_(module.mean)
            init.ones_(module.scale)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.get_input_embeddings() if self.config.system == "han" else self.word_vectors

    def train(self, mode: bool = True) -> "HanForDialogueQuality":
        super().train(mode)
        if self.config.system == "han" and self.config.freeze_encoder:
            # Loading makes new parameters that want gradients again, and every load ends here, in `eval()`.
            self.encoder.requires_grad_(False).eval()
        return self

    def encode_rows(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        turn_ids: Tensor | None = None,
        pooling_mask: Tensor | None = None,
        turn_index: Tensor | None = None,
        cache: Caches = None,
    ) -> Tensor:
        """The first step, and the x of equation 5: from a padded row for each sentence to `[sentences, width]`, or
        with past context from TED's rows to `[rows * slots, width]`. Only a live conversation has a `cache`."""
        if self.config.system == "han":
            with torch.no_grad() if self.config.freeze_encoder and torch.is_grad_enabled() else nullcontext():
                tokens = encode_tokens(self.encoder, input_ids, attention_mask, self.config, turn_ids, cache)
            if turn_ids is not None and pooling_mask is not None and turn_index is not None:
                return mean_of_turns(tokens, turn_ids, pooling_mask, turn_index.shape[1]).flatten(0, 1)
        else:
            tokens = self.word_vectors(input_ids)
        sums = (attention_mask[:, None].to(tokens.dtype) @ tokens)[:, 0]
        return sums if self.config.system == "bl_lstm" else sums / attention_mask.sum(1, keepdim=True)

    def encode_sentences(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """`encode_rows` for any number of sentences, from all their tokens end to end. With past context they must be
        those of whole conversations."""
        device, padding = device_of(self.get_input_embeddings()), self.config.text_config.pad_token_id or 0
        limits = (2048, 512) if device.type == "cpu" else (65_536, 8192)
        sentences = [sentence.tolist() for sentence in tokens.cpu().split(lengths.tolist())]
        layout = layout_in_context(self.config)
        batches, places = sentence_batches(layout, sentences, lambda x: padded_batches(x, padding, *limits))
        on_device = ({name: send(x, device) for name, x in batch.items()} for batch in batches)
        parts = [self.encode_rows(**batch, cache=None) for batch in on_device]
        return torch.cat(parts)[send(places, device)]

    def score_sentences(
        self, sentence_vectors: Tensor, sentence_mask: Tensor, is_customer: Tensor, turn_mask: Tensor
    ) -> dict[str, Tensor]:
        """The second step: `logits`, `sentence_weights` `[sentences]` and `turn_weights`. "bl_lstm" has no weights.

        Args:
            sentence_vectors: `[sentences, width]`, of all the conversations end to end.
            sentence_mask, is_customer, turn_mask: `[turns, most sentences]`, `[turns]` and `[conversations, most
                turns]`, booleans on the host.
        """
        sentences = sentence_vectors.to(self.classifier.weight.dtype)
        if self.config.system == "han":
            sentences = self.standardize(sentences)
        is_customer = send(is_customer, sentences.device)
        by_turn, by_conversation = Sequences(sentence_mask, sentences), Sequences(turn_mask, is_customer)
        conversations, sentence_weights, turn_weights = self.hierarchy(sentences, by_turn, is_customer, by_conversation)
        if self.config.position_means:
            means = position_means(sentences, by_turn, by_conversation)
            conversations = torch.cat([conversations, means.to(conversations.dtype)], -1)
        widths = [len(scale) for scale in self.config.criteria.values()]
        parts = self.classifier(conversations).split(widths, dim=-1)  # equation 8; its softmax is in results.py
        logits = torch.stack([nn.functional.pad(x, (0, max(widths) - x.shape[1]), value=OFF_SCALE) for x in parts], 1)
        if sentence_weights is None:
            return {"logits": logits}
        return {"logits": logits, "sentence_weights": sentence_weights, "turn_weights": turn_weights}

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        sentence_lengths: Tensor | None = None,
        sentence_turns: Tensor | None = None,
        turn_sides: Tensor | None = None,
        sentence_vectors: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool | None = None,
        num_items_in_batch: Tensor | int | None = None,
        output_hidden_states: bool | None = None,
        **kwargs: Any,
    ) -> HanOutput:
        """Takes what the tokenizer gives for conversations. With a frozen encoder, `sentence_vectors`
        `[conversations, sentences, width]` from `encode_sentences` may stand in for the tokens.

        Shapes are planned on the host. Rows that are left there spare a GPU the wait for reading them back.
        """
        if sentence_turns is None or turn_sides is None:
            raise InputError("HAN needs sentences and turns. Give it `tokenizer(conversations)`, each a list of turns.")
        if self.config.output_hidden_states if output_hidden_states is None else output_hidden_states:
            raise InputError("HAN has no `output_hidden_states=`. Its `encode_sentences` gives the sentence vectors.")
        if output_attentions is None:
            output_attentions = self.config.output_attentions
        if output_attentions and self.config.system == "bl_lstm":
            raise InputError("system='bl_lstm' has no attention to return.")
        sentence_turns, turn_sides = sentence_turns.cpu(), turn_sides.cpu()
        is_sentence, is_turn = sentence_turns >= 0, turn_sides >= 0
        if sentence_vectors is not None:
            sentences = send(sentence_vectors[is_sentence], device_of(self.get_input_embeddings()))
        elif input_ids is not None and sentence_lengths is not None:
            lengths = sentence_lengths.cpu()
            is_token = torch.arange(input_ids.shape[1]) < lengths.sum(1, keepdim=True)
            sentences = self.encode_sentences(input_ids.cpu()[is_token], lengths[is_sentence])
        else:
            raise InputError("HAN needs `input_ids` with `sentence_lengths`, or `sentence_vectors`.")

        turn_lengths = torch.zeros_like(turn_sides).scatter_add(1, sentence_turns.clamp(min=0), is_sentence.long())
        sentence_mask = torch.arange(int(turn_lengths.max())) < turn_lengths[is_turn][:, None]
        scored = self.score_sentences(sentences, sentence_mask, turn_sides[is_turn] == 1, is_turn)
        logits = scored["logits"]
        self._track_training(logits, labels is not None)
        return HanOutput(
            loss=None if labels is None else self._loss(logits, labels, num_items_in_batch),
            logits=logits,
            sentence_attention=_spread(scored["sentence_weights"], is_sentence) if output_attentions else None,
            turn_attention=_spread(scored["turn_weights"], is_turn) if output_attentions else None,
        )

    def _loss(self, logits: Tensor, labels: Tensor, num_items_in_batch: Tensor | int | None) -> Tensor:
        widths = [len(scale) for scale in self.config.criteria.values()]
        if labels.dim() == 1:
            # The Trainer has counted one entry for each rating.
            labels = torch.tensor(targets_of_scores(labels.tolist(), self.config.criteria))
        elif num_items_in_batch is not None:
            # It counts every entry that is not -100, which is a whole scale for each rating.
            num_items_in_batch = num_items_in_batch // max(widths)
        labels = send(labels, logits.device)
        rated = labels[..., 0] >= 0  # [conversations, criteria]
        shares, log_probabilities = labels.float().clamp(min=0), logits.float().log_softmax(-1)
        losses = -(shares * log_probabilities).sum(-1)  # equation 9, over the raters' histogram
        if self.config.loss == "ordinal":
            steps = torch.tensor(widths, device=logits.device) - 1
            nmd = (log_probabilities.exp() - shares).cumsum(-1).abs().sum(-1) / steps
            ordered = torch.tensor([not has_classes(x) for x in self.config.criteria.values()], device=logits.device)
            losses = torch.where(ordered, 4 * nmd + 0.2 * losses, losses)
        return mean_loss((losses * rated).sum(), rated.sum(), num_items_in_batch)


def _spread(weights: Tensor, real: Tensor) -> Tensor:
    """From items end to end to padded rows."""
    return weights.new_zeros(real.shape).masked_scatter(send(real, weights.device), weights)
