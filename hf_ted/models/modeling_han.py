"""HAN: a distribution over each criterion's scores, for a whole conversation.

An encoder gives one vector a sentence. A GRU with attention makes them a turn vector, and a second makes the turns,
marked by side, a conversation vector.
"""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoModel
from transformers import initialization as init
from transformers.utils import ModelOutput, can_return_tuple

from .configuration_han import HanConfig
from .encoders import length_groups, load_encoder, without_pooler
from .errors import InputError
from .hierarchy import BagOfWordsLstm, HierarchicalAttention, sum_sequences
from .modeling_base import ConversationModel, share_of_batch
from .pipeline_quality import DialogueQualityPipeline  # noqa: F401  (saving copies only the files imported here)
from .ratings import Criteria
from .token_attention import PASS_COST_IN_TOKENS, encode_plain_rows
from .transfer import send

OFF_SCALE = -1e4  # the logit beyond a narrower criterion's scale


@dataclass
class HanOutput(ModelOutput):
    """`HanTokenizer.split_conversation` gives the sentences and turns that the attention weights belong to.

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

    >>> name = "google-bert/bert-base-uncased"
    >>> model = HanForDialogueQuality.from_encoder(name, criteria={"A": [-2, -1, 0, 1, 2]})
    >>> rows = HanTokenizer.from_encoder(name).encode_conversations([["It broke.", "Sorry."]], return_tensors="pt")
    >>> model(**rows).logits.shape
    torch.Size([1, 1, 5])
    """

    config_class = HanConfig
    base_model_prefix = "han"

    def __init__(self, config: HanConfig) -> None:
        super().__init__(config)
        config.check()
        if config.system == "han":
            width = config.text_config.hidden_size
            self.encoder = without_pooler(AutoModel.from_config(config.text_config))
            self.encoder.requires_grad_(not config.freeze_encoder)
            self.standardize = Standardize(width)
        else:
            width = config.word_vector_size
            self.word_vectors = nn.Embedding(config.text_config.vocab_size, width)
        self.hierarchy = (BagOfWordsLstm if config.system == "bl_lstm" else HierarchicalAttention)(width, config)
        self.classifier = self._build_classifier()
        self.post_init()

    @classmethod
    def from_encoder(
        cls,
        name_or_path: str | os.PathLike[str],
        criteria: Criteria,
        *,
        hub_options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> Self:
        """A pretrained encoder under a new, untrained head. The systems with no encoder take only its vocabulary.

        Args:
            criteria: Each criterion's possible scores in rising order.
            hub_options: Passed to `from_pretrained`, such as `revision`, `token` or `cache_dir`.
            settings: Any setting of `HanConfig`, and `attn_implementation`.
        """
        hub_options = hub_options or {}
        model = cls(cls._new_config(name_or_path, hub_options, {**settings, "criteria": criteria}))
        if model.config.system == "han":
            model.encoder.load_state_dict(load_encoder(name_or_path, **hub_options).state_dict())
        return model.eval()

    def _build_classifier(self) -> nn.Linear:
        # Equation 8's layer for each criterion, side by side.
        return nn.Linear(2 * self.config.recurrent_size, sum(map(len, self.config.criteria.values())))

    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, Standardize):
            init.zeros_(module.mean)
            init.ones_(module.scale)
        else:
            super()._init_weights(module)

    def get_input_embeddings(self) -> nn.Embedding:
        return self.encoder.get_input_embeddings() if self.config.system == "han" else self.word_vectors

    @property
    def _input_device(self) -> torch.device:
        # `self.device` fails in the replicas of DataParallel, which list no parameters.
        return self.get_input_embeddings().weight.device

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        if self.config.system == "han" and self.config.freeze_encoder:
            # Loading makes new parameters that want gradients again, and every load ends here, in `eval()`.
            self.encoder.requires_grad_(False).eval()
        return self

    def encode_sentences(self, tokens: Tensor, lengths: Tensor) -> Tensor:
        """One vector for each sentence, from all their tokens end to end."""
        tokens, lengths, device = tokens.cpu(), lengths.cpu(), self._input_device
        if self.config.system != "han":
            sums = sum_sequences(self.word_vectors(send(tokens, device)), lengths)
            return sums if self.config.system == "bl_lstm" else sums / send(lengths[:, None], device)
        sizes, starts = lengths.tolist(), lengths.cumsum(0) - lengths
        groups = list(length_groups(sizes, *((2048, PASS_COST_IN_TOKENS) if device.type == "cpu" else (65_536, 8192))))
        parts = []
        with torch.set_grad_enabled(torch.is_grad_enabled() and not self.config.freeze_encoder):
            for group in groups:
                steps = torch.arange(sizes[group[0]])
                real = steps < lengths[group, None]
                ids = tokens[(starts[group, None] + steps) * real].where(real, self.encoder.config.pad_token_id or 0)
                ids, real = send(ids, device), send(real, device)
                vectors = encode_plain_rows(self.encoder, ids, real)
                parts.append((vectors * real[..., None]).sum(1) / real.sum(1, keepdim=True))
        order = torch.tensor([sentence for group in groups for sentence in group])
        return torch.cat(parts)[send(order.argsort(), device)]

    @can_return_tuple
    def forward(
        self,
        input_ids: Tensor | None = None,
        sentence_lengths: Tensor | None = None,
        sentence_turns: Tensor | None = None,
        turn_sides: Tensor | None = None,
        sentence_vectors: Tensor | None = None,
        labels: Tensor | None = None,
        output_attentions: bool = False,
        num_items_in_batch: Tensor | int | None = None,
        **kwargs: Any,
    ) -> HanOutput:
        """Takes what `HanTokenizer.encode_conversations` gives. With a frozen encoder, `sentence_vectors`
        `[conversations, sentences, width]` from `encode_sentences` may stand in for the tokens.

        Shapes are planned on the host. Rows that are left there spare a GPU the wait for reading them back.
        """
        if sentence_turns is None or turn_sides is None:
            raise InputError("HAN needs sentences and turns. Give it the rows of `tokenizer.encode_conversations`.")
        sentence_turns, turn_sides = sentence_turns.cpu(), turn_sides.cpu()
        is_sentence, is_turn = sentence_turns >= 0, turn_sides >= 0
        if sentence_vectors is not None:
            sentences = send(sentence_vectors, self._input_device).flatten(0, 1)
            sentences = sentences[_places(is_sentence, sentences.device)]
        elif input_ids is not None and sentence_lengths is not None:
            lengths = sentence_lengths.cpu()
            is_token = torch.arange(input_ids.shape[1]) < lengths.sum(1, keepdim=True)
            sentences = self.encode_sentences(input_ids.cpu()[is_token], lengths[is_sentence])
        else:
            raise InputError("HAN needs `input_ids` with `sentence_lengths`, or `sentence_vectors`.")
        if self.config.system == "han":
            sentences = self.standardize(sentences)

        turn_lengths = torch.zeros_like(turn_sides).scatter_add(1, sentence_turns.clamp(min=0), is_sentence.long())
        conversations, sentence_weights, turn_weights = self.hierarchy(
            sentences, turn_lengths[is_turn], turn_sides[is_turn] == 1, is_turn.sum(1)
        )
        widths = [len(scale) for scale in self.config.criteria.values()]
        parts = self.classifier(conversations).split(widths, dim=-1)
        logits = torch.stack([nn.functional.pad(x, (0, max(widths) - x.shape[1]), value=OFF_SCALE) for x in parts], 1)
        self._track_training(logits, labels is not None)

        if output_attentions and sentence_weights is None:
            raise InputError("system='bl_lstm' has no attention to return.")
        return HanOutput(
            loss=None
            if labels is None
            else self._loss(logits, send(labels, logits.device), widths, num_items_in_batch),
            logits=logits,
            sentence_attention=_spread(sentence_weights, is_sentence) if output_attentions else None,
            turn_attention=_spread(turn_weights, is_turn) if output_attentions else None,
        )

    def _loss(
        self, logits: Tensor, labels: Tensor, widths: list[int], num_items_in_batch: Tensor | int | None
    ) -> Tensor:
        rated = labels[..., 0] >= 0  # [conversations, criteria]
        shares, log_probabilities = labels.float().clamp(min=0), logits.float().log_softmax(-1)
        losses = -(shares * log_probabilities).sum(-1)  # equation 9, over the raters' histogram
        if self.config.loss == "ordinal":
            steps = torch.tensor(widths, device=logits.device) - 1
            nmd = (log_probabilities.exp() - shares).cumsum(-1).abs().sum(-1) / steps
            losses = 4 * nmd + 0.2 * losses
        # The Trainer counts every entry of `labels` that is not -100, which is a whole scale for each rating.
        if num_items_in_batch is not None:
            num_items_in_batch = num_items_in_batch // max(widths)
        return share_of_batch((losses * rated).sum(), rated.sum(), num_items_in_batch)


def _places(real: Tensor, device: torch.device) -> Tensor:
    """Where the real items stand in the flattened rows."""
    return send(real.flatten().nonzero()[:, 0], device)


def _spread(weights: Tensor, real: Tensor) -> Tensor:
    return weights.new_zeros(real.numel()).index_copy(0, _places(real, weights.device), weights).view(real.shape)
